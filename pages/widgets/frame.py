"""What surrounds every page: navigation, style, and who is visiting which store."""

import json
import os
import re
import secrets
from pathlib import Path
from typing import Any

import streamlit as st

from leaklab.base.home import Home
from leaklab.base.serving import CLASSROOM, SCHEDULER
from leaklab.store.store import Store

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
    st.html(_HERE / "style.css")


def classroom() -> bool:
    return bool(os.environ.get(CLASSROOM))


def store() -> Store:
    return Store(Home.locate(classroom=classroom()))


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
    """Give a bare address the query `address`, and keep the visitor's cookie.

    The address is replaced, where Streamlit would add a step that Back could never get past.
    """
    query = json.dumps(address)
    script = f"if (!location.search) history.replaceState(history.state, '', {query});"
    if visitor():
        script += f"document.cookie = '{_COOKIE}={visitor()}; path=/; SameSite=Strict';"
    with st.container(key="unseen"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
