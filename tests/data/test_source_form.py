"""Real rows, coded and written out again, are the source's own."""

import io

import numpy as np
import pandas as pd
import pytest

from leaklab import Audit
from leaklab.data.schema import distinct
from leaklab.data.sources import load_audit_tables, load_source_format, pin
from leaklab.data.spec import DataSpec
from leaklab.report.export.people import table_file
from leaklab.storage.records import SyntheticTable
from tests.tables import SHARED, needs_shared

ROWS = range(60)
WRITTEN = pd.DataFrame(
    {
        "mark": [str(k % 21) for k in ROWS],
        "postcode": [f"0{1200 + k % 7}" for k in ROWS],
        "price": [f"{k * 1.25:.2f}".replace(".", ",") for k in ROWS],
        "seen": [f"{1 + k % 28:02d}.03.2021" for k in ROWS],
        "start": [f"{k % 24:02d}:{k:02d}" for k in ROWS],
        "mass": [f"{1 + k % 9},{k:02d}E-17" for k in ROWS],
        "tick": [str(2**60 + k % 30) for k in ROWS],
        "sign": [("-", "+", "", "o")[k % 4] for k in ROWS],
        "status": [("single", "married", "divorced")[k % 3] for k in ROWS],
    }
)


def handed_on(path, paths, **roles):
    form = load_source_format(pin(DataSpec(data=path, **roles), paths), paths)
    return SyntheticTable(form.coded.table.values, form)


@pytest.fixture
def path(tmp_path):
    WRITTEN.to_csv(tmp_path / "shop.csv", sep=";", index=False, lineterminator="\r\n")
    return tmp_path / "shop.csv"


def test_a_csv_file_comes_back_byte_for_byte(paths, path):
    table = handed_on(path, paths, label="mark", sensitive="status")
    assert table_file(table, "csv") == path.read_bytes() and not table.remarks


def test_parquet_and_excel_have_types_and_keep_text_as_text(paths, path):
    table = handed_on(path, paths, label="mark")
    parquet = pd.read_parquet(io.BytesIO(table_file(table, "parquet")))
    excel = pd.read_excel(io.BytesIO(table_file(table, "xlsx")), dtype=object)
    for frame in (parquet, excel):
        row = list(frame.drop(columns=["mass", "tick"]).iloc[4])
        assert row == [4, "01204", 5, pd.Timestamp("2021-03-05"), "04:04", "-", "married"]
    assert parquet["tick"][1] == 2**60 + 1


def test_what_was_made_binary_or_left_out_is_said(paths, path):
    roles = {"label": "mark", "positive": ">=10", "sensitive": "status", "protected": "divorced"}
    remarks = handed_on(path, paths, **roles, drop="seen").remarks
    assert [remark[:24] for remark in remarks] == [
        "'status' was made binary",
        "'mark' was made binary, ",
        "Left out, as no generato",
    ]


def test_a_parquet_files_types_come_back(paths, tmp_path):
    source = pd.DataFrame(
        {
            "small": np.arange(60, dtype="int8") % 9,
            "share": (np.arange(60) / 7).astype("float32"),
            "flag": np.arange(60) % 2 == 0,
            "visits": pd.array([None, 1, 2] * 20, dtype="Int64"),
        }
    )
    source.to_parquet(path := tmp_path / "typed.parquet")
    pd.testing.assert_frame_equal(handed_on(path, paths, label="flag").typed(), source)


@needs_shared
@pytest.mark.parametrize(
    ("name", "label", "sensitive"), [("bank.csv", "y", "marital"), ("student-mat.csv", "G3", "sex")]
)
def test_classic_tables_come_back(paths, name, label, sensitive):
    table = handed_on(path := SHARED / "classic" / name, paths, label=label, sensitive=sensitive)
    pd.testing.assert_frame_equal(table.text(), pd.read_csv(path, sep=";", dtype=str))


def test_phone_numbers_reach_no_generator_and_no_download(paths, tmp_path):
    phones = np.random.default_rng(0).integers(20_000_000, 99_999_999, 60)
    WRITTEN.assign(contact=phones).to_csv(path := tmp_path / "t.csv", sep=";", index=False)
    table = handed_on(path, paths, label="mark")
    assert list(table.text()) == list(WRITTEN) and "'contact'" in table.remarks[-1]


def test_an_audits_tables_are_read_alike_however_each_was_written(paths, tmp_path):
    rows = pd.DataFrame({"tick": [2**60 + k % 50 * 7 for k in range(100)], "kind": ["a", "b"] * 50})
    rows["weight"] = [(1001 + 5 * k) / 1000 + k % 2 / 1000 * 4 for k in range(100)]
    rows.to_csv(train := tmp_path / "train.csv", sep=";", decimal=",", index=False)
    rows[rows["tick"] > 2**60 + 100].to_csv(synthetic := tmp_path / "made.csv", index=False)
    audit = Audit(data=train, synthetic=synthetic, decimal="comma")
    tables = load_audit_tables(pin(audit, paths), paths)
    both = np.concatenate([tables.table.values, tables.synthetic])
    assert not tables.unusable and len(distinct(both)[0]) == len(distinct(tables.table.values)[0])
