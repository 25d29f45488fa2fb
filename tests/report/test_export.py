"""Exports: their files, the folder that they go into, and the tables that they hand on."""

import io
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import leaklab
from leaklab import InputError
from leaklab.plots.paper import render
from leaklab.report.export import bundle, people
from leaklab.report.export.bundle import read_archive
from leaklab.report.selection import select
from leaklab.storage.folders import save_result, write_folder
from leaklab.storage.store import Store
from tests.report.made import arm, made
from tests.tables import people as staff

NAME = "=Run_1 & $5 <b> 100% é 日本"
SMALL = made(arm("identity", utility=0.8), arm("cart", utility=0.7), name=NAME)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_export_opens_again_as_a_folder_and_as_a_zip(tmp_path):
    report = SMALL.export(tmp_path, title="Mine", labels={"cart": "Ours"})
    page = report.read_text("utf-8")
    assert "&lt;b&gt; 100%" in page and "<script" not in page and "://" not in page
    assert page.index("0.800 → 0.700") < page.index("<table>")
    assert "From real data to Ours" in page
    assert leaklab.load(tmp_path).answer.startswith("From real data to sequential trees")
    for name in ("table.tex", "table.csv", "tables/summary.tex"):
        assert "Ours" in (tmp_path / name).read_text("utf-8")
    for again in (leaklab.load(tmp_path), read_archive(bundle.export_zip(select(SMALL)))):
        assert list(again.summary["mean"]) == list(SMALL.summary["mean"])


def test_the_users_own_and_edited_files_are_never_replaced(tmp_path):
    for name in ("paper.tex", "study.toml", "notes.txt"):
        (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=r"'paper.tex' and 'study.toml'.*--force"):
        SMALL.export(tmp_path)
    assert files_in(tmp_path) == before
    SMALL.export(tmp_path, force=True)
    SMALL.export(tmp_path, preset="one-column")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    (tmp_path / "table.tex").write_text("edited")
    with pytest.raises(InputError, match=r"replace 'table.tex' in"):
        SMALL.export(tmp_path)


@pytest.mark.parametrize("inside", ["", "results/one/"])
def test_edited_records_do_not_stay_in_an_export_that_has_none(tmp_path, inside):
    SMALL.export(tmp_path)
    (tmp_path / inside / "records").mkdir(parents=True)
    (tmp_path / inside / "records/exposed-cart.csv").write_text("name\nAda")
    with pytest.raises(InputError, match="holds individuals' records"):
        SMALL.export(tmp_path)


def test_another_saved_result_is_not_exported_over(tmp_path):
    save_result(made(arm("identity", mia=0.8), name="A week's work"), tmp_path)
    with pytest.raises(InputError, match="holds another result, 'A week's work'"):
        SMALL.export(tmp_path)


def test_several_results_are_each_kept_whole_beside_their_table():
    other = made(arm("identity", utility=0.6), data={"title": "adult"})
    export = bundle.prepare(select([SMALL, other]))
    assert {"results/staff-csv/study.json", "results/adult/study.toml"} <= set(export.names)
    assert "study.json" not in export.names
    with pytest.raises(InputError, match="holds 2 results"):
        read_archive(export.zipped())


def test_a_zip_that_is_no_export_is_refused():
    with pytest.raises(InputError, match="not a zip file"):
        read_archive(b"text")
    with zipfile.ZipFile(empty := io.BytesIO(), "w") as archive:
        archive.writestr("other.txt", "")
    with pytest.raises(InputError, match=r"holds no study.json"):
        read_archive(empty.getvalue())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX and poppler")
@pytest.mark.parametrize("name", ["classes", "copied"])
def test_the_paper_and_every_table_compile_within_the_margins(real, tmp_path, name):
    export = bundle.prepare(select(real(name).amend(name=NAME)))
    texts = {name: text for name, text in export.texts.items() if name.endswith(".tex")}
    used = [chart for chart in export.charts if f"/{chart.name}.pdf".encode() in texts["paper.tex"]]
    texts |= {f"figures/{chart.name}.pdf": render(chart, "pdf") for chart in used}
    every = "".join(rf"\clearpage\input{{{name}}}" for name in texts if name.startswith("tables/"))
    texts["paper.tex"] = texts["paper.tex"].replace(rb"\end{doc", every.encode() + rb"\end{doc")
    write_folder(tmp_path, texts)

    def output(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path).decode(errors="replace")

    log = output("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    assert "Overfull" not in log and "too large" not in log
    assert "& $5 <b> 100%" in output("pdftotext", "paper.pdf", "-")


def test_any_figure_by_its_name(real):
    result = real("classes")
    assert result.figures[:2] == ["compare", "tradeoff"]
    assert len(result.plot("columns", columns=["town"]).axes) == 1
    assert result.plot("pair").axes[0].get_title("left") == "(a) Real members"
    assert result.plot("pairs", title="Who")._suptitle.get_text() == "Who"
    for asked, error in [
        ({"name": "rock"}, "Unknown figure 'rock'. Did you mean 'roc'"),
        ({"attack": "lira"}, "Unknown membership attack that ran 'lira'"),
        ({"name": "columns", "columns": "x"}, "Unknown column 'x'"),
        ({"preset": "a4"}, "Unknown preset 'a4'"),
    ]:
        with pytest.raises(InputError, match=error):
            result.plot(**asked)


@pytest.fixture(scope="module")
def handed_on(tmp_path_factory):
    """A study of a file with its own way of writing things, and the file."""
    folder, frame = tmp_path_factory.mktemp("source"), staff(200)
    source = frame.assign(
        skill=frame["skill"].map("{:.2f}".format),
        town=frame["town"].replace({"north": "-", "south": "=1+1", "east": ""}),
        zip=frame["age"].map(lambda age: f"0{age % 3}100"),
        joined=frame["age"].map(lambda age: f"{age % 15 + 13}/02/2020"),
    )
    source.to_csv(folder / "staff.csv", sep=";", index=False)
    study = leaklab.Study(data=folder / "staff.csv", label="hired", n=100, m=2000, attacks="dcr")
    return leaklab.run(study, cache=folder, jobs=1, progress=False), source.astype(str)


def test_the_synthetic_table_has_the_form_of_its_source(handed_on):
    result, source = handed_on
    table = people.synthetic_table(result, result.paths)
    files = {form: io.BytesIO(people.table_file(table, form)) for form in people.formats_for(table)}
    text = pd.read_csv(files["csv"], sep=";", dtype=str, keep_default_na=False)
    assert list(text) == list(source) and len(text) == 2000
    assert set(text["town"]) == {"-", "'=1+1", "", "west"}
    for column in source.columns.drop("town"):
        assert set(text[column]) <= set(source[column])
    assert "apostrophe" in people.table_remarks(table, "csv")[0]
    assert people.table_remarks(table, "xlsx") == []

    typed = pd.read_parquet(files["parquet"])
    pd.testing.assert_frame_equal(typed, result.synthetic(), check_dtype=False)
    assert set(typed["town"]) == {"-", "=1+1", None, "west"} and typed["age"].dtype.kind == "i"
    head, *rows = openpyxl.load_workbook(files["xlsx"]).active.iter_rows()
    assert [cell.value for cell in head] == list(source)
    assert {(row[3].value, row[3].data_type) for row in rows} >= {("=1+1", "s"), ("-", "s")}
    assert {row[5].value for row in rows} == set(source["zip"])


def test_the_most_exposed_show_their_own_values_and_rows_in_the_file(handed_on):
    result, source = handed_on
    shown = result.most_exposed(most=3)
    assert list(shown["Who"]) == ["Member", "Synthetic twin"] * 3
    for _, person in shown[::2].iterrows():
        own = source.iloc[int(person["Row in file"]) - 2]
        assert person[own.index].tolist() == own.tolist()


def test_records_are_left_out_unless_asked_for_and_can_be_brought_back(handed_on):
    result = handed_on[0]
    assert not [name for name in bundle.prepare(select(result)).names if "records" in name]
    export = bundle.prepare(select(result), all_paths=[result.paths])
    assert {"records/twins-dcr-cart.csv", "records/synthetic-cart.csv"} <= set(export.names)
    assert export.texts["records/remarks.txt"].startswith(b"synthetic-cart.csv: This table gives")
    assert export.shown.sections[-1].title == "The most exposed people"
    for name, content in export.texts.items():
        assert not (name.endswith(".csv") and (b",=" in content or b";=" in content)), name
    Store(result.paths).clear_cache()
    with pytest.raises(InputError, match="recompute"):
        result.synthetic()
    assert len(result.recompute(jobs=1, progress=False).synthetic()) == 2000


@pytest.mark.parametrize("name", ["results/study", "audit/export.zip"])
def test_a_result_of_the_first_release_is_shown_and_exported(name):
    with pytest.warns(leaklab.LeakLabWarning, match="outdated"):
        result = leaklab.load(Path(__file__).parents[1] / "formats" / "version-1" / name)
    assert "Membership" in result.answer and "is outdated" in result._repr_html_()
    assert {"figures/compare.pdf", "table.tex"} <= set(bundle.prepare(select(result)).names)


def test_a_release_has_its_own_table_and_no_arms():
    result = leaklab.load("release-gaussian")
    assert "known optimum" in result._repr_html_() and r"\toprule" in result.to_latex()
    with pytest.raises(InputError, match="Only a study or an audit has generators"):
        result.plot(baseline="cart")
    with pytest.raises(InputError, match="Only a study or an audit has a table of people"):
        result.synthetic()
