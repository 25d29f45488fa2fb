"""What surrounds every page: navigation, style, and who is visiting which store."""

import json
import os
import re
import secrets
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.storage import precomputed_grid
from leaklab.storage.jobs import Status
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from leaklab.utils.serving import CLASSROOM, SCHEDULER

_HERE = Path(__file__).parent
_COOKIE = "leaklab_visitor"
# Pages have no icons: Streamlit would fetch each from Google, for the browser's tab.
_PAGES = {
    "": {"compare": "Compare", "learn": "Learn"},
    "Look closer": {"sweep": "Sweep", "attacks": "Attacks", "synthetic": "Synthetic data"},
    "Hide a secret": {"release": "Release", "wiretap": "Wiretap"},
    "Your work": {"data": "Data", "studies": "Studies"},
}
PAGE_OF_KIND = {"study": "compare", "audit": "compare", "release": "release", "wiretap": "wiretap"}


def navigation() -> dict[str, list[Any]]:
    return {
        group: [
            st.Page(path(name), title=title, default=name == "compare")
            for name, title in pages.items()
        ]
        for group, pages in _PAGES.items()
    }


def path(page: str) -> str:
    return f"pages/{page}.py"


def dress(title: str) -> None:
    st.set_page_config(
        f"{title} · LeakLab", str(_HERE / "icon.svg"), layout="wide", initial_sidebar_state=325
    )
    st.logo(str(_HERE / "logo.svg"), size="large")
    st.html(f"<style>{read('style.css')}{read('pictures.css')}</style>")


def classroom() -> bool:
    return bool(os.environ.get(CLASSROOM))


def store() -> Store:
    return Store(StoragePaths.locate(classroom=classroom()))


def status(name: str) -> Status:
    """Of a saved result, an example, or a study of the atlas."""
    return (
        precomputed_grid.status(name) if name in precomputed_grid.names() else store().status(name)
    )


def result(name: str) -> Result | None:
    """Visitors share it, so nobody may change it."""
    return (
        precomputed_grid.read(name)
        if name in precomputed_grid.names()
        else store().shared_result(name)
    )


def scheduler() -> str | None:
    return st.session_state.get("scheduler", os.environ.get(SCHEDULER)) or None


def visitor() -> str:
    """Who may cancel a classroom's study. A cookie keeps it over a reload."""
    if not classroom():
        return ""
    if "visitor" not in st.session_state:
        known = st.context.cookies.get(_COOKIE, "")
        fresh = not re.fullmatch(r"[0-9a-f]{32}", known)
        st.session_state["visitor"] = secrets.token_hex(16) if fresh else known
    return str(st.session_state["visitor"])


def tell_browser(address: str) -> None:
    """Set up the browser's history, starting at the query `address`, and the visitor's cookie."""
    cookie = f"{_COOKIE}={visitor()}; path=/; SameSite=Strict" if visitor() else ""
    run_script("arrival", st.session_state.setdefault("first address", address), cookie)
    st.session_state["browser told"] = True


def run_script(name: str, *arguments: str) -> None:
    """Call the function in one of this folder's JavaScript files."""
    script = f"(\n{read(f'{name}.js')})(...{json.dumps(arguments)});"
    with st.container(key=f"unseen-{name}"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


@cache
def read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
