"""Remake the atlas: `python scripts/make_atlas.py [NAME ...] [--jobs J] [--list]`.

It computes the studies that are absent or outdated, the quickest first, and ships each as soon as
it is done. Stop it at any time: it resumes from the finished studies and the cached stages.
Several of these commands can run at once, on different names.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from leaklab import Study
from leaklab.execution.cache import StageCache
from leaklab.execution.tasks import Task
from leaklab.generators import FLOOR, GENERATORS
from leaklab.storage import precomputed_grid
from leaklab.storage.kinds import plan_work
from leaklab.storage.store import Store
from leaklab.study.checks import DEFAULT_M, DEFAULT_N
from leaklab.study.lesson import people_frames, redrawn_members, repeated_members
from leaklab.study.planner import lay_out_study
from leaklab.utils.arrays import Output
from leaklab.utils.paths import StoragePaths

N = (50, 100, 200, 500, 1_000, 2_000, 5_000)
M = (5_000, 20_000, 100_000)
EPOCHS = (1, 5, 20)
ATTACKED: dict[str, Any] = {"attacks": ("mia", "aia", "strongest"), "references": 2}
QUICK = [name for name, one in GENERATORS.items() if not one.slow and one is not FLOOR]
"""Shuffled columns are in every study already, as the chance level of quality."""
LESSON_N, LESSON_REPEATS = 500, (1, 2, 5, 10, 20, 50)
REDRAWS = 20
_LEFT_OUT = ("pair_cells",)  # It would be half of each study's size.


def studies() -> dict[str, Study]:
    """Every study of the atlas by its name: the lesson, then the grid from the least work up."""
    lesson = Study(
        name=f"{LESSON_N} people, repeated more and more",
        n=LESSON_N,
        m=[LESSON_N * repeats for repeats in LESSON_REPEATS],
        generators=["cart"],
        targets=["forest", "logistic"],
        **ATTACKED,
    )
    shuffled = Study(
        name="Shuffled columns",
        n=DEFAULT_N,
        m=DEFAULT_M,
        generators=["cart", FLOOR.name],
        attacks="mia",
    )
    return {precomputed_grid.LESSON: lesson, precomputed_grid.SHUFFLED: shuffled} | {
        precomputed_grid.Place(n, m).name: Study(
            name=f"The atlas at N = {n:,} and M = {m:,}",
            n=n,
            m=m,
            generators=[*QUICK, "autoregressive"],
            epochs=EPOCHS,
            **ATTACKED,
        )
        for m in M
        for n in N
    }


def is_current(name: str, study: Study, paths: StoragePaths) -> bool:
    if name not in precomputed_grid.names():
        return False
    plan, manifest = plan_work(study, paths), precomputed_grid.read(name).manifest
    return Study(**manifest.settings) == plan.settings and manifest.versions == plan.versions


def make(name: str, study: Study, paths: StoragePaths, jobs: int | None) -> None:
    result = Store(paths).run(study, jobs, again=True)
    if result.manifest.failures:
        raise SystemExit(f"{name}: {result.manifest.failures}")
    frames = {key: frame for key, frame in result.frames.items() if key not in _LEFT_OUT}
    if name == precomputed_grid.LESSON:
        frames |= lesson_frames(study, paths)
    precomputed_grid.write(name, replace(result, frames=frames))


def lesson_frames(study: Study, paths: StoragePaths) -> dict[str, pd.DataFrame]:
    layout, cache = lay_out_study(study, paths), StageCache.of(paths, study.model_dump(mode="json"))

    def output_of(task: Task) -> Output:
        if (output := cache.load(task)) is None:
            raise SystemExit(f"The cache has lost a stage ({task.stage}). Run this again.")
        return output

    original = layout.table, DEFAULT_N, DEFAULT_M // DEFAULT_N
    return people_frames(layout, output_of) | {
        "redrawn": redrawn_members(*original, REDRAWS),
        "repeated": repeated_members(*original),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="By default, all of them.")
    parser.add_argument("--jobs", type=int, help="The number of workers. By default, every core.")
    parser.add_argument("--list", action="store_true", help="Only name what is still to do.")
    asked, every = parser.parse_args(), studies()
    if unknown := [name for name in asked.names if name not in every]:
        parser.error(f"the atlas has no study called {unknown[0]}. --list names those to do.")
    with tempfile.TemporaryDirectory() as kept:
        paths = StoragePaths(Path(kept), StoragePaths.locate().disposable)
        for name in asked.names or every:
            if is_current(name, every[name], paths):
                continue
            start = time.monotonic()
            if not asked.list:
                make(name, every[name], paths, asked.jobs)
            print(name if asked.list else f"{name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
