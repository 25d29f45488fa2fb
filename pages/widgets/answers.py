"""Draws a result's headline answer, its report sections, and buttons for follow-up runs.

The wording and the verdicts all come from `leaklab.report`. Nothing is decided here.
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
from leaklab.report.sweeps import Choice
from leaklab.report.words import ABSENT, paragraph
from leaklab.storage.jobs import Status
from leaklab.study.arms import as_word
from leaklab.study.settings import Study
from leaklab.study.versions import outdated_warning
from leaklab.utils.settings import Settings
from pages.widgets import charts, running, state, text
from pages.widgets.backend import cached

_MAX_LINES = 4  # With more generators, a tile gives the range of their scores.
_STRONGEST_HELP = (
    "This attack needs as many non-members as members. On a small table, the number of members (N) "
    "is lowered so that enough people are left over."
)


def show(result: Result, status: Status, arms: Chosen = None) -> None:
    """Draw an audit's verdict or a study's three score tiles, then caveats and next steps."""
    found = cached(answer, result, arms)
    if found.verdict:
        text.verdict(found.verdict, found.text, found.advice)
    elif found.tiles:
        st.html(f'<div class="lab-picture">{cached(tiles, result, arms)}</div>')
    else:
        text.notice(found.text)
    warnings, leaks = caveats(result, found), found.tone == "leak"
    if not (warnings or leaks):
        return
    with st.container(horizontal=True, vertical_alignment="center", key="caveats"):
        text.warnings(warnings)
        label = "Run the strongest attack"
        pressed = found.weak_only and _rerun_button(status, label, _STRONGEST_HELP)
        if leaks:
            st.page_link(
                state.path("search"),
                label="Next step: make a table that passes an audit",
                icon=":material/arrow_forward:",
                query_params=_search_parameters(result.manifest.settings),
            )
    if pressed:
        with text.showing_problems():
            running.start(_with_strongest_attack(running.work_of(status), result))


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
        lines = {_label(arm): tiles_of(result, [arm.name]) for arm in subjects}
    cards = (
        _tile({name: own[k] for name, own in lines.items()}, baseline_name(result), absent)
        for k in range(len(found.tiles))
    )
    lead = f'<p class="lab-lead" role="status">{text.as_html(paragraph(question, found.lead))}</p>'
    return f'{lead}<div class="lab-tiles">{"".join(cards)}</div>'


def _label(arm: ShownArm) -> str:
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


def sections(result: Result, keys: Sequence[str], arms: Chosen = None) -> list[outline.Section]:
    """Those of the report's sections that are not empty."""
    return list(filter(None, (cached(outline.section, result, key, arms) for key in keys)))


def show_sections(
    result: Result, keys: Sequence[str], arms: Chosen = None, *, first_title: bool = True
) -> None:
    parts = sections(result, keys, arms)
    for part in parts:
        titled = [panel.title for chart in part.charts for panel in chart.panels] == [part.title]
        if (first_title or part is not parts[0]) and (part.sentences or not titled):
            st.subheader(text.literal(part.title), anchor=False)
        for sentence in part.sentences:
            text.say(sentence)
        for chart in part.charts:
            charts.show(chart)
        for table in part.tables:
            text.small(table.caption)
            text.table(table.cells)


def show_tables(result: Result, key: str, arms: Chosen, opened: str) -> None:
    """Draw each of a section's tables in an expander. Only the one named `opened` starts open."""
    for table in cached(outline.section, result, key, arms).tables:
        with st.expander(text.literal(table.caption), table.name == opened):
            text.table(table.cells)


def original_card(result: Result, arms: Chosen) -> None:
    """If the study repeats the original one, draw the published scores beside this study's."""
    if sections(result, ["original"], arms):
        with st.container(key="original"):
            show_sections(result, ["original"], arms)


def show_choice(result: Result, status: Status, choice: Choice, *, confirm: bool = True) -> None:
    """Draw a recommended setting. With `confirm`, add a button that reruns it on a new seed."""
    with st.container(border=True, gap="xsmall", height="stretch"):
        text.strong(choice.question)
        text.say(choice.text)
        if choice.caveat:
            text.small(choice.caveat)
        if confirm and choice.arm and _rerun_button(status, "Confirm with a new seed"):
            with text.showing_problems():
                study = Study(**status.settings or {})
                running.start(_on_new_seed(study, arms_of(result, [choice.arm])[0]))


def _rerun_button(status: Status, label: str, why: str | None = None) -> bool:
    """Draw a button, unless the result's settings are unknown or it is still running."""
    possible = bool(status.settings) and not status.active
    return possible and st.button(label, icon=running.PLAY, help=why)


def _search_parameters(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The query parameters that open the search page on this table.

    They keep the columns' roles, so that no dropped column is released and no person's rows are
    split up.
    """
    roles = (name for name in ROLES if name != "domains")  # A URL cannot hold domains.
    kept = {f"search.{name}": settings[name] for name in roles if settings.get(name)}
    return {"data": settings["data"], **kept}


def _with_strongest_attack(work: Any, result: Result) -> Settings:
    """The same study or audit with the strongest attack added, and N lowered to suit it."""
    strongest = strongest_of(ATTACKS)
    assert strongest
    changes: dict[str, Any] = {"attacks": [*work.attacks, strongest.name]}
    if isinstance(work, Study):
        most = training_people(result.manifest.data["people"]) // 2
        changes["n"] = [min(n, most) for n in work.n]
    return work.replace(**changes)


def _on_new_seed(study: Study, arm: ShownArm) -> Study:
    """The study of only this arm and its baseline, on a seed that has not been used."""
    options = {}
    for entry in study.options.keys() & {arm.generator, arm.settings["target"], *study.attacks}:
        chosen = {
            name: next(value for value in values if as_word(value) == as_word(own))
            for name, values in study.swept_settings(entry).items()
            if (own := arm.settings.get(f"{entry}.{name}")) is not None
        }
        options[entry] = study.options[entry] | chosen
    return study.replace(
        **{key: arm.settings[key] for key in ("n", "m", *GENERATOR_AXES) if key in arm.settings},
        name="",
        generators=[BASELINE.name, arm.generator],
        targets=arm.settings["target"],
        defences=arm.defence,
        options=options,
        seed=max(study.seeds) + 1,
    )
