"""An audit's tables as other tools write them. Each release holds every member, in disguise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab import InputError
from leaklab.data.matching.tables import code_audit_tables
from leaklab.data.reading.files import Upload
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from tests.data.matching.staff import COPY, FRESH, HOLDOUT, TRAIN, copied, ledger, read

EPOCH = pd.Timestamp("1970-01-01")
DAYS = (COPY["joined"] - EPOCH).dt.days


def changed(**columns):
    return COPY.assign(**columns)


RESPELLED = {
    "R's days": (changed(joined=DAYS), "days since 1970"),
    "a spreadsheet's days": (changed(joined=DAYS + 25_569), "a spreadsheet's days"),
    "Stata's days": (changed(joined=DAYS + 3_653), "days since 1960"),
    "seconds": (changed(joined=DAYS * 86_400), "seconds since 1970"),
    "nanoseconds": (changed(joined=DAYS * 86_400 * 10**9), "nanoseconds since 1970"),
    "compact dates": (changed(joined=COPY["joined"].dt.strftime("%Y%m%d")), "20240131"),
    "American dates": (changed(joined=COPY["joined"].dt.strftime("%m/%d/%Y")), ""),
    "midnights": (changed(joined=COPY["joined"].dt.strftime("%Y-%m-%dT00:00:00Z")), ""),
    "32 bits": (changed(pay=COPY["pay"].astype("float32").astype(float)), "32 bits"),
    "rounded": (changed(pay=COPY["pay"].round(-2)), "rounded to the nearest 100"),
    "age bands": (changed(age=COPY["age"] // 5 * 5), "rounded to the nearest 5 below"),
    "cut decimals": (changed(pay=np.floor(COPY["pay"])), "rounded to the nearest 1 below"),
    "thousands": (changed(pay=COPY["pay"] / 1000), "shifted or scaled"),
    "standardised": (changed(age=(COPY["age"] - 43) / 15), "shifted or scaled"),
    "some in thousands": (pd.concat([changed(pay=COPY["pay"] / 1000)] * 2), "real scale"),
    "true for 1": (changed(union=COPY["union"] == 1), "read as 1 and 0"),
    "true for yes": (changed(hired=COPY["hired"] == "yes"), "Yes and no"),
    "1 for yes": (changed(hired=(COPY["hired"] == "yes") * 1), "Yes and no"),
    "capitals": (changed(town=" " + COPY["town"].str.upper()), "Spellings matched"),
    "codes": (changed(town=pd.factorize(COPY["town"])[0]), "Codes replaced by the real values"),
    "-999": (changed(bonus=COPY["bonus"].fillna(-999)), "-999 read as missing"),
    "R's names": (COPY.rename(columns=lambda name: name.replace("-", ".")), "'hours.per.week' as"),
    "names in capitals": (COPY.rename(columns=str.upper), "'AGE' as 'age'"),
    "another order": (COPY[COPY.columns[::-1]], ""),
    "an extra column": (changed(weight=1.5), ""),
}
PLAIN = read(COPY)


@pytest.mark.parametrize("kind", RESPELLED)
def test_a_column_in_another_spelling_is_matched_with_a_note(kind):
    synthetic, note = RESPELLED[kind]
    tables = read(synthetic)
    assert copied(tables) == (1, 0) and not tables.unusable and not tables.table.critical_warnings
    assert note in " ".join(tables.table.notes)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.data())
def test_any_mix_of_spellings_and_orders_gives_the_same_coded_rows(data):
    synthetic = COPY.copy()
    kinds = ["R's days", "American dates", "32 bits", "true for 1", "1 for yes", "capitals", "-999"]
    for kind in data.draw(st.lists(st.sampled_from(kinds), unique=True)):
        respelled = RESPELLED[kind][0]
        synthetic = synthetic.assign(
            **{n: v for n, v in respelled.items() if not v.equals(COPY[n])}
        )
    synthetic = synthetic[data.draw(st.permutations(list(synthetic)))]
    synthetic = synthetic.rename(columns=data.draw(st.sampled_from([str, str.upper, str.title])))
    tables = read(synthetic)
    np.testing.assert_array_equal(tables.synthetic, PLAIN.synthetic)
    assert {entry.status for entry in tables.ledger} == {"compared"}


@pytest.mark.parametrize(
    ("synthetic", "column", "status", "note"),
    [
        (changed(pay=np.nan), "pay", "cleared", "is empty"),
        (changed(pay="redacted"), "pay", "cleared", "is the same in every row"),
        (changed(pay=22_000), "pay", "cleared", "is the same in every row"),
        (COPY.drop(columns="pay"), "pay", "absent", "is not in the release"),
        (COPY.drop(columns="hired"), "hired", "absent", "is not in the release"),
        (changed(pay=FRESH["town"]), "pay", "unexamined", "holds text"),
        (changed(pay=FRESH["pay"] * 1e36), "pay", "unexamined", "hardly overlaps"),
        (changed(town=FRESH["town"] + "shire"), "town", "unexamined", "that no real row has"),
    ],
)
def test_a_broken_column_is_named_and_hides_no_copy(synthetic, column, status, note):
    tables = read(synthetic)
    assert copied(tables) == (1, 0) and list(tables.unusable) == [column]
    assert ledger(tables)[column].status == status and note in ledger(tables)[column].note


def test_the_ledger_accounts_for_every_released_column():
    real = [frame.assign(planet="earth", moon="ours") for frame in (TRAIN, HOLDOUT)]
    extra = {
        "row": range(300),
        "tool": "v2",
        "risk": FRESH["age"] * 0.37,
        "years": FRESH["age"] - 18,
    }
    released = FRESH.assign(planet="earth", moon=FRESH["town"], **extra)
    tables = read(released, *real, drop="pay")
    statuses = {entry.column: entry.status for entry in tables.ledger}
    assert statuses == dict.fromkeys(FRESH, "compared") | {
        **dict.fromkeys(["planet", "row", "tool"], "cleared"),
        **dict.fromkeys(["pay", "moon", "risk", "years"], "unexamined"),
    }


def test_columns_that_were_changed_throughout_are_named():
    moved = {"pay": (COPY["pay"] * 1.1).round(2), "joined": COPY["joined"] + pd.Timedelta(days=9)}
    tables = read(changed(**moved, age=COPY["age"] // 5 * 5, town=FRESH["town"] + "shire"))
    assert copied(tables) == (1, 0) and tables.changed == ["age", "joined", "pay", "town"]
    assert not PLAIN.changed and not read(FRESH.assign(age=FRESH["age"] + 2)).changed


def test_fresh_rows_are_left_as_they_are():
    tables = read(FRESH)
    assert copied(tables) == (0, 0) and not tables.unusable and not tables.table.critical_warnings
    pay = tables.synthetic[:, tables.table.schema.names.index("pay")]
    assert list(pay) == list(FRESH["pay"])


def test_an_index_saved_after_a_split_is_left_out():
    places = np.random.default_rng(0).permutation(600)
    train, holdout = TRAIN.set_axis(places[:300]), HOLDOUT.set_axis(places[300:])
    tables = read(COPY, train, holdout, index=True)
    assert copied(tables) == (1, 0) and len(tables.table.schema.names) == TRAIN.shape[1]
    assert "Left out as the index" in " ".join(tables.table.notes)


def test_one_absurd_value_is_remarked_on_and_cannot_stretch_the_scale():
    tables = read(changed(age=[-5, 1e40, *COPY["age"][2:]]))
    assert copied(tables) == (298 / 300, 0)
    assert "below it in 1 row, and above it in 1 row." in " ".join(tables.table.notes)
    assert tables.synthetic[:, tables.table.schema.names.index("age")].max() == 69 + 10 * (69 - 18)


def test_real_numbers_beyond_32_bits_hide_no_copy():
    tables = read(*(frame.assign(pay=frame["pay"] * 1e38) for frame in (COPY, TRAIN, HOLDOUT)))
    assert copied(tables) == (1, 0) and not tables.unusable
    assert "in units of 1e+40" in " ".join(tables.table.notes)


def test_a_workbook_with_the_real_rows_on_another_sheet_cannot_pass(tmp_path):
    with pd.ExcelWriter(tmp_path / "release.xlsx") as book:
        FRESH.to_excel(book, sheet_name="synthetic", index=False)
        TRAIN[:50].to_excel(book, sheet_name="scratch", index=False)
    datasets = (read_dataset(one, DataSpec()) for one in (TRAIN, tmp_path / "release.xlsx"))
    assert (
        "also holds 'scratch'"
        in code_audit_tables(DataSpec(), *datasets).table.critical_warnings[0]
    )


def test_a_holdout_must_have_every_column_and_a_release_at_least_one():
    with pytest.raises(InputError, match="In the holdout table: There is no column 'pay'"):
        read(COPY, holdout=HOLDOUT.drop(columns="pay"))
    with pytest.raises(InputError, match="No column of the synthetic table can be compared"):
        read(pd.DataFrame({"x": np.linspace(-9, -8, 50), "y": "z"}))


@pytest.mark.parametrize("origin", [1e6, 3e9])
def test_a_columns_origin_makes_no_fresh_number_a_real_one(origin):
    rng = np.random.default_rng(0)
    train, holdout, fresh = (
        frame.assign(pay=(origin + rng.normal(0, origin**0.5 / 10, 300)).round(4))
        for frame in (TRAIN, HOLDOUT, FRESH)
    )
    tables = read(fresh, train, holdout)
    pay = tables.table.schema.names.index("pay")
    assert not np.isin(tables.synthetic[:, pay], tables.table.values[:, pay]).any()
    assert not tables.table.critical_warnings


def test_a_release_with_no_rows_is_refused():
    for source in (COPY[:0], Upload("release.parquet", COPY[:0].to_parquet())):
        with pytest.raises(InputError, match="has column names but no rows"):
            read_dataset(source, DataSpec())


@pytest.mark.parametrize(("real", "written"), [(("", 0), ("V", 1)), (("X", 1), ("X", 0))])
def test_columns_counted_from_0_match_those_counted_from_1(real, written):
    def numbered(frame, prefix, first):
        return frame.set_axis([f"{prefix}{first + k}" for k in range(frame.shape[1])], axis=1)

    frames = numbered(COPY, *written), numbered(TRAIN, *real), numbered(HOLDOUT, *real)
    tables = read(*frames, roles={})
    assert copied(tables) == (1, 0) and {one.status for one in tables.ledger} == {"compared"}


@pytest.mark.parametrize(
    ("origin", "saved"), [(10, lambda v: v.astype("float32")), (1e4, lambda v: v * (1 + 1e-15))]
)
def test_a_single_copy_survives_the_loss_of_its_last_digits(origin, saved):
    train, holdout, made = (
        pd.DataFrame(np.random.default_rng(k).normal(origin, 1, (1000, 8))) for k in range(3)
    )
    made.iloc[0] = train.iloc[0]
    datasets = (read_dataset(frame, DataSpec()) for frame in (train, saved(made), holdout))
    assert copied(code_audit_tables(DataSpec(), *datasets)) == (1 / 1000, 0)


@pytest.mark.parametrize("rows", [20, 120])
def test_many_values_that_cannot_be_read_rule_out_a_pass(rows):
    def warnings(texts):
        return read(FRESH.assign(pay=[*texts, *FRESH["pay"][rows:]])).table.critical_warnings

    assert f"'pay' has {rows} different" in warnings(f"{v} USD" for v in COPY["pay"][:rows])[0]
    assert not warnings(["refused", "90000+"] * (rows // 2))


def test_an_empty_released_row_is_not_a_copy_of_an_empty_real_one():
    tables = read(FRESH.reindex(range(310)), TRAIN.reindex(range(301)), index=True)
    assert copied(tables) == (0, 0) and len(tables.synthetic) == 300
    assert "Skipped 10 rows with no values" in " ".join(tables.table.notes)


@pytest.mark.parametrize(("unit", "words"), [("D", "days"), ("h", "hours"), ("min", "minutes")])
def test_timestamps_that_were_cut_short_are_matched(unit, words):
    copy, *real = (
        frame.assign(joined=frame["joined"] + pd.to_timedelta(frame["pay"].round(), "s"))
        for frame in (COPY, TRAIN, HOLDOUT)
    )
    tables = read(copy.assign(joined=copy["joined"].dt.floor(unit)), *real)
    assert copied(tables) == (1, 0) and f"whole {words}" in " ".join(tables.table.notes)


@pytest.mark.parametrize("side", [0, 1])
def test_rounding_in_one_real_table_does_not_tell_members_from_others(side):
    real = [TRAIN, HOLDOUT]
    real[side] = real[side].assign(pay=real[side]["pay"].round(-2))
    table = read(FRESH, *real).table
    assert not (table.values[:, table.schema.names.index("pay")] % 100).any()
    assert "'pay' rounded to the nearest 100" in table.critical_warnings[0]


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
@pytest.mark.parametrize(("real_first", "first"), [(1, 0), (0, 1)])
def test_answers_counted_from_another_number_hide_no_copy(kind, real_first, first):
    train, holdout, fresh = (
        pd.DataFrame(np.random.default_rng(k).binomial(4, 0.5, (300, 16))).add_prefix("q")
        for k in range(3)
    )
    real, settings = (train + real_first, holdout + real_first), {kind: list(train), "roles": {}}
    assert copied(read(pd.concat([train[:150], fresh]) + first, *real, **settings)) == (0.5, 0)
    assert not read(fresh + real_first, *real, **settings).changed
    in_any_order = (fresh + real_first).assign(q0=(fresh["q0"] + 3 + first) % 5 + first)
    assert list(read(in_any_order, *real, **settings).unusable) == ["q0"]
