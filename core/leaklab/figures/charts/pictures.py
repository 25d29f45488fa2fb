"""Digits as they went in and came out, and what the adversary made of them."""

import numpy as np

from leaklab.figures.arms import rows_of
from leaklab.figures.drawing.chart import Axis, Chart, Heatmap, Images, Panel
from leaklab.release.assemble import ORIGINALS
from leaklab.runs.results import Result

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
