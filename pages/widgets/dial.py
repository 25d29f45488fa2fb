"""The dial: the Compare page's opening view, whose sliders step through precomputed results.

The sliders set N (distinct people), M (rows after repetition) and the number of epochs.
"""

from dataclasses import replace
from typing import Any

import streamlit as st

from leaklab.generators import BASELINE, describe_generator
from leaklab.report.measures import panel_metrics
from leaklab.report.words import duration
from leaklab.storage import precomputed_grid as grid
from leaklab.storage.jobs import Status
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets import (
    controls,
    dial_frames,
    downloads,
    frame,
    live_slider,
    opened,
    running,
    selection,
    state,
    study_view,
    text,
)
from pages.widgets.dial_frames import Dial
from pages.widgets.fields import meanings

EDIT = "edit"
"""The query parameter that shows the full form in place of the sliders."""
_SLIDERS = ("n", "m", "epochs")
_VIEWS = ["Panels", "Map", *study_view.VIEWS[1:]]


def position(page: state.State) -> Dial | None:
    """The slider values that the page's choices ask for. None if invalid or beyond the sliders."""
    if not grid.places():
        raise InputError(
            f"The dial's results are missing from '{grid.folder()}'. Reinstall LeakLab."
        )
    settings = {name for name in page.choices if name in Study.model_fields or "." in name}
    asked = set(page.get_all("generators", grid.GENERATORS)) - {BASELINE.name}
    generators = tuple(name for name in _offered() if name in asked)
    if EDIT in page or settings - {*_SLIDERS, "generators"} or asked != set(generators):
        return None
    numbers = {name: page.get_all(name) for name in _SLIDERS if name in page}
    if any(len(words) != 1 for words in numbers.values()):
        return None
    start = Dial(*grid.ORIGINAL, grid.EPOCHS, generators)
    known = dial_frames.scores()
    epochs = known.loc[known["generator"].isin(generators), "epochs"].dropna()
    if len(epochs) and grid.EPOCHS not in set(epochs):
        start = replace(start, epochs=int(epochs.max()))
    try:
        return _moved(start, {name: words[0] for name, words in numbers.items()})
    except InputError:
        return None


def show(dial: Dial) -> None:
    page, result = state.current(), dial.result
    if not page.address:  # Fill the URL, as an empty one would restore the last choices.
        page.set("n", dial.n)
        page.set("m", dial.m)
    state.remember(dial.place.name)
    _head(dial)
    with selection.bar():
        view, metrics, fit = controls.tabs(_VIEWS), [], True
        _choose_generators()
        if view == "Panels":
            metrics = selection.choose_panels(grid.read(grid.ORIGINAL.name))
            fit = selection.choose_fit()
            if result:
                downloads.figure_button(
                    frame.once(study_view.boxplots, result, dial.arms, metrics, fit)
                )
        elif view == "Numbers" and result:
            result = selection.choose_baseline(result, dial.arms, **selection.compact("balance"))

    def draw(words: live_slider.Position) -> live_slider.Frame:
        there = replace(dial, **{name: int(word) for name, word in words.items()})  # type: ignore[arg-type]
        return words, dial_frames.frame(there, view, tuple(metrics), fit)

    words = {name: str(getattr(dial, name)) for name in dial.stops}
    live_slider.show("dial", words, draw, dial.stops)
    if result:
        status = replace(grid.status(dial.place.name), settings=dial.study.model_dump(mode="json"))
        study_view.detail(view, result, status, dial.arms)


def address(name: str) -> dict[str, Any]:
    """The query parameters N and M of the precomputed study `name`, or else of the original."""
    words = name.removeprefix("grid-n").split("-m") if name.startswith("grid-n") else grid.ORIGINAL
    return dict(zip(("n", "m"), words, strict=False))


def prepare() -> None:
    """Cache the HTML of the opening view, and of each one-slider move from it, at server start."""
    dial = position(state.State("compare"))
    assert dial and dial.result
    metrics = tuple(panel_metrics(dial.result))
    for name, values in dial.stops.items():
        for value in values:
            dial_frames.frame(_moved(dial, {name: str(value)}), "Panels", metrics, True)


def _moved(dial: Dial, words: dict[str, str]) -> Dial:
    """The dial moved to these values. Raises an `InputError` if a study would refuse them."""
    study = Study(**{name: getattr(dial, name) for name in _SLIDERS} | words)
    return Dial(study.n[0], study.m[0], study.epochs[0], dial.generators)


def _offered() -> list[str]:
    names = dict.fromkeys([*grid.GENERATORS, *dial_frames.scores()["generator"].unique()])
    return [name for name in names if name != BASELINE.name]


def _head(dial: Dial) -> None:
    page, title = state.current(), grid.read(grid.ORIGINAL.name).manifest.data["title"]
    status = Status(dial.place.name, "absent", "study", title, example=bool(dial.result))
    shown = opened.Opened(status, dial.result)
    with opened.head("Compare", shown, opened.STUDIES, "five folds", dial.arms):
        refusal = _offer_run(dial) if dial.missing else None
        st.button(
            "More settings",
            icon=":material/tune:",
            help="Choose another table, generator, target or attack.",
            on_click=page.go,
            kwargs=dial.settings | {EDIT: True},
        )
    if refusal and not dial.result:
        text.problems(refusal)


def _offer_run(dial: Dial) -> InputError | None:
    """Draw the Run button, and return the error if the study cannot run.

    If only the slow generators are refused, the button runs the quick ones.
    """
    quick = tuple(name for name in dial.generators if not describe_generator(name).slow)
    for label, one in {"Run": dial, "Run the quick ones": replace(dial, generators=quick)}.items():
        try:
            seconds = running.estimate(one.study).seconds
        except InputError as error:
            refusal = error
            continue
        if one.missing:
            frame.store().warm_up()
            said = f"{label} (about {duration(seconds)})" if seconds else "Open your run"
            why = f"Not computed here: {'; '.join(map(dial.title, dial.missing))}."
            if st.button(said, "run the dial", why, type="primary", icon=running.PLAY):
                running.show(running.submit(one.study))
            return None
    st.button("Run", "run the dial", text.literal(str(refusal)), icon=running.PLAY, disabled=True)
    return refusal


def _choose_generators() -> None:
    entries = list(map(describe_generator, _offered()))
    with st.popover("Generators", icon=":material/manufacturing:"):
        titles = {entry.name: entry.title for entry in entries}
        label, about = "Beside real data", meanings(entries)
        controls.several(label, "generators", titles, grid.GENERATORS, kind="buttons", help=about)
