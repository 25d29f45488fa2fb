"""Several saved results in one figure, and how their settings differ."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.plots.chart import Chart, Panel, Rule, Series
from leaklab.plots.palette import distinct
from leaklab.report.arms import Chosen, ShownArm, arms_of, grouped
from leaklab.report.charts.compare import box_panel
from leaklab.report.charts.panels import (
    chance_rules,
    chance_varies,
    grid_columns,
    panel_title,
    value_axis,
)
from leaklab.report.charts.tradeoff import how_to_read, plottable_arms, tradeoff_panel
from leaklab.report.measures import panel_metrics, unit_of
from leaklab.report.sentences import cautions, comparison_phrase, result_names, setup_phrase
from leaklab.report.words import ABSENT, paragraph
from leaklab.utils.errors import raise_if_errors

_SETTING_NAMES = {"data": "Table", "n": "N", "m": "M", "mia_model": "MIA model"}


def side_by_side_chart(
    results: Sequence[Result], arms: Sequence[Chosen] | None = None, *, attack: str | None = None
) -> Chart:
    """Boxplots of several results' arms, with each row marked by a letter for its result.

    `arms` holds one selection of arms for each result.
    """
    _check_comparable(results)
    shown = [arms_of(r, c) for r, c in zip(results, arms or [None] * len(results), strict=True)]
    held = dict.fromkeys(metric for result in results for metric in panel_metrics(result, attack))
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
    return Panel(
        describe(metric).title,
        boxes,
        y=replace(value_axis(results[0], every, metric), label=units),
        rules=rules,
        horizontal=True,
        notes_title="p" if len(headings) > 1 else max(headings, default=""),
        note=max(part.note for part in parts.values()),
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
