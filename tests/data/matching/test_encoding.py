"""No row is dropped and no values are merged on the way to an audit's attacks."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.matching.staff import COPY, FRESH, HOLDOUT, TRAIN, copied, read


def with_gaps(frame):
    return frame.assign(
        hired=frame["hired"].mask(frame["age"] < 25), town=frame["town"].mask(frame["age"] > 65)
    )


GAPS = [with_gaps(frame) for frame in (COPY, TRAIN, HOLDOUT)]
UNNAMED = read(*GAPS, roles={})
LABELS = [
    {"label": "hired", "positive": "no"},
    {"label": "pay"},
    {"label": "pay", "positive": ">=20000"},
    {"label": "bonus"},
    {"label": "bonus", "positive": ("<100", "(missing)")},
]
ATTRIBUTES = [
    {},
    {"sensitive": "town"},
    {"sensitive": "town", "protected": ("north", "east")},
    {"sensitive": "age", "protected": "<30"},
]


def by_name(tables, rows):
    return tables.table.schema.decode(rows).sort_index(axis=1)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.sampled_from(LABELS), st.sampled_from(ATTRIBUTES))
def test_naming_a_label_or_an_attribute_changes_nothing_that_the_attacks_read(label, attribute):
    tables = read(*GAPS, roles=label | attribute)
    assert by_name(tables, tables.table.values).equals(by_name(UNNAMED, UNNAMED.table.values))
    assert by_name(tables, tables.synthetic).equals(by_name(UNNAMED, UNNAMED.synthetic))
    assert copied(tables) == (1, 0)


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.permutations(list(TRAIN)))
def test_the_order_of_rows_and_columns_in_the_real_files_changes_nothing(seed, columns):
    tables = read(
        GAPS[0], *(f.sample(frac=1, random_state=seed)[columns] for f in GAPS[1:]), roles={}
    )
    assert tables.table.fingerprint == UNNAMED.table.fingerprint
    assert list(tables.source.frame["pay"]) == list(by_name(tables, tables.table.values)["pay"])


def test_the_classes_are_looked_up_from_the_unmerged_values():
    tables = read(*GAPS, roles=LABELS[4] | ATTRIBUTES[2])
    table, real = tables.table, tables.source.frame
    assert list(table.labels) == list(~(real["bonus"] >= 100))
    groups = np.where(real["town"].isna(), -1, real["town"].isin(["north", "east"]))
    assert list(table.sensitive) == list(groups) and len(table.schema.attribute.categories) == 2
    assert list(table.schema.labels_of(tables.synthetic)) == list(~(COPY["bonus"] >= 100))


def test_rows_with_no_label_are_kept_and_counted():
    tables = read(*GAPS, roles=LABELS[0])
    assert list(tables.table.has_label) == list(tables.source.frame["age"] >= 25)
    note = f"training table has {(TRAIN['age'] < 25).sum()} rows with no label"
    assert note in " ".join(tables.table.notes)


def test_rare_categories_stay_apart_however_many_there_are():
    rng = np.random.default_rng(0)
    frames = [
        pd.concat([frame] * 8).assign(shop=[f"shop {k}" for k in rng.integers(0, 900, 2400)])
        for frame in (FRESH, TRAIN, HOLDOUT)
    ]
    tables = read(*frames)
    assert list(by_name(tables, tables.synthetic)["shop"]) == list(frames[0]["shop"])
    assert max(column.width for column in tables.table.schema.columns) == 600


def test_codes_that_strangers_share_are_attacked_though_they_read_as_identifiers():
    rng = np.random.default_rng(0)
    frames = [
        frame.assign(postcode=[f"AB{k:04}" for k in 7 * rng.integers(0, 700, 300)])
        for frame in (FRESH, TRAIN, HOLDOUT)
    ]
    tables = read(*frames)
    assert tables.source.kinds["postcode"] == "identifier" and not tables.identifiers
    assert "postcode" in tables.table.schema.names
