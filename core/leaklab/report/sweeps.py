"""Grouping a result's arms for sweeps: into lines along one setting, or grids over two."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, choice_text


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
    follows = axis == "n" and len(sizes) == len({n for n, _ in sizes})
    lines = _sharing(arms, {axis, "m"} if follows else {axis})
    order = {value: place for place, value in enumerate(values_of(arms, axis))}
    return {
        name: sorted(line, key=lambda arm: order.get(arm.settings.get(axis), 0))
        for name, line in lines.items()
    }


def along_with_real(arms: Sequence[ShownArm], axis: str) -> list[ShownArm]:
    """The arms that have the setting `axis`, and the real-data arms that are their baselines."""
    taking = [arm for arm in arms if axis in arm.settings]
    shared = [arm.shared for arm in taking]
    return [arm for arm in arms if arm in taking or (arm.real and arm.shared in shared)]


def grids(arms: Sequence[ShownArm], across: str, down: str) -> dict[str, list[ShownArm]]:
    """Group arms that differ only in these two settings, keeping the groups that form a grid.

    Each key names the generator and its other settings. Real data and controls come last.
    """
    taking = [arm for arm in arms if across in arm.settings and down in arm.settings]
    taking.sort(key=lambda arm: not arm.contender)
    return {
        name: grid
        for name, grid in _sharing(taking, {across, down}).items()
        if len(grid) > max(len(values_of(grid, axis)) for axis in (across, down))
    }


def main_setting(arms: Sequence[ShownArm]) -> str:
    """The swept setting with the most values. A generator's own beats N, M and the target."""
    taken = {key: len(values_of(arms, key)) for arm in arms for key in arm.details}
    varying = [key for key in taken if taken[key] > 1]
    return max(varying, key=lambda key: (key not in arms[0].shared, taken[key]), default="")


def values_of(arms: Sequence[ShownArm], axis: str) -> list[Any]:
    """A setting's distinct values: sorted if they are numbers, or else in order of appearance."""
    values = list(dict.fromkeys(arm.settings[axis] for arm in arms if axis in arm.settings))
    return sorted(values) if are_numbers(values) else values


def are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _sharing(arms: Sequence[ShownArm], free: set[str]) -> dict[str, list[ShownArm]]:
    by_purpose = all(arm.purpose for arm in arms)
    found: dict[str, list[ShownArm]] = {}
    for arm in arms:
        shared = {key: text for key, text in arm.details.items() if key not in free}
        if "m" in shared and not by_purpose:
            shared["m"] = choice_text("m", arm.settings["m"])
        found.setdefault(", ".join([arm.family, *shared.values()]), []).append(arm)
    return found
