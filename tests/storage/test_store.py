"""What the store promises: no stale, shared or damaged number, and nothing lost or left open."""

import errno
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from leaklab import Audit, InputError, Study, register_generator, run
from leaklab.data.sources import pin
from leaklab.data.stored import kept_tables
from leaklab.execution import tasks
from leaklab.execution.cache import StageCache
from leaklab.execution.results import Manifest, Result
from leaklab.execution.scheduler import Timings
from leaklab.generators import GENERATORS
from leaklab.storage.records import most_exposed, synthetic_table
from leaklab.storage.requests import RunRequest
from leaklab.storage.result_files import FRAMES, read_result
from leaklab.storage.store import Store, Unfinished
from leaklab.storage.study_file import dump_study
from leaklab.study.versions import STEPS, outdated_warning
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, people

TINY = Study(data=people(200), **ROLES, n=60, m=120, generators=(), attacks="mia")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    store = Store(StoragePaths.locate(tmp_path_factory.mktemp("first")))
    return store.paths, store.run(TINY, jobs=1)


@pytest.fixture
def done(first_run, store):
    """The id of TINY, which the store has saved."""
    shutil.copytree(first_run[0].kept, store.paths.kept)
    return store.estimate(TINY).id


def stages(paths):
    return {path: path.stat().st_mtime_ns for path in paths.stages.glob("*/*.npz")}


def test_scores_are_the_same_with_two_workers_cached_or_damaged(store, done, first_run):
    expected, before = first_run[1].scores, stages(store.paths)
    store.delete(done)
    pd.testing.assert_frame_equal(store.run(TINY).scores, expected)
    assert stages(store.paths) == before
    store.delete(done)
    for path in sorted(before)[::2]:
        path.write_bytes(path.read_bytes()[:100])
    pd.testing.assert_frame_equal(store.run(TINY, jobs=2).scores, expected)
    store.rename(done, "Mine")
    store.clear_cache()
    assert store.cache_size() == 0 and store.status(done).name == "Mine"
    pd.testing.assert_frame_equal(store.result(done).scores, expected)


def test_out_never_replaces_the_input_and_prints_in_any_encoding(store, done, tmp_path):
    def command(*flags):
        study = ["run", tmp_path / "study.toml", f"--cache={store.paths.kept}", "--out", *flags]
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        arguments = [sys.executable, "-m", "leaklab", *study]
        return subprocess.run(arguments, capture_output=True, encoding="cp1252", env=environment)

    settings = store.status(done).settings | {"name": "ε − 漢"}
    (tmp_path / "study.toml").write_text(dump_study(settings), encoding="utf-8")
    (tmp_path / "scores.csv").write_text("mine")
    refused = command(tmp_path)
    assert refused.returncode == 2 and "'scores.csv'" in refused.stderr and not refused.stdout
    assert (tmp_path / "scores.csv").read_text() == "mine"
    forced = command(tmp_path, "--force")
    assert forced.returncode == 0 and "epsilon - " in forced.stdout
    assert set(read_result(tmp_path).frames) <= set(FRAMES["study"])


def test_editing_a_result_changes_no_other(store, done, first_run):
    for result in (store.run(TINY), store.result(done)):
        result.scores["value"] = 0.0
        result.manifest.settings["n"].append(7)
    store.status(done).settings["n"].append(7)
    for result in (store.run(TINY), store.result(done), store.shared_result(done)):
        pd.testing.assert_frame_equal(result.scores, first_run[1].scores)
        assert result.manifest.settings["n"] == store.status(done).settings["n"] == [60]


def test_an_outdated_result_says_so_and_is_recomputed_but_kept(store, done, monkeypatch):
    assert store.estimate(TINY).seconds == 0 and not store.status(done).outdated
    monkeypatch.setitem(STEPS, "statistics", 99)
    assert store.status(done).outdated == ("the statistics step",)
    assert "the statistics step changed" in outdated_warning(store.result(done).manifest)
    assert store.estimate(TINY).seconds > 0
    fresh = store.run(TINY, jobs=1).manifest
    assert fresh.versions["statistics step"] == 99 and not outdated_warning(fresh)
    assert sorted((e.id == done, bool(e.outdated)) for e in store.entries()) == [
        (False, True),
        (True, False),
    ]


def test_an_edited_plug_in_never_gets_its_earlier_scores(store, done, monkeypatch):
    monkeypatch.setitem(GENERATORS, "mine", None)
    del GENERATORS["mine"]
    register_generator("mine", lambda real, rows, seed: real)
    study = TINY.replace(generators="mine")
    assert set(store.run(study, jobs=1).summary["generator"]) == {"identity", "mine"}
    register_generator("mine", lambda real, rows, seed: __import__("sys").exit(0))
    result = store.run(study, jobs=1)
    assert set(result.summary["generator"]) == {"identity"}
    [reason] = result.manifest.failures.values()
    assert "called sys.exit(0)" in reason


def test_an_example_is_found_on_any_machine_and_after_a_new_setting(
    store, done, tmp_path, monkeypatch
):
    class Later(Study):
        patience: int = 3

    monkeypatch.setattr(tasks, "_version", lambda name: "another")
    assert store.estimate(Later(**dict(TINY.replace(name="Renamed")))).id == done
    assert store.estimate(Later(**dict(TINY), patience=4)).id != done
    shutil.move(store.paths.results / done, tmp_path / "examples" / "tiny")
    monkeypatch.setattr("leaklab.storage.saved.examples_dir", lambda: tmp_path / "examples")
    later = Later(**dict(TINY))
    assert (store.submit(later), store.estimate(later).seconds) == ("tiny", 0)
    assert store.run(later).manifest.complete and not store.entries()
    assert store.estimate(TINY.replace(seed=1)).seconds > 0


def test_a_damaged_result_is_named_and_recomputed(store, done, first_run):
    assert store.shared_result(done)
    path = store.paths.results / done / "summary.csv"
    path.write_bytes(path.read_bytes().replace(b"0.5", b"0.6", 1))
    status = store.status(done)
    assert status.damaged and status.state == "failed" and "summary.csv" in status.reason
    with pytest.raises(InputError, match=r"summary\.csv"):
        store.shared_result(done)
    pd.testing.assert_frame_equal(store.run(TINY).summary, first_run[1].summary)
    assert store.status(done).state == "finished"


def test_a_full_disk_interrupts_and_loses_nothing(store, first_run, monkeypatch):
    save = StageCache.save

    def fill(cache, task, output):
        if len(stages(store.paths)) > 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(cache, task, output)

    with monkeypatch.context() as patch, pytest.raises(Unfinished, match="The disk is full"):
        patch.setattr(StageCache, "save", fill)
        store.run(TINY, jobs=1)
    assert store.entries()[0].state == "interrupted"
    pd.testing.assert_frame_equal(store.run(TINY, jobs=1).scores, first_run[1].scores)
    store.forget_table(store.entries()[0].settings["data"])
    assert (
        not store.entries() and not stages(store.paths) and not list(store.paths.tables.iterdir())
    )


def test_importing_again_keeps_a_rename_and_undoes_nothing(store, first_run):
    name = store.add(first_run[1])
    store.rename(name, "Mine")
    assert store.add(first_run[1]) == store.add(store.result(name)) == name
    assert [entry.name for entry in store.entries()] == ["Mine"]


def test_what_is_stored_is_private_even_if_an_earlier_release_stored_it(first_run, tmp_path):
    def open_to_others(paths):
        files = (path for path in paths.kept.glob("*/**/*.*") if path.suffix != ".lock")
        return [path for path in files if path.stat().st_mode & 0o077]

    assert not open_to_others(first_run[0])
    for path in shutil.copytree(first_run[0].kept, tmp_path / "old").rglob("*"):
        path.chmod(0o755)
    assert not open_to_others(Store(StoragePaths.locate(tmp_path / "old")).paths)


def test_a_temporary_home_keeps_nothing_and_clears_up_after_a_kill(paths, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kept = pin(TINY, paths)
    with paths.temporary([kept.data]) as first:
        killed = shutil.copytree(first.kept, first.kept.with_name(f"{first.kept.name}2"))
        with paths.temporary():
            assert first.kept.exists() and not killed.exists()
        assert Store(first).estimate(kept).seconds > 0
    assert list(tmp_path.iterdir()) == [paths.kept] and list(paths.kept.iterdir()) == [paths.tables]


def test_deleting_a_table_lists_what_goes_and_what_stays(store, tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in ("data", "holdout", "synthetic", "other")}
    for seed, path in enumerate(files.values()):
        people(100, seed).to_csv(path, index=False)
    other = pin(Study(data=files.pop("other"), **ROLES), store.paths).data
    audit = pin(Audit(**files, **ROLES), store.paths)
    twin = pin(Study(data=files["data"], categorical="age", **ROLES), store.paths).data
    settings = audit.model_dump(mode="json")
    saved = store.add(Result(Manifest(kind="audit", name="A", settings=settings, data={}), {}))
    alone = store.removal(audit.data)
    assert [kept.name for kept in alone.tables] == [audit.data]
    assert {kept.name for kept in alone.staying} == {audit.holdout, audit.synthetic, twin}
    assert [entry.id for entry in alone.results] == [saved]
    assert not store.forget_table(twin, related=True).staying
    assert [kept.name for kept in kept_tables(store.paths)] == [other] and not store.entries()


def test_another_file_of_the_same_name_is_no_relative(store, tmp_path):
    names = []
    for seed in (0, 1):
        (path := tmp_path / str(seed) / "data.csv").parent.mkdir()
        people(100, seed).to_csv(path, index=False)
        names.append(pin(Study(data=path, **ROLES), store.paths).data)
    store.forget_table(names[0], related=True)
    assert [kept.name for kept in kept_tables(store.paths)] == names[1:]


def test_a_deleted_tables_rows_are_gone_for_whoever_still_has_its_result(store, done):
    result = store.result(done)
    arm = result.summary["arm"][0]
    assert len(synthetic_table(result, store.paths, arm).rows) == 120
    store.forget_table(result.manifest.settings["data"])
    assert synthetic_table(result, store.paths, arm) is None
    assert most_exposed(result, store.paths, arm, "mia") is None
    assert store.shared_result(done) is None


@pytest.mark.filterwarnings("ignore:Only 61 people")
def test_keeping_nothing_leaves_no_file(first_run, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = run(TINY, cache=tmp_path / "home", jobs=1, progress=False, keep_nothing=True)
    pd.testing.assert_frame_equal(result.scores, first_run[1].scores)
    assert not list(tmp_path.iterdir())


def test_work_that_differs_has_another_id_and_another_name(paths, tmp_path):
    for seed, name in enumerate(("train", "holdout", "clean", "leaky")):
        people(100, seed).to_csv(tmp_path / f"{name}.csv", index=False)
    files = {"data": tmp_path / "train.csv", "holdout": tmp_path / "holdout.csv"}
    audits = [Audit(**files, synthetic=tmp_path / f"{name}.csv") for name in ("clean", "leaky")]
    changes = [{}, {"m": 1000}, {"seed": 1}, {"forest": "scikit-learn"}, {"attacks": "dcr"}]
    requests = [
        RunRequest.of(work, paths) for work in [*audits, *(TINY.replace(**c) for c in changes)]
    ]
    assert len({o.job.id for o in requests}) == len({o.plan.title for o in requests}) == 7
    assert "leaky.csv" in requests[1].plan.title


def test_a_tiny_study_does_not_set_the_pace_of_a_long_one(store):
    long = Study(generators="ctgan", epochs=5, seed=1)
    before, timings = store.estimate(long).seconds, Timings(store.paths)
    for task in tasks.in_order(
        RunRequest.of(TINY.replace(generators="ctgan"), store.paths).plan.goals
    ):
        timings.record(task, task.cost[1] / 100)
    timings.save()
    assert before / 4 < store.estimate(long).seconds < before


@pytest.mark.parametrize(("m", "warned"), [(100, True), (200, False)])
def test_a_leaf_too_large_for_any_split_is_said_before_the_run(store, m, warned):
    notes = store.estimate(TINY.replace(generators="cart", n=100, m=m)).notes
    assert any("the output is noise" in note for note in notes) == warned


def test_one_fold_of_every_arm_comes_first_and_reference_models_wait(paths):
    study = TINY.replace(generators=("ctgan", "cart"), attacks=("mia", "lira"), references=2)
    plan = RunRequest.of(study, paths).plan
    cells = list(
        dict.fromkeys(task.stage.split(":")[0] for task in plan.goals if ":" in task.stage)
    )
    assert cells[:4] == ["cart, fold 1", "identity, fold 1", "ctgan, fold 1", "identity, fold 2"]
    assert plan.goals[: len(plan.first)] == plan.first
    early = " ".join(task.stage for task in tasks.in_order(plan.first))
    assert "cart, fold 1: evaluating the attack (mia)" in early
    assert "reference" not in early and "ctgan" not in early


@pytest.mark.parametrize("name", ["../tables", "A B", ""])
def test_a_name_cannot_leave_the_store(store, name):
    with pytest.raises(InputError, match="not the name"):
        store.result(name)
