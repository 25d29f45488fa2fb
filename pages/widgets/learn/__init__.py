"""The Learn page's chapters. Each step has a question, its answer, and a way to try it."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets import text


class Link(NamedTuple):
    """What to try, the page for it, and the choices that it sets."""

    invitation: str
    page: str
    choices: dict[str, Any]


Step = Callable[[], Link]


def ask(question: str, background: str) -> None:
    st.html(f'<p class="lab-question">{escape(question)}</p>')
    text.say(background)


def answer(sentences: str) -> None:
    with st.expander("The answer"):
        text.say(sentences)
