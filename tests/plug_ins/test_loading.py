"""Plug-ins from a file or a package: on the command line, in the background and in study files."""

import subprocess
import sys

import pytest

import leaklab
from leaklab import InputError, Study
from leaklab.generators import GENERATORS
from leaklab.plug_ins import loading
from leaklab.storage.kinds import plug_ins_of
from leaklab.storage.study_file import dump_study, read_study
from tests.tables import ROLES, mean, people, wait_for

pytestmark = pytest.mark.usefixtures("own_folder")
FILE = """
import leaklab
from helper import YEARS

class Older:
    def __init__(self, years=0):
        self.years = years + YEARS

    def fit(self, real):
        self.real = real

    def sample(self, rows):
        return self.real.assign(age=self.real["age"] + self.years)

leaklab.register_generator("older", Older)
leaklab.run(leaklab.Study(generators="older"))
"""


@pytest.fixture
def file(own_folder):
    (own_folder / "helper.py").write_text("YEARS = 0")
    (own_folder / "mine.py").write_text(FILE)
    return own_folder / "mine.py"


def install(folder, module, kind="generator"):
    (folder / "shiny.py").write_text(module)
    (about := folder / "shiny_rows-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: shiny-rows\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(f"[leaklab.{kind}s]\nshiny = shiny:make\n")


@pytest.mark.filterwarnings("ignore:Only 61 people")
def test_a_file_serves_the_command_line_and_its_study_file_names_it(file, own_folder):
    people(200).to_csv("people.csv", index=False)
    flags = [f"--{name}={value}" for name, value in ROLES.items()]
    command = [sys.executable, "-m", "leaklab", "run", "--cache=cache", "--jobs=1"]
    study = "--data=people.csv --m=160 --attacks=dcr --targets=logistic --generators=older"
    own = "--plug-in mine.py --set older.years=0,50 --out out"
    subprocess.run([*command, *study.split(), *flags, *own.split()], check=True)
    result = leaklab.load("out")
    assert mean(result, "copies_members", **{"older.years": 0}) == 1
    assert mean(result, "copies_members", **{"older.years": 50}) == 0

    saved = own_folder / "study.toml"
    saved.write_text(dump_study(result.manifest.settings, result.manifest.plug_ins))
    with pytest.raises(
        InputError, match=r"'older', from the file mine\.py\. Add --plug-in mine\.py"
    ):
        read_study(saved)
    loading.load_sources(["mine.py"])
    assert Study(**read_study(saved)).swept_settings("older") == {"years": [0, 50]}


def test_a_file_serves_background_jobs_and_an_edit_is_noticed(file, store):
    def study():
        small = {"m": 160, "attacks": (), "targets": "logistic"}
        return Study(data=people(200), **ROLES, **small, generators="older")

    loading.load_sources([str(file)])
    name = store.submit(study())
    wait_for(lambda: not store.status(name).active)
    assert mean(store.result(name), "copies_members", generator="older") == 1
    assert store.estimate(study()).seconds == 0
    file.with_name("helper.py").write_text("YEARS = 9")
    assert store.estimate(study()).seconds > 0


def test_one_that_fails_or_dies_leaves_the_rest(own_folder):
    def broken(real, rows, seed):
        raise RuntimeError("out of ideas")

    leaklab.register_generator("broken", broken)
    leaklab.register_generator("leaves", lambda real, rows, seed: sys.exit(0))
    small = {"m": 160, "attacks": (), "targets": "logistic", "generators": ("broken", "leaves")}
    with pytest.warns(leaklab.LeakLabWarning):
        result = leaklab.run(Study(data=people(200), **ROLES, **small), cache=own_folder, jobs=1)
    assert set(result.scores["generator"]) == {"identity"}
    first, second = result.manifest.failures.values()
    assert "out of ideas" in first and "called sys.exit(0)" in second


@pytest.mark.parametrize(
    "text, reason",
    [
        (None, "Cannot read the plug-in .*: No such file"),
        ("x = 1", "registers nothing"),
        ("x = 1\nimport no_such_module", "at line 2: ModuleNotFoundError"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(0)", r"it called sys\.exit\(0\)"),
    ],
)
def test_a_file_that_cannot_be_loaded_says_why(text, reason, own_folder):
    if text:
        (own_folder / "bad.py").write_text(text)
    with pytest.raises(InputError, match=reason):
        loading.load_sources(["bad.py"])


def test_an_installed_package_needs_no_naming(own_folder):
    saved = own_folder / "study.toml"
    saved.write_text(dump_study({"generators": ["shiny"]}, {"shiny": "the package shiny-rows"}))
    with pytest.raises(InputError, match=r"from the package shiny-rows\. Install that package"):
        read_study(saved)
    install(own_folder, "def make(real, rows, seed, gloss=0.5): return real")
    assert Study(**read_study(saved), options={"shiny": {"gloss": 1}}).generators[1] == "shiny"
    assert GENERATORS["shiny"].origin == "the package shiny-rows"


def test_a_broken_package_spoils_only_the_studies_that_use_it(own_folder):
    install(own_folder, "raise RuntimeError('rusty')")
    [problem] = loading.load_all()
    assert "'shiny', from the package shiny-rows, cannot be loaded: RuntimeError: rusty" in problem
    assert Study().generators == ("identity", "cart")
    with pytest.raises(InputError, match="rusty"):
        Study(generators="shiny")


@pytest.mark.parametrize(
    "kind, module",
    [
        ("target", "from sklearn.naive_bayes import GaussianNB\nmake = GaussianNB()"),
        ("attack", "def make(losses, power=1): return -losses**power"),
    ],
)
def test_a_package_can_offer_a_target_or_an_attack(kind, module, own_folder):
    install(own_folder, module, kind)
    assert plug_ins_of(Study(**{f"{kind}s": "shiny"})) == {"shiny": "the package shiny-rows"}
