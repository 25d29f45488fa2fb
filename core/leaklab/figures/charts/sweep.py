"""The measures against one setting, and utility against leakage."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from leaklab.base.errors import InputError, unknown
from leaklab.base.phrases import listing
from leaklab.figures.arms import Arm, Chosen, arms_of, line_styles
from leaklab.figures.charts.compare import chance_rules, panel_title, setting_line, value_axis
from leaklab.figures.drawing.chart import Axis, Chart, Panel, Rule, Series
from leaklab.figures.drawing.palette import REST, Style
from leaklab.figures.text.measures import ALPHA, CHANCE, PANELS, describe
from leaklab.figures.text.tables import leak_answer
from leaklab.figures.text.verdicts import finds_leak
from leaklab.figures.text.words import number
from leaklab.runs.results import Result

AXES = {
    "n": "N, the number of members",
    "m": "M, the rows after repeating",
    "epochs": "Epochs",
    "epsilon": "Privacy budget ε",
}
FLOOR = 0.7
"""The original study's floor for utility and quality."""


def sweep_axes(result: Result, arms: Chosen = None) -> list[str]:
    """The keys of `AXES` that take several values, the one with the most first."""
    shown = [arm for arm in arms_of(result, arms) if not arm.audited]
    longest = {
        key: max((len(line) for line in _lines(shown, key).values()), default=0) for key in AXES
    }
    return sorted((key for key in AXES if longest[key] > 1), key=lambda key: -longest[key])


def sweep_chart(
    result: Result, axis: str = "n", arms: Chosen = None, metrics: Sequence[str] = PANELS
) -> Chart:
    """Each measure's mean and interval against `axis`, with a line per generator.

    An arm that lacks the setting, as `identity` lacks epochs, is a level line.
    """
    if axis not in AXES:
        raise InputError(unknown("axis", axis, AXES))
    shown = arms_of(result, arms)
    lines = _lines(shown, axis)
    styles = line_styles([line[0] for line in lines.values()])
    places = tuple(sorted({arm.settings[axis] for arm in shown if axis in arm.settings}))
    x = Axis(AXES[axis], log=True, ticks=places)
    panels = []
    for metric in metrics:
        marks = [
            _series(name, line, style, axis, metric, places)
            for (name, line), style in zip(lines.items(), styles, strict=True)
            if places and any(metric in arm.summary for arm in line)
        ]
        rules = chance_rules(shown, metric)
        if metric == "quality" and marks and rules and axis == "n":
            marks, rules = [*marks, _shuffled(shown)], []
        title = panel_title(result, describe(metric).title)
        panels.append(Panel(title, marks, x, value_axis(metric), rules))
    caption = (
        f"The measures against {axis.upper() if len(axis) == 1 else axis} (log scale) on "
        f"{setting_line(result, shown)}. Points are means over the folds, with 95% intervals. "
        "Grey dashed lines mark chance, or for quality the score of independently shuffled columns."
    )
    return Chart(f"sweep-{axis}", panels, caption=caption)


def tradeoff_chart(
    result: Result,
    axis: str = "n",
    arms: Chosen = None,
    attack: str = "mia",
    utility_floor: float | None = None,
) -> Chart:
    """Utility against an attack's score. Lines join a generator's arms in the order of `axis`."""
    shown = [arm for arm in arms_of(result, arms) if {attack, "utility"} <= arm.summary.keys()]
    lines = _lines(shown, axis)
    marks = []
    for (name, line), style in zip(
        lines.items(), line_styles([line[0] for line in lines.values()]), strict=True
    ):
        (x, x_low, x_high), (y, low, high) = _points(line, attack), _points(line, "utility")
        labels = [arm.label for arm in line]
        marks.append(Series(name, x, y, style, "line+points", low, high, x_low, x_high, labels))
    rules = [replace(rule, axis="x") for rule in chance_rules(shown, attack)]
    rules += [] if utility_floor is None else [Rule(utility_floor, "utility floor")]
    across = replace(value_axis(attack), label=f"{describe(attack).title}: lower is safer")
    title = panel_title(result, "Utility against leakage")
    panel = Panel(title, marks, across, Axis("Utility: higher is better"), rules)
    caption = (
        f"Utility against {describe(attack).title} on {setting_line(result, shown)}. Each point is "
        "one arm's mean, with 95% intervals. The best arms are at the top left."
    )
    return Chart("tradeoff", [panel], caption=caption)


def floors_table(
    result: Result, utility: float = FLOOR, quality: float = FLOOR, arms: Chosen = None
) -> pd.DataFrame:
    """Which arms pass the floors on utility and label fidelity, and whether MIA finds a leak."""
    rows = [
        (
            arm.label,
            *(number(arm.score(metric)["mean"]) for metric in ("utility", "label_fidelity", "mia")),
            "yes" if _passes(arm, utility, quality) else "no",
            leak_answer(arm, "mia"),
            "yes" if _passes(arm, utility, quality) and finds_leak(arm, "mia") else "no",
        )
        for arm in arms_of(result, arms)
    ]
    columns = [
        "Arm",
        "Utility",
        "Label fidelity",
        "MIA",
        "Passes floors",
        "Leak",
        "Passes and leaks",
    ]
    return pd.DataFrame(rows, columns=columns)


def floors_verdict(
    result: Result, utility: float = FLOOR, quality: float = FLOOR, arms: Chosen = None
) -> str:
    """Which synthetic arms are good enough to use and still leak membership."""
    made = [arm for arm in arms_of(result, arms) if arm.generator != "identity"]
    passing = [arm for arm in made if _passes(arm, utility, quality)]
    floors = f"the floors (utility {utility:g}, label fidelity {quality:g})"
    if not passing:
        return f"No synthetic arm passes {floors}."
    opening = f"Synthetic arms that pass {floors}: {len(passing)} of {len(made)}."
    if not (judged := [arm for arm in passing if arm.judged("mia")]):
        return f"{opening} Membership inference gives no verdict on them."
    if leaking := [arm for arm in judged if finds_leak(arm, "mia")]:
        names = listing(arm.said(number(arm.score("mia")["mean"])) for arm in leaking)
        return f"{opening} Among them, membership inference finds a leak with {names}."
    top = number(max(arm.score("mia")["ci_high"] for arm in judged))
    return (
        f"{opening} Membership inference does not beat chance ({CHANCE}) on them at p < {ALPHA}, "
        f"and a score above {top} is ruled out. Other attacks may do better."
    )


def _passes(arm: Arm, utility: float, quality: float) -> bool:
    fidelity = arm.score("label_fidelity")["mean"]
    return bool(arm.score("utility")["mean"] >= utility and fidelity >= quality)


def _lines(arms: Sequence[Arm], axis: str) -> dict[str, list[Arm]]:
    """Arms that differ in `axis` alone, in its order, by what they share."""
    # Where M follows N, as in a stress test at each N, it does not split a line along N.
    sizes = {(arm.settings.get("n"), arm.settings.get("m")) for arm in arms}
    follows = axis == "n" and len(sizes) == len({n for n, _ in sizes})
    by_role = all(arm.role for arm in arms)
    lines: dict[str, list[Arm]] = {}
    for arm in arms:
        shared = {key: text for key, text in arm.details.items() if key != axis}
        if follows:
            shared.pop("m", None)
        elif "m" in shared and not by_role:
            shared["m"] = f"M = {arm.settings['m']:,}"
        name = ", ".join([arm.family, *shared.values()])
        lines.setdefault("identity (real)" if name == "identity" else name, []).append(arm)
    return {
        name: sorted(line, key=lambda arm: arm.settings.get(axis, 0))
        for name, line in lines.items()
    }


def _points(line: Sequence[Arm], metric: str) -> list[list[float]]:
    """Means, lower ends and upper ends."""
    return [[arm.drawn(metric)[part] for arm in line] for part in range(3)]


def _series(
    name: str, line: list[Arm], style: Style, axis: str, metric: str, places: Sequence[float]
) -> Series:
    if axis not in line[0].settings:
        y, low, high = _points([line[0]] * 2, metric)
        return Series(name, [places[0], places[-1]], y, style, "line", low, high)
    line = [arm for arm in line if metric in arm.summary]
    y, low, high = _points(line, metric)
    labels = [arm.marked(metric) for arm in line]
    x = [arm.settings[axis] for arm in line]
    return Series(name, x, y, style, low=low, high=high, labels=labels)


def _shuffled(arms: Sequence[Arm]) -> Series:
    """Quality's chance level moves with N, so along N it is a line and not a rule."""
    levels = [(arm.settings["n"], arm.score("quality_shuffled")["mean"]) for arm in arms]
    means = pd.DataFrame(levels, columns=["n", "level"]).groupby("n")["level"].mean()
    return Series("shuffled columns", means.index, means, replace(REST, dash="dash"), "line")
