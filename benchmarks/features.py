"""Every feature through every interface, on a small and a large table, the longest wait first.

The tables are made up here, with continuous columns, and nothing was tuned to them. Commands,
Python and pages are timed by the clock. Each generator, attack and target is timed by its CPU
seconds in one fold, with all that it needs. `python -m benchmarks.features pages` runs one part.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from websockets.sync.client import connect

import leaklab
from benchmarks.audit_alarms import careers
from benchmarks.classroom import Visitor
from benchmarks.in_process import Outputs
from benchmarks.measuring import compile_forests, python, report
from benchmarks.serving import serve
from leaklab.attacks import ATTACKS
from leaklab.data.sources import pin
from leaklab.generators import GENERATORS
from leaklab.models.targets import TARGETS
from leaklab.study.planner import build_study_plan
from leaklab.utils.paths import StoragePaths

SIZES = {"small": 2_000, "large": 20_000}
ROLES = "--label=ill --sensitive=sex"
COMMANDS = {
    "inspect": "inspect {train}",
    "run": f"run --data={{train}} {ROLES} --out={{folder}}/study",
    "export": "export {folder}/study --out={folder}/export",
    "run with a plug-in": f"run --data={{train}} {ROLES} --plug-in={{plug_in}} --generators=noisy",
    "audit": f"audit --train={{train}} --holdout={{holdout}} --synthetic={{made}} {ROLES}",
    "audit of histories": "audit --train={t} --holdout={h} --synthetic={s} --person=player",
    "synthesize": f"synthesize {{train}} {ROLES} --minutes=1 --out={{folder}}/safe",
}
WITHOUT_A_TABLE = {
    "release": "release gaussian --seed=1 --budgets=0.3",
    "wiretap": "wiretap --seed=1 --weights=0.05 --losses=equalise",
}
PAGES = (
    "",
    "sweep",
    "attacks",
    "synthetic",
    "learn",
    "search",
    "data",
    "studies",
    "release",
    "wiretap",
)
PLUG_IN = """
import leaklab
leaklab.register_generator("noisy", lambda real, rows, seed: real.sample(rows, replace=True))
"""
Timings = Iterator[tuple[str, float]]


def patients(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(rows, 3))
    tests = hidden @ np.random.default_rng(0).normal(size=(3, 6)) + rng.normal(size=(rows, 6))
    return (
        pd.DataFrame(tests.round(3))
        .add_prefix("test_")
        .assign(
            cost=np.exp(7 + hidden[:, 1]).round(2),
            ward=rng.choice([f"ward {k}" for k in range(25)], rows),
            seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            sex=np.where(hidden[:, 2] > 0, "F", "M"),
            ill=np.where(hidden[:, 0] + rng.normal(size=rows) > 0.5, "yes", "no"),
        )
    )


def commands(folder: Path, rows: int) -> Timings:
    rng, files = np.random.default_rng(0), {"folder": folder, "plug_in": folder / "noisy.py"}
    files["plug_in"].write_text(PLUG_IN)
    tables = {name: patients(rows, k) for k, name in enumerate(("train", "holdout", "made"))}
    for name, table in (tables | {one: careers(rows // 6, one, rng) for one in "ths"}).items():
        table.to_csv(files.setdefault(name, folder / f"{name}.csv"), index=False)
    for name, command in (
        COMMANDS | WITHOUT_A_TABLE if rows == SIZES["small"] else COMMANDS
    ).items():
        words = [*command.format(**files).split(), f"--cache={folder}/cache"]
        yield f"leaklab {name}", python("-m", "leaklab", *words, allowed=(0, 3))[0]


def library(folder: Path, rows: int) -> Timings:
    real, holdout, made = (patients(rows, seed) for seed in range(3))

    def run(work: leaklab.Study | leaklab.Audit) -> leaklab.Result:
        return leaklab.run(work, cache=folder, progress=False)

    study = leaklab.Study(data=real, label="ill", sensitive="sex")
    calls: dict[str, Callable[[], object]] = {
        "run": lambda: run(study),
        "run, cached": lambda: run(study),
        "plot": lambda: run(study).plot(),
        "export": lambda: run(study).export(folder / "export"),
        "run an audit": lambda: run(leaklab.Audit(data=real, holdout=holdout, synthetic=made)),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        yield f"Python: {name}", time.perf_counter() - start


def entries(folder: Path, rows: int) -> Timings:
    paths, output = StoragePaths.locate(folder), Outputs()
    base = leaklab.Study(data=patients(rows, 0), label="ill", sensitive="sex", attacks="mia")
    base = pin(base, paths).replace(n=rows // 10, m=rows // 2, epochs=2)

    def seconds(goal: str, **settings: object) -> float:
        arm_folds = build_study_plan(base.replace(**settings), paths).arm_folds
        first, second = ([one for one in arm_folds if one.number == k][-1] for k in (0, 1))
        if rows == SIZES["small"]:  # The first fold does the imports.
            output(first.goals.get(goal, first.synthetic))
        output(task := second.goals.get(goal, second.synthetic))
        return output.seconds[task.key]

    for name, entry in GENERATORS.items():
        if entry.role != "baseline":
            yield f"Generator {name}", seconds("", generators=name)
    for name in TARGETS:
        yield f"Target {name}", seconds("utility", targets=name)
    for name in (name for name, entry in ATTACKS.items() if "histories" not in entry.needs):
        yield f"Attack {name}", seconds(name, attacks=name)


def pages(folder: Path, rows: int) -> Timings:
    """Each page's first opening, on the smallest shipped study or on the largest."""
    study = "first-look" if rows == SIZES["small"] else "census-generators"
    with (
        serve("--port", "leaklab", "app", f"--cache={folder}") as place,
        connect(f"ws://{place}/_stcore/stream", max_size=None, proxy=None) as line,
    ):
        visitor = Visitor(line, defaultdict(list), [])
        for page in PAGES[:4] if rows != SIZES["small"] else PAGES:
            visitor.ask(page, page, f"study={study}" * (page in PAGES[:4]))
            yield f"Page /{page}", visitor.times[page][0]
    assert not visitor.errors, visitor.errors


def main(*names: str) -> None:
    compile_forests()
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for part in (commands, library, entries, pages):
        for size, rows in SIZES.items() if part.__name__ in names or not names else ():
            with tempfile.TemporaryDirectory() as folder:
                for name, seconds in part(Path(folder), rows):
                    found[name][size] = seconds
    for name, times in sorted(found.items(), key=lambda pair: -max(pair[1].values())):
        report(name, ", ".join(f"{size} {seconds:.1f} s" for size, seconds in times.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
