"""What findings are made from: one arm's numbers in a saved result, and an audit's own checks."""

from collections.abc import Iterator, Mapping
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
from leaklab.study.findings.kinds import Figure
from leaklab.study.scores import Row


class Tolerances(NamedTuple):
    """How large a leak may be. An audit has them as settings, and a study takes these."""

    max_auc: float = 0.55
    max_tpr: float = 0.02
    max_detection_limit: float = 0.05
    max_attribute_excess: float = 0.05


class Matches(NamedTuple):
    """How many synthetic rows match one real person or nobody, and the same for real people.

    A generator that knew only the population would match people as often as they match each other.
    """

    copying: float
    new: float
    real_matching: float
    real_new: float

    @property
    def figure(self) -> Figure:
        total, real = self.copying + self.new, max(1, self.real_matching + self.real_new)
        low, high = map(float, share_interval(self.copying, total))
        return Figure("", "", self.copying / (total or 1), low, high, self.real_matching / real)

    def beyond_chance(self, times: float, confidence: float = 0.9999) -> bool:
        """Whether the odds of a match are surely this many times those among real people."""
        # One imagined pair of twins keeps the odds above 0 where no two real people match.
        odds = times * (self.real_matching + 2) / max(1, self.real_new)
        lowest = share_interval(self.copying, self.copying + self.new, confidence)[0]
        return bool(lowest > odds / (1 + odds))


class CopyCounts(BaseModel):
    """The copies in a release, of single rows or of whole histories.

    Attributes:
        matches: Of all synthetic rows; of the distinct ones with members; and of those with anyone.
        repeated: The matches with members of the distinct rows that occur many times.
        sure_people, sure_rows: The people whose copy chance cannot explain, and those copies.
        changed_columns: Those in which the copies differ from the people. The counts ignore them.
    """

    matches: list[Matches] = []
    repeated: Matches = Matches(0, 0, 0, 0)
    sure_people: int = 0
    sure_rows: int = 0
    changed_columns: list[str] = []


class BlindScore(BaseModel):
    """How well members are told from the holdout with no synthetic table, and by which columns.

    `rate` is the most that it picks out at 1% false positives.
    """

    auc: float
    rate: float
    columns: list[str]

    def explains(self, metric: str) -> float:
        """How much of a measure's excess over chance can be due to the holdout."""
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
        in_order: The columns that repeat the members' values line by line.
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


@dataclass(frozen=True, eq=False)
class ArmScores:
    """One arm's rows of a result's `summary` (by metric), `leaks` and `copies` frames."""

    name: str
    manifest: Manifest
    summary: Mapping[str, Row]
    tests: list[Row]
    copies: Row | None
    real: bool

    @property
    def audited(self) -> bool:
        """Whether this is the release of an audit."""
        return self.manifest.kind == "audit" and not self.real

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
        aucs = self.figures("auc")
        combining = strongest_of(ATTACKS)
        return next((one for one in aucs if combining and one.attack == combining.name), None) or (
            aucs[0] if aucs else None
        )

    def figure(self, metric: str) -> Figure | None:
        if (row := self.summary.get(metric)) is None:
            return None
        numbers = (float(row[key]) for key in ("mean", "ci_low", "ci_high", "chance"))
        return Figure(metric, describe(metric).attack, *numbers)

    def figures(self, ending: str) -> list[Figure]:
        """Each attack's figure of one kind, such as "auc", from the highest down."""
        names = (name for name in self.summary if name == f"{describe(name).attack}_{ending}")
        return sorted(filter(None, map(self.figure, names)), key=lambda one: -one.value)

    def found(self, threat: str) -> list[Row]:
        """The tests that find a leak, the surest first."""
        tests = [t for t in self.tests if t["kind"] == threat and t["p_corrected"] < ALPHA]
        return sorted(tests, key=lambda test: test["p_corrected"])


def arm_scores(result: Result) -> Iterator[ArmScores]:
    manifest = result.manifest
    # An audit has one verdict, so each further target is a further try.
    tries = len(manifest.settings.get("targets", ())) if manifest.kind == "audit" else 1
    leaks, copies = (rows_by_arm(result, name) for name in ("leaks", "copies"))
    for name, rows in rows_by_arm(result, "summary").items():
        tests = [
            test | {"p_corrected": min(1.0, test["p_corrected"] * max(1, tries))}
            for test in leaks.get(name, ())
        ]
        real = describe_generator(rows[0]["generator"]).role == "baseline"
        summary = {row["metric"]: row for row in rows}
        yield ArmScores(name, manifest, summary, tests, copies.get(name, [None])[0], real)


def rows_by_arm(result: Result, frame: str) -> dict[str, list[Any]]:
    found: dict[str, list[Row]] = {}
    for row in result.frames.get(frame, pd.DataFrame()).to_dict("records"):
        found.setdefault(row["arm"], []).append(
            {k: NAN if v is None else v for k, v in row.items()}
        )
    return found
