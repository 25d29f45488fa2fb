"""Which of a result's attacks and measures to show."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack
from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.report.arms import Chosen, ShownArm, arms_of
from leaklab.study.findings import can_arise
from leaklab.utils.errors import raise_if_errors, unknown


def held_metrics(result: Result) -> list[str]:
    """The metrics that the result holds."""
    return list(dict.fromkeys(metric for arm in arms_of(result) for metric in arm.summary))


def short_name(metric: str) -> str:
    return describe(metric).short or describe(metric).title


def describe_attack(name: str) -> Attack:
    """The registered `Attack` of this name, or a placeholder for a plug-in that is not loaded."""
    if name in ATTACKS:
        return ATTACKS[name]
    return Attack(name=name, title=name, explanation="A plug-in.", score=lambda *_: {})


def attack_title(attack: str) -> str:
    return describe_attack(attack).title


def scored_attacks(result: Result, arms: Chosen = None) -> list[str]:
    """The membership attacks that have scored the chosen arms."""
    shown = arms_of(result, arms)
    known = dict.fromkeys([*ATTACKS, *result.manifest.settings.get("attacks", ())])
    return [attack for attack in known if any(f"{attack}_auc" in a.summary for a in shown)]


def strongest_attack(result: Result, arms: Chosen = None) -> str | None:
    """The attack that does best against the synthetic arms, or against real data if it is alone."""
    scored = [arm for arm in arms_of(result, arms) if arm.strongest]
    scored = [arm for arm in scored if arm.contender] or scored

    def mean_auc(attack: str) -> float:
        return fmean(arm.mean(auc) for arm in scored if (auc := f"{attack}_auc") in arm.summary)

    winners = sorted({arm.strongest for arm in scored if arm.strongest})
    return max(winners, key=mean_auc, default=None)


def sharpest_attack(result: Result, arms: Chosen = None) -> str | None:
    """The attack that picks out the most members at 1% false positives. AUC breaks ties."""
    shown = arms_of(result, arms)
    shown = [arm for arm in shown if arm.contender and arm.strongest] or shown

    def totals(attack: str) -> list[float]:
        means = [[arm.mean(f"{attack}_{m}") for arm in shown] for m in ("tpr_1pct", "auc")]
        return list(np.nansum(means, axis=1))

    ran = scored_attacks(result, [arm.name for arm in shown])
    return max(reversed(ran), key=totals, default=None)  # A tie goes to the attack listed last.


def leakage_metric(arm: ShownArm, attack: str | None = None) -> str:
    """The name of the AUC metric of `attack`, by default the strongest one against this arm."""
    return f"{attack or arm.strongest}_auc"


def membership_metric(result: Result, attack: str | None = None) -> str:
    """The name of a membership attack's main metric.

    The default is the loss attack, or the strongest attack if the loss attack was not run.
    """
    if attack is None:
        default = default_metric("membership")
        if available(result, [default]):
            return default
        chosen = result.manifest.settings.get("attacks", ())
        waiting = (name for name in chosen if name in ATTACKS and ATTACKS[name].ranks_people)
        attack = strongest_attack(result) or next(waiting, describe(default).attack)
    ranking = [name for name, entry in ATTACKS.items() if entry.ranks_people]
    ranking = list(dict.fromkeys([*ranking, *scored_attacks(result)]))
    raise_if_errors([] if attack in ranking else [unknown("membership attack", attack, ranking)])
    return describe_attack(attack).metrics[0].name


def attribute_choices(result: Result) -> dict[str, str]:
    """Map each attribute inference metric in the result to its title. The default comes first."""
    scored = (describe(metric) for metric in held_metrics(result))
    return {
        metric.name: "Tuned attack" if metric.in_verdict else "The original study's attack"
        for metric in sorted(scored, key=lambda metric: metric.name not in PANELS)
        if metric.threat == "attribute"
    }


def default_metric(threat: str) -> str:
    """The metric that the panel on this threat, "membership" or "attribute", shows by default."""
    return next(name for name in PANELS if describe(name).threat == threat)


def panel_metrics(
    result: Result, attack: str | None = None, attribute: str | None = None
) -> list[str]:
    """The original study's four measures, less any that did not run.

    `attack` chooses the membership panel, and `attribute` one of the `attribute_choices`.
    """
    chosen = {"membership": membership_metric(result, attack), "attribute": attribute}
    return available(result, (chosen.get(describe(name).threat or "") or name for name in PANELS))


def available(result: Result, metrics: Iterable[str]) -> list[str]:
    """Filter `metrics` to those that the result holds, or that an unfinished run may still add."""
    held = held_metrics(result)
    return [metric for metric in metrics if metric in held or is_pending(result, metric)]


def is_pending(result: Result, metric: str) -> bool:
    """Whether a missing measure may still be computed, because the run has not finished."""
    manifest, about = result.manifest, describe(metric)
    needs_label = about.follows_label or "target" in getattr(ATTACKS.get(about.attack), "needs", ())
    if manifest.complete or (needs_label and manifest.data.get("label") is None):
        return False
    if not about.attack:
        return True
    chosen = about.attack in manifest.settings.get("attacks", ())
    return chosen and can_arise(result, about.threat or "membership")


def unit_of(result: Result, metric: str) -> str:
    return describe(metric).unit_for(result.manifest.data.get("label_kind") or "classes")


def leakage_title(arms: Iterable[ShownArm], attack: str | None = None) -> str:
    """The title of an axis or column that shows `leakage_metric` for these arms."""
    attacks = {attack or arm.strongest for arm in arms} - {None}
    if len(attacks) == 1:
        return describe(f"{attacks.pop()}_auc").title
    return "Strongest attack that ran: AUC"
