"""The dashboard's entry point: `streamlit run app.py`, or `leaklab app`."""

import streamlit as st
from streamlit import net_util

from leaklab.utils.errors import InputError
from pages.widgets import frame, start_up, state, text

# Streamlit would ask an outside service for this machine's address.
net_util.get_internal_ip = net_util.get_external_ip = lambda: None  # type: ignore[assignment]


def main() -> None:
    page = st.navigation(frame.navigation(), position="top")
    frame.dress(page.title)
    state.begin(page.url_path or "compare")
    try:
        page.run()
    except InputError as error:
        text.problems(error)
    frame.tell_browser(state.current().address)


def explain(error: Exception) -> bool:
    """Dialogs, fragments and callbacks run outside `main`. Their bad input is no crash either."""
    if isinstance(error, InputError):
        text.problems(error)
    return isinstance(error, InputError)


app = st.App(main, lifespan=start_up.lifespan, on_script_error=explain)
