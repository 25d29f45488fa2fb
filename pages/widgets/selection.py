"""Widgets that choose which part of a result to show: generators, settings, attacks, baseline."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.report import selection
from leaklab.report.arms import (
    arm_groups,
    arms_of,
    baselines,
    choice_text,
    group_labels,
    main_group,
    matching_arms,
)
from leaklab.study.arms import as_word, describe_choice
from leaklab.study.comparisons import with_baseline
from pages.widgets import controls, state
from pages.widgets.backend import cached

BASELINE_HELP = (
    "The generator that the others are tested against. You can choose any, and nothing is run "
    "again."
)
_ONLY = "only."
"""The prefix of the query parameters that filter a result by a setting, as in `only.epochs`."""
_MAX_BUTTONS = 60  # If the labels have more characters in total, a menu replaces the buttons.


def bar() -> Any:
    """Create the horizontal container for a page's tabs and the menus beside them."""
    return st.container(horizontal=True, vertical_alignment="center", key="views")


def compact(icon: str, width: int) -> dict[str, Any]:
    """The widget arguments for a small menu that shares a line with tabs."""
    return {"label_visibility": "collapsed", "icon": f":material/{icon}:", "width": width}


def choose_group(
    result: Result, name: str = "setting", label: str = "Setting", **kwargs: Any
) -> list[str]:
    """Let the visitor pick one combination of N, M and target, and return its arms' names."""
    groups, labels = cached(arm_groups, result), cached(group_labels, result)
    ids = {group: arms[0].partition(" ")[2].replace(" ", ",") for group, arms in groups.items()}
    default = cached(main_group, result)
    if len(groups) < 2:
        return list(groups.get(default, []))
    options = {ids[group]: labels[group] for group in groups}
    many = sum(map(len, options.values())) > _MAX_BUTTONS
    kwargs = ({"kind": "menu", "width": 300} if many else {"kind": "buttons"}) | kwargs
    chosen = controls.pick(label, name, options, ids[default], **kwargs)
    return next(list(arms) for group, arms in groups.items() if ids[group] == chosen)


def filtered_arms(result: Result, generators: Sequence[str] = ()) -> list[str] | None:
    """The arms that pass the visitor's filters, or None for all.

    `generators` is the default filter, used until the visitor chooses generators.
    """
    page = state.current()
    wanted = page.get_all("arms", generators) + [
        f"{name.removeprefix(_ONLY)}={word}"
        for name in page.choices
        if name.startswith(_ONLY)
        for word in page.get_all(name)
    ]
    if not wanted or "summary" not in result.frames:
        return None
    return cached(matching_arms, result, wanted) or None


def filter_arms(result: Result, among: Sequence[str] | None = None, most: int = 0) -> list[str]:
    """Draw a menu that filters the arms by generator and setting, and return the names kept.

    With more generators than `most`, it starts with only the first few and one control.
    """
    shown = cached(arms_of, result, among)
    titles = {arm.generator: arm.entry.title for arm in shown}
    first = []
    if 0 < most < len(titles):
        control = [arm.generator for arm in shown if arm.entry.role == "control"][:1]
        first = [*list(titles)[: most - 2], *control]
    settings: dict[str, dict[str, str]] = {}
    for arm in shown:
        for key in arm.details:
            value = arm.settings[key]
            settings.setdefault(key, {})[as_word(value)] = choice_text(key, value)
        if any(other.defended for other in shown):
            said = arm.family.partition(" + ")[2] or "No defence"
            settings.setdefault("defence", {})[arm.defence] = said
    kept = filtered_arms(result, first)
    names = [arm.name for arm in shown if arm.name in (kept or ())] or [arm.name for arm in shown]
    if len(shown) > 2:
        count = "all" if len(names) == len(shown) else f"{len(names)} of {len(shown)}"
        with st.popover(f"Show {count}", icon=":material/filter_list:", key="narrow"):
            controls.several("Only these generators", "arms", titles, first, kind="buttons")
            for key, values in settings.items():
                label = f"Only these settings: {describe_choice(key).title}"
                controls.several(label, _ONLY + key, values, kind="buttons")
    return names


def choose_arm(result: Result, arms: list[str], **kwargs: Any) -> str:
    """Let the visitor pick one of `arms`. The default is a generator, a plug-in if possible."""
    shown = cached(arms_of, result, arms)
    default = min(shown, key=lambda arm: (arm.entry.role != "generator", not arm.entry.plug_in))
    labels = {arm.name: arm.label for arm in shown}
    return controls.pick("Generator", "arm", labels, default.name, **kwargs)


def choose_attack(result: Result, arms: list[str], **kwargs: Any) -> str | None:
    """Let the visitor pick a membership attack that ran, and return it, or None if none did.

    The menu starts on the attack that picks out the most members.
    """
    scored = cached(selection.scored_attacks, result, arms)
    if len(scored) < 2:
        return next(iter(scored), None)
    titles = {name: selection.attack_title(name) for name in scored}
    default = cached(selection.sharpest_attack, result, arms)
    explained = controls.entries_help(map(selection.describe_attack, scored))
    return controls.pick("Attack", "attack", titles, default, help=explained, **kwargs)


def choose_panels(result: Result, added: Sequence[str] = ()) -> list[str]:
    """Let the visitor add attacks, and return the metrics that get a panel.

    These are the original study's four, and one for each added attack. `added` are the attacks that
    start selected. The tuned attribute attack always has a panel, so the one on offer is the
    original study's version.
    """
    four = cached(selection.panel_metrics, result)
    membership = cached(selection.scored_attacks, result)
    further = {name: selection.membership_metric(result, name) for name in membership}
    further |= {metric: metric for metric in cached(selection.attribute_choices, result)}
    titles = {
        name: selection.attack_title(name) if name in membership else "The original's AIA attack"
        for name, metric in further.items()
        if metric not in four
    }
    chosen = []
    if titles:
        with st.popover("Add an attack", icon=":material/target:"):
            about = controls.entries_help(map(selection.describe_attack, titles))
            label = "Each attack that you add gets its own panel"
            chosen = controls.several(label, "attack", titles, added, kind="buttons", help=about)
    metrics = [*four, *(further[name] for name in chosen)]
    return sorted(metrics, key=lambda metric: describe(metric).threat == "attribute")


def choose_fit() -> bool:
    why = (
        "On: zoom the axes to the scores. Off: the axes include the chance level, and stay still "
        "as you drag the sliders."
    )
    return controls.toggle("Fit axes", "fit", True, help=why)


def choose_baseline(result: Result, arms: list[str], width: int) -> Result:
    """Let the visitor pick a baseline arm, and return the result tested against it."""
    shown = cached(arms_of, result, arms)
    if result.manifest.kind != "study" or len(shown) < 2:
        return result
    matching = (arm for arm in cached(arms_of, result) if arm.shared == shown[0].shared)
    real = next((arm.name for arm in matching if arm.real), "")
    options = {real: "Against real data"} if real else {}
    options |= {arm.name: f"Against {arm.prose_name()}" for arm in shown}
    # If the baseline was chosen at another N or M, select the matching arm at this one.
    now = {arm.name for arm in baselines(against_baseline(result))}
    default = next((name for name in options if name in now), real)
    if state.current().get("baseline", default) != default:
        state.current().set("baseline", default)
    controls.pick(
        "Baseline", "baseline", options, real, help=BASELINE_HELP, **compact("balance", width)
    )
    return against_baseline(result)


def against_baseline(result: Result) -> Result:
    """The result tested against the baseline that the URL names, if it has that arm."""
    chosen = state.current().get("baseline")
    if result.manifest.kind != "study" or not chosen:
        return result
    known = any(arm.name == chosen and not arm.real for arm in cached(arms_of, result))
    return cached(with_baseline, result, chosen) if known else result
