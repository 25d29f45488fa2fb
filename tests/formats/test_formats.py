"""What a release stored must open whole for ever. Never remake a `version-N` folder: add one."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from leaklab import InputError, Study, load
from leaklab.base.home import Home, examples_dir
from leaklab.data.sources import load_table
from leaklab.figures.export.archive import read_archive
from leaklab.figures.export.contents import contents
from leaklab.runs.results import FORMAT_VERSION
from leaklab.store.kinds import plan_work
from leaklab.store.store import Store
from leaklab.store.study_file import read_study
from scripts.make_examples import EXAMPLES
from tests.tables import coded, messy

HERE = Path(__file__).parent


@pytest.fixture(params=[1])
def stored(request, tmp_path):
    return Path(shutil.copytree(HERE / f"version-{request.param}", tmp_path / "stored"))


def test_saved_results_open_whole(stored):
    store = Store(Home.locate(stored))
    assert [entry.state for entry in store.entries()] == ["finished"] * 2
    study = store.result("study")
    assert len(study.scores.query("metric == 'mia'")) == 50
    assert {"compare", "roc", "losses", "groups"} <= {
        chart.name for chart in contents(study).charts
    }
    assert list(contents(store.result("release")).table.cells["Sees"]) == ["useful", "both"]


def test_a_study_file_and_its_imported_table_open_whole(stored):
    study = Study(**read_study(stored / "study.toml"))
    assert (study.name, study.n, study.m) == ("Format 1", (60,), (600,))
    table = load_table(study, Home.locate(stored))
    assert table.fingerprint == load(stored / "results" / "study").manifest.data["fingerprint"]
    np.testing.assert_array_equal(table.values, coded(messy(200)).values)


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
    assert all(contents(load(name)).charts for name in EXAMPLES)
    assert sum(path.stat().st_size for path in examples_dir().rglob("*")) < 10_000_000


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_complete_and_has_the_settings_that_remake_it(name, home):
    work, shipped = EXAMPLES[name], load(name).manifest
    assert shipped.complete and not shipped.failures
    assert shipped.settings == (plan_work(work, home).settings or work).model_dump(mode="json")
