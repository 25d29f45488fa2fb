"""Reading a CSV of 100,000 and of 1,000,000 rows, without Python's start-up."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import python, report
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from leaklab.data.stored import shipped_dataset


def main() -> None:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000):
            frame = shipped_dataset("adult").frame.sample(rows, replace=True, random_state=0)
            frame["amount"] = np.random.default_rng(0).uniform(0, 1e5, rows).round(2)
            frame.to_csv(path := Path(folder) / f"{rows}.csv", index=False)
            _, peak, printed = python("-m", "benchmarks.reading", path)
            seconds, before = map(float, printed.split())
            found.append(np.array([path.stat().st_size / 1e6, seconds, peak - before]))
            report(
                f"{rows:,} rows", "{:.0f} MB file, {:.2f} s, {:,.0f} MB memory".format(*found[-1])
            )
    growth = "file {:.1f}x, time {:.1f}x, memory {:.1f}x".format(*found[1] / found[0])
    report("Growth", growth, "no faster than the file")


if __name__ == "__main__":
    idle, start = psutil.Process().memory_info().rss / 1e6, time.perf_counter()
    read_dataset(Path(sys.argv[1]), DataSpec())
    print(time.perf_counter() - start, idle)
