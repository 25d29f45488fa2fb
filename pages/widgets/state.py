"""Holds a visitor's choices on each page, and mirrors them in the URL's query parameters.

Widgets only show and edit this state (see `controls`), so a choice outlives its widget, a reload
and a visit to another page.

Streamlit's `bind="query-params"` cannot do this job. In version 1.69 it puts an option's label in
the URL and not its id, so the link `?generators=cart` opens with the default generators. It also
silently drops a wrong value such as `?n=many`, which must be reported.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import streamlit as st

Choices = dict[str, list[str]]
UNSHARED = "_"
"""The prefix of choices that stay out of the URL, and that no link can set."""
ARRIVAL = "arrival"
"""A session key that is present once `arrival.js` has been sent for the current page."""


@dataclass
class State:
    """One visitor's state on one page.

    choices: the values that differ from the page's defaults, by name, as lists of strings.
    held: what no URL can carry, such as uploaded files.
    revision: counts the times that all choices were replaced. It is part of each widget's key, so
        that widgets then start afresh.
    from_top_bar: whether the visitor has just come from another page, by a URL with no choices.
    """

    page: str
    choices: Choices = field(default_factory=dict)
    held: dict[str, Any] = field(default_factory=dict)
    revision: int = 0
    from_top_bar: bool = False
    _written: set[str] = field(default_factory=set)  # The query strings of this revision.

    def __contains__(self, name: str) -> bool:
        return name in self.choices

    @property
    def query_string(self) -> str:
        return _query_string(self.choices)

    def get(self, name: str, default: str = "") -> str:
        return self.choices[name][-1] if name in self else default

    def get_all(self, name: str, default: Iterable[str] = ()) -> list[str]:
        return [value for value in self.choices.get(name, default) if value]

    def set(self, name: str, value: Any) -> None:
        self.choices[name] = as_strings(value)
        self._write_url()

    def forget(self, *names: str) -> None:
        self.choices = {name: kept for name, kept in self.choices.items() if name not in names}
        self._write_url()

    def go(self, **choices: Any) -> None:
        """Replace every choice. Changing `study` adds an entry to the browser's history."""
        self._replace(choices)
        self._write_url()

    def fill_empty_url(self, **choices: Any) -> None:
        """Set these choices if the URL has none, because an empty URL restores the last choices."""
        if not self.query_string:
            for name, value in choices.items():
                self.set(name, value)

    def _write_url(self) -> None:
        """Write the choices into the URL. On arrival at a page, `arrival.js` does so instead."""
        self._written.add(self.query_string)
        if ARRIVAL in st.session_state and _query_string(_in_url()) != self.query_string:
            st.query_params.from_dict(_shared(self.choices))

    def _replace(self, choices: dict[str, Any]) -> None:
        self.choices = {name: as_strings(value) for name, value in choices.items()}
        self.revision += 1
        self._written.clear()
        if "study" in self:
            # Published links may name a precomputed study "atlas-..." instead of "grid-...".
            self.choices["study"] = [re.sub("^atlas-", "grid-", self.get("study"))]
            remember_result(self.get("study"))


def as_string(value: Any) -> str:
    """One value as a URL holds it. None is the empty string."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def as_strings(value: Any) -> list[str]:
    """A value or a list of values as a URL holds it. An empty list is one empty string."""
    if isinstance(value, list | tuple):
        return [string for one in value for string in as_strings(one)] or [""]
    return [as_string(value)]


def load(page: str) -> None:
    """Load the state of `page` at the start of a script run.

    Query parameters from a link, Back or a reload replace its choices. A URL with none keeps them.
    """
    asked, arrived = _in_url(), st.session_state.get("page") != page
    state = _arrive(page) if arrived else current()
    # Ignore a URL that this page wrote itself: a quick second click can still carry an older one.
    if asked and (arrived or _query_string(asked) not in state._written):
        state._replace(asked)
    elif arrived:
        state.revision += 1
    state.from_top_bar = arrived and not asked
    state._write_url()


def current() -> State:
    """This visitor's state on the page that they are on."""
    page = st.session_state["page"]
    states: dict[str, State] = st.session_state.setdefault("states", {})
    return states.setdefault(page, State(page))


def recent_results() -> list[str]:
    """The ids of the results that this visitor has opened, the latest first."""
    return list(st.session_state.get("recent results", []))


def remember_result(name: str) -> None:
    st.session_state["recent results"] = list(dict.fromkeys([name, *recent_results()]))[:10]


def path(page: str) -> str:
    """The file of a page, by which Streamlit knows it."""
    return f"pages/{page}.py"


def switch_page(page: str, **choices: Any) -> None:
    """Go to another page, with these choices."""
    _arrive(page)._replace(choices)
    st.switch_page(path(page))


def _arrive(page: str) -> State:
    st.session_state["page"] = page
    st.session_state.pop(ARRIVAL, None)
    return current()


def _in_url() -> Choices:
    return _shared({name: st.query_params.get_all(name) for name in st.query_params})


def _shared(choices: Choices) -> Choices:
    return {name: kept for name, kept in choices.items() if not name.startswith(UNSHARED)}


def _query_string(choices: Choices) -> str:
    return urlencode(_shared(choices), doseq=True)
