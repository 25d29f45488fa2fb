"""The Learn page's data: each attack's scores for twenty people, and two deliberate mistakes."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS, strongest
from leaklab.attacks.evaluators import best_threshold
from leaklab.data.folds import FOLDS, Fold, outer_folds, stratified_parts
from leaklab.data.schema import Table
from leaklab.execution.tasks import Task
from leaklab.metrics.labels import label_of
from leaklab.metrics.statistics import Estimate, anova, balanced_accuracy
from leaklab.models.forest.attacker import class_probabilities
from leaklab.models.targets import FOREST, Model
from leaklab.study.plan import ArmFold, StudyPlan
from leaklab.study.settings import Study
from leaklab.utils.arrays import Array, Output
from leaklab.utils.seeds import derive_seed

EACH_SIDE = 10
_IMPLEMENTATION = Study().forest


def people_frames(plan: StudyPlan, output_of: Callable[[Task], Output]) -> dict[str, pd.DataFrame]:
    """Draw twenty people at random, half of them members, and collect each attack's scores.

    Returns the frames `people` (their values and membership) and `suspicions` (a row for each arm,
    attack and person). `score` is the attack's raw score. `rank` is the share of the fold's
    non-members who score lower, with ties counted as half. The table must be a shipped, public one,
    because its rows are shown.
    """
    assert plan.table.origin == "shipped"
    arm_folds = [arm_fold for arm_fold in plan.arm_folds if arm_fold.number == 0]
    fold, rng = arm_folds[0].fold, np.random.default_rng(arm_folds[0].seed)
    sides = [rng.choice(rows, EACH_SIDE, replace=False) for rows in (fold.members, fold.test)]
    rows = rng.permutation(np.concatenate(sides))
    people = plan.table.schema.decode(plan.table.values[rows])
    suspicions = [
        pd.DataFrame(
            {"arm": arm_fold.arm.name, "attack": name}
            | _suspicions(arm_fold, name, rows, output_of)
        )
        for arm_fold in arm_folds
        for name in plan.settings.attacks
        if ATTACKS[name].ranks_people
    ]
    return {
        "people": people.assign(member=np.isin(rows, fold.members)),
        "suspicions": pd.concat(suspicions, ignore_index=True),
    }


def _suspicions(
    arm_fold: ArmFold, attack: str, rows: Array, output_of: Callable[[Task], Output]
) -> dict[str, Any]:
    evaluating = arm_fold.goals[attack]
    candidates, output = evaluating.arguments["candidates"], output_of(evaluating.parents[0])
    if ATTACKS[attack].combines:
        scores = strongest.combined_scores(candidates, output)
    else:
        scores = candidates.mean_of_rows(output["scores"]).round(10)
    own = pd.Series(scores, candidates.first_rows)[rows].to_numpy()
    strangers = np.sort(scores[candidates.is_member == 0])
    lower = np.searchsorted(strangers, own) + np.searchsorted(strangers, own, side="right")
    return {"person": np.arange(len(rows)), "score": own, "rank": lower / (2 * len(strangers))}


def redrawn_members(table: Table, n: int, repeats: int, draws: int) -> pd.DataFrame:
    """Show how often each significance test finds a difference where there is none.

    The loss attack is run `draws` times with the same settings, each time on newly drawn members.
    Returns the p-values of the ANOVA and of the paired test for every pair of runs.
    """
    folds = outer_folds(table, n, seed=0)

    def scores(draw: int) -> Array:
        drawn = [fold.shadow(derive_seed(draw, k, "redrawn")) for k, fold in enumerate(folds)]
        return np.array([_threshold_attack(*_losses(one, one.members, repeats)) for one in drawn])

    tests = [
        (anova([a.ravel(), b.ravel()])[1], Estimate.from_folds((a - b).mean(axis=1)).p_not_zero())
        for a, b in combinations(map(scores, range(draws)), 2)
    ]
    facts = {"n": n, "repeats": repeats, "draws": draws}
    return pd.DataFrame(tests, columns=["anova_p", "paired_p"]).assign(**facts)


def repeated_members(table: Table, n: int, repeats: int) -> pd.DataFrame:
    """Show how repeated rows in an attack's own data make it find a leak that does not exist.

    The target is trained on other people, so it knows nothing of the members. A forest then guesses
    membership from the loss, with each member `listed` either once or `repeats` times. With
    repeats, the same person is in both the attack's training and test data. Returns the balanced
    accuracy of each fold and split.
    """
    scores = []
    for number, fold in enumerate(outer_folds(table, n, seed=0)):
        loss, is_member = _losses(fold, fold.others, repeats)
        for listed in (1, repeats):
            times = np.where(is_member, listed, 1)
            found = _forest_attack(np.repeat(loss, times), np.repeat(is_member, times))
            scores += [(listed, number, split, value) for split, value in enumerate(found)]
    return pd.DataFrame(scores, columns=["listed", "fold", "split", "value"]).assign(n=n)


def _losses(fold: Fold, learnt: Array, repeats: int) -> tuple[Array, Array]:
    """Train a target on the rows `learnt`, and return each candidate's loss and membership."""
    table, rows = fold.table, np.concatenate([fold.members, fold.test])
    model = Model(FOREST, derive_seed(0, fold.fingerprint), False, {"forest": _IMPLEMENTATION})
    counts = np.full(len(learnt), repeats)
    prediction = model.predict(table, table.values[learnt], counts, table.values[rows])
    is_member = (np.arange(len(rows)) < len(fold.members)).astype(np.int8)
    return label_of(table).loss(table.labels[rows], prediction).round(10), is_member


def _splits(is_member: Array) -> list[Array]:
    parts = stratified_parts(is_member, seed=0)
    return [parts == k for k in range(FOLDS)]


def _threshold_attack(loss: Array, is_member: Array) -> list[float]:
    return [
        balanced_accuracy(
            is_member[asked], -loss[asked] >= best_threshold(-loss[~asked], is_member[~asked])
        )
        for asked in _splits(is_member)
    ]


def _forest_attack(loss: Array, is_member: Array) -> list[float]:
    def guess(asked: Array) -> Array:
        known = loss[~asked, None], is_member[~asked]
        found = class_probabilities(
            _IMPLEMENTATION, *known, loss[asked, None], seed=0, balanced=True
        )
        return found[:, 1] > 0.5

    return [balanced_accuracy(is_member[asked], guess(asked)) for asked in _splits(is_member)]
