"""Text on a page. It goes out as escaped HTML and never as Markdown, so it stays text."""

import re
from collections.abc import Iterable
from html import escape
from typing import Literal

import pandas as pd
import streamlit as st

from leaklab.base.errors import InputError

_FLAG = re.compile(r"(?<![\w'-])--([a-z][a-z-]+)")
_RELATION = re.compile(r"\b[pNMε] (?:[=≤]|&lt;) \d+(?:[.,]\d+)*")
_CONTROLS = {
    "label": "Label",
    "positive": "Positive values",
    "sensitive": "Sensitive attribute",
    "protected": "Protected values",
    "person": "Person",
    "drop": "Columns left out",
    "categorical": "Read as categories",
    "numeric": "Read as numbers",
    "delimiter": "Separator",
    "encoding": "Encoding",
    "header": "Header",
    "skip-rows": "Rows above the table",
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "date-order": "Date order",
    "exact-text": "Keep spellings apart",
    "task": "Census task",
}


def say(sentence: str) -> None:
    st.html(f'<p class="lab-text">{_worded(sentence)}</p>')


def small(sentence: str) -> None:
    st.html(f'<p class="lab-small">{_worded(sentence)}</p>')


def notice(sentence: str, kind: Literal["info", "warning", "error"] = "info") -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="lab-notice {kind}" role="{role}">{_worded(sentence)}</div>')


def problems(error: InputError) -> None:
    for problem in error.problems:
        notice(problem, "error")


def remarks(warnings: Iterable[str], notes: Iterable[str]) -> None:
    for warning in warnings:
        notice(warning, "warning")
    for note in notes:
        small(note)


def badged(badge: str, state: str, name: str, rest: str = "") -> None:
    st.html(
        f'<p class="lab-text"><span class="lab-badge {state}">{escape(badge)}</span>'
        f"<b>{escape(name)}</b> <span class='lab-small'>{escape(rest)}</span></p>"
    )


def table(frame: pd.DataFrame) -> None:
    if not frame.empty:
        cells = frame.to_html(index=False, border=0, na_rep="")
        st.html(f'<div class="lab-table" tabindex="0">{cells}</div>')


def _worded(sentence: str) -> str:
    """The engine names command-line flags. A page has controls in their place."""

    def control(flag: re.Match[str]) -> str:
        return f"<i>{_CONTROLS[flag[1]]}</i>" if flag[1] in _CONTROLS else flag[0]

    worded = _FLAG.sub(control, escape(sentence, quote=False))
    return _RELATION.sub(r'<span class="lab-unbroken">\g<0></span>', worded)
