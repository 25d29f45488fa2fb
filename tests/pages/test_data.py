"""The Data page: any label, any attribute, any file."""

import gc
import io

import pandas as pd
import pytest

from leaklab.data.dataset import Dataset
from leaklab.data.schema import Table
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
    schema = studied(visitor.set(LABEL, "age").set("Kind of label", "two"), paths)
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


def test_uploads_and_roles_outlast_other_tabs_and_can_be_remembered(visit, paths):
    visitor = visit("data").upload("CSV", "staff.csv", csv(people(120)))
    visitor.set(LABEL, "hired").set(ATTRIBUTE, "group").tab("Audit")
    visitor.upload("Training", "first.csv", csv(people(120))).set(LABEL, "town")
    visitor.upload("Training", "second.csv", csv(people(130)))
    assert "130 rows" in visitor.text and "The label is 'town'" in visitor.text
    visitor.tab("Your own file")
    assert "The label is 'hired'" in visitor.text
    assert "The sensitive attribute is 'group'" in visitor.text
    name = visitor.press("Study this table").state.get("data")
    visitor.go("data", view="Kept tables", table=name).set(LABEL, "skill")
    visitor.press("Remember these roles")
    assert "The label is 'skill'" in visit("data", view="Kept tables", table=name).text


def marked(rows):
    """A table whose first person has a job that nobody else has."""
    return people(rows).assign(job=["glassblower", *(["clerk", "nurse"] * rows)[1:rows]])


def test_a_persons_values_are_shown_only_after_a_click(visit, store):
    visitor = visit("data").upload("CSV", "staff.csv", csv(marked(120))).set(LABEL, "hired")
    assert "glassblower" not in visitor.text
    assert "glassblower" in visitor.set("Show the first rows", True).text


def test_nothing_of_a_deleted_table_stays_on_a_page_or_in_memory(visit, store):
    def in_memory():
        gc.collect()
        held = (one for one in gc.get_objects() if type(one) in (Dataset, Table))
        return [one for one in held if one.title.startswith("gone.csv")]

    visitor = visit("data").upload("CSV", "gone.csv", csv(marked(120))).set(LABEL, "hired")
    name = visitor.press("Study this table").state.get("data")
    visitor.go("data", view="Your own file").set("Show the first rows", True)
    assert "glassblower" in visitor.text and in_memory()
    upload = visitor.state.held["file"]
    store.forget_table(name)
    assert "glassblower" not in visitor.run().text
    assert "What happens next" in visitor.text
    assert not upload.content and not in_memory()
