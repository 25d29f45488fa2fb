"""An adversarial release in charts and words: its trade-off curve and its released digits.

A "fresh" adversary is trained anew against the finished mechanism. The "co-trained" one is the one
that the mechanism trained against.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leaklab.adversarial.plan import ORIGINALS
from leaklab.adversarial.settings import Release
from leaklab.execution.results import Result
from leaklab.plots import palette
from leaklab.plots.chart import Axis, Chart, Heatmap, Images, Panel, Rule, Series
from leaklab.report.arms import rows_of
from leaklab.report.charts.diagrams import mechanism_chart
from leaklab.report.charts.panels import panel_title
from leaklab.report.words import number
from leaklab.utils.messages import counted


class Curve(NamedTuple):
    """How to show one mechanism's trade-off curve.

    `whose` completes a sentence that starts with `title` and says who designed the mechanism.
    `trivial` marks a simple baseline that the learned mechanisms are compared with.
    """

    title: str
    style: palette.Style
    whose: str
    trivial: bool = False


CURVES = {
    "free": Curve("The paper's PPAN", palette.RED, "is Tripathy, Wang and Ishwar's own network"),
    "bottleneck": Curve(
        "PPAN, noisy code", palette.BLUE, "is ours: the image must pass through 20 noisy values"
    ),
    "discrete": Curve(
        "PPAN, discrete code",
        palette.PINK,
        "is ours: a network picks one of 40 learned images, or the true one",
    ),
    "codebook": Curve(
        "Codebook", palette.GREEN, "is ours: it makes the same pick with no adversary to train"
    ),
    "mean-image": Curve(
        "Copy or mean image",
        palette.ORANGE,
        "is a trivial rival: it releases one or the other at random",
        trivial=True,
    ),
    "additive-noise": Curve(
        "Additive noise",
        palette.GREY,
        "is a trivial rival: it adds noise to each pixel",
        trivial=True,
    ),
}
"""The curves for digit images. PPANs are keyed by `wiring`, and other mechanisms by name."""
_SEES = {"useful": "sees the useful data", "both": "sees the secret too"}
_DISTORTIONS = {
    "digits": "Distortion: cross-entropy per pixel",
    "gaussian": "Distortion: mean squared error",
    "pair": "Distortion: share of symbols changed",
}
_SETTINGS = {"mean-image": "true images", "codebook": "true images", "additive-noise": "deviation"}
_SIDE, _GRID_DRAWS, _SHOWN_DIGIT = 28, 3, 3
_DIGITS = [str(digit) for digit in range(10)]
_NOISE = 0.03
"""With 1,000 held-out digits, a smaller difference in accuracy may be chance."""
_ADVERSARY = "the best fresh adversary"
_MARKS = "Under each is what {} guesses: ✓ where that is right, which is a leak, and ✗ where not."


def has_digits(result: Result) -> bool:
    return bool(result.manifest.settings["source"] == "digits")


def points(result: Result, curve: str | None = None) -> pd.DataFrame:
    """The points of one of the `CURVES`, or of all, from the least distortion to the most."""
    rows = result.frames["tradeoff"]
    if has_digits(result):
        rows = rows.assign(
            curve=rows["mechanism"].where(rows["mechanism"] != "ppan", rows["wiring"])
        )
    return (rows[rows["curve"] == curve] if curve else rows).sort_values("distortion")


def curves(result: Result) -> dict[str, Curve]:
    """The curves that a release of digits has."""
    present = set(points(result)["curve"])
    return {name: curve for name, curve in CURVES.items() if name in present}


def whose_curves(result: Result) -> list[str]:
    """A sentence for each curve, which says whose mechanism it is."""
    return [f"{curve.title} {curve.whose}." for curve in curves(result).values()]


def charts(result: Result) -> list[Chart]:
    """Every figure of a release. Sample images come from the middle point of its first curve."""
    if not has_digits(result):
        return [tradeoff_chart(result), mechanism_chart(result)]
    first = points(result, next(iter(curves(result))))
    middle = int(first["point"].iloc[len(first) // 2])
    pictures = [*point_charts(result, middle), noise_chart(result, middle)]
    return [tradeoff_chart(result), *pictures, mechanism_chart(result)]


def point_charts(result: Result, point: int) -> list[Chart]:
    """Two charts for one point of a curve: sample outputs, and an adversary's confusion matrix."""
    row = _point(result, point)
    caption = (
        f"Held-out digits, and random releases of each ({CURVES[row['curve']].title}, distortion "
        f"{number(row['distortion'])})."
    )
    pictures = pictures_chart(result, point, ("Original", "Release"), caption, _ADVERSARY)
    return [pictures, confusion_chart(result, point, _ADVERSARY)]


def pictures_chart(
    result: Result, point: int, names: tuple[str, str], caption: str, who: str
) -> Chart:
    """A grid of one original image of each digit, with random outputs for it below.

    `names` are the row labels of the originals and of the outputs. `who` names the adversary.
    """
    shown = rows_of(result, "pictures", point=point).query("draw < @_GRID_DRAWS")
    rows = {names[0]: rows_of(result, "pictures", point=ORIGINALS)}
    rows |= {f"{names[1]} {k}": row for k, (_, row) in enumerate(shown.groupby("draw"), 1)}
    return Chart("pictures", [_pictures(rows)], caption=f"{caption} {_MARKS.format(who)}")


def noise_chart(result: Result, point: int, digit: int = _SHOWN_DIGIT) -> Chart:
    """A grid of several random outputs for one image, with a row for each mechanism.

    Each mechanism is shown at its setting whose distortion is nearest to that of `point`.
    """
    wanted, pictures, rows = _point(result, point)["distortion"], result.frames["pictures"], {}
    for name, curve in curves(result).items():
        own = points(result, name)
        nearest = own.loc[(own["distortion"] - wanted).abs().idxmin()]
        chosen = pictures["point"].isin([ORIGINALS, nearest["point"]])
        label = f"{curve.title} ({nearest['distortion']:.2f})"
        rows[label] = pictures[chosen & (pictures["digit"] == digit)].sort_values(["point", "draw"])
    caption = (
        f"What the noise does: one held-out {digit}, on the left, and several releases of it by "
        "each mechanism, whose distortion is in brackets. A row of equal images is a mechanism "
        f"that ignores its noise. {_MARKS.format(_ADVERSARY)}"
    )
    return Chart("noise", [_pictures(rows)], caption=caption)


def _pictures(rows: dict[str, pd.DataFrame]) -> Panel:
    """Rows of the `pictures` frame as rows of images, with the guess under each release."""
    pixels, texts = [], []
    for row in rows.values():
        pixels.append(np.frombuffer(b"".join(row["pixels"]), np.uint8).reshape(-1, _SIDE, _SIDE))
        marks = row["guess"].astype(str) + np.where(row["guess"] == row["digit"], " ✓", " ✗")
        texts.append(marks.where(row["point"] != ORIGINALS, "").tolist())
    right = [["✓" in text for text in row] for row in texts]
    return Panel("", [Images("", np.array(pixels) / 255, list(rows), (), texts, right)])


def confusion_chart(result: Result, point: int, who: str) -> Chart:
    """The confusion matrix of the adversary `who` at one point of a curve."""
    shares = rows_of(result, "confusion", point=point)
    values = shares.pivot(index="digit", columns="guess", values="share")
    heatmap = Heatmap("Share", _DIGITS, _DIGITS, values, (0, 1), percent=True)
    panel = Panel(f"What {who} guesses", [heatmap], Axis("Guess"), Axis("True digit"))
    caption = (
        f"How often {who} gives each guess for each held-out digit. A strong diagonal is a leak; "
        "equal rows mean that the guess does not depend on the digit."
    )
    return Chart("confusion", [panel], caption=caption)


def tradeoff_chart(result: Result, marked: int | None = None) -> Chart:
    """A chart of leakage against distortion. `marked` is a point to highlight with a ring."""
    caption = f"Leakage against distortion for {result.manifest.data['title']}; lower is better. "
    if has_digits(result):
        marks, rules = _digit_curves(result), [Rule(0.1, "chance")]
        y = Axis("Digits read by the adversary", limits=(0, 1.02), percent=True)
        caption += (
            "Leakage is the held-out accuracy of the best of several fresh adversaries. The "
            "co-trained adversary is the one that the mechanism learned to fool."
        )
    else:
        marks, rules, y = _optimal_curves(result), [], Axis("Leakage (nats)")
        caption += "Lines are the known optima, and points the learned mechanisms."
    if marked is not None:
        row = _point(result, marked)
        marks.append(Series("Shown", [row["distortion"]], [row["leakage"]], palette.RING, "rings"))
    x = Axis(_DISTORTIONS[result.manifest.settings["source"]])
    panel = Panel(panel_title(result, "Leakage against distortion"), marks, x, y, rules)
    return Chart("tradeoff", [panel], caption=caption)


def _digit_curves(result: Result) -> list[Series]:
    """A line for each mechanism. Only the first also shows its co-trained adversary."""
    marks: list[Series] = []
    for name, curve in curves(result).items():
        for sees, own in points(result, name).groupby("sees", sort=False):
            title = curve.title if sees == "useful" else f"{curve.title}, {_SEES['both']}"
            style = replace(curve.style, dash="solid" if sees == "useful" else "longdash")
            style = replace(style, dash="dash") if curve.trivial else style
            fooled = not marks and own["co_trained"].notna().any()
            marks.append(Series(title, own["distortion"], own["leakage"], style))
            if fooled:
                style, title = replace(style, dash="dot", hollow=True), f"{title}: co-trained"
                marks.append(Series(title, own["distortion"], own["co_trained"], style))
    return marks


def _optimal_curves(result: Result) -> list[Series]:
    marks = []
    for (sees, words), style in zip(_SEES.items(), (palette.BLUE, palette.PINK), strict=True):
        if not (own := points(result).query("sees == @sees")).empty:
            best = rows_of(result, "optimum", sees=sees)
            marks.append(Series(f"Optimum, {words}", best.distortion, best.leakage, style, "line"))
            marks.append(Series(f"PPAN, {words}", own.distortion, own.leakage, style, "points"))
    return marks


def table(result: Result) -> pd.DataFrame:
    """A text table of every point's mechanism, setting, distortion and leakage."""
    digits, rows = has_digits(result), []
    for row in points(result).sort_values("point").to_dict("records"):
        cells = {"Mechanism": CURVES[row["curve"]].title if digits else "PPAN", "Sees": row["sees"]}
        cells |= {"Setting": _setting(row), "Distortion": number(row["distortion"])}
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
    """Sentences that compare the learned mechanisms with the known optimum or simple baselines."""
    rows = points(result)
    if not has_digits(result):
        gap = (rows["leakage"] - rows["optimum"]).abs().max()
        return (
            f"At {counted(len(rows), 'point')}, the learned mechanisms are within {number(gap)} "
            "nats of the known optimum."
        )
    return " ".join(comparisons(result)) or "No learned mechanism has finished yet."


def comparisons(result: Result) -> list[str]:
    """Sentences that compare each learned mechanism with the trivial baselines, the best first."""
    rows = points(result)
    rows["gain"] = [_best_baseline(result, at) for at in rows["distortion"]] - rows["leakage"]
    gains = rows.dropna(subset="gain").groupby("curve")["gain"]
    sentences = [
        _against_baselines(CURVES[name].title, gains.get_group(name))
        for name in gains.mean().sort_values(ascending=False).index
        if not CURVES[name].trivial
    ]
    understated = (rows["leakage"] - rows["co_trained"]).fillna(0)
    if understated.max() > _NOISE:
        worst = rows.loc[understated.idxmax()]
        fresh, fooled = (number(worst[key], percent=True) for key in ("leakage", "co_trained"))
        sentences.append(
            f"A co-trained adversary understates the leak: it reads {fooled} of the digits where a "
            f"fresh one reads {fresh} ({CURVES[worst['curve']].title}, distortion "
            f"{number(worst['distortion'])})."
        )
    return sentences


def _against_baselines(title: str, gains: pd.Series) -> str:
    won, lost = gains[gains > _NOISE], gains[gains < -_NOISE]
    parts = [
        f"{word} at {len(some)} of its {counted(len(gains), 'setting')}, by up to "
        f"{100 * some.abs().max():.0f} percentage points"
        for word, some in (("less", won), ("more", lost))
        if len(some)
    ]
    if not parts:
        return f"{title}: it leaks about as much as the better trivial rival."
    return f"{title}: compared with the better trivial rival, it leaks {'; and '.join(parts)}."


def point_verdict(result: Result, point: int) -> str:
    """Sentences on the leakage at one point of a digits curve, against the trivial baselines."""
    row = _point(result, point)
    text = (
        f"At distortion {number(row['distortion'])}, the best fresh adversary "
        f"({row['adversary']}) reads {number(row['leakage'], percent=True)} of the digits."
    )
    if pd.notna(row["co_trained"]):
        text += f" The co-trained one reads {number(row['co_trained'], percent=True)}."
    if CURVES[row["curve"]].trivial or np.isnan(rival := _best_baseline(result, row["distortion"])):
        return text
    return f"{text} The better trivial rival leaks {number(rival, percent=True)} there."


def methods(result: Result) -> str:
    """A methods paragraph, from the result's own settings."""
    settings = Release(**result.manifest.settings)
    opening = (
        "Privacy-preserving adversarial networks (Tripathy, Wang and Ishwar) were trained on "
        f"{result.manifest.data['title']} for {settings.training_steps:,} steps, with "
        f"{counted(settings.adversary_steps, 'adversary step')} for each, and seed {settings.seed}."
    )
    if settings.source == "gaussian":
        return (
            f"{opening} Leakage is the highest of several estimates of mutual information on fresh "
            "samples, including ones that see non-linear dependence."
        )
    if settings.source == "pair":
        return f"{opening} Leakage is the exact mutual information of the learned mechanism."
    details = {
        "free": "The paper's mechanism has 20 noise inputs and two tanh layers of 1,000 units.",
        "bottleneck": "The noisy code departs from the paper: it ties the weights of two tanh "
        "layers of 1,000 units, so that the image passes through 20 noisy values.",
        "discrete": "With the discrete code, a network gives the probability of releasing each of "
        "40 images, which train with it, or the true image.",
        "codebook": "The codebook is a Wasserstein barycentre of the ten digits with 40 images, "
        "fitted by Sinkhorn's scaling, and releases a fixed share of each digit unchanged.",
    }
    own = " ".join(details[name] for name in curves(result) if name in details)
    return (
        f"{opening} The privacy loss was {settings.loss}. {own} Distortion is the mean per-pixel "
        "cross-entropy. Leakage is the held-out accuracy of the best of several adversaries "
        "trained afresh against the frozen mechanism."
    )


def _point(result: Result, point: int) -> pd.Series:
    return points(result).set_index("point").loc[point]


def _setting(row: dict[str, Any]) -> str:
    key = next(key for key in ("budget", "setting", "weight") if pd.notna(row[key]))
    return f"{_SETTINGS.get(row['mechanism'], key)} {row[key]:g}"


def _best_baseline(result: Result, distortion: float) -> float:
    """The lowest leakage of any trivial baseline at this distortion, by interpolation."""
    rivals = [points(result, name) for name, curve in curves(result).items() if curve.trivial]
    reach = [np.interp(distortion, c["distortion"], c["leakage"], left=np.nan) for c in rivals]
    return float(pd.Series(reach, dtype=float).min())
