"""A wheel with the docs' new generator and attack, installed outside the checkout.

It is slow to build and to start, so its one dashboard is also the classroom's.
"""

import os
import re
import shutil
import site
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.classroom import Visitor
from tests.browser.dashboard import cancel, lacks, panel, serve, shows, stream, visit
from tests.tables import ROLES, people

ROOT = Path(__file__).parents[2]
_PARTS = ("core", "pages", ".streamlit", "cache/examples", "cache/grid")
_STALLING = """
import time
from leaklab.generators.base import Generator
ENTRY = Generator(name="stalling", title="Stalling", explanation="It never ends.",
                  generate=lambda *_, **__: time.sleep(600))
"""


def extended_copy(folder):
    """The checkout, with one file and one line for each new entry."""
    for part in _PARTS:
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("app.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    guides = "".join(
        path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    )
    written = dict(re.findall(r"Write `(\S+)`.*?```python\n(.*?)```", guides, re.DOTALL))
    for name, code in (written | {"generators/stalling.py": _STALLING}).items():
        (module := folder / "core" / "leaklab" / name).write_text(code)
        registry = module.with_name("__init__.py")
        listed = registry.read_text().replace("_MODULES = [", f'_MODULES = ["{module.stem}",')
        if module.parent.name == "attacks":
            listed += f"from leaklab.attacks.{module.stem} import ENTRY; register(ENTRY)\n"
        registry.write_text(listed)
    return folder


def run(folder, *command):
    wide = os.environ | {"COLUMNS": "200", "LEAKLAB_CACHE": str(folder)}
    return subprocess.check_output(command, cwd=folder, env=wide, text=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder whose `env` has the wheel. It borrows our libraries, but not the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        copy = extended_copy(folder / "copy")
        run(folder, sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, copy)
        shutil.rmtree(copy)
        run(folder, sys.executable, "-m", "venv", "--without-pip", "env")
        [wheel] = folder.glob("*.whl")
        pip = sys.executable, "-m", "pip", "--python", folder / "env" / "bin" / "python"
        run(folder, *pip, "install", "--no-deps", "--no-index", "--no-compile", wheel)
        [packages] = folder.glob("env/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
        yield folder


def test_the_new_entries_reach_the_command_line_the_result_and_the_export(home):
    def leaklab(*words):
        return run(home, home / "env" / "bin" / "leaklab", *words)

    people(300).to_csv(home / "people.csv", index=False)
    assert re.search("resample.*equal_cells|equal_cells.*resample", leaklab("run", "--help"), re.S)
    assert "Utility" in leaklab(
        *("run", "--data=people.csv", "--n=100", "--m=1000", "--out=result", "--jobs=1"),
        *(f"--{role}={value}" for role, value in ROLES.items()),
        *("--generators=resample", "--set=resample.share=0.2,0.8", "--attacks=mia,equal_cells"),
    )
    summary = pd.read_csv(home / "result" / "summary.csv").query("metric == 'equal_cells_auc'")
    assert list(summary["resample.share"][1:]) == [0.2, 0.8]
    assert list(summary["mean"].round(1)) == [1, 0.6, 0.9]
    code = "import leaklab; print(leaklab.__file__, leaklab.load('result').to_latex())"
    printed = run(home, home / "env" / "bin" / "python", "-c", code)
    assert printed.startswith(str(home / "env"))
    assert "Resampled members" in printed and "Equal cells" in printed


def test_its_classroom_offers_them_has_limits_and_shares_a_run(page, home):
    asked = "data=adult&n=100&m=200&generators=resample&generators=stalling&attacks=equal_cells"
    python = home / "env" / "bin" / "python"
    with serve(home, "--classroom", python=python) as address, stream(address) as line:
        visit(page, f"{address}/data")  # A deep link as the first request must not skip app.py.
        shows(page, "PPAN and wiretap")
        shows(page, "only the shipped tables")
        expect(page.locator("input[type=file]")).to_have_count(0)
        visit(page, f"{address}/?n=5000")
        expect(panel(page, "Membership inference")).to_contain_text("p < 0.001")

        other = Visitor(line, defaultdict(list), [])
        other.ask("", query=asked)
        visit(page, f"{address}/?{asked}")
        expect(page.get_by_test_id("stSidebar")).to_contain_text(re.compile("Resampled.*Equal"))
        page.get_by_role("button", name="Run", exact=True).click()
        other.ask("", query=asked, press="Run")
        shows(page, "Cancel")
        page.reload()
        cancel(page)
        shows(page, "it goes on for another visitor")
        lacks(page, "Stopping")
        other.ask("", query=page.url.partition("?")[2], press="Cancel")
        shows(page, "This run was cancelled")
