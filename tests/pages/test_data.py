"""The Data page: any label, any attribute, any file."""

import io

import pandas as pd
import pytest

from leaklab.data.sources import load_table
from leaklab.data.spec import DataSpec
from tests.tables import people

LABEL, ATTRIBUTE = "Label", "Sensitive attribute"


def csv(frame):
    return frame.to_csv(index=False).encode()


def studied(visitor, paths):
    """The table that "Study this table" hands to Compare."""
    visitor.press("Study this table")
    assert visitor.state.page == "compare"
    settings = {name: words[0] for name, words in visitor.state.choices.items()}
    return load_table(DataSpec(**settings), paths).schema


@pytest.mark.parametrize("ending", ["xlsx", "dta", "parquet"])
def test_files_of_other_programs(visit, ending):
    writers = {"xlsx": "to_excel", "dta": "to_stata", "parquet": "to_parquet"}
    index = {"write_index" if ending == "dta" else "index": False}
    getattr(people(50), writers[ending])(file := io.BytesIO(), **index)
    visitor = visit("data").upload("CSV", f"staff.{ending}", file.getvalue())
    assert f"50 rows staff.{ending} 5 columns" in visitor.text


def test_a_number_and_an_attribute_of_four_values_are_taken_as_they_are(visit, paths):
    visitor = visit("data").upload("CSV", "staff.csv", csv(people(200)))
    schema = studied(visitor.set(LABEL, "skill").set(ATTRIBUTE, "town"), paths)
    assert (schema.columns[-1].name, schema.columns[-1].kind) == ("skill", "numeric")
    assert len(schema.columns[schema.sensitive].categories) == 4


def test_a_number_can_be_cut_in_two_and_the_attribute_left_out(visit, paths):
    visitor = visit("data").upload("CSV", "staff.csv", csv(people(200)))
    schema = studied(visitor.set(LABEL, "age").set("Use the label as", "two"), paths)
    assert len(schema.columns[-1].categories) == 2
    assert schema.sensitive is None


def test_race_with_all_its_codes_is_one_choice_away(visit, paths):
    visitor = visit("data", view="US census").set("Use the attribute as", "classes")
    schema = studied(visitor, paths)
    assert schema.columns[schema.sensitive].name == "RAC1P"
    assert len(schema.columns[schema.sensitive].categories) > 5


def test_a_label_that_cannot_be_one_is_refused_by_name(visit):
    table = people(200).assign(planet="earth")
    visitor = visit("data").upload("CSV", "staff.csv", csv(table)).set(LABEL, "planet")
    assert "'planet'" in visitor.errors[0]
    assert not visitor.find("Study this table")


def test_an_audit_needs_no_label_and_no_holdout(visit, submitted):
    visitor = visit("data", view="Audit").upload("Training", "real.csv", csv(people(100)))
    assert not visitor.find("Run the audit")
    visitor.upload("Synthetic", "made.csv", csv(people(100, 1))).set("Tolerated AUC", 0.6)
    visitor.press("Run the audit")
    assert [(audit.holdout, audit.max_auc) for audit in submitted] == [(None, 0.6)]


def test_a_file_that_is_no_table_gets_its_reason(visit):
    visitor = visit("data").upload("CSV", "empty.csv", csv(pd.DataFrame()))
    assert "empty.csv" in visitor.errors[0]
