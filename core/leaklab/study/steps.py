"""The task functions of one fold: generate, fit the target, measure and attack.

An attack is never shown who is a member: only its evaluator is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaklab.adversarial.defences import Defence
from leaklab.attacks.base import COLUMNS, FOUND, UNKNOWN, Attack, AttackInput
from leaklab.data.features import Scaling, table_levels
from leaklab.data.folds import Fold
from leaklab.data.schema import WITHHELD, Column, Table, compact, distinct, row_numbers
from leaklab.generators.base import Generator, Training
from leaklab.metrics.base import Metric, MetricInput
from leaklab.metrics.candidates import Candidates, attribute_groups
from leaklab.metrics.labels import label_of
from leaklab.metrics.registry import METRICS
from leaklab.metrics.roc import leak_p
from leaklab.metrics.similarity import broken_date_orders, similarity
from leaklab.metrics.statistics import ALPHA, Bootstrap, counts, score, unmeasured
from leaklab.models.targets import Model
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.memo import memo
from leaklab.utils.seeds import derive_seed

_MAX_FLOAT32 = float(np.finfo(np.float32).max)
MAX_DRAWN_PAIRS = 150


def training_data(fold: Fold, repeats: int) -> Training:
    table, members = fold.table, fold.members
    people = table.person_of_row[members]
    others, held_out = table.values[fold.others], table.values[fold.test]
    return Training(table.schema, table.values[members], repeats, people, others, held_out)


def train(fold: Fold, repeats: int, generator: Generator, **arguments: Any) -> Output:
    """Run one chunk of a generator's training, and return a checkpoint to resume from."""
    assert generator.train
    return generator.train(training_data(fold, repeats), **arguments)


def generate(fold: Fold, repeats: int, generator: Generator, **arguments: Any) -> Output:
    """Run a generator, check its output, and return it as distinct `rows` and their `counts`."""
    made = generator.generate(training_data(fold, repeats), **arguments)
    if "losses" in made:
        if not np.isfinite(made["losses"][:, 0]).all():
            raise ValueError(
                "training diverged: its loss is not a number. Try a lower learning rate"
            )
        made = made | {"loss_names": np.array(generator.loss_names)}
    overflows = (np.abs(made["rows"]) > _MAX_FLOAT32).any(axis=0)
    if overflows.any():
        name = fold.table.schema.names[overflows.argmax()]
        raise ValueError(f"the generator's output holds a number beyond 3e38 in '{name}'")
    return _as_distinct(made)


def control_output(fold: Fold, repeats: int, seed: int, made: Output, progress: Progress) -> Output:
    """Draw as many rows of a generator's output as there are members, and repeat them."""
    rows = np.repeat(np.arange(len(made["rows"])), made["counts"])
    drawn = np.random.default_rng(seed).permutation(rows)[: len(fold.members)]
    return _as_distinct(
        made | {"rows": made["rows"][drawn], "counts": np.full(len(drawn), repeats)}
    )


@dataclass(frozen=True, eq=False)
class GivenRows:
    """A synthetic table that was made elsewhere. `people` is each row's person number, if known."""

    rows: Array
    fingerprint: str
    people: Array | None = None


def take(given: GivenRows, progress: Progress) -> Output:
    """Hand an audited table to the later steps, in the form of a generator's output.

    The output has distinct `rows` and their `counts`. If the table has a person column, it also has
    `people` and `row_of`: for each given row, its person and its position in `rows`.
    """
    output = _as_distinct({"rows": given.rows})
    if given.people is not None:
        output |= {"people": given.people, "row_of": row_numbers(given.rows)[1]}
    return output


def _as_distinct(made: Output) -> Output:
    rows, counts = distinct(made["rows"], made.get("counts"))
    return made | {"rows": compact(rows), "counts": counts}


def fit_target(
    fold: Fold, everyone: bool, model: Model, synthetic: Output, progress: Progress
) -> Output:
    """Train the target on the synthetic table, and predict real people's labels.

    `prediction` has an entry for each row of the real table. Unless `everyone` is set, only the
    members and the test part are predicted, and the other entries are NaN.
    """
    values = fold.table.values
    rows = np.arange(len(values)) if everyone else np.concatenate([fold.members, fold.test])
    found = model.predict(fold.table, synthetic["rows"], synthetic["counts"], values[rows])
    prediction = np.full((len(values), found.shape[1]), np.nan)
    prediction[rows] = found
    return {"prediction": prediction}


def defend(
    fold: Fold,
    defence: Defence,
    seed: int,
    target: Output,
    progress: Progress,
    references: Sequence[Output] = (),
) -> Output:
    """Fit a defence on spare training rows, and pass the target's probabilities through it.

    Given `references`, pass the reference models' probabilities through it instead, as an attacker
    who knows the defence would.
    """
    table = fold.table
    # Skip the first spare rows, because a control such as `disjoint` trains its target on them.
    spare = fold.spare[min(len(fold.others), len(fold.spare) // 2) :]
    scores = target["prediction"][spare, 0]
    mechanism = defence.fit(scores, table.sensitive[spare], table.labels[spare])

    def release(prediction: Array, *stage: str | int) -> Array:
        rows, released = ~np.isnan(prediction[:, 0]), prediction.copy()
        rng = np.random.default_rng(derive_seed(seed, *stage))
        released[rows, 0] = mechanism(prediction[rows, 0], table.sensitive[rows], rng)
        return released

    if not references:
        return {"prediction": release(target["prediction"], "target")}
    released = [release(one["prediction"], "reference", k) for k, one in enumerate(references)]
    return {"prediction": np.array(released)}


def measure_utility(fold: Fold, bootstrap: Bootstrap, target: Output, progress: Progress) -> Output:
    """Score the target's predictions.

    `group_utility` has a value for each group of the sensitive attribute.
    """
    table, label, labels = fold.table, label_of(fold.table), fold.table.labels
    members, test = (rows[table.has_label[rows]] for rows in (fold.members, fold.test))

    def measured(metric: str, rows: Array) -> Output:
        truth, prediction = labels[rows], target["prediction"][rows]
        if np.isnan(value := label.utility(truth, prediction)):
            return unmeasured(metric, "These people all have the same label.")
        people = table.person_of_row[rows]
        return score(metric, value) | bootstrap.of(
            [metric], people, lambda weights: [label.utility(truth, prediction, weights)]
        )

    output = measured("utility", test) | measured("utility_members", members)
    for part in ("score", "resampled"):
        if {f"{part}:utility", f"{part}:utility_members"} <= output.keys():
            output[f"{part}:gap"] = output[f"{part}:utility_members"] - output[f"{part}:utility"]
    groups, by_group = attribute_groups(table), []
    for group in groups:
        rows = test[group.holds(table.values[test])]
        by_group.append(label.utility(labels[rows], target["prediction"][rows]))
        if len(groups) == 2 and (metric := f"utility_{group.key}") in METRICS:
            output |= measured(metric, rows)
    return output | {"group_utility": np.array(by_group)}


def measure_metric(
    metric: Metric, fold: Fold, columns: list[int], synthetic: Output, progress: Progress
) -> Output:
    """Compute a metric that has its own `measure` function, and return it as a score."""
    assert metric.measure
    table, rows = fold.table, synthetic["rows"].astype(float)
    row_of = synthetic.get("row_of", np.repeat(np.arange(len(rows)), synthetic["counts"]))
    real = table.values[fold.members], table.values[fold.test]
    people = table.person_of_row[fold.members], synthetic.get("people", np.arange(len(row_of)))
    given = MetricInput(table.schema, columns, *real, rows[row_of], *people)
    return score(metric.name, metric.measure(given))


def count_copies(fold: Fold, columns: list[int], synthetic: Output, progress: Progress) -> Output:
    """Count the members and the non-members who have an exact copy in the synthetic table.

    The scores are shares of rows. The counts are of people, as the significance test requires.
    """
    table, sides = fold.table, {"copies_members": fold.members, "copies_non_members": fold.test}
    real = np.concatenate(list(sides.values()))
    number = row_numbers(np.vstack([table.values[real], synthetic["rows"]])[:, columns])[1]
    real_number, made = number[: len(real)], number[len(real) :]
    copied = np.zeros(len(table.values), dtype=bool)
    copied[real] = np.isin(real_number, made)
    output: Output = {}
    for metric, rows in sides.items():
        if len(rows):
            people = table.person_of_row[rows]
            output |= score(metric, copied[rows].mean())
            output |= counts(metric, len(np.unique(people[copied[rows]])), len(np.unique(people)))
        else:
            output |= unmeasured(metric, "There is no holdout.")
    return output


def measure_quality(
    fold: Fold,
    columns: list[int],
    model: Model,
    with_pairs: bool,
    synthetic: Output,
    progress: Progress,
) -> Output:
    """Measure how closely the synthetic table resembles the members, in the given `columns`.

    The output also has the label fidelity, measured with `model`, and the shares that charts draw.
    """
    table = fold.table
    members, rows, counts = table.values[fold.members], synthetic["rows"], synthetic["counts"]
    found = similarity(table.schema, members, rows, counts, columns)
    progress(0.3, "")
    output = {
        **score("quality", found.overall),
        **score("quality_shapes", found.shapes),
        **score("quality_pairs", found.trends),
        "column_similarity": found.columns,
        "pair_similarity": found.pairs,
        "pair_positions": found.positions,
        "size": np.array(counts.sum()),
        "date_orders": broken_date_orders(table.schema, table.values, rows, counts, columns),
        "blank": (np.isnan(rows) | (rows == WITHHELD)).all(axis=0),
    }
    if table.schema.labelled:
        output |= _label_fidelity(fold, model, rows, counts)
    if table.schema.sensitive is not None:
        groups, group = len(table.schema.attribute.categories), table.schema.groups_of(rows)
        sizes = np.array([counts[group == code].sum() for code in range(groups)])
        shares = sizes / max(1, sizes.sum())
        output["group_shares"] = shares
        if groups == 2:
            output |= score("protected_share", shares[1])
    shown = np.argsort(found.pairs, kind="stable")[: MAX_DRAWN_PAIRS if with_pairs else 0]
    output |= _shares(fold, rows, counts, found.positions[np.sort(shown)])
    return output | {
        name: synthetic[name] for name in ("losses", "loss_names") if name in synthetic
    }


def _label_fidelity(fold: Fold, model: Model, rows: Array, counts: Array) -> Output:
    label, members = label_of(fold.table), fold.table.values[fold.members]
    labels = fold.table.schema.labels_of(rows)
    rows, counts, labels = (values[~np.isnan(labels)] for values in (rows, counts, labels))
    fidelity = np.nan
    if len(rows):
        prediction = model.predict(fold.table, members, np.ones(len(members)), rows)
        fidelity = label.utility(labels, prediction, counts)
    # Fidelity is undefined if the output has only one label value, so it is scored as chance.
    return score("label_fidelity", label.chance if np.isnan(fidelity) else fidelity) | {
        "one_class": np.array(np.isnan(fidelity))
    }


def measure_chance(
    fold: Fold, columns: list[int] | None, synthetic: Output, progress: Progress
) -> Output:
    """Measure quality's chance level: the score of a table with each column shuffled."""
    members = fold.table.values[fold.members]
    rows, counts = synthetic["rows"], synthetic["counts"]
    found = similarity(fold.table.schema, members, rows, counts, columns, every_pair=False)
    return score("quality_shuffled", found.overall)


def _shares(fold: Fold, rows: Array, counts: Array, pairs: Array) -> Output:
    """The real and synthetic shares that charts draw.

    `shares` has a row (real share, synthetic share) for each level of each column. `cells` has a
    row (first column, second column, first level, second level, real share, synthetic share) for
    each non-empty cell of the column `pairs`.
    """
    levels = table_levels(fold.table)
    sizes = [len(level.names) for level in levels]
    members = fold.table.values[fold.members]
    samples = [
        ([level.of(values) for level, values in zip(levels, sample.T, strict=True)], weights)
        for sample, weights in ((members, np.ones(len(members))), (rows, counts))
    ]
    shares = [
        np.column_stack([np.bincount(cells[i], w, size) / w.sum() for cells, w in samples])
        for i, size in enumerate(sizes)
    ]
    lines = [np.zeros((0, 6))]
    for i, j in pairs:
        size = sizes[i] * sizes[j]
        both = [np.bincount(c[i] * sizes[j] + c[j], w, size) / w.sum() for c, w in samples]
        used = np.flatnonzero(both[0] + both[1])
        where = np.broadcast_arrays(i, j, *np.divmod(used, sizes[j]))
        lines.append(np.column_stack([*where, both[0][used], both[1][used]]))
    return {"shares": np.concatenate(shares), "cells": np.concatenate(lines).astype(np.float32)}


def run_attack(entry: Attack, candidates: Candidates, progress: Progress, **inputs: Any) -> Output:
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


def evaluate_attack(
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
