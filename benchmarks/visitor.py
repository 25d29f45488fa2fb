"""What the dashboard asks of the store in one visit, timed. It runs on the first release too.

python -P benchmarks/visitor.py CACHE SECONDS_BEFORE_RUN
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from leaklab import Study, api

PANELS = {"utility", "quality", "mia", "aia"}


def seconds_until(store: Any, study: Study, shown: Callable[[Any], bool]) -> float:
    """From Run until the store has a result that is `shown`. It returns when the study ends."""
    start = time.perf_counter()
    name = store.submit(study)
    while not ((result := store.result(name)) and shown(result)):
        if not store.status(name).active and not shown(store.result(name)):
            raise RuntimeError(store.status(name).reason)
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    while store.status(name).active:
        time.sleep(0.25)
    return seconds


def has_every_box(result: Any) -> bool:
    by_arm = result.scores.groupby("arm")["metric"].agg(set)
    return len(by_arm) == 2 and all(metrics >= PANELS for metrics in by_arm)


def main(cache: str, reading: float) -> None:
    store = api.Store(api.StoragePaths.locate(cache))  # Both releases have these here.
    if reading:
        store.warm_up()
        time.sleep(reading)
    first = seconds_until(store, Study(seed=1), has_every_box)
    small = Study(seed=1, n=(500,), m=(5_000,))
    second = seconds_until(store, small, lambda result: result.manifest.complete)
    print(json.dumps({"first boxes": first, "small study": second}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
