"""Searches among planted candidates that all leak beyond the tolerances: how many deliver one?"""

import tempfile
from contextlib import suppress

import numpy as np
import pandas as pd

import leaklab
from benchmarks.in_process import Outputs
from benchmarks.measuring import report
from leaklab.data.sources import pin
from leaklab.data.stored import shipped_dataset
from leaklab.execution.results import Result
from leaklab.execution.tasks import RoundEnd
from leaklab.search.settings import Search
from leaklab.storage.kinds import plan_work
from leaklab.utils.paths import StoragePaths

SEARCHES, PEOPLE = 100, 2_400
SHARES = (0.06, 0.09, 0.14)
"""Each copies this share of the members, a fifth of whose cells it changes. 2% is tolerated."""


def search_in_process(search: Search, paths: StoragePaths) -> Result:
    """Every round of a search, one task after another. Each round is taken to last a second."""
    plan, output = plan_work(pin(search, paths), paths), Outputs()
    assert plan.rounds
    rounds, seconds = plan.rounds(), 0
    with suppress(StopIteration):
        goals = next(rounds).goals
        while True:
            outputs, failures, seconds = {}, {}, seconds + 1
            for goal in goals:
                try:
                    outputs[goal.key] = output(goal)
                except Exception as error:
                    failures[goal.key] = str(error)
            goals = rounds.send(RoundEnd(outputs, failures, seconds)).goals
    result = plan.assemble({}, {})
    assert result
    return result


def main() -> None:
    census = shipped_dataset("acs-ma-2018").frame.sample(frac=1, random_state=0)
    strangers, pool = census[:20_000].astype(object), census[20_000:]

    def planted(real: pd.DataFrame, rows: int, seed: int, share: float = 0.1) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        made = strangers[list(real)].sample(rows, random_state=rng).to_numpy()
        copies = real.sample(round(share * len(real)), random_state=rng).to_numpy(object)
        kept = rng.random(copies.shape) > 0.2
        made[: len(copies)] = np.where(kept, copies, made[: len(copies)])
        return pd.DataFrame(made, columns=list(real))

    # Three generators, because a search drops a generator at its first setting that leaks.
    options = {f"planted{k}": {"share": share} for k, share in enumerate(SHARES)}
    for name in options:
        leaklab.register_generator(name, planted)
    delivered = 0
    for seed in range(SEARCHES):
        real = pool.sample(PEOPLE, random_state=seed)
        search = Search(data=real, generators=list(options), options=options, seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            delivered += "release" in search_in_process(search, StoragePaths.locate(folder)).frames
        print(f"  {delivered} of {seed + 1}", end="\r", flush=True)
    report("Searches that delivered a leaking table", f"{delivered} of {SEARCHES}", "at most 5")
