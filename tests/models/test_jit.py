"""Compiled code works wherever LeakLab is installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leaklab


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the user's cache folder as Linux does")
def test_every_kernel_loads_when_no_cache_folder_is_writable(tmp_path):
    copy = tmp_path / "leaklab"
    shutil.copytree(Path(leaklab.__file__).parent, copy, ignore=shutil.ignore_patterns("__pyc*"))
    files = [file for file in copy.rglob("*.py") if b"leaklab.models.jit" in file.read_bytes()]
    for blocked in (tmp_path / "user", *(file.with_name("__pycache__") for file in files)):
        blocked.touch()  # No account can write in a file.
    modules = [".".join(file.relative_to(tmp_path).with_suffix("").parts) for file in files]
    env = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "user")}
    env.pop("NUMBA_CACHE_DIR", None)
    assert len(modules) >= 3
    subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"], env=env, check=True)
