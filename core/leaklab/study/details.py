"""The frames that charts are drawn from. `small_cells` merges small groups before saving."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import COLUMNS, COORDINATES
from leaklab.attacks.evaluators.attribute import GUESS_EDGES
from leaklab.attacks.evaluators.threshold import LOSS_EDGES
from leaklab.attacks.tracing import share_limit
from leaklab.data.folds import Fold
from leaklab.data.levels import Levels, table_levels
from leaklab.data.schema import Schema, Table
from leaklab.metrics.candidates import attribute_groups, exposure_groups
from leaklab.metrics.roc import GRID, LIMITS
from leaklab.study.plan import FoldKey, Found, Goals, StudyPlan
from leaklab.utils.arrays import Array, Output

Outputs = dict[FoldKey, Output]
Part = tuple[str, dict[str, Any]]
"""A frame's name, and some rows for it as a dict of columns."""


def detail_frames(found: Found, plan: StudyPlan, summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Build the frames that charts are drawn from, by name.

    Counts are summed over the folds, and shares and rates are averaged.
    """
    table, levels = plan.table, table_levels(plan.table)
    fold_of = {(one.arm, one.seed, one.number): one.fold for one in plan.arm_folds}
    intervals = summary.set_index(["arm", "metric"])[["ci_low", "ci_high"]].to_dict("index")
    frames = defaultdict(list)
    for arm, folds in found.items():
        for goal in dict.fromkeys(name for goals in folds.values() for name in goals):
            outputs = {fold: goals[goal] for fold, goals in folds.items() if goal in goals}
            first = next(iter(outputs.values()))
            parts = [*_histograms(outputs)]
            if "roc" in first:
                ends = [intervals.get((arm.name, f"{goal}_{ending}"), {}) for ending in LIMITS]
                parts += _attack_parts(goal, outputs, ends, table)
            if "shares" in first:
                parts += _fidelity_parts(
                    outputs, levels, {key: fold_of[arm, *key] for key in outputs}
                )
            for name, columns in parts:
                frames[name].append(pd.DataFrame({"arm": arm.name, **columns}))
        if attribute_groups(table):
            frames["groups"].append(pd.DataFrame({"arm": arm.name, **_groups(folds, table)}))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}


def _stack(outputs: Outputs, name: str) -> Array:
    return np.array([output[name] for output in outputs.values()])


def _mean(values: Array) -> Array:
    """The mean over the folds, leaving out those where a value is missing."""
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


def _attack_parts(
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


def _fidelity_parts(
    outputs: Outputs, levels: Sequence[Levels], folds: dict[FoldKey, Fold]
) -> Iterator[Part]:
    """Yield the frames that compare real and synthetic shares.

    Where people have several rows, `people` says how many are behind each real share.
    """
    names = np.array([level.column.name for level in levels], dtype=object)
    sizes = [len(level.names) for level in levels]
    several = {key: _weighted(f, levels) for key, f in folds.items() if f.table.people is not None}
    people = [
        np.concatenate([np.bincount(own, weights, n) for own, n in zip(codes, sizes, strict=True)])
        for codes, weights in several.values()
    ]
    real, synthetic = _stack(outputs, "shares").mean(axis=0).T
    yield (
        "columns",
        {
            "column": np.repeat(names, sizes),
            "position": np.concatenate([np.arange(size) for size in sizes]),
            "value": [name for level in levels for name in level.names],
            "real": real,
            "synthetic": synthetic,
            "similarity": np.repeat(_mean(_stack(outputs, "column_similarity")), sizes),
            **({"people": np.mean(people, axis=0)} if several else {}),
        },
    )
    if len(names) > 1:
        # On a wide table, each fold samples its own pairs.
        positions = np.concatenate(_stack(outputs, "pair_positions")).T
        means = pd.Series(_stack(outputs, "pair_similarity").ravel()).groupby([*positions]).mean()
        first, second = (names[means.index.get_level_values(k)] for k in (0, 1))
        yield "pairs", {"first": first, "second": second, "similarity": means.to_numpy()}
    first_seed = min(outputs)[0]
    for (seed, fold), output in outputs.items():
        if seed != first_seed:
            continue
        if len(cells := output["cells"]):
            i, j, down, across = cells[:, :4].T.astype(int)
            places = {"first_position": down, "second_position": across}
            shares = {"real": cells[:, 4], "synthetic": cells[:, 5]}
            if several:
                shares["people"] = _people_in_cells(cells, *several[seed, fold])
            yield "pair_cells", {"first": names[i], "second": names[j], **places, **shares}
        if (losses := output.get("losses")) is not None:
            curves = dict(zip(map(str, output["loss_names"]), losses.T, strict=True))
            yield "training", {"fold": fold, "epoch": np.arange(1, len(losses) + 1), **curves}


def _weighted(fold: Fold, levels: Sequence[Levels]) -> tuple[Array, Array]:
    """Each member row's level in each column, and row weights that sum to 1 for each person."""
    rows, people = fold.table.values[fold.members], fold.table.person_of_row[fold.members]
    codes = [level.of(values) for level, values in zip(levels, rows.T, strict=True)]
    return np.array(codes), 1 / np.bincount(people)[people]


def _people_in_cells(cells: Array, codes: Array, weights: Array) -> Array:
    i, j, down, across = cells[:, :4].T.astype(int)
    people, size = np.zeros(len(cells)), codes.max() + cells[:, 2:4].max().astype(int) + 1
    for first, second in set(zip(i, j, strict=True)):
        own = (i == first) & (j == second)
        counts = np.bincount(codes[first] * size + codes[second], weights, size * size)
        people[own] = counts[down[own] * size + across[own]]
    return people


def _groups(folds: dict[FoldKey, Goals], table: Table) -> dict[str, Any]:
    """The `groups` frame's columns: each sensitive group's size, shares, utility and recall."""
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


def attack_frames(found: Found, schema: Schema) -> dict[str, pd.DataFrame]:
    """The frames of what attacks found about a table as a whole.

    Each frame is absent if it would be empty.
    share_limit: for the tracing attack, the number of independent shares that it compares, the
        number of members, and the highest AUC that is possible with those two.
    copied_columns: the columns that the column search found to be copied, and in how many folds.
    """
    limits, copied = [], []
    for arm, folds in found.items():
        for name, entry in ATTACKS.items():
            outputs = [goals[name] for goals in folds.values() if name in goals]
            if outputs and COORDINATES in outputs[0] and not entry.combines:
                d, members = np.mean([output[COORDINATES] for output in outputs], axis=0)
                sizes = {"coordinates": d, "members": members, "limit": share_limit(d, members)}
                limits.append({"arm": arm.name, "attack": name, **sizes})
        named = Counter(
            position
            for goals in folds.values()
            for position in {int(j) for output in goals.values() for j in output.get(COLUMNS, ())}
        )
        copied += [
            {"arm": arm.name, "column": schema.names[j], "folds": named[j]} for j in sorted(named)
        ]
    frames = {"share_limit": limits, "copied_columns": copied}
    return {name: pd.DataFrame(rows) for name, rows in frames.items() if rows}
