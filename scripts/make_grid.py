"""Fill the dial's grid: `python scripts/make_grid.py [--minutes T] [--jobs J] [--list]`.

It computes one generator at one position at a time, and ships each as soon as it is done. The
dial's first position comes first, and then whatever gives the most for its seconds. Stop it at any
time: it resumes from what is shipped and from the cached stages. CTGAN takes hours, so wherever a
shipped example has its scores, they are copied from there.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from leaklab import Study
from leaklab.execution.cache import StageCache
from leaklab.execution.results import Result
from leaklab.execution.tasks import Task
from leaklab.generators import BASELINE, FLOOR, GENERATORS
from leaklab.storage import precomputed_grid as grid
from leaklab.storage.store import Store
from leaklab.study.arms import Arm, expand
from leaklab.study.comparisons import comparison_frames
from leaklab.study.lesson import people_frames, redrawn_members, repeated_members
from leaklab.study.planner import build_study_plan
from leaklab.utils.arrays import Output
from leaklab.utils.paths import StoragePaths

N = (50, 100, 200, 500, 1_000, 2_000, 5_000)
M = (5_000, 20_000, 100_000)
OFFERED: dict[str, tuple[int, ...]] = {
    "cart": (),
    "ctgan-fast": (grid.EPOCHS,),
    "dp-supervised": (),
    "dp": (),
    "autoregressive": (1, 5, 20),
    "disjoint": (),
}
"""The dial's generators, each with the epochs to compute."""
EXAMPLES = ("first-look", "original-sweep", "original")
"""The examples whose CTGAN is copied. They have the grid's table, folds and members."""
LESSON_N, LESSON_REPEATS, REDRAWS = 500, (1, 2, 5, 10, 20, 50), 20
_LEFT_OUT = ("pair_cells",)  # It would be half of each study's size.


@dataclass(frozen=True)
class Step:
    """A study to run and to ship under `name`. `value` is what it is worth, beside the others."""

    name: str
    study: Study
    value: float
    place: grid.Place | None = None

    def __str__(self) -> str:
        return f"{self.name} {', '.join(self.study.generators[1:])}"


def lessons() -> dict[str, Study]:
    """The studies behind the Learn page, by name."""
    lesson = Study(
        name=f"{LESSON_N} people, repeated more and more",
        n=LESSON_N,
        m=[LESSON_N * repeats for repeats in LESSON_REPEATS],
        generators=["cart"],
        targets=["forest", "logistic"],
        **grid.SETTINGS,
    )
    shuffled = Study(
        name="Shuffled columns",
        generators=["cart", FLOOR.name],
        attacks="mia",
        **grid.ORIGINAL._asdict(),
    )
    return {grid.LESSON: lesson, grid.SHUFFLED: shuffled}


def steps() -> Iterator[Step]:
    """All that is missing or outdated. Filling a gap is worth nine times as much as renewing.

    The worth triples for a generator that the dial starts with, and for each of N and M that is
    where the dial starts.
    """
    for name, study in lessons().items():
        if name not in grid.names():
            yield Step(name, study, math.inf)
        elif grid.status(name).outdated:
            yield Step(name, study, 9 if name == grid.LESSON else 1)
    for place in (grid.Place(n, m) for m in M for n in N):
        there, near = shipped(place), (place.n == grid.ORIGINAL.n) + (place.m == grid.ORIGINAL.m)
        have = set(there.summary["arm"]) if there else set()
        for name in (name for name in OFFERED if name in GENERATORS):
            epochs = {"epochs": OFFERED[name]} if OFFERED[name] else {}
            study = Study(**place._asdict(), generators=name, **epochs, **grid.SETTINGS)
            arms = [arm.name for arm in expand(study, [place]) if arm["generator"] == name]
            missing = not have.issuperset(arms)
            if missing or (there and any(grid.changed_since(there, arm) for arm in arms)):
                value = 3.0 ** (2 * missing + near + (name in grid.GENERATORS))
                first = near == 2 and (missing or not GENERATORS[name].slow)
                yield Step(place.name, study, value * (1e6 if first else 1), place)


def shipped(place: grid.Place) -> Result | None:
    return grid.load(place.name) if (grid.folder() / f"{place.name}.zip").exists() else None


def ship(place: grid.Place, new: Result, arms: list[str]) -> None:
    """Add these arms of `new` to a position, in place of any that have their names.

    Every arm is then tested afresh against the position's real data.
    """
    old = shipped(place)
    kept = [arm for arm in old.summary["arm"].unique() if arm not in arms] if old else []
    parts = [(old, kept), (new, arms)] if old else [(new, arms)]
    attacks = ["", *grid.SETTINGS["attacks"]]
    real = Arm(BASELINE.name, *place).name
    source = next(result for result, own in parts if real in own).summary
    metrics = source.loc[source["arm"] == real, "metric"]
    frames = {}
    for key in dict.fromkeys(key for result, _ in parts for key in result.frames):
        held = [(result.frames[key], own) for result, own in parts if key in result.frames]
        if key in _LEFT_OUT or "arm" not in held[0][0]:
            continue
        rows = [frame[frame["arm"].isin(own)] for frame, own in held]
        joined = pd.concat([some for some in rows if len(some)] or rows[:1], ignore_index=True)
        if "attack" in joined:  # An example may have further attacks, which no other arm has.
            joined = joined[joined["attack"].fillna("").isin(attacks)]
        elif key in ("scores", "summary"):
            joined = joined[joined["metric"].isin(metrics)]
        frames[key] = joined.sort_values("arm", key=lambda names: names.map(_order), kind="stable")
    frames |= comparison_frames(frames["scores"], dict.fromkeys([*kept, *arms], real))
    versions = {arm: grid.versions_of(result, arm) for result, own in parts for arm in own}
    oldest = pd.DataFrame(versions.values()).min().astype(int).to_dict()
    summary = frames["summary"]
    study = Study(
        name=f"The dial at N = {place.n:,} and M = {place.m:,}",
        **place._asdict(),
        generators=list(summary["generator"].unique()),
        epochs=summary["epochs"].dropna().astype(int).tolist() or Study().epochs,
        **grid.SETTINGS,
    )
    result = replace(new, frames=frames).amend(
        name=study.name,
        settings=study.model_dump(mode="json"),
        data=new.manifest.data | {grid.ARM_VERSIONS: versions},
        versions=oldest,
        **{
            field: list(dict.fromkeys(s for one, _ in parts for s in getattr(one.manifest, field)))
            for field in ("notes", "warnings")
        },
    )
    grid.write(place.name, result)


def _order(arm: str) -> float:
    """Real data first, then the generators as they are offered, each by rising epochs."""
    epochs = int(arm.partition("epochs=")[2] or 0)
    return [BASELINE.name, *OFFERED].index(arm.split()[0]) + epochs / (epochs + 1)


def copy_examples(store: Store) -> None:
    """Give each position the examples' CTGAN, where it lacks that arm or has an older one."""
    for name in EXAMPLES:
        example = store.result(name)
        assert example
        rows = example.summary.query("generator == 'ctgan-fast'").drop_duplicates("arm")
        for sizes, own in rows.groupby(["n", "m"]):
            if (there := shipped(place := grid.Place(*map(int, sizes)))) is None:
                continue
            have = set(there.summary["arm"])
            arms = [
                arm
                for arm in own["arm"]
                if arm not in have
                or len(grid.changed_since(example, arm)) < len(grid.changed_since(there, arm))
            ]
            note = (
                f"Scores of ctgan-fast are taken from the shipped example '{name}', whose attacks "
                f"had {example.manifest.settings['references']} reference models."
            )
            if arms:
                ship(place, example.amend(notes=[*example.manifest.notes, note]), arms)
                print(f"{place.name}: {len(arms)} copied from {name}", flush=True)


def make(step: Step, store: Store, jobs: int | None) -> None:
    result = store.run(step.study, jobs, again=True)
    if result.manifest.failures:
        raise SystemExit(f"{step}: {result.manifest.failures}")
    if step.place:
        return ship(step.place, result, list(result.summary["arm"].unique()))
    frames = {key: frame for key, frame in result.frames.items() if key not in _LEFT_OUT}
    if step.name == grid.LESSON:
        frames |= lesson_frames(step.study, store.paths)
    return grid.write(step.name, replace(result, frames=frames))


def lesson_frames(study: Study, paths: StoragePaths) -> dict[str, pd.DataFrame]:
    plan, cache = (
        build_study_plan(study, paths),
        StageCache.of(paths, study.model_dump(mode="json")),
    )

    def output_of(task: Task) -> Output:
        if (output := cache.load(task)) is None:
            raise SystemExit(f"The cache has lost a stage ({task.stage}). Run this again.")
        return output

    original = plan.table, grid.ORIGINAL.n, grid.ORIGINAL.m // grid.ORIGINAL.n
    return people_frames(plan, output_of) | {
        "redrawn": redrawn_members(*original, REDRAWS),
        "repeated": repeated_members(*original),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=math.inf, help="Skip what will not fit.")
    parser.add_argument("--jobs", type=int, help="The number of workers. By default, every core.")
    parser.add_argument("--list", action="store_true", help="Only list what is still to do.")
    asked = parser.parse_args()
    deadline = time.monotonic() + 60 * asked.minutes
    with tempfile.TemporaryDirectory() as kept:
        store = Store(StoragePaths(Path(kept), StoragePaths.locate().disposable))

        def seconds(step: Step) -> float:
            return store.estimate(step.study, asked.jobs, again=True).seconds

        if not asked.list:
            copy_examples(store)
        if not asked.minutes:
            return
        costs = [(step, seconds(step)) for step in steps()]
        for step, cost in sorted(costs, key=lambda pair: -pair[0].value / (pair[1] + 1)):
            if asked.list:
                print(f"{step}: about {cost:.0f} s")
            elif (start := time.monotonic()) < deadline and start + seconds(step) < deadline:
                make(step, store, asked.jobs)
                print(f"{step}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
