"""The kinds of finding: each one's severity, the sentence that reports it, and its advice."""

import math
from dataclasses import dataclass
from string import Formatter
from typing import Any, Literal, NamedTuple

from leaklab.attacks import ATTACKS
from leaklab.metrics.statistics import NAN, share_interval
from leaklab.utils.messages import listed, share

Gravity = Literal["fail", "review", "note"]
GRAVITIES: tuple[Gravity, ...] = ("fail", "review", "note")
"""The severities, from the highest down. A note never stops an audit from passing."""


@dataclass(frozen=True)
class Figure:
    """A measured value, its 95% interval, and its chance level."""

    metric: str
    attack: str = ""
    value: float = NAN
    low: float = NAN
    high: float = NAN
    chance: float = NAN

    @property
    def upper_bound(self) -> float:
        """The one-sided 95% upper bound. It is infinite where there is no interval."""
        bound = self.value + 1.645 / 1.96 * (self.high - self.value)
        return math.inf if math.isnan(bound) else bound


def share_figure(hits: float, total: float, chance: float, metric: str = "") -> Figure:
    """The figure for a counted share, with its Clopper-Pearson interval."""
    low, high = map(float, share_interval(hits, total))
    return Figure(metric, "", hits / (total or 1), low, high, chance)


@dataclass(frozen=True)
class Finding:
    """Something that leaked, or that could not be checked.

    Attributes:
        kind: A key of `KINDS`.
        topic: "membership", "attribute" or "fidelity".
        gravity: Its severity: the audit verdict that it causes ("fail" or "review"), or "note".
        leak: Whether it reports a leak, as opposed to a gap in the evidence or a remark.
        sentence, advice: What was found, and what to do about it.
        figure: Its size and interval, if it has one.
    """

    kind: str
    topic: str
    gravity: Gravity
    leak: bool
    sentence: str
    advice: str
    figure: Figure | None = None


class Kind(NamedTuple):
    """A `Finding` before its numbers are known: `sentence` and `advice` are templates."""

    gravity: Gravity
    leak: bool
    sentence: str
    advice: str
    topic: str = "membership"


_REMAKE = (
    "Train the generator with more regularisation or with differential privacy, or coarsen the "
    "columns that carry the leak, and audit the new table."
)
_WITHHOLD = f"Do not release it. {_REMAKE}"
_WRONG_FILE = f"Do not release it. Check that this is the synthetic file. {_REMAKE}"
_LOOK = (
    "Look at the most exposed people and at the columns that carry the leak. Then coarsen those "
    "columns, or record why this risk is acceptable."
)
_NEW_HOLDOUT = (
    "Set aside a random part of the real table before you train the generator (up to half, and a "
    "few thousand people if you can), and give that part as the holdout."
)
_MORE_PEOPLE = (
    "Audit it again with a larger holdout. If many people have the same values, no holdout is "
    "large enough: use a generator with differential privacy, or record why the risk is acceptable."
)
_REMOVE = "Find out how those rows got into the release, make it again, and audit the new table."
_PUT_RIGHT = "Fix this problem, and run the audit again. Until then, the audit could miss a leak."
_KEEP = (
    "Check that the table is useful enough for your purpose, and keep this report with the "
    "release. A pass is evidence, not a guarantee or legal advice."
)

AUC = "{f.attack:attack} reaches an AUC of {f.value:.3f} ({f:interval}guessing is 0.5)"
RATE = (
    "{f.attack:attack} picks out {f.value:share} of the members while mistaking at most 1% of "
    "other people"
)
COPIES = (
    "{f.value:share} of members have a copy{apart}, against {f.chance:share} of non-members "
    "({counts})"
)
ROW_COPIES = (
    "{f.value:share} of the synthetic rows are copies of a real person{apart}, while "
    "{f.chance:share} of real rows match another real person in that way"
)
HISTORY_COPIES = (
    "{f.value:share} of the synthetic people have the whole history of a real person{apart}, while "
    "{f.chance:share} of real people match another real person in that way"
)
NEAR_COPIES = (
    "{f.value:share} of the new synthetic rows are near copies of one real person, where about "
    "{f.chance:share} is normal"
)
LIMIT = "A leak that affects under {limit:share} of the members could be missed."
_GIVES_AWAY = "The release gives away who was in the training table: "
_ATTRIBUTE = (
    "a model trained on the table lets an attacker guess '{column}' with a score of "
    "{f.value:.3f}, where {control} {f.chance:.3f}"
)

KINDS = {
    "identifiers": Kind(
        "fail",
        True,
        "The release names real people: it holds {parts}{count:real identifier} from "
        "'{column}'{where}.",
        "Do not release it. Remove '{found_in}' or replace its values, and audit it again.",
    ),
    "copies": Kind("fail", True, f"The release copies real people: {COPIES}.", _WRONG_FILE),
    "copied rows": Kind(
        "fail", True, f"The release copies real people: {ROW_COPIES}.", _WRONG_FILE
    ),
    "copied histories": Kind(
        "fail", True, f"The release copies whole histories: {HISTORY_COPIES}.", _WITHHOLD
    ),
    "auc": Kind(
        "fail", True, f"{_GIVES_AWAY}{AUC}, and the tolerance is {{tolerance:g}}.", _WITHHOLD
    ),
    "auc beyond blind": Kind(
        "fail",
        True,
        f"{_GIVES_AWAY}{AUC}. The holdout differs from the training table, but that alone would "
        f"give an AUC of only {{blind:.3f}}.",
        _WITHHOLD,
    ),
    "rate": Kind(
        "fail", True, f"{_GIVES_AWAY}{RATE}, and the tolerance is {{tolerance:share}}.", _WITHHOLD
    ),
    "singling out": Kind(
        "fail",
        True,
        "The release singles people out: {f.value:share} of members are unique both among real "
        "people and in the release, against {f.chance:share} of non-members.",
        _WITHHOLD,
    ),
    "near copies": Kind(
        "fail",
        True,
        f"The release holds disguised copies of real people: {NEAR_COPIES}.",
        _WITHHOLD,
    ),
    "a few copies": Kind(
        "review",
        True,
        "The release copies {people:real person}{apart}, more closely than chance can explain.",
        _REMOVE,
    ),
    "a few histories": Kind(
        "review",
        True,
        "The release copies the whole history of {people:real person}{apart}, more closely than "
        "chance can explain.",
        _REMOVE,
    ),
    "kept in order": Kind(
        "review",
        True,
        "The release repeats the members' own values of {columns:names}, line by line. Whoever "
        "knows the order of the real table can read them off.",
        "Have the generator make those columns too, or shuffle the rows, and audit it again.",
    ),
    "excess copies": Kind(
        "review", True, f"More members are copied than chance explains: {COPIES}.", _LOOK
    ),
    "unsure leak": Kind(
        "review",
        True,
        "A leak is found, and it may be over the tolerances: {evidence}.{bound}",
        _LOOK,
    ),
    "exposed few": Kind(
        "review",
        True,
        "A few members are exposed: {f.attack:attack} picks out {f.value:share} of them while "
        "mistaking at most 0.1% of other people, which is over twice what chance gives.",
        _LOOK,
    ),
    "attribute": Kind(
        "review",
        True,
        f"The sensitive attribute leaks: {_ATTRIBUTE}.",
        "Check why the table ties '{column}' to the label more than real data does, and make "
        "the table again.",
        "attribute",
    ),
    "possible identifiers": Kind(
        "review",
        False,
        "The release may name real people: it matches {parts}{count:real identifier} from "
        "'{column}'{where}.",
        "Check whether those values were copied or match by coincidence, or remove '{found_in}'.",
    ),
    "possible copied rows": Kind(
        "review", False, f"The release may repeat a few real people: {ROW_COPIES}.", _LOOK
    ),
    "possible near copies": Kind(
        "review",
        False,
        f"The release may hold disguised copies of real people: {NEAR_COPIES}.",
        f"Check that the generator never saw the holdout. {_NEW_HOLDOUT}",
    ),
    "unreliable": Kind(
        "review", False, "This audit cannot clear the release. {reason}", _PUT_RIGHT
    ),
    "holdout differs": Kind(
        "review",
        False,
        "The holdout differs from the training table{where}, which can hide a leak or look like "
        "one. Their rows can be told apart even without the synthetic table (AUC {blind:.3f}).",
        _NEW_HOLDOUT,
    ),
    "unexamined column": Kind(
        "review",
        False,
        "The release holds {columns:names}, which this audit did not examine: {each} {note}.",
        "Remove {columns:names} from the release, or audit it with every column in all the tables.",
    ),
    "failure": Kind("review", False, "Part of this audit failed: {reason}", _PUT_RIGHT),
    "no holdout": Kind(
        "review",
        False,
        "Without a holdout no attack can be scored, so this audit cannot clear the release.",
        _NEW_HOLDOUT,
    ),
    "histories": Kind(
        "review",
        False,
        "People have several rows, and their whole histories were not attacked, because {reason}. "
        "Only single rows were tested, and a history can be unique though each row is common.",
        "Give the release a column that says which rows belong to one synthetic person, name it "
        "with --person, and audit it again with the default attacks.",
    ),
    "attack left out": Kind(
        "review",
        False,
        "This audit left out {attack:attack}, so it cannot clear the release.",
        "Audit it again with the default attacks.",
    ),
    "wide interval": Kind(
        "review",
        False,
        "No leak was found, but there are too few people to rule one out: the AUC of "
        "{f.attack:attack} could be as high as {upper:.3f}, and the tolerance is {tolerance:g}.",
        _MORE_PEOPLE,
    ),
    "detection limit": Kind(
        "review",
        False,
        "No leak was found, but one that affects under {limit:share} of the members could be "
        "missed, and the tolerance is {tolerance:share}.",
        _MORE_PEOPLE,
    ),
    "no detection limit": Kind(
        "review",
        False,
        "No leak was found, but this audit could miss one even if every member were copied with "
        "a few changes.",
        _MORE_PEOPLE,
    ),
    "small leak": Kind(
        "note", True, "A small leak is found, within the tolerances: {evidence}.", _KEEP
    ),
    "small attribute leak": Kind(
        "note",
        True,
        f"The sensitive attribute leaks a little, within the tolerance: {_ATTRIBUTE}.",
        _KEEP,
        "attribute",
    ),
    "no leak": Kind("note", False, f"These attackers found no leak. {LIMIT}", _KEEP),
    "useless": Kind(
        "note",
        False,
        "The table is useless as a likeness: it resembles the real one no better than shuffled "
        "columns do ({f.value:.3f} against {f.chance:.3f}).",
        _KEEP,
        "fidelity",
    ),
}
"""Every kind of finding. Among equally severe ones, the first listed gives an audit's reason."""

EVIDENCE = {
    "auc": AUC,
    "tpr_1pct": RATE,
    "tpr_01pct": RATE.replace("1%", "0.1%"),
    "top": "of the {total:,.0f} people whom {f.attack:attack} suspects most, {hits:,.0f} are "
    "members, where chance gives {expected:,.0f}",
    "score": "{f.attack:attack} scores {f.value:.3f}, where guessing gives {f.chance:.3f}",
    "": "{title} reaches {f.value:share} of members, against {f.chance:share} of non-members",
}
"""Templates for the clause that reports a leak test, keyed by the suffix of the metric's name."""
BOUNDS = {
    "auc": " The AUC of {f.attack:attack} could be as high as {upper:.3f}, and the tolerance is "
    "{tolerance:g}.",
    "tpr_1pct": " While mistaking at most 1% of other people, {f.attack:attack} could pick out up "
    "to {upper:share} of the members, and the tolerance is {tolerance:share}.",
}
"""Templates for the sentence that says which tolerance a leak may be over."""
COPIED_COLUMNS = "The leak is in the columns {columns:names}: remove, coarsen or remake them."
_PLURALS = {"real identifier": "real identifiers", "real person": "real people"}


def finding(kind: str, figure: Figure | None = None, **values: Any) -> Finding:
    """A finding of this kind, with `figure` and `values` written into its sentence."""
    own = KINDS[kind]
    sentence, advice = (worded(text, figure, **values) for text in (own.sentence, own.advice))
    return Finding(kind, own.topic, own.gravity, own.leak, sentence, advice, figure)


def worded(template: str, figure: Figure | None = None, **values: Any) -> str:
    """Fill in one of this module's templates, in which `f` stands for the figure."""
    return _Wording().format(template, f=figure, **values)


class _Wording(Formatter):
    """A formatter with the extra format specs `share`, `names`, `attack` and `interval`.

    A noun from `_PLURALS` is a spec too: `{people:real person}` gives "3 real people".
    """

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _PLURALS:
            return f"{value:,} {format_spec if value == 1 else _PLURALS[format_spec]}"
        if format_spec == "attack":
            return ATTACKS[value].prose_name if value in ATTACKS else str(value)
        if format_spec == "interval":
            has_width = round(value.low, 3) < round(value.high, 3)
            return f"95% interval {value.low:.3f} to {value.high:.3f}; " * has_width
        if format_spec == "share":
            return share(value)
        return listed(value) if format_spec == "names" else format(value, format_spec)
