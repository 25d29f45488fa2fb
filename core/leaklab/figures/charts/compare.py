"""The four boxplots: each arm against real data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.base.phrases import listing
from leaklab.figures.arms import Arm, Chosen, arms_of, awaited
from leaklab.figures.drawing.chart import Axis, Box, Bracket, Chart, Panel, Rule
from leaklab.figures.text import words
from leaklab.figures.text.measures import ALPHA, CHANCE, GUESSES, PANELS, describe, usual_chance
from leaklab.runs.results import Result

_MOST_UPRIGHT = 4  # More boxes than this lie on their side, with p-values in a column.


def compare_chart(result: Result, arms: Chosen = None, metrics: Sequence[str] = PANELS) -> Chart:
    """One panel of boxplots per measure, with its chance line and each ANOVA's p-value."""
    shown = arms_of(result, arms)
    sideways = len(shown) > _MOST_UPRIGHT or any(len(arm.label) > 32 for arm in shown)
    panels = [box_panel(result, shown, metric, sideways) for metric in metrics]
    return Chart("compare", panels, caption=_caption(result, shown, metrics, sideways))


def box_panel(result: Result, arms: Sequence[Arm], metric: str, sideways: bool) -> Panel:
    about = describe(metric)
    title = panel_title(result, about.title)
    if not any(metric in arm.summary for arm in arms):
        return Panel(title, empty="Not finished" if awaited(result, metric) else "Not measured")
    scores = result.scores[result.scores["metric"] == metric]
    values = dict(list(scores.groupby("arm")["value"]))
    boxes = [_box(arm, metric, values.get(arm.name, []), result) for arm in arms]
    places = {arm.name: place for place, arm in enumerate(arms)}
    brackets = [
        Bracket(places[baseline], place, box.note, box.strong)
        for place, (arm, box) in enumerate(zip(arms, boxes, strict=True))
        if box.note and (baseline := arm.tests[metric]["baseline"]) in places
    ]
    panel = Panel(title, boxes, y=value_axis(metric), rules=chance_rules(arms, metric))
    if not sideways:
        return replace(panel, brackets=brackets)
    notes = [replace(box, note=box.note.removeprefix("p ").removeprefix("= ")) for box in boxes]
    heading = "ANOVA p" if any(box.note for box in boxes) else ""
    return replace(panel, marks=notes, horizontal=True, notes_title=heading)


def panel_title(result: Result, name: str) -> str:
    return name if result.manifest.complete else f"{name}, partial"


def value_axis(metric: str) -> Axis:
    """An attack's axis spans at least 0.5 to 0.6, so that noise around chance looks small."""
    about = describe(metric)
    return Axis(about.unit, include=(0.6,) * (metric in GUESSES), percent=about.percent)


def chance_rules(arms: Sequence[Arm], metric: str) -> list[Rule]:
    if metric != "quality":
        chance = usual_chance(metric)
        return [] if chance is None else [Rule(chance, "chance")]
    levels = [a.score("quality_shuffled")["mean"] for a in arms if "quality_shuffled" in a.summary]
    if not levels:
        return []
    label = "shuffled columns" + " (mean)" * bool(np.ptp(levels) > 0.005)
    return [Rule(float(np.mean(levels)), label)]


def _box(arm: Arm, metric: str, values: Sequence[float], result: Result) -> Box:
    score = arm.score(metric)
    if arm.audited:
        return Box(
            arm.label, [score["mean"]], arm.style, interval=(score["ci_low"], score["ci_high"])
        )
    measured = metric in arm.summary or not result.manifest.complete
    name = arm.marked(metric) if measured else arm.label
    test = arm.tests.get(metric)
    if test is None or not arm.judged(metric):
        return Box(name, values, arm.style)
    if pd.isna(test["anova_p"]):
        return Box(name, values, arm.style, "equal" if test["difference"] == 0 else "no test")
    return Box(name, values, arm.style, words.p_value(test["anova_p"]), test["anova_p"] < ALPHA)


def _caption(result: Result, arms: Sequence[Arm], metrics: Sequence[str], sideways: bool) -> str:
    names = listing(_in_sentence(describe(metric).title) for metric in metrics)
    sentences = [f"{names[:1].upper()}{names[1:]} on {setting_line(result, arms)}."]
    if result.manifest.kind == "audit":
        sentences.append("Points are estimates from one table, with 95% bootstrap intervals.")
    else:
        sentences += [
            "Boxes show the median and quartiles, and points every value: one per fold, or five "
            "per fold for the attacks.",
            f"{'The margin gives' if sideways else 'Brackets give'} the p-value of a one-way ANOVA "
            f"against real data (identity), in bold below {ALPHA}.",
        ]
    shuffled = ", or for quality the score of independently shuffled columns"
    chance = f"Dashed lines mark chance ({CHANCE}){shuffled * ('quality' in metrics)}."
    return " ".join([*sentences, chance])


def setting_line(result: Result, arms: Sequence[Arm]) -> str:
    """The table and the settings that the arms share, for a caption."""
    data = result.manifest.data
    shared = []
    if arms and not arms[0].audited:
        wording = {"n": "N = {:,} members", "m": "M = {:,}", "epochs": "{:,} epochs"}
        for key, text in (wording | {"epsilon": "ε = {:g}"}).items():
            found = {arm.settings[key] for arm in arms if key in arm.settings}
            shared += [text.format(*found)] if len(found) == 1 else []
    line = str(data.get("title") or data.get("name", "the table"))
    line += f", with {listing(shared)}" if shared else ""
    return line + ("" if result.manifest.complete else " (a partial result)")


def _in_sentence(name: str) -> str:
    return name if any(letter.isupper() for letter in name[1:4]) else name[0].lower() + name[1:]
