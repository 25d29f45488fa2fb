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
from leaklab.base.arrays import Output
from leaklab.base.home import Home
from leaklab.generators import FLOOR, GENERATORS
from leaklab.protocol.planning.checks import USUAL_M, USUAL_N
from leaklab.protocol.planning.study import lay_out_study
from leaklab.protocol.teaching.people import people_frames
from leaklab.protocol.teaching.pitfalls import redrawn_members, repeated_members
from leaklab.runs.cache import StageCache
from leaklab.runs.tasks import Task
from leaklab.store import atlas
from leaklab.store.kinds import plan_work
from leaklab.store.store import Store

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
        n=USUAL_N,
        m=USUAL_M,
        generators=["cart", FLOOR.name],
        attacks="mia",
    )
    return {atlas.LESSON: lesson, atlas.SHUFFLED: shuffled} | {
        atlas.Place(n, m).name: Study(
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


def is_current(name: str, study: Study, home: Home) -> bool:
    if name not in atlas.names():
        return False
    plan, manifest = plan_work(study, home), atlas.read(name).manifest
    return Study(**manifest.settings) == plan.settings and manifest.versions == plan.versions


def make(name: str, study: Study, home: Home, jobs: int | None) -> None:
    result = Store(home).run(study, jobs, again=True)
    if result.manifest.failures:
        raise SystemExit(f"{name}: {result.manifest.failures}")
    frames = {key: frame for key, frame in result.frames.items() if key not in _LEFT_OUT}
    if name == atlas.LESSON:
        frames |= lesson_frames(study, home)
    atlas.write(name, replace(result, frames=frames))


def lesson_frames(study: Study, home: Home) -> dict[str, pd.DataFrame]:
    layout, cache = lay_out_study(study, home), StageCache.of(home, study.model_dump(mode="json"))

    def output_of(task: Task) -> Output:
        if (output := cache.load(task)) is None:
            raise SystemExit(f"The cache has lost a stage ({task.stage}). Run this again.")
        return output

    original = layout.table, USUAL_N, USUAL_M // USUAL_N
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
        home = Home(Path(kept), Home.locate().disposable)
        for name in asked.names or every:
            if is_current(name, every[name], home):
                continue
            start = time.monotonic()
            if not asked.list:
                make(name, every[name], home, asked.jobs)
            print(name if asked.list else f"{name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
