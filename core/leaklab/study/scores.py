"""A result's tables of numbers: every score, each arm's summary, and the tests for a leak."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.data.schema import Table
from leaklab.metrics.base import Conditions, Metric
from leaklab.metrics.labels import label_of
from leaklab.metrics.registry import describe
from leaklab.metrics.roc import epsilon_bound, rate_p
from leaklab.metrics.statistics import NAN, Estimate, excess_p, share_interval
from leaklab.study.arms import ARM_COLUMNS, Arm, as_word
from leaklab.utils.arrays import Array, Output

MIN_FOLDS = 3
"""With fewer finished folds, a study gives no verdict."""
LINKING, HISTORIES = "linking", "histories"
"""The values of `Attack.risk` for linking single rows and whole histories."""
LINKING_SHARE = 0.6
"""The share of an audit's significance level given to the test that sets its detection limit."""
_INTEGERS = dict.fromkeys(("n", "m", "rows", "epochs", "fold", "split"), "Int64")
_SUMMARY = ["mean", "ci_low", "ci_high", "leak_p", "folds", "chance"]
_COPIES = ["arm", "members", "members_copied", "non_members", "non_members_copied", "p"]

Row = dict[str, Any]
FoldKey = tuple[int, int]
"""A seed, and a fold's number."""
Goals = Mapping[str, Output]
"""The outputs of one arm's finished goals in one fold, by a step's or an attack's name."""
ArmOutputs = dict[Arm, dict[FoldKey, Goals]]


@dataclass
class Measure:
    """The values of one metric in one arm, gathered over the folds.

    `splits`, `counts`, `resampled` and `p` hold the parts of a step's output that
    `metrics.statistics` describes. An attack split that could not be scored is NaN in `splits`, and
    is left out of everything else. `smaller_group` is the number of members or of non-members that
    an attack ranked, whichever is smaller, summed over the folds.
    """

    splits: dict[FoldKey, Array] = field(default_factory=dict)
    chances: dict[FoldKey, float] = field(default_factory=dict)
    counts: list[Array] = field(default_factory=list)
    resampled: Array | None = None
    p: float = NAN
    smaller_group: int = 0

    @property
    def chance(self) -> float:
        known = [level for level in self.chances.values() if not np.isnan(level)]
        return float(np.mean(known).round(12)) if known else NAN

    @property
    def totals(self) -> Array:
        """The counts, summed over the folds."""
        return np.sum(self.counts, axis=0)

    def estimate(self) -> Estimate:
        means = np.array([np.nanmean(values) for values in self.splits.values()])
        if self.resampled is None:
            return Estimate.from_folds(means)
        return Estimate.from_resamples(float(means.mean()), self.resampled)


Measures = dict[Arm, dict[str, Measure]]


def gather(outputs: ArmOutputs, table: Table) -> Measures:
    """Regroup the tasks' outputs by arm and metric."""
    label_chance = label_of(table).chance if table.schema.labelled else NAN
    measures: Measures = {arm: {} for arm in outputs}
    for arm, fold, goals, output in _each_output(outputs):
        conditions = Conditions(
            label=label_chance,
            attribute=1 / len(output["groups"]) if "groups" in output else NAN,
            shuffled=score_in(goals, "chance", "quality_shuffled"),
            coincidence=score_in(goals, "copies", "copies_non_members"),
            non_members=output["rates"][0, 3] if "rates" in output else NAN,
        )
        for metric, values in _by_metric(output, "score:").items():
            if np.isnan(values).all():
                continue
            measure = measures[arm].setdefault(metric, Measure())
            measure.splits[fold] = values
            measure.chances[fold] = describe(metric).chance(conditions)
            measure.resampled = output.get(f"resampled:{metric}")
            measure.p = float(output.get(f"p:{metric}", NAN))
            if "rates" in output:
                _, members, _, non_members, _ = output["rates"][0]
                measure.smaller_group += int(min(members, non_members))
            if f"counts:{metric}" in output:
                measure.counts.append(output[f"counts:{metric}"])
    return measures


def score_in(goals: Goals, goal: str, metric: str, default: float = NAN) -> float:
    """One goal's score for a metric, or `default` if there is none."""
    return float(goals.get(goal, {}).get(f"score:{metric}", [default])[0])


def _each_output(outputs: ArmOutputs) -> Iterator[tuple[Arm, FoldKey, Goals, Output]]:
    for arm, folds in outputs.items():
        for fold, goals in folds.items():
            yield from ((arm, fold, goals, output) for output in goals.values())


def _by_metric(output: Output, prefix: str) -> dict[str, Array]:
    """The arrays named `<prefix><metric>` in an output, keyed by the metric's name."""
    return {name.removeprefix(prefix): v for name, v in output.items() if name.startswith(prefix)}


def score_frames(
    outputs: ArmOutputs, measures: Measures, *, audit: bool
) -> dict[str, pd.DataFrame]:
    """The frames `scores`, `summary` and `unmeasured`. docs/formats.md gives their columns."""
    several_seeds = len({seed for folds in outputs.values() for seed, _ in folds}) > 1
    scores, summary = [], []
    for arm, metrics in measures.items():
        columns = _arm_columns(arm, outputs[arm].values(), audit)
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
    unmeasured = {
        (arm.name, metric): (arm.name, metric, str(reason))
        for arm, _, _, output in _each_output(outputs)
        for metric, reason in _by_metric(output, "unmeasured:").items()
    }
    return {
        "scores": _frame(scores, ["fold", "split", "value", "chance"]),
        "summary": _frame(summary, _SUMMARY),
        "unmeasured": pd.DataFrame(list(unmeasured.values()), columns=["arm", "metric", "reason"]),
    }


def _arm_columns(arm: Arm, folds: Iterable[Goals], audit: bool) -> Row:
    sizes = [goals["quality"]["size"] for goals in folds if "quality" in goals]
    rows = round(np.mean(sizes)) if sizes else None
    choices = {c: as_word(v) if isinstance(v, list | tuple) else v for c, v in arm.items()}
    return choices | {"arm": arm.name, "rows": rows, "m": rows if audit else arm["m"]}


def _summary(arm: Arm, metric: Metric, measures: Measures, audit: bool) -> Row:
    """One metric's mean, 95% interval, chance level and p-value against chance, in one arm."""
    measure = measures[arm][metric.name]
    row = dict.fromkeys(_SUMMARY, NAN) | {"folds": len(measure.splits), "chance": measure.chance}
    if metric.is_bound:
        return row | {"mean": epsilon_bound(np.array(measure.counts))}
    estimate = measure.estimate()
    low, high = estimate.interval()
    if measure.counts:  # A share that is the same in every fold is still uncertain.
        exact_low, exact_high = map(float, share_interval(*measure.totals[:2]))
        low, high = np.fmin(low, exact_low), np.fmax(high, exact_high)
    elif measure.smaller_group and high - low < 1e-9:  # A perfect attack is uncertain too.
        hits = estimate.mean * measure.smaller_group
        low, high = map(float, share_interval(hits, measure.smaller_group))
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
    baseline = control.estimate()
    chance = max(baseline.mean, measure.chance)
    # The two targets are fitted independently, so their variances add.
    excess = Estimate(estimate.mean, np.hypot(estimate.error, baseline.error), np.inf)
    return {"chance": chance, "leak_p": excess.p_above(chance)}


def _frame(rows: list[Row], own: list[str]) -> pd.DataFrame:
    """A frame with the arm's columns, then `metric` and the `own` columns, then any others."""
    columns = dict.fromkeys([*ARM_COLUMNS, "metric", *own, *(name for row in rows for name in row)])
    frame = pd.DataFrame(rows, columns=list(columns))
    kinds = dict.fromkeys([*set(own) - {"folds"}, "epsilon"], float) | _INTEGERS
    return frame.astype({name: kind for name, kind in kinds.items() if name in frame})


class LeakTest(NamedTuple):
    """A one-sided test of a metric against chance: a row of the `leaks` frame, before correction.

    kind: the threat, "membership" or "attribute".
    attack: empty for a test that is not an attack's, such as the count of copies.
    hits, total: the counts behind `value`, if it is a share of people. Otherwise NaN.
    """

    arm: str
    kind: str
    attack: str
    metric: str
    value: float
    chance: float
    hits: float
    total: float
    p: float


def summary_tests(
    summary: pd.DataFrame, totals: Mapping[tuple[str, str], Array], *, audit: bool
) -> Iterator[LeakTest]:
    """Yield the summary's tests against chance that count towards the verdict.

    `totals` holds the counts, by arm and metric. An audit leaves out the true-positive rates,
    because it tests each attack's top-ranked people instead.
    """
    for row in summary[summary["leak_p"].notna()].to_dict("records"):
        metric = describe(row["metric"])
        counts = not metric.limit if audit else row["folds"] >= MIN_FOLDS
        if metric.threat and metric.in_verdict and counts:
            hits, total = totals.get((row["arm"], metric.name), (NAN, NAN))[:2]
            figures = row["mean"], row["chance"], hits, total, row["leak_p"]
            yield LeakTest(row["arm"], metric.threat, metric.attack, metric.name, *figures)


def leaks_frame(tests: Iterable[LeakTest], *, audit: bool = False) -> pd.DataFrame:
    """Build the `leaks` frame, with p-values Bonferroni-corrected in each arm and kind of leak.

    The correction is weighted. The attacks that are likeliest to find a leak get fixed shares of
    the significance level, so that adding other attacks does not weaken them. The other tests share
    the rest equally.
    """
    kinds = {name: object if k is str else float for name, k in LeakTest.__annotations__.items()}
    frame = pd.DataFrame(list(tests), columns=list(kinds)).astype(kinds)
    shares = np.ones(len(frame))
    for places in frame.groupby(["arm", "kind"]).indices.values():
        attacks, metrics = (frame[name].to_numpy()[places] for name in ("attack", "metric"))
        shares[places] = _shares(attacks, metrics, audit)
    return frame.assign(p_corrected=np.minimum(1, frame["p"] / shares))


def _shares(attacks: Array, metrics: Array, audit: bool) -> Array:
    """Each test's share of the significance level, from the name of its attack."""
    fixed = {"linking": LINKING_SHARE, "combined": 0.2} if audit else {"combined": 0.5}
    linking = f"{linking_attack(attacks)}_top"
    strongest = getattr(strongest_of(set(attacks)), "name", None)
    groups = [
        "linking" if audit and metric == linking else "combined" if attack == strongest else ""
        for attack, metric in zip(attacks, metrics, strict=True)
    ]
    sizes = Counter(groups)
    shares = {group: fixed[group] for group in sizes if group}
    shares[""] = 1 - sum(shares.values())
    return np.array([shares[group] / sizes[group] for group in groups])


def linking_attack(names: Iterable[str]) -> str | None:
    """The attack among `names` that sets an audit's detection limit: on histories, or else rows."""
    by_risk = {ATTACKS[name].risk: name for name in names if name in ATTACKS}
    return by_risk.get(HISTORIES, by_risk.get(LINKING))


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
