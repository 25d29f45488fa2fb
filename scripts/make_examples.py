"""Remake the shipped examples: `python scripts/make_examples.py [NAME ...] [--jobs J]`.

Finished folds are published as they arrive, marked as partial, and their scores are kept in
`cache/examples/.unfinished` until the example is complete. So a run can move to another machine.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from leaklab import Study
from leaklab.base.home import Home, examples_dir
from leaklab.base.settings import Settings
from leaklab.release.settings import Release, Wiretap
from leaklab.runs.cache import StageCache
from leaklab.store.jobs import Status
from leaklab.store.kinds import plan_work
from leaklab.store.saved import publish
from leaklab.store.store import Store

EXAMPLES: dict[str, Settings] = {
    "first-look": Study(
        name="Real data, trees and CTGAN", generators=("cart", "ctgan"), epochs=(20,)
    ),
    "tree-sweep": Study(
        name="Trees over six values of N", n=(500, 2000, 5000, 10000, 25000, 50000)
    ),
    "defence": Study(
        name="Two defences against attribute inference",
        data="adult",
        generators=("identity",),
        defences=("ppan", "ppan-score", "quantile"),
    ),
    "every-generator": Study(
        name="Every generator, every attack",
        generators=(
            *("cart", "ctgan", "ctgan-fast", "tvae", "copula"),
            *("dp", "disjoint", "independent"),
        ),
        attacks=("mia", "aia", "lira", "rmia", "dcr", "domias"),
        reference_generator="cart",
        epochs=(20,),
    ),
    "original": Study(
        name="The original N, M and epochs, on Massachusetts, with ctgan-fast",
        generators=("ctgan-fast",),
        attacks=("mia", "aia", "lira", "rmia"),
        epochs=(20, 50, 100, 300),
    ),
    "original-sweep": Study(
        name="The original sweep, on Massachusetts, with ctgan-fast at 50 epochs",
        generators=("ctgan-fast",),
        n=(100, 200, 500, 1000, 5000, 25000),
        epochs=(50,),
    ),
    "hundred-people": Study(
        name="A GAN that sees 100 people, under every attack",
        generators=("ctgan-fast", "disjoint"),
        attacks=("mia", "aia", "lira", "rmia", "dcr", "domias"),
        n=(100,),
        epochs=(50,),
    ),
    "release-digits": Release(name="Digits", source="digits"),
    "release-gaussian": Release(name="Correlated Gaussians", source="gaussian"),
    "release-pair": Release(name="A symmetric pair", source="pair"),
    "wiretap": Wiretap(name="Digits over a wiretap channel"),
}


def make(name: str, jobs: int | None) -> None:
    work, unfinished = EXAMPLES[name], examples_dir() / ".unfinished" / name
    with tempfile.TemporaryDirectory() as kept:
        store = Store(Home(Path(kept), Home.locate().disposable))
        cache = StageCache.of(store.home, work.model_dump(mode="json"))
        goals = plan_work(work, store.home).goals
        if unfinished.exists():
            shutil.copytree(unfinished, cache.folder, dirs_exist_ok=True)
        due = time.monotonic() + 60

        def keep_partial(status: Status) -> None:
            nonlocal due
            if time.monotonic() < due or not (partial := store.result(status.id)):
                return
            due = time.monotonic() + 60
            print(f"{name}: {status.fraction:.0%}, {'; '.join(status.activities)}", flush=True)
            publish(partial, examples_dir() / name)
            unfinished.mkdir(parents=True, exist_ok=True)
            for goal in filter(cache.has, goals):
                shutil.copy(cache.path(goal), unfinished)

        result = store.run(work, jobs, watch=keep_partial)
    publish(result, examples_dir() / name)
    if result.manifest.failures:
        raise SystemExit(f"{name}: {result.manifest.failures}")
    shutil.rmtree(unfinished, ignore_errors=True)
    with suppress(OSError):
        unfinished.parent.rmdir()
    print(f"{name}: done", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(EXAMPLES))
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in EXAMPLES]:
        parser.error(f"no example is called {unknown[0]}. Choose from {', '.join(EXAMPLES)}")
    for name in asked.names or EXAMPLES:
        make(name, asked.jobs)


if __name__ == "__main__":
    main()
