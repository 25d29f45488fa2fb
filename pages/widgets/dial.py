"""The dial: the Compare page's opening view, whose sliders step through precomputed results.

The sliders set N (distinct people), M (rows after repetition) and the number of epochs. The
sliders, the answer and the boxplots are plain HTML, so that they can follow a drag.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from leaklab.execution.results import Result
from leaklab.generators import BASELINE, describe_generator
from leaklab.metrics.registry import describe
from leaklab.plots import geometry
from leaklab.plots.chart import Box
from leaklab.plots.palette import REST
from leaklab.report.answer import answer
from leaklab.report.arms import ShownArm, arms_of, choice_text
from leaklab.report.charts.compare import box_panel
from leaklab.report.selection import leakage_metric, panel_metrics
from leaklab.report.sentences import brief, label
from leaklab.report.words import duration, number, paragraph
from leaklab.storage import precomputed_grid as grid
from leaklab.storage.jobs import Status
from leaklab.study.settings import Study
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError, listing
from pages.widgets import (
    answers,
    backend,
    charts,
    controls,
    live_html,
    opened,
    result_view,
    running,
    selection,
    state,
    text,
)
from pages.widgets.live_html import Scale

_EDIT = "edit"
"""The query parameter that shows the full form in place of the sliders."""
_SLIDERS = ("n", "m", "epochs")
_TABS = ["Panels", "Map", *result_view.STUDY_TABS[1:]]
_MARGIN = 0.05  # Padding above a fixed axis's values, as a share of their range. Twice this below.
_MAX_UPRIGHT = 4
_QUESTION = "If a model learns from synthetic rows, what is lost, and what stops leaking?"


@dataclass(frozen=True)
class Dial:
    """The sliders' values, precomputed or not, and the `generators` to compare with real data."""

    n: int
    m: int
    epochs: int
    generators: tuple[str, ...]

    @property
    def place(self) -> grid.Place:
        return grid.Place(self.n, self.m)

    @property
    def trains(self) -> bool:
        """Whether any of the generators trains in epochs."""
        return any(map(_takes_epochs, self.generators))

    @property
    def settings(self) -> dict[str, Any]:
        epochs = {"epochs": self.epochs} if self.trains else {}
        return {"n": self.n, "m": self.m, **epochs, "generators": self.generators}

    @property
    def study(self) -> Study:
        """The study that computes this position."""
        return Study(**self.settings, **grid.SETTINGS)

    @property
    def stops(self) -> dict[str, list[int]]:
        """The values that each slider offers: the precomputed ones and its current one."""
        values = {
            "n": {place.n for place in grid.places() if place.n <= self.m},
            "m": {place.m for place in grid.places() if place.m >= self.n},
        }
        if self.trains:
            values["epochs"] = _precomputed_epochs(self.generators)
        return {name: sorted({*known, getattr(self, name)}) for name, known in values.items()}

    @property
    def result(self) -> Result | None:
        return grid.read(self.place.name) if self.place in grid.places() else None

    def arm(self, generator: str) -> ShownArm | None:
        """This generator's results at the sliders' values, or None if they were not precomputed."""
        here = (arm for arm in _arms(self.place) if arm.generator == generator)
        return next((a for a in here if a.settings.get("epochs", self.epochs) == self.epochs), None)

    @property
    def arms(self) -> list[str]:
        return [arm.name for arm in map(self.arm, (BASELINE.name, *self.generators)) if arm]

    @property
    def missing(self) -> list[str]:
        """The generators that were not precomputed at the sliders' values."""
        return [name for name in (BASELINE.name, *self.generators) if not self.arm(name)]

    def moved(self, sliders: Mapping[str, Any]) -> "Dial":
        values: dict[str, Any] = {name: int(value) for name, value in sliders.items()}
        return replace(self, **values)

    def title(self, generator: str) -> str:
        epochs = f", {choice_text('epochs', self.epochs)}" if _takes_epochs(generator) else ""
        return describe_generator(generator).title + epochs


def position(page: state.State) -> Dial | None:
    """The slider values that the page's choices ask for. None if invalid or beyond the sliders."""
    if not grid.places():
        raise InputError(
            f"The dial's results are missing from '{grid.folder()}'. Reinstall LeakLab."
        )
    settings = {name for name in page.choices if name in Study.model_fields or "." in name}
    asked = set(page.get_all("generators", grid.GENERATORS)) - {BASELINE.name}
    generators = tuple(name for name in _offered() if name in asked)
    if _EDIT in page or settings - {*_SLIDERS, "generators"} or asked != set(generators):
        return None
    given = {name: page.get_all(name) for name in _SLIDERS if name in page}
    if any(len(values) != 1 for values in given.values()):
        return None
    known = _precomputed_epochs(generators)
    epochs = grid.EPOCHS if grid.EPOCHS in known else max(known, default=grid.EPOCHS)
    start = grid.ORIGINAL._asdict() | {"epochs": epochs}
    try:
        study = Study(**start | {name: values[0] for name, values in given.items()})
    except InputError:
        return None
    return Dial(study.n[0], study.m[0], study.epochs[0], generators)


def show(dial: Dial) -> None:
    result = dial.result
    state.current().fill_empty_url(n=dial.n, m=dial.m)
    state.remember_result(dial.place.name)
    _heading(dial)
    with selection.bar():
        view, metrics, fit = controls.tabs(_TABS), [], True
        _choose_generators()
        if view == "Panels":
            metrics = selection.choose_panels(grid.read(grid.ORIGINAL.name))
            fit = selection.choose_fit()
            if result:
                chart = backend.cached(result_view.boxplots, result, dial.arms, metrics, fit)
                charts.figure_button(chart)
        elif view == "Numbers" and result:
            result = selection.choose_baseline(result, dial.arms, 190)

    def draw(sliders: live_html.Position) -> str:
        return _frame(dial.moved(sliders), view, tuple(metrics), fit)

    stops = dial.stops
    live_html.show("dial", {name: str(getattr(dial, name)) for name in stops}, draw, stops)
    if result:
        status = replace(grid.status(dial.place.name), settings=dial.study.model_dump(mode="json"))
        result_view.show_tab(view, result, status, dial.arms)


def prepare() -> None:
    """Cache the HTML of the opening view, and of each one-slider move from it, at server start."""
    dial = position(state.State("compare"))
    assert dial and dial.result
    metrics = tuple(panel_metrics(dial.result))
    for name, values in dial.stops.items():
        for value in values:
            _frame(dial.moved({name: value}), "Panels", metrics, True)


def _heading(dial: Dial) -> None:
    page, title = state.current(), grid.read(grid.ORIGINAL.name).manifest.data["title"]
    status = Status(dial.place.name, "absent", "study", title, example=bool(dial.result))
    shown = opened.Opened(status, dial.result)
    with opened.heading("Compare", opened.STUDIES, shown, "five folds", dial.arms):
        refusal = _offer_run(dial) if dial.missing else None
        st.button(
            "More settings",
            icon=":material/tune:",
            help="Choose another table, generator, target or attack.",
            on_click=page.go,
            kwargs=dial.settings | {_EDIT: True},
        )
    if refusal and not dial.result:
        text.problems(refusal)


def _offer_run(dial: Dial) -> InputError | None:
    """Draw the Run button, and return the error if the study cannot run.

    If only the slow generators are refused, the button runs the quick ones.
    """
    quick = tuple(name for name in dial.generators if not describe_generator(name).slow)
    for action, one in {"Run": dial, "Run the quick ones": replace(dial, generators=quick)}.items():
        try:
            seconds = running.estimate(one.study).seconds
        except InputError as error:
            refusal = error
            continue
        if one.missing:
            backend.store().warm_up()
            said = f"{action} (about {duration(seconds)})" if seconds else "Open your run"
            why = f"Not computed here: {'; '.join(map(dial.title, dial.missing))}."
            if st.button(said, "run the dial", why, type="primary", icon=running.PLAY):
                running.start(one.study)
            return None
    st.button("Run", "run the dial", text.literal(str(refusal)), icon=running.PLAY, disabled=True)
    return refusal


def _choose_generators() -> None:
    entries = list(map(describe_generator, _offered()))
    with st.popover("Generators", icon=":material/manufacturing:"):
        titles = {entry.name: entry.title for entry in entries}
        title, about = "Beside real data", controls.entries_help(entries)
        controls.several(title, "generators", titles, grid.GENERATORS, kind="buttons", help=about)


@memo(512)
def _frame(dial: Dial, view: str, metrics: tuple[str, ...], fit: bool) -> str:
    """HTML for the sliders and the answer, then the boxplots or heat maps if `view` has them."""
    parts, result = [_sliders(dial)], dial.result
    if result:
        parts.append(answers.tiles(result, dial.arms, [*map(dial.title, dial.missing)], _QUESTION))
    else:
        parts.append(
            f'<p class="lab-empty" role="status">N = {dial.n:,} with M = {dial.m:,} was not '
            "computed, and the dial shows no estimates. Press Run, above, to compute it.<br>"
            "<small>Networks such as CTGAN take most of the time. Generators, above, can leave "
            "them out.</small></p>"
        )
    if view == "Map":
        maps = (_map(dial, name) for name in (BASELINE.name, *dial.generators))
        parts.append(f'<div class="lab-panels maps">{"".join(maps)}</div>')
    elif view == "Panels" and result:
        up = len(dial.generators) < _MAX_UPRIGHT
        panels = "".join(_panel(dial, result, metric, fit, up) for metric in metrics)
        parts.append(f'<div class="lab-panels{" tall" if up else ""}">{panels}</div>')
        parts.append(
            f'<p class="lab-foot"><small>{text.as_html(_caveats(dial, result))}</small></p>'
        )
    return "".join(parts)


def _sliders(dial: Dial) -> str:
    times = "once" if dial.m < 2 * dial.n else f"{dial.m // dial.n:,} times"
    trained = listing(describe_generator(g).title for g in dial.generators if _takes_epochs(g))
    words = {
        "n": ("N, distinct people", "Fewer people are easier to memorise. Drag, or type a number"),
        "m": ("M, rows after repetition", f"Each person appears {times}"),
        "epochs": ("Epochs", f"Passes over those rows, for {trained}"),
    }
    sliders = ""
    for name, values in dial.stops.items():
        (title, hint), options = words[name], {value: f"{value:,}" for value in values}
        sliders += live_html.slider(title, name, options, getattr(dial, name), hint, typed=True)
    return f'<div class="lab-sliders">{sliders}</div>'


def _panel(dial: Dial, result: Result, metric: str, fit: bool, up: bool) -> str:
    shown = arms_of(result, dial.arms)
    drawn = box_panel(result, shown, metric, False)
    scale = _fixed_scale(dial.generators, metric)
    if fit:
        drawn = result_view.fitted(drawn, metric)
        scale = Scale(*geometry.span(drawn, "y"))
    boxes = {arm.generator: box for arm, box in zip(shown, drawn.boxes, strict=False)}
    marks = [
        replace(boxes.get(name) or Box("", [], REST), name=describe_generator(name).title)
        for name in (BASELINE.name, *dial.generators)
    ]
    body = live_html.boxes(replace(drawn, marks=marks), scale, up)
    unit = ". ".join(filter(None, [drawn.y.label, drawn.note]))
    line, hint = brief(result, metric, dial.arms), describe(metric).explanation
    return live_html.panel(drawn.title, unit, body, line, hint)


@cache
def _fixed_scale(generators: tuple[str, ...], metric: str) -> Scale:
    """An axis that covers every value that the sliders can reach, so that it stays still."""
    known, shown = _score_ranges(), [BASELINE.name, *generators]
    reached = known[known["generator"].isin(shown) & (known["metric"] == metric)]
    low, high = reached["low"].min(), reached["high"].max()
    return Scale(low - 2 * _MARGIN * (high - low), high + _MARGIN * (high - low))


def _caveats(dial: Dial, result: Result) -> str:
    older = [arm for arm in arms_of(result, dial.arms) if grid.changed_since(result, arm.name)]
    outdated = f"Scored by an earlier version of LeakLab: {listing(a.prose_name() for a in older)}."
    return paragraph(*answers.caveats(result, answer(result, dial.arms)), outdated if older else "")


def _map(dial: Dial, generator: str) -> str:
    """HTML for a heat map of one generator's membership leak over N and M."""
    counts, sizes = (sorted({place[k] for place in grid.places()}) for k in range(2))
    lines = []
    for m in reversed(sizes):
        cells = (_map_cell(replace(dial, n=n, m=m), generator, dial.place) for n in counts)
        lines += [f"<small>{geometry.short_number(m)}</small>", *cells]
    lines += ["<small>M \\ N</small>"]
    lines += [f"<small>{geometry.short_number(n)}</small>" for n in counts]
    body = f'<div class="lab-map" style="--across:{len(counts)}">{"".join(lines)}</div>'
    key = (
        "Red is a membership leak, and 0.5 is guessing. A dot marks a setting that was not "
        "computed. Click a cell to see that setting."
    )
    unit = "AUC of the strongest attack"
    return live_html.panel(dial.title(generator), unit, body, key * (generator == BASELINE.name))


def _map_cell(there: Dial, generator: str, current: grid.Place) -> str:
    figure, said, style = "·", "not computed", 'class="absent"'
    if arm := there.arm(generator):
        auc, part = arm.mean(leakage_metric(arm)), arm.findings.membership
        figure, said = f"{auc:.2f}", f"{number(auc)}, {label(part)}"
        style = f'class="leak" style="--heat:{2 * auc - 1:.2f}"' if part.state == "leak" else ""
    title = escape(f"N = {there.n:,}, M = {there.m:,}: {said}")
    return (
        f'<button {live_html.moves(n=there.n, m=there.m)} {style} title="{title}" tabindex="-1"'
        f"{' aria-current=true' if there.place == current else ''}>{figure}</button>"
    )


@cache
def _arms(place: grid.Place) -> list[ShownArm]:
    return arms_of(grid.read(place.name)) if place in grid.places() else []


def _takes_epochs(generator: str) -> bool:
    return "epochs" in describe_generator(generator).axes


@memo(1)
def _score_ranges() -> pd.DataFrame:
    """The lowest and highest score or chance level, by generator, epochs and metric."""
    every = pd.concat(grid.read(place.name).scores for place in grid.places())
    keys = ["generator", "epochs", "metric"]
    groups = every.groupby(keys, dropna=False, sort=False)[["value", "chance"]]
    ends = {"low": groups.min().min(axis=1), "high": groups.max().max(axis=1)}
    return pd.DataFrame(ends).reset_index()


def _offered() -> list[str]:
    """The generators that have precomputed results."""
    names = dict.fromkeys([*grid.GENERATORS, *_score_ranges()["generator"].unique()])
    return [name for name in names if name != BASELINE.name]


@cache
def _precomputed_epochs(generators: tuple[str, ...]) -> set[int]:
    known = _score_ranges()
    return set(map(int, known.loc[known["generator"].isin(generators), "epochs"].dropna()))
