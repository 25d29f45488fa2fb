"""Helpers shared by chart panels: titles, axes, chance lines, bars and grids of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.plots.chart import Axis, Bars, Heatmap, Panel, Rule, floats
from leaklab.plots.palette import FOCUS, REST, Style
from leaklab.report.arms import ShownArm
from leaklab.report.selection import attack_title, attribute_choices, unit_of
from leaklab.report.words import number

MAX_BARS = 30
"""A panel with more bars than this is drawn as a heat map of numbers, so that it fits a page."""
_MIN_ABOVE_CHANCE = 0.1  # An axis of leakage reaches at least this far above chance.


def panel_title(result: Result, name: str) -> str:
    """A panel's title, which says so if the result is unfinished."""
    return name if result.manifest.complete else f"{name}, partial"


def leak_note(result: Result) -> str:
    """A note for panels of leakage if a warning makes the result inconclusive, or else ""."""
    return "No verdict: see the warning" if result.manifest.voiding else ""


def metric_note(result: Result, metric: str) -> str:
    """The line under a measure's title: any warning, and which attack it shows."""
    threat = describe(metric).threat
    attack = attribute_choices(result).get(metric) if threat == "attribute" else ""
    if metric in PANELS and threat == "membership":  # Its title names the threat alone.
        attack = attack_title(describe(metric).attack)
    return ". ".join(filter(None, [threat and leak_note(result), attack]))


def chance_level(arms: Sequence[ShownArm], metric: str) -> float | None:
    """The mean chance level over these arms, or None if the measure has none."""
    levels = [arm.score(metric)["chance"] for arm in arms]
    return None if np.isnan(levels).all() else round(float(np.nanmean(levels)), 12)


def chance_name(arms: Sequence[ShownArm], metric: str) -> str:
    if metric == "quality":
        return "shuffled columns"
    tested = any(arm.audited and arm.findings.attribute.tests for arm in arms)
    return "strangers' rows" if tested and describe(metric).threat == "attribute" else "chance"


def chance_varies(arms: Sequence[ShownArm], metric: str) -> bool:
    """Whether these arms' chance levels are too far apart for one line."""
    levels = np.array([arm.score(metric)["chance"] for arm in arms], dtype=float)
    known = levels[~np.isnan(levels)]
    return bool(len(known) and np.ptp(known) > 0.005)


def chance_rules(arms: Sequence[ShownArm], metric: str) -> list[Rule]:
    if (level := chance_level(arms, metric)) is None:
        return []
    name = chance_name(arms, metric)
    return [Rule(level, f"{name} (mean)" if chance_varies(arms, metric) else name)]


def value_axis(result: Result, arms: Sequence[ShownArm], metric: str) -> Axis:
    """A metric's value axis. For leakage it reaches well above chance, so noise looks small."""
    about, chance = describe(metric), chance_level(arms, metric)
    axis = Axis(unit_of(result, metric), percent=about.percent)
    if chance is None or about.better != "lower":
        return axis
    return replace(axis, include=(2 * chance if about.limit else chance + _MIN_ABOVE_CHANCE,))


def estimate_bars(
    name: str, categories: Sequence[str], cells: Sequence[tuple[ShownArm, str]], style: Style
) -> Bars:
    """A bar for each arm and metric, with its interval."""
    mean, low, high = np.array([arm.estimate(metric) for arm, metric in cells]).reshape(-1, 3).T
    return Bars(name, categories, mean, style, low, high)


def paired_bars(
    arms: Sequence[ShownArm], names: Sequence[str], metrics: Mapping[str, str]
) -> list[Bars]:
    """Two bars for each arm, for two groups of people. `metrics` has each group's metric."""
    return [
        estimate_bars(group, names, [(arm, metric) for arm in arms], style)
        for (group, metric), style in zip(metrics.items(), (FOCUS, REST), strict=True)
    ]


def utility_panel(result: Result, title: str, arms: Sequence[ShownArm], bars: list[Bars]) -> Panel:
    """A panel of horizontal bars of utility, with its chance line."""
    y, rules = Axis(unit_of(result, "utility"), include=(1,)), chance_rules(arms, "utility")
    return Panel(panel_title(result, title), bars, y=y, rules=rules, horizontal=True)


def bars_panel(title: str, bars: Sequence[Bars], y: Axis, rules: Sequence[Rule] = ()) -> Panel:
    """A panel of horizontal bars, or a heat map of their values if there are over `MAX_BARS`."""
    if sum(len(one.categories) for one in bars) <= MAX_BARS:
        return Panel(title, bars, y=y, rules=rules, horizontal=True)
    names, categories = [one.name for one in bars], list(bars[0].categories)
    values = np.array([floats(one.values) for one in bars])
    if len(categories) > len(names):
        names, categories, values = categories, names, values.T
    limits = np.nanmin(values, initial=0), np.nanmax(values, initial=max(y.include or [0]))
    grid = annotated_heatmap(y.label, names, categories, values, limits, y.percent)
    levels = (f"{rule.label}: {number(rule.value, percent=y.percent)}" for rule in rules)
    return Panel(title, [grid], note=", ".join(levels))


def annotated_heatmap(
    name: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: ArrayLike,
    limits: tuple[float, float],
    percent: bool,
) -> Heatmap:
    """A heat map with each cell's value written in it."""
    texts = [
        ["" if np.isnan(value) else f"{value:.1%}" if percent else f"{value:.2f}" for value in row]
        for row in floats(values)
    ]
    return Heatmap(name, rows, columns, values, limits, percent=percent, texts=texts)


def grid_columns(panels: Sequence[Panel]) -> int:
    return 2 if len(panels) in (2, 4) else 3
