"""The dashboard's entry point: `streamlit run app.py`, or `leaklab app`."""

import streamlit as st

from leaklab.base.errors import InputError
from pages.widgets import frame, text


def main() -> None:
    page = st.navigation(frame.navigation(), position="top")
    frame.dress(page.title)
    try:
        page.run()
    except InputError as error:
        text.problems(error)


app = st.App(main)
