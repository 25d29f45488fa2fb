"""Compare's first view: sliders that step through the atlas."""

from dataclasses import replace
from typing import Any

import streamlit as st

from leaklab.attacks import ORIGINAL
from leaklab.generators import describe_generator
from leaklab.report.arms import arms_of
from leaklab.storage import precomputed_grid
from pages.widgets import (
    arms,
    controls,
    downloads,
    live_slider,
    opened,
    panels,
    running,
    state,
    study_form,
    study_view,
    text,
)
from pages.widgets.dial import drawing
from pages.widgets.dial.position import Dial, counts, default_generators, offered_generators, sizes
from pages.widgets.fields import meanings

_EDIT = "edit"
_LOOKS = ("view", "attack", "baseline", "map")
_VIEWS = [view for view in study_view.VIEWS if view != "Overfitting"]


def show() -> None:
    page = state.current()
    dial = Dial.nearest(page)
    if editing := _asks_for_more(page, dial):
        page.set(_EDIT, True)
    elif not page.address:  # A bare address would bring back whatever was chosen last.
        page.set("n", dial.place.n)
        page.set("m", dial.place.m)
    state.remember(dial.place.name)
    shown = opened.Opened(precomputed_grid.status(dial.place.name), dial.result)
    _head(dial, shown, editing)
    if editing:
        text.notice(
            "The panels show the nearest shipped result, and never an estimate. Press Run to "
            "compute the settings in the sidebar."
        )
    if again := running.offer_again(shown.status):
        running.show(again)
    result = dial.result
    with st.container(horizontal=True, vertical_alignment="center", key="views"):
        view = controls.tabs(_VIEWS)
        if not editing:
            _choose_generators()
        attack = arms.choose_attack(result, dial.arms, **arms.compact("target"))
        if view == "Numbers":
            result = arms.choose_baseline(result, dial.arms, **arms.compact("balance"))
        elif view == "Panels" and (chart := panels.chart_of(result, dial.arms, attack)):
            downloads.figure_button(chart)
    _live_slider(dial, attack, view == "Panels")
    study_view.detail(view, result, shown.status, dial.arms, attack)
    if editing:
        study_form.sidebar(opened.NOTHING, lists=False)


def address(name: str) -> dict[str, Any]:
    """The choices that put the dial on this study of the atlas, or else on its usual one."""
    default = Dial.nearest(state.State("compare")).place
    return next(
        (place for place in precomputed_grid.places() if place.name == name), default
    )._asdict()


def prepare() -> None:
    """Draw the first view, and all that its sliders reach, ahead of the first visitor."""
    dial = Dial.nearest(state.State("compare"))
    for control, values in _reach(dial).items():
        for value in values:
            drawing.frame(dial.moved(dial.position | {control: str(value)}), ORIGINAL[0], True)


def _asks_for_more(page: state.State, dial: Dial) -> bool:
    """Whether the address holds a setting, or a value, that the atlas lacks."""
    had = {name: set(state.words(value)) for name, value in dial.settings.items()}
    had["generators"] |= {"", arms_of(dial.result)[0].generator}
    had.setdefault("epochs", set(page.choices.get("epochs", ())))
    asked = {name: words for name, words in page.choices.items() if name not in _LOOKS}
    return any(
        not name.startswith(state.UNSHARED) and not set(words) <= had.get(name, set())
        for name, words in asked.items()
    )


def _head(dial: Dial, shown: opened.Opened, editing: bool) -> None:
    page, data = state.current(), dial.result.manifest.data
    named = replace(shown, status=replace(shown.status, name=data["title"]))
    looks = {name: page.get(name) for name in _LOOKS if name in page}
    with opened.head("Compare", named, opened.STUDIES, "five folds, nothing interpolated"):
        st.button(
            "Close the controls" if editing else "Your own settings",
            icon=":material/close:" if editing else ":material/tune:",
            help=None if editing else "Any other value, table, generator or attack, run afresh.",
            on_click=page.go,
            kwargs=dial.settings | looks | ({} if editing else {_EDIT: True}),
        )


def _choose_generators() -> None:
    entries = [describe_generator(name) for name in offered_generators()]
    with st.popover("Generators", icon=":material/manufacturing:"):
        controls.several(
            "Beside real data",
            "generators",
            {entry.name: entry.title for entry in entries},
            default_generators(),
            kind="buttons",
            help=meanings(entries),
        )


def _reach(dial: Dial) -> dict[str, list[int]]:
    return {"n": counts(), "m": sizes(), "epochs": dial.epoch_counts}


def _live_slider(dial: Dial, attack: str | None, with_panels: bool) -> None:
    def draw(position: live_slider.Position) -> live_slider.Frame:
        there = dial.moved(position)
        return there.position, drawing.frame(there, attack, with_panels)

    live_slider.show("dial", dial.position, draw, _reach(dial))
