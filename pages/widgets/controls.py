"""Widgets that show and edit one named choice in the page's state (see `state`).

Each takes its options as {id: label}, and returns ids. `default` is the value while the visitor has
chosen none, or has chosen one that is not on offer. `then` runs after each change, and `looks` are
passed on to the Streamlit widget.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import streamlit as st

from pages.widgets import state, text
from pages.widgets.state import words

Id = TypeVar("Id")
Number = TypeVar("Number", int, float)
Then = Callable[[], None] | None
_GROUPED = re.compile(r"\d{1,3}([, ]\d{3})+(\.\d+)?")


def pick(
    label: str,
    name: str,
    options: Mapping[Id, str],
    default: Id | None = None,
    *,
    kind: Literal["menu", "buttons", "slider"] = "menu",
    then: Then = None,
    **looks: Any,
) -> Id:
    """Draw a menu, buttons or a slider for picking one of `options`, and return its id."""
    ids, labels = _offer(options, markdown=kind == "buttons")
    first = words(default)[0] if default in options else next(iter(ids))
    word = state.current().get(name, first)
    word = word if word in ids else first
    about = _bound(name, word, first, labels, then) | looks
    about["format_func"] = labels.__getitem__
    if kind == "menu":
        st.selectbox(label, labels, index=list(labels).index(word), **about)
    elif kind == "buttons":
        st.segmented_control(label, labels, default=word, required=True, **about)
    elif len(ids) > 1:
        st.select_slider(label, labels, value=word, **about)
    return ids[word]


def several(
    label: str,
    name: str,
    options: Mapping[Id, str],
    default: Iterable[Id] = (),
    *,
    kind: Literal["menu", "buttons"] = "menu",
    **looks: Any,
) -> list[Id]:
    """Draw a menu or buttons for picking any number of `options`, and return their ids."""
    ids, labels = _offer(options, markdown=kind == "buttons")
    first = [word for word in words(list(default)) if word in ids]
    chosen = list(dict.fromkeys(w for w in state.current().get_all(name, first) if w in ids))
    about = _bound(name, chosen, first, labels)
    about |= {"format_func": labels.__getitem__, "wrap": True, "placeholder": "None"} | looks
    if kind == "buttons":
        del about["placeholder"]
        st.pills(label, labels, default=chosen, selection_mode="multi", **about)
    else:
        st.multiselect(label, labels, chosen, select_all=False, **about)
    return [ids[word] for word in chosen]


def typed(
    label: str, name: str, default: Iterable[str], offered: Sequence[str] = (), **looks: Any
) -> list[str]:
    """Draw an input for a list of strings, typed or picked from `offered`, and return them."""
    first = list(default)
    chosen = state.current().get_all(name, first)
    _chips(label, offered, chosen, _bound(name, chosen, first, offered) | looks)
    return chosen


def numbers(label: str, name: str, default: Iterable[float], **looks: Any) -> list[str]:
    """Draw an input for a list of numbers, shown as chips, and return them as strings.

    It suggests no values, because Enter would pick the first suggestion that matches.
    """
    first = [word for word in words(list(default)) if word]
    chosen = list(dict.fromkeys(state.current().get_all(name, first)))
    shown = [f"{int(word):,}" if word.isdecimal() and len(word) < 20 else word for word in chosen]
    about: dict[str, Any] = {"placeholder": "Type a number, then Enter"} | looks
    _chips(label, [], shown, about | _bound(name, shown, first, read=_numbers_in))
    return chosen


def number(label: str, name: str, default: float | None, *, whole: bool, **looks: Any) -> None:
    """Draw an input for one number. It has no limits, because the settings check the value."""
    value = _number(state.current().get(name, words(default)[0]))
    about = {"step": 1} if whole else {"step": 0.01, "format": "%g"}
    shown = int(value) if whole and value is not None else value
    start: Any = None if default is None else shown  # Only a box that starts empty can be emptied.
    st.number_input(label, value=start, **about | _bound(name, shown, default) | looks)


def slider(
    label: str, name: str, low: Number, high: Number, default: Number, **looks: Any
) -> Number:
    """Draw a slider, and return its value, which has the same type as `default`."""
    kind: Any = type(default)
    value = _number(state.current().get(name))
    shown = default if value is None else min(max(kind(value), low), high)
    about = _bound(name, shown, default, (low, high)) | looks
    st.slider(label, kind(low), kind(high), shown, **about)
    return shown


def toggle(label: str, name: str, default: bool = False, **looks: Any) -> bool:
    value = state.current().get(name, words(default)[0]).lower() in ("true", "1", "yes", "on")
    st.toggle(label, value, **_bound(name, value, default) | looks)
    return value


def line(label: str, name: str, default: str = "", **looks: Any) -> str:
    value = state.current().get(name, default)
    st.text_input(label, value, **_bound(name, value, default) | looks)
    return value


def tabs(views: Sequence[str], name: str = "view") -> str:
    """Draw a row of empty tabs, and return the open one's name. The caller draws its content."""
    view = state.current().get(name)
    view = view if view in views else views[0]
    if not state.current().address:  # Fill the URL, as an empty one would restore the last tab.
        state.current().set(name, view)
    st.container(key=f"tabs-{name}").tabs(views, **_bound(name, view, None, views))
    return view


def drawer(label: str, name: str, *, opened: bool = False) -> Any:
    """Draw and return an expander, which the caller need only fill while it is `open`.

    Choices made inside it are kept while it is closed.
    """
    page = state.current()
    return st.expander(label, opened, key=f"{page.page}-drawer-{name}", on_change="rerun")


def reveal(label: str, subject: str) -> bool:
    """Draw a switch for showing people's records, and return whether it is on.

    No link can turn it on, and turning it on for one `subject` leaves it off for the others.
    """
    page = state.current()
    return st.toggle(label, key=f"{page.page}-reveal-{page.epoch}-{subject}")


def _chips(label: str, offered: Sequence[str], shown: list[str], about: dict[str, Any]) -> None:
    known = list(dict.fromkeys([*offered, *shown]))
    st.multiselect(
        label, known, shown, accept_new_options=True, select_all=False, wrap=True, **about
    )


def _offer(options: Mapping[Id, str], markdown: bool) -> tuple[dict[str, Id], dict[str, str]]:
    """The options' ids and labels, each keyed by the id as text.

    Streamlit tells options apart by label, so equal labels get their ids added.
    """
    ids = {words(one)[0]: one for one in options}
    uses = Counter(options.values())
    labels = {
        word: options[one] if uses[options[one]] == 1 else f"{options[one]} ({word})"
        for word, one in ids.items()
    }
    return ids, {word: text.literal(said) for word, said in labels.items()} if markdown else labels


def _bound(
    name: str,
    shown: Any,
    default: Any,
    offer: Any = "",
    then: Then = None,
    read: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """Set a widget's value to `shown`, and return the `key` and `on_change` that save its changes.

    Pass `shown` as the widget's default too: Streamlit sends the session's value only once, and a
    browser that has not yet loaded that kind of widget misses it.
    """
    page = state.current()
    key = f"{page.page}-{name}-{page.epoch}-{hash(repr(offer)):x}"
    if key not in st.session_state or st.session_state[key] != shown:
        st.session_state[key] = shown

    def changed() -> None:
        value = read(st.session_state[key])
        if default is not None and words(value) == words(default):
            page.forget(name)
        else:
            page.set(name, value)
        if then:
            then()

    return {"key": key, "on_change": changed}


def _number(word: str) -> float | None:
    try:
        value = float(word)
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 2**53 else None


def _numbers_in(chips: Iterable[str]) -> list[str]:
    """Split typed text into numbers: "5,000" is one number, and "25, 100" is two."""
    pieces = (piece.strip() for chip in chips for piece in re.split(r",\s+|;", chip))
    found = (
        [re.sub("[, ]", "", piece)] if _GROUPED.fullmatch(piece) else re.split(r"[,\s]+", piece)
        for piece in pieces
    )
    return list(dict.fromkeys(word for some in found for word in some if word))
