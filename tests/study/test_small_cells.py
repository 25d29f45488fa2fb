"""Nothing that is saved, shown or exported of a user's table describes fewer than ten people."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import leaklab
from leaklab import Audit, Study
from leaklab.data.inspection import columns_table, first_rows, inspect_table
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from leaklab.report.outline import outline
from leaklab.report.selection import select
from leaklab.storage.folders import save_result
from leaklab.storage.migrations import open_result
from leaklab.storage.result_files import result_files
from leaklab.study.small_cells import pool_small_cells, shown_cells
from tests.tables import compute, people

MARKERS = re.compile(r"(?i)zebra|98,?765,?432|7,?654,?321\b|1871")
ROLES = {"label": "hired", "sensitive": "group"}
OLD = Path(__file__).parents[1] / "formats" / "version-2"


def planted(rows=400, seed=0):
    """People, a few of whom have a value of their own in every kind of column."""
    rng, frame = np.random.default_rng(seed), people(rows, seed).astype(object)
    frame["group"] = rng.choice(["a", "b", "c"], rows)
    frame["job"] = rng.choice(["cook", "clerk", "nurse", "pilot"], rows, p=[0.5, 0.3, 0.15, 0.05])
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    frame["joined"] = days.strftime("%Y-%m-%d")
    frame["mail"] = [f"zebra{seed}.{k}@example.org" for k in range(rows)]
    frame.loc[:4, "job"], frame.loc[5:13, "town"] = "zebra job", "zebra town"
    frame.loc[14:19, "group"], frame.loc[20, "joined"] = "zebra group", "1871-03-04"
    frame.loc[21:24, "age"] = [98_765_432, -7_654_321, "zebra text", None]
    return frame


def everything(result):
    """Every saved file, with Parquet as text, and all that a report says and draws."""
    files = result_files(result)
    texts = [
        pd.read_parquet(io.BytesIO(content)).round(4).to_csv() if name.endswith("parquet") else ""
        for name, content in files.items()
    ]
    manifest = result.manifest.model_dump_json(include={"data", "notes", "warnings", "verdict"})
    texts += [re.sub(r"[0-9a-f]{10,}", "", manifest), repr(outline(select(result)))]
    return re.sub(r"\.\d+", "", " ".join(texts))


def assert_large_cells(result):
    n = result.summary.groupby("arm")["n"].first().astype(float)
    for name in ("columns", "pair_cells"):
        rows = result.frames[name]
        assert len(rows) and (rows["real"] * rows["arm"].map(n)).min() > 9.99
    totals = result.frames["columns"].groupby(["arm", "column"])[["real", "synthetic"]].sum()
    np.testing.assert_allclose(totals, 1)


@pytest.mark.filterwarnings("ignore:The smallest class")
def test_a_saved_study_holds_no_marker_and_its_scores_use_every_row(tmp_path):
    study = Study(data=planted(), **ROLES, n=200, m=200, attacks=("mia", "aia"))
    saved = leaklab.run(study, cache=tmp_path, jobs=1, progress=False)
    assert not MARKERS.findall(everything(saved))
    assert_large_cells(saved)
    assert saved.manifest.data["rows"] == 400
    assert pool_small_cells(saved) is saved
    jobs = saved.frames["columns"].query("column == 'job'")["value"]
    assert set(jobs) == {"clerk", "cook", "nurse", "(all others)"}
    assert len(set(saved.frames["groups"]["group"])) == 2
    named = saved.frames["columns"].query("column == 'group'")["value"]
    exposed = saved.frames["exposure"]["name"].str.removeprefix("group: ")
    assert set(exposed) == {*named, "hired: yes", "hired: no"} - {"(all others)"}
    losses = saved.frames["losses"]
    assert not (losses["members"] + losses["non_members"]).between(1, 9).any()


def test_an_audit_of_copies_holds_no_marker(paths):
    train = planted(300).drop(columns="mail")
    audit = Audit(data=train, holdout=planted(300, 1).drop(columns="mail")[25:], synthetic=train)
    result = pool_small_cells(whole := compute(audit, paths))
    pd.testing.assert_frame_equal(result.scores, whole.scores)
    assert not MARKERS.findall(everything(result)) and result.verdict["verdict"] == "fail"
    assert_large_cells(result)


def test_people_are_counted_and_not_rows_and_a_tiny_class_is_not_named(paths):
    frame = people(150).assign(who=range(150))
    frame["group"] = ["zebra group"] * 7 + ["a"] * 143
    frame.loc[:11, "town"] = "isle"
    frame = pd.concat([frame, *[frame[:1].assign(age=90, town="isle")] * 60])
    study = Study(data=frame, **ROLES, person="who", n=60, m=60, attacks="mia", generators=())
    result = pool_small_cells(compute(study, paths))
    assert not MARKERS.findall(everything(result))
    assert "isle" not in set(result.frames["columns"]["value"])
    assert all(result.frames[name]["people"].min() > 9.99 for name in ("columns", "pair_cells"))
    assert result.manifest.data["protected_share"] is None
    assert "protected_share" not in set(result.scores["metric"])


def test_an_earlier_result_opens_whole_and_is_pooled_to_be_shown_or_saved(tmp_path):
    old = open_result(OLD / "results" / "study").amend(
        warnings=["Only 6 people have 'zebra' for 'group'. That is too few for this."],
        notes=["In 'group', 'zebra' counts as protected (--protected chooses otherwise)."],
    )
    assert old.frames["pair_cells"]["real"].min() * old.summary["n"].max() < 10
    (shown,) = select(old).originals
    assert not MARKERS.findall(everything(shown))
    assert_large_cells(shown)
    save_result(old, tmp_path / "copy")
    assert_large_cells(open_result(tmp_path / "copy"))


def test_the_data_page_and_inspect_name_no_marker_and_no_extreme():
    dataset = read_dataset(planted(), DataSpec())
    table = columns_table(dataset).set_index("Column")
    reports = [
        inspect_table(dataset, DataSpec(label=c, sensitive="group")) for c in ("hired", "age")
    ]
    assert not MARKERS.findall(table.to_csv() + json.dumps(reports))
    assert list(table.loc["age"]) == ["numeric", "under 10", "54", "mostly 20 to 60"]
    assert list(first_rows(dataset, 25)["age"][21:]) == ["98765432", "-7654321", "", ""]
    assert table.loc["joined", "Values"] == "mostly 2020 to 2022"
    assert table.loc["job", "Values"] == "cook, clerk, nurse, pilot, ..."


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(seed=some.integers(0, 10**6), height=some.integers(2, 6), width=some.integers(2, 6))
def test_no_totals_give_back_a_hidden_cell(seed, height, width):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 2, 7, 12, 40, 90], (height, width), p=[0.1, 0.1, 0.1, 0.2, 0.2, 0.3])
    shown = shown_cells(counts.astype(float))
    assert (counts[shown] >= 10).all()
    if not shown.any():
        return
    down, across = np.nonzero((counts > 0) & ~shown)
    totals = np.hstack([np.eye(height)[down], np.eye(width)[across]]).T
    assert not any(0 < total < 10 for total in totals @ counts[down, across])
    for cell in np.eye(len(down)):
        assert np.linalg.matrix_rank(np.vstack([totals, cell])) > np.linalg.matrix_rank(totals)


@pytest.mark.parametrize("small", [0, 3])
def test_no_more_cells_are_hidden_than_needed(small):
    counts = np.array([[small, 20, 50], [30, 15, 60], [70, 80, 90.0]])
    assert shown_cells(counts).sum() == (5 if small else 8)


def test_a_study_of_very_few_members_still_has_a_report(paths):
    study = Study(data=planted(), **ROLES, n=12, m=12, attacks=("mia", "aia"), generators=())
    result = pool_small_cells(compute(study.replace(protected="a"), paths))
    assert not MARKERS.findall(everything(result)) and pool_small_cells(result) is result
    assert (result.frames["columns"]["real"] * 12).min() > 9.99
