"""The task functions of one fold: generate, fit the target, defend, and measure the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab.adversarial.defences import Defence
from leaklab.data.folds import Fold
from leaklab.data.schema import compact, distinct, row_numbers
from leaklab.generators.base import Generator, Training
from leaklab.metrics.base import Metric, MetricInput
from leaklab.metrics.bootstrap import Bootstrap, counts, score, unmeasured
from leaklab.metrics.candidates import attribute_groups
from leaklab.metrics.labels import label_of
from leaklab.metrics.registry import METRICS
from leaklab.models.targets import Model
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

_MAX_FLOAT32 = float(np.finfo(np.float32).max)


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
    mechanism = defence.fit(scores, table.sensitive[spare], table.labels[spare], seed)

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
