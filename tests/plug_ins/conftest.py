import sys

import pytest

from leaklab.metrics.registry import METRICS
from leaklab.plug_ins import REGISTRIES
from leaklab.plug_ins.loading import VARIABLE


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """The user's working folder. What a test registers, names or imports there is forgotten."""
    before = [(registry, dict(registry)) for registry in (*REGISTRIES, METRICS)]
    monkeypatch.setenv(VARIABLE, "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for registry, entries in before:
        registry.clear()
        registry.update(entries)
    for name in ("helper", "deeper", "shiny"):
        sys.modules.pop(name, None)
