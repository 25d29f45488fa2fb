"""Significance tests that compare each arm with its baseline.

They need only the saved scores, so any arm can be made the baseline afterwards.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from leaklab.adversarial.defences import NO_DEFENCE
from leaklab.data.folds import FOLDS
from leaklab.execution.results import Result
from leaklab.generators import BASELINE
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA, NAN, Estimate, anova, holm
from leaklab.study.arms import ARM_COLUMNS, choice_columns, shared_choices
from leaklab.study.scores import MIN_FOLDS, Row
from leaklab.utils.arrays import Array
from leaklab.utils.memo import per_result
from leaklab.utils.messages import InputError, unknown

R = TypeVar("R", bound=Result)
Folds = dict[Any, Array]
"""One arm's values of one metric, by fold."""
_NUMBERS = ["difference", "ci_low", "ci_high", "anova_f", "anova_p", "paired_p"]
_UNTESTED = ("quality_shuffled",)
Outcome = Literal["lower", "higher", "same", "uncorrected", "disputed", "equal", "untested"]
Test = Literal["ANOVA", "paired", "bootstrap"]


@dataclass(frozen=True)
class Difference:
    """How an arm differs from its baseline on one measure.

    Attributes:
        row: Its row of the `tests` frame.
        size: The arm's score less the baseline's.
        p, corrected_p: The p-value of `test`, before and after Holm's correction for all the arms
            that are compared with this baseline.
        test: The test that decides significance. A study with one seed uses the original study's
            ANOVA, with the paired test as a cross-check. A study with several seeds uses the paired
            test, which allows for the seeds sharing people. An audit has no folds, so it uses a
            bootstrap.
        chosen: Whether the user chose a baseline other than real data. Charts then show corrected
            p-values.
    """

    row: Row
    baseline: str
    size: float
    p: float
    corrected_p: float
    paired_p: float
    test: Test
    chosen: bool

    @property
    def shown_p(self) -> float:
        return self.corrected_p if self.chosen else self.p

    @property
    def outcome(self) -> Outcome:
        """What the tests say.

        It is "disputed" if the ANOVA and the paired test disagree, "uncorrected" if the difference
        is significant only before Holm's correction, and "equal" if it is exactly 0.
        """
        if math.isnan(self.p):
            return "equal" if self.size == 0 else "untested"
        significant = self.p < ALPHA
        if not math.isnan(self.paired_p) and significant != (self.paired_p < ALPHA):
            return "disputed"
        if not significant:
            return "same"
        if self.corrected_p >= ALPHA:
            return "uncorrected"
        return "lower" if self.size < 0 else "higher"


def difference(result: Result, arm: str, metric: str) -> Difference | None:
    """How an arm differs from its baseline on a metric. None until both have enough folds."""
    return _differences(result).get((arm, metric))


def deciding_test(result: Result) -> Test:
    if result.manifest.kind == "audit":
        return "bootstrap"
    return "paired" if planned_folds(result) > FOLDS else "ANOVA"


def planned_folds(result: Result) -> int:
    if result.manifest.kind == "audit":
        return 1
    seeds = result.manifest.settings.get("seed", 0)
    return FOLDS * (len(seeds) if isinstance(seeds, list | tuple) else 1)


@per_result
def _differences(result: Result) -> dict[tuple[str, str], Difference]:
    summary, test = result.summary, deciding_test(result)
    enough = summary[summary["folds"] >= (1 if test == "bootstrap" else MIN_FOLDS)]
    scored = set(zip(enough["arm"], enough["metric"], strict=True))
    undefended = summary[summary["defence"] == NO_DEFENCE]
    real = set(undefended["arm"][undefended["generator"] == BASELINE.name])
    p = "anova_p" if test == "ANOVA" else "paired_p"
    return {
        (row["arm"], row["metric"]): Difference(
            row=row,
            baseline=row["baseline"],
            size=row["difference"],
            p=row[p],
            corrected_p=row[f"{p}_holm"],
            paired_p=row["paired_p"],
            test=test,
            chosen=row["baseline"] not in real,
        )
        for row in result.tests.to_dict("records")
        if {(row["arm"], row["metric"]), (row["baseline"], row["metric"])} <= scored
    }


def comparison_frames(
    scores: pd.DataFrame,
    baselines: Mapping[str, str],
    resampled: Mapping[tuple[str, str], Array | None] | None = None,
) -> dict[str, pd.DataFrame]:
    """Compare the arms with their baselines, and return the frames `tests` and `overall`.

    `baselines` maps each arm's name to its baseline's. `tests` has a row for each other arm and
    metric. `overall` has one ANOVA per metric across the arms that share a baseline, if there are
    at least three. For an audit, `resampled` holds the bootstrap values, by arm and metric.
    """
    values, tests = _by_fold(scores), []
    families: dict[tuple[str, str], list[Folds]] = {}
    for (arm, metric), own in values.items():
        baseline = baselines.get(arm, "")
        if (baseline, metric) not in values or metric in _UNTESTED or describe(metric).is_bound:
            continue
        families.setdefault((baseline, metric), []).append(own)
        other = values[baseline, metric]
        if arm != baseline and (common := sorted(own.keys() & other.keys())):
            draws = [(resampled or {}).get((name, metric)) for name in (arm, baseline)]
            groups = [[folds[k] for k in common] for folds in (own, other)]
            tests.append((arm, metric, baseline, *_test(groups, draws)))
    return {"tests": _tests_frame(tests, scores), "overall": _overall(families)}


def with_baseline(result: R, baseline: str) -> R:
    """Return a copy of a result in which the tests compare with `baseline` instead of real data.

    Args:
        result: A study's result. Only the tests are redone, from its saved scores.
        baseline: A name from the `arm` column of `result.summary`, or just a generator's name if
            it ran with only one set of its own settings. If the study has several values of N, M or
            the target, this generator with these settings is the baseline at each of them.

    Example:
        >>> with_baseline(leaklab.load("first-look"), "cart").tests
    """
    if result.manifest.kind != "study":
        raise InputError("Only a study's baseline can be changed.")
    arms = result.summary.drop_duplicates("arm").set_index("arm")
    shared = shared_choices(arms.columns, set(arms["generator"]))
    own = ["generator", "defence", *(c for c in choice_columns(arms.columns) if c not in shared)]
    choices, sizes = (arms[part].astype(str).agg(" ".join, axis=1) for part in (own, shared))
    named = arms.index == baseline
    if not named.any():
        of_generator = arms["generator"] == baseline
        named = of_generator & (arms["defence"] == next(iter(arms["defence"][of_generator]), ""))
    if not named.any():
        raise InputError(unknown("baseline", baseline, arms.index))
    if choices[named].nunique() > 1:
        options = ", ".join(choices[named].drop_duplicates().index)
        raise InputError(f"{baseline} ran with several settings. Choose one baseline: {options}.")
    chosen = sizes[choices == choices[named].iloc[0]]
    baselines = sizes.map(dict(zip(chosen, chosen.index, strict=True))).dropna().to_dict()
    return replace(result, frames={**result.frames, **comparison_frames(result.scores, baselines)})


def _by_fold(scores: pd.DataFrame) -> dict[tuple[str, str], Folds]:
    seeds = scores["seed"] if "seed" in scores else np.zeros(len(scores))
    lists: dict[tuple[str, str], dict[Any, list[float]]] = {}
    columns = (scores[name].tolist() for name in ("arm", "metric", "fold", "value"))
    for seed, arm, metric, fold, value in zip(seeds, *columns, strict=True):
        lists.setdefault((arm, metric), {}).setdefault((seed, fold), []).append(value)
    return {key: {k: np.array(v) for k, v in folds.items()} for key, folds in lists.items()}


def _test(groups: list[list[Array]], draws: list[Array | None]) -> tuple[Any, ...]:
    """The `_NUMBERS`, note and 99% interval, from an arm's and its baseline's values by fold."""
    gaps = np.array([own.mean() - other.mean() for own, other in zip(*groups, strict=True)])
    gap = Estimate.from_folds(gaps)
    if draws[0] is not None and draws[1] is not None:
        gap = Estimate.from_resamples(gap.mean, draws[0] - draws[1])
    f, p, note = NAN, NAN, ""
    if len(gaps) > 1:
        f, p = anova([np.concatenate(group) for group in groups])
        if not gaps.any():
            note = "The score is exactly the same as the baseline's in every fold."
        elif np.isnan(p):
            note = "Neither these scores nor the baseline's vary, so they cannot be tested."
        elif np.isnan(gap.p_not_zero()):
            note = "The difference is the same in every fold, so there is no paired test."
    return gap.mean, *gap.interval(), f, p, gap.p_not_zero(), note, *gap.interval(0.99)


def _tests_frame(rows: list[tuple[Any, ...]], scores: pd.DataFrame) -> pd.DataFrame:
    wide, own = ["ci99_low", "ci99_high"], ["metric", "baseline", *_NUMBERS, "note"]
    tests = pd.DataFrame(rows, columns=["arm", *own, *wide])
    tests = tests.astype(dict.fromkeys([*_NUMBERS, *wide], float))
    for name in ("anova_p", "paired_p"):
        family = tests.groupby(["baseline", "metric"])[name]
        tests[f"{name}_holm"] = family.transform(lambda p: holm(p.to_numpy())).astype(float)
    further = [name for name in choice_columns(scores.columns) if name not in ARM_COLUMNS]
    arms = scores[[*ARM_COLUMNS, *further]].drop_duplicates("arm")
    order = [*ARM_COLUMNS, *own, "anova_p_holm", "paired_p_holm", *wide, *further]
    return tests.merge(arms, on="arm", how="left")[order]


def _overall(families: dict[tuple[str, str], list[Folds]]) -> pd.DataFrame:
    """One ANOVA for each family: the arms that have the same baseline and metric."""
    rows = []
    for (baseline, metric), family in families.items():
        common = sorted(set.intersection(*map(set, family)))
        if len(family) > 2 and len(common) > 1:
            groups = [np.concatenate([folds[k] for k in common]) for folds in family]
            rows.append((baseline, metric, len(family), *anova(groups)))
    return pd.DataFrame(rows, columns=["baseline", "metric", "arms", "anova_f", "anova_p"])
