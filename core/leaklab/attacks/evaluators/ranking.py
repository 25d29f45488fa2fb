"""The evaluator of any attack that ranks people by how likely they are to be members."""

import numpy as np

from leaklab.metrics.bootstrap import Bootstrap, counts, p_value, score, unmeasured
from leaklab.metrics.candidates import Candidates, exposure_groups
from leaklab.metrics.leak_test import auc_p, top_of_ranking
from leaklab.metrics.roc import GRID, LIMITS, Ranking, epsilon_bound, held_out_counts
from leaklab.utils.arrays import Array, Output, Progress

MOST_EXPOSED = 50


def evaluate(
    name: str, candidates: Candidates, attack: Output, bootstrap: Bootstrap, progress: Progress
) -> Output:
    return evaluate_people(name, candidates, candidates.mean_of_rows(attack["scores"]), bootstrap)


def evaluate_people(
    name: str, candidates: Candidates, scores: Array, bootstrap: Bootstrap
) -> Output:
    """The AUC, rates, bound on epsilon, curve and exposure, from a score for each candidate."""
    if np.isnan(scores).any():
        raise ValueError(f"the attack {name} gave a score that is not a number")
    scores, is_member = scores.round(10), candidates.is_member
    ranking = Ranking(scores, is_member)
    held_out = held_out_counts(scores, is_member, candidates.seed)
    return {
        **_curve(name, ranking, len(scores), bootstrap),
        **score(f"{name}_epsilon", epsilon_bound(held_out)),
        **counts(f"{name}_epsilon", *held_out),
        **_exposure(candidates, scores, ranking),
        "top": np.array(top_of_ranking(scores, is_member, candidates.seed)),
    }


def _curve(name: str, ranking: Ranking, people: int, bootstrap: Bootstrap) -> Output:
    curve, auc = ranking.curve(), f"{name}_auc"
    output = score(auc, curve.auc()) | p_value(auc, auc_p(curve))
    rates, limits = [], {}
    for ending, limit in LIMITS.items():
        metric, at = f"{name}_{ending}", curve.within(limit)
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
    """Each group's members who are picked out at 1% false positives, and the most exposed."""
    table, rows, is_member = candidates.fold.table, candidates.first_rows, candidates.is_member
    exposed = is_member * (scores >= ranking.thresholds[ranking.curve().within(0.01)])
    groups = [group.holds(table.values[rows]) for group in exposure_groups(table)]
    by_group = [[is_member[g].sum(), exposed[g].sum(), ranking.curve(g).auc()] for g in groups]
    top = np.argsort(-scores[is_member == 1], kind="stable")[:MOST_EXPOSED]
    non_members = np.sort(scores[is_member == 0])
    return {
        "exposure": np.array(by_group).reshape(-1, 3),
        "top_rows": rows[top],
        "top_scores": scores[top],
        "top_rivals": len(non_members) - np.searchsorted(non_members, scores[top]),
    }
