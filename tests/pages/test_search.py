"""The page that makes a safe table."""

import leaklab
from benchmarks.synthesize_leaks import search_in_process
from leaklab.report.charts.search import release_file
from leaklab.search.settings import Search
from pages.widgets import files
from tests.plug_ins.conftest import own_folder as own_folder
from tests.tables import any_attacks_suffice, people

QUICK = {"attacks": ("linkage", "marginals"), "max_auc": 0.62, "max_detection_limit": 0.3}


def fresh(real, rows, seed):
    return people(rows, seed=1000 + seed % 1000)[real.columns]


def test_a_file_a_label_and_one_button_start_it(visit, submitted):
    content = people(2000).to_csv(index=False).encode()
    visitor = visit("search").upload("Your real", "staff.csv", content).set("Label", "hired")
    visitor.press("Make a safe table")
    assert [(type(work), work.label) for work in submitted] == [(Search, "hired")]


def test_the_later_of_a_link_and_an_upload_names_the_table(visit):
    content = people(50).to_csv(index=False).encode()
    visitor = visit("search").upload("Your real", "staff.csv", content).go("search", data="adult")
    assert "48,842 rows" in visitor.text and "staff.csv" not in visitor.text
    assert "50 rows staff.csv" in visitor.upload("Your real", "staff.csv", content).run().text


def test_a_link_cannot_name_a_file(visit, tmp_path):
    people(50).to_csv(path := tmp_path / "staff.csv")
    visitor = visit("search", data=str(path))
    assert "Unknown table" in visitor.errors[0]
    assert "50 rows" not in visitor.text


def test_the_table_that_passed_is_the_one_downloaded(visit, store, own_folder, monkeypatch):
    monkeypatch.setattr(files, "_WAITING", waiting := {})
    any_attacks_suffice(monkeypatch)
    leaklab.register_generator("fresh", fresh)
    result = search_in_process(
        Search(data=people(800), label="hired", generators="fresh", **QUICK), store.paths
    )
    visitor = visit("search", study=store.add(result))
    assert "A table passed" in visitor.text and visitor.charts == ["Every candidate"]
    visitor.press("synthetic.csv")
    assert [file.body for file in waiting.values()] == [release_file(result)]
    assert "What happens next" in visitor.press("Another table").text
    assert "safe table that it made is deleted too" in visitor.go("studies").press("Delete").text


def test_a_leak_offers_it_as_the_next_step(visit):
    def offered(study):
        return [one.proto.query_string for one in visit(study=study).app.get("page_link")]

    assert offered("first-look") == ["data=acs-ma-2018"]
    assert offered("original") == []
