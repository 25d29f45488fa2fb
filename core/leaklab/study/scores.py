"""A result's tables of numbers: every score, each arm's summary, and the tests for a leak."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.metrics.base import Metric
from leaklab.metrics.leak_test import rate_p
from leaklab.metrics.registry import describe
from leaklab.metrics.roc import epsilon_bound
from leaklab.metrics.statistics import NAN, Estimate, excess_p, share_interval
from leaklab.study.arms import ARM_COLUMNS, Arm, as_word
from leaklab.study.plan import Found, Measure, Measures, parts
from leaklab.utils.arrays import Array

Row = dict[str, Any]
MIN_FOLDS = 3
"""With fewer finished folds, a study gives no verdict."""
LINKING_SHARE = 0.6
"""The share of an audit's significance level given to the test that sets its detection limit."""
_WHOLE = dict.fromkeys(("n", "m", "rows", "epochs", "fold", "split"), "Int64")
_SUMMARY = ["mean", "ci_low", "ci_high", "leak_p", "folds", "chance"]
_COLUMNS = ["arm", "kind", "attack", "metric", "value", "chance", "hits", "total", "p"]
_COPIES = ["arm", "members", "members_copied", "non_members", "non_members_copied", "p"]


def summary_tests(
    summary: pd.DataFrame, totals: Mapping[tuple[str, str], Array], *, audit: bool
) -> list[Row]:
    """Collect from the summary the tests against chance that count towards the verdict.

    `totals` holds the counts, by arm and metric. An audit leaves out the true-positive rates,
    because it tests each attack's top-ranked people instead.
    """
    rows = []
    for row in summary[summary["leak_p"].notna()].to_dict("records"):
        metric = describe(row["metric"])
        enough = not metric.limit if audit else row["folds"] >= MIN_FOLDS
        if metric.threat and metric.in_verdict and enough:
            hits, total = totals.get((row["arm"], metric.name), (NAN, NAN))[:2]
            figures = (row["mean"], row["chance"], hits, total, row["leak_p"])
            key = (row["arm"], metric.threat, metric.attack, metric.name)
            rows.append(dict(zip(_COLUMNS, (*key, *figures), strict=True)))
    return rows


def leaks_frame(tests: Iterable[Row], *, audit: bool = False) -> pd.DataFrame:
    """Build the `leaks` frame, with p-values Bonferroni-corrected in each arm and kind of leak.

    The correction is weighted. The attacks that are likeliest to find a leak get fixed shares of
    the significance level, so that adding other attacks does not weaken them. The other tests share
    the rest equally.
    """
    frame = pd.DataFrame(list(tests), columns=_COLUMNS)
    frame = frame.astype(dict.fromkeys(_COLUMNS[4:], float) | dict.fromkeys(_COLUMNS[:4], object))
    shares = np.ones(len(frame))
    for places in frame.groupby(["arm", "kind"]).indices.values():
        attacks, metrics = (frame[name].to_numpy()[places] for name in ("attack", "metric"))
        shares[places] = _shares(attacks, metrics, audit)
    return frame.assign(p_corrected=np.minimum(1, frame["p"] / shares))


def _shares(attacks: Array, metrics: Array, audit: bool) -> Array:
    """Each test's share of the significance level, from the name of its attack."""
    fixed = {"linking": LINKING_SHARE, "combined": 0.2} if audit else {"combined": 0.5}
    risks = {ATTACKS[name].risk: name for name in attacks if name in ATTACKS and audit}
    # If the attack on whole histories ran, it sets the detection limit instead of row linking.
    linking = f"{risks.get('histories', risks.get('linking'))}_top"
    strongest = getattr(strongest_of(set(attacks)), "name", None)
    groups = [
        "linking" if metric == linking else "combined" if attack == strongest else ""
        for attack, metric in zip(attacks, metrics, strict=True)
    ]
    sizes = Counter(groups)
    whole = {role: fixed[role] for role in sizes if role}
    whole[""] = 1 - sum(whole.values())
    return np.array([whole[role] / sizes[role] for role in groups])


def copies_frame(totals: Mapping[tuple[str, str], Array]) -> pd.DataFrame:
    """Build the `copies` frame: how many members and non-members have an exact copy, by arm.

    The counts are summed over the folds. `p` is Fisher's test that members are copied more often.
    """
    rows = []
    for (arm, metric), (copied, members, *_) in totals.items():
        if metric == "copies_members":
            matched, others = totals.get((arm, "copies_non_members"), (0, 0))
            p = excess_p(copied, members, matched, others) if others else NAN
            rows.append((arm, members, copied, others, matched, p))
    return pd.DataFrame(rows, columns=_COPIES)


def score_frames(found: Found, measures: Measures, *, audit: bool) -> dict[str, pd.DataFrame]:
    """The frames `scores`, `summary` and `unmeasured`. docs/formats.md gives their columns."""
    several_seeds = len({seed for folds in found.values() for seed, _ in folds}) > 1
    scores, summary = [], []
    for arm, metrics in measures.items():
        columns = _columns(arm, found, audit)
        for metric, measure in metrics.items():
            key = columns | {"metric": metric}
            summary.append(key | _summary(arm, describe(metric), measures, audit))
            for (seed, fold), values in measure.splits.items():
                where = key | {"fold": fold, "chance": measure.chances[seed, fold]}
                if several_seeds:
                    where["seed"] = seed
                scores += [
                    where | {"split": k if len(values) > 1 else None, "value": value}
                    for k, value in enumerate(values)
                    if not np.isnan(value)
                ]
    return {
        "scores": _frame(scores, ["fold", "split", "value", "chance"]),
        "summary": _frame(summary, _SUMMARY),
        "unmeasured": _unmeasured(found),
    }


def _columns(arm: Arm, found: Found, audit: bool) -> Row:
    sizes = [goals["quality"]["size"] for goals in found[arm].values() if "quality" in goals]
    rows = round(np.mean(sizes)) if sizes else None
    choices = {c: as_word(v) if isinstance(v, list | tuple) else v for c, v in arm.items()}
    return choices | {"arm": arm.name, "rows": rows, "m": rows if audit else arm["m"]}


def _summary(arm: Arm, metric: Metric, measures: Measures, audit: bool) -> Row:
    measure = measures[arm][metric.name]
    row = dict.fromkeys(_SUMMARY, NAN) | {"folds": len(measure.splits), "chance": measure.chance}
    if metric.is_bound:
        return row | {"mean": epsilon_bound(np.array(measure.counts))}
    estimate = measure.estimate()
    low, high = estimate.interval()
    if measure.counts:  # A share that is the same in every fold is still uncertain.
        exact_low, exact_high = map(float, share_interval(*measure.totals[:2]))
        low, high = np.fmin(low, exact_low), np.fmax(high, exact_high)
    elif measure.fewer_side and high - low < 1e-9:  # A perfect attack is uncertain too.
        found = estimate.mean * measure.fewer_side
        low, high = map(float, share_interval(found, measure.fewer_side))
    lowest, highest = metric.range
    if metric.follows_label and measure.chance == 0:  # R squared has no lower bound.
        lowest = -np.inf
    row |= {"mean": estimate.mean, "ci_low": max(float(low), lowest)}
    row["ci_high"] = min(float(high), highest)
    if audit and metric.threat == "attribute":
        return row | _against_real_rows(estimate, measure, measures.get(arm.baseline, {}), metric)
    if metric.threat:
        row["leak_p"] = _leak_p(metric, measures[arm], estimate, audit)
    return row


def _leak_p(metric: Metric, measures: dict[str, Measure], estimate: Estimate, audit: bool) -> float:
    """The one-sided p-value against chance, from the counts if the metric has them."""
    measure = measures[metric.name]
    if audit and not np.isnan(measure.p):
        return measure.p
    if metric.limit:
        hits, members, non_members = measure.totals
        return rate_p(hits, members, metric.limit, non_members, len(measure.counts))
    if measure.counts:
        others = measures.get("copies_non_members")
        return excess_p(*measure.totals, *others.totals) if others else NAN
    return estimate.p_above(measure.chance)


def _against_real_rows(
    estimate: Estimate, measure: Measure, real: dict[str, Measure], metric: Metric
) -> Row:
    """Test an audit's attribute attack against the same attack with real training rows.

    The attack's victims are in the holdout, so none of them is among the real training rows.
    Whatever those rows reveal is therefore knowledge of the population, and only the excess over it
    is a leak. Returns the summary's `chance` and `leak_p`.
    """
    control = real.get(metric.name)
    if control is None:
        return {}
    taught = control.estimate()
    if control is measure or taught.mean < measure.chance:
        taught = taught._replace(mean=max(taught.mean, measure.chance))
    # The two targets are fitted independently, so their variances add.
    excess = Estimate(estimate.mean, np.hypot(estimate.error, taught.error), np.inf)
    return {"chance": taught.mean, "leak_p": excess.p_above(taught.mean)}


def _unmeasured(found: Found) -> pd.DataFrame:
    """Build the `unmeasured` frame: the reason for each metric that lacks a score in some fold."""
    reasons = {
        (arm.name, metric): str(reason)
        for arm, folds in found.items()
        for goals in folds.values()
        for output in goals.values()
        for metric, reason in parts(output, "unmeasured").items()
    }
    rows = [(*key, reason) for key, reason in reasons.items()]
    return pd.DataFrame(rows, columns=["arm", "metric", "reason"])


def _frame(rows: list[Row], own: list[str]) -> pd.DataFrame:
    columns = dict.fromkeys([*ARM_COLUMNS, "metric", *own, *(name for row in rows for name in row)])
    frame = pd.DataFrame(rows, columns=list(columns))
    kinds = dict.fromkeys([*set(own) - {"folds"}, "epsilon"], float) | _WHOLE
    return frame.astype({name: kind for name, kind in kinds.items() if name in frame})
