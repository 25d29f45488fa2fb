"""Several saved results in the same four panels."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import pandas as pd

from leaklab.base.errors import refuse
from leaklab.figures.arms import Chosen, arms_of
from leaklab.figures.charts.compare import box_panel, chance_rules, value_axis
from leaklab.figures.drawing.chart import Chart, Panel
from leaklab.figures.text.measures import PANELS, describe
from leaklab.figures.text.words import ABSENT
from leaklab.runs.results import Result

_SETTING_NAMES = {"data": "Table", "n": "N", "m": "M", "mia_model": "MIA model"}


def side_by_side_chart(
    results: Sequence[Result],
    arms: Sequence[Chosen] | None = None,
    metrics: Sequence[str] = PANELS,
) -> Chart:
    """Every result's arms as rows, lettered by result. `arms` holds a choice for each result."""
    _check(results)
    shown = [arms_of(r, c) for r, c in zip(results, arms or [None] * len(results), strict=True)]
    panels = []
    for metric in metrics:
        parts = [box_panel(r, a, metric, True) for r, a in zip(results, shown, strict=True)]
        boxes = [
            replace(box, name=f"{letter}: {box.name}")
            for letter, part in zip(ascii_uppercase, parts, strict=False)
            for box in part.marks
        ]
        rules = chance_rules([arm for group in shown for arm in group], metric)
        heading = max(part.notes_title for part in parts)
        panel = Panel(describe(metric).title, boxes, y=value_axis(metric), rules=rules)
        panels.append(replace(panel, horizontal=True, notes_title=heading))
    caption = (
        f"{'; '.join(_titles(results))}. Each p-value is from a one-way ANOVA against real data "
        "(identity) in the same study. Studies are not tested against each other."
    )
    return Chart("side-by-side", panels, caption=caption)


def differences_table(results: Sequence[Result]) -> pd.DataFrame:
    """The settings in which the results differ, with a column for each result."""
    _check(results)
    facts = [_facts(result) for result in results]
    rows = [
        [name, *cells]
        for name in dict.fromkeys(name for found in facts for name in found)
        if len(set(cells := [found.get(name, ABSENT) for found in facts])) > 1
    ]
    return pd.DataFrame(rows, columns=["Setting", *_titles(results)])


def _check(results: Sequence[Result]) -> None:
    problems = [
        f"'{result.manifest.name}' is a {result.manifest.kind} result. Only studies and audits "
        "can be put side by side."
        for result in results
        if result.manifest.kind not in ("study", "audit")
    ]
    if not 1 <= len(results) <= len(ascii_uppercase):
        problems.append(f"Choose from 1 to {len(ascii_uppercase)} results.")
    refuse(problems)


def _titles(results: Sequence[Result]) -> list[str]:
    return [
        f"{letter}: {result.manifest.name}{'' if result.manifest.complete else ' (partial)'}"
        for letter, result in zip(ascii_uppercase, results, strict=False)
    ]


def _facts(result: Result) -> dict[str, str]:
    manifest = result.manifest
    settings = {key: value for key, value in manifest.settings.items() if key != "name"}
    if manifest.kind == "study" and not settings.get("m"):
        settings["m"] = sorted({arm.settings["m"] for arm in arms_of(result)})
    for generator, options in (settings.pop("options", None) or {}).items():
        settings |= {f"{generator}: {key}": value for key, value in options.items()}
    facts = {"Kind": manifest.kind}
    for key, value in settings.items():
        name = key if ": " in key else key.replace("_", " ").capitalize()
        facts[_SETTING_NAMES.get(key, name)] = _text(value, grouped=key != "seed")
    facts["Table's fingerprint"] = str(manifest.data.get("fingerprint", ABSENT))[:12]
    return facts | {f"Version of {name}": v for name, v in manifest.libraries.items()}


def _text(value: Any, grouped: bool) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(_text(item, grouped) for item in value) or ABSENT
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and grouped:
        return f"{value:,}"
    return ABSENT if value is None else str(value)
