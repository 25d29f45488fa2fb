"""LeakLab's forest against scikit-learn's: the same scores over many seeds, and the time of a fit.

Each seed is one fold of a study, with its own members. Both forests get the same tables.
"""

import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.measuring import compile_forests, report
from benchmarks.one_fold import one_fold
from leaklab.data.stored import SHIPPED, shipped_table
from leaklab.models.forest import SCIKIT_LEARN
from leaklab.models.targets import FOREST, Model

SEEDS = 20
STUDY = {"n": 2000, "m": 40_000, "attacks": ("mia", "aia", "lira"), "references": 2}
FORESTS = ("leaklab", SCIKIT_LEARN)
MARGINS = {"utility": 0.005, "mia": 0.005, "aia": 0.01, "aia_strong": 0.01, "lira_tpr_1pct": 0.02}
"""The forests are equivalent if a difference's whole 95% interval is within this of zero."""


def main() -> None:
    compile_forests()
    for table in SHIPPED:
        ours, theirs = (fit_seconds(table, forest) for forest in FORESTS)
        report(f"{table}: a fit", f"{theirs / ours:.1f}x ({ours:.2f} against {theirs:.2f} s)")
        folds = Parallel(n_jobs=-1)(delayed(scores)(table, seed) for seed in range(SEEDS))
        compare(table, pd.concat(folds))


def compare(table: str, folds: pd.DataFrame) -> None:
    for generator, rows in folds.groupby("generator", sort=False):
        for metric, margin in MARGINS.items():
            both = rows.pivot(index="seed", columns="forest", values=metric)[list(FORESTS)]
            low, high = stats.ttest_rel(*both.to_numpy().T).confidence_interval()
            means = " against ".join(f"{mean:.3f}" for mean in both.mean())
            measured = f"{means} ({low:+.4f} to {high:+.4f})"
            report(f"{table}, {generator}: {metric}", measured, f"within {margin}")


def scores(table: str, seed: int) -> pd.DataFrame:
    settings = STUDY | {"data": table, "seed": seed}
    return pd.concat(
        one_fold(**settings, forest=forest).assign(forest=forest, seed=seed) for forest in FORESTS
    )


def fit_seconds(name: str, forest: str) -> float:
    """The least CPU time of three fits on 5,000 people repeated 20 times, asked about 15,000."""
    table, model = shipped_table(name), Model(FOREST, 0, False, {"forest": forest})
    rows, times = np.random.default_rng(0).permutation(table.values)[:15_000], []
    for _ in range(3):
        start = time.process_time()
        model.predict(table, rows[:5000], np.full(5000, 20), rows)
        times.append(time.process_time() - start)
    return min(times)
