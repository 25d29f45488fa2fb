"""The Learn page's chapters. Each step has a question, its answer, and a way to try it."""

from collections.abc import Callable
from functools import cache
from html import escape
from typing import Any, NamedTuple

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import ShownArm, arms_of
from leaklab.storage import precomputed_grid
from pages.widgets import text


class Link(NamedTuple):
    """A step's "Try it" link: its text, the page that it opens, and its query parameters."""

    invitation: str
    page: str
    choices: dict[str, Any]


Step = Callable[[], Link]


def lesson() -> Result:
    """The precomputed study that the first two chapters show."""
    return precomputed_grid.read(precomputed_grid.LESSON)


@cache
def arms() -> dict[tuple[str, int, str], ShownArm]:
    """The lesson's results for each combination of generator, repeats and target model."""
    return {
        (arm.generator, arm.settings["m"] // arm.settings["n"], arm.settings["target"]): arm
        for arm in arms_of(lesson())
    }


def repeats() -> dict[int, str]:
    """How often each member is repeated in the lesson's arms, each with its label."""
    counts = sorted({count for _, count, _ in arms()})
    return {count: "once" if count == 1 else f"{count} times" for count in counts}


def ask(question: str, background: str) -> None:
    st.html(f'<p class="lab-question">{escape(question)}</p>')
    text.say(background)
