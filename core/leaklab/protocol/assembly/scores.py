"""The frames of numbers: every score, each arm's summary, and the tests between arms."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from leaklab.base.arrays import Array
from leaklab.protocol.arms import Arm
from leaklab.protocol.layout import Found
from leaklab.scoring.measures import LIMITS
from leaklab.scoring.statistics import NAN, Estimate, anova, holm

ARM_COLUMNS = ["arm", "generator", "n", "m", "rows", "epochs", "epsilon", "target", "defence"]
_TEST_COLUMNS = ["difference", "ci_low", "ci_high", "anova_f", "anova_p", "paired_p", "note"]
_TYPES = dict.fromkeys(("n", "m", "rows", "epochs", "fold", "split"), "Int64") | {"epsilon": float}
_UNTESTED = ("quality_shuffled",)


@dataclass
class _Measure:
    """One arm's values of one metric, by fold. `resampled` holds an audit's bootstraps."""

    folds: dict[int, Array] = field(default_factory=dict)
    resampled: Array | None = None

    def means(self, folds: list[int]) -> Array:
        return np.array([self.folds[k].mean() for k in folds])

    def values(self, folds: list[int]) -> Array:
        return np.concatenate([self.folds[k] for k in folds])

    def estimate(self) -> Estimate:
        means = self.means(list(self.folds))
        if self.resampled is None:
            return Estimate.from_folds(means)
        return Estimate.from_resamples(float(means.mean()), self.resampled)


def score_frames(found: Found, *, audit: bool) -> dict[str, pd.DataFrame]:
    measures, columns = _measures(found), {arm: _columns(arm, found, audit) for arm in found}
    scores, summary, tests = [], [], []
    families: dict[tuple[Arm, str], list[_Measure]] = defaultdict(list)
    for (arm, metric), measure in measures.items():
        key = (*columns[arm], metric)
        for fold, splits in _splits(found[arm], metric).items():
            scores += [(*key, fold, split, value) for split, value in splits]
        summary.append((*key, *_summary(metric, measure)))
        baseline = measures.get((arm.baseline, metric))
        if baseline is None or metric in _UNTESTED:
            continue
        families[arm.baseline, metric].append(measure)
        if arm != arm.baseline and (common := sorted(measure.folds.keys() & baseline.folds.keys())):
            tests.append((*key, arm.baseline.name, *_test(measure, baseline, common, audit)))
    overall = [
        (arm.name, metric, len(family), *anova([one.values(common) for one in family]))
        for (arm, metric), family in families.items()
        if len(family) > 2
        and len(common := sorted(set.intersection(*(set(one.folds) for one in family)))) > 1
    ]
    compared = _frame(tests, "baseline", *_TEST_COLUMNS)
    for name in ("anova_p", "paired_p"):
        family = compared.groupby(["baseline", "metric"])[name]
        compared[f"{name}_holm"] = family.transform(lambda p: holm(p.to_numpy())).astype(float)
    return {
        "scores": _frame(scores, "fold", "split", "value"),
        "summary": _frame(summary, "mean", "ci_low", "ci_high", "leak_p", "folds"),
        "tests": compared,
        "overall": pd.DataFrame(
            overall, columns=["baseline", "metric", "arms", "anova_f", "anova_p"]
        ),
    }


def chance_level(metric: str) -> float | None:
    """What an attack scores by guessing. None for a measure that is no attack."""
    if metric in ("mia", "aia", "aia_strong") or metric.endswith("_auc"):
        return 0.5
    return next((limit for ending, limit in LIMITS.items() if metric.endswith(ending)), None)


def _measures(found: Found) -> dict[tuple[Arm, str], _Measure]:
    """A split with one class only has no score, and is left out."""
    measures: dict[tuple[Arm, str], _Measure] = defaultdict(_Measure)
    for arm, folds in found.items():
        for fold, goals in folds.items():
            for output in goals.values():
                for name, values in output.items():
                    kind, _, metric = name.partition(":")
                    if kind == "score" and len(known := values[~np.isnan(values)]):
                        measures[arm, metric].folds[fold] = known
                        measures[arm, metric].resampled = output.get(f"resampled:{metric}")
    return dict(measures)


def _splits(folds: dict[int, dict[str, Any]], metric: str) -> dict[int, list[tuple[Any, float]]]:
    """Each fold's (split, value) pairs. A measure that has one value has no split."""
    return {
        fold: [(k if len(values) > 1 else None, v) for k, v in enumerate(values) if not np.isnan(v)]
        for fold, goals in folds.items()
        for output in goals.values()
        if (values := output.get(f"score:{metric}")) is not None
    }


def _columns(arm: Arm, found: Found, audit: bool) -> tuple[Any, ...]:
    sizes = [goals["quality"]["size"] for goals in found[arm].values() if "quality" in goals]
    rows = round(np.mean(sizes)) if sizes else None
    m = rows if audit else arm.m
    return arm.name, arm.generator, arm.n, m, rows, arm.epochs, arm.epsilon, arm.target, arm.defence


def _summary(metric: str, measure: _Measure) -> tuple[float, ...]:
    estimate, chance = measure.estimate(), chance_level(metric)
    low, high = np.clip(estimate.interval(), 0, np.inf if metric.endswith("_epsilon") else 1)
    leak_p = NAN if chance is None else estimate.p_above(chance)
    return estimate.mean, low, high, leak_p, len(measure.folds)


def _test(arm: _Measure, baseline: _Measure, folds: list[int], audit: bool) -> tuple[Any, ...]:
    gaps = arm.means(folds) - baseline.means(folds)
    gap = Estimate.from_folds(gaps)
    if arm.resampled is not None and baseline.resampled is not None:
        gap = Estimate.from_resamples(gap.mean, arm.resampled - baseline.resampled)
    f, p, note = NAN, NAN, ""
    if not audit and len(folds) > 1:
        f, p = anova([arm.values(folds), baseline.values(folds)])
        if not gaps.any():
            note = "Both arms score exactly the same in every fold."
        elif np.isnan(p):
            note = "Neither arm's scores vary, so there is no spread to test."
        elif np.isnan(gap.p_not_zero()):
            note = "The difference is the same in every fold, so the paired test has no spread."
    return gap.mean, *gap.interval(), f, p, gap.p_not_zero(), note


def _frame(rows: list[tuple[Any, ...]], *columns: str) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=[*ARM_COLUMNS, "metric", *columns])
    numbers = dict.fromkeys(set(columns) - {"baseline", "note", "folds"}, float) | _TYPES
    return frame.astype({name: kind for name, kind in numbers.items() if name in frame})
