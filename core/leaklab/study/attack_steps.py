"""The task functions that run an attack and evaluate it. They keep membership from the attack."""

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
    """The attack's output, with a line for each of `rows`, which are the candidates' in order.

    `inputs` are those of `gather_input`. A combination passes on what its inputs have `FOUND`.
    """
    rng = np.random.default_rng(derive_seed(candidates.seed, "order"))
    order = rng.permutation(len(candidates.rows))
    given = gather_input(entry, candidates, order, **inputs)
    if entry.learns:
        output = _cross_fitted(entry, candidates, order, given, progress)
    else:
        output = entry.score(given, progress, **entry.chosen)
    found, lines = _split(output)
    if wrong := [name for name, values in lines.items() if len(values) != len(order)]:
        raise ValueError(f"the attack {entry.name} must give {wrong[0]} for each candidate")
    if COLUMNS in found:  # From positions among the compared columns to positions in the table.
        found[COLUMNS] = np.array(inputs["columns"])[found[COLUMNS]]
    for other in inputs.get("others", ()):
        found |= _split(other)[0]
    back = np.argsort(order)
    return {name: v[back] for name, v in lines.items()} | found | {"rows": candidates.rows}


def _split(output: Output) -> tuple[Output, Output]:
    """What an attack found about the whole table, and what has a line for each candidate."""
    found = {name: values for name, values in output.items() if name.startswith(FOUND)}
    return found, {name: values for name, values in output.items() if name not in found}


def _cross_fitted(
    entry: Attack, candidates: Candidates, order: Array, given: AttackInput, progress: Progress
) -> Output:
    """Each half of the people is scored by a run that knows the other half's membership only.

    `half` says which each row is in. What a run found is kept only if its scores show a leak in
    the half that it did not know, and is otherwise empty.
    """
    is_member, person = candidates.is_member, candidates.of_row[order]
    half = candidates.halves
    scores, runs = np.zeros(len(order)), []
    for k in (0, 1):
        known = np.where(half == k, UNKNOWN, is_member)[person]
        found, lines = _split(entry.score(replace(given, known=known), progress))
        scores[known == UNKNOWN] = lines["scores"][known == UNKNOWN]
        held_out = candidates.mean_of_rows(scores[np.argsort(order)])[half == k]
        runs.append((leak_p(held_out.round(10), is_member[half == k], candidates.seed), found))
    p, found = min(runs, key=lambda run: run[0])
    confirmed = {name: values if p < ALPHA / 2 else values[:0] for name, values in found.items()}
    return {"scores": scores, "half": half[person]} | confirmed


def gather_input(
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
    """What the attacker has of the candidates' rows, taken in this `order`.

    columns: the positions of those that can be compared.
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
    if references:  # A defence releases all the models' predictions at once, stacked.
        stacks = [
            one["prediction"].reshape(-1, *one["prediction"].shape[-2:]) for one in references
        ]
        parts["reference_predictions"] = np.concatenate([stack[:, rows] for stack in stacks])
    seed = derive_seed(candidates.seed, entry.name, "attack")
    # Members have the lowest numbers among the candidates, so people are numbered afresh.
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
        others={name: _at(one, rows) for name, one in zip(combined, others, strict=True)},
        **parts,
    )


@memo(1)
def _compared(table: Table, columns: tuple[int, ...]) -> tuple[list[Column], Array, Scaling]:
    """These columns, their values and their scales, which every attack on a table shares."""
    compared, every = [table.schema.columns[i] for i in columns], range(table.values.shape[1])
    values = table.values if columns == tuple(every) else table.values[:, list(columns)]
    return compared, values, Scaling(compared, values)


def _at(output: Output, rows: Array) -> Output:
    """Another attack's output for these rows. A row that it skipped gets the median."""
    order = np.argsort(output["rows"])
    places = order[np.searchsorted(output["rows"], rows, sorter=order).clip(max=len(order) - 1)]
    skipped = output["rows"][places] != rows
    lines = {name: values[places] for name, values in _split(output)[1].items() if name != "rows"}
    for name, values in lines.items() if skipped.any() else ():
        values[skipped] = np.median(output[name], axis=0)
    return lines


def evaluate(
    entry: Attack,
    candidates: Candidates,
    bootstrap: Bootstrap,
    options: dict[str, Any],
    attack: Output,
    progress: Progress,
) -> Output:
    """The evaluator's figures, with what the attack has `FOUND`."""
    figures = entry.evaluate(entry.name, candidates, attack, bootstrap, progress, **options)
    return figures | _split(attack)[0]
