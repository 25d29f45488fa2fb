from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from leaklab.store.store import Store
from tests.pages.visitor import Visitor

APP = Path(__file__).parents[2] / "app.py"


@pytest.fixture
def visit(home, monkeypatch):
    """Opens a page with no browser. No runner is started ahead of a Run."""
    monkeypatch.setenv("LEAKLAB_CACHE", str(home.kept))
    monkeypatch.setattr(st, "App", lambda main, **_: main())
    monkeypatch.setattr(Store, "warm_up", lambda self: None)

    def arrive(page="compare", **address):
        app = AppTest.from_file(str(APP), default_timeout=120)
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
