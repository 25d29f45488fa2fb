import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import leaklab
from leaklab.figures.export.bundle import export_files
from tests.tables import people

ARM_COLUMNS = ["arm", "generator", "n", "m", "rows", "epochs", "epsilon", "target", "defence"]
LABEL, NAME = "=pay_$<é>%", "=Run_1 & $5 <b> 100% é"


def command(*arguments, status=0):
    ran = subprocess.run(
        [sys.executable, "-m", "leaklab", *map(str, arguments)], capture_output=True, text=True
    )
    assert ran.returncode == status and "Traceback" not in ran.stderr, ran.stderr
    return ran


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    people(300).rename(columns={"hired": LABEL}).to_csv(folder / "staff.csv", index=False)
    roles = ["--label", LABEL, "--positive", "yes", "--sensitive", "group", "--protected", "b"]
    sizes = ["--n", "100", "--m", "2000", "--name", NAME]
    ran = command("run", "--data", folder / "staff.csv", *roles, *sizes, "--out", folder / "result")
    assert "ANOVA p" in ran.stdout and NAME in ran.stdout
    command("export", folder / "result", "--out", folder / "paper")
    return folder


def test_run_writes_the_documented_columns(folder):
    own = {
        "scores": "metric fold split value",
        "summary": "metric mean ci_low ci_high leak_p",
        "tests": "metric baseline difference ci_low ci_high anova_f anova_p paired_p",
    }
    for name, columns in own.items():
        assert set(pd.read_csv(folder / "result" / f"{name}.csv")) >= {
            *ARM_COLUMNS,
            *columns.split(),
        }


def test_the_exported_study_file_repeats_the_run(folder):
    command("run", folder / "paper" / "study.toml", "--out", folder / "again")
    for other in ("again", "paper"):
        pd.testing.assert_frame_equal(
            leaklab.load(folder / other).scores, leaklab.load(folder / "result").scores
        )


def test_an_export_holds_no_record_and_no_formula(folder):
    assert not (folder / "paper" / "records").exists()
    for path in (folder / "paper").rglob("*.csv"):
        cells = pd.read_csv(path, dtype=str, header=None).stack()
        assert not cells.str.startswith("=").any()
    assert "<b> 100%" not in (folder / "paper" / "report.html").read_text()
    methods = (folder / "paper" / "methods.txt").read_text()
    assert "N (100, where it had 5,000)" in methods and "not Alabama 2018" in methods


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX and poppler")
def test_the_latex_compiles_and_fonts_are_embedded(folder):
    def output(*arguments):
        return subprocess.run(
            arguments, cwd=folder / "paper", capture_output=True, text=True, check=True
        ).stdout

    output("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    assert "$5" in output("pdftotext", "paper.pdf", "-")
    fonts = output("pdffonts", "figures/compare.pdf").splitlines()[2:]
    assert fonts and all("TrueType" in line and " yes " in line for line in fonts)


def test_inspect_prints_json(folder):
    report = json.loads(command("inspect", folder / "staff.csv", "--json").stdout)
    assert report["rows"] == 300
    assert report["columns"][1] == {
        "name": "group",
        "kind": "categorical",
        "missing": 0,
        "distinct": 2,
    }


def test_bad_input_lists_every_problem_at_once():
    errors = command(
        "run", "--n", "lots", "--generators", "cert", "--attacks", "x", status=2
    ).stderr
    assert errors.count("Error:") == 3 and "Did you mean 'cart'" in errors


def test_audit_release_and_wiretap(folder):
    for seed, part in enumerate(("train", "holdout", "synthetic")):
        people(150, seed).to_csv(folder / f"{part}.csv", index=False)
    files = [f"--{part}={folder / part}.csv" for part in ("train", "holdout", "synthetic")]
    command(
        "audit",
        *files,
        "--label=hired",
        "--sensitive=group",
        "--attacks=mia,dcr",
        "--out",
        folder / "audit",
    )
    assert "dcr_auc" in set(leaklab.load(folder / "audit").scores["metric"])
    assert "report.html" in export_files(leaklab.load(folder / "audit"))
    command("release", "pair", "--budgets=0.2", "--sees=useful", "--out", folder / "pair")
    columns = list(pd.read_csv(folder / "pair" / "tradeoff.csv"))
    assert columns[:5] == ["mechanism", "sees", "weight", "distortion", "leakage"]
    command(
        "wiretap",
        "--weights=0",
        "--steps=10",
        "--fresh-steps=10",
        "--eve-snr=2",
        "--out",
        folder / "tap",
    )
    assert set(pd.read_csv(folder / "tap" / "tradeoff.csv")["eve_snr_db"]) == {2}


def test_the_dashboard_never_imports_the_heavy_libraries():
    script = (
        "import sys, leaklab.figures.export.bundle, leaklab.records\n"
        "from leaklab import Study\n"
        "from leaklab.release.settings import Release, Wiretap\n"
        "from pages.widgets import frame, lessons, study_form, table_form\n"
        "study = Study(generators=('ctgan', 'ctgan-fast', 'dp'), defences='ppan')\n"
        "for work in study, Release(), Wiretap(): frame.store().estimate(work)\n"
        "print({'torch', 'sdv', 'sdmetrics', 'sklearn', 'opendp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
