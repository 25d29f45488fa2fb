"""The store changes and deletes only what it wrote, and `--keep-nothing` leaves nothing."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from leaklab import InputError, Study
from leaklab.data.stored import kept_tables
from leaklab.storage import background
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, people, wait_for

THEIRS = [
    "timings.json",
    "results/notes.txt",
    "results/run-1/study.json",
    "results/run-1/scores.csv",
    "results/0123456789ab/scores.csv",
    "tables/patients.json",
    "tables/patients.parquet",
    "jobs/log.txt",
    "jobs/nightly/job.json",
    "jobs/nightly/status.json",
    "stages/clean.py",
    "stages/other/model.npz",
    "stages/raw/data.npz",
]


def test_a_project_folders_own_files_are_left_alone(tmp_path):
    def state():
        found = (path for path in tmp_path.rglob("*"))
        return {path: (path.stat().st_mode, path.is_file() and path.read_text()) for path in found}

    for name in THEIRS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text('{"format": 1, "mine": true}')
    before, store = state(), Store(StoragePaths.locate(tmp_path))
    study = Study(data=people(200), **ROLES, n=50, m=50, generators=(), attacks=())
    name = store.submit(study.replace(targets="logistic"))
    wait_for(lambda: store.status(name).state == "finished")
    background.retire()
    assert [entry.id for entry in store.entries()] == [name]
    for refused in (store.delete, store.resume, lambda name: store.rename(name, "A")):
        for theirs in ("run-1", "nightly", "0123456789ab"):
            with pytest.raises(InputError, match="no longer here"):
                refused(theirs)
    (notes := store.paths.results / name / "notes.txt").write_text("mine")
    store.clear_cache()
    [table] = kept_tables(store.paths)
    store.forget_table(table.name)
    assert list(notes.parent.iterdir()) == [notes] and not store.entries()
    assert state().items() >= before.items()
    left = {path.suffix for path in state().keys() - before.keys() - {notes, notes.parent}}
    assert left <= {".lock", ".log", ".json"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_keep_nothing_cleans_up_after_a_signal(number, tmp_path):
    people(300).to_csv(tmp_path / "own.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    flags = "--data=own.csv --label=hired --m=1000000 --seed=0,1,2,3 --jobs=1 --keep-nothing"
    command = [sys.executable, "-m", "leaklab", "run", *flags.split()]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as running:
        wait_for(lambda: list(scratch.glob("*/jobs/*/job.json")))
        workers = wait_for(psutil.Process(running.pid).children)
        wait_for(lambda: workers[0].cpu_times().user > 0.05)  # It is past being spawned.
        running.send_signal(number)
    assert running.returncode == -number and not list(scratch.iterdir())
    assert not any(worker.is_running() for worker in workers)
