"""Charts of sweeps: the measures against one setting or two, and training losses by epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.plots.chart import Axis, Chart, Panel, Rule, Series
from leaklab.plots.palette import FOCUS, GREEN, REST, VIOLET, Style
from leaklab.report.arms import (
    Chosen,
    ShownArm,
    are_numbers,
    arms_of,
    choice_text,
    records_of,
    rows_of,
    styles_of,
    values_of,
)
from leaklab.report.charts.compare import compare_chart
from leaklab.report.charts.panels import (
    annotated_heatmap,
    chance_level,
    chance_name,
    chance_rules,
    chance_varies,
    grid_columns,
    metric_note,
    panel_title,
    value_axis,
)
from leaklab.report.selection import (
    available,
    leakage_metric,
    leakage_title,
    panel_metrics,
    strongest_attack,
    unit_of,
)
from leaklab.report.sentences import cautions, setup_phrase
from leaklab.report.sweeps import (
    default_floor,
    grids,
    heat_axes,
    lines_along,
    sorted_along,
    sweep_answers,
    sweep_axes,
    with_real_baselines,
)
from leaklab.report.words import paragraph
from leaklab.study.arms import describe_choice
from leaklab.utils.messages import raise_if_errors, unknown

_MAX_FLAT_LINES = 4  # With more arms that lack the setting, only real data gets a flat line.
_LOG_RATIO = 4  # Values that span this factor go on a log scale.
_MAX_BOXES = 16
_OPTIMUM = (
    "A dotted line marks about the best AUC that an attacker can get from value frequencies alone "
    "(the tracing attack): Phi(sqrt(d / 2N)), where the generator keeps d frequencies."
)
_CHOICES = {
    "demonstrate": "The line 'demonstrate' marks the N that leaks most while still useful.",
    "publish": "The line 'publish' marks the most useful N with no membership leak found, or "
    "failing that with only a trace.",
}
"""The label and the caption of the vertical line for each of `sweep_answers`."""
_LOSS_CURVES = {
    "members_loss": ("Members' loss", FOCUS),
    "non_members_loss": ("Non-members' loss", replace(REST, dash="dash")),
    "generator_loss": ("Generator's loss", GREEN),
    "critic_loss": ("Critic's loss", REST),
    "training_loss": ("Training loss", VIOLET),
}
_MAX_RUNS = 4  # The most panels of training losses that `epochs_chart` draws.
_MEMORISING = "Where the members' loss falls below the non-members', the generator is memorising."


def sweep_charts(result: Result, arms: Chosen, metrics: Sequence[str]) -> Iterator[Chart]:
    """A line chart for each setting that varies, and boxplots against N if they fit."""
    for axis in sweep_axes(result, arms):
        fidelity = available(result, ["label_fidelity"]) if axis == "n" else []
        yield sweep_chart(result, axis, arms, [*metrics[:2], *fidelity, *metrics[2:]])
        if axis == "n" and len(arms_of(result, arms)) <= _MAX_BOXES:
            yield sweep_chart(result, axis, arms, metrics, boxes=True)


def sweep_chart(
    result: Result,
    axis: str = "n",
    arms: Chosen = None,
    metrics: Sequence[str] | None = None,
    *,
    floor: float | None = None,
    boxes: bool = False,
) -> Chart:
    """Each measure against one setting: its mean and interval, with a line per generator.

    A generator that lacks the setting, as real data lacks epochs, is a horizontal line. If the
    setting is N, lines mark the minimum useful score (`floor`) and the values that `sweep_answers`
    chooses. If it is a setting of the target model, utility on members is drawn too. With `boxes`,
    each value of the setting gets boxplots and p-values in place of a point.
    """
    shown = arms_of(result, arms)
    _check_axes(shown, axis)
    if sum(axis not in arm.settings for arm in shown) > _MAX_FLAT_LINES:
        shown = arms_of(result, [arm.name for arm in with_real_baselines(shown, axis)])
    metrics = panel_metrics(result) if metrics is None else metrics
    floor = default_floor(result) if floor is None and axis == "n" else floor
    if boxes:
        shown = sorted_along(shown, axis, values_of(shown, axis))
        chart = compare_chart(result, [arm.name for arm in shown], metrics)
        floored = [_with_floor(p, m, floor) for p, m in zip(chart.panels, metrics, strict=True)]
        return replace(chart, name=f"boxes-{axis}", panels=floored)
    if any(axis.startswith(f"{arm.settings['target']}.") for arm in shown):
        return _overfitting_chart(result, shown, axis, metrics)
    chosen = _chosen_rules(result, shown, floor) if axis == "n" else []
    optimum = _optimum(result, shown) if axis == "n" else {}
    panels = []
    for metric in dict.fromkeys([*metrics, *optimum]):
        panel = _with_floor(_sweep_panel(result, shown, axis, metric), metric, floor)
        marks = [*panel.marks, *optimum.get(metric, [])]
        panels.append(replace(panel, marks=marks, rules=[*panel.rules, *chosen]))
    scale = " (log scale)" if _x_axis(shown, axis)[0].log else ""
    caption = paragraph(
        f"The measures against {describe_choice(axis).short or axis}{scale} on "
        f"{setup_phrase(result, shown)}. Points are means over the folds, with 95% intervals. "
        "Grey dashed lines mark chance, or for quality the score of shuffled columns.",
        f"A table counts as useful if it scores at least {floor:g}." if floor is not None else "",
        *(text for word, text in _CHOICES.items() if any(word in rule.label for rule in chosen)),
        _OPTIMUM if optimum else "",
        *cautions(result),
    )
    return Chart(f"sweep-{axis}", panels, caption=caption, columns=grid_columns(panels))


def _with_floor(panel: Panel, metric: str, floor: float | None) -> Panel:
    if floor is None or metric not in ("utility", "label_fidelity"):
        return panel
    return replace(panel, rules=[*panel.rules, Rule(floor, f"floor {floor:g}")])


def _chosen_rules(result: Result, arms: Sequence[ShownArm], floor: float | None) -> list[Rule]:
    """Vertical lines at the values of N that `sweep_answers` recommends."""
    sizes = {arm.name: arm.settings["n"] for arm in arms}
    answers = sweep_answers(result, floor, list(sizes))
    labels: dict[int, list[str]] = {}
    for purpose, one in zip(_CHOICES, answers, strict=True):
        if one.arm:
            labels.setdefault(sizes[one.arm], []).append(purpose)
    return [Rule(n, ", ".join(purposes), "x") for n, purposes in labels.items()]


def _optimum(result: Result, arms: Sequence[ShownArm]) -> dict[str, list[Series]]:
    """For each generator, a curve of the best AUC that tracing can reach at each N.

    The curves are grouped by the metric that they bound.
    """
    limits = {row["arm"]: row for row in records_of(result, "share_limit")}
    lines = lines_along([arm for arm in arms if arm.synthetic and arm.name in limits], "n")
    curves: dict[str, list[Series]] = {}
    for name, line in lines.items():
        x, y = [arm.settings["n"] for arm in line], [limits[arm.name]["limit"] for arm in line]
        style = replace(styles_of(line[:1])[0], dash="dot")
        curve = Series(f"{name}: optimum", x, y, style, "line")
        curves.setdefault(f"{limits[line[0].name]['attack']}_auc", []).append(curve)
    return curves


def _overfitting_chart(
    result: Result, arms: Sequence[ShownArm], axis: str, metrics: Sequence[str]
) -> Chart:
    """Utility on members and on non-members, and leakage, against a setting of the target model."""
    others, members = (_sweep_panel(result, arms, axis, m) for m in ("utility", "utility_members"))
    marks = list(others.marks)
    for mark in members.marks:
        if isinstance(mark, Series):
            style = replace(mark.style, hollow=True, dash="dot")
            marks.append(replace(mark, name=f"{mark.name}, on members", style=style))
    title = panel_title(result, "Utility on non-members and on members")
    leaks = [metric for metric in ["gap", *metrics] if describe(metric).better == "lower"]
    panels = [replace(others, title=title, marks=marks)]
    panels += [_sweep_panel(result, arms, axis, metric) for metric in leaks]
    caption = paragraph(
        f"Overfitting and leakage against {describe_choice(axis).short or axis} on "
        f"{setup_phrase(result, arms)}. Points are means over the folds, with 95% intervals. Where "
        "the target does better on members (hollow) than on non-members (filled), it has memorised "
        "them, and attacks on the target detect that.",
        *cautions(result),
    )
    return Chart(f"sweep-{axis}", panels, caption=caption, columns=2)


def _sweep_panel(
    result: Result, arms: Sequence[ShownArm], axis: str, metric: str, *, strongest: bool = False
) -> Panel:
    """One measure against one setting, with a line for each generator.

    With `strongest`, each point is the AUC of its arm's strongest attack, in place of `metric`.
    """
    (x, places), lines = _x_axis(arms, axis), lines_along(arms, axis)
    styles, marks = styles_of([line[0] for line in lines.values()]), []
    for (name, line), style in zip(lines.items(), styles, strict=True):
        wanted = {arm: leakage_metric(arm) if strongest else metric for arm in line}
        if points := {arm: own for arm, own in wanted.items() if own in arm.summary}:
            marks.append(_sweep_line(name, points, style, axis, places))
    rules = chance_rules(arms, metric)
    # If chance changes with the setting, and only with it, it is a curve and not a level.
    at = [[arm for arm in arms if arm.settings.get(axis) == value] for value in places]
    if marks and chance_varies(arms, metric) and not any(chance_varies(a, metric) for a in at):
        levels = np.array([chance_level(group, metric) for group in at], dtype=float)
        dashed = replace(REST, dash="dash")
        marks.append(Series(chance_name(arms, metric), [*places.values()], levels, dashed, "line"))
        rules = []
    about = describe(metric)
    title, y = panel_title(result, about.title), value_axis(result, arms, metric)
    return Panel(title, marks, x, y, rules, note=metric_note(result, metric))


def heat_lines(result: Result, across: str, down: str, arms: Chosen = None) -> list[str]:
    """The values that `heat_chart` takes as `line`: each a generator and its other settings."""
    return list(grids(arms_of(result, arms), across, down))


def heat_charts(result: Result, arms: Chosen, metrics: Sequence[str]) -> Iterator[Chart]:
    """Yield every heat map of the result. Those over the same two settings get numbered names."""
    for across, down in heat_axes(result, arms):
        for place, line in enumerate(heat_lines(result, across, down, arms), 1):
            if chart := heat_chart(result, across, down, arms, metrics, line=line):
                yield replace(chart, name=f"{chart.name}-{place}") if place > 1 else chart


def heat_chart(
    result: Result,
    across: str,
    down: str,
    arms: Chosen = None,
    metrics: Sequence[str] | None = None,
    *,
    line: str | None = None,
) -> Chart | None:
    """Heat maps of each measure's mean over two settings, or None if the arms form no grid.

    `line` is one of the names from `heat_lines`, by default the first.
    """
    shown = arms_of(result, arms)
    _check_axes(shown, across, down)
    if not (offered := grids(shown, across, down)):
        return None
    line = line or next(iter(offered))
    raise_if_errors([] if line in offered else [unknown("generator", line, offered)])
    metrics = panel_metrics(result) if metrics is None else metrics
    panels = [_heat_panel(result, offered[line], across, down, metric) for metric in metrics]
    caption = paragraph(
        f"The measures' means for {line}, on {setup_phrase(result, offered[line])}. A framed cell "
        "is one where that score shows a leak, and a blank one was not measured.",
        *cautions(result),
    )
    return Chart(f"heat-{across}-{down}", panels, line, caption)


def _check_axes(arms: Sequence[ShownArm], *axes: str) -> None:
    known = dict.fromkeys(key for arm in arms for key in arm.settings)
    raise_if_errors(unknown("axis", axis, known) for axis in axes if axis not in known)


def _x_axis(arms: Sequence[ShownArm], axis: str) -> tuple[Axis, dict[Any, float]]:
    """The x axis for a setting, and each value's position on it. Non-numbers are evenly spaced."""
    values, title = values_of(arms, axis), describe_choice(axis).title
    if are_numbers(values):
        log = values[0] > 0 and values[-1] >= _LOG_RATIO * values[0]
        return Axis(title, log, ticks=tuple(values)), {value: value for value in values}
    steps, texts = tuple(range(len(values))), tuple(_value_text(axis, value) for value in values)
    x = Axis(title, limits=(-0.5, len(values) - 0.5), ticks=steps, tick_texts=texts)
    return x, dict(zip(values, steps, strict=True))


def _value_text(axis: str, value: Any) -> str:
    if are_numbers([value]):
        return f"{value:,.12g}"
    return choice_text(axis, value).rpartition("= ")[2]


def _sweep_line(
    name: str, points: dict[ShownArm, str], style: Style, axis: str, places: dict[Any, float]
) -> Series:
    """A line through each arm's value of its metric. It is flat if the arms lack the setting."""
    y, low, high = zip(*(arm.estimate(metric) for arm, metric in points.items()), strict=True)
    if axis not in next(iter(points)).settings:
        ends = [min(places.values()), max(places.values())]
        return Series(name, ends, [y[0]] * 2, style, "line", [low[0]] * 2, [high[0]] * 2)
    x = [places[arm.settings[axis]] for arm in points]
    labels = [arm.status_label(metric) for arm, metric in points.items()]
    return Series(name, x, y, style, low=low, high=high, labels=labels)


def _heat_panel(
    result: Result, arms: Sequence[ShownArm], across: str, down: str, metric: str
) -> Panel:
    columns, rows = values_of(arms, across), values_of(arms, down)[::-1]
    at = {(arm.settings[down], arm.settings[across]): arm for arm in arms}
    cells = [[at.get((row, column)) for column in columns] for row in rows]
    values = np.array([[arm.mean(metric) if arm else np.nan for arm in line] for line in cells])
    about, chance = describe(metric), chance_level(arms, metric)
    ends = [*values[~np.isnan(values)], *value_axis(result, arms, metric).include]
    ends += [] if chance is None else [chance]
    names = [_value_text(down, v) for v in rows], [_value_text(across, v) for v in columns]
    limits = min(ends, default=0), max(ends, default=1)
    grid = annotated_heatmap(unit_of(result, metric), *names, values, limits, about.percent)
    leaking = {arm for arm in arms if about.threat and arm.state(metric) == "leak"}
    strong = [[arm in leaking for arm in line] for line in cells]
    title, note = panel_title(result, about.title), metric_note(result, metric)
    x, y = Axis(describe_choice(across).title), Axis(describe_choice(down).title)
    return Panel(title, [replace(grid, strong=strong)], x, y, note=note)


def training_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """A chart of each training run's losses by epoch: their mean and range over the folds."""
    runs = _runs(arms_of(result, arms))
    panels = [_loss_panel(name, arm) for name, arm in runs.items()]
    held = {column for arm in runs.values() for column in _losses(arm)}
    caption = paragraph(
        f"Training losses on {setup_phrase(result, list(runs.values()))}: the mean over the folds, "
        "and their range.",
        "A GAN's two losses pull against each other, so they level off instead of falling."
        if "critic_loss" in held
        else "",
        _MEMORISING if "non_members_loss" in held else "",
    )
    return Chart("training", panels, "", caption, grid_columns(panels)) if panels else None


def epochs_chart(result: Result, arms: Chosen = None, attack: str | None = None) -> Chart | None:
    """A chart of utility and leakage against epochs, beside the loss on members and non-members."""
    every = arms_of(result, arms)
    lines = lines_along(every, "epochs").values()
    trained = [arm.name for line in lines if len(line) > 1 for arm in line]
    if not trained:
        return None
    kept = [arm for arm in every if arm.real or arm.name in trained]
    shown = arms_of(result, [arm.name for arm in with_real_baselines(kept, "epochs")])
    panels = [_sweep_panel(result, shown, "epochs", "utility")]
    if strongest := attack or strongest_attack(result, trained):
        metric = f"{strongest}_auc"
        leak = _sweep_panel(result, shown, "epochs", metric, strongest=not attack)
        panels.append(replace(leak, title=panel_title(result, leakage_title(shown, attack))))
    runs = {name: arm for name, arm in _runs(shown).items() if "non_members_loss" in _losses(arm)}
    for name, arm in list(runs.items())[:_MAX_RUNS]:
        x = replace(panels[0].x, ticks=tuple(sorted({1, *panels[0].x.ticks})))
        panels.append(replace(_loss_panel(name, arm), x=x))
    caption = paragraph(
        f"Utility and leakage against epochs on {setup_phrase(result, shown)}, as means over the "
        "folds with 95% intervals. Once utility levels off, more training can only add to a leak.",
        _MEMORISING if runs else "",
        f"Losses are drawn for {_MAX_RUNS} of {len(runs)} runs." if len(runs) > _MAX_RUNS else "",
        *cautions(result),
    )
    return Chart("epochs", panels, caption=caption, columns=grid_columns(panels))


def _runs(arms: Sequence[ShownArm]) -> dict[str, ShownArm]:
    """Map each training run's name to its arm with the most epochs, which has every loss."""
    recorded = [arm for arm in arms if not arm.defended and _losses(arm)]
    return {name: line[-1] for name, line in lines_along(recorded, "epochs").items()}


def _losses(arm: ShownArm) -> dict[str, pd.DataFrame]:
    """Each loss that an arm recorded, as its mean, minimum and maximum over the folds by epoch."""
    rows = rows_of(arm.result, "training", arm=arm.name).dropna(axis=1, how="all")
    names = (name for name in rows if name not in ("arm", "fold", "epoch"))
    return {name: rows.groupby("epoch")[name].agg(["mean", "min", "max"]) for name in names}


def _loss_panel(name: str, arm: ShownArm) -> Panel:
    lines = []
    for column, losses in _losses(arm).items():
        title, style = _LOSS_CURVES.get(column, (column.replace("_", " ").capitalize(), VIOLET))
        mean, low, high = losses.to_numpy(float).T
        line = Series(title, losses.index, mean, style, "line", low, high)
        lines.append(line if len(losses) > 1 else replace(line, draw="points"))
    return Panel(panel_title(arm.result, name), lines, Axis("Epoch", whole=True), Axis("Loss"))
