"""Choosing what of a result to look at: a setting, some arms, an attack, a baseline."""

from typing import Any

from leaklab.attacks import ATTACKS, ORIGINAL, strongest_of
from leaklab.execution.results import Result
from leaklab.report import measures
from leaklab.report.arms import ShownArm, arm_groups, arms_of, baselines, group_labels, main_group
from leaklab.storage.jobs import Status
from leaklab.study.comparisons import with_baseline
from pages.widgets import controls, state
from pages.widgets.fields import meanings
from pages.widgets.frame import once

BASELINE_HELP = "What each p-value compares with. Any arm will do, and nothing is run again."
_MAX_AT_ONCE = 5
_MAX_BUTTONS = 60  # Characters; beyond them a menu takes the place of a row of buttons.


def compact(icon: str, width: int = 190) -> dict[str, Any]:
    """The looks of a menu that shares a line with tabs."""
    return {"label_visibility": "collapsed", "icon": f":material/{icon}:", "width": width}


def asked_for(result: Result, status: Status) -> str | None:
    """The attack that the user added to the original study's, if any. An example has none."""
    asked = () if status.example else result.manifest.settings.get("attacks", ())
    added = [name for name in asked if name not in ORIGINAL]
    return strongest.name if (strongest := strongest_of(added)) else next(reversed(added), None)


def choose_group(result: Result, name: str = "setting", **looks: Any) -> list[str]:
    """The arms of one N, M and target, with a choice if the result has several."""
    groups, labels = once(arm_groups, result), once(group_labels, result)
    ids = {group: arms[0].partition(" ")[2].replace(" ", ",") for group, arms in groups.items()}
    default = once(main_group, result)
    if len(groups) < 2:
        return list(groups.get(default, []))
    options = {ids[group]: labels[group] for group in groups}
    few = sum(map(len, options.values())) <= _MAX_BUTTONS
    about: dict[str, Any] = {"label": "Setting", "kind": "buttons"}
    if not few:
        about |= {"kind": "menu", "width": 300}
    chosen = controls.pick(name=name, options=options, default=ids[default], **about | looks)
    return next(list(arms) for group, arms in groups.items() if ids[group] == chosen)


def choose_arms(result: Result) -> list[str]:
    """Like `choose_group`, and then a few of its arms if it has many."""
    shown = once(arms_of, result, choose_group(result))
    labels = {arm.name: arm.label for arm in shown}
    if len(labels) <= _MAX_AT_ONCE:
        return list(labels)
    controls_only = [arm.name for arm in shown if arm.entry.role == "control"]
    first = [*list(labels)[: _MAX_AT_ONCE - 2], *controls_only[:1]]
    return controls.several("Arms", "arms", labels, first, placeholder="All") or list(labels)


def choose_arm(result: Result, arms: list[str], **looks: Any) -> str:
    """One of `arms`. It starts on the user's own generator, not on real data or a control."""
    shown = once(arms_of, result, arms)
    default = min(shown, key=lambda arm: (arm.entry.role != "generator", not arm.entry.plug_in))
    labels = {arm.name: arm.label for arm in shown}
    looks.setdefault("width", 320)
    return controls.pick("Generator", "arm", labels, default.name, **looks)


def choose_attack(
    result: Result, arms: list[str] | None, default: str | None = None, **looks: Any
) -> str | None:
    """One of the membership attacks that ran.

    It starts on `default`, or else on the original study's.
    """
    scored = once(measures.scored_attacks, result, arms)
    if len(scored) < 2:
        return next(iter(scored), None)
    titles = {name: measures.attack_title(name) for name in scored}
    default = next((name for name in (default, *ORIGINAL) if name in scored), scored[0])
    about: dict[str, Any] = {"help": meanings(ATTACKS[name] for name in scored), "width": 240}
    return controls.pick("Attack", "attack", titles, default, **about | looks)


def choose_baseline(result: Result, arms: list[str], **looks: Any) -> Result:
    """The result, with its tests against the chosen arm. Nothing is computed again but those."""
    shown = once(arms_of, result, arms)
    if result.manifest.kind != "study" or len(shown) < 2:
        return result
    options = {arm.name: f"Against {arm.said()}" for arm in shown}
    real = next((arm.name for arm in shown if arm.real), None)
    about: dict[str, Any] = {"help": BASELINE_HELP, "width": 240}
    # A baseline chosen at another N or M stands for the like arm here.
    now = {arm.name for arm in baselines(against_baseline(result))}
    default = next((name for name in options if name in now), real)
    if state.current().get("baseline", default or "") != default:
        state.current().set("baseline", default)
    controls.pick("Baseline", "baseline", options, real, **about | looks)
    return against_baseline(result)


def against_baseline(result: Result) -> Result:
    chosen = state.current().get("baseline")
    known = result.manifest.kind == "study" and chosen in _by_name(result)
    if not known or _by_name(result)[chosen].real:
        return result
    return once(with_baseline, result, chosen)


def _by_name(result: Result) -> dict[str, ShownArm]:
    return {arm.name: arm for arm in once(arms_of, result)}
