from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from leaklab import Audit, InputError, Study, load
from leaklab.adversarial.settings import Release
from leaklab.data.sources import available_tables, pin
from leaklab.storage import requests
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, people, wait_for


@pytest.fixture
def room(paths):
    return Store(StoragePaths.locate(paths.kept, classroom=True))


def test_the_owners_tables_studies_and_files_are_out_of_reach(store, room, tmp_path):
    people(300).to_csv(path := tmp_path / "own.csv", index=False)
    kept, saved = pin(Study(data=path, **ROLES), store.paths), store.add(load("first-look"))
    assert list(available_tables(room.paths)) == ["acs-ma-2018", "adult"]
    assert not room.entries() and room.result(saved) is None
    for work in (
        kept,
        Study(data=path, **ROLES),
        Study(data=people(300), **ROLES),
        Study(data="acs-al-2018"),
        Audit(data="adult", holdout=path, synthetic=path),
        Release(digits=str(tmp_path)),
    ):
        with pytest.raises(InputError, match="shipped"):
            room.submit(work)


def test_nothing_can_be_changed_and_cost_is_capped(room):
    for action in (
        lambda: room.delete("abc"),
        lambda: room.rename("abc", "x"),
        lambda: room.forget_table("abc"),
        lambda: room.add(load("first-look")),
        room.clear_cache,
    ):
        with pytest.raises(InputError, match="switched off"):
            action()
    with pytest.raises(InputError, match="core-minutes"):
        room.submit(Study(generators="ctgan", epochs=300))


def test_the_queue_is_capped_and_nobody_cancels_anothers_run(room, monkeypatch):
    monkeypatch.setattr(requests, "MAX_QUEUED", 3)
    started = {room.submit(Study(seed=k), owner): owner for k, owner in enumerate("aab", 1)}
    first = next(iter(started))
    try:
        with pytest.raises(InputError, match="queue is full"):
            room.submit(Study(seed=9), "c")
        monkeypatch.undo()
        with pytest.raises(InputError, match="already have 2"):
            room.submit(Study(seed=9), "a")
        with pytest.raises(InputError, match="Only the visitor"):
            room.cancel(first, "b")
        assert room.submit(Study(seed=1), "c") == first
        assert room.cancel(first, "c") == "withdrawn" and not room.status(first).stopping
        assert room.status(first).owners == ("a",) and room.status(first).active
    finally:
        for name, owner in started.items():
            room.cancel(name, owner)
    wait_for(lambda: all(room.status(name).state == "cancelled" for name in started))


def test_visitors_who_arrive_together_share_one_read_of_a_result(store):
    saved, barrier = store.add(load("first-look")), Barrier(8)

    def visit(_):
        barrier.wait()
        return store.shared_result(saved)

    with ThreadPoolExecutor(8) as visitors:
        first, *others = visitors.map(visit, range(8))
    assert first.manifest.complete and all(other is first for other in others)
