"""The arms that are shown together, because they share a baseline."""

import math

from leaklab.execution.results import Result
from leaklab.report.arms import ORIGINAL_SIZES, Chosen, arms_of, choice_text
from leaklab.study.arms import SHARED


def arm_groups(result: Result) -> dict[str, list[str]]:
    """The arms that share a baseline (one N, M and target), under a readable name."""
    groups: dict[str, list[str]] = {}
    for arm in arms_of(result):
        name = "All arms"
        if not arm.audited:
            name = ", ".join(choice_text(key, arm.settings[key]) for key in ORIGINAL_SIZES)
            if arm.purpose:
                name += f" ({arm.purpose})"
            if "target" in arm.details:
                name += f", {arm.details['target']}"
        groups.setdefault(name, []).append(arm.name)
    return groups


def group_labels(result: Result) -> dict[str, str]:
    """A short label for each key of `arm_groups`, without the settings that they all share."""
    arms = {arm.name: arm for arm in arms_of(result)}
    labels = {}
    for group, names in arm_groups(result).items():
        details = arms[names[0]].details
        differing = [details[key] for key in SHARED if key in details]
        labels[group] = group if "m" in details or not differing else ", ".join(differing)
    return labels


def main_group(result: Result, chosen: Chosen = None) -> str:
    """The key of `arm_groups` to show first: the one nearest to the original N and M."""
    arms = {arm.name: arm for arm in arms_of(result)}

    def distance(names: list[str]) -> tuple[float, ...]:
        settings = arms[names[0]].settings
        return tuple(abs(math.log(settings.get(k, v) / v)) for k, v in ORIGINAL_SIZES.items())

    groups = arm_groups(result)
    offered = [group for group, names in groups.items() if set(names) & set(chosen or names)]
    return min(offered, key=lambda group: distance(groups[group]), default="")
