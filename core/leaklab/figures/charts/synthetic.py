"""Charts of a generator's output against the real members, and of its training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.figures.arms import Arm, Chosen, arms_of, line_styles, rows_of
from leaklab.figures.charts.compare import panel_title, setting_line
from leaklab.figures.drawing.chart import Axis, Bars, Box, Chart, Heatmap, Panel, Rule, Series
from leaklab.figures.drawing.palette import FOCUS, REST, generator_style
from leaklab.figures.text.measures import CHANCE
from leaklab.figures.text.words import number
from leaklab.runs.results import Result

MOST_COLUMNS = 6
"""Panels in one chart of columns, unless the columns are chosen."""
_MOST_PAIRED = 30  # Columns in the map of pairs.
_SHARE = Axis("Share of rows", percent=True)


def synthetic_arms(result: Result, arms: Chosen = None) -> list[Arm]:
    """One arm for each synthetic table: targets and defences share their generator's output."""
    tables: dict[tuple[object, ...], Arm] = {}
    for arm in arms_of(result, arms):
        if arm.generator != "identity" and not rows_of(result, "columns", arm=arm.name).empty:
            sizes = (value for key, value in arm.settings.items() if key != "target")
            tables.setdefault((arm.generator, *sizes), arm)
    return list(tables.values())


def column_scores(result: Result, arm: str) -> pd.Series:
    """Each column's similarity to the real one, the least similar first."""
    rows = rows_of(result, "columns", arm=arm)
    return rows.groupby("column", sort=False)["similarity"].first().sort_values(kind="stable")


def pair_scores(result: Result, arm: str) -> dict[tuple[str, str], float]:
    """The similarity of each pair that `pair_chart` can draw, the least similar first."""
    cells, pairs = rows_of(result, "pair_cells", arm=arm), rows_of(result, "pairs", arm=arm)
    if cells.empty or pairs.empty:
        return {}
    drawn = pairs.merge(cells[["first", "second"]].drop_duplicates()).sort_values("similarity")
    return drawn.set_index(["first", "second"])["similarity"].to_dict()


def columns_chart(result: Result, arm: Arm, columns: Sequence[str] | None = None) -> Chart:
    """Real against synthetic shares in each column. By default, the least similar columns."""
    scores, panels = column_scores(result, arm.name), []
    for column in scores.index[:MOST_COLUMNS] if columns is None else columns:
        rows = rows_of(result, "columns", arm=arm.name, column=column).sort_values("position")
        values = list(rows["value"])
        bars = [
            Bars("Real members", values, rows["real"], generator_style("identity")),
            Bars(arm.label, values, rows["synthetic"], generator_style(arm.generator)),
        ]
        title = f"{column} ({number(scores[column])})"
        panels.append(Panel(title, bars, y=_SHARE, horizontal=True))
    which = "" if len(panels) == len(scores) else f" ({len(panels)} of {len(scores)} columns)"
    caption = (
        f"Each column among the real members and in the output of {arm.said()}{which}, on "
        f"{setting_line(result, [arm])}. Titles give SDMetrics' similarity; 1 is a perfect match."
    )
    if not arm.audited:
        caption += " Bars are means over the folds, so a single table can be further off."
    panels.sort(key=lambda panel: -len(panel.categories))  # Like heights then share a row.
    return Chart("columns", panels, caption=caption, columns=3)


def pairs_chart(result: Result, arm: Arm) -> Chart | None:
    """How much of each pair's joint distribution the output gets wrong."""
    pairs = rows_of(result, "pairs", arm=arm.name)
    if pairs.empty or pairs["similarity"].isna().all():
        return None
    mirrored = pd.concat([pairs, pairs.rename(columns={"first": "second", "second": "first"})])
    gaps = 1 - mirrored.pivot(index="first", columns="second", values="similarity")
    worst = set(gaps.mean().nlargest(_MOST_PAIRED).index)
    names = [name for name in dict.fromkeys(mirrored["first"]) if name in worst]
    values = gaps.loc[names, names].to_numpy(dtype=float)
    values[np.triu_indices(len(names))] = np.nan
    top = max(0.1, float(np.nanmax(values, initial=0)))
    heatmap = Heatmap("1 − similarity", names[1:], names[:-1], values[1:, :-1], (0, top))
    caption = (
        f"How far each pair of columns in the output of {arm.said()} is from the real members' "
        f"(1 minus SDMetrics' similarity), on {setting_line(result, [arm])}. Pairs that SDMetrics "
        "does not score are blank."
    )
    if len(names) < len(gaps):
        caption += f" The {len(names)} worst of {len(gaps)} columns are shown."
    title = panel_title(result, f"Pairs of columns: {arm.label}")
    return Chart("pairs", [Panel(title, [heatmap])], caption=caption)


def pair_chart(result: Result, arm: Arm, first: str, second: str) -> Chart:
    """One pair's joint distribution: real, synthetic, and their difference."""
    cells = rows_of(result, "pair_cells", arm=arm.name, first=first, second=second)
    down, across = (
        list(rows_of(result, "columns", arm=arm.name, column=name).sort_values("position")["value"])
        for name in (first, second)
    )
    real, made = np.zeros((2, len(down), len(across)))
    places = cells["first_position"].to_numpy(int), cells["second_position"].to_numpy(int)
    real[places], made[places] = cells["real"], cells["synthetic"]
    top = float(max(real.max(), made.max()))
    shares = Heatmap("Share of rows", down, across, real, (0, top), percent=True)
    reach = max(top / 2, float(np.abs(made - real).max()))
    maps = {
        "Real members": shares,
        arm.label: replace(shares, values=made),
        "Synthetic minus real": replace(
            shares, name="Difference", values=made - real, limits=(-reach, reach), diverging=True
        ),
    }
    panels = [Panel(title, [heatmap], Axis(second), Axis(first)) for title, heatmap in maps.items()]
    caption = (
        f"{first} against {second} among the real members and in the output of {arm.said()}, on "
        f"{setting_line(result, [arm])}{'' if arm.audited else ', in the first fold'}."
    )
    return Chart("pair", panels, caption=caption)


def groups_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """The protected group's share of each output, and utility inside and outside the group."""
    shown = [arm for arm in arms_of(result, arms) if "protected_share" in arm.summary]
    if not shown:
        return None

    def dot(arm: Arm) -> Box:
        mean, low, high = arm.drawn("protected_share")
        return Box(arm.label, [mean], arm.style, interval=(low, high))

    share = result.manifest.data.get("protected_share")
    rules = [] if share is None else [Rule(share, "whole real table")]
    y = Axis("Share of the output", include=(0,), percent=True)
    shares = Panel("Protected group's share", list(map(dot, shown)), y=y, rules=rules)
    groups = {"Protected group": ("protected", FOCUS), "Everyone else": ("others", REST)}
    bars = []
    for name, (group, style) in groups.items():
        mean, low, high = zip(*(arm.drawn(f"utility_{group}") for arm in shown), strict=True)
        bars.append(Bars(name, [arm.label for arm in shown], mean, style, low, high))
    y = Axis("Balanced accuracy", ticks=(0, 0.25, 0.5, 0.75, 1), include=(1,))
    utility = Panel("Utility by group", bars, y=y, rules=[Rule(CHANCE, "chance")])
    panels = [
        replace(panel, title=panel_title(result, panel.title), horizontal=True)
        for panel in (shares, utility)
    ]
    caption = (
        "The protected group's share of each generator's output, and the target's utility on real "
        f"people inside and outside that group, on {setting_line(result, shown)}. Whiskers are 95% "
        "intervals."
    )
    return Chart("groups", panels, caption=caption)


def training_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Loss curves of the generators that train in epochs: the folds' mean, and their range."""
    runs: dict[tuple[object, ...], Arm] = {}
    for arm in sorted(arms_of(result, arms), key=lambda arm: -arm.settings.get("epochs", 0)):
        if not rows_of(result, "training", arm=arm.name).empty:  # The longest run holds the rest.
            runs.setdefault((arm.generator, arm.settings.get("n"), arm.settings.get("m")), arm)
    shown, panels = list(runs.values()), []
    for arm, style in zip(shown, line_styles(shown), strict=True):
        epochs = rows_of(result, "training", arm=arm.name).groupby("epoch")
        lines = []
        looks = {"generator_loss": style, "critic_loss": REST}
        for column, look in looks.items():
            losses = epochs[column].agg(["mean", "min", "max"]).dropna()
            name = f"{arm.generator}'s generator" if column == "generator_loss" else "Critic"
            if not losses.empty:
                low, high = losses["min"], losses["max"]
                line = Series(name, losses.index, losses["mean"], look, "line", low, high)
                lines.append(line if len(losses) > 1 else replace(line, draw="points"))
        title = panel_title(result, arm.label)
        panels.append(Panel(title, lines, Axis("Epoch", whole=True), Axis("Training loss")))
    caption = (
        f"Training losses on {setting_line(result, shown)}: the mean over the folds, and their "
        "range. A GAN's two losses pull against each other, so they level off instead of falling."
    )
    return Chart("training", panels, caption=caption) if panels else None
