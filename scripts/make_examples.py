"""Remake the shipped examples: `python scripts/make_examples.py [NAME ...] [--jobs J]`.

Stop it at any time: it resumes from the cached stages. All of them take some hours.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from leaklab import Study
from leaklab.adversarial.settings import Release, Wiretap
from leaklab.attacks import ATTACKS
from leaklab.generators import GENERATORS
from leaklab.storage.saved import publish
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths, examples_dir
from leaklab.utils.settings import Settings

DEFAULT = ("mia", "aia", "strongest")
SMALL: dict[str, Any] = {"n": 1_000, "m": 20_000}
EVERYTHING: dict[str, Any] = {
    "generators": tuple(GENERATORS),
    "attacks": tuple(ATTACKS),
    "reference_generator": "cart",
}
EXAMPLES: dict[str, Settings] = {
    "first-look": Study(
        name="Real data, trees and CTGAN", generators=("cart", "ctgan-fast"), attacks=DEFAULT
    ),
    "tree-sweep": Study(
        name="Trees over six values of N", n=(500, 2000, 5000, 10000, 25000, 50000), attacks=DEFAULT
    ),
    "defence": Study(
        name="Two defences against attribute inference",
        data="adult",
        generators=("identity",),
        attacks=DEFAULT,
        defences=("ppan", "ppan-score", "quantile"),
    ),
    "census-generators": Study(name="Every generator on the census", **EVERYTHING, **SMALL),
    "adult-generators": Study(name="Every generator on Adult", data="adult", **EVERYTHING, **SMALL),
    "every-generator": Study(name="Every generator, every attack", **EVERYTHING),
    "along-epochs": Study(
        name="When to stop training: two networks along epochs",
        generators=("autoregressive", "diffusion"),
        attacks=DEFAULT,
        epochs=(1, 5, 20, 50),
        **SMALL,
    ),
    "original": Study(
        name="The original N, M and epochs, on Massachusetts, with ctgan-fast",
        generators=("ctgan-fast",),
        attacks=("mia", "aia", "lira", "rmia", "strongest_model", "strongest"),
        epochs=(20, 50, 100, 300),
    ),
    "original-sweep": Study(
        name="The original sweep, on Massachusetts, with ctgan-fast at 50 epochs",
        generators=("ctgan-fast",),
        attacks=DEFAULT,
        n=(100, 200, 500, 1000, 5000, 25000),
        epochs=(50,),
    ),
    "hundred-people": Study(
        name="A GAN that sees 100 people, under every attack",
        generators=("ctgan-fast", "disjoint"),
        attacks=tuple(ATTACKS),
        n=(100,),
        epochs=(50,),
    ),
    "forest-depth": Study(
        name="Overfitting along the forest's depth",
        options={"forest": {"max_depth": [2, 4, 6, 8, 12, 16, 24]}},
        **SMALL,
    ),
    "release-digits": Release(
        name="Digits", wiring=("free", "bottleneck", "discrete"), weights=(10, 30), budgets=(0.17,)
    ),
    "release-gaussian": Release(name="Correlated Gaussians", source="gaussian"),
    "release-pair": Release(name="A symmetric pair", source="pair"),
    "wiretap": Wiretap(name="Digits over a wiretap channel"),
}


def make(name: str, jobs: int | None) -> None:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as kept:
        store = Store(StoragePaths(Path(kept), StoragePaths.locate().disposable))
        result = store.run(EXAMPLES[name], jobs, again=True)
    if result.manifest.failures:
        raise SystemExit(f"{name}: {result.manifest.failures}")
    publish(result, examples_dir() / name)
    print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)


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
