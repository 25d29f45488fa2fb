"""What every page uses: navigation, styles, the result store, and a cache shared by visitors."""

import json
import os
import re
import secrets
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import streamlit as st

from leaklab.execution.results import Result
from leaklab.storage import precomputed_grid
from leaklab.storage.jobs import Status
from leaklab.storage.store import Store
from leaklab.utils.errors import InputError
from leaklab.utils.memo import memo
from leaklab.utils.paths import StoragePaths
from leaklab.utils.serving import CLASSROOM, SCHEDULER
from pages.widgets import state

P = ParamSpec("P")
T = TypeVar("T")
_HERE = Path(__file__).parent
_COOKIE = "leaklab_visitor"
# Pages have no icons: Streamlit would fetch each from Google, for the browser's tab.
_PAGES = {
    "": {
        "compare": "Compare",
        "sweep": "Sweep",
        "attacks": "Attacks",
        "synthetic": "Synthetic data",
        "learn": "Learn",
        "search": "Make a safe table",
        "data": "Data and audits",
        "studies": "Studies",
    },
    "PPAN and wiretap": {"release": "Release", "wiretap": "Wiretap"},
}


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


def page_for(status: Status) -> str:
    """The path of the page that shows this kind of result."""
    if is_sweep(status):
        return path("sweep")
    return path(status.kind if status.kind in ("release", "wiretap", "search") else "compare")


def is_sweep(status: Status) -> bool:
    """Whether a study has several values of N, or of a setting of its target."""
    settings = status.settings if status.kind == "study" and status.settings else {}
    own = (settings.get("options", {}).get(target, {}) for target in settings.get("targets", ()))
    lists = (value for options in own for value in options.values() if isinstance(value, list))
    return any(len(values) > 1 for values in (settings.get("n", ()), *lists))


def set_up(title: str) -> None:
    """Set the browser tab's title, the logo and the styles, and reset the `depends_on` checks."""
    st.set_page_config(
        f"{title} · LeakLab", str(_HERE / "icon.svg"), layout="wide", initial_sidebar_state=325
    )
    st.logo(str(_HERE / "logo.svg"), size="large")
    st.html(f"<style>{read('style.css')}{read('pictures.css')}</style>")
    st.session_state["on screen"] = []


def classroom() -> bool:
    return bool(os.environ.get(CLASSROOM))


def store() -> Store:
    return Store(StoragePaths.locate(classroom=classroom()))


def status(name: str) -> Status:
    """The status of a saved result, an example, or a precomputed study behind Compare's sliders."""
    if name in precomputed_grid.names():
        return precomputed_grid.status(name)
    try:
        return store().status(name)
    except InputError:  # A URL can hold a name that no result could have.
        return Status("", "absent")


def result(name: str) -> Result | None:
    """The result of that name. Visitors share it, so nobody may change it."""
    if name in precomputed_grid.names():
        return precomputed_grid.read(name)
    return store().shared_result(name)


def depends_on(exists: Callable[[], bool]) -> None:
    """Declare that the page shows something which another tab or a command could delete.

    Once `exists` is false, the page is drawn again by itself and its downloads are refused.
    """
    if not classroom():
        st.session_state["on screen"].append(exists)


def depends_on_result(shown: Status) -> None:
    name = shown.id
    if not shown.example:
        depends_on(lambda: status(name).state != "absent")


def can_be_deleted() -> bool:
    return bool(st.session_state["on screen"])


def was_deleted() -> bool:
    """Whether something on this page has been deleted since the page was drawn."""
    return not all(exists() for exists in st.session_state["on screen"])


def scheduler() -> str | None:
    return st.session_state.get("scheduler", os.environ.get(SCHEDULER)) or None


def visitor() -> str:
    """The visitor's id in a classroom, which decides who may cancel a study. A cookie keeps it."""
    if not classroom():
        return ""
    if "visitor" not in st.session_state:
        known = str(st.context.cookies.get(_COOKIE, ""))
        fresh = not re.fullmatch(r"[0-9a-f]{32}", known)
        st.session_state["visitor"] = secrets.token_hex(16) if fresh else known
    return str(st.session_state["visitor"])


def tell_browser(url_path: str) -> None:
    """On arrival at a page, write its choices into the URL and set the visitor's cookie."""
    cookie = f"{_COOKIE}={visitor()}; path=/; SameSite=Strict" if visitor() else ""
    arrival = secrets.token_hex(4), url_path, state.current().address
    run_script("arrival", *st.session_state.setdefault(state.ARRIVAL, arrival), cookie)


def run_script(name: str, *arguments: str) -> None:
    """Call the function in one of this folder's JavaScript files."""
    script = f"(\n{read(f'{name}.js')})(...{json.dumps(arguments)});"
    with st.container(key=f"unseen-{name}"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


@cache
def read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def once(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Call `function` with these arguments, and cache the value for all visitors.

    The value is shared, so callers must not change it. Results and charts among the arguments are
    compared by identity.
    """
    found: T = _call(function, *arguments, **named)
    return found


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        value = list(value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


@memo(1024, key=lambda *arguments, **named: _frozen([arguments, named]))
def _call(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    return function(*arguments, **named)
