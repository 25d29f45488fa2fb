"""What a result leaves open, and the one click that settles it."""

from typing import Any

import streamlit as st

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.data.folds import training_people
from leaklab.execution.results import Result
from leaklab.generators import BASELINE
from leaklab.generators.base import GENERATOR_AXES
from leaklab.report.answer import Answer
from leaklab.report.arms import ShownArm, arms_of
from leaklab.report.charts.tradeoff import tradeoff_chart
from leaklab.report.choice import best_setting
from leaklab.storage.jobs import Status
from leaklab.study.arms import as_word
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets import charts, running, state, text
from pages.widgets.frame import once

_PLAY = ":material/play_arrow:"
_ROOM = "It needs as many other people as members. On a small table, N is lowered to leave them."


def caveats(result: Result, answer: Answer, status: Status) -> None:
    """What weakens the answer, with a way to run the strongest attack if only weaker ones ran."""
    manifest, strongest = result.manifest, strongest_of(ATTACKS)
    said = " ".join([answer.text, *answer.caveats])
    warnings = [*answer.caveats, *(one for one in manifest.warnings if one not in said)]
    if not warnings:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="caveats"):
        text.remarks(warnings, ())
        offered = answer.weak_only and strongest and status.settings and not status.active
        pressed = offered and st.button("Run the strongest attack", icon=_PLAY, help=_ROOM)
    if pressed and strongest:
        changes: dict[str, Any] = {"attacks": [*manifest.settings["attacks"], strongest.name]}
        if manifest.kind == "study":
            changes["n"] = _fitting(manifest.settings["n"], manifest.data["people"])
        _start(status, changes, attack=strongest.name)


def _fitting(counts: list[int], people: int) -> list[int]:
    """The attacker needs as many other people as there are members."""
    return [min(n, training_people(people) // 2) for n in counts]


def tradeoff(result: Result, status: Status, **looks: Any) -> None:
    """Utility against leakage for every arm, the setting to use, and a check of that choice."""
    chart = once(tradeoff_chart, result, **looks)
    if chart is None:
        text.notice("The trade-off needs two arms or more, a label, and a membership attack.")
        return
    charts.show(chart, height=380)
    best = once(best_setting, result)
    text.strong(best.text)
    with st.container(horizontal=True, vertical_alignment="center"):
        text.small(best.caveat)
        offered = best.arm and status.settings and not status.active
        pressed = offered and st.button("Confirm with a new seed", icon=_PLAY)
    if pressed and best.arm:
        _start(status, _alone(Study(**status.settings or {}), arms_of(result, [best.arm])[0]))


def _alone(study: Study, arm: ShownArm) -> dict[str, Any]:
    """The changes that leave one arm and its baseline, on a seed that chose nothing."""
    own = {
        name: next(value for value in values if as_word(value) == as_word(chosen))
        for name, values in study.swept_settings(arm.generator).items()
        if (chosen := arm.settings.get(f"{arm.generator}.{name}")) is not None
    }
    return {
        **{
            name: arm.settings[name] for name in ("n", "m", *GENERATOR_AXES) if name in arm.settings
        },
        "generators": [BASELINE.name, arm.generator],
        "targets": arm.settings["target"],
        "defences": arm.defence,
        "options": {arm.generator: study.options.get(arm.generator, {}) | own},
        "seed": max(study.seeds) + 1,
    }


def _start(status: Status, changes: dict[str, Any], **view: str) -> None:
    try:
        name = running.submit(running.work_of(status).replace(**changes))
    except InputError as error:
        text.problems(error)
        return
    for choice, value in view.items():
        state.current().set(choice, value)
    running.show(name, keep=view)
