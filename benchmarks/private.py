"""The private generators' utility and quality, and the attacks' bound on ε with canaries.

The noise is unseeded, so a mean of five folds differs by about 0.01 from run to run.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import report
from benchmarks.one_fold import one_fold
from leaklab.data.folds import Fold, outer_folds
from leaklab.data.stored import SHIPPED, shipped_table
from leaklab.generators import BASELINE, GENERATORS
from leaklab.generators.base import Generator
from leaklab.metrics.labels import label_of
from leaklab.metrics.similarity import similarity
from leaklab.models.targets import FOREST, Model
from leaklab.study import steps

PRIVATE = [generator for generator in GENERATORS.values() if generator.private]
ATTACKS = ("mia", "dcr", "marginals", "tracing")


def scores(generator: Generator, fold: Fold) -> tuple[float, float]:
    """A forest's utility, and the quality, of as many synthetic rows as members, at ε = 1."""
    table, axes = fold.table, dict.fromkeys(generator.axes, 1.0)
    given = {"settings": generator.settings(), "seed": 0, "progress": lambda *_: None}
    made = steps.generate(fold, 1, generator, **given, **axes)
    rows, counts = made["rows"].astype(float), made["counts"]
    model = Model(FOREST, 0, False, {"forest": "leaklab"})
    prediction = model.predict(table, rows, counts, table.values[fold.test])
    quality = similarity(table.schema, table.values[fold.members], rows, counts).overall
    return label_of(table).utility(table.labels[fold.test], prediction), quality


def utility(name: str, n: int, declared: bool) -> None:
    table = shipped_table(name)
    if not declared:
        columns = tuple(replace(column, declared=False) for column in table.schema.columns)
        table = replace(table, schema=replace(table.schema, columns=columns, public_domain=False))
    print(f" {name}, N = {n:,}, domains {'declared' if declared else 'chosen privately'}")
    for generator in (BASELINE, *PRIVATE):
        means = np.mean([scores(generator, fold) for fold in outer_folds(table, n, 0)], axis=0)
        has_target = generator.needs_label and declared and n == 5_000
        target = "utility within 0.015 of identity's" if has_target else ""
        report(generator.name, "utility {:.3f}, quality {:.3f}".format(*means), target)


def canaries(people: int = 1_250) -> pd.DataFrame:
    """Everyone is as unlike the others as can be: 30 coin flips, a random label, a heavy tail."""
    rng = np.random.default_rng(0)
    flips = pd.DataFrame(rng.choice(["x", "y"], (people, 31))).add_prefix("flip ")
    return flips.assign(amount=rng.standard_cauchy(people)).rename(columns={"flip 0": "label"})


def bounds() -> None:
    print(" The highest 95% lower bound on ε of any attack, on canaries")
    names = [generator.name for generator in PRIVATE]
    sizes = {"n": 250, "m": 5_000, "epsilon": (1, 1000)}
    found = one_fold(data=canaries(), label="label", generators=names, attacks=ATTACKS, **sizes)
    for _, row in found.iterrows():
        bound, private = row.filter(like="_epsilon").max(), row["epsilon"] > 0
        title = row["generator"] + (f", ε = {row['epsilon']:g}" if private else "")
        report(title, f"{bound:.2f}", f"at most {row['epsilon']:g}" if private else "")


def main() -> None:
    with threadpool_limits(1):
        for name in SHIPPED:
            for n, declared in ((5_000, True), (5_000, False), (1_000, True)):
                utility(name, n, declared)
        bounds()
