"""An adversarial release in charts and words: its trade-off curve and its released digits."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from leaklab.adversarial.assemble import ORIGINALS
from leaklab.adversarial.settings import Release
from leaklab.execution.results import Result
from leaklab.plots import palette
from leaklab.plots.chart import Axis, Chart, Heatmap, Images, Panel, Rule, Series
from leaklab.report.arms import rows_of
from leaklab.report.charts.panels import panel_title
from leaklab.report.words import ABSENT, number
from leaklab.utils.phrases import counted, listing

_SIDE = 28
_DIGITS = [str(digit) for digit in range(10)]


def pictures_chart(result: Result, point: int, rows: tuple[str, str], caption: str) -> Chart:
    """One original of each digit above its random outputs. `rows` names the two kinds of row."""
    shown = [rows_of(result, "pictures", point=p) for p in (ORIGINALS, point)]
    grid = [
        [np.frombuffer(pixels, np.uint8).reshape(_SIDE, _SIDE) / 255 for pixels in row["pixels"]]
        for part in shown
        for _, row in part.sort_values("digit").groupby("draw")
    ]
    names = [rows[0], *(f"{rows[1]} {k}" for k in range(1, len(grid)))]
    return Chart("pictures", [Panel("", [Images("", grid, names)])], caption=caption)


def guesses(result: Result, point: int) -> list[list[int]]:
    """The best fresh adversary's guess for each picture, by draw and digit."""
    shown = rows_of(result, "pictures", point=point)
    return shown.pivot(index="draw", columns="digit", values="guess").to_numpy().tolist()


def confusion_chart(result: Result, point: int, who: str) -> Chart:
    shares = rows_of(result, "confusion", point=point)
    values = shares.pivot(index="digit", columns="guess", values="share")
    heatmap = Heatmap("Share", _DIGITS, _DIGITS, values, (0, 1), percent=True)
    panel = Panel(f"What {who} guesses", [heatmap], Axis("Guess"), Axis("True digit"))
    caption = (
        f"How often {who} takes each held-out digit for each other. A strong diagonal is a leak; "
        "equal rows mean that the guess does not depend on the digit."
    )
    return Chart("confusion", [panel], caption=caption)


_SEES = {"useful": "sees the useful data", "both": "sees the secret too"}
_RIVALS = {
    "mean-image": ("Copy or mean image", palette.ORANGE),
    "additive-noise": ("Additive noise", palette.GREEN),
}
_DISTORTIONS = {
    "digits": "Distortion: cross-entropy per pixel",
    "gaussian": "Distortion: mean squared error",
    "pair": "Distortion: share of symbols changed",
}


def has_digits(result: Result) -> bool:
    return bool(result.manifest.settings["source"] == "digits")


def mechanism_title(mechanism: str) -> str:
    return _RIVALS[mechanism][0] if mechanism in _RIVALS else mechanism.upper()


def points(result: Result, mechanism: str = "ppan") -> pd.DataFrame:
    """One mechanism's points, from the least distortion to the most."""
    return rows_of(result, "tradeoff", mechanism=mechanism).sort_values("distortion")


def charts(result: Result) -> list[Chart]:
    learned = points(result)
    if not has_digits(result) or learned.empty:
        return [tradeoff_chart(result)]
    middle = int(learned["point"].iloc[len(learned) // 2])
    return [tradeoff_chart(result), *point_charts(result, middle)]


def point_charts(result: Result, point: int) -> list[Chart]:
    row = rows_of(result, "tradeoff", point=point).iloc[0]
    caption = (
        f"Held-out digits and several random releases of each, from {row['mechanism']} at "
        f"distortion {number(row['distortion'])}."
    )
    return [
        pictures_chart(result, point, ("Original", "Release"), caption),
        confusion_chart(result, point, "the best fresh adversary"),
    ]


def tradeoff_chart(result: Result, marked: int | None = None) -> Chart:
    """Leakage against distortion. `marked` is a point to single out."""
    digits, marks = has_digits(result), []
    for (sees, words), style in zip(_SEES.items(), (palette.BLUE, palette.PINK), strict=True):
        if (own := points(result).query("sees == @sees")).empty:
            continue
        if digits:
            name = "PPAN" if sees == "useful" else f"PPAN, {words}"
            fooled = replace(style, dash="dot", hollow=True)
            marks.append(Series(f"{name}: fresh adversary", own.distortion, own.leakage, style))
            marks.append(Series(f"{name}: co-trained", own.distortion, own.co_trained, fooled))
        else:
            best = rows_of(result, "optimum", sees=sees)
            marks.append(Series(f"Optimum, {words}", best.distortion, best.leakage, style, "line"))
            marks.append(Series(f"PPAN, {words}", own.distortion, own.leakage, style, "points"))
    for mechanism, (name, style) in _RIVALS.items():
        if not (rival := points(result, mechanism)).empty:
            marks.append(Series(name, rival.distortion, rival.leakage, style))
    rules = [Rule(0.1, "chance")] * digits
    if marked is not None:
        rules.append(
            Rule(rows_of(result, "tradeoff", point=marked).distortion.iloc[0], "shown", "x")
        )
    y = Axis("Digits guessed", limits=(0, 1), percent=True) if digits else Axis("Leakage (nats)")
    x = Axis(_DISTORTIONS[result.manifest.settings["source"]])
    caption = (
        f"Leakage against distortion for {result.manifest.data['title']}; lower is better. "
        + (
            "Leakage is the held-out accuracy of the best of several fresh adversaries. The "
            "co-trained adversary is the one that the mechanism learned to fool."
            if digits
            else "Lines are the known optima, and points the learned mechanisms."
        )
    )
    panel = Panel(panel_title(result, "Leakage against distortion"), marks, x, y, rules)
    return Chart("tradeoff", [panel], caption=caption)


def table(result: Result) -> pd.DataFrame:
    digits, rows = has_digits(result), []
    for row in result.frames["tradeoff"].to_dict("records"):
        cells = {"Mechanism": row["mechanism"], "Sees": row["sees"], "Setting": _setting(row)}
        cells["Distortion"] = number(row["distortion"])
        cells["Leakage" if digits else "Leakage (nats)"] = number(row["leakage"], percent=digits)
        if digits:
            cells["Co-trained"] = number(row["co_trained"], percent=True)
            cells["Best fresh adversary"] = row["adversary"]
        else:
            cells["Optimum"] = number(row["optimum"])
            cells["Gap"] = number(row["leakage"] - row["optimum"], signed=True)
        rows.append(cells)
    return pd.DataFrame(rows)


def verdict(result: Result) -> str:
    learned = points(result)
    if learned.empty:
        return "No learned mechanism has finished yet."
    if not has_digits(result):
        gap = (learned["leakage"] - learned["optimum"]).abs().max()
        return (
            f"At {counted(len(learned), 'point')}, the learned mechanisms are within {number(gap)} "
            "nats of the known optimum."
        )
    rival = pd.Series([_best_rival(result, at) for at in learned["distortion"]], learned.index)
    lost = learned["distortion"][rival <= learned["leakage"]]
    sentences = []
    if len(lost):
        at = listing(dict.fromkeys(map(number, lost)))
        sentences.append(f"A trivial rival wins at distortion {at}: it leaks no more than PPAN.")
    if won := int((rival > learned["leakage"]).sum()):
        margin = 100 * (rival - learned["leakage"]).max()
        sentences.append(
            f"PPAN leaks less than both trivial rivals at {won} of {len(rival)} distortions, by up "
            f"to {margin:.1f} percentage points."
        )
    worst = learned.loc[(learned["leakage"] - learned["co_trained"]).idxmax()]
    if worst["leakage"] > worst["co_trained"]:
        fresh, fooled = (number(worst[key], percent=True) for key in ("leakage", "co_trained"))
        sentences.append(
            f"The co-trained adversary understates the leak: at distortion "
            f"{number(worst['distortion'])} it reads {fooled} of the digits, and a fresh one "
            f"{fresh}."
        )
    return " ".join(sentences)


def point_verdict(result: Result, point: int) -> str:
    row = rows_of(result, "tradeoff", point=point).iloc[0]
    text = (
        f"At distortion {number(row['distortion'])}, the best fresh adversary "
        f"({row['adversary']}) reads {number(row['leakage'], percent=True)} of the digits."
    )
    if row["mechanism"] != "ppan":
        return text
    text += f" The co-trained one reads {number(row['co_trained'], percent=True)}."
    if np.isnan(rival := _best_rival(result, row["distortion"])):
        return text
    winner = "the rival" if rival <= row["leakage"] else "PPAN"
    return f"{text} A trivial rival leaks {number(rival, percent=True)} there, so {winner} wins."


def methods(result: Result) -> str:
    settings = Release(**result.manifest.settings)
    opening = (
        "Privacy-preserving adversarial networks (Tripathy, Wang and Ishwar) were trained on "
        f"{result.manifest.data['title']} for {settings.training_steps:,} steps, with "
        f"{counted(settings.adversary_steps, 'adversary step')} for each, and seed {settings.seed}."
    )
    tied = (
        ", with weights tied so that the image passes through a noisy code of 20 values (a "
        "departure from the paper)"
    )
    details = {
        "digits": "The mechanism has 20 uniform noise inputs and two tanh layers of 1,000 units"
        f"{tied * (settings.wiring == 'bottleneck')}, and used the {settings.loss} privacy loss. "
        "Distortion is the mean per-pixel cross-entropy. Leakage is the held-out accuracy of the "
        "best of several adversaries trained afresh against the frozen mechanism.",
        "gaussian": "Leakage is the highest of several estimates of mutual information on fresh "
        "samples, including ones that see non-linear dependence.",
        "pair": "Leakage is the exact mutual information of the learned mechanism.",
    }
    return f"{opening} {details[settings.source]}"


def _setting(row: dict[str, Any]) -> str:
    names = {"mean-image": "copy share", "additive-noise": "deviation"}
    for key in ("budget", "setting", "weight"):
        if pd.notna(row[key]):
            return f"{names.get(row['mechanism'], key)} {row[key]:g}"
    return ABSENT


def _best_rival(result: Result, distortion: float) -> float:
    """Mixing two of a rival's settings at random gives any point on the line between them."""
    curves = [curve for name in _RIVALS if not (curve := points(result, name)).empty]
    reach = [np.interp(distortion, c["distortion"], c["leakage"], left=np.nan) for c in curves]
    return float(pd.Series(reach, dtype=float).min())
