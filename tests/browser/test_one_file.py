"""The generator and the attack of docs/architecture.md take one file and one line each."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.browser.dashboard import serve, shows, visit
from tests.tables import ROLES, people

ROOT = Path(__file__).parents[2]


def extended_copy(folder):
    for part in ("core", "pages", ".streamlit", "cache/examples", "cache/grid"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "app.py", folder)
    guide = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"Write `(\S+)`.*?```python\n(.*?)```", guide, re.DOTALL):
        (module := folder / "core" / "leaklab" / name).write_text(code)
        registry = module.with_name("__init__.py")
        listed = registry.read_text().replace("_MODULES = [", f'_MODULES = ["{module.stem}",')
        registry.write_text(listed)
    return folder / "core"


def test_both_reach_the_command_line_the_result_the_export_and_the_page(
    page, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(extended_copy(tmp_path / "copy")))
    people(300).to_csv(tmp_path / "people.csv", index=False)

    def leaklab(*words):
        command = [sys.executable, "-m", "leaklab", *words]
        wide = os.environ | {"COLUMNS": "200", "LEAKLAB_CACHE": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=wide, text=True)

    assert re.search("resample.*equal_cells|equal_cells.*resample", leaklab("run", "--help"), re.S)
    leaklab(
        *("run", "--data=people.csv", "--n=100", "--m=1000", "--out=result", "--jobs=1"),
        *(f"--{role}={value}" for role, value in ROLES.items()),
        *("--generators=resample", "--set=resample.share=0.2,0.8", "--attacks=mia,equal_cells"),
    )
    summary = pd.read_csv(tmp_path / "result" / "summary.csv").query("metric == 'equal_cells_auc'")
    assert list(summary["resample.share"][1:]) == [0.2, 0.8]
    assert list(summary["mean"].round(1)) == [1, 0.6, 0.9]
    leaklab("export", "result", "--out=paper")
    table = (tmp_path / "paper" / "table.tex").read_text(encoding="utf-8")
    assert "Resampled members" in table and "Equal cells" in table

    [saved] = (tmp_path / "results").iterdir()
    with serve(tmp_path) as address:
        visit(page, f"{address}/attacks?study={saved.name}")
        shows(page, "Resampled members")
        shows(page, "Equal cells")
