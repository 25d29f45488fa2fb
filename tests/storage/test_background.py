"""Jobs in processes of their own: the same scores, through kills, queues and cancellations."""

import subprocess
import sys

import pandas as pd
import psutil
import pytest

from leaklab import Study
from leaklab.execution import processes
from leaklab.storage import background
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, compute, people, wait_for

QUICK = Study(data=people(300), **ROLES, n=100, m=1000, attacks="mia")
ENDLESS = QUICK.replace(generators="ctgan-fast", epochs=2_000)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return compute(QUICK, StoragePaths.locate(tmp_path_factory.mktemp("plain"))).scores


@pytest.fixture(autouse=True)
def leave_nothing_running():
    yield
    wait_for(lambda: not background._busy)
    background.retire()


def spare():
    return next(iter(background._idle.processes), None)


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


def stages(paths):
    return {path: path.stat().st_mtime_ns for path in paths.stages.glob("*/*.npz")}


def test_a_killed_run_resumes_where_it_was_and_then_stays_warm(store, expected, monkeypatch):
    name = store.submit(QUICK)
    assert store.submit(QUICK.replace(name="twice")) == name
    assert store.status(name).state == "running"
    [runner] = background._busy
    wait_for(lambda: store.status(name).fraction > 0.05)
    killed = family(runner.process.pid)
    runner.process.kill()
    wait_for(lambda: store.status(name).state == "interrupted" and gone(killed))
    before = stages(store.paths)
    assert store.status(store.resume(name)).fraction > 0.04
    wait_for(lambda: store.status(name).state == "finished")
    pd.testing.assert_frame_equal(store.result(name).scores, expected, check_dtype=False)
    assert all(stages(store.paths).get(path, stamp) == stamp for path, stamp in before.items())

    warm = family(wait_for(spare).process.pid)
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.1)
    second = store.submit(QUICK.replace(n=50, generators=()))
    [runner] = background._busy
    assert len(warm) > 1 and set(family(runner.process.pid)) == set(warm)
    wait_for(lambda: store.status(second).state == "finished" and gone(warm))


def test_studies_queue_and_cancel_stops_the_workers(store):
    first = store.submit(ENDLESS)
    [runner] = background._busy
    try:
        second = store.submit(QUICK)
        assert (store.status(second).state, store.status(second).ahead) == ("queued", 1)
        assert store.cancel(second) == "stopping"
        wait_for(lambda: "epoch" in " ".join(store.status(first).activities))
        assert not wait_for(lambda: store.result(first)).manifest.complete
        workers = family(runner.process.pid)[1:]
    finally:
        store.cancel(first)
    wait_for(lambda: store.status(first).state == store.status(second).state == "cancelled")
    assert any(gone([worker]) for worker in workers) and store.cancel(first) == "over"
    assert store.status(first).fraction > 0


def test_warming_up_again_starts_a_process_only_once_the_last_has_gone(store):
    background.retire()
    store.warm_up()
    first = spare()
    store.warm_up()
    assert spare() is first
    background.retire()
    store.warm_up()
    assert spare() not in (None, first)
    background.retire()


def test_warm_processes_exit_with_the_dashboard(paths):
    code = (
        "import sys; from leaklab.utils.paths import StoragePaths;"
        "from leaklab.storage import background;"
        "background.warm_up(StoragePaths.locate(sys.argv[1])); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, paths.kept], stdin=subprocess.PIPE) as owner:
        wait_for(lambda: len(family(owner.pid)) > 2)
        started = family(owner.pid)
        owner.kill()
    wait_for(lambda: gone(started))
