"""An audit's tables as other tools write them. Each release holds every member, in disguise."""

import numpy as np
import pandas as pd
import pytest

from leaklab import Audit, InputError
from leaklab.data.sources import load_audit_tables
from tests.tables import ROLES, people

EPOCH = pd.Timestamp("1970-01-01")


def staff(seed):
    rng, frame = np.random.default_rng([seed, 1]), people(300, seed)
    return frame.assign(
        **{"hours-per-week": rng.integers(10, 60, 300), "union": rng.integers(0, 2, 300)},
        pay=rng.lognormal(10, 0.5, 300).round(2),
        bonus=np.where(rng.random(300) < 0.2, np.nan, rng.integers(1, 900, 300)),
        joined=pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, 300), "D"),
    )


TRAIN, HOLDOUT, FRESH = map(staff, range(3))
COPY = TRAIN.sample(frac=1, random_state=0, ignore_index=True)
DAYS = (COPY["joined"] - EPOCH).dt.days


@pytest.fixture
def read(paths, tmp_path):
    def read(synthetic, train=TRAIN, holdout=HOLDOUT, index=False, **settings):
        files = {"data": train, "holdout": holdout, "synthetic": synthetic}
        for part, frame in files.items():
            frame.to_csv(tmp_path / f"{part}.csv", index=index)
        written = {part: tmp_path / f"{part}.csv" for part in files}
        return load_audit_tables(Audit(**written, **ROLES | settings), paths)

    return read


def copied(tables):
    """The shares of members and of non-members who have a copy, in the columns that are usable."""
    used = [name not in tables.unusable for name in tables.table.schema.names]
    real, made = (
        pd.util.hash_pandas_object(pd.DataFrame(rows[:, used]), index=False)
        for rows in (tables.table.values, tables.synthetic)
    )
    found = real.isin(made)
    return found[: tables.training_size].mean(), found[tables.training_size :].mean()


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
    "thousands": (changed(pay=COPY["pay"] / 1000), "real scale"),
    "standardised": (changed(age=(COPY["age"] - 43) / 15), "real scale"),
    "true for 1": (changed(union=COPY["union"] == 1), "read as 1 and 0"),
    "true for yes": (changed(hired=COPY["hired"] == "yes"), "Yes and no"),
    "1 for yes": (changed(hired=(COPY["hired"] == "yes") * 1), "Yes and no"),
    "capitals": (changed(town=" " + COPY["town"].str.upper()), "Spellings matched"),
    "codes": (changed(town=pd.factorize(COPY["town"])[0]), "Codes read as the values"),
    "-999": (changed(bonus=COPY["bonus"].fillna(-999)), "-999 read as missing"),
    "R's names": (COPY.rename(columns=lambda name: name.replace("-", ".")), "'hours.per.week' as"),
    "names in capitals": (COPY.rename(columns=str.upper), "'AGE' as 'age'"),
    "another order": (COPY[COPY.columns[::-1]], ""),
    "an extra column": (changed(weight=1.5), ""),
}


@pytest.mark.parametrize("kind", RESPELLED)
def test_a_column_in_another_spelling_is_matched_with_a_note(read, kind):
    synthetic, note = RESPELLED[kind]
    tables = read(synthetic)
    assert copied(tables) == (1, 0) and not tables.unusable and not tables.table.voiding
    assert note in " ".join(tables.table.notes)


@pytest.mark.parametrize(
    ("synthetic", "reason"),
    [
        (changed(pay=np.nan), "'pay' is empty"),
        (COPY.drop(columns="pay"), "'pay' is absent"),
        (changed(pay="redacted"), "'pay' holds text"),
        (changed(pay=FRESH["pay"] * 1e36), "'pay' hardly overlaps"),
        (changed(pay=22_000), "'pay' has one value only"),
        (changed(town=FRESH["town"] + "shire"), "'town' has values that no real row has"),
        (COPY.drop(columns="hired"), "'hired' is absent"),
    ],
)
def test_a_broken_column_is_named_and_hides_no_copy(read, synthetic, reason):
    tables = read(synthetic)
    assert copied(tables) == (1, 0) and len(tables.unusable) == 1
    assert reason in tables.table.voiding[0]


def test_fresh_rows_are_left_as_they_are(read):
    tables = read(FRESH)
    assert copied(tables) == (0, 0) and not tables.unusable and not tables.table.voiding
    pay = tables.synthetic[:, tables.table.schema.names.index("pay")]
    assert list(pay) == list(FRESH["pay"])


def test_an_index_saved_after_a_split_is_left_out(read):
    places = np.random.default_rng(0).permutation(600)
    train, holdout = TRAIN.set_axis(places[:300]), HOLDOUT.set_axis(places[300:])
    tables = read(COPY, train, holdout, index=True)
    assert copied(tables) == (1, 0) and len(tables.table.schema.names) == TRAIN.shape[1]
    assert "Left out as the index" in " ".join(tables.table.notes)


def test_one_absurd_value_is_remarked_on_and_cannot_stretch_the_scale(read):
    tables = read(changed(age=[-5, 1e40, *COPY["age"][2:]]))
    assert copied(tables) == (298 / 300, 0)
    assert "below it in 1 row (down to -5)" in " ".join(tables.table.notes)
    assert tables.synthetic[:, 0].max() == 69 + 10 * (69 - 18)


def test_real_numbers_beyond_32_bits_are_refused_by_name(read):
    huge = [frame.assign(pay=frame["pay"] * 1e36) for frame in (COPY, TRAIN, HOLDOUT)]
    with pytest.raises(InputError, match="'pay' has numbers beyond 1e"):
        read(*huge)


def test_blanking_the_label_hides_no_row(read):
    tables = read(changed(hired=COPY["hired"].mask(COPY.index < 100)))
    assert len(tables.synthetic) == 300


@pytest.mark.parametrize(
    ("released", "counts"),
    [
        (lambda mail: {"email": mail[:300]}, (300, 0)),
        (lambda mail: {"email": mail[:300].str.upper()}, (300, 0)),
        (lambda mail: {"email": mail[600:]}, (0, 0)),
        (lambda mail: {"remark": "Write to " + mail[:300] + " about the next shift"}, (300, 0)),
        (lambda mail: {"email": mail[290:590]}, (10, 290)),
    ],
)
def test_real_identifiers_are_counted_wherever_they_stand(read, released, counts):
    mail = pd.Index([f"p{7 * k}@example.org" for k in range(900)])
    real = TRAIN.assign(email=mail[:300]), HOLDOUT.assign(email=mail[300:600])
    (found,) = read(FRESH.assign(**released(mail)), *real).identifiers
    assert (found.members_copied, found.non_members_copied) == counts


def test_rows_numbered_from_one_are_no_copied_identifiers(read):
    numbered = [frame.assign(id=range(1, 301)) for frame in (FRESH, TRAIN, HOLDOUT)]
    tables = read(*numbered)
    assert not tables.identifiers and not tables.table.voiding


def test_a_holdout_must_have_every_column_and_a_release_at_least_one(read):
    with pytest.raises(InputError, match="In the holdout table: There is no column 'pay'"):
        read(COPY, holdout=HOLDOUT.drop(columns="pay"))
    with pytest.raises(InputError, match="No column of the synthetic table can be compared"):
        read(pd.DataFrame({"x": np.linspace(-9, -8, 50), "y": "z"}))
