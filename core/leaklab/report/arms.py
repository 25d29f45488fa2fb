"""A result's arms as they are shown: their names, their scores and their rows of each frame.

An arm is one generator with one value of each setting. Whether it leaks is not decided here:
`ShownArm.findings` reads that from `study.findings`.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from leaklab.adversarial.defences import DEFENCES, NO_DEFENCE
from leaklab.execution.results import Result
from leaklab.generators import AUDITED, describe_generator
from leaklab.generators.base import Generator
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import NAN
from leaklab.models.targets import TARGETS
from leaklab.plots.palette import Style, distinct, generator_style
from leaklab.report.words import interval, score_text, with_details
from leaklab.study import comparisons
from leaklab.study.arms import as_word, choice_columns, describe_choice, shared_choices
from leaklab.study.checks import STRESS
from leaklab.study.findings import ArmFindings, findings, metric_state
from leaklab.study.scores import MIN_FOLDS, Row
from leaklab.utils.memo import per_result
from leaklab.utils.messages import raise_if_errors, unknown

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
Chosen = Sequence[str] | None
"""Arms by name, in the order to show them. None means all."""

ORIGINAL_SIZES = {"n": 5_000, "m": 100_000}
"""The original study's N (members) and M (rows, once the members are repeated)."""
NEW_TITLES = "generator_titles"
"""The key in `manifest.data` under which a result holds the user's names for its generators."""
_PURPOSES = {1: "as you would train", STRESS: "stress test"}
_UNMEASURED = dict.fromkeys(("mean", "ci_low", "ci_high", "leak_p", "chance"), NAN) | {"folds": 0}


@dataclass(frozen=True, eq=False)
class ShownArm:
    """One arm, labelled so that it can be told from the others that are shown with it.

    settings: its choices other than the generator and the defence.
    details: a text such as "20 epochs" for each setting that differs among the arms shown.
    purpose: "as you would train" or "stress test", if the study has both default values of M.
    summary: its rows of the `summary` frame, by metric.
    """

    name: str
    generator: str
    defence: str
    settings: Row
    details: dict[str, str]
    purpose: str
    summary: dict[str, Row] = field(repr=False)
    result: Result = field(repr=False)

    @cached_property
    def entry(self) -> Generator:
        return describe_generator(self.generator)

    @property
    def audited(self) -> bool:
        return self.result.manifest.kind == "audit"

    @property
    def defended(self) -> bool:
        return self.defence != NO_DEFENCE

    @property
    def real(self) -> bool:
        """Whether this is real data, with no defence."""
        return not self.synthetic and not self.defended

    @property
    def synthetic(self) -> bool:
        """Whether this arm uses a generator's output in place of the members' real rows."""
        return self.entry.role != "baseline"

    @property
    def contender(self) -> bool:
        """Whether this arm is a candidate for use: neither undefended real data nor a control."""
        return not self.real and self.entry.role != "control"

    @property
    def shared(self) -> Row:
        """The settings that this arm shares with its baseline, such as N, M and the target."""
        return {k: self.settings[k] for k in shared_choices(self.settings, [self.generator])}

    @property
    def table_key(self) -> tuple[Any, ...]:
        """A key for this arm's synthetic table, shared by arms that differ in target or defence."""
        of_target = self.shared.keys() - ORIGINAL_SIZES.keys()
        settings = (pair for pair in self.settings.items() if pair[0] not in of_target)
        return self.generator, *settings

    @property
    def title(self) -> str:
        """Its generator's title, or the user's name for that generator."""
        return self._new_title or self.entry.title

    @property
    def family(self) -> str:
        """Its generator's title, with any defence."""
        return self._with_defence(self.title)

    @property
    def label(self) -> str:
        """Its name on a chart or in a table."""
        return ", ".join([self.family, *self.details.values()])

    @property
    def code_label(self) -> str:
        """Its label in command-line names, such as "cart" for "Sequential trees"."""
        if self.real and not self.details:
            return f"{self.generator} (real)"
        family = f"{self.generator} + {self.defence}" if self.defended else self.generator
        return ", ".join([family, *self.details.values()])

    def prose_name(self, without: Collection[str] = ()) -> str:
        """Its name in a sentence, `without` some of its settings."""
        title, first = self.entry.title, self.entry.title.split()[0].lower()
        is_common_noun = self.entry is AUDITED or first in self.entry.phrase.split()
        default = title[0].lower() + title[1:] if is_common_noun else title
        name = self._with_defence(self._new_title or default)
        details = ", ".join(text for key, text in self.details.items() if key not in without)
        return with_details(name, details)

    def status_label(self, metric: str) -> str:
        """Its label, with a mark such as "2/5 folds" where this measure is incomplete."""
        folds, planned = self.score(metric)["folds"], comparisons.planned_folds(self.result)
        never_measured = not folds and (self.result.manifest.complete or self.audited)
        progress = "" if folds >= planned or never_measured else f"{folds}/{planned} folds"
        return ", ".join(filter(None, [self.label, progress, self.failure and "partly failed"]))

    def score(self, metric: str) -> Row:
        """A metric's summary row: mean, interval, chance level, leak p-value and fold count.

        If the metric was not measured, the count is 0 and the rest are NaN.
        """
        return self.summary.get(metric, _UNMEASURED)

    def mean(self, metric: str) -> float:
        return float(self.score(metric)["mean"])

    def estimate(self, metric: str) -> tuple[float, float, float]:
        """(mean, low, high) to show. The 95% interval is NaN if too few folds have finished."""
        score = self.score(metric)
        ends = score if self.audited or score["folds"] >= MIN_FOLDS else _UNMEASURED
        return score["mean"], ends["ci_low"], ends["ci_high"]

    def mean_text(self, metric: str) -> str:
        return score_text(self.mean(metric), metric)

    def interval_text(self, metric: str) -> str:
        return interval(*self.estimate(metric)[1:], percent=describe(metric).percent)

    @property
    def failure(self) -> str:
        return self.result.manifest.failures.get(self.name, "")

    @property
    def findings(self) -> ArmFindings:
        return findings(self.result)[self.name]

    def state(self, metric: str) -> str:
        """What one attack's measure shows, such as "leak", "trace" or "none found"."""
        return metric_state(self.result, self.name, metric)

    def difference(self, metric: str) -> comparisons.Difference | None:
        """The test against its baseline, once enough folds of both have finished."""
        return comparisons.difference(self.result, self.name, metric)

    @property
    def strongest(self) -> str | None:
        """The name of the strongest membership attack that ran against it."""
        figure = self.findings.membership.own
        return (figure.attack or None) if figure else None

    @property
    def _new_title(self) -> str:
        return str(self.result.manifest.data.get(NEW_TITLES, {}).get(self.entry.title, ""))

    def _with_defence(self, name: str) -> str:
        if not self.defended:
            return name
        defence = DEFENCES.get(self.defence)
        return f"{name} + {defence.title if defence else self.defence}"


def arms_of(result: Result, chosen: Chosen = None) -> list[ShownArm]:
    """The chosen arms as `ShownArm`s, whose labels leave out the settings that they all share."""
    summaries, every = _summaries_by_arm(result), _settings_by_arm(result)
    names = list(every if chosen is None else dict.fromkeys(chosen))
    raise_if_errors(unknown("generator", name, every) for name in names if name not in every)
    audited = result.manifest.kind == "audit"
    distinct_pairs = {pair for name in names for pair in every[name].items()}
    varying = {key for key, count in Counter(key for key, _ in distinct_pairs).items() if count > 1}
    varying -= ORIGINAL_SIZES.keys() if audited else set()
    sizes = set() if audited else {(own["n"], own["m"]) for own in every.values()}
    arms = []
    for name in names:
        settings, row = every[name], next(iter(summaries[name].values()))
        purpose = _purpose(settings, sizes)
        details = {
            key: purpose if key == "m" and purpose else choice_text(key, value)
            for key, value in settings.items()
            if key in varying
        }
        named = name, row["generator"], row["defence"]
        arms.append(ShownArm(*named, settings, details, purpose, summaries[name], result))
    return arms


def matching_arms(result: Result, wanted: Iterable[str]) -> list[str]:
    """The names of the arms that these generators and settings select, in that order.

    Each item is a generator ("ctgan"), a generator with settings ("ctgan epochs=300"), or a setting
    alone ("n=500"). A setting alone narrows every generator that has it; several values of one
    setting are alternatives. Items that match nothing are ignored.

    >>> matching_arms(load("original"), ["identity", "ctgan-fast", "epochs=300"])
    ['identity n=5000 m=100000', 'ctgan-fast n=5000 m=100000 epochs=300']
    """
    arms, items = arms_of(result), [item.split() for item in wanted if item.strip()]
    settings = [word for item in items if "=" in item[0] for word in item]
    for key, allowed in grouped(settings, lambda word: word.partition("=")[0]).items():
        arms = [a for a in arms if key not in _terms(a) or _terms(a)[key] in allowed]
    names: list[str] = []
    for item in [item for item in items if "=" not in item[0]] or [[]]:
        exact = [arm.name for arm in arms if arm.name.split() == item]
        names += exact or [arm.name for arm in arms if selectors(arm).issuperset(item)]
    return list(dict.fromkeys(names))


def selectors(arm: ShownArm) -> set[str]:
    """The filter terms that match this arm: its generator, and each "setting=value"."""
    return {arm.generator, *_terms(arm).values()}


def arm_groups(result: Result) -> dict[str, list[str]]:
    """Group the arms' names by shared baseline, under titles such as "N = 500, M = 100,000"."""
    groups = grouped(arms_of(result), _group_name)
    return {name: [arm.name for arm in arms] for name, arms in groups.items()}


def group_labels(result: Result) -> dict[str, str]:
    """A short label for each key of `arm_groups`, without the settings that they all share."""
    labels = {}
    for group, (arm, *_) in grouped(arms_of(result), _group_name).items():
        differing = [arm.details[key] for key in arm.shared if key in arm.details]
        labels[group] = group if "m" in arm.details or not differing else ", ".join(differing)
    return labels


def main_group(result: Result, chosen: Chosen = None) -> str:
    """The key of `arm_groups` to show first: the one nearest to the original study's N and M."""

    def distance(arm: ShownArm) -> tuple[float, ...]:
        return tuple(abs(math.log(arm.settings.get(k, v) / v)) for k, v in ORIGINAL_SIZES.items())

    offered = [arm for arm in arms_of(result) if not chosen or arm.name in chosen]
    return _group_name(min(offered, key=distance)) if offered else ""


def lost_arms(result: Result) -> list[str]:
    """The names of the arms that failed before they had any score."""
    return [name for name in result.manifest.failures if name not in _settings_by_arm(result)]


def baselines(result: Result) -> list[ShownArm]:
    """The arms that others are compared with: real data, unless another baseline was chosen."""
    named = set(result.tests["baseline"])
    return [arm for arm in arms_of(result) if arm.name in named or (arm.real and not named)]


def baseline_name(result: Result) -> str:
    """The baseline's name for use in a sentence, such as "real data"."""
    return next((arm.prose_name(without=arm.shared) for arm in baselines(result)), "real data")


def choice_text(key: str, value: Any) -> str:
    """A setting and its value as text, such as "N = 5,000" or "20 epochs"."""
    if key == "target" and value in TARGETS:
        return TARGETS[value].title.lower()
    return describe_choice(key).worded(value)


def values_of(arms: Sequence[ShownArm], axis: str) -> list[Any]:
    """A setting's distinct values: sorted if they are numbers, or else in order of appearance."""
    values = list(dict.fromkeys(arm.settings[axis] for arm in arms if axis in arm.settings))
    return sorted(values) if are_numbers(values) else values


def are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def styles_of(arms: Sequence[ShownArm]) -> list[Style]:
    """Each arm's style. One generator's arms go from light to dark as their settings rise."""

    def numbers(arm: ShownArm) -> list[float]:
        return [value for value in arm.settings.values() if isinstance(value, int | float)]

    rising = sorted(arms, key=numbers)
    styles = distinct(generator_style(arm.generator, arm.defence) for arm in rising)
    return [styles[rising.index(arm)] for arm in arms]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items by their key, with keys and items in order of appearance."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


@per_result
def _summaries_by_arm(result: Result) -> dict[str, dict[str, Row]]:
    found: dict[str, dict[str, Row]] = {}
    for row in records_of(result, "summary"):
        cells = {key: NAN if value is None else value for key, value in row.items()}
        found.setdefault(row["arm"], {})[row["metric"]] = _UNMEASURED | cells
    return found


@per_result
def _settings_by_arm(result: Result) -> dict[str, Row]:
    columns = choice_columns(result.summary.columns)
    rows = result.summary.drop_duplicates("arm").to_dict("records")
    return {row["arm"]: {key: row[key] for key in columns if pd.notna(row[key])} for row in rows}


def _terms(arm: ShownArm) -> dict[str, str]:
    choices = arm.settings | {"defence": arm.defence}
    return {key: f"{key}={as_word(value)}" for key, value in choices.items()}


def _purpose(settings: Row, sizes: set[tuple[int, int]]) -> str:
    both = all((settings["n"], settings["n"] * repeats) in sizes for repeats in _PURPOSES)
    return _PURPOSES.get(settings["m"] / settings["n"], "") if both else ""


def _group_name(arm: ShownArm) -> str:
    if arm.audited:
        return "All tables"
    sizes = ", ".join(choice_text(key, arm.settings[key]) for key in ORIGINAL_SIZES)
    target = (text for key, text in arm.details.items() if key in arm.shared.keys() - {"n", "m"})
    return ", ".join([f"{sizes} ({arm.purpose})" if arm.purpose else sizes, *target])


def rows_of(result: Result, frame: str, **equal: Any) -> pd.DataFrame:
    """The rows of a result's frame whose columns match `equal`. Empty if the frame is absent."""
    rows = result.frames.get(frame)
    if rows is None or rows.empty:
        return pd.DataFrame()
    return rows.iloc[_positions(result, frame, equal)] if equal else rows


def records_of(result: Result, frame: str, **equal: Any) -> list[Row]:
    """The rows that `rows_of` selects, as cached dictionaries: faster for repeated lookups."""
    if (rows := rows_of(result, frame)).empty:
        return []
    if frame not in (cache := _frame_cache(result)):
        cache[frame] = rows.to_dict("records")
    places = _positions(result, frame, equal) if equal else range(len(rows))
    return [cache[frame][place] for place in places]


def _positions(result: Result, frame: str, equal: Row) -> Any:
    """The positions of the matching rows, from an index of the frame that is built once."""
    if (key := (frame, *equal)) not in (cache := _frame_cache(result)):
        cache[key] = result.frames[frame].groupby(list(equal), sort=False, observed=True).indices
    values = tuple(equal.values())
    return cache[key].get(values if len(values) > 1 else values[0], [])


@per_result
def _frame_cache(result: Result) -> dict[Any, Any]:
    """A result's records by frame, and its indexes by (frame, *columns), filled in on use."""
    return {}
