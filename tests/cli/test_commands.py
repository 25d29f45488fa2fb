"""The commands, run as a user would run them."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

import leaklab
from leaklab.cli import main
from leaklab.storage.folders import save_result
from tests.report.made import arm, made
from tests.tables import any_attacks_suffice, people

ARM_COLUMNS = ["arm", "generator", "n", "m", "rows", "epochs", "epsilon", "target", "defence"]
NAME = "=Run_1 & $5 [bold]\x1b[2J é"
STUDY = ["run", "--data=staff.csv", "--label=hired", "--n=50", "--m=500", "--attacks=mia"]
AUDIT = ["audit", "--train=train.csv", "--attacks=linkage"]
CLEAN = [*AUDIT, "--holdout=holdout.csv", "--synthetic=fresh.csv"]
COPIED = [*AUDIT, "--holdout=holdout.csv", "--synthetic=copy.csv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    for seed, name in enumerate(("train", "holdout", "fresh", "staff")):
        people(300, seed).to_csv(folder / f"{name}.csv", index=False)
    people(300).sample(frac=1, random_state=0).to_csv(folder / "copy.csv", index=False)
    return folder


@pytest.fixture
def command(folder, capsys, monkeypatch):
    """Runs `leaklab` in this process, in the folder, and checks its exit status."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LEAKLAB_CACHE", str(folder / "cache"))

    def run(*arguments, status=0):
        computes = arguments[0] in ("run", "audit", "release", "wiretap")
        monkeypatch.setattr(
            sys, "argv", ["leaklab", *map(str, arguments), *["--jobs=1"] * computes]
        )
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run


def test_a_study_leads_with_its_answer_and_writes_the_documented_columns(command, tmp_path):
    ran = command(*STUDY, "--set=cart.leaf=5,50", "--name", NAME, "--out", tmp_path)
    name, _, *lines = ran.out.splitlines()
    assert name == NAME.replace("\x1b", "?")
    assert " ".join(map(str.strip, lines)).startswith(leaklab.load(tmp_path).answer)
    assert "ANOVA p" in ran.out and "Sequential trees, leaf = 50" in ran.out
    own = {
        "scores": "metric fold split value",
        "summary": "metric mean ci_low ci_high leak_p",
        "tests": "metric baseline difference ci_low ci_high anova_f anova_p paired_p",
    }
    for frame, columns in own.items():
        written = pd.read_csv(tmp_path / f"{frame}.csv")
        assert set(written) >= {*ARM_COLUMNS, *columns.split(), "cart.leaf"}


def test_out_refuses_the_users_files_before_computing(command, tmp_path):
    table = (tmp_path / "scores.csv", people(300, 3).to_csv(index=False))
    table[0].write_text(table[1])
    study = [*STUDY, "--data", table[0], "--out", tmp_path]
    refused = command(*study, "--cache", tmp_path / "cache", status=2)
    assert "'scores.csv'" in refused.err and "--force" in refused.err
    assert table[0].read_text() == table[1] and not (tmp_path / "cache").exists()
    command(*STUDY, "--out", tmp_path, "--force")
    command(*STUDY, "--out", tmp_path)
    assert "utility" in set(leaklab.load(tmp_path).scores["metric"])


def test_an_export_of_two_results_has_study_files_that_repeat_them(command, tmp_path):
    command(*STUDY, "--out", tmp_path / "a")
    other = made(arm("identity", utility=0.8), arm("cart", utility=0.7), data={"title": "b"})
    save_result(other, tmp_path / "b")
    both = ["export", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "paper"]
    assert "report.html" in command(*both, "--baseline=cart", "--relabel=cart=>Trees").out
    table = (tmp_path / "paper" / "table.tex").read_text("utf-8")
    assert table.count("Trees &") == 2 and "Holm" in table
    command("run", tmp_path / "paper/results/staff-csv/study.toml", "--out", tmp_path / "again")
    pd.testing.assert_frame_equal(*(leaklab.load(tmp_path / one).scores for one in ("a", "again")))
    (tmp_path / "paper" / "paper.tex").write_text("edited")
    assert "'paper.tex'" in command(*both, status=2).err
    assert "OLD=>NEW" in command(*both, "--relabel=cart", status=2).err


def test_an_audit_gives_its_verdict_then_advice_then_evidence(command, tmp_path):
    ran = command(*COPIED, "--out", tmp_path, "--records")
    assert ran.out.startswith("FAIL: The release copies real people: 100% of members have a copy")
    order = ["What to do:", "Evidence", "The three risks", "What carries", "Fidelity", "Not tested"]
    assert sorted(order, key=ran.out.index) == order
    saved = json.loads((tmp_path / "verdict.json").read_text())
    assert saved == leaklab.load(tmp_path).verdict == json.loads(command(*COPIED, "--json").out)
    assert (saved["leak_found"], saved["strongest_auc"], saved["detection_limit"]) == (
        True,
        1,
        None,
    )
    assert "copy.csv" in (tmp_path / "ethics.html").read_text("utf-8")
    twins = pd.read_csv(tmp_path / "records" / "twins-linkage-synthetic.csv")
    assert set(twins["Same values"].dropna()) == {"5 of 5"}
    assert "--out" in command(*COPIED, "--records", status=2).err


def test_the_gate_lets_only_a_pass_through(command, monkeypatch):
    command(*COPIED, "--gate", status=3)
    any_attacks_suffice(monkeypatch)
    blunt = command(*CLEAN, "--gate", status=3).out
    assert blunt.startswith("REVIEW: No leak was found, but one that affects under 15% of")
    passed = command(*CLEAN, "--gate", "--max-detection-limit=0.5", "--max-auc=0.6").out
    assert passed.startswith("PASS: These attackers found no leak. A leak that affects under 15%")
    assert "Members copied" in passed


def test_without_a_holdout_an_audit_never_passes(command):
    lenient = [*AUDIT, "--synthetic=fresh.csv", "--max-detection-limit=1"]
    said = command(*lenient, "--gate", status=3).out
    assert said.startswith("REVIEW: Without a holdout") and "What to do: Set aside" in said


def test_kept_tables_are_named_listed_and_deleted(command, tmp_path):
    cache = ["--cache", tmp_path]
    told = command(*AUDIT, "--synthetic=fresh.csv", *cache).err
    assert f"'train.csv' and 'fresh.csv' is kept in {tmp_path / 'tables'}" in told
    kept = {
        one["title"]: one["name"] for one in json.loads(command("tables", "--json", *cache).out)
    }
    assert f"leaklab tables --delete {kept['train.csv']} --related" in told
    assert kept["fresh.csv"] in command("tables", *cache).out
    assert "Unknown kept table" in command("tables", "--delete=nothing", *cache, status=2).err
    said = command("tables", "--delete", kept["train.csv"], *cache).out
    assert "and 1 result." in said and f"same people: '{kept['fresh.csv']}'" in said
    command("tables", "--delete", kept["fresh.csv"], "--related", *cache)
    assert command("tables", *cache).out.startswith("0 tables")
    assert not [*tmp_path.rglob("*.npz"), *tmp_path.rglob("*.parquet")]


def test_keep_nothing_keeps_nothing(command, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    ran = command(
        *COPIED, "--keep-nothing", "--cache", tmp_path / "cache", "--out", tmp_path / "out"
    )
    assert ran.out.startswith("FAIL") and "is kept" not in ran.err
    files = {path.parent.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"out"}


def test_inspect_prints_json(command):
    report = json.loads(command("inspect", "staff.csv", "--json").out)
    assert report["rows"] == 300
    assert report["columns"][1].items() >= {"name": "group", "distinct": 2}.items()
    assert "300 rows, 5 columns" in command("inspect", "staff.csv").out


def test_bad_input_lists_every_problem_at_once_with_its_true_reason(command):
    errors = command("run", "--n=lots", "--generators=cert", "--attacks=x", status=2).err
    assert errors.count("Error:") == 3 and "Did you mean 'cart'" in errors
    huge = command("run", f"--m={10**30}", "--seed=-1", status=2).err
    assert "between 10 and 5,000,000" in huge and huge.count("Error:") == 2


def test_a_terminal_in_cp1252_gets_every_figure(command, folder):
    command(*STUDY)
    ran = subprocess.run(
        [sys.executable, "-m", "leaklab", *STUDY, "--name=ε 日本 é"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    text = ran.stdout.decode("cp1252")
    assert text.startswith(r"epsilon \u65e5\u672c é") and " -0." in text and "?" not in text


def test_release_and_wiretap(command, tmp_path):
    ran = command("release", "pair", "--budgets=0.2", "--sees=useful", "--out", tmp_path / "pair")
    assert "nats of the known optimum" in ran.out
    columns = list(pd.read_csv(tmp_path / "pair" / "tradeoff.csv"))
    assert columns[:5] == ["mechanism", "sees", "weight", "distortion", "leakage"]
    brief = ["--weights=0", "--steps=10", "--fresh-steps=10"]
    assert "trained Eve reads" in command("wiretap", *brief, "--eve-snr=2", "--out", tmp_path).out
    assert set(pd.read_csv(tmp_path / "tradeoff.csv")["eve_snr_db"]) == {2}
