"""What the figures ask of the registries of metrics and attacks."""

import math

from leaklab import attacks
from leaklab.scoring.metrics import METRICS, PANELS, Conditions, describe
from leaklab.scoring.statistics import ALPHA

__all__ = ["ALPHA", "PANELS", "describe"]
CHANCE = 0.5
ATTACKS = {name: attack.title for name, attack in attacks.ATTACKS.items() if attack.ranks_people}
GUESSES = [m.name for attack in attacks.ATTACKS.values() for m in attack.own_metrics]


def usual_chance(metric: str) -> float | None:
    level = describe(metric).limit or describe(metric).chance(Conditions())
    return None if math.isnan(level) else level


def is_attack(metric: str) -> bool:
    return metric in METRICS and bool(METRICS[metric].threat and METRICS[metric].attack)
