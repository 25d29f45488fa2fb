import errno

import pandas as pd
import psutil
import pytest

from leaklab import InputError, Study
from leaklab.base.home import Home
from leaklab.runs.cache import StageCache
from leaklab.store.store import Store, Unfinished
from tests.tables import ROLES, people, wait_for

QUICK = Study(data=people(300), **ROLES, n=100, m=1000, attacks="mia")
ENDLESS = QUICK.replace(generators="ctgan-fast", epochs=10_000)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return Store(Home.locate(tmp_path_factory.mktemp("plain"))).run(QUICK, jobs=1).scores


def runner_of(name):
    """The process that this test's submission started."""
    [found] = [
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE and child.cmdline()[-1:] == [name]
    ]
    return found


def gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


def stages(home):
    return {path: path.stat().st_mtime_ns for path in home.stages.glob("*/*.npz")}


def test_scores_are_the_same_with_two_workers_cached_or_damaged(store, expected):
    pd.testing.assert_frame_equal(store.run(QUICK, jobs=2).scores, expected)
    name, before = store.estimate(QUICK).id, stages(store.home)
    store.delete(name)
    pd.testing.assert_frame_equal(store.run(QUICK).scores, expected)
    assert stages(store.home) == before
    store.delete(name)
    for path in sorted(before)[::3]:
        path.write_bytes(path.read_bytes()[:100])
    pd.testing.assert_frame_equal(store.run(QUICK).scores, expected)
    store.rename(name, "Mine")
    store.clear_cache()
    assert store.cache_size() == 0 and store.status(name).name == "Mine"
    pd.testing.assert_frame_equal(store.result(name).scores, expected)


def test_a_killed_run_shows_as_interrupted_and_resumes(store, expected):
    name = store.submit(QUICK)
    assert store.submit(QUICK.replace(name="twice")) == name
    runner = runner_of(name)
    wait_for(lambda: len(stages(store.home)) > 5)
    workers = runner.children(recursive=True)
    runner.kill()
    wait_for(lambda: store.status(name).state == "interrupted" and gone(workers))
    before = stages(store.home)
    store.resume(name)
    wait_for(lambda: store.status(name).state == "finished")
    pd.testing.assert_frame_equal(store.result(name).scores, expected)
    assert all(stages(store.home).get(path, stamp) == stamp for path, stamp in before.items())


def test_studies_queue_and_cancel_stops_the_workers(store):
    first = store.submit(ENDLESS)
    try:
        second = store.submit(QUICK)
        wait_for(lambda: "epoch" in " ".join(store.status(first).activities))
        assert (store.status(second).state, store.status(second).ahead) == ("queued", 1)
        processes = [runner_of(first), *runner_of(first).children(recursive=True)]
    finally:
        store.cancel(first)
    wait_for(lambda: gone(processes))
    assert store.status(first).state == "cancelled"
    assert not store.result(first).manifest.complete
    wait_for(lambda: store.status(second).state == "finished")


def test_a_full_disk_interrupts_and_loses_nothing(store, expected, monkeypatch):
    save = StageCache.save

    def fill(cache, task, output):
        if len(stages(store.home)) > 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(cache, task, output)

    with monkeypatch.context() as patch, pytest.raises(Unfinished, match="The disk is full"):
        patch.setattr(StageCache, "save", fill)
        store.run(QUICK)
    assert store.entries()[0].state == "interrupted"
    pd.testing.assert_frame_equal(store.run(QUICK).scores, expected)
    table = store.entries()[0].settings["data"]
    store.forget_table(table)
    assert not store.entries() and not stages(store.home) and not list(store.home.tables.iterdir())


@pytest.mark.parametrize("name", ["../tables", "A B", ""])
def test_a_name_cannot_leave_the_store(store, name):
    with pytest.raises(InputError, match="not the name"):
        store.result(name)
