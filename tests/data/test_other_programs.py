"""Files from Stata, SPSS, SAS and spreadsheets."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from leaklab import InputError
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from tests.data.samples import read, zipped
from tests.data.test_reading import assert_same, random_table

SURVEY = pd.DataFrame({"sex": [1, 2, 2, 1] * 10, "age": [*range(20, 96, 2), 999, 999]})
LABELS = {"sex": {1: "Male", 2: "Female"}}
AGES = [*range(20, 96, 2), np.nan, np.nan]


def assert_survey(path):
    dataset = read_dataset(path, DataSpec())
    assert list(dataset.frame["sex"][:2]) == ["Male", "Female"]
    np.testing.assert_array_equal(dataset.frame["age"], AGES)
    assert dataset.titles == {"age": "Age in years"}


@pytest.mark.parametrize("compress", [False, True])
def test_spss_labels_and_declared_missing_values(tmp_path, compress):
    pyreadstat.write_sav(
        SURVEY,
        path := tmp_path / "survey.sav",
        column_labels={"age": "Age in years"},
        variable_value_labels=LABELS | {"age": {999: "Refused"}},
        missing_ranges={"age": [999]},
        compress=compress,
    )
    assert_survey(path)


def test_stata_labels_and_lettered_missing_values(tmp_path):
    pyreadstat.write_dta(
        SURVEY.assign(age=[*AGES[:38], "a", "b"]),
        path := tmp_path / "survey.dta",
        column_labels={"age": "Age in years"},
        variable_value_labels=LABELS,
        missing_user_values={"age": ["a", "b"]},
    )
    assert_survey(path)


@pytest.mark.parametrize("kind", ["sav", "dta", "xport"])
def test_the_same_table_from_each_program_and_a_file_cut_short(tmp_path, kind):
    table, path = random_table(0), tmp_path / "table"
    getattr(pyreadstat, f"write_{kind}")(table, path)
    assert_same(read_dataset(path, DataSpec()), table)
    with pytest.raises(InputError, match=r"cannot be read.*damaged or incomplete"):
        read(path.read_bytes()[:400])


def test_the_fullest_sheet_is_read_unless_another_is_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        SURVEY.to_excel(book, sheet_name="Pilot", index=False)
        random_table(0).to_excel(book, sheet_name="Staff", index=False, startrow=2)
    assert_same(read_dataset(path, DataSpec()), random_table(0))
    assert read_dataset(path, DataSpec(sheet="Pilot")).frame.shape == SURVEY.shape
    with pytest.raises(InputError, match="Did you mean 'Pilot'"):
        read_dataset(path, DataSpec(sheet="Pilt"))


def test_an_opendocument_sheet():
    def row(*cells):
        written = (
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p>'
            if isinstance(cell, str)
            else f'<table:table-cell office:value-type="float" office:value="{cell}">'
            for cell in cells
        )
        ended = "".join(f"{cell}</table:table-cell>" for cell in written)
        return f"<table:table-row>{ended}</table:table-row>"

    rows = row("town", "pay") + "".join(row("ab"[k % 2], k + 0.125) for k in range(30))
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Staff">{rows}</table:table>',
    }
    frame = read(zipped(files), "staff.ods").frame
    assert frame.iloc[1].to_dict() == {"town": "b", "pay": 1.125} and len(frame) == 30
