"""The frames that pages draw beside the scores. None holds an individual's record."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks.evaluators.attribute import GUESS_EDGES
from leaklab.attacks.evaluators.threshold import LOSS_EDGES
from leaklab.data.levels import table_levels
from leaklab.data.schema import Table
from leaklab.metrics.candidates import attribute_groups, exposure_groups
from leaklab.metrics.roc import GRID, LIMITS
from leaklab.study.plan import FoldKey, Found, Goals
from leaklab.utils.arrays import Array, Output

Outputs = dict[FoldKey, Output]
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
        if attribute_groups(table):
            frames["groups"].append(pd.DataFrame({"arm": arm.name, **_groups(folds, table)}))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}


def _stack(outputs: Outputs, name: str) -> Array:
    return np.array([output[name] for output in outputs.values()])


def _mean(values: Array) -> Array:
    """Over the folds, leaving out those where a value is missing."""
    return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)


def _histograms(outputs: Outputs) -> Iterator[Part]:
    kinds = {
        "loss_counts": ("losses", LOSS_EDGES, ("members", "non_members")),
        "guess_counts": ("guesses", GUESS_EDGES, ("protected", "others")),
    }
    for key, (name, edges, sides) in kinds.items():
        if key in next(iter(outputs.values())):
            counts = dict(zip(sides, _stack(outputs, key).sum(axis=0), strict=True))
            yield name, {"low": edges[:-1], "high": edges[1:], **counts}


def _scored(
    attack: str, outputs: Outputs, ends: list[dict[str, float]], table: Table
) -> Iterator[Part]:
    yield "roc", {"attack": attack, "fpr": GRID, "tpr": _mean(_stack(outputs, "roc"))}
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
    groups, exposure = exposure_groups(table), _stack(outputs, "exposure")
    yield (
        "exposure",
        {
            "attack": attack,
            "group": [group.key for group in groups],
            "name": [group.name for group in groups],
            "members": exposure[..., 0].sum(axis=0).astype(int),
            "exposed": exposure[..., 1].sum(axis=0) if enough[0] else np.nan,
            "auc": _mean(exposure[..., 2]),
        },
    )


def _likeness(outputs: Outputs, names: Array, levels: list[list[str]]) -> Iterator[Part]:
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
    if len(names) > 1:
        first, second = zip(*combinations(names, 2), strict=True)
        similarity = _mean(_stack(outputs, "pair_similarity"))
        yield "pairs", {"first": first, "second": second, "similarity": similarity}
    first_seed = min(outputs)[0]
    for (seed, fold), output in outputs.items():
        if seed != first_seed:
            continue
        if len(cells := output["cells"]):
            i, j, down, across = cells[:, :4].T.astype(int)
            places = {"first_position": down, "second_position": across}
            shares = {"real": cells[:, 4], "synthetic": cells[:, 5]}
            yield "pair_cells", {"first": names[i], "second": names[j], **places, **shares}
        if (losses := output.get("losses")) is not None:
            curves = dict(zip(map(str, output["loss_names"]), losses.T, strict=True))
            yield "training", {"fold": fold, "epoch": np.arange(1, len(losses) + 1), **curves}


def _groups(folds: dict[FoldKey, Goals], table: Table) -> dict[str, Any]:
    """Each of the attribute's groups: its size, its share of the output, and its figures."""
    groups = attribute_groups(table)
    codes = [group.code for group in groups]
    figures: dict[str, list[Array]] = {"synthetic_share": [], "utility": [], "recall": []}
    for output in (output for goals in folds.values() for output in goals.values()):
        if "group_shares" in output:
            figures["synthetic_share"].append(output["group_shares"][codes])
        if "group_utility" in output:
            figures["utility"].append(output["group_utility"])
        if "recalls" in output:
            recalls = dict(zip(output["groups"], output["recalls"], strict=True))
            figures["recall"].append(np.array([recalls.get(code, np.nan) for code in codes]))
    holders = [group.holds(table.values) for group in groups]
    return {
        "group": [group.name for group in groups],
        "people": [len(np.unique(table.person_of_row[rows])) for rows in holders],
        "real_share": [rows.mean() for rows in holders],
        **{name: _mean(np.array(found)) if found else np.nan for name, found in figures.items()},
    }
