"""What a release stored must open whole for ever. Never remake a `version-N` folder: add one."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leaklab import Audit, InputError, Study, load
from leaklab.adversarial import settings as release_settings
from leaklab.attacks import DEFAULT
from leaklab.audit.planner import build_audit_plan
from leaklab.data.sources import load_table
from leaklab.data.stored import open_table
from leaklab.execution.results import FORMAT_VERSION
from leaklab.report.export.bundle import read_archive
from leaklab.report.outline import outline
from leaklab.storage import background
from leaklab.storage.kinds import kind_in, work_from
from leaklab.storage.migrations import open_result
from leaklab.storage.requests import RunRequest
from leaklab.storage.result_files import read_result
from leaklab.storage.saved import publish
from leaklab.storage.store import Store
from leaklab.storage.study_file import PRESETS, preset, read_study
from leaklab.study.versions import outdated
from leaklab.utils.paths import StoragePaths, examples_dir
from scripts.make_examples import EXAMPLES
from tests.tables import coded, messy, wait_for

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore::leaklab.LeakLabWarning")


@pytest.fixture(params=[1, 2, 3])
def stored(request, tmp_path):
    return Path(shutil.copytree(HERE / f"version-{request.param}", tmp_path / "stored"))


def test_saved_results_open_whole(stored):
    store = Store(StoragePaths.locate(stored))
    assert [entry.state for entry in store.entries()] == ["finished"] * 2
    study = store.result("study")
    assert len(study.scores.query("metric == 'mia'")) == 50
    assert {"compare", "roc", "losses", "groups"} <= {chart.name for chart in outline(study).charts}
    assert list(outline(store.result("release")).table.cells["Sees"]) == ["useful", "both"]


def test_a_study_file_and_its_imported_table_open_whole(stored):
    study = Study(**read_study(stored / "study.toml"))
    assert (study.n, study.m) == ((60,), (600,))
    assert study.forest == ("scikit-learn" if study.name == "Format 1" else "leaklab")
    assert ("marginals" in study.attacks) == (study.name == "Format 3")
    table = load_table(study, StoragePaths.locate(stored))
    assert table.fingerprint == load(stored / "results" / "study").manifest.data["fingerprint"]
    np.testing.assert_array_equal(table.values, coded(messy(200)).values)


def test_an_earlier_study_file_keeps_the_attacks_that_it_meant(tmp_path):
    def attacks(text):
        (tmp_path / "study.toml").write_text(text)
        settings = read_study(tmp_path / "study.toml")
        return work_from(kind_in(settings), settings).attacks

    assert attacks("n = 50") == attacks("format_version = 2") == ("mia", "aia")
    assert attacks('format_version = 2\nattacks = ["dcr"]') == ("dcr",)
    assert attacks("format_version = 3") == Study().attacks == DEFAULT
    assert len(attacks('format_version = 2\nsynthetic = "s.csv"')) == 10


def test_earlier_work_keeps_its_place_and_the_new_default_takes_another(paths):
    in_format_2 = "1425eef026ff"
    assert RunRequest.of(Study(attacks=("mia", "aia")), paths).job.id == in_format_2
    assert RunRequest.of(Study(), paths).job.id != in_format_2


def test_no_stored_number_changes_on_opening_and_saving_again(stored, tmp_path):
    for k, folder in enumerate([stored / "results" / "study", *stored.glob("audit/results/*")]):
        publish(open_result(folder), copy := tmp_path / str(k))
        again = open_result(copy)
        for name, frame in read_result(folder).frames.items():
            pd.testing.assert_frame_equal(again.frames[name][frame.columns], frame)
        assert again.manifest.settings == open_result(folder).manifest.settings
        assert outdated(again.manifest) == outdated(read_result(folder).manifest)


def test_an_audit_opens_from_its_store_and_its_zip_and_can_be_run_again(stored):
    store = Store(StoragePaths.locate(stored / "audit"))
    [entry] = [entry for entry in store.entries() if entry.kind == "audit"]
    saved, zipped = store.result(entry.id), load(stored / "audit" / "export.zip")
    assert entry.state == "finished" and saved.frames.keys() == zipped.frames.keys()
    pd.testing.assert_frame_equal(saved.scores, zipped.scores)
    assert {"leaks", "copies"} <= saved.frames.keys() and outline(saved).charts
    table = build_audit_plan(Audit(**entry.settings), store.paths).table
    assert len(table.values) == saved.manifest.data["rows"]


def test_format_1_says_that_it_is_outdated_and_its_unfinished_work_resumes(tmp_path):
    store = Store(
        StoragePaths.locate(shutil.copytree(HERE / "version-1" / "audit", tmp_path / "home"))
    )
    assert "the statistics step" in store.status("13fd279c4ac0").outdated
    half = store.status("ee4daeae384a")
    assert (half.state, half.name) == ("cancelled", "Half done")
    assert store.resume(half.id) == half.id
    wait_for(lambda: not store.status(half.id).active)
    background.retire()
    manifest = store.result(half.id).manifest
    assert manifest.complete and not outdated(manifest)
    assert (manifest.name, manifest.settings["forest"]) == ("Half done", "scikit-learn")


def test_a_release_is_outdated_once_its_training_changes(stored, monkeypatch):
    store = Store(StoragePaths.locate(stored))
    for name in release_settings.VERSIONS:
        made_with = store.result("release").manifest.versions.get(name, 1)
        monkeypatch.setitem(release_settings.VERSIONS, name, made_with)
    assert not store.status("release").outdated
    monkeypatch.setitem(release_settings.VERSIONS, "training step", 99)
    assert store.status("release").outdated == ("the training step",)


def test_the_paper_presets_keep_scikit_learns_forest():
    assert {Study(**preset(name)).forest for name in PRESETS} == {"scikit-learn"}


def flipped_bits(folder, count):
    """Damage one file after another, by one bit at a time, and put each back."""
    rng = np.random.default_rng(0)
    for path in sorted(folder.iterdir()):
        whole = path.read_bytes()
        for place in rng.integers(len(whole), size=count):
            changed = bytearray(whole)
            changed[place] ^= 1 << rng.integers(8)
            path.write_bytes(changed)
            yield path
        path.write_bytes(whole)


def test_a_flipped_bit_in_any_file_is_named(tmp_path):
    paths = StoragePaths.locate(shutil.copytree(HERE / "version-2", tmp_path / "home"))
    for path in flipped_bits(paths.results / "study", 4):
        with pytest.raises(InputError, match=path.name):
            open_result(path.parent)
    for path in flipped_bits(paths.tables, 40):
        with pytest.raises(InputError, match=path.name):
            open_table(path.stem, paths)


@pytest.mark.parametrize("file", ["scores.csv", "summary.csv", "tests.csv"])
@pytest.mark.parametrize(
    "cut", [lambda text: text[:-9], lambda text: text[: text.rindex(b"\n", 0, len(text) // 2) + 1]]
)
def test_a_csv_file_that_was_cut_short_is_named_even_without_a_checksum(stored, file, cut):
    path = stored / "results" / "study" / file
    path.write_bytes(cut(path.read_bytes()))
    with pytest.raises(InputError, match=file):
        load(path.parent)


def test_a_newer_or_damaged_result_gets_a_clear_error(stored):
    folder = stored / "results" / "study"
    (folder / "roc.parquet").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"roc\.parquet .* damaged"):
        load(folder)
    (folder / "study.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="newer LeakLab"):
        load(folder)


def test_a_zip_that_is_no_export():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("notes.txt", "hello")
    for content, message in ((b"junk", "not a zip"), (file.getvalue(), "no study.json")):
        with pytest.raises(InputError, match=message):
            read_archive(content)


def test_the_examples_are_small_and_drawable(store):
    assert {example.id for example in store.examples()} == set(EXAMPLES)
    assert all(outline(load(name)).charts for name in EXAMPLES)
    assert sum(path.stat().st_size for path in examples_dir().rglob("*")) < 10_000_000


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_found_by_its_settings(name, store):
    assert store.estimate(type(EXAMPLES[name])(**load(name).manifest.settings)).id == name
    assert not store.status(name).outdated
    assert store.estimate(EXAMPLES[name]).id == name
