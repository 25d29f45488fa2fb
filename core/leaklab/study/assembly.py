"""Turns the outputs of a plan's tasks into a result: its manifest, and the frames behind charts.

In those frames, counts are summed over the folds, and shares and rates are averaged. `small_cells`
merges small groups of people before they are saved or shown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import COLUMNS, COORDINATES
from leaklab.attacks.evaluators import GUESS_EDGES, LOSS_EDGES
from leaklab.attacks.tracing import share_limit
from leaklab.data.features import Levels, table_levels
from leaklab.data.folds import Fold
from leaklab.data.schema import Schema, Table
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import library_versions
from leaklab.metrics.candidates import attribute_groups, exposure_groups
from leaklab.metrics.roc import GRID, LIMITS
from leaklab.metrics.similarity import wide_table_notes
from leaklab.study.comparisons import comparison_frames
from leaklab.study.plan import StudyPlan
from leaklab.study.scores import (
    ArmOutputs,
    FoldKey,
    Goals,
    copies_frame,
    gather,
    leaks_frame,
    score_frames,
    summary_tests,
)
from leaklab.utils.arrays import Array, Output
from leaklab.utils.messages import listed

MAX_DATE_ORDERS = 3
"""An arm gets a warning for at most this many pairs of dates that are in the wrong order."""
ByFold = dict[FoldKey, Output]
"""One goal's outputs in one arm."""
Columns = dict[str, Any]
"""Some rows of a frame, as a dict of columns."""


def assemble(
    plan: StudyPlan, outputs: Mapping[str, Output], failures: Mapping[str, str]
) -> Result | None:
    """Build a result from the tasks that have finished, or return None if there is no score yet.

    `outputs` and `failures` are keyed by task key.
    """
    done: ArmOutputs = {}
    failed = {}
    for arm_fold in plan.arm_folds:
        goals = arm_fold.finished(outputs)
        if goals.keys() - {"chance"}:
            done.setdefault(arm_fold.arm, {})[arm_fold.key] = goals
        if reasons := [failures[t.key] for t in arm_fold.goals.values() if t.key in failures]:
            failed[arm_fold.arm.name] = reasons[0]
    if not done:
        return None
    table, audit = plan.table, plan.kind == "audit"
    measures = gather(done, table)
    by_key = {(arm.name, name): m for arm, own in measures.items() for name, m in own.items()}
    totals = {key: measure.totals for key, measure in by_key.items() if measure.counts}
    frames = score_frames(done, measures, audit=audit)
    frames |= comparison_frames(
        frames["scores"],
        {arm.name: arm.baseline.name for arm in done},
        {key: measure.resampled for key, measure in by_key.items()},
    )
    frames["copies"] = copies_frame(totals)
    frames["leaks"] = leaks_frame(summary_tests(frames["summary"], totals, audit=audit))
    frames |= _whole_table_frames(done, table.schema) | _chart_frames(done, plan, frames["summary"])
    libraries = {name for task in plan.tasks for name in task.libraries}
    manifest = Manifest(
        kind=plan.kind,
        name=plan.settings.name or plan.title,
        settings=plan.settings.model_dump(mode="json"),
        data=_facts(plan),
        libraries=library_versions({"leaklab", "numpy", "scipy", *libraries}),
        versions=plan.versions,
        notes=[*plan.notes, *table.notes, *wide_table_notes(len(table.schema.columns))],
        warnings=[*table.warnings, *_one_class_warnings(done), *_flaws(done, table, audit)],
        voiding=list(table.critical_warnings),
        failures=failed,
    )
    return Result(manifest, frames)


def _facts(plan: StudyPlan) -> dict[str, Any]:
    """The manifest's `data`. `positive`, `protected` and its share are None unless binary."""
    table, schema, fold = plan.table, plan.table.schema, plan.arm_folds[0].fold
    label = schema.label if schema.labelled else None
    attribute = None if schema.sensitive is None else schema.attribute
    classes, groups = (column.categories if column else () for column in (label, attribute))
    protected = table.sensitive[table.sensitive >= 0] if len(groups) == 2 else None
    return {
        "name": table.name,
        "title": table.title,
        "fingerprint": table.fingerprint,
        "origin": table.origin,
        "rows": len(table.values),
        "people": table.headcount,
        "columns": schema.names,
        "label": label and label.name,
        "label_kind": label and ("classes" if label.categorical else "number"),
        "classes": len(classes),
        "positive": classes[1] if len(classes) == 2 else None,
        "sensitive": attribute and attribute.name,
        "protected": None if protected is None else groups[1],
        "protected_share": None if protected is None else protected.mean().item(),
        "groups": len(groups),
        "descriptions": {c.name: c.description for c in schema.columns if c.description},
        "public_domain": schema.public_domain,
        "training_rows": len(fold.training),
        "test_rows": len(fold.test),
        **plan.facts,
    }


def _flaws(done: ArmOutputs, table: Table, audit: bool) -> Iterator[str]:
    """Yield warnings on dates in the wrong order, and on columns a private generator left blank."""
    names = np.array(table.schema.names, dtype=object)
    for arm, folds in done.items():
        quality = [goals["quality"] for goals in folds.values() if "quality" in goals]
        if not quality or arm.generator.role != "generator":
            continue
        rows = "synthetic rows" if audit else f"rows of {arm.name}"
        orders = np.mean([one["date_orders"] for one in quality], axis=0).tolist()
        for first, second, share in sorted(orders, key=lambda line: -line[2])[:MAX_DATE_ORDERS]:
            if share:
                yield (
                    f"In {float(f'{100 * share:.2g}'):g}% of the {rows}, '{names[round(second)]}' "
                    f"is before '{names[round(first)]}'. No real row has that."
                )
        blank = np.any([one["blank"] for one in quality], axis=0)
        if arm.generator.private and blank.any():
            yield (
                f"In at least one fold, {arm.name} left {listed(list(names[blank]))} blank: too "
                "few members share any one value for it to be released privately. Declare the "
                "columns' possible values (their domains), or raise N or ε."
            )


def _one_class_warnings(done: ArmOutputs) -> list[str]:
    return [
        f"In at least one fold, the output of {arm.name} has a single label value, so its target "
        "predicts a constant. That is useless, not private."
        for arm, folds in done.items()
        if any(goals.get("quality", {}).get("one_class") for goals in folds.values())
    ]


def _whole_table_frames(done: ArmOutputs, schema: Schema) -> dict[str, pd.DataFrame]:
    """The frames of what attacks found about a table as a whole.

    Each frame is absent if it would be empty.
    share_limit: for the tracing attack, the number of independent shares that it compares, the
        number of members, and the highest AUC that is possible with those two.
    copied_columns: the columns that the column search found to be copied, and in how many folds.
    """
    limits, copied = [], []
    for arm, folds in done.items():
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


def _chart_frames(
    done: ArmOutputs, plan: StudyPlan, summary: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The frames that charts are drawn from, by name. docs/formats.md gives their columns."""
    table, frames = plan.table, defaultdict(list)
    fold_of = {(one.arm, one.key): one.fold for one in plan.arm_folds}
    intervals = summary.set_index(["arm", "metric"])[["ci_low", "ci_high"]].to_dict("index")
    for arm, folds in done.items():
        parts: list[tuple[str, Columns]] = []
        for goal in dict.fromkeys(name for goals in folds.values() for name in goals):
            outputs = {key: goals[goal] for key, goals in folds.items() if goal in goals}
            first = next(iter(outputs.values()))
            if "loss_counts" in first:
                sides = "members", "non_members"
                parts.append(("losses", _histogram(outputs, "loss_counts", LOSS_EDGES, sides)))
            if "guess_counts" in first:
                sides = "protected", "others"
                parts.append(("guesses", _histogram(outputs, "guess_counts", GUESS_EDGES, sides)))
            if "roc" in first:
                ends = [intervals.get((arm.name, f"{goal}_{ending}"), {}) for ending in LIMITS]
                ranking = _ranking_frames(outputs, ends, table)
                parts += [(name, {"attack": goal, **rows}) for name, rows in ranking.items()]
            if "shares" in first:
                splits = {key: fold_of[arm, key] for key in outputs}
                parts += _fidelity_frames(outputs, table, splits)
        if attribute_groups(table):
            parts.append(("groups", _groups(folds, table)))
        for name, columns in parts:
            frames[name].append(pd.DataFrame({"arm": arm.name, **columns}))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}


def _stack(outputs: ByFold, name: str) -> Array:
    return np.array([output[name] for output in outputs.values()])


def _mean(values: Array) -> Array:
    """The mean over the folds, leaving out those where a value is missing."""
    return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)


def _histogram(outputs: ByFold, name: str, edges: Array, sides: Sequence[str]) -> Columns:
    counts = dict(zip(sides, _stack(outputs, name).sum(axis=0), strict=True))
    return {"low": edges[:-1], "high": edges[1:], **counts}


def _ranking_frames(
    outputs: ByFold, intervals: list[dict[str, float]], table: Table
) -> dict[str, Columns]:
    """One attack's ROC curve, its rates at each of `LIMITS`, and how exposed each group is."""
    rates, exposure = _stack(outputs, "rates"), _stack(outputs, "exposure")
    enough, groups = rates[..., 4].min(axis=0) > 0, exposure_groups(table)
    counts = ("true_positives", "members", "false_positives", "non_members")
    return {
        "roc": {"fpr": GRID, "tpr": _mean(_stack(outputs, "roc"))},
        "rates": {
            "limit": list(LIMITS.values()),
            "tpr": np.where(enough, (rates[..., 0] / rates[..., 1]).mean(axis=0), np.nan),
            **{end: [one.get(end, np.nan) for one in intervals] for end in ("ci_low", "ci_high")},
            **dict(zip(counts, rates[..., :4].sum(axis=0).T.astype(int), strict=True)),
            "enough": enough,
        },
        "exposure": {
            "group": [group.key for group in groups],
            "name": [group.name for group in groups],
            "members": exposure[..., 0].sum(axis=0).astype(int),
            "exposed": exposure[..., 1].sum(axis=0) if enough[0] else np.nan,
            "auc": _mean(exposure[..., 2]),
        },
    }


def _fidelity_frames(
    outputs: ByFold, table: Table, folds: Mapping[FoldKey, Fold]
) -> Iterator[tuple[str, Columns]]:
    """Yield the frames that compare real and synthetic shares, and a network's training losses.

    Where people have several rows, `people` says how many are behind each real share.
    """
    levels, names = table_levels(table), np.array(table.schema.names, dtype=object)
    sizes = [len(level.names) for level in levels]
    real, synthetic = _stack(outputs, "shares").mean(axis=0).T
    columns = {
        "column": np.repeat(names, sizes),
        "position": np.concatenate([np.arange(size) for size in sizes]),
        "value": [name for level in levels for name in level.names],
        "real": real,
        "synthetic": synthetic,
        "similarity": np.repeat(_mean(_stack(outputs, "column_similarity")), sizes),
    }
    members = {}
    if table.people is not None:
        members = {key: _member_levels(folds[key], levels) for key in outputs}
        people = [
            np.concatenate([np.bincount(c, weights, n) for c, n in zip(codes, sizes, strict=True)])
            for codes, weights in members.values()
        ]
        columns["people"] = np.mean(people, axis=0)
    yield "columns", columns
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
            if members:
                shares["people"] = _people_in_cells(cells, *members[seed, fold])
            yield "pair_cells", {"first": names[i], "second": names[j], **places, **shares}
        if (losses := output.get("losses")) is not None:
            curves = dict(zip(map(str, output["loss_names"]), losses.T, strict=True))
            yield "training", {"fold": fold, "epoch": np.arange(1, len(losses) + 1), **curves}


def _member_levels(fold: Fold, levels: Sequence[Levels]) -> tuple[Array, Array]:
    """Each member row's level in each column, and row weights that sum to 1 for each person."""
    rows, people = fold.table.values[fold.members], fold.table.person_of_row[fold.members]
    codes = [level.of(values) for level, values in zip(levels, rows.T, strict=True)]
    return np.array(codes), 1 / np.bincount(people)[people]


def _people_in_cells(cells: Array, codes: Array, weights: Array) -> Array:
    """How many people are in each of `cells`, given the output of `_member_levels`."""
    i, j, down, across = cells[:, :4].T.astype(int)
    people, size = np.zeros(len(cells)), codes.max() + cells[:, 2:4].max().astype(int) + 1
    for first, second in set(zip(i, j, strict=True)):
        own = (i == first) & (j == second)
        counts = np.bincount(codes[first] * size + codes[second], weights, size * size)
        people[own] = counts[down[own] * size + across[own]]
    return people


def _groups(folds: dict[FoldKey, Goals], table: Table) -> Columns:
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
