"""The dashboard's entry point: `streamlit run app.py`, or `leaklab app`."""

import logging
import secrets
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st
from streamlit import net_util

from leaklab.plug_ins.loading import load_all
from leaklab.study.settings import Study
from leaklab.utils.messages import InputError
from pages.widgets import FOLDER, asset, backend, dial, files, run_script, running, state, text

# Stop Streamlit from asking an outside service for this machine's IP address.
net_util.get_internal_ip = net_util.get_external_ip = lambda: None  # type: ignore[assignment]
_OPEN_FILES = 10_240  # The most that macOS allows.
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


def main() -> None:
    menu = {
        group: [
            st.Page(state.path(name), title=title, default=name == "compare")
            for name, title in pages.items()
        ]
        for group, pages in _PAGES.items()
    }
    page, icon = st.navigation(menu, position="top"), str(FOLDER / "icon.svg")
    st.set_page_config(f"{page.title} · LeakLab", icon, layout="wide", initial_sidebar_state=325)
    st.logo(str(FOLDER / "logo.svg"), size="large")
    st.html(f"<style>{asset('style.css')}{asset('pictures.css')}</style>")
    st.session_state[backend.DEPENDENCIES] = []
    state.load(page.url_path or "compare")
    files.forget_deleted()
    with text.showing_problems():
        page.run()
    running.watch_in_top_bar()
    _tell_browser(page.url_path)


def _tell_browser(url_path: str) -> None:
    """On arrival at a page, write its choices into the URL and set the visitor's cookie."""
    visitor = backend.visitor()
    cookie = f"{backend.COOKIE}={visitor}; path=/; SameSite=Strict" if visitor else ""
    arrival = secrets.token_hex(4), url_path, state.current().query_string
    run_script("arrival", *st.session_state.setdefault(state.ARRIVAL, arrival), cookie)


def explain(error: Exception) -> bool:
    """Show an `InputError` as a message, and return whether the error was one.

    This covers dialogs, fragments and callbacks, which Streamlit runs outside `main`.
    """
    if isinstance(error, InputError):
        text.problems(error)
    return isinstance(error, InputError)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    """At server start, raise the open-file limit, load the plug-ins and prepare the first page."""
    _allow_more_open_files()
    for problem in load_all():
        logging.getLogger(__name__).warning(problem)
    threading.Thread(target=_prepare_first_screen, daemon=True).start()
    yield


def _allow_more_open_files() -> None:
    """Raise the limit on open files: each visitor needs up to ten, and macOS starts with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _prepare_first_screen() -> None:
    with suppress(InputError):  # The page will say what is wrong.
        dial.prepare()
        backend.store().estimate(Study())


app = st.App(main, lifespan=lifespan, routes=[files.DOWNLOAD_ROUTE], on_script_error=explain)
