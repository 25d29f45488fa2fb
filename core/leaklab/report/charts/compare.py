"""The boxplots: each arm against its baseline."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.plots.chart import Axis, Box, Bracket, Chart, Panel
from leaklab.plots.palette import FOCUS, REST, Style
from leaklab.report.arms import Chosen, ShownArm, arms_of, deciding_test, styles_of
from leaklab.report.captions import cautions, comparison_line, setting_line
from leaklab.report.charts.panels import (
    chance_level,
    chance_name,
    chance_rules,
    estimate_bars,
    grid_columns,
    leak_note,
    panel_title,
    value_axis,
)
from leaklab.report.measures import awaited, membership_metric, panel_metrics, present, unit_of
from leaklab.report.words import figure, in_sentence, p_value, paragraph, sentence
from leaklab.utils.phrases import listing

Limits = Mapping[str, tuple[float, float]]
"""An axis range for each metric."""
_MAX_UPRIGHT = 4  # More boxes than this lie on their side, with p-values in a column.
_LONGEST_UPRIGHT = 36


def compare_chart(
    result: Result,
    arms: Chosen = None,
    metrics: Sequence[str] | None = None,
    *,
    attack: str | None = None,
    limits: Limits | None = None,
) -> Chart:
    """One panel of boxplots per measure, with its chance line and each test's p-value.

    By default they are the original study's measures, with `attack` in the membership panel.
    """
    shown = arms_of(result, arms)
    metrics = panel_metrics(result, attack) if metrics is None else metrics
    sideways = len(shown) > _MAX_UPRIGHT or any(len(a.label) > _LONGEST_UPRIGHT for a in shown)
    panels = [box_panel(result, shown, metric, sideways) for metric in metrics]
    panels = [
        _fixed(panel, (limits or {}).get(m)) for panel, m in zip(panels, metrics, strict=True)
    ]
    caption = paragraph(*_caption(result, shown, metrics, sideways))
    return Chart("compare", panels, caption=caption, columns=grid_columns(panels))


def fixed_limits(results: Sequence[Result], metrics: Sequence[str]) -> Limits:
    """Ranges that hold every score of these results, so that axes stay still between them."""
    limits = {}
    for metric in metrics:
        values: list[float] = []
        for result in results:
            scores = result.scores[result.scores["metric"] == metric]
            summary = result.summary[result.summary["metric"] == metric]
            values += [*scores["value"], *summary["chance"].dropna()]
            values += value_axis(result, arms_of(result), metric).include
        if values:
            margin = (max(values) - min(values)) or 0.1
            limits[metric] = (min(values) - 0.13 * margin, max(values) + 0.06 * margin)
    return limits


def gap_chart(
    result: Result, arms: Chosen = None, attack: str | None = None, limits: Limits | None = None
) -> Chart | None:
    """Overfitting itself: utility on members and on non-members, their gap, and the leak."""
    shown = [arm for arm in arms_of(result, arms) if "gap" in arm.summary]
    if not shown:
        return None
    sides = {"Members": ("utility_members", FOCUS), "Non-members": ("utility", REST)}
    bars = [
        estimate_bars(name, [a.marked("gap") for a in shown], [(a, metric) for a in shown], style)
        for name, (metric, style) in sides.items()
    ]
    title, y = panel_title(result, "How well it predicts"), unit_of(result, "utility")
    rules = chance_rules(shown, "utility")
    panels = [Panel(title, bars, y=Axis(y, include=(1,)), rules=rules, horizontal=True)]
    for metric in present(result, ["gap", membership_metric(result, attack)]):
        panels.append(_fixed(box_panel(result, shown, metric, True), (limits or {}).get(metric)))
    caption = paragraph(
        "The target's utility on members and on non-members, the gap between the two, and the leak "
        f"of membership, on {setting_line(result, shown)}. A model that does better on the people "
        "whom the generator saw has memorised them, and that is what attacks on it detect. A small "
        "gap does not show that the synthetic table itself is safe.",
        *cautions(result),
    )
    return Chart("gap", panels, caption=caption, columns=3)


def box_panel(result: Result, arms: Sequence[ShownArm], metric: str, sideways: bool) -> Panel:
    about = describe(metric)
    title = panel_title(result, about.title)
    if not any(metric in arm.summary for arm in arms):
        return Panel(title, empty="Not finished" if awaited(result, metric) else "Not measured")
    scores = result.scores[result.scores["metric"] == metric]
    values = dict(list(scores.groupby("arm")["value"]))
    boxes = [
        _box(arm, metric, values.get(arm.name, []), style)
        for arm, style in zip(arms, styles_of(arms), strict=True)
    ]
    y, note = value_axis(result, arms, metric), leak_note(result) if about.threat else ""
    panel = Panel(title, boxes, y=y, rules=chance_rules(arms, metric), note=note)
    if sideways:
        notes = [replace(box, note=box.note.removeprefix("p ").removeprefix("= ")) for box in boxes]
        heading = _heading(result, arms, metric) if any(box.note for box in boxes) else ""
        return replace(panel, marks=notes, horizontal=True, notes_title=heading)
    places = {arm.name: place for place, arm in enumerate(arms)}
    brackets = [
        Bracket(places[arm.baseline.name], places[arm.name], box.note, box.strong)
        for arm, box in zip(arms, boxes, strict=True)
        if box.note and arm.baseline and arm.baseline.name in places
    ]
    return replace(panel, brackets=brackets)


def _fixed(panel: Panel, limits: tuple[float, float] | None) -> Panel:
    return replace(panel, y=replace(panel.y, limits=limits))


def _heading(result: Result, arms: Sequence[ShownArm], metric: str) -> str:
    if any(found.chosen for arm in arms if (found := arm.difference(metric))):
        return "Holm p"
    return "ANOVA p" if deciding_test(result) == "ANOVA" else "Paired p"


def _box(arm: ShownArm, metric: str, values: Sequence[float], style: Style) -> Box:
    name, difference = arm.marked(metric), arm.difference(metric)
    if arm.audited:
        mean, low, high = arm.drawn(metric)
        return Box(name, [mean], style, interval=(low, high))
    if difference is None:
        return Box(name, values, style)
    if math.isnan(difference.shown_p):
        return Box(name, values, style, "equal" if difference.outcome == "equal" else "no test")
    return Box(name, values, style, p_value(difference.shown_p), difference.shown_p < ALPHA)


def _caption(
    result: Result, arms: Sequence[ShownArm], metrics: Sequence[str], sideways: bool
) -> Iterator[str]:
    names = listing(in_sentence(describe(metric).title) for metric in metrics)
    yield sentence(f"{names} on {setting_line(result, arms)}")
    if result.manifest.kind == "audit":
        yield "Points are estimates from one table, with 95% bootstrap intervals."
    else:
        yield (
            "Boxes show the median and quartiles, and points every value: one per fold, or five "
            "per fold for an attack that is scored on five splits."
        )
        where = "The margin gives" if sideways else "Brackets give"
        yield f"{where} the p-value of {comparison_line(result)}, in bold below {ALPHA}."
    levels = dict.fromkeys(
        f"{chance_name(arms, metric)} ({figure(level, metric)})"
        for metric in metrics
        if (level := chance_level(arms, metric)) is not None
    )
    if levels:
        yield f"Dashed lines mark {listing(levels, 'or')}."
    yield from cautions(result)
