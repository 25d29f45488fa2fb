"""The Learn page's chapters. Each step has a question, its answer, and a way to try it."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets import text


class Link(NamedTuple):
    """A step's "Try it" link: its text, the page that it opens, and its query parameters."""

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
