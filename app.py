"""The dashboard's entry point: `streamlit run app.py`, or `leaklab app`."""

import logging
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st
from streamlit import net_util

from leaklab.plug_ins.loading import load_all
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets import dial, downloads, frame, running, state, text, uploads

# Stop Streamlit from asking an outside service for this machine's IP address.
net_util.get_internal_ip = net_util.get_external_ip = lambda: None  # type: ignore[assignment]
_OPEN_FILES = 10_240  # The most that macOS allows.


def main() -> None:
    page = st.navigation(frame.navigation(), position="top")
    frame.set_up(page.title)
    state.begin(page.url_path or "compare")
    uploads.forget_deleted()
    try:
        page.run()
    except InputError as error:
        text.problems(error)
    running.keep_watch()
    frame.tell_browser(page.url_path)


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
        frame.store().estimate(Study())


app = st.App(main, lifespan=lifespan, routes=[downloads.ROUTE], on_script_error=explain)
