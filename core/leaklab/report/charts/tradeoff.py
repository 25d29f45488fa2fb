"""Utility against leakage: a point for each setting, and a line for each generator."""

from collections.abc import Sequence
from dataclasses import replace

from leaklab.execution.results import Result
from leaklab.plots.chart import Axis, Chart, Panel, Rule, Series
from leaklab.plots.palette import RING, Style
from leaklab.report.arms import Chosen, ShownArm, arms_of, grouped, styles_of
from leaklab.report.charts.panels import chance_rules, leak_note, panel_title, value_axis
from leaklab.report.choice import best_tradeoffs
from leaklab.report.measures import leakage_metric, leakage_title, unit_of
from leaklab.report.sentences import cautions, setup_phrase
from leaklab.report.sweeps import lines_along, main_setting
from leaklab.report.words import in_sentence, paragraph

_MAX_PRINTED = 24  # Above this many points, only the best and each line's ends get labels.


def tradeoff_chart(
    result: Result, arms: Chosen = None, *, axis: str | None = None, attack: str | None = None
) -> Chart | None:
    """A chart of utility against leakage, or None if fewer than two arms have both scores.

    Leakage is the AUC of `attack`, by default the strongest that ran against each arm. A
    generator's points are joined along the setting `axis` if that varies, or else along its
    `main_setting`.
    """
    shown = plottable_arms(result, arms, attack)
    if len(shown) < 2:
        return None
    panel = tradeoff_panel(result, shown, axis, attack)
    opening = f"Utility against the leak of membership on {setup_phrase(result, shown)}."
    caption = paragraph(opening, how_to_read([panel]), *cautions(result))
    return Chart("tradeoff", [panel], caption=caption)


def how_to_read(panels: Sequence[Panel]) -> str:
    """The sentences of a caption that explain the marks in these trade-off panels."""
    drawn = {mark.draw for panel in panels for mark in panel.marks if isinstance(mark, Series)}
    has_real_line = any(not rule.label for panel in panels for rule in panel.rules)
    return paragraph(
        "Each point is a mean over the folds, with 95% intervals in both directions.",
        "Lines join the settings of one generator." if "line+points" in drawn else "",
        "The top left is best.",
        "A horizontal dashed line marks real data's utility." if has_real_line else "",
        "Rings mark the best trade-offs: no other generator here is both more useful and less "
        "leaky."
        if "rings" in drawn
        else "",
    )


def plottable_arms(result: Result, arms: Chosen, attack: str | None) -> list[ShownArm]:
    """The arms that can be drawn, because they have both a utility and a leakage."""
    shown = arms_of(result, arms)
    return [arm for arm in shown if {leakage_metric(arm, attack), "utility"} <= arm.summary.keys()]


def tradeoff_panel(
    result: Result, arms: Sequence[ShownArm], axis: str | None, attack: str | None
) -> Panel:
    """One result's panel for `tradeoff_chart`, which describes `axis` and `attack`."""
    best = best_tradeoffs(arms, attack) if sum(arm.contender for arm in arms) > 1 else []
    lines, printed = {}, {}
    for family in grouped(arms, lambda arm: arm.family).values():
        setting = axis if axis and axis in family[0].details else main_setting(family)
        for name, line in lines_along(family, setting).items():
            lines[name], printed[name] = line, _point_labels(line, setting, best, len(arms))
    styles = styles_of([line[0] for line in lines.values()])
    marks = [
        _tradeoff_line(name, line, style, attack, printed[name])
        for (name, line), style in zip(lines.items(), styles, strict=True)
    ]
    if best:
        x = [arm.mean(leakage_metric(arm, attack)) for arm in best]
        marks.append(Series("Best trade-offs", x, [a.mean("utility") for a in best], RING, "rings"))
    first, real = leakage_metric(arms[0], attack), [arm for arm in arms if arm.real]
    rules = [replace(rule, axis="x") for rule in chance_rules(arms, first)]
    if len(real) == 1:
        rules.append(Rule(real[0].mean("utility")))
    x_label = f"{leakage_title(arms, attack)} (lower is safer)"
    x_axis = replace(value_axis(result, arms, first), label=x_label)
    y_axis = Axis(f"Utility: {in_sentence(unit_of(result, 'utility'))}")
    title = panel_title(result, "Utility against leakage")
    return Panel(title, marks, x_axis, y_axis, rules, note=leak_note(result))


def _tradeoff_line(
    name: str, line: Sequence[ShownArm], style: Style, attack: str | None, printed: Sequence[str]
) -> Series:
    leakages = (arm.estimate(leakage_metric(arm, attack)) for arm in line)
    x, x_low, x_high = zip(*leakages, strict=True)
    y, low, high = zip(*(arm.estimate("utility") for arm in line), strict=True)
    labels = [arm.status_label("utility") for arm in line]
    series = Series(name, x, y, style, "line+points", low, high, x_low, x_high, labels, printed)
    return series if len(line) > 1 else replace(series, draw="points")


def _point_labels(
    line: Sequence[ShownArm], setting: str, best: Sequence[ShownArm], points: int
) -> list[str]:
    """The labels of a line's points: their settings, or the arm's name if there is only one."""
    if len(line) == 1:
        return [line[0].status_label("utility")]
    kept = line if points <= _MAX_PRINTED else [line[0], line[-1], *best]
    return [arm.details[setting] if arm in kept else "" for arm in line]
