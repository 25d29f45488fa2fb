"""Grouping a result's arms for sweeps: into lines along one setting, or grids over two."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, choice_text, grouped, values_of


def sweep_axes(result: Result, arms: Chosen = None) -> list[str]:
    """The names of the swept settings, starting with the one that has the most values."""
    shown = [arm for arm in arms_of(result, arms) if not arm.audited]
    varying = dict.fromkeys(key for arm in shown for key in arm.details)
    longest = {key: max(map(len, lines_along(shown, key).values())) for key in varying}
    return sorted((key for key in varying if longest[key] > 1), key=lambda key: -longest[key])


def heat_axes(result: Result, arms: Chosen = None) -> list[tuple[str, str]]:
    """The pairs of settings over which some generator's arms form a grid."""
    shown = arms_of(result, arms)
    return [pair for pair in combinations(sweep_axes(result, arms), 2) if grids(shown, *pair)]


def lines_along(arms: Sequence[ShownArm], axis: str) -> dict[str, list[ShownArm]]:
    """Group arms that differ only in the setting `axis`, and sort each group by its value.

    Each group is one line of a chart. Its key names the generator and its other settings.
    """
    # If each N has only one M, arms with different values of M still belong on one line along N.
    sizes = {(arm.settings.get("n"), arm.settings.get("m")) for arm in arms}
    m_follows_n = axis == "n" and len(sizes) == len({n for n, _ in sizes})
    lines = _differing_only_in(arms, {axis, "m"} if m_follows_n else {axis})
    return {name: sorted_along(line, axis, values_of(arms, axis)) for name, line in lines.items()}


def sorted_along(arms: Sequence[ShownArm], axis: str, values: list[Any]) -> list[ShownArm]:
    """The arms in the order of these values of a setting. Arms that lack it come first."""
    return sorted(arms, key=lambda arm: [None, *values].index(arm.settings.get(axis)))


def with_real_baselines(arms: Sequence[ShownArm], axis: str) -> list[ShownArm]:
    """The arms that have the setting `axis`, and the real-data arms that are their baselines."""
    swept = [arm for arm in arms if axis in arm.settings]
    shared = [arm.shared for arm in swept]
    return [arm for arm in arms if arm in swept or (arm.real and arm.shared in shared)]


def grids(arms: Sequence[ShownArm], across: str, down: str) -> dict[str, list[ShownArm]]:
    """Group arms that differ only in these two settings, keeping the groups that form a grid.

    Each key names the generator and its other settings. Real data and controls come last.
    """
    swept = [arm for arm in arms if across in arm.settings and down in arm.settings]
    swept.sort(key=lambda arm: not arm.contender)
    return {
        name: grid
        for name, grid in _differing_only_in(swept, {across, down}).items()
        if len(grid) > max(len(values_of(grid, axis)) for axis in (across, down))
    }


def main_setting(arms: Sequence[ShownArm]) -> str:
    """The swept setting with the most values. A generator's own beats N, M and the target."""
    counts = {key: len(values_of(arms, key)) for arm in arms for key in arm.details}
    varying = [key for key in counts if counts[key] > 1]
    return max(varying, key=lambda key: (key not in arms[0].shared, counts[key]), default="")


def _differing_only_in(arms: Sequence[ShownArm], axes: set[str]) -> dict[str, list[ShownArm]]:
    """Group the arms by their labels without these settings."""
    by_purpose = all(arm.purpose for arm in arms)

    def name(arm: ShownArm) -> str:
        details = {key: text for key, text in arm.details.items() if key not in axes}
        if "m" in details and not by_purpose:
            details["m"] = choice_text("m", arm.settings["m"])
        return ", ".join([arm.family, *details.values()])

    return grouped(arms, name)
