"""The evaluator of any attack that ranks people by how likely they are to be members."""

import numpy as np

from leaklab.metrics.bootstrap import Bootstrap, counts, p_value, score, unmeasured
from leaklab.metrics.candidates import Candidates, exposure_groups
from leaklab.metrics.leak_test import auc_p, rate_p, top_of_ranking
from leaklab.metrics.roc import GRID, LIMITS, Ranking, epsilon_bound, held_out_counts
from leaklab.utils.arrays import Array, Output, Progress

MOST_EXPOSED = 50
CERTAIN = 1e-30
"""Once the p-values are below this, further tests are skipped: they could change nothing."""


def evaluate_ranking(
    name: str, candidates: Candidates, attack: Output, bootstrap: Bootstrap, progress: Progress
) -> Output:
    """The default evaluator, for an attack whose higher scores mean likelier members."""
    scores = candidates.mean_of_rows(attack["scores"])
    output = evaluate_people(name, candidates, scores, bootstrap)
    if "half" not in attack:
        return output
    # The attack trained on one half to score the other, so only a test within one half is exact.
    half, is_member = candidates.mean_of_rows(attack["half"]), candidates.is_member
    halves = [(scores[half == k].round(10), is_member[half == k]) for k in (0, 1)]
    return with_exact_p_values(output, name, *exact_tests([(1.0, halves)], candidates.seed))


def exact_tests(
    families: list[tuple[float, list[tuple[Array, Array]]]], seed: int
) -> tuple[float, float]:
    """Test several rankings, and return one p-value for their AUCs and one for their top scores.

    Each family is a weight and a list of (scores, is_member) pairs. A weighted Bonferroni
    correction divides the family's weight equally among its pairs.
    """
    p_auc = p_top = 1.0
    for weight, family in families:
        for scores, truth in family:
            if max(p_auc, p_top) > CERTAIN and truth.any() and not truth.all():
                p_auc = min(p_auc, auc_p(Ranking(scores, truth).curve()) * len(family) / weight)
                top = top_of_ranking(scores, truth, seed)
                p_top = min(p_top, top.p * len(family) / weight)
    return p_auc, p_top


def with_exact_p_values(output: Output, name: str, p_auc: float, p_top: float) -> Output:
    """The output with its p-values raised to at least those of `exact_tests`."""
    output = output | p_value(f"{name}_auc", max(float(output[f"p:{name}_auc"]), p_auc))
    output["top"] = np.append(output["top"][:2], max(output["top"][2], p_top))
    for suffix, limit in LIMITS.items():
        if (counted := output.get(f"counts:{name}_{suffix}")) is not None:
            hits, members, non_members = counted
            p = rate_p(hits, members, limit, non_members)
            output |= p_value(f"{name}_{suffix}", max(p, min(1.0, 2 * p_auc, 2 * p_top)))
    return output


def evaluate_people(
    name: str, candidates: Candidates, scores: Array, bootstrap: Bootstrap
) -> Output:
    """Compute an attack's metrics from one score for each candidate.

    They are the AUC, true-positive rates, the bound on epsilon, the ROC curve, who is most exposed,
    and the test of the top scores.
    """
    if np.isnan(scores).any():
        raise ValueError(f"the attack {name} gave a score that is not a number")
    scores, is_member = scores.round(10), candidates.is_member
    ranking = Ranking(scores, is_member)
    held_out = held_out_counts(scores, is_member, candidates.seed)
    return {
        **_curve_metrics(name, ranking, len(scores), bootstrap),
        **score(f"{name}_epsilon", epsilon_bound(held_out)),
        **counts(f"{name}_epsilon", *held_out),
        **_exposure(candidates, scores, ranking),
        "top": np.array(top_of_ranking(scores, is_member, candidates.seed)),
    }


def _curve_metrics(name: str, ranking: Ranking, people: int, bootstrap: Bootstrap) -> Output:
    """The AUC, the true-positive rates and the ROC curve.

    `rates` has a row for each of `LIMITS`: true positives, members, false positives, non-members,
    and whether there are enough non-members to measure that rate.
    """
    curve, auc = ranking.curve(), f"{name}_auc"
    output = score(auc, curve.auc()) | p_value(auc, auc_p(curve))
    rates, limits = [], {}
    for suffix, limit in LIMITS.items():
        metric, at = f"{name}_{suffix}", curve.within(limit)
        found, enough = curve.true_positives[at], curve.non_members * limit >= 1
        rates.append([found, curve.members, curve.false_positives[at], curve.non_members, enough])
        if enough:
            limits[metric] = limit
            output |= score(metric, curve.rate(limit))
            output |= counts(metric, int(found), curve.members, curve.non_members)
        else:
            output |= unmeasured(metric, f"It takes at least {round(1 / limit):,} non-members.")

    def resample(weights: Array) -> list[float]:
        drawn = ranking.curve(weights)
        return [drawn.auc(), *map(drawn.rate, limits.values())]

    return output | {
        **bootstrap.of([auc, *limits], np.arange(people), resample),
        "roc": curve.true_positives[curve.within(GRID)] / curve.members,
        "rates": np.array(rates),
    }


def _exposure(candidates: Candidates, scores: Array, ranking: Ranking) -> Output:
    """Count each group's members found at 1% false positives, and list the top-scoring members."""
    table, rows, is_member = candidates.fold.table, candidates.first_rows, candidates.is_member
    exposed = is_member * (scores >= ranking.threshold_at(0.01))
    values = table.values.take(rows, axis=0)
    groups = [group.holds(values) for group in exposure_groups(table)]
    by_group = [[is_member[g].sum(), exposed[g].sum(), ranking.curve(g).auc()] for g in groups]
    top = np.argsort(-scores[is_member == 1], kind="stable")[:MOST_EXPOSED]
    non_members = np.sort(scores[is_member == 0])
    return {
        "exposure": np.array(by_group).reshape(-1, 3),
        "top_rows": rows[top],
        "top_scores": scores[top],
        "top_rivals": len(non_members) - np.searchsorted(non_members, scores[top]),
    }
