"""Draws a result's headline answer, its report sections, and buttons for follow-up runs.

The wording and the verdicts all come from `leaklab.report`. Nothing is decided here. An arm is one
generator with one combination of settings.
"""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.data.folds import training_people
from leaklab.data.spec import ROLES
from leaklab.execution.results import Result
from leaklab.generators import BASELINE
from leaklab.generators.base import GENERATOR_AXES
from leaklab.report import outline
from leaklab.report.answer import Answer, Tile, answer, tiles_of
from leaklab.report.arms import Chosen, ShownArm, arms_of, baseline_name
from leaklab.report.choice import Choice
from leaklab.report.sections import Section
from leaklab.report.words import ABSENT, paragraph
from leaklab.storage.jobs import Status
from leaklab.storage.migrations import outdated_warning
from leaklab.study.arms import as_word
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets import charts, frame, running, text
from pages.widgets.frame import once

_MAX_LINES = 4  # With more generators, a tile gives the range of their scores.
_ROOM = (
    "This attack needs as many non-members as members. On a small table, the number of members (N) "
    "is lowered so that enough people are left over."
)


def show(result: Result, status: Status, arms: Chosen = None) -> None:
    """Draw an audit's verdict or a study's three score tiles, then caveats and next steps."""
    found = once(answer, result, arms)
    if found.verdict:
        text.verdict(found.verdict, found.text, found.advice)
    elif found.tiles:
        st.html(f'<div class="lab-picture">{once(tiles, result, arms)}</div>')
    else:
        text.notice(found.text)
    warnings, strongest, leaks = caveats(result, found), strongest_of(ATTACKS), found.tone == "leak"
    if not (warnings or leaks):
        return
    with st.container(horizontal=True, vertical_alignment="center", key="caveats"):
        text.remarks(warnings, ())
        offered = found.weak_only and status.settings and not status.active
        pressed = offered and st.button("Run the strongest attack", icon=running.PLAY, help=_ROOM)
        if leaks:
            st.page_link(
                frame.path("search"),
                label="Next step: make a table that passes an audit",
                icon=":material/arrow_forward:",
                query_params=_search_address(result.manifest.settings),
            )
    if pressed and strongest:
        settings = status.settings or {}
        changes: dict[str, Any] = {"attacks": [*settings["attacks"], strongest.name]}
        if status.kind == "study":
            most = training_people(result.manifest.data["people"]) // 2
            changes["n"] = [min(n, most) for n in settings["n"]]
        _start(status, changes)


def _search_address(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The query parameters that open the search page on this table.

    They keep the columns' roles, so that no dropped column is released and no person's rows are
    split up.
    """
    roles = (name for name in ROLES if name != "domains")  # An address cannot hold domains.
    kept = {f"search.{name}": settings[name] for name in roles if settings.get(name)}
    return {"data": settings["data"], **kept}


def caveats(result: Result, found: Answer) -> list[str]:
    """The answer's caveats, less the one on being outdated, which the page's heading gives."""
    outdated = outdated_warning(result.manifest, "This result")
    return [caveat for caveat in found.caveats if caveat != outdated]


def tiles(result: Result, arms: Chosen, absent: Sequence[str] = (), question: str = "") -> str:
    """HTML for the utility, membership and attribute tiles: the baseline's score, then the others'.

    `absent` names generators that have no scores, and `question` goes before the first sentence.
    """
    found, shown = answer(result, arms), arms_of(result, arms)
    subjects = [arm for arm in shown if arm.findings.baseline] or shown
    lines = {found.subject: list(found.tiles)}
    if len(subjects) <= _MAX_LINES:
        lines = {named(arm): tiles_of(result, [arm.name]) for arm in subjects}
    cards = (
        _tile({name: own[k] for name, own in lines.items()}, baseline_name(result), absent)
        for k in range(len(found.tiles))
    )
    lead = f'<p class="lab-lead" role="status">{text.worded(paragraph(question, found.lead))}</p>'
    return f'{lead}<div class="lab-tiles">{"".join(cards)}</div>'


def named(arm: ShownArm) -> str:
    """An arm's label, which states its epochs even where no other arm has any."""
    epochs = arm.settings.get("epochs") if "epochs" not in arm.details else None
    return f"{arm.label}, {epochs} epoch{'s' * (epochs != 1)}" if epochs else arm.label


def _tile(lines: Mapping[str, Tile], baseline: str, absent: Sequence[str]) -> str:
    first = next(iter(lines.values()))
    rows = [(str(one.tone), one.after, name, one.meaning, one.most) for name, one in lines.items()]
    rows += [("absent", "?", name, "not computed", "") for name in absent]
    after = "".join(
        f'<p class="{tone}"><b>{escape(figure)}</b><span><small>{escape(name)}</small>'
        f"{escape(meaning)}{f'<small>Most with {escape(most)}</small>' if most else ''}</span></p>"
        for tone, figure, name, meaning, most in rows
    )
    before = f"<p><b>{escape(first.before)}</b><small>{escape(baseline)}</small></p><i>→</i>"
    units = " or ".join(dict.fromkeys(one.unit for one in lines.values() if one.unit))
    units += "; 0.5 is guessing" * (first.topic == "membership" and bool(units))
    ranges = ' class="ranges"' * (len(rows) == 1 and first.after != ABSENT and "–" in first.after)
    return (
        f'<section class="lab-tile" aria-label="{first.title}: the answer"><p class="lab-title">'
        f"<b>{first.title}</b> <small>{escape(units)}</small></p>"
        f"<div>{before if first.before else ''}<div{ranges}>{after}</div></div></section>"
    )


def section(result: Result, key: str, arms: Chosen = None, attack: str | None = None) -> Section:
    """Return one section of the result's report, cached for all visitors."""
    return once(outline.section, result, key, arms, attack)


def show_section(part: Section, *, titled: bool = True, width: int = charts.WIDTH) -> None:
    """Draw a section's sentences, figures and tables. An empty section draws nothing."""
    if part and titled:
        st.subheader(text.literal(part.title), anchor=False)
    for sentence in part.sentences:
        text.say(sentence)
    for chart in part.charts:
        charts.show(chart, width=width)
    for table in part.tables:
        text.small(table.caption)
        text.table(table.cells)


def show_tables(part: Section, opened: str) -> None:
    """Draw each of a section's tables in an expander. Only the one named `opened` starts open."""
    for table in part.tables:
        with st.expander(text.literal(table.caption), table.name == opened):
            text.table(table.cells)


def original_card(result: Result, arms: Chosen) -> None:
    """If the study repeats the original one, draw the published scores beside this study's."""
    if part := section(result, "original", arms):
        with st.container(key="original"):
            show_section(part)


def show_choice(result: Result, status: Status, choice: Choice, *, confirm: bool = True) -> None:
    """Draw a recommended setting. With `confirm`, add a button that reruns it on a new seed."""
    with st.container(border=True, gap="xsmall", height="stretch"):
        text.strong(choice.question)
        text.say(choice.text)
        if choice.caveat:
            text.small(choice.caveat)
        offered = confirm and status.settings and not status.active
        if offered and choice.arm and st.button("Confirm with a new seed", icon=running.PLAY):
            study = Study(**status.settings or {})
            _start(status, _alone(study, arms_of(result, [choice.arm])[0]))


def _alone(study: Study, arm: ShownArm) -> dict[str, Any]:
    """The settings that run only this arm and its baseline, on a seed that has not been used."""
    options = {}
    for entry in study.options.keys() & {arm.generator, arm.settings["target"], *study.attacks}:
        chosen = {
            name: next(value for value in values if as_word(value) == as_word(own))
            for name, values in study.swept_settings(entry).items()
            if (own := arm.settings.get(f"{entry}.{name}")) is not None
        }
        options[entry] = study.options[entry] | chosen
    return {
        **{key: arm.settings[key] for key in ("n", "m", *GENERATOR_AXES) if key in arm.settings},
        "generators": [BASELINE.name, arm.generator],
        "targets": arm.settings["target"],
        "defences": arm.defence,
        "options": options,
        "seed": max(study.seeds) + 1,
    }


def _start(status: Status, changes: dict[str, Any]) -> None:
    try:
        running.show(running.submit(running.work_of(status).replace(**changes)))
    except InputError as error:
        text.problems(error)
