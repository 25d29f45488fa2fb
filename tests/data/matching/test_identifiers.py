"""Real identifiers are found as a person would recognise them, and coincidences are not."""

import base64
import hashlib
import string
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab.data.matching.recognition import is_counter, released_keys, spellings, words_of
from leaklab.data.matching.tables import code_audit_tables
from leaklab.data.reading.files import Upload
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec
from tests.data.matching.staff import ledger, read, staff

TRAIN, HOLDOUT, FRESH = (staff(seed)[["age", "town", "pay"]] for seed in range(3))
RNG = np.random.default_rng(0)


def words(count, length=7):
    return pd.Series(map("".join, RNG.choice(list(string.ascii_lowercase), (count, length))))


def drawn(pool, count=900):
    """As names and words are: a few are common, and most are rare."""
    shares = 1 / np.arange(3, len(pool) + 3)
    return pd.Series(RNG.choice(pool, count, p=shares / shares.sum()))


FIRST, LAST, VOCABULARY = words(900, 5), words(900), words(2000, 5)
REAL = {
    "name": FIRST.str.title() + " " + LAST.str.title(),
    "common name": drawn(FIRST[:150]) + " " + drawn(LAST),
    "email": FIRST + "." + LAST + "@example.org",
    "card": pd.Series(RNG.integers(4 * 10**15, 5 * 10**15, 900)),
    "account": pd.Series(RNG.integers(10**18, 9 * 10**18, 900)),
    "phone": pd.Series([f"0{a} {b}" for a, b in RNG.integers([7000, 1e5], [8000, 1e6], (900, 2))]),
    "code": pd.Series(RNG.choice(np.arange(10_000, 99_999), 900, replace=False)),
    "note": pd.Series([" ".join(drawn(VOCABULARY, 14)) for _ in range(900)]),
    "Chinese name": FIRST.map(lambda text: "".join(chr(0x4E00 + ord(c)) for c in text[:4])),
}


def found(kind, released, column="id", holdout=True):
    values = REAL[kind].to_numpy()
    train, others = TRAIN.assign(id=values[:300]), HOLDOUT.assign(id=values[300:600])
    synthetic = FRESH.assign(**{column: np.asarray(released)})
    return read(synthetic, train, others if holdout else None, roles={}).identifiers


DISGUISES = {
    "a title": ("name", lambda v: "Dr " + v),
    "a title with no space": ("Chinese name", lambda v: v + "先生"),
    "surname first": ("name", lambda v: v.str.split().str[::-1].str.join(", ").str.upper()),
    "a middle name": ("name", lambda v: v.str.replace(" ", " Q. ")),
    "accents": ("name", lambda v: v.str.replace("e", "é")),
    "a common name": ("common name", lambda v: v + ", PhD"),
    "a sentence": ("email", lambda v: "Write to " + v + " about the next shift"),
    "another domain": ("email", lambda v: v.str.replace("example.org", "made-up.test")),
    "a hash": ("email", lambda v: [hashlib.sha256(t.encode()).hexdigest() for t in v]),
    "Base64": ("email", lambda v: [base64.b64encode(t.encode()).decode() for t in v]),
    "floats": ("card", lambda v: v.astype(float)),
    "an exponent": ("card", lambda v: v.map("{:.15E}".format)),
    "groups": ("card", lambda v: v.astype(str).str.replace(r"(\d{4})\B", r"\1-", regex=True)),
    "digits lost in a float": ("account", lambda v: v.astype(float)),
    "a country code": ("phone", lambda v: "+44 " + v.str[1:]),
    "a number": ("phone", lambda v: v.str.replace(" ", "").astype(int)),
    "a short code": ("code", lambda v: v),
    "edited text": ("note", lambda v: "Seen today. " + v.str.split().str[:-1].str.join(" ")),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_real_identifiers_are_found_in_disguise_whoever_they_belong_to(disguise):
    kind, disguised = DISGUISES[disguise]
    (one,) = found(kind, disguised(REAL[kind][150:450]))
    assert one.certain and not one.partial
    assert min(one.members_copied, one.non_members_copied) >= (
        100 if kind == "common name" else 145
    )


@pytest.mark.parametrize("kind", REAL)
@pytest.mark.parametrize("holdout", [True, False])
def test_other_peoples_identifiers_are_not_found(kind, holdout):
    assert not found(kind, REAL[kind][600:], holdout=holdout)


@pytest.mark.parametrize("kind", ["name", "email", "card", "note"])
def test_one_real_identifier_counts_where_chance_cannot_explain_it(kind):
    (one,) = found(kind, REAL[kind][[400, *range(601, 900)]])
    assert (one.members_copied, one.non_members_copied, one.certain) == (0, 1, True)


def test_addresses_count_though_people_have_several_rows_in_both_tables():
    real = [f.assign(id=np.tile(REAL["email"][:100], 3)) for f in (TRAIN, HOLDOUT)]
    (one,) = read(FRESH.assign(id=np.tile(REAL["email"][:50], 6)), *real, roles={}).identifiers
    assert (one.released, one.certain) == (50, True)


def test_short_identifiers_are_found_where_they_read_as_numbers():
    real = [
        f.assign(patient_id=REAL["code"][k::3].to_numpy()) for k, f in enumerate((TRAIN, HOLDOUT))
    ]
    (one,) = read(FRESH.assign(patient_id=[*REAL["code"][:45:3]] * 20), *real, roles={}).identifiers
    assert (one.members_copied, one.certain) == (15, True)


def test_identifiers_are_found_in_any_released_column():
    assert found("email", REAL["email"][:300], "remark")[0].found_in == "remark"
    (one,) = found("email", [*REAL["email"][:3], *FRESH["town"][3:]], "town")
    assert (one.found_in, one.members_copied) == ("town", 3)
    (one,) = found("card", [*REAL["card"][:3], *FRESH["age"][3:]], "age")
    assert (one.found_in, one.members_copied) == ("age", 3)


@pytest.mark.parametrize(
    ("kind", "released"),
    [("card", "**** " + REAL["card"][:300].astype(str).str[-4:]), ("name", LAST[:300])],
)
def test_parts_of_the_members_identifiers_are_found(kind, released):
    (one,) = found(kind, released)
    assert one.partial and one.certain and one.members_copied == 300


def test_made_up_text_that_quotes_the_members_values_is_not_cleared():
    quoted = REAL["note"][600:].to_numpy() + " earning " + TRAIN["pay"].astype(str)
    assert [(one.column, one.found_in) for one in found("note", quoted)] == [("pay", "id")]


@pytest.mark.parametrize("form", ["{}", "P{:05}", "PAT-24-{:04}", "10{:04}"])
def test_rows_numbered_from_one_are_cleared(form):
    ids = [form.format(k) for k in range(1, 601)]
    real = TRAIN.assign(id=ids[:300]), HOLDOUT.assign(id=ids[300:])
    tables = read(FRESH.assign(id=ids[:300]), *real, roles={})
    assert not tables.identifiers and not tables.table.critical_warnings
    assert ledger(tables)["id"].status == "cleared"


@pytest.mark.parametrize("form", ["u{}@example.org", "555-{:04}", "4000000000{:06}", "483{}"])
def test_consecutive_addresses_and_phone_numbers_are_no_row_numbers(form):
    assert not is_counter(pd.Series([form.format(k) for k in range(1, 301)], dtype="category"))


WORD = st.text(string.ascii_lowercase, min_size=5, max_size=9)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(WORD, min_size=2, max_size=4), st.lists(WORD, max_size=3), st.data())
def test_a_name_is_recognised_in_any_order_case_and_setting(name, around, data):
    written = data.draw(st.sampled_from([" ", ", ", "_"])).join(data.draw(st.permutations(name)))
    cell = " ".join([*around, "Prof.", data.draw(st.sampled_from([str.upper, str.title]))(written)])
    assert spellings(words_of(" ".join(name))) & set(released_keys(words_of(cell), set(name)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(10**6, 10**15), st.sampled_from(["{}.0", "{:.14e}", "{:,}", "no. {:020}", "{:_}"])
)
def test_a_number_is_recognised_however_it_is_written(number, form):
    assert str(number) in set(released_keys(words_of(form.format(number)), set()))


@pytest.mark.parametrize("fillers", [["none"], ["self", "clinic", "other"]])
def test_a_few_names_among_common_answers_are_found(fillers):
    values = REAL["name"].where(np.arange(900) % 10 == 0, RNG.choice(fillers, 900)).to_numpy()
    train, others = TRAIN.assign(sent_by=values[:300]), HOLDOUT.assign(sent_by=values[300:600])
    leaking, harmless = (
        read(FRESH.assign(sent_by=own), train, others, roles={})
        for own in (values[299::-1], values[600:])
    )
    assert [one.released for one in leaking.identifiers] == [30]
    assert not harmless.identifiers and not harmless.table.critical_warnings


@pytest.mark.parametrize("parquet", [False, True])
def test_an_index_or_a_column_of_lists_is_not_cleared_unseen(parquet):
    def unexamined(frame):
        source = Upload("release.parquet", frame.to_parquet()) if parquet else frame
        datasets = (read_dataset(one, DataSpec()) for one in (TRAIN, source))
        statuses = code_audit_tables(DataSpec(), *datasets).ledger
        return [one.column for one in statuses if one.status == "unexamined"]

    assert unexamined(FRESH.sample(frac=1, random_state=0)) == []
    assert unexamined(FRESH.assign(kin=REAL["name"][:300].str.split())) == ["kin"]
    for kind in ("email", "card"):
        assert unexamined(FRESH.set_axis(REAL[kind][:300].to_numpy())) == ["(unnamed index)"]
    indexed = FRESH.assign(email=REAL["email"][:300].to_numpy()).set_index("email", drop=False)
    assert unexamined(indexed) == ["email"]
    assert unexamined(indexed.assign(email="redacted")) == ["(unnamed index)"]


def paraphrased(notes):
    """A third of the words are replaced, and all are in another order."""
    rng = np.random.default_rng(1)
    kept = (rng.permutation(note.split())[:9] for note in notes)
    return [" ".join(rng.permutation([*own, *rng.choice(VOCABULARY[:50], 5)])) for own in kept]


def test_reworded_text_is_found_without_a_holdout():
    (one,) = found("note", paraphrased(REAL["note"][:300]), holdout=False)
    assert one.partial and not one.certain and one.members_copied > 250
    assert not found("note", paraphrased(REAL["note"][600:]), holdout=False)


def test_one_reworded_text_is_found():
    backwards = " ".join(REAL["note"][400].split()[::-1])
    (one,) = found("note", [backwards, *REAL["note"][601:]])
    assert (one.members_copied, one.non_members_copied) == (0, 1)


def digest(text):
    return hashlib.sha256(f"secret{text}".encode())


@pytest.mark.parametrize(
    ("disguise", "status"),
    [
        (lambda text: digest(text).hexdigest(), "unexamined"),
        (lambda text: base64.b64encode(digest(text).digest()).decode(), "unexamined"),
        (lambda text: uuid.UUID(bytes=digest(text).digest()[:16], version=4).hex, "cleared"),
    ],
)
def test_hashes_cannot_be_cleared_but_random_ids_can(disguise, status):
    emails = REAL["email"].to_numpy()
    real = TRAIN.assign(id=emails[:300]), HOLDOUT.assign(id=emails[300:600])
    tables = read(FRESH.assign(id=[*map(disguise, emails[:300])]), *real, roles={})
    assert ledger(tables)["id"].status == status


@pytest.mark.parametrize("layout", ["{text}\n{table}", "{table}{text}\n"])
def test_the_text_around_the_table_is_searched(layout):
    real = staff(0).assign(id=REAL["email"][:300])

    def audited(text):
        content = layout.format(text=f'"{text}"', table=staff(2).to_csv(index=False))
        sources = real, Upload("release.csv", content.encode())
        return code_audit_tables(DataSpec(), *(read_dataset(one, DataSpec()) for one in sources))

    plain = audited("Made on 2021-03-04 at 12:30 by Tool 2.1 with seed 42: 300 rows")
    assert not plain.identifiers and not plain.table.critical_warnings
    (one,) = audited(f"Modelled on {real['id'][7]}").identifiers
    assert (one.found_in, one.certain) == ("(titles and remarks)", True)
    row = real.loc[7]
    quoting = audited(
        f"Like the one who joined on {row.joined:%F}, earns {row.pay}, at {row.skill}."
    )
    assert "rare values of one real row" in quoting.table.critical_warnings[0]


def test_a_holdout_cut_from_a_larger_table_keeps_its_identifiers():
    whole = pd.concat([TRAIN, HOLDOUT], ignore_index=True).assign(id=REAL["email"][:600])
    real, is_member = read_dataset(whole, DataSpec()), np.arange(600) % 2 == 0
    release = read_dataset(FRESH.assign(id=REAL["email"][1:600:2].to_numpy()), DataSpec())
    tables = code_audit_tables(DataSpec(), real.only(is_member), release, real.only(~is_member))
    (one,) = tables.identifiers
    assert (one.non_members, one.non_members_copied) == (300, 300)
