"""The Python interface, as a script meets it."""

import subprocess
import sys

import pytest

import leaklab
from leaklab.generators import GENERATORS
from leaklab.storage.folders import save_result
from tests.report.made import arm, made
from tests.tables import people

SMALL = {"label": "hired", "n": 50, "m": 100, "attacks": "dcr"}


def test_cautions_and_crashes_are_warnings_at_the_callers_line(tmp_path, request):
    def crash(real, rows, seed):
        raise RuntimeError("out of ideas")

    leaklab.register_generator("crash", crash)
    request.addfinalizer(lambda: GENERATORS.pop("crash"))
    frame = people(300).pipe(lambda rows: rows.assign(offer=rows["hired"] + "!"))
    with pytest.warns(leaklab.LeakLabWarning) as caught:
        study = leaklab.Study(data=frame, generators="crash", **SMALL)
        result = leaklab.run(study, cache=tmp_path, jobs=1, keep_nothing=True)
    said = " ".join(str(warning.message) for warning in caught)
    assert "'offer'" in said and "'crash n=50 m=100' failed" in said and "out of ideas" in said
    assert {warning.filename for warning in caught} == {__file__}
    assert isinstance(result, leaklab.Result) and not list(tmp_path.iterdir())
    page = result._repr_html_()
    assert "&#39;offer&#39;" in page and "out of ideas" in page and "<td>failed</td>" in page


def test_an_outdated_result_says_so_when_it_is_opened(tmp_path):
    save_result(made(arm("identity", mia=0.8), versions={"statistics step": 0}), tmp_path)
    with pytest.warns(leaklab.LeakLabWarning, match="outdated"):
        leaklab.load(tmp_path)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: leaklab.run("adult"), "Expected a Study or an Audit, but got str"),
        (lambda: leaklab.load("nothing"), "There is no result 'nothing'"),
        (lambda: leaklab.combine(), "one or more results"),
        (lambda: leaklab.combine("first-look"), "one or more results"),
    ],
)
def test_a_wrong_argument_is_named(call, error):
    with pytest.raises(leaklab.InputError, match=error):
        call()


def test_every_public_name_loads_and_none_brings_a_heavy_library():
    script = (
        "import sys\n"
        "from leaklab import *\n"
        "from leaklab.adversarial.settings import Release, Wiretap\n"
        "from leaklab.storage.store import StoragePaths, Store\n"
        "study = Study(generators=('ctgan', 'ctgan-fast', 'dp'), defences='ppan')\n"
        "for work in study, Release(), Wiretap(): Store(StoragePaths.locate()).estimate(work)\n"
        "heavy = {'torch', 'sdv', 'sdmetrics', 'sklearn', 'opendp', 'streamlit'}\n"
        "print(heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
