"""Each view of each page, on results of every shape."""

import pytest

from leaklab import Audit, Study
from leaklab.storage.saved import names_in
from leaklab.utils.paths import examples_dir
from leaklab.utils.serving import CLASSROOM
from pages.widgets import files
from tests.tables import ROLES, people

SMALL = {"n": 60, "m": 240}


def look_around(visitor):
    """The text and the charts' titles in all the page's views, none of which shows an error."""
    seen = []
    for view in visitor.views or [None]:
        assert not (visitor.tab(view) if view else visitor).errors
        seen += [visitor.text, *visitor.charts]
    return "\n".join(seen)


def everywhere(visit, name):
    visitor = visit(study=name)
    pages = ("compare", "attacks", "synthetic")
    return "\n".join(look_around(visitor.go(page, study=name)) for page in pages)


@pytest.mark.parametrize("name", names_in(examples_dir()))
def test_each_example_opens_with_controls_that_match_it(visit, store, name):
    status = store.status(name)
    visitor = visit("compare" if status.kind == "study" else status.kind, study=name)
    assert f"Shipped result {status.name}" in visitor.text
    assert visitor.charts
    assert "no longer match" not in visitor.text
    assert not visitor.errors


def test_a_number_as_the_label_and_no_attribute(visit, saved):
    name, _ = saved(Study(data=people(200), label="skill", **SMALL))
    visitor = visit(study=name)
    assert visitor.charts[:3] == ["Utility", "Quality", "Membership inference (MIA)"]
    assert list(visitor.tiles) == ["Utility", "Membership"]
    assert visitor.tiles["Utility"].startswith("Utility R²")
    assert "Attribute inference was not measured" in everywhere(visit, name)


def test_several_classes_and_several_groups(visit, saved):
    table = people(400).assign(age=lambda rows: "decade " + (rows["age"] // 24).astype(str))
    name, _ = saved(Study(data=table, label="age", sensitive="town", **SMALL))
    seen = everywhere(visit, name)
    assert "Dashed lines mark chance (0.333), shuffled columns" in seen
    assert "chance (0.250)" in seen
    assert all(town in seen for town in ("north", "south", "east", "west"))


def test_an_audit_of_copies_fails_before_anything_else_is_said(visit, saved):
    real = people(200)
    name, result = saved(Audit(data=real, holdout=people(200, 1), synthetic=real, **ROLES))
    lines = visit(study=name).text.splitlines()
    assert lines[1].startswith(f"Fail {result.verdict['reason']} What to do.")
    seen = everywhere(visit, name)
    assert all(risk in seen for risk in ("Singling out", "Linking", "Inference"))


def test_an_audit_with_no_label_shows_what_it_could_have_missed(visit, saved):
    name, _ = saved(Audit(data=people(300), holdout=people(300, 1), synthetic=people(300, 2)))
    visitor = visit(study=name)
    assert len(visitor.charts) == 1
    assert visitor.charts[0] not in [heading.value for heading in visitor.app.subheader]
    assert "nine times in ten" in visitor.text
    assert "Utility" not in visitor.tab("Panels").charts
    assert "sweep" not in [one.proto.page for one in visitor.tab("Numbers").app.get("page_link")]
    assert "ruled out" not in everywhere(visit, name)


def test_an_audit_with_no_holdout_never_passes(visit, saved):
    name, _ = saved(Audit(data=people(200), synthetic=people(200, 2)))
    visitor = visit(study=name)
    assert visitor.text.splitlines()[1].startswith("Review")
    assert "Evidence" in visitor.views and "What leaks" not in visitor.views
    assert "holdout" in everywhere(visit, name)


def test_a_voiding_warning_comes_before_the_answer(visit, saved):
    warning = "The same people are on both sides."
    study = Study(data=people(300), **ROLES, **SMALL, generators="disjoint")
    name, _ = saved(study, voiding=[warning], warnings=[warning])
    visitor = visit(study=name)
    assert visitor.text.splitlines()[1].startswith(f"Finding no leak means nothing here. {warning}")
    assert "no verdict can be given" in visitor.tiles["Membership"]
    for page in ("attacks", "synthetic", "sweep"):
        assert visitor.go(page, study=name).errors == [warning]


def test_a_users_text_stays_text(visit, saved):
    odd = "<b>*50%* $x$"
    table = people(200).rename(columns={"hired": odd})
    name, _ = saved(Study(data=table, **ROLES | {"label": odd}, **SMALL), name=odd)
    visitor = visit(study=name)
    assert f"Fresh result {odd}" in visitor.text
    assert odd not in "".join(visitor.markup + visitor.tab("Explained").markup)


def test_an_unknown_study_in_the_address(visit):
    visitor = visit(study="../nothing")
    assert "This study is not here" in visitor.errors[0]
    assert not visitor.find("Export")


def test_records_wait_for_a_click_and_a_download_says_what_was_found(visit, store, monkeypatch):
    monkeypatch.setattr(files, "_WAITING", waiting := {})
    store.run(Study(data=people(200), **ROLES, n=60, m=6000, attacks="dcr"), jobs=1)
    [status] = store.entries()
    visitor = visit("attacks", study=status.id, view="Who is exposed")
    assert "Attack score" not in visitor.text
    assert "Attack score" in visitor.set("Show these real people's records", True).text

    visitor.go("synthetic", study=status.id, view="The rows")
    assert "Treat it as personal data" in visitor.errors[0]
    assert "<table" not in "".join(visitor.markup)
    visitor.press("CSV")
    assert [len(file.body.splitlines()) for file in waiting.values()] == [6001]


def test_export_of_a_study_that_was_deleted_elsewhere_is_refused(visit, saved, store):
    name, _ = saved(Study(data=people(200), **ROLES, **SMALL, attacks="mia"), name="Mine")
    assert "Mine\nThe zip holds" in visit(study=name).press("Export").text
    visitor = visit(study=name)
    store.delete(name)
    assert "it was deleted" in visitor.press("Export").errors[0]
    assert not visitor.find("Download the zip")


def test_a_classroom_hides_the_owners_studies_and_refuses_long_runs(visit, store, monkeypatch):
    private = store.add(store.result("defence").amend(name="The owner's study"))
    monkeypatch.setenv(CLASSROOM, "1")
    absent, refused = visit(study=private, generators="ctgan", epochs="300").errors
    assert "This study is not here" in absent and "the classroom allows" in refused
    assert visit(n="300").starting("Run the quick ones")
