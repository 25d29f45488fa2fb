"""Twenty people of a study's first fold, and what each membership attack makes of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.base.arrays import Array, Output
from leaklab.protocol.layout import Cell, Layout
from leaklab.runs.tasks import Task
from leaklab.scoring.judges import combination

EACH_SIDE = 10


def people_frames(layout: Layout, output_of: Callable[[Task], Output]) -> dict[str, pd.DataFrame]:
    """The frames `people` and `suspicions`. Only a public table's people may be shown.

    They are drawn at random, half of them members. A `score` is the attack's own, and a `rank` the
    share of the fold's non-members who score lower, with half of those who score the same.
    """
    assert layout.table.origin == "shipped"
    cells = [cell for cell in layout.cells if cell.number == 0]
    fold, rng = cells[0].fold, np.random.default_rng(cells[0].seed)
    sides = [rng.choice(rows, EACH_SIDE, replace=False) for rows in (fold.members, fold.test)]
    rows = rng.permutation(np.concatenate(sides))
    people = layout.table.schema.decode(layout.table.values[rows])
    suspicions = [
        pd.DataFrame({"arm": cell.arm.name, "attack": name} | _seen(cell, name, rows, output_of))
        for cell in cells
        for name in layout.settings.attacks
        if ATTACKS[name].ranks_people
    ]
    return {
        "people": people.assign(member=np.isin(rows, fold.members)),
        "suspicions": pd.concat(suspicions, ignore_index=True),
    }


def _seen(
    cell: Cell, attack: str, rows: Array, output_of: Callable[[Task], Output]
) -> dict[str, Any]:
    judging = cell.goals[attack]
    candidates, output = judging.arguments["candidates"], output_of(judging.parents[0])
    if ATTACKS[attack].combines:
        scores = combination.combined_scores(candidates, output)
    else:
        scores = candidates.mean_of_rows(output["scores"]).round(10)
    own = pd.Series(scores, candidates.first_rows)[rows].to_numpy()
    strangers = np.sort(scores[candidates.is_member == 0])
    lower = np.searchsorted(strangers, own) + np.searchsorted(strangers, own, side="right")
    return {"person": np.arange(len(rows)), "score": own, "rank": lower / (2 * len(strangers))}
