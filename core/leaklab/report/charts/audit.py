"""Charts of an audit: what it could have missed, the three risks, and what carries a leak."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.audit.detection_limit import CAUGHT
from leaklab.execution.results import Result
from leaklab.metrics.statistics import share_interval
from leaklab.plots.chart import Axis, Bars, Chart, Panel, Rule, Series
from leaklab.plots.palette import FOCUS, REST
from leaklab.report.arms import arms_of
from leaklab.report.audit_text import PLANTED, attribution_rows
from leaklab.report.captions import cautions
from leaklab.report.charts.compare import box_panel
from leaklab.report.charts.panels import leak_note
from leaklab.report.frames import rows_of
from leaklab.report.measures import attribute_metric
from leaklab.report.words import paragraph
from leaklab.utils.phrases import share

_MAX_ROWS = 10
_OUTCOMES = {"singling out": "Singled out", "linking": "Linked"}


def detection_chart(result: Result) -> Chart | None:
    """A chart of how often the audit caught leaks planted in the synthetic table, by leak size."""
    trials = rows_of(result, "detection")
    if trials.empty or result.manifest.voiding:
        return None
    marks = []
    for (changed, name), style in zip(PLANTED.items(), (REST, FOCUS), strict=True):
        if not (own := trials[trials["changed"] == changed]).empty:
            low, high = share_interval(own["caught"].to_numpy(), own["trials"].to_numpy())
            caught = own["caught"] / own["trials"]
            marks.append(Series(name, own["share"], caught, style, low=low, high=high))
    rules = [Rule(CAUGHT, "nine times in ten")]
    if (limit := (result.verdict or {}).get("detection_limit")) is not None:
        rules.append(Rule(limit, f"limit: {share(limit)}", "x"))
    ticks = tuple(sorted(set(trials["share"])))
    x = Axis("Members copied (log scale)", log=True, ticks=ticks, percent=True)
    y = Axis("Planted leaks caught", limits=(-0.04, 1.04), percent=True)
    caption = (
        "How often this audit caught a leak that was planted in the release, by replacing some of "
        "its rows with copies of random members. Whiskers are 95% intervals. The detection limit "
        "is the smallest share of members whose slightly changed copies are caught nine times in "
        "ten. It says nothing about other kinds of leak."
    )
    panel = Panel("What this audit would have caught", marks, x, y, rules)
    return Chart("detection", [replace(panel, all_zero="None was caught")], caption=caption)


def risks_chart(result: Result) -> Chart | None:
    """Bars of the singling-out, linking and inference risks, for members and for non-members."""
    risks = rows_of(result, "risks")
    if risks.empty:
        return None
    lines = risks.assign(excess=risks["members"] - risks["non_members"].fillna(0))
    whole, inferred = (lines[(lines["risk"] == "inference") == flag] for flag in (False, True))
    worst = inferred.nlargest(_MAX_ROWS, "excess")
    units = zip(whole["risk"], whole["column"], strict=True)
    outcomes = [", ".join(filter(None, [_OUTCOMES[risk], unit])) for risk, unit in units]
    parts = {
        " and ".join(whole["risk"].unique()).capitalize(): (whole, outcomes),
        "Inference of each column": (worst, list(worst["column"])),
    }
    counts = ("members_found", "members_total", "non_members_found", "non_members_total")
    panels = [_sides(title, names, rows, counts) for title, (rows, names) in parts.items() if names]
    caption = paragraph(
        "The share of people to whom each risk applies, with 95% intervals.",
        "Only the gap between members and non-members is a leak. A risk that both share comes from "
        "patterns in the whole population."
        if risks["non_members"].notna().any()
        else "Without a holdout there are no non-members to compare with.",
        f"Of {len(inferred)} columns, those with the largest difference are shown."
        if len(worst) < len(inferred)
        else "",
        *cautions(result),
    )
    return Chart("risks", [replace(p, note=leak_note(result)) for p in panels], caption=caption)


def attribution_chart(result: Result) -> Chart | None:
    """Bars of the columns and rare values that contribute most to a leak, or None if none do."""
    if (attribution := attribution_rows(result)).empty:
        return None
    columns = attribution[attribution["value"] == ""].head(_MAX_ROWS)
    values, panels = attribution[attribution["value"] != ""].head(_MAX_ROWS), []
    if not columns.empty:
        bars = Bars("", list(columns["column"]), columns["share"], FOCUS)
        y = Axis("Share of the evidence", percent=True)
        panels.append(Panel("Columns that carry the leak", [bars], y=y, horizontal=True))
    if not values.empty:
        names = [f"{row['column']}: {row['value']}" for row in values.to_dict("records")]
        counts = ("members_exposed", "members", "non_members_exposed", "non_members")
        panel = _sides("Rare values that expose people", names, values, counts)
        panels.append(replace(panel, y=replace(panel.y, label="Picked out")))
    caption = paragraph(
        "The columns and values that the linking attack relies on most. Coarsen these first, for "
        "example by grouping values into ranges.",
        ""
        if columns.empty
        else "A column's share is how much of the attack's evidence of membership comes from it.",
        "" if values.empty else "People are picked out at 1% false positives overall.",
    )
    return Chart("carriers", panels, caption=caption) if panels else None


def attribute_chart(result: Result) -> Chart | None:
    """A chart of the attribute attack's score with synthetic data and with others' real rows."""
    metric = attribute_metric()
    shown = [arm for arm in arms_of(result) if metric in arm.summary]
    if not any(arm.synthetic for arm in shown):
        return None
    panel = box_panel(result, shown, metric, sideways=True)
    boxes = [
        replace(box, name=box.name.replace(arm.family, "Strangers' rows")) if arm.real else box
        for arm, box in zip(shown, panel.marks, strict=True)
    ]
    rules = [replace(rule, label="") for rule in panel.rules]
    rules += (
        [Rule(1 / groups, "guessing")] if (groups := result.manifest.data.get("groups")) else []
    )
    caption = (
        "How well an attacker guesses the sensitive attribute of holdout people from a model's "
        "predictions, with 95% intervals. The box for strangers' rows is a model trained on the "
        "real training rows, which do not include these people. It shows what anyone could learn "
        "about the population, so only a score above it is a leak."
    )
    return Chart("attribute", [replace(panel, marks=boxes, rules=rules)], caption=caption)


def _sides(title: str, names: Sequence[str], rows: pd.DataFrame, counts: Sequence[str]) -> Panel:
    """A panel of bars for members and for non-members.

    `counts` names four columns: members affected, all members, and the same for non-members.
    """
    bars, found = [], rows[list(counts)].to_numpy(float).T.reshape(2, 2, -1)
    for name, style, (hits, total) in zip(
        ("Members", "Non-members"), (FOCUS, REST), found, strict=True
    ):
        if total.any():
            total = np.where(total > 0, total, np.nan)
            bars.append(Bars(name, names, hits / total, style, *share_interval(hits, total)))
    y = Axis("Share of people", include=(0.02,), percent=True)
    return Panel(title, bars, y=y, horizontal=True, all_zero="It applies to nobody")
