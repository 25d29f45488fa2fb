"""Charts that compare generators, within one result or across several."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.plots.chart import Axis, Box, Bracket, Chart, Panel, Rule, Series
from leaklab.plots.palette import RING, Style, distinct
from leaklab.report.arms import Chosen, ShownArm, arms_of, grouped, records_of, styles_of
from leaklab.report.charts.panels import (
    chance_level,
    chance_name,
    chance_rules,
    chance_varies,
    grid_columns,
    leak_note,
    metric_note,
    paired_bars,
    panel_title,
    utility_panel,
    value_axis,
)
from leaklab.report.selection import (
    available,
    is_pending,
    leakage_metric,
    leakage_title,
    membership_metric,
    panel_metrics,
    unit_of,
)
from leaklab.report.sentences import (
    cautions,
    comparison_phrase,
    result_names,
    setup_phrase,
    test_name,
    test_result,
)
from leaklab.report.sweeps import best_tradeoffs, lines_along, main_setting
from leaklab.report.words import ABSENT, in_sentence, paragraph, score_text, sentence
from leaklab.study.scores import Row
from leaklab.utils.messages import counted, listing, raise_if_errors

_MAX_UPRIGHT = 4  # More boxes than this lie on their side, with p-values in a column.
_LONGEST_UPRIGHT = 36  # So do boxes with a longer label than this.
_MAX_PRINTED = 24  # Above this many points, only the best and each line's ends get labels.
_SETTING_NAMES = {"data": "Table", "n": "N", "m": "M", "mia_model": "MIA model"}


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


def side_by_side_chart(
    results: Sequence[Result],
    arms: Sequence[Chosen] | None = None,
    *,
    attack: str | None = None,
    attribute: str | None = None,
) -> Chart:
    """Boxplots of several results' arms, with each row marked by a letter for its result.

    `arms` holds one selection of arms for each result.
    """
    _check_comparable(results)
    shown = [arms_of(r, c) for r, c in zip(results, arms or [None] * len(results), strict=True)]
    held = dict.fromkeys(m for result in results for m in panel_metrics(result, attack, attribute))
    threats = [describe(metric).threat for metric in PANELS]
    metrics = sorted(held, key=lambda metric: threats.index(describe(metric).threat))
    panels = [_lettered_panel(results, shown, metric) for metric in metrics]
    tests = dict.fromkeys(comparison_phrase(r) for r in results if r.manifest.kind == "study")
    caption = paragraph(
        f"{'; '.join(_lettered_names(results))}.",
        f"Each p-value is from {', or '.join(tests)}, in the same study." if tests else "",
        "Results are not tested against each other. Dashed lines mark chance. Where chance differs "
        "between results, each line has its result's letter.",
        *cautions(*results),
    )
    return Chart("side-by-side", panels, caption=caption, columns=grid_columns(panels))


def combined_chart(
    results: Sequence[Result], arms: Sequence[Chosen] | None = None, *, attack: str | None = None
) -> Chart | None:
    """Utility against leakage, with a panel for each result that has both."""
    _check_comparable(results)
    panels, lines = [], []
    choices = arms or [None] * len(results)
    for result, chosen, name in zip(results, choices, result_names(results), strict=True):
        if shown := plottable_arms(result, chosen, attack):
            panel = tradeoff_panel(result, shown, None, attack)
            panels.append(replace(panel, title=panel_title(result, name)))
            lines.append(setup_phrase(result, shown))
    caption = paragraph(
        f"Utility against the leak of membership on {'; and on '.join(dict.fromkeys(lines))}.",
        how_to_read(panels),
        *cautions(*results),
    )
    return Chart("combined", _one_legend(panels), caption=caption) if panels else None


def _one_legend(panels: Sequence[Panel]) -> list[Panel]:
    """The panels, restyled so that each name has one style and no two names share one."""
    marks = [mark for panel in panels for mark in panel.marks if isinstance(mark, Series)]
    first = {mark.name: mark.style for mark in marks if mark.draw != "rings"}
    styles = dict(zip(first, distinct(first.values()), strict=True))
    changed = {mark: replace(mark, style=styles.get(mark.name, mark.style)) for mark in marks}
    return [
        replace(panel, marks=[changed[mark] for mark in panel.marks if isinstance(mark, Series)])
        for panel in panels
    ]


def _lettered_panel(
    results: Sequence[Result], shown: Sequence[Sequence[ShownArm]], metric: str
) -> Panel:
    """One measure's boxplots for all results, with each box marked by its result's letter.

    Where chance levels differ, each gets its own line.
    """
    parts = {
        letter: box_panel(result, arms, metric, True)
        for letter, result, arms in zip(ascii_uppercase, results, shown, strict=False)
    }
    boxes = [replace(box, name=f"{k}: {box.name}") for k in parts for box in parts[k].marks]
    every = [arm for arms in shown for arm in arms]
    rules = chance_rules(every, metric)
    if chance_varies(every, metric):
        levels = {k: round(rule.value, 2) for k in parts for rule in parts[k].rules}
        sharing = grouped(levels, levels.__getitem__)
        rules = [Rule(level, ", ".join(letters)) for level, letters in sharing.items()]
    units = " or ".join(dict.fromkeys(unit_of(result, metric) for result in results))
    headings = {part.notes_title for part in parts.values()} - {""}
    notes = {part.note for part in parts.values()} - {""}
    if len(notes) > 1:  # Leave out the number of values per box, which may differ.
        notes = {metric_note(result, metric) for result in results}
    return Panel(
        describe(metric).title,
        boxes,
        y=replace(value_axis(results[0], every, metric), label=units),
        rules=rules,
        horizontal=True,
        notes_title="p" if len(headings) > 1 else max(headings, default=""),
        note=max(notes, key=len, default=""),
    )


def differences_table(results: Sequence[Result]) -> pd.DataFrame:
    """The settings in which the results differ, with a column for each result."""
    _check_comparable(results)
    facts = [_setting_texts(result) for result in results]
    rows = [
        [name, *cells]
        for name in dict.fromkeys(name for found in facts for name in found)
        if len(set(cells := [found.get(name, ABSENT) for found in facts])) > 1
    ]
    return pd.DataFrame(rows, columns=["Setting", *_lettered_names(results)])


def _check_comparable(results: Sequence[Result]) -> None:
    problems = [
        f"'{result.manifest.name}' is a {result.manifest.kind} result. Only studies and audits "
        "can be put side by side."
        for result in results
        if result.manifest.kind not in ("study", "audit")
    ]
    if not 1 <= len(results) <= len(ascii_uppercase):
        problems.append(f"Choose from 1 to {len(ascii_uppercase)} results.")
    raise_if_errors(problems)


def _lettered_names(results: Sequence[Result]) -> list[str]:
    return [
        f"{letter}: {result.manifest.name}{'' if result.manifest.complete else ' (partial)'}"
        for letter, result in zip(ascii_uppercase, results, strict=False)
    ]


def _setting_texts(result: Result) -> dict[str, str]:
    manifest = result.manifest
    settings = {key: value for key, value in manifest.settings.items() if key != "name"}
    if manifest.kind == "study" and not settings.get("m"):
        settings["m"] = sorted({arm.settings["m"] for arm in arms_of(result)})
    for generator, options in (settings.pop("options", None) or {}).items():
        settings |= {f"{generator}: {key}": value for key, value in options.items()}
    facts = {"Kind": manifest.kind}
    for key, value in settings.items():
        name = key if ": " in key else key.replace("_", " ").capitalize()
        facts[_SETTING_NAMES.get(key, name)] = _setting_text(value, commas=key != "seed")
    facts["Table's fingerprint"] = str(manifest.data.get("fingerprint", ABSENT))[:12]
    return facts | {f"Version of {name}": v for name, v in manifest.libraries.items()}


def _setting_text(value: Any, commas: bool) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(_setting_text(item, commas) for item in value) or ABSENT
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and commas:
        return f"{value:,}"
    return ABSENT if value is None else str(value)
