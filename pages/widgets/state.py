"""Holds a visitor's choices on each page, and mirrors them in the URL's query parameters.

Widgets only show and edit this state (see `controls`), so a choice outlives its widget, a reload
and a visit to another page. In the code, an `address` is a query string, and `words` are its
values.

Streamlit's `bind="query-params"` cannot do this job. In version 1.69 it puts an option's label in
the URL and not its id, so the link `?generators=cart` opens with the default generators. It also
silently drops a wrong value such as `?n=many`, which must be reported.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import streamlit as st

Choices = dict[str, list[str]]
UNSHARED = "_"
"""The prefix of choices that stay out of the URL, and that no link can set."""
ARRIVAL = "arrival"
"""A session key that is present once `frame.tell_browser` has run for the current page."""


@dataclass
class State:
    """One visitor's state on one page.

    choices: the values that differ from the page's defaults, by name, as lists of strings.
    held: what no URL can carry, such as uploaded files.
    epoch: counts the times that the choices were replaced as a whole. Widgets then start afresh.
    from_top_bar: whether the visitor has just come from another page, by a URL with no choices.
    """

    page: str
    choices: Choices = field(default_factory=dict)
    held: dict[str, Any] = field(default_factory=dict)
    epoch: int = 0
    from_top_bar: bool = False
    _mirrored: set[str] = field(default_factory=set)

    def __contains__(self, name: str) -> bool:
        return name in self.choices

    def get(self, name: str, default: str = "") -> str:
        return self.choices[name][-1] if name in self else default

    def get_all(self, name: str, default: Iterable[str] = ()) -> list[str]:
        return [word for word in self.choices.get(name, default) if word]

    def set(self, name: str, value: Any) -> None:
        self.choices[name] = words(value)
        self.mirror()

    def forget(self, *names: str) -> None:
        self.choices = {name: kept for name, kept in self.choices.items() if name not in names}
        self.mirror()

    def go(self, **choices: Any) -> None:
        """Replace every choice. Changing `study` adds an entry to the browser's history."""
        self._adopt({name: words(value) for name, value in choices.items()})
        self.mirror()

    @property
    def address(self) -> str:
        return _address(self.choices)

    def mirror(self) -> None:
        """Write the choices into the URL. On arrival, `frame.tell_browser` does so instead."""
        self._mirrored.add(self.address)
        if ARRIVAL in st.session_state and _address(_query()) != self.address:
            st.query_params.from_dict(_shared(self.choices))

    def _adopt(self, choices: Choices) -> None:
        self.choices, self.epoch, self._mirrored = choices, self.epoch + 1, set()
        if "study" in self:
            # Published links may name a precomputed study "atlas-..." instead of "grid-...".
            choices["study"] = [re.sub("^atlas-", "grid-", self.get("study"))]
            remember(self.get("study"))


def words(value: Any) -> list[str]:
    """A value as the strings that a URL holds. None or an empty list is one empty string."""
    if isinstance(value, list | tuple):
        return [word for one in value for word in words(one)] or [""]
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, float):
        return [repr(value).removesuffix(".0")]
    return ["" if value is None else str(value)]


def begin(page: str) -> None:
    """Load the state of `page` at the start of a script run.

    Query parameters from a link, Back or a reload replace its choices. A URL with none keeps them.
    """
    state, asked = _of(page), _shared(_query())
    arrived = st.session_state.get("page") != page
    if arrived:
        _arrive(page)
    # Ignore a URL that this page wrote itself: a quick second click can still carry an older one.
    if asked and (arrived or _address(asked) not in state._mirrored):
        state._adopt(asked)
    elif arrived:
        state.epoch += 1
    state.from_top_bar = arrived and not asked
    state.mirror()


def current() -> State:
    return _of(st.session_state["page"])


def opened() -> list[str]:
    """The results that this visitor has asked for, the latest first."""
    return list(st.session_state.get("opened", []))


def remember(name: str) -> None:
    """Put a result first in the list that `opened` returns."""
    st.session_state["opened"] = list(dict.fromkeys([name, *opened()]))[:10]


def send(page: str, **choices: Any) -> None:
    """Go to another page, with these choices."""
    _of(page)._adopt({name: words(value) for name, value in choices.items()})
    _arrive(page)
    st.switch_page(f"pages/{page}.py")


def _arrive(page: str) -> None:
    st.session_state["page"] = page
    st.session_state.pop(ARRIVAL, None)


def _of(page: str) -> State:
    states: dict[str, State] = st.session_state.setdefault("states", {})
    return states.setdefault(page, State(page))


def _query() -> Choices:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _shared(choices: Mapping[str, list[str]]) -> Choices:
    return {name: kept for name, kept in choices.items() if not name.startswith(UNSHARED)}


def _address(choices: Choices) -> str:
    return urlencode(_shared(choices), doseq=True)
