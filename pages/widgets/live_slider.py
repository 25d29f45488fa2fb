"""Controls that update their picture during a drag. Streamlit's own do so only on release.

A page renders each frame as HTML, controls included. The browser gets the current frame and all
that moving a single slider can reach. It switches between them without the server, and reports the
final position.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

import streamlit as st

from pages.widgets import frame, state

Position = dict[str, str]
"""The value of each control as text, by the control's name in the page's state."""
Frame = tuple[Position, str]
"""A position and its HTML."""


def show(
    name: str,
    position: Position,
    draw: Callable[[Position], Frame],
    reach: Mapping[str, Iterable[Any]],
) -> None:
    """Show the controls and their picture.

    `reach` lists, for each control, the values that are drawn in advance, so that the browser can
    show them without asking the server.
    """
    page = state.current()
    key = f"{page.page}-{name}-{page.epoch}"
    nearby = [position | {control: str(v)} for control, values in reach.items() for v in values]
    frames = {
        "|".join(one.values()): dict(zip(("position", "html"), draw(one), strict=True))
        for one in (position, *nearby)
    }

    def last_move() -> dict[str, Any]:
        return dict(st.session_state.get(key, {}).get("move") or {})

    def moved() -> None:
        asked = last_move().get("position", {})
        for control, before in position.items():
            if (word := str(asked.get(control, before))) != before or control in page:
                page.set(control, word)

    book = st.components.v2.component(
        "live_slider",
        html='<div class="lab-live-slider lab-picture"></div>',
        js=frame.read("live_slider.js"),
        isolate_styles=False,
    )
    data = {"position": position, "frames": frames, "time": last_move().get("time")}
    book(key=key, data=data, on_move_change=moved)


def slider(
    label: str,
    name: str,
    options: Mapping[Any, str],
    chosen: Any,
    hint: str = "",
    typed: bool = False,
) -> str:
    """HTML for a slider over `options`, {value: label}. `typed` adds a box for any other number."""
    said, last, label = escape(options[chosen]), len(options) - 1, escape(label)
    value = f"<b>{said}</b>"
    if typed:
        value = f'<input type="text" name="{name}" value="{said}" inputmode="numeric" '
        value += f'aria-label="{label}">'
    return (
        f'<div class="lab-slider"><span>{label}</span>{value}'
        f'<input type="range" name="{name}" min="0" max="{last}" '
        f'value="{(place := list(options).index(chosen))}" style="--at:{place / (last or 1):.3f}" '
        f'data-values="{escape(" ".join(map(str, options)))}" aria-label="{label}" '
        f'aria-valuetext="{said}"><small>{escape(hint)}</small></div>'
    )


def choice(label: str, name: str, options: Mapping[str, str], chosen: str) -> str:
    """HTML for a row of radio buttons, with `chosen` selected."""
    buttons = "".join(
        f'<label><input type="radio" name="{name}" value="{escape(value)}"'
        f"{' checked' if value == chosen else ''}>{escape(said)}</label>"
        for value, said in options.items()
    )
    return (
        f'<div class="lab-choice" role="radiogroup" aria-label="{escape(label)}">'
        f"<span>{escape(label)}</span>{buttons}</div>"
    )


def checkbox(name: str, value: str, ticked: bool) -> str:
    """HTML for a checkbox. A position holds this name's ticked values, joined by full stops."""
    return f'<input type="checkbox" name="{name}" value="{value}"{" checked" if ticked else ""}>'


def button(label: str, **changes: Any) -> str:
    return f'<button class="lab-button" {moves(**changes)}>{escape(label)}</button>'


def moves(**changes: Any) -> str:
    """The HTML attribute that makes a button set the named controls to these values."""
    return f"data-move='{json.dumps({name: str(value) for name, value in changes.items()})}'"
