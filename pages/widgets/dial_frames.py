"""Builds the HTML of the dial: the Compare page's sliders over a grid of precomputed results.

A frame is the HTML for one position of the sliders: the sliders, the answer and the boxplots.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from typing import Any

import pandas as pd

from leaklab.execution.results import Result
from leaklab.generators import BASELINE, describe_generator
from leaklab.metrics.registry import describe
from leaklab.plots import geometry
from leaklab.plots.chart import Box
from leaklab.plots.palette import REST
from leaklab.report.answer import answer
from leaklab.report.arms import ShownArm, arms_of, choice_text
from leaklab.report.charts.compare import box_panel
from leaklab.report.measures import leakage_metric
from leaklab.report.sentences import brief, label
from leaklab.report.words import number, paragraph
from leaklab.storage import precomputed_grid as grid
from leaklab.study.settings import Study
from leaklab.utils.memo import memo
from leaklab.utils.phrases import listing
from pages.widgets import answers, live_slider, strips, study_view, text
from pages.widgets.strips import Scale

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
        own = scores()[scores()["generator"].isin(self.generators)]
        values = {"n": scores()["n"], "m": scores()["m"], "epochs": own["epochs"].dropna()}
        values["n"], values["m"] = (n := values["n"])[n <= self.m], (m := values["m"])[m >= self.n]
        return {
            name: sorted({*map(int, values[name].unique()), getattr(self, name)})
            for name in values
            if name in self.settings
        }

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
        return [name for name in (BASELINE.name, *self.generators) if not self.arm(name)]

    def title(self, generator: str) -> str:
        epochs = f", {choice_text('epochs', self.epochs)}" if _takes_epochs(generator) else ""
        return describe_generator(generator).title + epochs


@memo(1)
def scores() -> pd.DataFrame:
    """The lowest and highest score or chance level, by generator, N, M, epochs and metric."""
    every = pd.concat(grid.read(place.name).scores for place in grid.places())
    keys = ["generator", "n", "m", "epochs", "metric"]
    groups = every.groupby(keys, dropna=False, sort=False)[["value", "chance"]]
    ends = {"low": groups.min().min(axis=1), "high": groups.max().max(axis=1)}
    return pd.DataFrame(ends).reset_index()


@memo(512)
def frame(dial: Dial, view: str, metrics: tuple[str, ...], fit: bool) -> str:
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
            f'<p class="lab-foot"><small>{text.worded(_caveats(dial, result))}</small></p>'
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
    sliders = (
        live_slider.slider(
            words[name][0],
            name,
            {value: f"{value:,}" for value in values},
            getattr(dial, name),
            words[name][1],
            typed=True,
        )
        for name, values in dial.stops.items()
    )
    return f'<div class="lab-sliders">{"".join(sliders)}</div>'


def _panel(dial: Dial, result: Result, metric: str, fit: bool, up: bool) -> str:
    shown = arms_of(result, dial.arms)
    drawn = box_panel(result, shown, metric, False)
    scale = _fixed_scale(dial.generators, metric)
    if fit:
        drawn = study_view.fitted(drawn, metric)
        scale = Scale(*geometry.span(drawn, "y"))
    boxes = {arm.generator: box for arm, box in zip(shown, drawn.boxes, strict=False)}
    marks = [
        replace(boxes.get(name) or Box("", [], REST), name=describe_generator(name).title)
        for name in (BASELINE.name, *dial.generators)
    ]
    body = strips.boxes(replace(drawn, marks=marks), scale, up)
    unit = ". ".join(filter(None, [drawn.y.label, drawn.note]))
    line, hint = brief(result, metric, dial.arms), describe(metric).explanation
    return strips.panel(drawn.title, unit, body, line, hint)


@cache
def _fixed_scale(generators: Sequence[str], metric: str) -> Scale:
    """An axis that covers every value that the sliders can reach, so that it stays still."""
    reached = scores()[scores()["generator"].isin([BASELINE.name, *generators])]
    reached = reached[reached["metric"] == metric]
    low, high = reached["low"].min(), reached["high"].max()
    return Scale(low - 2 * _MARGIN * (high - low), high + _MARGIN * (high - low))


def _caveats(dial: Dial, result: Result) -> str:
    older = [arm for arm in arms_of(result, dial.arms) if grid.changed_since(result, arm.name)]
    outdated = f"Scored by an earlier version of LeakLab: {listing(a.prose_name() for a in older)}."
    return paragraph(*answers.caveats(result, answer(result, dial.arms)), outdated if older else "")


def _map(dial: Dial, generator: str) -> str:
    counts, sizes = (sorted({place[k] for place in grid.places()}) for k in range(2))
    lines = []
    for m in reversed(sizes):
        cells = (_cell(replace(dial, n=n, m=m), generator, dial.place) for n in counts)
        lines += [f"<small>{geometry.short_number(m)}</small>", *cells]
    lines += ["<small>M \\ N</small>"]
    lines += [f"<small>{geometry.short_number(n)}</small>" for n in counts]
    body = f'<div class="lab-map" style="--across:{len(counts)}">{"".join(lines)}</div>'
    key = (
        "Red is a membership leak, and 0.5 is guessing. A dot marks a setting that was not "
        "computed. Click a cell to see that setting."
    )
    unit = "AUC of the strongest attack"
    return strips.panel(dial.title(generator), unit, body, key * (generator == BASELINE.name))


def _cell(there: Dial, generator: str, current: grid.Place) -> str:
    figure, said, looks = "·", "not computed", 'class="absent"'
    if arm := there.arm(generator):
        auc, part = arm.mean(leakage_metric(arm)), arm.findings.membership
        figure, said = f"{auc:.2f}", f"{number(auc)}, {label(part)}"
        looks = f'class="leak" style="--heat:{2 * auc - 1:.2f}"' if part.state == "leak" else ""
    title = escape(f"N = {there.n:,}, M = {there.m:,}: {said}")
    return (
        f'<button {live_slider.moves(n=there.n, m=there.m)} {looks} title="{title}" tabindex="-1"'
        f"{' aria-current=true' if there.place == current else ''}>{figure}</button>"
    )


@cache
def _arms(place: grid.Place) -> list[ShownArm]:
    return arms_of(grid.read(place.name)) if place in grid.places() else []


def _takes_epochs(generator: str) -> bool:
    return "epochs" in describe_generator(generator).axes
