"""The sidebar of Release and Wiretap."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from leaklab.base.errors import InputError
from leaklab.release.settings import Training
from pages.widgets import fields, frame, text
from pages.widgets.opened import Opened


def controls(
    model: type[Training], opened: Opened, mismatch: Any, ask: Callable[[fields.Form], bool]
) -> None:
    """`ask` adds the kind's own widgets, and says whether the work uses digits."""
    shown = model(**opened.status.settings or {}).replace(name="")
    form = fields.Form(model, dict(shown), opened.status.id)
    with st.sidebar:
        st.subheader("Train your own", anchor=False)
        digits = ask(form)
        with st.expander("Training"):
            form.ask("steps", "adversary_steps", "fresh_steps", "seed")
            if digits and not frame.classroom():
                form.ask("digits")
        try:
            work = model(**form.values)
            if work != shown:
                fields.differs(mismatch)
            fields.run_button(work)
        except InputError as error:
            text.problems(error)
