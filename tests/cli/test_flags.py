"""Flags come from the settings models, and every released one stays."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from typing import Annotated, Literal

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

from leaklab import Audit, InputError, Study
from leaklab.adversarial.settings import Release, Wiretap
from leaklab.cli import compute, parser
from leaklab.cli.options import FieldsOf, with_all_flags
from leaklab.execution import processes
from leaklab.generators import DEFAULT, GENERATORS
from leaklab.utils.settings import Several

RUNNING = "name seed jobs scheduler cache out"
TRAINING = f"weights loss digits steps adversary-steps fresh-steps {RUNNING}"
TABLE = (
    "label positive sensitive protected person drop categorical numeric dates task delimiter "
    "encoding header no-header skip-rows sheet decimal date-order exact-text"
)
ATTACKED = f"attacks targets target sensitive-as-input mia-model references {RUNNING} {TABLE}"
RELEASED = {
    "app": "port address classroom browser no-browser scheduler cache",
    "run": "preset data n m generators epochs epsilon defence set members reference-generator "
    + ATTACKED,
    "inspect": f"json cache {TABLE}",
    "audit": f"train holdout synthetic {ATTACKED}",
    "export": "out preset arms title relabel records cache",
    "release": f"sees budgets correlation symbols mismatch wiring {TRAINING}",
    "wiretap": f"bob-snr eve-snr uses {TRAINING}",
}


@pytest.fixture
def work(monkeypatch):
    """The settings that a command line stands for."""
    asked = []
    monkeypatch.setattr(processes, "start_workers", lambda *_, **__: None)
    monkeypatch.setattr(compute, "run_and_report", lambda work, *_, **__: asked.append(work))

    def parse(line, *more):
        arguments = [*line.split(), *more]
        ran = CliRunner().invoke(parser(arguments), arguments, catch_exceptions=False)
        assert ran.exit_code == 0, ran.output
        return asked.pop()

    return parse


@pytest.mark.parametrize("command", RELEASED)
def test_every_released_flag_is_still_there(command):
    parameters = typer.main.get_command(parser([command])).commands[command].params
    offered = {name for p in parameters for name in (*p.opts, *p.secondary_opts)}
    assert {f"--{name}" for name in RELEASED[command].split()} <= offered


def test_flags_give_the_settings_that_python_does(work):
    assert work("run") == Study()
    assert work(
        "run --n 500,50 --seed 0,1,2 --set cart.leaf=25,100,400 --forest scikit-learn --no-header "
        "--label-kind number --target mlp --defence quantile --exact-text --skip-rows 2 "
        "--domains a.b=1,9",
        "--positive",
        '"a, b",c',
    ) == Study(
        n=[50, 500],
        seed=[0, 1, 2],
        options={"cart": {"leaf": [25, 100, 400]}},
        forest="scikit-learn",
        header=False,
        label_kind="number",
        targets="mlp",
        defences="quantile",
        exact_text=True,
        skip_rows=2,
        domains={"a.b": [1, 9]},
        positive=["a, b", "c"],
    )
    assert work("audit --train a --synthetic c --max-auc 0.6 --key-columns x,y") == Audit(
        data="a", synthetic="c", max_auc=0.6, key_columns=["x", "y"]
    )
    assert work("release pair --budgets 0.2,0.3 --symbols 4") == Release(
        source="pair", budgets=[0.2, 0.3], symbols=4
    )
    assert work("wiretap --eve-snr 2 --loss equalise") == Wiretap(eve_snr_db=2, losses="equalise")


def test_flags_override_a_study_file_one_setting_at_a_time(work, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('name = "Mine"\nn = 50\n[options.ctgan-fast]\nbatch_size = 200\n')
    assert work("run", str(path)).name == "Mine"
    changed = work("run --set cart.leaf=7", str(path))
    assert (changed.name, changed.n) == ("", (50,))
    assert changed.options == {"cart": {"leaf": 7}, "ctgan-fast": {"batch_size": 200}}


def test_a_malformed_assignment_is_named(work):
    with pytest.raises(InputError, match=r"--set takes NAME.SETTING=VALUE \(got 'leaf=5'\)"):
        work("run --set leaf=5")


def test_a_new_field_and_a_new_entry_appear_unasked(monkeypatch):
    class Wider(Study):
        moods: Several[Literal["calm", "wild"]] = Field(("calm",), description="How [it] feels.")

    monkeypatch.setitem(GENERATORS, "toy", replace(DEFAULT, name="toy"))
    seen, app = [], typer.Typer()

    def wider(settings: Annotated[dict, FieldsOf("wider:Wider")]):
        seen.append(Wider(**settings))

    monkeypatch.setitem(sys.modules, "wider", SimpleNamespace(Wider=Wider))
    app.command()(with_all_flags(wider, explained=True))

    helps = {p.name: p.help for p in typer.main.get_command(app).params}
    assert helps["moods"] == "How \\[it] feels. Any of calm, wild. Default: calm."
    assert "toy" in helps["generators"] and "toy: leaf" in helps["options"]
    CliRunner().invoke(app, ["--moods", "wild,calm", "--generators", "toy"])
    assert seen == [Wider(moods=["wild", "calm"], generators="toy")]


@pytest.mark.parametrize(("line", "said"), [("--help", "audit"), ("run --atacks=mia", "--attacks")])
def test_help_and_a_mistyped_flag_load_no_numerical_library(line, said):
    command = [sys.executable, "-X", "importtime", "-m", "leaklab", *line.split()]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert said in ran.stdout + ran.stderr and "numpy" not in ran.stderr
