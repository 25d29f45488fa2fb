"""Audits of leak-free releases: false alarms, and whether the stated detection limit holds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.in_process import compute
from benchmarks.measuring import report
from leaklab import Audit
from leaklab.data.folds import Fold
from leaklab.data.shipped import shipped_table
from leaklab.generators import DEFAULT
from leaklab.study.steps import training_data

AUDITS = {200: 170, 500: 120, 1_000: 70, 2_000: 24, 5_000: 16}
"""How many audits there are of each number of members."""
TABLES = ("acs-ma-2018", "adult")
PLANT_EVERY = 3


class Trial(NamedTuple):
    """`caught` is None unless a leak was planted afterwards, at the stated limit."""

    members: int
    verdict: dict[str, Any]
    caught: bool | None


def main() -> None:
    sizes = [members for members, count in AUDITS.items() for _ in range(count)]
    summarise(Parallel(n_jobs=-1)(delayed(trial)(size, seed) for seed, size in enumerate(sizes)))


def summarise(trials: list[Trial]) -> None:
    for members in AUDITS:
        verdicts = [one.verdict for one in trials if one.members == members]
        limits = [one["detection_limit"] or 1 for one in verdicts if not one["leak_found"]]
        alarms = sum(one["leak_found"] for one in verdicts)
        found = f"{alarms} of {len(verdicts)} alarms, median limit {np.median(limits):.1%}"
        report(f"{members:,} members", found)
    report("False alarms", _share([one.verdict["leak_found"] for one in trials]), "at most 2%")
    report("Holdout said to differ", _share([one.verdict["holdout_differs"] for one in trials]))
    caught = [one.caught for one in trials if one.caught is not None]
    report("Leaks planted at the limit, and caught", _share(caught), "at least 85%")


def trial(members: int, seed: int) -> Trial:
    """Trials take each table, each kind of release, and a label or none, in turn."""
    name, generated, labelled = TABLES[seed % 2], seed // 2 % 2, seed // 4 % 2
    table, rng = shipped_table(name), np.random.default_rng(seed)
    train, holdout, strangers = rng.permutation(len(table.values))[: 3 * members].reshape(3, -1)
    release = table.values[strangers]
    if generated:
        training = training_data(Fold(table, strangers, holdout, members), 1)
        release = DEFAULT.generate(training, DEFAULT.settings(leaf=5), seed, lambda *_: None)[
            "rows"
        ]
    real, outsiders, made = map(
        table.schema.decode, (table.values[train], table.values[holdout], release)
    )
    settings = {"data": real, "holdout": outsiders, "seed": seed}
    if labelled:
        settings["label"] = table.schema.names[-1]
    verdict, caught = compute(Audit(**settings, synthetic=made)).verdict, None
    assert verdict
    if verdict["detection_limit"] and seed % PLANT_EVERY == 0:
        leaking = plant(made, real, verdict["detection_limit"], rng)
        again = compute(Audit(**settings, synthetic=leaking)).verdict
        caught = bool(again and again["leak_found"])
    return Trial(members, verdict, caught)


def plant(
    release: pd.DataFrame, real: pd.DataFrame, share: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Replace rows by copies of members. Each cell is someone else's with a chance of a fifth."""
    copied = rng.permutation(len(real))[: round(share * len(real))]
    copies = {}
    for name, values in real.items():
        changed = rng.random(len(copied)) < 0.2
        donors = np.where(changed, rng.integers(len(real), size=len(copied)), copied)
        copies[name] = values.iloc[donors].reset_index(drop=True)
    kept = release.sample(len(release) - len(copied), random_state=rng)
    return pd.concat([kept, pd.DataFrame(copies)]).sample(frac=1, random_state=rng)


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}: {np.mean(outcomes):.1%}"
