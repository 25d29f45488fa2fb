"""Charts and text for a wiretap code: receiver Bob's image quality against what Eve overhears."""

from dataclasses import replace

import pandas as pd

from leaklab.execution.results import Result
from leaklab.plots import palette
from leaklab.plots.chart import Axis, Bars, Chart, Panel, Rule, Series
from leaklab.report.arms import rows_of
from leaklab.report.charts.diagrams import wiretap_chart
from leaklab.report.charts.panels import panel_title
from leaklab.report.charts.release import confusion_chart, pictures_chart
from leaklab.report.words import number
from leaklab.utils.messages import counted, listing

PROPOSITION = (
    "Guessing the secret succeeds at least as often as guessing the data, because the label is a "
    "function of the image: whoever gets the image right gets its label right too."
)
_EVE = Axis("Fresh Eve's accuracy", limits=(0, 1), percent=True)
_CHANCE = Rule(0.1, "chance")


def charts(result: Result) -> list[Chart]:
    """Every figure of a wiretap result. Sample images come from the first loss's middle code."""
    loss = result.frames["tradeoff"]["loss"].iloc[0]
    points = rows_of(result, "tradeoff", loss=loss)["point"]
    middle = int(points.iloc[len(points) // 2])
    drawn = [tradeoff_chart(result), channels_chart(result, loss), *point_charts(result, middle)]
    return [*drawn, *filter(None, [proposition_chart(result, loss)]), wiretap_chart(result)]


def point_charts(result: Result, point: int) -> list[Chart]:
    row = rows_of(result, "tradeoff", point=point).iloc[0]
    caption = (
        "Held-out digits that Alice sent, and what Bob decodes from several noisy transmissions, "
        f"with the {row['loss']} loss at privacy weight {row['weight']:g}."
    )
    return [
        pictures_chart(result, point, ("Alice sent", "Bob, try"), caption, "Eve"),
        confusion_chart(result, point, "Eve"),
    ]


def tradeoff_chart(result: Result) -> Chart:
    marks: list[Series] = []
    losses = result.frames["tradeoff"].groupby("loss", sort=False)
    for (loss, own), style in zip(losses, palette.SERIES, strict=False):
        labels = [f"{weight:g}" for weight in own["weight"]]
        curve = Series(f"{loss} loss", own.bob_psnr_db, own.eve_accuracy, style, labels=labels)
        marks.append(curve if marks else replace(curve, printed=labels))
    rules = [_CHANCE, Rule(result.manifest.data["mean_image_psnr_db"], "mean image", "x")]
    title = panel_title(result, "What Bob gets, and what Eve learns")
    caption = (
        f"Bob's image quality against the accuracy of the best fresh Eve, {_channel(result)}. Each "
        "point is one code, and those on the first curve are labelled with their privacy weights."
    )
    panel = Panel(title, marks, Axis("Bob's PSNR (dB)"), _EVE, rules)
    return Chart("tradeoff", [panel], caption=caption)


def channels_chart(result: Result, loss: str) -> Chart:
    marks = []
    for k, row in enumerate(rows_of(result, "tradeoff", loss=loss).to_dict("records")):
        heard = rows_of(result, "channels", point=row["point"])
        style = replace(palette.SERIES[(k + 2) % len(palette.SERIES)], dash="solid")
        name = f"weight {row['weight']:g}"
        marks.append(Series(name, heard.eve_snr_db, heard.eve_accuracy, style))
    rules = [_CHANCE, Rule(result.manifest.settings["eve_snr_db"], "trained for", "x")]
    title = panel_title(result, "Eve on other channels")
    panel = Panel(title, marks, Axis("Eve's SNR (dB)"), _EVE, rules)
    caption = (
        "Eve's accuracy when she is retrained on a channel with less or more noise than the codes "
        f"({loss} loss) were trained for, {_channel(result)}."
    )
    return Chart("channels", [panel], caption=caption)


def proposition_chart(result: Result, loss: str) -> Chart | None:
    """Bars of how often Eve picks the right image, and how often one with the right label."""
    rows = rows_of(result, "tradeoff", loss=loss)
    if "image_right" not in rows:
        return None
    weights = [f"{weight:g}" for weight in rows["weight"]]
    bars = [
        Bars("The image is right", weights, rows["image_right"], palette.BLUE),
        Bars("Its label is right", weights, rows["label_right"], palette.FOCUS),
    ]
    y = Axis("Share of transmissions", limits=(0, 1), percent=True)
    title = panel_title(result, "Eve picks the likeliest image")
    caption = (
        "Eve is shown every held-out image with its label, and picks the likeliest one for each "
        f"transmission ({loss} loss), {_channel(result)}. The label is right at least as often as "
        "the image."
    )
    return Chart("proposition", [Panel(title, bars, Axis("Privacy weight"), y)], caption=caption)


def proposition_verdict(result: Result, point: int) -> str:
    """Sentences on how often Eve gets the image and the label right for one code, or ""."""
    row = rows_of(result, "tradeoff", point=point).iloc[0]
    if "image_right" not in row:
        return ""
    image, label = (number(row[key], percent=True) for key in ("image_right", "label_right"))
    return (
        f"At privacy weight {row['weight']:g}, Eve picks the right image {image} of the time, and "
        f"an image with the right label {label} of the time. Here she is handed the held-out "
        "images to choose from, so she does better than the Eve above, who is not."
    )


def table(result: Result) -> pd.DataFrame:
    rows = [
        (
            row["loss"],
            f"{row['weight']:g}",
            f"{row['bob_psnr_db']:.1f}",
            *(number(row[key], percent=True) for key in ("eve_accuracy", "co_trained")),
        )
        for row in result.frames["tradeoff"].to_dict("records")
    ]
    columns = ["Loss", "Privacy weight", "Bob's PSNR (dB)", "Fresh Eve", "Co-trained Eve"]
    return pd.DataFrame(rows, columns=columns)


def verdict(result: Result) -> str:
    """Sentences on the code with the lowest privacy weight, and on the one that leaks least."""
    rows = result.frames["tradeoff"]
    ends = dict.fromkeys(rows["point"][[rows["weight"].idxmin(), rows["eve_accuracy"].idxmin()]])
    floor = f"With no signal, Bob would get {result.manifest.data['mean_image_psnr_db']:.1f} dB."
    return " ".join([*(point_verdict(result, point) for point in ends), floor])


def point_verdict(result: Result, point: int) -> str:
    row = rows_of(result, "tradeoff", point=point).iloc[0]
    weight = row["weight"]
    how = f"At weight {weight:g} ({row['loss']})" if weight else "With no privacy term"
    return (
        f"{how}, Bob's image quality is {row['bob_psnr_db']:.1f} dB and a newly trained Eve reads "
        f"{number(row['eve_accuracy'], percent=True)} of the labels."
    )


def methods(result: Result) -> str:
    settings = result.manifest.settings
    return (
        "Following T. Marchioro's thesis, an encoder and a decoder were trained together on "
        f"{result.manifest.data['title']} against an eavesdropper who guesses the label, "
        f"{_channel(result)}. Symbols have unit mean power, and both channels add independent "
        f"Gaussian noise. Each code trained for {settings['steps']:,} steps, with "
        f"{counted(settings['adversary_steps'], 'step')} of Eve for each, on mean squared error "
        f"plus the weighted privacy loss ({listing(settings['losses'], 'or')}). Eve's accuracy is "
        "that of the best of several classifiers trained afresh against the frozen code and scored "
        f"on held-out images. The seed was {settings['seed']}."
    )


def _channel(result: Result) -> str:
    return (
        "with {uses} channel uses, Bob at {bob_snr_db:g} dB and Eve at {eve_snr_db:g} dB"
    ).format(**result.manifest.settings)
