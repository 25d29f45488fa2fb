import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from leaklab import InputError, Study
from leaklab.data.sources import load_table, read_dataset
from leaklab.data.spec import DataSpec
from tests.data.samples import read, samples, summary, zipped
from tests.tables import ROLES, SHARED, coded, compute, mean, needs_shared, people

RECORDED = json.loads((Path(__file__).parent / "readings.json").read_text("utf-8"))
"""The kinds, values and notes that an earlier release gave for each sample."""


def test_files_are_read_as_they_were_recorded():
    files = samples()
    found = {name: summary(read(content)) for name, content in files.items()}
    assert found == {name: RECORDED[name] for name in files}


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(30, 80))
    amounts = rng.uniform(-9000, 90_000, rows).round(2)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, amounts),
            "city": rng.choice(["Zürich", "São Paulo", "Paris, TX", "Köln"], rows),
            "age": rng.integers(18, 60, rows).astype(float),
            "when": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "member": rng.choice(["Yes", "No"], rows),
        }
    )


def assert_same(dataset, table):
    assert list(dataset.kinds.values()) == [
        "numeric",
        "categorical",
        "numeric",
        "date",
        "categorical",
    ]
    found = dataset.frame.set_axis(table.columns, axis=1)
    np.testing.assert_array_equal(found[["amount", "age"]], table[["amount", "age"]])
    assert list(found["city"]) == list(table["city"]) and list(found["when"]) == list(table["when"])
    assert list(found["member"].str.lower()) == list(table["member"].str.lower())


def test_full_width_letters_are_a_spelling_but_raised_digits_are_not():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "yes")
    rows = ["Yes,m2", "Yes,m²", f"{wide},m2", "No,m²"] * 10
    frame = read("\n".join(["member,unit", *rows]).encode(), "t.csv").frame
    assert frame["member"].value_counts().to_dict() == {"Yes": 30, "No": 10}
    assert frame["unit"].value_counts().to_dict() == {"m2": 20, "m²": 20}


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    seed=some.integers(0, 10_000),
    delimiter=some.sampled_from(",;\t| "),
    encoding=some.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    missing=some.sampled_from(["?", "NA"]),
    dates=some.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%m.%d.%Y"]
    ),
    ending=some.sampled_from(["\n", "\r\n"]),
    packing=some.sampled_from(["", "gz", "zip"]),
    quirks=some.sets(
        some.sampled_from(["comma", "thousands", "headless", "title", "blanks", "padded", "case"])
    ),
)
def test_a_table_reads_back_however_it_was_saved(
    seed, delimiter, encoding, missing, dates, ending, packing, quirks
):
    table, file = random_table(seed), io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=ending)
    if "title" in quirks:
        file.write(f"Export{ending}{ending}")
    if "headless" not in quirks:
        writer.writerow(table.columns)
    for k, row in enumerate(table.itertuples()):
        amount = format(row.amount, ",.2f" if "thousands" in quirks else ".2f")
        amount = amount.translate(str.maketrans(",.", ".,")) if "comma" in quirks else amount
        member = row.member.lower() if "case" in quirks and k % 3 == 1 else row.member
        cells = [
            amount.replace("nan", missing),
            row.city,
            f"{row.age:g}",
            row.when.strftime(dates),
            member,
        ]
        writer.writerow([f" {cell} " for cell in cells] if "padded" in quirks else cells)
        file.write(ending * ("blanks" in quirks and k % 10 == 5))
    content = file.getvalue().encode(encoding)
    if packing == "zip":
        content = zipped({"t.csv": content})
    assert_same(
        read(
            gzip.compress(content) if packing == "gz" else content, f"t.csv.{packing}".rstrip(".")
        ),
        table,
    )


@pytest.mark.parametrize("seed", range(3))
def test_excel_parquet_arff_and_frames(seed):
    table, workbook = random_table(seed), io.BytesIO()
    table.to_excel(workbook, index=False, startrow=seed)
    arff = (
        "% a comment\n@relation t\n@attribute amount numeric\n"
        "@attribute city {'Zürich','São Paulo','Paris, TX','Köln'}\n@attribute age integer\n"
        "@attribute when date yyyy-MM-dd\n@attribute member {Yes,No}\n@data\n"
    ) + table.to_csv(header=False, index=False, quotechar="'", na_rep="?")
    assert_same(read(workbook.getvalue(), "t.xlsx"), table)
    assert_same(read(table.to_parquet(), "t.parquet"), table)
    assert_same(read(arff, "t.arff"), table)
    assert_same(read_dataset(table, DataSpec()), table)


def test_what_is_truly_ambiguous_is_asked_and_not_guessed():
    text = "price;day\n" + "".join(f"{k},{k}25;0{k}/02/2024\n" for k in range(1, 10))
    assert set(read(text).questions(["price", "day"])) == {"decimal", "date_order"}
    first = read(text, decimal="comma", date_order="day-first").frame.iloc[0]
    assert list(first) == [1.125, pd.Timestamp("2024-02-01")]
    first = read(text, decimal="point", date_order="month-first").frame.iloc[0]
    assert list(first) == [1125, pd.Timestamp("2024-01-02")]


def test_an_impossible_time_is_not_read_as_a_later_day():
    days = [f"2024-01-{day:02} 09:30" for day in range(1, 29)] * 5
    seen = read("seen,k\n" + "".join(f"{day},a\n" for day in [*days, "2024-01-01 99:99"])).frame
    assert seen["seen"].iloc[0] == pd.Timestamp("2024-01-01 09:30")
    assert pd.isna(seen["seen"].iloc[-1])


def test_duplicate_names_are_kept_apart_with_a_note():
    dataset = read("a,a,b\n" + "1,2,x\n3,4,y\n" * 5)
    assert len(dataset.kinds) == 3 and list(dataset.frame.iloc[0]) == [1, 2, "x"] and dataset.notes


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "empty"), (bytes(range(256)) * 9, "binary")]
)
def test_a_file_that_is_no_table(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_very_long_line_is_not_blamed_on_a_quotation_mark():
    with pytest.raises(InputError, match="line") as error:
        read(b"a,b\n1,2\n3," + b"x" * 100_000_000 + b"\n5,6\n")
    assert "quotation" not in str(error.value)
    with pytest.raises(InputError, match="Row 3 opens a quotation mark"):
        read('a,b\n1,2\n3,"4\n' + "5,6\n" * 50)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"t.csv": content})])
def test_a_small_archive_that_unpacks_to_too_much(pack, monkeypatch):
    monkeypatch.setattr("leaklab.data.dataset.MAX_BYTES", 1_000_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(pack(b"1,2\n" * 1_000_000))


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        ({"hired": "yes"}, {}, "only one class"),
        ({}, {"sensitive": "hired", "protected": "no"}, "cannot be both"),
        ({}, {"label": "hird"}, "Did you mean 'hired'"),
    ],
)
def test_bad_roles_get_one_message(change, roles, message):
    with pytest.raises(InputError, match=message) as error:
        coded(people(100).assign(**change), **roles)
    assert len(error.value.problems) == 1


def test_warnings_and_thresholds():
    frame = people(200).assign(paid=lambda rows: rows["hired"] == "yes")
    table = coded(frame, sensitive="age", protected="<25")
    assert table.sensitive.sum() == (frame["age"] < 25).sum()
    assert "'paid' all but gives away" in table.warnings[0] and "too few" in table.warnings[1]


def test_three_hundred_rows_work_without_adjustment(paths):
    result = compute(Study(data=people(300), **ROLES, attacks="mia"), paths)
    assert sorted(set(zip(result.scores["n"], result.scores["m"], strict=True))) == [
        (240, 240),
        (240, 4800),
    ]
    assert "stress test" in " ".join(result.manifest.notes)


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape", "roles", "positives"),
    [
        ("adult.data", (32_561, 15), ("column_15", ">50K", "column_10", "Female"), 7841),
        ("adult.test", (16_281, 15), ("column_15", ">50K.", "column_10", "Female"), 3846),
        ("bank.csv", (4521, 17), ("y", "yes", "marital", "single"), 521),
        ("student-mat.csv", (395, 33), ("G3", ">=10", "sex", "F"), 265),
        ("processed.cleveland.data", (303, 14), ("column_14", ">=1", "column_2", "0"), 139),
    ],
)
def test_classic_tables(paths, name, shape, roles, positives):
    path = SHARED / "classic" / name
    study = Study(data=path, **dict(zip(ROLES, roles, strict=True)), n=200, m=400, attacks="mia")
    dataset = read_dataset(path, DataSpec())
    assert dataset.frame.shape == shape and summary(dataset) == RECORDED[name]
    assert load_table(study, paths).labels.sum() == positives
    assert mean(compute(study, paths), "utility", generator="identity") > 0.52
