"""Columns that can be taken for something else, and what the user's options do to them."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leaklab import InputError
from tests.data.samples import read, staff
from tests.tables import coded, people

RNG = np.random.default_rng(0)


def column(values, name="x", sep=",", **options):
    """The dataset of a CSV file with these values in one column, and that column."""
    frame = pd.DataFrame({"kind": np.resize(["a", "b"], len(values)), name: values})
    dataset = read(frame.to_csv(index=False, sep=sep), **options)
    return dataset, dataset.frame[name]


def notes(dataset):
    return " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("others", "is_code"),
    [
        (["EU", "APAC"], True),
        (["EMEA", "LATAM"], True),
        (["NO", "ZA", "US"], True),
        (["YES", "NO"], False),
        (["TRUE", "FALSE"], False),
        (["M", "F"], False),
        (["Oslo", "Bergen"], False),
    ],
)
def test_na_is_a_category_among_codes_and_always_with_exact_text(others, is_code):
    values = ["NA", "", *others] * 10
    assert (column(values)[1] == "NA").sum() == 10 * is_code
    exact = column(values, exact_text=True)[1]
    assert (exact == "NA").sum() == exact.isna().sum() == 10


def test_na_among_numbers_is_missing_even_with_exact_text():
    assert column(["NA", *map(str, range(30))], exact_text=True)[1].isna().sum() == 1


THOUSANDTHS = [f"{1 + k % 9}.{101 + 2 * k}" for k in range(60)]


@pytest.mark.parametrize(("sep", "decimal"), [(";", "point"), (",", "point"), (",", None)])
def test_one_odd_decimal_mark_is_named_and_changes_no_other_cell(sep, decimal):
    dataset, values = column([*THOUSANDTHS, "1,5"], sep=sep, decimal=decimal)
    assert list(values) == [*map(float, THOUSANDTHS), 1.5]
    assert "1 value written with a decimal comma" in notes(dataset)
    assert "data row 61" in notes(dataset)


@pytest.mark.parametrize("odd", ["1,5", "1.5"])
def test_one_cell_does_not_decide_an_ambiguous_column(odd):
    assert column([*THOUSANDTHS, odd], sep=";")[0].unsettled == {"x": "decimal"}


def test_a_stated_date_order_holds_or_is_refused():
    firsts = [f"01/{month:02d}/2020" for month in range(1, 13)] * 3
    dataset, values = column([*firsts, "31/12/2020"], date_order="month-first")
    assert values[1] == pd.Timestamp("2020-01-02") and "data row 37" in notes(dataset)
    with pytest.raises(InputError, match=r"--date-order month-first does not fit 'x'.*row 37"):
        column([*firsts, *["31/12/2020"] * 20], date_order="month-first")


def test_dates_with_dots_follow_the_stated_order_and_are_otherwise_day_first():
    assert column(["01.02.2020"] * 5)[1][0] == pd.Timestamp("2020-02-01")
    assert column(["01.02.2020"] * 5, date_order="month-first")[1][0] == pd.Timestamp("2020-01-02")
    days = pd.date_range("2020-01-01", periods=40)
    for order in (None, "month-first"):
        assert list(column(days.strftime("%m.%d.%Y"), date_order=order)[1]) == list(days)


def test_an_open_end_date_is_a_date():
    assert column(["31/12/9999", "13/01/2020"] * 5)[1][0].year == 9999


def test_a_hidden_sheet_is_read_only_when_it_is_named():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        staff()[:20].to_excel(book, sheet_name="Staff", index=False)
        staff().to_excel(book, sheet_name="Old", index=False)
        book.sheets["Old"].sheet_state = "hidden"
    dataset = read(file.getvalue())
    assert len(dataset.frame) == 20 and "hides 'Old'" in notes(dataset)
    assert dataset.other_sheets == ("Old",)
    assert len(read(file.getvalue(), sheet="Old").frame) == 40


def test_whole_numbers_that_parquet_holds_as_a_category_stay_one():
    frame, file = staff().astype({"age": "category"}), io.BytesIO()
    pq.write_table(pa.table({"age": pa.array(staff()["age"]).dictionary_encode()}), file)
    for content in (frame.to_parquet(), file.getvalue()):
        dataset = read(content)
        assert dataset.kinds["age"] == "categorical" and dataset.frame["age"][0] == "18"


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("width", [3, 5])
@pytest.mark.parametrize("index", [False, True])
def test_a_header_of_numbers_is_not_a_row(first, width, index):
    frame = staff().iloc[:, :width].set_axis(range(first, first + width), axis=1)
    dataset = read(frame.to_csv(index=index))
    assert len(dataset.frame) == 40 and list(dataset.kinds)[-1] == str(first + width - 1)


def test_a_first_row_that_may_be_a_header_or_a_ranking_is_asked_about():
    text = "1,2,3,4\n" + "2,1,4,3\n1,2,3,4\n4,3,2,1\n" * 10
    with pytest.raises(InputError, match="--header or --no-header"):
        read(text)
    assert [len(read(text, header=header).frame) for header in (True, False)] == [30, 31]


@pytest.mark.parametrize(
    ("name", "start", "remarked"),
    [("x", 43_831, True), ("born", 9_990, True), ("x", 20200101, True), ("salary", 43_831, False)],
)
def test_day_numbers_get_a_note_that_names_the_option(name, start, remarked):
    values = np.arange(60) % 25 + start
    dataset, _ = column(values, name)
    assert dataset.kinds[name] == "numeric" and ("--dates" in notes(dataset)) == remarked
    if start > 40_000:
        assert column(values, name, dates=name)[1][0] == pd.Timestamp("2020-01-01")


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p"])
def test_times_of_day_are_minutes_after_midnight_and_are_written_back(form):
    minutes = np.arange(0, 1440, 13)
    texts = list(pd.to_datetime(minutes, unit="m").strftime(form))
    dataset, values = column(texts)
    assert dataset.kinds["x"] == "numeric" and list(values) == list(minutes)
    assert [dataset.forms["x"].number(value) for value in values] == texts


def test_a_time_of_day_takes_a_threshold():
    times = [f"{k % 24:02d}:30" for k in range(240)]
    table = coded(people(240).assign(start=times), sensitive="start", protected="<06:00")
    assert table.sensitive.sum() == 60
    assert table.schema.attribute.categories == (">= 06:00", "< 06:00")


PHONES = RNG.integers(20_000_000, 99_999_999, 300)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", PHONES),
        ("x", np.repeat(PHONES[:75], 4)),
        ("x", np.where(np.arange(300) % 10, np.nan, PHONES)),
        ("x", np.where(np.arange(300) % 3, -1, PHONES)),
        ("x", RNG.choice([41, 45, 90, 92, 99], 300) * 10**6 + PHONES % 10**6),
        ("x", RNG.integers(0, 10**9, 300)),
        ("x", np.where(np.arange(300) % 2, PHONES + 4_700_000_000, PHONES + 46_700_000_000)),
        ("x", PHONES * 10**7 + 4 * 10**15 + PHONES % 9973),
        ("x", [f"0{phone}" for phone in np.repeat(PHONES[:75], 4)]),
        ("x", [f"+47 {phone}" for phone in np.repeat(PHONES[:75], 4)]),
        ("x", [f"p{k}@example.org" if k < 12 else "none" for k in range(300)]),
        ("Home phone", PHONES // 100),
    ],
)
def test_identifiers_are_recognised_however_they_are_stored(name, values):
    assert column(values, name)[0].kinds[name] == "identifier"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", PHONES),
        ("card_balance", PHONES // 100),
        ("x", PHONES // 100),
        ("x", PHONES * 1e31),
        ("x", [f"${phone:,}" for phone in PHONES]),
        ("x", PHONES // 1000 * 1000),
        ("x", RNG.lognormal(17.3, 0.4, 300).round()),
        ("x", RNG.lognormal(11, 0.6, 300).round() + 3e9),
        ("x", RNG.integers(18, 90, 300) + 3 * 10**9),
        ("x", np.repeat(RNG.integers(1.5e9, 1.7e9, 150), 2)),
    ],
)
def test_large_amounts_are_not_identifiers(name, values):
    assert column(values, name)[0].kinds[name] == "numeric"


@pytest.mark.parametrize("options", [{}, {"numeric": "x"}, {"categorical": "x"}])
@pytest.mark.parametrize("low", [2**53, 2**62, -(2**60), 2**53 - 40, 10**15])
def test_long_whole_numbers_stay_distinct(low, options):
    numbers = [low + k % 30 for k in range(90)]
    parquet = read(pd.DataFrame({"x": numbers}).to_parquet(), **options)
    for dataset in (column(numbers, **options)[0], parquet):
        values = dataset.frame["x"]
        if dataset.kinds["x"] == "numeric":
            values = values.map(dataset.forms["x"].number)
        assert list(values) == [str(number) for number in numbers]


@pytest.mark.parametrize(
    "texts",
    [
        ["1.25e-17", "3e-17", "-4.5e-18"],
        ["1.250E-17", "3.000E-17", "0.000E+00"],
        ["0.5", "5.551115123125783e-17", "0.0", "1e-05"],
        ["0.0000000000000000125", "0.00000000000000003"],
    ],
)
def test_tiny_numbers_are_written_as_the_source_wrote_them(texts):
    dataset, values = column(texts * 5)
    assert [dataset.forms["x"].number(value) for value in values] == texts * 5


def test_text_that_is_not_a_number_is_kept_aside_and_out_of_the_notes():
    dataset, _ = column([*range(30), 3, 4, 5, 6, "Ann Lee"])
    assert dataset.unread == {"x": ["Ann Lee"]} and "Ann" not in notes(dataset)
