"""Generators that train in epochs: their losses, and when to stop."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from leaklab.execution.results import Result
from leaklab.plots.chart import Axis, Chart, Panel, Series
from leaklab.plots.palette import FOCUS, GREEN, REST, VIOLET
from leaklab.report.arms import Chosen, ShownArm, arms_of, rows_of
from leaklab.report.charts.panels import grid_columns, panel_title
from leaklab.report.charts.sweep import sweep_panel
from leaklab.report.measures import leakage_metric, leakage_title, strongest_attack
from leaklab.report.sweeps import along_with_real, lines_along
from leaklab.report.text.captions import cautions, setting_line
from leaklab.report.text.words import paragraph

_CURVES = {
    "members_loss": ("Members' loss", FOCUS),
    "non_members_loss": ("Non-members' loss", replace(REST, dash="dash")),
    "generator_loss": ("Generator's loss", GREEN),
    "critic_loss": ("Critic's loss", REST),
    "training_loss": ("Training loss", VIOLET),
}
_MAX_RUNS = 4  # Panels of losses beside utility and leakage.
_PARTING = "Where the members' loss falls below the non-members', the generator is memorising."


def training_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Each training run's losses: the folds' mean, and their range."""
    runs = _runs(result, arms_of(result, arms))
    panels = [_loss_panel(result, name, arm) for name, arm in runs.items()]
    held = {column for arm in runs.values() for column in _losses(result, arm)}
    caption = paragraph(
        f"Training losses on {setting_line(result, list(runs.values()))}: the mean over the folds, "
        "and their range.",
        "A GAN's two losses pull against each other, so they level off instead of falling."
        if "critic_loss" in held
        else "",
        _PARTING if "non_members_loss" in held else "",
    )
    return Chart("training", panels, "", caption, grid_columns(panels)) if panels else None


def epochs_chart(result: Result, arms: Chosen = None, attack: str | None = None) -> Chart | None:
    """When to stop: utility and leakage against epochs, beside members' and non-members' loss."""
    every = arms_of(result, arms)
    lines = lines_along(every, "epochs").values()
    trained = [arm.name for line in lines if len(line) > 1 for arm in line]
    if not trained:
        return None
    beside = along_with_real([arm for arm in every if arm.real or arm.name in trained], "epochs")
    shown = arms_of(result, [arm.name for arm in beside])
    panels = [sweep_panel(result, shown, "epochs", "utility")]
    if strongest := attack or strongest_attack(result, trained):
        metric = f"{strongest}_auc"
        leak = sweep_panel(result, shown, "epochs", metric, lambda a: leakage_metric(a, attack))
        panels.append(replace(leak, title=panel_title(result, leakage_title(shown, attack))))
    runs = {
        n: a for n, a in _runs(result, shown).items() if "non_members_loss" in _losses(result, a)
    }
    for name, arm in list(runs.items())[:_MAX_RUNS]:
        x = replace(panels[0].x, ticks=tuple(sorted({1, *panels[0].x.ticks})))
        panels.append(replace(_loss_panel(result, name, arm), x=x))
    caption = paragraph(
        f"Utility and leakage against epochs on {setting_line(result, shown)}, as means over the "
        "folds with 95% intervals. Once utility is level, more training can only add to a leak.",
        _PARTING if runs else "",
        f"Losses are drawn for {_MAX_RUNS} of {len(runs)} runs." if len(runs) > _MAX_RUNS else "",
        *cautions(result),
    )
    return Chart("epochs", panels, caption=caption, columns=grid_columns(panels))


def _runs(result: Result, arms: Sequence[ShownArm]) -> dict[str, ShownArm]:
    """The arm that trained longest in each run, since it holds the losses of the others."""
    recorded = [arm for arm in arms if not arm.defended and _losses(result, arm)]
    return {name: line[-1] for name, line in lines_along(recorded, "epochs").items()}


def _losses(result: Result, arm: ShownArm) -> dict[str, pd.DataFrame]:
    rows = rows_of(result, "training", arm=arm.name).dropna(axis=1, how="all")
    names = (name for name in rows if name not in ("arm", "fold", "epoch"))
    return {name: rows.groupby("epoch")[name].agg(["mean", "min", "max"]) for name in names}


def _loss_panel(result: Result, name: str, arm: ShownArm) -> Panel:
    lines = []
    for column, losses in _losses(result, arm).items():
        title, style = _CURVES.get(column, (column.replace("_", " ").capitalize(), VIOLET))
        line = Series(
            title, losses.index, losses["mean"], style, "line", losses["min"], losses["max"]
        )
        lines.append(line if len(losses) > 1 else replace(line, draw="points"))
    return Panel(panel_title(result, name), lines, Axis("Epoch", whole=True), Axis("Loss"))
