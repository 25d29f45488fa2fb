"""Small-cell suppression: results on a user's table never describe groups of under ten people.

Values and ranges with too few people are merged (pooled). In a two-way table such cells are hidden,
along with enough other cells that they cannot be worked out from the totals (complementary
suppression). Scores, and an attack's counts of right and wrong guesses, say nothing about anyone's
values and are left unchanged.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from leaklab.data.cautions import TINY_CLASS
from leaklab.data.features import MIN_PEOPLE, OTHERS, merged_range, range_count
from leaklab.execution.results import Result
from leaklab.generators import BASELINE, GENERATORS
from leaklab.utils.arrays import Array
from leaklab.utils.memo import per_result

R = TypeVar("R", bound=Result)
_ENOUGH = MIN_PEOPLE - 1e-4
"""`MIN_PEOPLE` less a rounding margin, since counts are derived from float32 shares."""
_SHARES = ["real", "synthetic", "people"]
_OLD_SENTENCES = {
    r"Only \d (?:person has|people have) '.*?' for '(.*?)'(?:, and .*)?\. That": (
        TINY_CLASS.format(r"\1") + " That"
    ),
    r" \((?:down|up) to [-\d][^)]*\)": "",
}
"""Patterns for text in older results that could quote a rare value, each with its replacement."""


def pool_small_cells(result: R) -> R:
    """Merge or hide everything in a result that describes fewer than ten people.

    Args:
        result: Any result. If its table is public (shipped or census), it is returned unchanged.

    Returns:
        A copy whose frames and notes hold no value or cell of fewer than ten people. Pooling it
        again changes nothing.

    Example:
        >>> pool_small_cells(leaklab.load("results/staff")).frames["columns"]  # doctest: +SKIP
    """
    if result.manifest.data.get("origin") != "own" or "summary" not in result.frames:
        return result
    return _pooled(result) or result


@per_result
def _pooled(result: R) -> R | None:
    """A copy of the result with its small cells merged or hidden. None if nothing has to change."""
    manifest, frames = result.manifest, dict(result.frames)
    arms = result.summary.groupby("arm", sort=False).agg(
        n=("n", "first"), folds=("folds", "max"), generator=("generator", "first")
    )
    arms = arms.astype({"n": float, "folds": float})
    if "columns" in frames:
        frames |= _pool_values(frames["columns"], frames.get("pair_cells"), arms)
    levels, data = frames.get("columns"), dict(manifest.data)
    rules: dict[str, Callable[[pd.DataFrame, pd.Series], pd.DataFrame]] = {
        "losses": lambda rows, arm: _pool_bins(rows, [rows.members / arm.folds + rows.non_members]),
        "guesses": lambda rows, arm: _pool_bins(rows, [rows.protected, rows.others], arm.folds / 5),
        "groups": lambda rows, arm: _safe_groups(rows, arm, levels, data),
        "exposure": lambda rows, arm: _safe_exposures(rows, arm, levels, data),
    }
    for name in rules.keys() & frames.keys():
        by_arm = frames[name].groupby("arm", sort=False, observed=True)
        parts = [rules[name](rows, arms.loc[arm]) for arm, rows in by_arm]
        frames[name] = pd.concat([*filter(len, parts)] or [frames[name][:0]], ignore_index=True)
    if "carriers" in frames:
        frames["carriers"] = _safe_attributions(frames["carriers"], arms.iloc[0], levels)

    texts = _reworded(manifest.model_dump(include={"notes", "warnings", "voiding", "verdict"}))
    # If a class of the label or the attribute is tiny, nothing may name it or give its share.
    for role, keys in ("label", ["positive"]), ("sensitive", ["protected", "protected_share"]):
        if any(text.startswith(TINY_CLASS.format(data.get(role))) for text in texts["warnings"]):
            data |= dict.fromkeys(keys)
            texts["notes"] = [
                n for n in texts["notes"] if not n.startswith(f"In '{data[role]}', '")
            ]
    if data.get("protected_share") is None:
        for name in (name for name, frame in frames.items() if "metric" in frame):
            rows = frames[name]
            frames[name] = rows[rows["metric"] != "protected_share"].reset_index(drop=True)
    pooled = replace(result, frames=frames).amend(data=data, **texts)
    same = all(frame.equals(result.frames[name]) for name, frame in frames.items())
    return None if same and pooled.manifest == manifest else pooled


def _reworded(value: Any) -> Any:
    """Apply `_OLD_SENTENCES` to all the text in a JSON value."""
    if isinstance(value, dict):
        return {key: _reworded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_reworded(item) for item in value]
    if isinstance(value, str):
        for old, new in _OLD_SENTENCES.items():
            value = re.sub(old, new, value)
    return value


def _pool_values(
    columns: pd.DataFrame, cells: pd.DataFrame | None, arms: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Merge each column's rare values, and return the new `columns` and `pair_cells` frames.

    Arms with the same N have the same members, so their values are all merged in the same way.
    Otherwise one arm's counts could be subtracted from another's to reveal a small group.
    """
    columns = columns.astype({"arm": object, "column": object, "value": object})
    places, names = np.zeros(len(columns), int), columns["value"].to_numpy(object, copy=True)
    people, positions = _people(columns, arms), columns["position"].to_numpy()
    for rows in columns.groupby([columns["arm"].map(arms["n"]), "column"]).indices.values():
        own, first = positions[rows], np.unique(positions[rows], return_index=True)[1]
        counts = np.full(len(first), np.inf)
        np.minimum.at(counts, own, people[rows])
        new_places, new_names = _pool_levels(list(names[rows[first]]), counts)
        places[rows], names[rows] = new_places[own], np.array(new_names, object)[new_places[own]]
    found = {"columns": _summed(columns.assign(position=places, value=names), ["column"])}
    if cells is None:
        return found
    moved = pd.Series(places, pd.MultiIndex.from_frame(columns[["arm", "column", "position"]]))
    for side in ("first", "second"):
        old = pd.MultiIndex.from_frame(cells[["arm", side, f"{side}_position"]])
        cells = cells.assign(**{f"{side}_position": moved.reindex(old).to_numpy()})
    cells = _summed(cells, ["first", "second"])
    people, kept = _people(cells, arms), np.zeros(len(cells), bool)
    spots = cells[["first_position", "second_position"]].to_numpy()
    pairs = cells.groupby([cells["arm"].map(arms["n"]), "first", "second"], observed=True)
    for rows in pairs.indices.values():
        where, counts = tuple(spots[rows].T), np.full(spots[rows].max(axis=0) + 1, np.inf)
        np.minimum.at(counts, where, people[rows])
        occupied = np.zeros(counts.shape, bool)
        np.logical_or.at(occupied, where, cells["real"].to_numpy()[rows] > 0)
        kept[rows] = shown_cells(np.where(occupied, counts.clip(min=1e-9), 0))[where]
    return found | {"pair_cells": cells[kept].reset_index(drop=True)}


def _people(rows: pd.DataFrame, arms: pd.DataFrame) -> Array:
    """How many real people each row of the frame describes.

    A control generator such as `disjoint` outputs real people too. For such an arm, the smaller of
    the real and the synthetic count is used.
    """
    real = [name for name, entry in GENERATORS.items() if entry.real_rows and entry.needs_others]
    about = arms.loc[rows["arm"]]
    others = np.where(about["generator"].isin(real), rows["synthetic"], 1)
    counts = np.minimum(rows["real"].to_numpy(float), others) * about["n"].to_numpy()
    return np.minimum(counts, rows["people"].to_numpy()) if "people" in rows else counts


def _summed(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Merge the rows that have the same positions after pooling, and add up their shares."""
    positions = [name for name in rows if name.endswith("position")]
    block = rows.groupby(["arm", *keys], sort=False, observed=True).ngroup().to_numpy()
    how = {name: "sum" if name in _SHARES else "first" for name in rows}
    grouped = rows.groupby([block, *(rows[name].to_numpy() for name in positions)])
    return grouped.agg(how).reset_index(drop=True)


def _pool_levels(names: list[str], counts: Array) -> tuple[Array, list[str]]:
    """Merge a column's rare levels, and return each level's new position and the new names.

    Rare categories go into `OTHERS`. Rare numeric ranges are merged with their neighbours.
    """
    if (counts >= _ENOUGH).all():
        return np.arange(len(names)), names
    if not (size := range_count(names)):
        pooled = _too_small(counts, pooled=np.array(names) == OTHERS)
        kept = [name for name, gone in zip(names, pooled, strict=True) if not gone]
        return np.where(pooled, len(kept), np.cumsum(~pooled) - 1), [*kept, OTHERS]
    # Missing values keep a level of their own if both they and the numbers have enough people.
    apart = size < len(names) and min(counts[size], counts[:size].sum()) >= _ENOUGH
    places = _group_bins([counts[:size] if apart else counts])
    runs = [np.flatnonzero(places[:size] == place) for place in range(places.max() + 1)]
    merged = [merged_range(names[:size], run[0], run[-1]) for run in runs]
    if apart:
        return np.append(places, len(merged)), [*merged, names[-1]]
    return places, [*merged[:-1], merged[-1] + " or missing" * (size < len(names))]


def _group_bins(sides: Sequence[Any], zero_is_enough: bool = False) -> Array:
    """Group neighbouring bins until each group has enough people, and return each bin's group.

    `sides` holds one or more histograms over the same bins, such as members and non-members. A
    group needs enough people in every one of them.
    """
    counts = np.column_stack(sides).astype(float)
    places, start = np.zeros(len(counts), int), 0

    def enough(rows: Array) -> bool:
        totals = rows.sum(axis=0)
        return bool(((totals >= _ENOUGH) | ((totals == 0) & zero_is_enough)).all())

    for stop in range(1, len(counts)):
        if enough(counts[start:stop]) and enough(counts[stop:]):
            places[stop:], start = places[stop:] + 1, stop
    return places


def _too_small(counts: Any, rest: float = 0, pooled: Any = False) -> Array:
    """A mask of the counts to hide: the small ones, then the next smallest until the sum is safe.

    `rest` is the number of people who are in none of the counts, and adds to the hidden sum.
    `pooled` marks the counts that must be hidden whatever their size.
    """
    counts = np.asarray(counts, float)
    hidden = (counts < _ENOUGH) | pooled
    for place in np.argsort(counts, kind="stable"):
        total = rest + counts[hidden].sum()
        if total >= _ENOUGH or (total < 1e-6 and not np.any(pooled) and not hidden.any()):
            break
        hidden[place] = True
    return hidden


def shown_cells(counts: Array) -> Array:
    """A mask of the cells of a two-way count table that are safe to show beside its totals."""
    occupied = counts > 0
    hidden = occupied & (counts < _ENOUGH)
    # A cell that is alone in its row or column equals a total, so hiding it protects nothing.
    useful = occupied & (occupied.sum(axis=0) > 1) & (occupied.sum(axis=1, keepdims=True) > 1)
    while (near := _unprotected(counts, hidden)).any():
        if not (choices := near & useful & ~hidden).any():
            return np.zeros(counts.shape, bool)
        new_lines = ~hidden.any(axis=0) * 1 + ~hidden.any(axis=1, keepdims=True)
        cost = np.where(choices, counts + new_lines * counts.sum(), np.inf)
        hidden[np.unravel_index(cost.argmin(), counts.shape)] = True
    return occupied & ~hidden


def _unprotected(counts: Array, hidden: Array) -> Array:
    """A mask of the rows and columns whose totals reveal a hidden cell, or a small sum of them."""
    if not hidden.any():
        return hidden
    columns, rows = (
        hidden.any(axis) & ((hidden.sum(axis) == 1) | ((counts * hidden).sum(axis) < _ENOUGH))
        for axis in (0, 1)
    )
    if not (rows.any() or columns.any()):
        # With one equation for each total, a hidden cell is solvable exactly if its leverage is 1.
        down, across = np.nonzero(hidden)
        equations = np.hstack([np.eye(len(rows))[down], np.eye(len(columns))[across]])
        solvable = np.einsum("ij,ji->i", equations, np.linalg.pinv(equations, 1e-9)) > 1 - 1e-6
        rows[down[solvable]] = columns[across[solvable]] = True
    return rows[:, None] | columns


def _pool_bins(rows: pd.DataFrame, sides: list[pd.Series], repeats: float = 1) -> pd.DataFrame:
    """Merge a histogram's sparse bins with their neighbours. If only one is left, return none."""
    places = _group_bins([side / max(repeats, 1) for side in sides], zero_is_enough=True)
    how = dict.fromkeys(rows, "sum") | {"arm": "first", "low": "first", "high": "last"}
    return rows.groupby(places).agg(how) if places.any() else rows[:0]


def _withheld(
    column: str, values: pd.Series, members: Any, arm: pd.Series, levels: pd.DataFrame | None
) -> Array:
    """A mask of the member counts to hide, given one count for each of a column's `values`.

    A count is hidden if it is small, or if subtracting it from a published total would reveal a
    small count. Those totals are the column's `OTHERS` level in `levels`, and the number of
    members.
    """
    members, hidden = np.asarray(members, float), np.zeros(len(values), bool)
    if levels is not None:
        own = levels[(levels["arm"] == arm.name) & (levels["column"] == column)]
        pool = own.loc[own["value"] == OTHERS, "real"].sum() * arm.n
        inside = ~values.str.removeprefix(f"{column}: ").isin(own["value"]).to_numpy()
        hidden[inside] = _too_small(members[inside], max(0.0, pool - members[inside].sum()))
    return _too_small(members, max(0.0, arm.n - members.sum()), hidden)


def _safe_groups(
    rows: pd.DataFrame, arm: pd.Series, levels: pd.DataFrame | None, data: Mapping[str, Any]
) -> pd.DataFrame:
    """Drop one arm's small groups from the `groups` frame, and blank any revealing share."""
    unlisted = max(0.0, 1 - rows["real_share"].sum())
    rows = rows[~_too_small(rows["people"], unlisted * data["people"])]
    # With real data as the generator, a group's share of the output is its share of the members.
    shares = rows["synthetic_share"] if arm.generator == BASELINE.name else rows["real_share"]
    members = shares.fillna(rows["real_share"]) * arm.n
    few = _withheld(data["sensitive"], rows["group"], members, arm, levels)
    return rows.assign(synthetic_share=rows["synthetic_share"].mask(few))


def _safe_exposures(
    rows: pd.DataFrame, arm: pd.Series, levels: pd.DataFrame | None, data: Mapping[str, Any]
) -> pd.DataFrame:
    """Drop the rows of one arm's `exposure` frame that count too few members."""
    hidden, members = np.zeros(len(rows), bool), rows["members"].to_numpy() / arm.folds
    of_label = rows["name"].str.startswith(f"{data['label']}: ")
    for (_, is_label), own in rows.groupby(["attack", of_label], observed=True).indices.items():
        column = data["label" if is_label else "sensitive"]
        hidden[own] = _withheld(column, rows["name"].iloc[own], members[own], arm, levels)
    return rows[~hidden]


def _safe_attributions(
    rows: pd.DataFrame, arm: pd.Series, levels: pd.DataFrame | None
) -> pd.DataFrame:
    """Drop the rows of an audit's `carriers` frame that name a value held by too few people."""
    few = (rows["members"] < MIN_PEOPLE) | rows["non_members"].between(1, MIN_PEOPLE - 1)
    rows = rows[(rows["value"] == "") | ~few]
    for column, own in rows[rows["value"] != ""].groupby("column"):
        rows = rows.drop(own.index[_withheld(column, own["value"], own["members"], arm, levels)])
    return rows.reset_index(drop=True)
