"""One position of the dial as HTML: its sliders, the answer, the panels, the gap and the map."""

from functools import cache
from html import escape

import pandas as pd

from leaklab.generators import BASELINE, describe_generator
from leaklab.plots.geometry import short_number
from leaklab.report.answer import answer
from leaklab.report.arms import arms_of
from leaklab.report.measures import leakage_metric, panel_metrics
from leaklab.report.sentences import label
from leaklab.report.words import number
from leaklab.storage import precomputed_grid
from leaklab.utils.memo import memo
from pages.widgets import live_slider, strips, text
from pages.widgets.dial.position import Dial, counts, sizes
from pages.widgets.strips import Scale

_MARGIN = 0.04  # Of an axis's width, at each end.


@memo(512)
def frame(dial: Dial, attack: str | None, with_panels: bool) -> str:
    found = answer(dial.result, dial.arms)
    said = text.headline_html(found.text, found.tone, " ".join(found.caveats))
    top = f'<div class="lab-sliders">{_sliders(dial)}</div><div class="lab-said">{said}</div>'
    if not with_panels:
        return top
    utility, quality, *leaks = (_boxes(dial, name) for name in panel_metrics(dial.result, attack))
    cells = "".join([utility, quality, _map(dial), _gap(dial), *leaks])
    return f'{top}<div class="lab-panels">{cells}</div>'


def _sliders(dial: Dial) -> str:
    n, m = dial.place
    times = "once" if m // n == 1 else f"{m // n:,} times"
    people, rows = ({value: f"{value:,}" for value in axis} for axis in (counts(), sizes()))
    sliders = [
        live_slider.slider("N, distinct people", "n", people, n, "Fewer are easier to memorise"),
        live_slider.slider(
            "M, rows after repetition", "m", rows, m, f"Each person appears {times}"
        ),
    ]
    if epochs := {value: str(value) for value in dial.epoch_counts}:
        hint = "Passes that the network makes over those rows"
        sliders.append(live_slider.slider("Epochs", "epochs", epochs, dial.epochs, hint))
    return "".join(sliders)


def _boxes(dial: Dial, metric: str) -> str:
    return strips.measure(dial.result, dial.arms, metric, _scale(dial.generators, metric))


def _gap(dial: Dial) -> str:
    scale = _scale(dial.generators, "utility", "utility_members")
    return strips.gap(arms_of(dial.result, dial.arms), scale)


@cache
def _scale(generators: tuple[str, ...], *metrics: str) -> Scale:
    """It holds every value and chance level that the sliders can reach, so the axes stay still."""
    ranges = _ranges()
    reached = ranges[ranges.index.isin([BASELINE.name, *generators])]
    reached = reached[reached["metric"].isin(metrics)]
    low, high = reached["low"].min(), reached["high"].max()
    return Scale(low - _MARGIN * (high - low), high + _MARGIN * (high - low))


@cache
def _ranges() -> pd.DataFrame:
    scores = pd.concat(
        precomputed_grid.read(place.name).scores for place in precomputed_grid.places()
    )
    groups = scores.groupby(["generator", "metric"])[["value", "chance"]]
    ends = pd.DataFrame({"low": groups.min().min(axis=1), "high": groups.max().max(axis=1)})
    return ends.reset_index("metric")


def _map(dial: Dial) -> str:
    lines = []
    for m in reversed(sizes()):
        places = (precomputed_grid.Place(n, m) for n in counts())
        lines += [f"<small>{short_number(m)}</small>", *(_cell(dial, one) for one in places)]
    lines += ["<small>M \\ N</small>", *(f"<small>{short_number(n)}</small>" for n in counts())]
    names = (BASELINE.name, *dial.generators)
    titles = {name: describe_generator(name).title for name in names}
    body = live_slider.choice("The map's generator", "map", titles, dial.mapped)
    body += f'<div class="lab-map" style="--across:{len(counts())}">{"".join(lines)}</div>'
    line = "0.5 is guessing. A dashed cell is one where no attack finds a leak."
    return strips.panel("Where membership leaks", "the strongest attack's AUC", body, line)


def _cell(dial: Dial, place: precomputed_grid.Place) -> str:
    if place not in precomputed_grid.places():
        return "<span></span>"
    arm = dial.arm(dial.mapped, place)
    auc, finding = arm.mean(leakage_metric(arm)), arm.findings.membership
    said = escape(f"N = {place.n:,}, M = {place.m:,}: {number(auc)}, {label(finding)}")
    looks = f'style="--heat:{max(0.0, 2 * auc - 1):.2f}"' if finding.found else "class=quiet"
    return (
        f'<button {live_slider.moves(n=place.n, m=place.m)} {looks} title="{said}" tabindex="-1"'
        f"{' aria-current=true' if place == dial.place else ''}>{auc:.2f}</button>"
    )
