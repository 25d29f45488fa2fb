import sys

import pytest

from leaklab.generators import GENERATORS
from leaklab.plug_ins.loading import VARIABLE


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """The user's working folder. What a test registers, names or imports there is forgotten."""
    before = dict(GENERATORS)
    monkeypatch.setenv(VARIABLE, "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    GENERATORS.clear()
    GENERATORS.update(before)
    for name in ("helper", "deeper", "shiny"):
        sys.modules.pop(name, None)
