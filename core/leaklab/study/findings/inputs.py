"""The inputs to the rules: one arm's numbers from a saved result, and an audit's extra checks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from pydantic import BaseModel

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.execution.results import Manifest, Result
from leaklab.generators import describe_generator
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA, NAN, share_interval
from leaklab.study.findings.kinds import Figure, share_figure
from leaklab.study.scores import Row
from leaklab.utils.messages import listed


class Tolerances(NamedTuple):
    """How large a leak may be. An audit can change them, and a study uses these defaults."""

    max_auc: float = 0.55
    max_tpr: float = 0.02
    max_detection_limit: float = 0.05
    max_attribute_excess: float = 0.05


class Matches(NamedTuple):
    """Counts of the rows that match a real person, among synthetic rows and among real ones.

    `copying` synthetic rows match one real person, and `new` ones match nobody. `real_matching` and
    `real_new` are the same counts for real people, compared with each other.

    A generator that knew only the population would match people as often as they match each other.
    """

    copying: float
    new: float
    real_matching: float
    real_new: float

    @property
    def figure(self) -> Figure:
        chance = self.real_matching / max(1, self.real_matching + self.real_new)
        return share_figure(self.copying, self.copying + self.new, chance)

    def beyond_chance(self, times: float, confidence: float = 0.9999) -> bool:
        """Whether a match's odds are above `times` those among real people, with `confidence`."""
        # A pseudo-count of one matching pair keeps the odds above 0 if no two real people match.
        odds = times * (self.real_matching + 2) / max(1, self.real_new)
        lowest = share_interval(self.copying, self.copying + self.new, confidence)[0]
        return bool(lowest > odds / (1 + odds))


class CopyCounts(BaseModel):
    """The copies in a release, of single rows or of whole histories.

    Attributes:
        matches: Three counts of matches: for all synthetic rows, for the distinct rows against the
            members, and for the distinct rows against all real people.
        repeated: The count against the members, for only the distinct rows that occur many times.
        sure_people: How many people have a copy that chance cannot explain.
        sure_rows: How many such copies there are.
        changed_columns: The columns in which the copies differ from the real people. The counts
            ignore these columns.
    """

    matches: list[Matches] = []
    repeated: Matches = Matches(0, 0, 0, 0)
    sure_people: int = 0
    sure_rows: int = 0
    changed_columns: list[str] = []

    @property
    def apart(self) -> str:
        """The words that name the changed columns in a sentence about these copies."""
        changed = self.changed_columns
        return f" in every column but {listed(changed)}" if changed else ""


class BlindScore(BaseModel):
    """The blind control's score: how well members and holdout are told apart without the release.

    `rate` is an upper estimate of its true-positive rate at 1% false positives. `columns` names the
    columns in which the two differ.
    """

    auc: float
    rate: float
    columns: list[str]

    def explains(self, metric: str) -> float:
        """How much of a metric's excess over chance may come from the holdout being different."""
        gain = max(0.0, self.auc - 0.5)
        if metric.endswith("_auc"):
            return gain
        return self.rate if describe(metric).limit else max(self.rate, 2 * gain)


class AuditChecks(BaseModel):
    """What an audit measures beyond a study. Its manifest holds them as `data["checks"]`.

    Attributes:
        columns: For each column, its `column`, its `status` and a `note` on it.
        identifiers: For each real identifier `column` with values in the release: the released
            column that they are `found_in`, their `count`, whether that is `certain`, and whether
            only parts of them were found (`partial`).
        in_order: The released columns that hold the members' real values, in the same row order.
        copied_columns: The set of columns that an attack found to be copied together.
        blind: The blind control's score, if it found that the holdout differs.
        histories_untested: Why whole histories were not attacked, where people have several rows.
        limit, exact_limit: The detection limits for changed and for exact copies.
        holdout_quality: The quality score that the real holdout gets.
    """

    columns: list[dict[str, str]] = []
    identifiers: list[dict[str, Any]] = []
    in_order: list[str] = []
    copies: CopyCounts = CopyCounts()
    history_copies: CopyCounts | None = None
    near_copies: Matches | None = None
    copied_columns: list[str] = []
    blind: BlindScore | None = None
    histories_untested: str = ""
    limit: float | None = None
    exact_limit: float | None = None
    holdout_quality: float | None = None


@dataclass(eq=False)
class ArmScores:
    """One arm's numbers in a saved result.

    Attributes:
        summary: Its rows of the `summary` frame, by metric.
        tests, copies: Its rows of the `leaks` frame, and its row of `copies`.
        unmeasured: For each metric that lacks a score, the reason.
        audited: Whether it is the synthetic table of an audit, as opposed to its real baseline.
        baseline: The arm that it is compared with, if any.
    """

    name: str
    manifest: Manifest
    summary: Mapping[str, Row]
    tests: list[Row]
    copies: Row | None
    unmeasured: Mapping[str, str]
    audited: bool
    baseline: "ArmScores | None" = None

    @property
    def failure(self) -> str:
        """Why one of its tasks failed, or "" if none did."""
        return self.manifest.failures.get(self.name, "")

    @cached_property
    def tolerances(self) -> Tolerances:
        settings = self.manifest.settings
        return Tolerances(**{key: settings[key] for key in Tolerances._fields if key in settings})

    @cached_property
    def checks(self) -> AuditChecks:
        """The audit's extra checks. Empty for a study, real data, and formats 1 and 2."""
        stored = self.manifest.data.get("checks", {})
        return AuditChecks.model_validate(stored if self.audited else {})

    @cached_property
    def strongest(self) -> Figure | None:
        """The AUC of the attack that combines all others, or else the highest AUC."""
        combining = strongest_of(ATTACKS)
        combined = self.figure(f"{combining.name}_auc") if combining else None
        return combined or next(iter(self.figures("auc")), None)

    @cached_property
    def copied_members(self) -> Figure | None:
        """The share of members who have a copy. Its chance level is that share of non-members."""
        if not (row := self.copies):
            return None
        chance = row["non_members_copied"] / row["non_members"] if row["non_members"] else NAN
        return share_figure(row["members_copied"], row["members"], chance, "copies_members")

    def detection_limit(self, exact: bool = False) -> float | None:
        """The smallest share of copied members that the audit would catch, or None if it has none.

        It is measured by planting copies: `exact` ones, or ones with a few changes. It is never
        below the excess share of copied members that the audit counted in the release.
        """
        planted = self.checks.exact_limit if exact else self.checks.limit
        if planted is None or not (copied := self.copied_members):
            return planted
        return max(planted, copied.value - copied.chance)

    def figure(self, metric: str) -> Figure | None:
        if (row := self.summary.get(metric)) is None:
            return None
        numbers = (float(row[key]) for key in ("mean", "ci_low", "ci_high", "chance"))
        return Figure(metric, describe(metric).attack, *numbers)

    def figures(self, ending: str) -> list[Figure]:
        """Each attack's figure of one kind, such as "auc", from the highest down."""
        names = (name for name in self.summary if name == f"{describe(name).attack}_{ending}")
        return sorted(filter(None, map(self.figure, names)), key=lambda one: -one.value)

    def significant_tests(self, threat: str) -> list[Row]:
        """The tests that find a leak of this kind, with the smallest corrected p-value first."""
        tests = [t for t in self.tests if t["kind"] == threat and t["p_corrected"] < ALPHA]
        return sorted(tests, key=lambda test: test["p_corrected"])


def arm_scores(result: Result) -> list[ArmScores]:
    """Each arm's numbers, in the order of the result's summary."""
    manifest, audit = result.manifest, result.manifest.kind == "audit"
    # An audit gives one verdict for all its targets, so p-values are corrected for their number.
    tries = max(1, len(manifest.settings.get("targets", ()))) if audit else 1
    frames = ("leaks", "copies", "unmeasured")
    leaks, copies, unmeasured = (_rows_by_arm(result, frame) for frame in frames)
    arms = {
        name: ArmScores(
            name,
            manifest,
            summary={row["metric"]: row for row in rows},
            tests=[t | {"p_corrected": min(1.0, t["p_corrected"] * tries)} for t in leaks[name]],
            copies=next(iter(copies[name]), None),
            unmeasured={row["metric"]: row["reason"] for row in unmeasured[name]},
            audited=audit and describe_generator(rows[0]["generator"]).role != "baseline",
        )
        for name, rows in _rows_by_arm(result, "summary").items()
    }
    for name, rows in _rows_by_arm(result, "tests").items():
        if name in arms:
            arms[name].baseline = arms.get(rows[0]["baseline"])
    return list(arms.values())


def _rows_by_arm(result: Result, frame: str) -> defaultdict[str, list[Row]]:
    rows = defaultdict(list)
    for row in result.frames.get(frame, pd.DataFrame()).to_dict("records"):
        rows[row["arm"]].append({k: NAN if v is None else v for k, v in row.items()})
    return rows
