import pytest
import streamlit as st
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from leaklab.storage.store import Store
from leaklab.utils.paths import app_root
from tests.pages.visitor import Visitor
from tests.tables import compute


@pytest.fixture
def visit(paths, monkeypatch):
    """Opens a page with no browser. No runner is started ahead of a Run."""
    monkeypatch.setenv("LEAKLAB_CACHE", str(paths.kept))
    monkeypatch.setattr(st, "App", lambda main, **_: main())
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)  # As under `st.App`.
    monkeypatch.setattr(Store, "warm_up", lambda self: None)
    # Each AppTest would search every installed package for components. The pages need none.
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)

    def arrive(page="compare", **address):
        app = AppTest.from_file(str(app_root() / "app.py"), default_timeout=120)
        return Visitor(app).go(page, **address)

    return arrive


@pytest.fixture
def submitted(monkeypatch):
    """The work that the pages ask for. It is checked as ever, and then an example stands for it."""
    asked = []

    def submit(self, work, *_):
        self.estimate(work)
        asked.append(work)
        return "defence"

    monkeypatch.setattr(Store, "submit", submit)
    return asked


@pytest.fixture
def saved(store):
    """Computes some work here, and gives the id that it is saved under, `amended` if asked."""

    def save(work, **amended):
        result = compute(work, store.paths)
        return store.add(result.amend(**amended)), result

    return save
