"""The frames that pages draw beside the scores. None holds an individual's record."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks.aia import GUESS_EDGES
from leaklab.attacks.mia import LOSS_EDGES
from leaklab.base.arrays import Array, Output
from leaklab.data.levels import table_levels
from leaklab.data.schema import Table
from leaklab.protocol.layout import Found
from leaklab.scoring import roc
from leaklab.scoring.measures import LIMITS

Part = tuple[str, dict[str, Any]]
"""A frame's name, and some of its rows as columns."""


def detail_frames(found: Found, table: Table, summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Counts are summed over the folds, and shares and rates averaged."""
    levels = [level.names for level in table_levels(table)]
    intervals = summary.set_index(["arm", "metric"])[["ci_low", "ci_high"]].to_dict("index")
    frames = defaultdict(list)
    for arm, folds in found.items():
        for goal in dict.fromkeys(name for goals in folds.values() for name in goals):
            outputs = {fold: goals[goal] for fold, goals in folds.items() if goal in goals}
            first = next(iter(outputs.values()))
            parts = [*_histograms(outputs)]
            if "roc" in first:
                ends = [intervals.get((arm.name, f"{goal}_{ending}"), {}) for ending in LIMITS]
                parts += _scored(goal, outputs, ends, table)
            if "shares" in first:
                parts += _likeness(outputs, np.array(table.schema.names, dtype=object), levels)
            for name, columns in parts:
                frames[name].append(pd.DataFrame({"arm": arm.name, **columns}))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}


def _stack(outputs: dict[int, Output], name: str) -> Array:
    return np.array([output[name] for output in outputs.values()])


def _mean(values: Array) -> Array:
    """Over the folds, leaving out those where a value is missing."""
    return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)


def _histograms(outputs: dict[int, Output]) -> Iterator[Part]:
    kinds = {
        "loss_counts": ("losses", LOSS_EDGES, ("members", "non_members")),
        "guess_counts": ("guesses", GUESS_EDGES, ("protected", "others")),
    }
    for key, (name, edges, sides) in kinds.items():
        if key in next(iter(outputs.values())):
            counts = dict(zip(sides, _stack(outputs, key).sum(axis=0), strict=True))
            yield name, {"low": edges[:-1], "high": edges[1:], **counts}


def _scored(
    attack: str, outputs: dict[int, Output], ends: list[dict[str, float]], table: Table
) -> Iterator[Part]:
    yield "roc", {"attack": attack, "fpr": roc.GRID, "tpr": _mean(_stack(outputs, "roc"))}
    rates = _stack(outputs, "rates")
    enough = rates[..., 4].min(axis=0) > 0
    names = ("true_positives", "members", "false_positives", "non_members")
    yield (
        "rates",
        {
            "attack": attack,
            "limit": list(LIMITS.values()),
            "tpr": np.where(enough, (rates[..., 0] / rates[..., 1]).mean(axis=0), np.nan),
            **{end: [pair.get(end, np.nan) for pair in ends] for end in ("ci_low", "ci_high")},
            **dict(zip(names, rates[..., :4].sum(axis=0).T.astype(int), strict=True)),
            "enough": enough,
        },
    )
    columns = [table.schema.columns[i] for i in (table.schema.sensitive, -1)]
    exposure = _stack(outputs, "exposure")
    yield (
        "exposure",
        {
            "attack": attack,
            "group": roc.GROUPS,
            "name": [f"{c.name}: {c.categories[side]}" for c in columns for side in (1, 0)],
            "members": exposure[..., 0].sum(axis=0).astype(int),
            "exposed": exposure[..., 1].sum(axis=0) if enough[0] else np.nan,
            "auc": _mean(exposure[..., 2]),
        },
    )


def _likeness(outputs: dict[int, Output], names: Array, levels: list[list[str]]) -> Iterator[Part]:
    sizes = [len(values) for values in levels]
    real, synthetic = _stack(outputs, "shares").mean(axis=0).T
    yield (
        "columns",
        {
            "column": np.repeat(names, sizes),
            "position": np.concatenate([np.arange(size) for size in sizes]),
            "value": [value for values in levels for value in values],
            "real": real,
            "synthetic": synthetic,
            "similarity": np.repeat(_mean(_stack(outputs, "column_similarity")), sizes),
        },
    )
    first, second = zip(*combinations(names, 2), strict=True)
    similarity = _mean(_stack(outputs, "pair_similarity"))
    yield "pairs", {"first": first, "second": second, "similarity": similarity}
    for fold, output in outputs.items():
        if len(cells := output["cells"]):
            i, j, down, across = cells[:, :4].T.astype(int)
            places = {"first_position": down, "second_position": across}
            shares = {"real": cells[:, 4], "synthetic": cells[:, 5]}
            yield "pair_cells", {"first": names[i], "second": names[j], **places, **shares}
        if (losses := output.get("losses")) is not None:
            curves = {"generator_loss": losses[:, 0], "critic_loss": losses[:, 1]}
            yield "training", {"fold": fold, "epoch": np.arange(1, len(losses) + 1), **curves}
