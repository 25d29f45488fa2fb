"""Draws text as escaped HTML, so that it is never interpreted as Markdown or markup."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import Literal

import pandas as pd
import streamlit as st

from leaklab.audit.settings import Audit
from leaklab.study.settings import Study
from leaklab.utils.messages import InputError

Severity = Literal["info", "warning", "error"]
_LONGEST_CELL = 60
_FLAG = re.compile(r"(?<![\w'-])--([a-z][a-z-]+)")
# Such as "p = 0.03", which must not be broken across lines.
_RELATION = re.compile(r"\b[pNMε] (?:[=≤]|&lt;) \d+(?:[.,]\d+)*")
_FLAG_TITLES = {
    name.replace("_", "-"): declared.title
    for model in (Study, Audit)
    for name, declared in model.model_fields.items()
}


def say(sentence: str) -> None:
    st.html(f'<p class="lab-text">{as_html(sentence)}</p>')


def small(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        st.html(f'<p class="lab-small">{as_html(paragraph)}</p>')


def notice(sentence: str, kind: Severity = "info") -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="lab-notice {kind}" role="{role}">{as_html(sentence)}</div>')


def strong(words: str) -> None:
    st.html(f'<p class="lab-text"><b>{escape(words)}</b></p>')


def points(heading: str, sentences: Iterable[str]) -> None:
    """Draw a bulleted list under a heading, or nothing if the list is empty."""
    if items := "".join(f"<li>{as_html(sentence)}</li>" for sentence in sentences):
        st.html(f'<div class="lab-points"><b>{escape(heading)}</b><ul>{items}</ul></div>')


def verdict(word: str, reason: str, advice: str, heading: str = "") -> None:
    """Draw a verdict card. `word` (pass, review or fail) sets its colour and default heading."""
    advice = f"<p><b>What to do.</b> {as_html(advice)}</p>" if advice else ""
    st.html(
        f'<div class="lab-verdict {escape(word)}" role="status">'
        f"<b>{escape(heading or word.capitalize())}</b><p>{as_html(reason)}</p>{advice}</div>"
    )


def problems(error: InputError) -> None:
    for problem in error.problems:
        notice(problem, "error")


@contextmanager
def showing_problems() -> Iterator[None]:
    """Show an `InputError` from the block as messages, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        problems(error)


def warnings(sentences: Iterable[str]) -> None:
    """Draw warnings in one box, or nothing if there are none."""
    if items := "".join(f"<li>{as_html(sentence)}</li>" for sentence in sentences):
        st.html(f'<ul class="lab-notice warning" role="status">{items}</ul>')


def footnotes(notes: Sequence[str]) -> None:
    """Draw a result's notes on its method, in an expander if there are more than two."""
    folded = len(notes) > 2
    with st.expander(f"{len(notes)} notes on how this was computed") if folded else st.container():
        small(*notes)


def badged(badge: str, state: str, name: str, rest: str = "") -> None:
    """Draw a badge that is coloured by `state`, then `name` in bold and `rest` in small type."""
    st.html(
        f'<p class="lab-text"><span class="lab-badge {state}">{escape(badge)}</span>'
        f"<b>{escape(name)}</b> <span class='lab-small'>{escape(rest)}</span></p>"
    )


def table(frame: pd.DataFrame, *, shaded: Sequence[bool] = (), short: bool = False) -> None:
    """Show a table. `shaded` marks the rows to shade, and a `short` table scrolls."""
    if frame.empty:
        return
    cells, marks = frame.to_html(index=False, border=0, na_rep=""), iter(shaded)
    cells = re.sub("<tr>", lambda _: '<tr class="shaded">' if next(marks, False) else "<tr>", cells)
    prose = frame.astype(str).map(len).max(axis=None) > _LONGEST_CELL
    style = " short" if short else " prose" if prose and not shaded else ""
    st.html(f'<div class="lab-table{style}" tabindex="0">{cells}</div>')


def column_titles(columns: Iterable[str], meanings: Mapping[str, str]) -> dict[str, str]:
    """Map each column to a label such as "Education (SCHL)", or else to its bare name."""
    return {name: f"{meanings[name]} ({name})" if name in meanings else name for name in columns}


def literal(words: str) -> str:
    """Escape Markdown, for the few labels that Streamlit always reads as Markdown."""
    return re.sub(r"[\\`*_\[\]<>$:~#|&]", r"\\\g<0>", words)


def as_html(sentence: str) -> str:
    """Escape a sentence as HTML, and replace each command-line flag with its control's title."""

    def control(flag: re.Match[str]) -> str:
        return f"<i>{_FLAG_TITLES[flag[1]]}</i>" if flag[1] in _FLAG_TITLES else flag[0]

    html = _FLAG.sub(control, escape(sentence, quote=False))
    return _RELATION.sub(r'<span class="lab-unbroken">\g<0></span>', html)
