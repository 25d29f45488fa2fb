"""The boxplots of each generator against its baseline, and the overfitting gap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.plots.chart import Box, Bracket, Chart, Panel
from leaklab.plots.palette import Style
from leaklab.report.arms import Chosen, ShownArm, arms_of, styles_of
from leaklab.report.charts.panels import (
    chance_level,
    chance_name,
    chance_rules,
    grid_columns,
    metric_note,
    paired_bars,
    panel_title,
    utility_panel,
    value_axis,
)
from leaklab.report.frames import records_of
from leaklab.report.measures import available, is_pending, membership_metric, panel_metrics
from leaklab.report.sentences import (
    cautions,
    comparison_phrase,
    setup_phrase,
    test_name,
    test_result,
)
from leaklab.report.words import in_sentence, paragraph, score_text, sentence
from leaklab.study.scores import Row
from leaklab.utils.phrases import counted, listing

_MAX_UPRIGHT = 4  # More boxes than this lie on their side, with p-values in a column.
_LONGEST_UPRIGHT = 36  # So do boxes with a longer label than this.


def compare_chart(
    result: Result, arms: Chosen = None, metrics: Sequence[str] | None = None
) -> Chart:
    """One panel of boxplots per measure, with its chance line and each test's p-value.

    `metrics` defaults to the original study's measures.
    """
    shown = arms_of(result, arms)
    metrics = panel_metrics(result) if metrics is None else metrics
    sideways = len(shown) > _MAX_UPRIGHT or any(len(a.label) > _LONGEST_UPRIGHT for a in shown)
    panels = [box_panel(result, shown, metric, sideways) for metric in metrics]
    caption = paragraph(*_compare_caption(result, shown, metrics, sideways))
    return Chart("compare", panels, caption=caption, columns=grid_columns(panels))


def gap_chart(result: Result, arms: Chosen = None, attack: str | None = None) -> Chart | None:
    """A chart of overfitting: utility on members and on non-members, their gap, and the leak."""
    shown = [arm for arm in arms_of(result, arms) if "gap" in arm.summary]
    if not shown:
        return None
    names = [arm.status_label("gap") for arm in shown]
    bars = paired_bars(shown, names, {"Members": "utility_members", "Non-members": "utility"})
    panels = [utility_panel(result, "How well it predicts", shown, bars)]
    for metric in available(result, ["gap", membership_metric(result, attack)]):
        panels.append(box_panel(result, shown, metric, True))
    caption = paragraph(
        "The target's utility on members and on non-members, the gap between the two, and the leak "
        f"of membership, on {setup_phrase(result, shown)}. A model that does better on the people "
        "whom the generator saw has memorised them, and that is what attacks on it detect. A small "
        "gap does not show that the synthetic table itself is safe.",
        *cautions(result),
    )
    return Chart("gap", panels, caption=caption, columns=3)


def box_panel(result: Result, arms: Sequence[ShownArm], metric: str, sideways: bool) -> Panel:
    """One measure's boxplots, with p-values on brackets, or in the margin if `sideways`."""
    title = panel_title(result, describe(metric).title)
    if not any(metric in arm.summary for arm in arms):
        return Panel(title, empty="Not finished" if is_pending(result, metric) else "Not measured")
    boxes = [_box(arm, metric, style) for arm, style in zip(arms, styles_of(arms), strict=True)]
    notes = [metric_note(result, metric)]
    if result.manifest.kind == "study":
        sizes = sorted({np.size(box.values) for box in boxes} - {0})
        fewest = f"{sizes[0]} to " if len(sizes) > 1 else ""
        notes.append(f"{fewest}{counted(sizes[-1], 'value')} per box")
    y, rules = value_axis(result, arms, metric), chance_rules(arms, metric)
    panel = Panel(title, boxes, y=y, rules=rules, note=". ".join(filter(None, notes)))
    if sideways:
        tests = (test_name(found) for arm in arms if (found := arm.difference(metric)))
        heading = f"{next(tests, '')} p" if any(box.note for box in boxes) else ""
        marks = [replace(b, note=b.note.removeprefix(heading).lstrip(" =")) for b in boxes]
        return replace(panel, marks=marks, horizontal=True, notes_title=heading)
    places = {arm.name: place for place, arm in enumerate(arms)}
    brackets = [
        Bracket(places[arm.findings.baseline], places[arm.name], box.note, box.strong)
        for arm, box in zip(arms, boxes, strict=True)
        if box.note and arm.findings.baseline in places
    ]
    return replace(panel, brackets=brackets)


def _box(arm: ShownArm, metric: str, style: Style) -> Box:
    name, difference = arm.status_label(metric), arm.difference(metric)
    if arm.audited:
        mean, low, high = arm.estimate(metric)
        return Box(name, [mean], style, interval=(low, high))
    scores = records_of(arm.result, "scores", arm=arm.name, metric=metric)
    values, labels = np.array([row["value"] for row in scores]), list(map(_origin, scores))
    box = Box(name, values, style, labels=labels)
    if difference is None:
        return box
    return replace(box, note=test_result(difference), strong=difference.shown_p < ALPHA)


def _origin(score: Row) -> str:
    """Where a score comes from, such as "fold 2, split 5". Folds and splits count from 1."""
    starts = {"seed": 0, "fold": 1, "split": 1}
    return ", ".join(f"{k} {score[k] + starts[k]}" for k in starts if score.get(k) is not None)


def _compare_caption(
    result: Result, arms: Sequence[ShownArm], metrics: Sequence[str], sideways: bool
) -> Iterator[str]:
    names = listing(in_sentence(describe(metric).title) for metric in metrics)
    yield sentence(f"{names} on {setup_phrase(result, arms)}")
    if result.manifest.kind == "audit":
        yield "Points are estimates from one table, with 95% bootstrap intervals."
    else:
        yield (
            "Boxes show the median and quartiles, and points every value: one per fold, or five "
            "per fold for an attack that is scored on five splits."
        )
        where = "The margin gives" if sideways else "Brackets give"
        yield f"{where} the p-value of {comparison_phrase(result)}, in bold below {ALPHA}."
    levels = dict.fromkeys(
        f"{chance_name(arms, metric)} ({score_text(level, metric)})"
        for metric in metrics
        if (level := chance_level(arms, metric)) is not None
    )
    if levels:
        yield f"Dashed lines mark {listing(levels, 'or')}."
    yield from cautions(result)
