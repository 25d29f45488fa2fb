"""The two steps of an attack: score the candidates without knowing who is a member, then judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaklab.attacks.base import Attack, Evidence
from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.data.features import Scaling
from leaklab.scoring.candidates import Candidates
from leaklab.scoring.labels import label_of
from leaklab.scoring.measures import Bootstrap


def attack(entry: Attack, candidates: Candidates, progress: Progress, **inputs: Any) -> Output:
    """The attack's output, with a line for each of `rows`, which are the candidates' in order."""
    order = np.random.default_rng(derive_seed(candidates.seed, "order")).permutation(
        len(candidates.rows)
    )
    output = entry.score(gather_evidence(entry, candidates, order, **inputs), progress)
    if wrong := [name for name, values in output.items() if len(values) != len(order)]:
        raise ValueError(f"the attack {entry.name} must give {wrong[0]} for each candidate")
    back = np.argsort(order)
    return {name: values[back] for name, values in output.items()} | {"rows": candidates.rows}


def gather_evidence(
    entry: Attack,
    candidates: Candidates,
    order: Array,
    columns: list[int],
    combined: Sequence[str] = (),
    synthetic: Output | None = None,
    target: Output | None = None,
    references: Sequence[Output] = (),
    others: Sequence[Output] = (),
) -> Evidence:
    """What the attacker has of the candidates' rows, taken in this `order`.

    columns: the positions of those that can be compared.
    others: the outputs of the attacks that `combined` names.
    """
    fold, rows = candidates.fold, candidates.rows[order]
    table, values = fold.table, fold.table.values[:, columns]
    compared = [table.schema.columns[i] for i in columns]
    parts: dict[str, Any] = {}
    if synthetic is not None:
        parts["synthetic"] = synthetic["rows"][:, columns].astype(float)
        parts["counts"] = synthetic["counts"]
    if "population" in entry.needs:
        parts["population"] = values[fold.spare]
    if target is not None:
        parts["label"], parts["truth"] = label_of(table), table.labels[rows]
        parts["prediction"] = target["prediction"][rows]
    if references:  # A defence releases all the models' predictions at once, stacked.
        stacks = [
            one["prediction"].reshape(-1, *one["prediction"].shape[-2:]) for one in references
        ]
        parts["reference_predictions"] = np.concatenate([stack[:, rows] for stack in stacks])
    return Evidence(
        columns=compared,
        candidates=values[rows],
        scaling=Scaling(compared, values),
        seed=derive_seed(candidates.seed, entry.name, "attack"),
        others={name: _at(one, rows) for name, one in zip(combined, others, strict=True)},
        **parts,
    )


def judge(
    entry: Attack,
    candidates: Candidates,
    bootstrap: Bootstrap,
    options: dict[str, Any],
    attack: Output,
    progress: Progress,
) -> Output:
    return entry.judge(entry.name, candidates, attack, bootstrap, progress, **options)


def _at(output: Output, rows: Array) -> Output:
    """Another attack's output for these rows. It may have scored more."""
    order = np.argsort(output["rows"])
    places = order[np.searchsorted(output["rows"], rows, sorter=order)]
    assert np.array_equal(output["rows"][places], rows)
    return {name: values[places] for name, values in output.items() if name != "rows"}
