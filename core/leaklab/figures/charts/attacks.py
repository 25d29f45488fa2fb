"""Charts of the attacks: what they see, whom they pick out, and at what cost in false alarms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.figures.arms import Arm, Chosen, arms_of, line_styles, rows_of
from leaklab.figures.charts.compare import panel_title, setting_line
from leaklab.figures.drawing.chart import Axis, Bars, Chart, Histogram, Panel, Rule, Series
from leaklab.figures.drawing.geometry import short_number
from leaklab.figures.drawing.palette import FOCUS, REST, Style
from leaklab.figures.text.measures import ATTACKS, describe
from leaklab.runs.results import Result
from leaklab.scoring.roc import LIMITS

_FEWEST_FALSE_POSITIVES = 5  # Below this a curve drifts above the diagonal with no leak at all.
_CHANCE = replace(REST, dash="dash")


def scored_attacks(result: Result, arms: Chosen = None) -> list[str]:
    """The membership attacks that the chosen arms hold a ROC curve for."""
    shown = arms_of(result, arms)
    return [attack for attack in ATTACKS if any(f"{attack}_auc" in a.summary for a in shown)]


def sharpest_attack(result: Result, arms: Chosen = None) -> str | None:
    """The attack that picks out the most members at 1% false positives, or else by its AUC."""
    shown = arms_of(result, arms)

    def reach(attack: str) -> list[float]:
        means = [[a.score(f"{attack}_{m}")["mean"] for a in shown] for m in ("tpr_1pct", "auc")]
        return list(np.nansum(means, axis=1))

    return max(scored_attacks(result, arms), key=reach, default=None)


def loss_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """For each arm, the target's loss on members and on non-members."""
    panels, shown = [], arms_of(result, arms)
    for arm in shown:
        if (bins := rows_of(result, "losses", arm=arm.name)).empty:
            continue
        tops = bins["high"].to_numpy(dtype=float)
        edges = np.concatenate([[tops[0] ** 2 / tops[1]], tops])  # A log axis has no 0.
        zero = float(np.sqrt(edges[0] * edges[1]))
        powers = [10.0**power for power in range(-6, 2) if edges[1] <= 10.0**power <= edges[-1]]
        texts = ("≈ 0", *map(short_number, powers))
        x = Axis("Loss (log scale)", log=True, ticks=(zero, *powers), tick_texts=texts)
        groups = {"Members": bins["members"], "Non-members": bins["non_members"]}
        panels.append(_overlap(panel_title(result, arm.label), edges, groups, x))
    caption = (
        f"The target's loss on members and on non-members, on {setting_line(result, shown)}. "
        "The more the two distributions differ, the easier membership is to infer."
    )
    return _same_heights("losses", panels, caption)


def guesses_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """For each arm, the attribute attacker's belief about people in each group."""
    panels, shown = [], arms_of(result, arms)
    for arm in shown:
        if (bins := rows_of(result, "guesses", arm=arm.name)).empty:
            continue
        edges = np.append(bins["low"].to_numpy(dtype=float), bins["high"].iloc[-1])
        groups = {"Protected group": bins["protected"], "Everyone else": bins["others"]}
        x = Axis("Attacker's probability of 'protected'")
        panels.append(_overlap(panel_title(result, arm.label), edges, groups, x))
    caption = (
        "The probability that the attribute attacker gives to held-out people of being in the "
        f"protected group, on {setting_line(result, shown)}. Where the two distributions differ, "
        "the target's prediction gives the attribute away."
    )
    return _same_heights("attribute-guesses", panels, caption)


def roc_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """A log-log ROC curve for each arm, with a panel for each attack."""
    panels, shown = [], arms_of(result, arms)
    for attack in scored_attacks(result, arms):
        curves = [
            Series(arm.label, points["fpr"], points["tpr"], style, "steps")
            for arm, style in zip(shown, line_styles(shown), strict=True)
            if not (points := _curve(result, arm, attack)).empty
        ]
        if not curves:
            continue
        start = min(float(np.min(curve.x)) for curve in curves)
        chance = Series("chance", [start, 1], [start, 1], _CHANCE, "line")
        x = Axis("False-positive rate", log=True, limits=(min(start, 0.5), 1), percent=True)
        y = Axis("True-positive rate", log=True, limits=(start / 2, 1.1), percent=True)
        panels.append(Panel(panel_title(result, ATTACKS[attack]), [*curves, chance], x, y))
    caption = (
        f"ROC curves of the membership attacks, on log scales, on {setting_line(result, shown)}. "
        "Each step is the best true-positive rate within a limit on false positives, without "
        "interpolation. A curve above the diagonal at the left means that some members are picked "
        "out with confidence. Curves start where there are enough non-members to measure them."
    )
    return Chart("roc", panels, caption=caption, columns=_columns(panels)) if panels else None


def rates_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Each attack's true-positive rate at each limit, and its lower bound on ε."""
    shown, attacks = arms_of(result, arms), scored_attacks(result, arms)
    names = [ATTACKS[attack] for attack in attacks]
    measures = {
        suffix: (
            f"At {short_number(limit, percent=True)} false positives",
            Axis("Members picked out", include=(2 * limit,), percent=True),
            [Rule(limit, "chance")],
        )
        for suffix, limit in LIMITS.items()
    }
    measures["epsilon"] = ("Lower bound on ε", Axis("ε", include=(1,)), [])
    panels = []
    for suffix, (title, axis, rules) in measures.items():
        metrics = [f"{attack}_{suffix}" for attack in attacks]
        bars = [
            _bars(arm.label, names, [(arm, metric) for metric in metrics], style)
            for arm, style in zip(shown, line_styles(shown), strict=True)
            if any(pd.notna(arm.score(metric)["mean"]) for metric in metrics)
        ]
        panel = Panel(panel_title(result, title), bars, y=axis, rules=rules, horizontal=True)
        panels.append(replace(panel, empty="Too few non-members"))
    caption = (
        "The share of members that each attack picks out while accusing few non-members, and the "
        f"lower bound on ε that it proves, on {setting_line(result, shown)}. Whiskers are 95% "
        "intervals. A bound of 0 proves nothing."
    )
    return Chart("rates", panels, caption=caption, columns=3) if attacks else None


def exposure_chart(result: Result, attack: str, arms: Chosen = None) -> Chart | None:
    """Which groups' members one attack picks out, at one threshold for everyone."""
    shown, bars = arms_of(result, arms), []
    for arm, style in zip(shown, line_styles(shown), strict=True):
        groups = rows_of(result, "exposure", arm=arm.name, attack=attack)
        if not groups.empty and groups["exposed"].notna().any():
            shares = groups["exposed"] / groups["members"].where(groups["members"] > 0)
            bars.append(Bars(arm.label, list(groups["name"]), shares, style))
    y = Axis("Members picked out at 1% false positives overall", include=(0.02,), percent=True)
    title = panel_title(result, f"Exposure by group: {ATTACKS[attack]}")
    caption = (
        f"The share of each group's members that the attack ({ATTACKS[attack]}) picks out, on "
        f"{setting_line(result, shown)}. One threshold serves everyone and accuses at most 1% of "
        "all non-members, so the false-positive rate within a group may be higher or lower."
    )
    panel = Panel(title, bars, y=y, horizontal=True)
    return Chart(f"exposure-{attack}", [panel], caption=caption) if bars else None


def copies_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """Exact copies of members in the output, beside the same share for non-members."""
    shown = [arm for arm in arms_of(result, arms) if "copies_members" in arm.summary]
    shown = [arm for arm in shown if arm.defence == "none"] or shown
    names = [arm.label for arm in shown]
    groups = {"Members": ("copies_members", FOCUS), "Non-members": ("copies_non_members", REST)}
    bars = [
        _bars(name, names, [(arm, metric) for arm in shown], style)
        for name, (metric, style) in groups.items()
    ]
    y = Axis(describe("copies_members").unit, include=(0.01,), percent=True)
    caption = (
        "The share of people with an exact copy in the generator's output, on "
        f"{setting_line(result, shown)}, with 95% intervals. Non-members match by coincidence, so "
        "only the gap between the two bars is a leak."
    )
    panel = Panel(panel_title(result, "Exact copies"), bars, y=y, horizontal=True)
    return Chart("copies", [panel], caption=caption) if shown else None


def _curve(result: Result, arm: Arm, attack: str) -> pd.DataFrame:
    points = rows_of(result, "roc", arm=arm.name, attack=attack)
    counts = rows_of(result, "rates", arm=arm.name, attack=attack)
    if points.empty or counts.empty:
        return points
    each_fold = counts["non_members"].max() / max(arm.score(f"{attack}_auc")["folds"], 1)
    return points[points["fpr"] * each_fold >= _FEWEST_FALSE_POSITIVES].sort_values("fpr")


def _bars(
    name: str, categories: Sequence[str], cells: Sequence[tuple[Arm, str]], style: Style
) -> Bars:
    mean, low, high = np.array([arm.drawn(metric) for arm, metric in cells]).reshape(-1, 3).T
    return Bars(name, categories, mean, style, np.maximum(low, 0), high)


def _overlap(title: str, edges: np.ndarray, groups: dict[str, pd.Series], x: Axis) -> Panel:
    marks = [
        Histogram(name, edges, counts / max(counts.sum(), 1), style)
        for (name, counts), style in zip(groups.items(), (FOCUS, REST), strict=True)
    ]
    return Panel(title, marks, x, Axis("Share of the group", percent=True))


def _same_heights(name: str, panels: list[Panel], caption: str) -> Chart | None:
    """One scale for every panel, so that a small difference does not look like a large one."""
    if not panels:
        return None
    marks = [mark for panel in panels for mark in panel.marks if isinstance(mark, Histogram)]
    top = max(float(np.max(mark.heights)) for mark in marks)
    scaled = [replace(panel, y=replace(panel.y, include=(top,))) for panel in panels]
    return Chart(name, scaled, caption=caption, columns=_columns(panels))


def _columns(panels: Sequence[Panel]) -> int:
    return 2 if len(panels) == 4 else 3
