"""The task functions that run and evaluate an attack, without showing it the true answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leaklab.attacks.base import COLUMNS, FOUND, UNKNOWN, Attack, AttackInput
from leaklab.data.features import Scaling
from leaklab.data.schema import Column, Table
from leaklab.metrics.bootstrap import Bootstrap
from leaklab.metrics.candidates import Candidates
from leaklab.metrics.labels import label_of
from leaklab.metrics.leak_test import leak_p
from leaklab.metrics.statistics import ALPHA
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.memo import memo
from leaklab.utils.seeds import derive_seed


def attack(entry: Attack, candidates: Candidates, progress: Progress, **inputs: Any) -> Output:
    """Run an attack on the shuffled candidates, and return its output in their original order.

    Each array has an entry for each table row in `rows`, except for arrays whose names start with
    `FOUND`, which describe the whole table. A combined attack also passes on the `FOUND` arrays of
    the attacks that it combines. `inputs` are passed to `_attack_input`.
    """
    rng = np.random.default_rng(derive_seed(candidates.seed, "order"))
    order = rng.permutation(len(candidates.rows))
    given = _attack_input(entry, candidates, order, **inputs)
    if entry.learns:
        output = _cross_fitted(entry, candidates, order, given, progress)
    else:
        output = entry.score(given, progress, **entry.chosen)
    found, per_row = _split(output)
    if wrong := [name for name, values in per_row.items() if len(values) != len(order)]:
        raise ValueError(f"the attack {entry.name} must give {wrong[0]} for each candidate")
    if COLUMNS in found:  # From positions among the compared columns to positions in the table.
        found[COLUMNS] = np.array(inputs["columns"])[found[COLUMNS]]
    for other in inputs.get("others", ()):
        found |= _split(other)[0]
    back = np.argsort(order)
    return {name: v[back] for name, v in per_row.items()} | found | {"rows": candidates.rows}


def _split(output: Output) -> tuple[Output, Output]:
    """Split an attack's output into the arrays about the whole table and the per-row arrays."""
    found = {name: values for name, values in output.items() if name.startswith(FOUND)}
    return found, {name: values for name, values in output.items() if name not in found}


def _cross_fitted(
    entry: Attack, candidates: Candidates, order: Array, given: AttackInput, progress: Progress
) -> Output:
    """Score each half of the candidates with a run that knows only the other half's membership.

    In the output, `half` says which half each row is in. The whole-table (`FOUND`) arrays come from
    the run with the smaller p-value. They are emptied unless that run's scores show a significant
    leak in its held-out half.
    """
    is_member, person = candidates.is_member, candidates.of_row[order]
    half = candidates.halves
    scores, runs = np.zeros(len(order)), []
    for k in (0, 1):
        known = np.where(half == k, UNKNOWN, is_member)[person]
        found, per_row = _split(entry.score(replace(given, known=known), progress))
        scores[known == UNKNOWN] = per_row["scores"][known == UNKNOWN]
        held_out = candidates.mean_of_rows(scores[np.argsort(order)])[half == k]
        runs.append((leak_p(held_out.round(10), is_member[half == k], candidates.seed), found))
    p, found = min(runs, key=lambda run: run[0])
    confirmed = {name: values if p < ALPHA / 2 else values[:0] for name, values in found.items()}
    return {"scores": scores, "half": half[person]} | confirmed


def _attack_input(
    entry: Attack,
    candidates: Candidates,
    order: Array,
    columns: list[int],
    combined: Sequence[str] = (),
    synthetic: Output | None = None,
    target: Output | None = None,
    references: Sequence[Output] = (),
    others: Sequence[Output] = (),
) -> AttackInput:
    """Build the `AttackInput`: all that the attacker may see, with the rows in the given `order`.

    columns: the positions of the columns that can be compared with the synthetic table.
    others: the outputs of the attacks that `combined` names.
    """
    fold, rows = candidates.fold, candidates.rows[order]
    table = fold.table
    compared, values, scaling = _compared(table, tuple(columns))
    parts: dict[str, Any] = {}
    if synthetic is not None:
        parts["synthetic"] = synthetic["rows"][:, columns].astype(float)
        parts["counts"] = synthetic["counts"]
        if "histories" in entry.needs:
            parts["histories"] = parts["synthetic"][synthetic["row_of"]]
            parts["history_people"] = synthetic["people"]
    if target is not None:
        parts["label"], parts["truth"] = label_of(table), table.labels[rows]
        parts["prediction"] = target["prediction"][rows]
    if references:  # With a defence, one output holds every model's predictions, stacked.
        stacks = [
            one["prediction"].reshape(-1, *one["prediction"].shape[-2:]) for one in references
        ]
        parts["reference_predictions"] = np.concatenate([stack[:, rows] for stack in stacks])
    seed = derive_seed(candidates.seed, entry.name, "attack")
    # Members come first among the candidates, so renumber people at random to hide who they are.
    numbers = np.random.default_rng(seed).permutation(len(candidates.is_member))
    reads_table = "synthetic" in entry.needs or "population" in entry.needs
    has_population = reads_table and not candidates.whole
    return AttackInput(
        columns=compared,
        candidates=values[rows],
        people=numbers[candidates.of_row[order]],
        training_size=len(fold.members),
        population=values[fold.spare if has_population else fold.spare[:0]],
        scaling=scaling,
        seed=seed,
        others={name: _select_rows(one, rows) for name, one in zip(combined, others, strict=True)},
        **parts,
    )


@memo(1)
def _compared(table: Table, columns: tuple[int, ...]) -> tuple[list[Column], Array, Scaling]:
    """The chosen columns, their values and their scaling, cached for all attacks on the table."""
    compared, every = [table.schema.columns[i] for i in columns], range(table.values.shape[1])
    values = table.values if columns == tuple(every) else table.values[:, list(columns)]
    return compared, values, Scaling(compared, values)


def _select_rows(output: Output, rows: Array) -> Output:
    """Select these table rows from another attack's output. Rows that it lacks get the median."""
    order = np.argsort(output["rows"])
    places = order[np.searchsorted(output["rows"], rows, sorter=order).clip(max=len(order) - 1)]
    skipped = output["rows"][places] != rows
    per_row = {name: values[places] for name, values in _split(output)[1].items() if name != "rows"}
    if skipped.any():
        for name, values in per_row.items():
            values[skipped] = np.median(output[name], axis=0)
    return per_row


def evaluate(
    entry: Attack,
    candidates: Candidates,
    bootstrap: Bootstrap,
    options: dict[str, Any],
    attack: Output,
    progress: Progress,
) -> Output:
    """Score an attack against the truth, and return the metrics with its `FOUND` arrays."""
    figures = entry.evaluate(entry.name, candidates, attack, bootstrap, progress, **options)
    return figures | _split(attack)[0]
