"""Charts of the attacks: what they see, whom they pick out, and at what cost in false positives."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from leaklab.attacks.evaluators import GUESS_EDGES, LOSS_EDGES
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.roc import LIMITS
from leaklab.plots.chart import Axis, Bars, Chart, Histogram, Panel, Rule, Series
from leaklab.plots.geometry import short_number
from leaklab.plots.palette import FOCUS, REST, Style
from leaklab.report.arms import Chosen, ShownArm, arms_of, records_of, rows_of, styles_of
from leaklab.report.charts.panels import (
    bars_panel,
    chance_rules,
    estimate_bars,
    grid_columns,
    leak_note,
    paired_bars,
    panel_title,
    value_axis,
)
from leaklab.report.selection import attack_title, describe_attack, scored_attacks
from leaklab.report.sentences import cautions, setup_phrase
from leaklab.report.words import paragraph
from leaklab.utils.messages import share

_MIN_FALSE_POSITIVES = 5  # With fewer, a ROC curve rises above the diagonal even with no leak.
_CHANCE = replace(REST, dash="dash")
_MAX_GROUPS = 16
_GROUPS = {
    "losses": {"members": "Members", "non_members": "Non-members"},
    "guesses": {"protected": "Protected group", "others": "Everyone else"},
}
"""For each frame of histograms, its two columns of counts and their titles."""
"""The number of people in the teaching example that `draw` makes."""


def loss_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """For each arm, histograms of the target model's loss on members and on non-members."""
    shown, tops = arms_of(result, arms), LOSS_EDGES[1:]
    edges = np.concatenate([[tops[0] ** 2 / tops[1]], tops])  # A log axis has no 0.
    zero = float(np.sqrt(edges[0] * edges[1]))
    powers = [10.0**power for power in range(-6, 2) if edges[1] <= 10.0**power <= edges[-1]]
    texts = ("≈ 0", *map(short_number, powers))
    x = Axis("Loss (log scale)", log=True, ticks=(zero, *powers), tick_texts=texts)
    panels = _histogram_panels(shown, "losses", edges, x)
    caption = (
        f"The target's loss on members and on non-members, on {setup_phrase(result, shown)}. "
        "The more the two distributions differ, the easier membership is to infer."
    )
    return Chart("losses", panels, "", caption, grid_columns(panels)) if panels else None


def guesses_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """For each arm, histograms of the attribute attacker's probabilities, by true group."""
    shown, x = arms_of(result, arms), Axis("Attacker's probability of 'protected'")
    panels = _histogram_panels(shown, "guesses", GUESS_EDGES, x)
    caption = (
        "The probability that the attribute attacker gives to held-out people of being in the "
        f"protected group, on {setup_phrase(result, shown)}. Where the two distributions differ, "
        "the target's prediction gives the attribute away."
    )
    return Chart("attribute-guesses", panels, "", caption, grid_columns(panels)) if panels else None


def roc_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """A log-log ROC curve for each arm, with a panel for each attack."""
    panels, shown = [], arms_of(result, arms)
    styled = list(zip(shown, styles_of(shown), strict=True))
    for attack in scored_attacks(result, arms):
        if not (curves := [one for arm, style in styled if (one := _curve(arm, attack, style))]):
            continue
        start = min(float(np.min(curve.x)) for curve in curves)
        chance = Series("chance", [start, 1], [start, 1], _CHANCE, "line")
        x = Axis("False-positive rate", log=True, limits=(min(start, 0.5), 1), percent=True)
        y = Axis("True-positive rate", log=True, limits=(start / 2, 1.1), percent=True)
        panels.append(Panel(panel_title(result, attack_title(attack)), [*curves, chance], x, y))
    caption = paragraph(
        f"ROC curves of the membership attacks, on log scales, on {setup_phrase(result, shown)}. "
        "Each step is the best true-positive rate within a limit on false positives, without "
        "interpolation. A curve above the diagonal at the left means that some members are picked "
        "out with confidence. Curves start where there are enough non-members to measure them.",
        *cautions(result),
    )
    return Chart("roc", panels, caption=caption, columns=grid_columns(panels)) if panels else None


def rates_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Bars of each attack's true-positive rate at each false-positive limit, and its ε bound."""
    shown, attacks = arms_of(result, arms), scored_attacks(result, arms)
    if not attacks:
        return None
    titles = {ending: f"At {share(limit)} false positives" for ending, limit in LIMITS.items()}
    names, panels = list(map(attack_title, attacks)), []
    for ending, title in (titles | {"epsilon": "Lower bound on ε"}).items():
        metrics = [f"{attack}_{ending}" for attack in attacks]
        bars = [
            estimate_bars(arm.label, names, [(arm, metric) for metric in metrics], style)
            for arm, style in zip(shown, styles_of(shown), strict=True)
            if any(metric in arm.summary for metric in metrics)
        ]
        y, rules = Axis("ε", include=(1,)), []
        zero = "All bounds are 0, which does not prove privacy"
        if ending in LIMITS:
            y = replace(value_axis(result, shown, metrics[0]), label="Members picked out")
            rules, zero = chance_rules(shown, metrics[0]), "No member is picked out"
        panel = bars_panel(panel_title(result, title), bars, y, rules)
        note = leak_note(result) or panel.note
        panels.append(replace(panel, empty="Too few non-members", all_zero=zero, note=note))
    heat_maps = any(panel.picture for panel in panels)
    caption = paragraph(
        "The share of members that each attack picks out while mistaking few non-members, on "
        f"{setup_phrase(result, shown)}. That gives a lower bound on the privacy loss, ε.",
        "" if heat_maps else "Whiskers are 95% intervals.",
        "A bound of 0 does not prove privacy.",
        *cautions(result),
    )
    return Chart("rates", panels, caption=caption, columns=1 if heat_maps else 3)


def exposure_chart(result: Result, attack: str | None, arms: Chosen = None) -> Chart | None:
    """Bars of the share of each group's members that an attack picks out at one threshold."""
    shown, rows = arms_of(result, arms), rows_of(result, "exposure", attack=attack)
    if not rows.empty:
        rows = rows[rows["arm"].isin([arm.name for arm in shown]) & rows["exposed"].notna()]
    if rows.empty or attack is None:
        return None
    shares = rows.assign(share=rows["exposed"] / rows["members"].where(rows["members"] > 0))
    shares = shares.pivot_table("share", "name", "arm", sort=False, dropna=False)
    kept = shares[shares.index.isin(shares.mean(axis=1).nlargest(_MAX_GROUPS).index)]
    bars = [
        Bars(arm.label, list(kept.index), kept[arm.name], style)
        for arm, style in zip(shown, styles_of(shown), strict=True)
        if arm.name in kept
    ]
    caption = paragraph(
        f"The share of each group's members that {describe_attack(attack).prose_name} picks out, "
        f"on {setup_phrase(result, shown)}. One threshold serves everyone and mistakes at most 1% "
        "of all non-members, so the false-positive rate within a group may be higher or lower.",
        f"These are the most exposed of {len(shares)} groups." if len(kept) < len(shares) else "",
        *cautions(result),
    )
    y = Axis("Members picked out", include=(0.02,), percent=True)
    panel = bars_panel(panel_title(result, f"Exposure by group: {attack_title(attack)}"), bars, y)
    note = leak_note(result) or "At 1% false positives overall"
    panel = replace(panel, note=note, all_zero="No member is picked out")
    return Chart(f"exposure-{attack}", [panel], caption=caption)


def copies_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Bars of the shares of members and of non-members with an exact copy in the output."""
    shown = [arm for arm in arms_of(result, arms) if "copies_members" in arm.summary]
    shown = [arm for arm in shown if not arm.defended] or shown
    if not shown:
        return None
    names = [arm.status_label("copies_members") for arm in shown]
    groups = {"Members": "copies_members", "Non-members": "copies_non_members"}
    has_holdout = any("copies_non_members" in arm.summary for arm in shown)
    bars = paired_bars(shown, names, groups)[: 2 if has_holdout else 1]
    y = Axis(describe("copies_members").unit, include=(0.01,), percent=True)
    caption = paragraph(
        "The share of people with an exact copy in the generator's output, on "
        f"{setup_phrase(result, shown)}, with 95% intervals.",
        "Non-members match by coincidence, so only the gap between the two bars is a leak."
        if has_holdout
        else "Without a holdout, how many would match by coincidence is not known.",
        *cautions(result),
    )
    panel = bars_panel(panel_title(result, "Exact copies"), bars, y)
    panel = replace(panel, all_zero="Nobody has an exact copy", note=leak_note(result))
    return Chart("copies", [panel], caption=caption)


def _curve(arm: ShownArm, attack: str, style: Style) -> Series | None:
    """The part of a ROC curve that there are enough non-members to measure."""
    asked = {"arm": arm.name, "attack": attack}
    if (points := rows_of(arm.result, "roc", **asked)).empty:
        return None
    fpr, tpr = points["fpr"].to_numpy(), points["tpr"].to_numpy()
    counts = (row["non_members"] for row in records_of(arm.result, "rates", **asked))
    non_members, folds = max(counts, default=np.inf), max(arm.score(f"{attack}_auc")["folds"], 1)
    if not (kept := fpr * non_members / folds >= _MIN_FALSE_POSITIVES).any():
        return None
    order = np.argsort(fpr[kept])
    return Series(arm.label, fpr[kept][order], tpr[kept][order], style, "steps")


def _histogram_panels(arms: list[ShownArm], frame: str, edges: np.ndarray, x: Axis) -> list[Panel]:
    """A panel for each arm in the frame, with the overlapping histograms of its two groups.

    All panels share one y range: separate ranges would make a small difference look large.
    """
    histograms: dict[ShownArm, list[Histogram]] = {}
    for arm in arms:
        if (bins := rows_of(arm.result, frame, arm=arm.name)).empty:
            continue
        # A stored bin may pool several of those in `edges`. Spread its count evenly over them.
        places = np.searchsorted(bins["high"], (edges[:-1] + edges[1:]) / 2).clip(max=len(bins) - 1)
        for (column, name), style in zip(_GROUPS[frame].items(), (FOCUS, REST), strict=True):
            counts = bins[column].iloc[places] / np.bincount(places)[places]
            shares = counts / max(counts.sum(), 1)
            histograms.setdefault(arm, []).append(Histogram(name, edges, shares, style))
    tops = (float(np.max(one.heights)) for pair in histograms.values() for one in pair)
    y = Axis("Share of group", include=(max(tops, default=0),), percent=True)
    return [Panel(panel_title(a.result, a.label), pair, x, y) for a, pair in histograms.items()]


@dataclass(frozen=True)
class Cut:
    """The outcome of an attack at one threshold.

    `found` is its true-positive rate, and `mistaken` its false-positive rate. `chart` shows the
    histograms with the threshold marked.
    """

    found: float
    mistaken: float
    chart: Chart | None

    @property
    def accuracy(self) -> float:
        return (self.found + 1 - self.mistaken) / 2


def loss_thresholds(result: Result, arm: str) -> list[float]:
    """The thresholds at which `cut_losses` is exact: the upper edges of the loss histogram."""
    return list(rows_of(result, "losses", arm=arm)["high"])


def cut_losses(result: Result, arm: str, threshold: float) -> Cut:
    """Score the attack that guesses "member" for a loss below the threshold."""
    bins = rows_of(result, "losses", arm=arm)
    counts = bins[list(_GROUPS["losses"])]
    return _cut(counts, bins["high"] <= threshold, loss_chart(result, [arm]), threshold)


def cut_guesses(result: Result, arm: str, threshold: float) -> Cut:
    """Score the attack that guesses "protected" for a probability at or above the threshold."""
    bins = rows_of(result, "guesses", arm=arm)
    counts = bins[list(_GROUPS["guesses"])]
    return _cut(counts, bins["low"] >= threshold - 1e-9, guesses_chart(result, [arm]), threshold)


def _cut(counts: pd.DataFrame, flagged: pd.Series, chart: Chart | None, threshold: float) -> Cut:
    found, mistaken = (counts / counts.sum())[flagged].sum()
    rules = [Rule(threshold, "threshold", "x")]
    marked = chart and replace(chart, panels=[replace(p, rules=rules) for p in chart.panels])
    return Cut(found, mistaken, marked)
