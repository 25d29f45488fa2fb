"""Which results, arms, attacks and measures to show, and against which baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from statistics import fmean
from types import ModuleType

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack
from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.report.arms import NEW_TITLES, Chosen, ShownArm, arms_of, matching_arms, selectors
from leaklab.report.sentences import table_title
from leaklab.storage.kinds import KINDS
from leaklab.study.comparisons import with_baseline
from leaklab.study.findings import can_arise
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.messages import InputError, raise_if_errors, unknown


def module_for_kind(result: Result) -> ModuleType | None:
    """The module that presents a release, wiretap or search result. None for other kinds.

    Each has the functions `verdict`, `table`, `charts` and `methods`, which take the result.
    """
    kind = result.manifest.kind
    own = kind in ("release", "wiretap", "search")
    return import_module(f"leaklab.report.charts.{kind}") if own else None


def held_metrics(result: Result) -> list[str]:
    """The metrics that the result holds."""
    return list(dict.fromkeys(metric for arm in arms_of(result) for metric in arm.summary))


def short_name(metric: str) -> str:
    return describe(metric).short or describe(metric).title


def describe_attack(name: str) -> Attack:
    """The registered `Attack` of this name, or a placeholder for a plug-in that is not loaded."""
    if name in ATTACKS:
        return ATTACKS[name]
    return Attack(
        name=name, title=name, explanation="An attack from a plug-in.", score=lambda *_: {}
    )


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


@dataclass(frozen=True, eq=False)
class Selection:
    """What to show of one result or of several.

    results: the results, with the user's names for their tables and generators.
    originals: the same results under their own names, to be saved.
    arms: the names of the arms to show, for each result. None means all.
    attack: the membership attack to draw in figures that show only one.
    attribute: the metric for the attribute inference panel.
    labels: replacements for texts in figures and tables, as {old: new}.
    """

    results: Sequence[Result]
    originals: Sequence[Result]
    arms: Sequence[Chosen]
    attack: str | None = None
    attribute: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


def select(
    results: Result | Sequence[Result],
    *,
    arms: str | Iterable[str] | None = None,
    attack: str | None = None,
    attribute: str | None = None,
    baseline: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Selection:
    """Check a user's choices, and return a `Selection`. `Result.plot` describes them.

    Raises:
        InputError: If a choice names something that the results do not have.
    """
    given = [results] if isinstance(results, Result) else results
    several = [pool_small_cells(result) for result in given]
    raise_if_errors(problem for result in several for problem in _problems(result, len(several)))
    if module_for_kind(several[0]):
        if arms or attack or attribute or baseline:
            raise InputError("Only a study or an audit has generators and attacks to choose from.")
        return Selection(several, several, [None], labels=labels or {})
    if baseline:
        several = [with_baseline(result, baseline) for result in several]
    for noun, chosen, offered in (
        ("membership attack that ran", attack, scored_attacks),
        ("attribute attack that ran", attribute, attribute_choices),
    ):
        known = dict.fromkeys(name for result in several for name in offered(result))
        raise_if_errors([unknown(noun, chosen, known)] if chosen and chosen not in known else [])
    # A table or a generator is renamed in the result itself, so that sentences use the name too.
    new, titles = _by_title(several, labels or {}), {table_title(one) for one in several}
    titles |= {arm.entry.title for result in several for arm in arms_of(result)}
    retitled = [_retitled(result, new) for result in several]
    rest = {old: text for old, text in new.items() if old not in titles}
    shown = _chosen_arms(several, arms)
    for result, names in zip(retitled, shown, strict=True):
        named = {arm.generator: arm.title for arm in arms_of(result, names)}
        if twice := [title for title in new.values() if [*named.values()].count(title) > 1]:
            raise InputError(
                f"Two generators would be called '{twice[0]}'. Give each its own name."
            )
    return Selection(retitled, several, shown, attack, attribute, rest)


def _problems(result: Result, count: int) -> Iterator[str]:
    kind, name = result.manifest.kind, result.manifest.name
    if kind not in KINDS:
        yield unknown("kind of result", kind, KINDS)
    elif module_for_kind(result):
        if count > 1:
            yield f"'{name}' is a {kind} result. Only studies and audits can be combined."
    elif not arms_of(result):
        yield f"'{name}' has no finished fold to show."


def _by_title(results: Sequence[Result], labels: Mapping[str, str]) -> dict[str, str]:
    """The new labels, with code names such as "cart" replaced by the titles that figures show."""
    titles: dict[str, str] = {}
    for arm in (arm for result in results for arm in arms_of(result)):
        titles |= {arm.name: arm.label, arm.code_label: arm.label, arm.generator: arm.entry.title}
        titles[f"{arm.generator} + {arm.defence}"] = arm.family
        if arm.real:
            titles[f"{arm.generator} (real)"] = arm.family
    return {titles.get(old, old): new for old, new in labels.items()}


def _retitled(result: Result, labels: Mapping[str, str]) -> Result:
    if not labels:
        return result
    title = labels.get(table_title(result), table_title(result))
    return result.amend(data=result.manifest.data | {"title": title, NEW_TITLES: dict(labels)})


def _chosen_arms(results: Sequence[Result], names: str | Iterable[str] | None) -> list[Chosen]:
    if names is None:
        return [None] * len(results)
    whole = {arm.name for result in results for arm in arms_of(result)}
    if isinstance(names, str):  # A plug-in's setting can put a comma or a space in an arm's name.
        names = [names] if names in whole else names.split(",")
    wanted = list(names)
    known = sorted({word for r in results for arm in arms_of(r) for word in selectors(arm)})
    words = (word for item in wanted if item not in whole for word in item.split())
    raise_if_errors(unknown("generator or setting", w, known) for w in words if w not in known)
    chosen: list[Chosen] = [matching_arms(result, wanted) for result in results]
    raise_if_errors(
        f"'{result.manifest.name}' has none of the chosen generators and settings."
        for result, arms in zip(results, chosen, strict=True)
        if not arms
    )
    raise_if_errors(
        f"No generator matches every part of '{item}'."
        for item in wanted
        if not any(matching_arms(result, [item]) for result in results)
    )
    return chosen
