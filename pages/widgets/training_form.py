"""The training controls in the sidebar of the Release and Wiretap pages."""

from collections.abc import Callable, Iterable

import streamlit as st

from leaklab.adversarial.settings import Training
from leaklab.utils.errors import InputError
from pages.widgets import controls, frame, running, state
from pages.widgets.fields import Form
from pages.widgets.opened import Opened

_TRAINING = ("steps", "adversary_steps", "fresh_steps", "seed")


def sidebar(model: type[Training], opened: Opened, ask: Callable[[Form], Iterable[str]]) -> bool:
    """Draw the sidebar. Returns whether its settings differ from those of the open result.

    `ask` draws the page's own widgets, and returns the names of the settings that apply.
    """
    shown = model(**{**(opened.status.settings or {}), "name": ""})
    form = Form(model, dict(shown))
    files = Form(model, dict(shown), state.UNSHARED)  # No link may name a folder to read.
    with st.sidebar:
        st.subheader("Train your own", anchor=False)
        names = [*ask(form), *_TRAINING]
        own_digits = "digits" in names and not frame.classroom()
        if (drawer := controls.drawer("Training", "training")).open:
            with drawer:
                form.ask(*_TRAINING)
                if own_digits:
                    files.ask("digits")
        values = {name: form.value(name) for name in names if name != "digits"}
        try:
            work = model(**values | ({"digits": files.value("digits")} if own_digits else {}))
            running.run_button(work)
        except InputError as error:
            running.cannot_run(error)
            return False
    return work != shown
