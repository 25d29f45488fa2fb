"""An edited plug-in never keeps its cached outputs, and an unedited one does."""

import os
import pickle
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest

from leaklab import Study, register_generator
from leaklab.generators import GENERATORS
from leaklab.plug_ins import refresh_versions
from leaklab.plug_ins.fingerprint import fingerprint_of
from leaklab.storage.kinds import plan_work
from leaklab.study.planner import build_study_plan
from tests.generators.making import fold_of, make
from tests.tables import ROLES, people

pytestmark = pytest.mark.usefixtures("own_folder")
CLASS = """
class Model:
    def fit(self, real): self.real = real
    def sample(self, rows): return self.real.head(EDIT)
    def make(self, real, rows, seed): return real.head(EDIT)
"""
SCRIPTS = {
    "class": CLASS + "mine = Model",
    "object": CLASS + "mine = Model()",
    "class used by a function": CLASS + "def mine(real, rows, seed): return Model().sample(rows)",
    "bound method": CLASS + "mine = Model().make",
    "partial's function": "from functools import partial\n"
    "def head(size, real, rows, seed): return real.head(size * EDIT)\n"
    "mine = partial(head, 3)",
    "partial's argument": "from functools import partial\n"
    "mine = partial(lambda size, real, rows, seed: real.head(size), EDIT)",
    "lambda's constant": "mine = lambda real, rows, seed: real.head(EDIT)",
    "lambda in a table": "how = {'a': lambda t: t.head(EDIT)}\n"
    "mine = lambda real, rows, seed: how['a'](real)",
    "text in a set": "mine = lambda real, rows, seed: 'a' in {'b', 'c', 'EDIT'}",
    "array": "import numpy\nsizes = numpy.array([EDIT])\nmine = lambda real, rows, seed: sizes",
}


def defined(script):
    names = {"__name__": "__main__"}
    exec(script, names)
    return names


def version(given):
    register_generator("mine", given)
    return GENERATORS["mine"].version


@pytest.mark.parametrize("kind", SCRIPTS)
def test_an_edit_changes_the_version_and_nothing_else_does(kind):
    first, moved, edited = (
        version(defined(above + SCRIPTS[kind].replace("EDIT", value))["mine"])
        for above, value in (("", "1"), ("# A comment.\n", "1"), ("", "2"))
    )
    assert first == moved != edited


def test_every_process_gives_the_same_code_the_same_version():
    script = SCRIPTS["object"].replace("EDIT", "len({'a', 'b', 'c'} & TOWNS)") + (
        "\nTOWNS = {'north', 'south', 'east'}"
        "\nfrom leaklab.plug_ins.fingerprint import fingerprint_of"
        "\nprint(fingerprint_of(mine).digest, fingerprint_of(mine).digest)"
    )
    printed = [
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | hashing).split()
        for hashing in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    ]
    assert len({*printed[0], *printed[1]}) == 1


def test_what_cannot_be_pickled_is_never_taken_for_unchanged():
    unsendable = (row for row in ())
    assert fingerprint_of(unsendable).digest != fingerprint_of(unsendable).digest


def test_a_constant_that_changes_after_registering_renews_the_tasks(paths):
    names = defined("SIZE = 1\ndef mine(real, rows, seed): return real.head(SIZE)")
    register_generator("mine", names["mine"])
    study = Study(generators="mine", n=50, m=50, attacks=())

    def key():
        return [goal.key for goal in plan_work(study, paths).goals]

    before = key()
    assert key() == before
    names["SIZE"] = 2
    assert key() != before


def test_renamed_categories_renew_a_plug_ins_tasks_only(paths):
    def keys(frame):
        study = Study(data=frame, **ROLES, generators="mine", m=80, attacks=())
        arm_folds = build_study_plan(study, paths).arm_folds
        return arm_folds[0].synthetic.key, arm_folds[-1].synthetic.key

    register_generator("mine", lambda real, rows, seed: real)
    before, after = keys(people(100)), keys(people(100).replace("west", "western"))
    assert before[0] == after[0] and before[1] != after[1]


@pytest.mark.parametrize(
    "script",
    [
        "from helper import mine",
        "import helper\ndef mine(real, rows, seed): return helper.mine(real, rows, seed)",
        "def mine(real, rows, seed):\n import helper\n return helper.mine(real, rows, seed)",
        "def mine(*given): return __import__('helper').mine(*given)",
    ],
)
def test_editing_a_module_that_it_imports_however_deeply_renews_it(script, own_folder):
    (own_folder / "helper.py").write_text("import deeper\ndef mine(real, rows, seed): return real")
    (own_folder / "deeper.py").write_text("SIZE = 1")
    before = version(defined(script)["mine"])
    (own_folder / "unrelated.py").write_text("SIZE = 2")
    refresh_versions(["mine"])
    assert GENERATORS["mine"].version == before

    (own_folder / "deeper.py").write_text("SIZE = 2")
    with pytest.raises(ValueError, match=r"deeper\.py was edited while the study ran"):
        make("mine", fold_of(people(100), 20))
    refresh_versions(["mine"])
    assert GENERATORS["mine"].version != before


def test_an_edit_that_python_would_miss_is_run_and_no_file_is_deleted(own_folder):
    source = own_folder / "helper.py"
    source.write_text("SIZE = 1")
    compiled, written = Path(py_compile.compile(source)), source.stat().st_mtime_ns
    source.write_text("SIZE = 2")
    os.utime(source, ns=(written, written))
    code = fingerprint_of(defined("def mine():\n import helper")["mine"])
    worker = "import pickle, sys; pickle.load(sys.stdin.buffer); import helper; print(helper.SIZE)"
    printed = subprocess.check_output([sys.executable, "-c", worker], input=pickle.dumps(code))
    assert printed.strip() == b"2" and compiled.exists()
