"""An audit's result on Compare: the verdict, what to do about it, and then the evidence."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from leaklab.audit.settings import Audit
from leaklab.execution.results import Result
from leaklab.report import audit_text
from leaklab.report.answer import answer
from leaklab.report.arms import arms_of
from leaklab.report.charts import audit
from leaklab.report.measures import strongest_attack
from leaklab.storage.jobs import Status
from pages.widgets import (
    arms,
    charts,
    controls,
    downloads,
    follow_up,
    numbers,
    panels,
    people,
    text,
    uploads,
)
from pages.widgets.frame import once

_VIEWS = ["Evidence", "Three risks", "What leaks", "Most exposed", "Panels", "Numbers", "Files"]


def show(result: Result, status: Status) -> None:
    verdict = result.verdict
    if verdict:
        text.verdict(verdict["verdict"], verdict["reason"], verdict["advice"])
    elif status.active:
        text.notice("The verdict comes once every attack has finished. What follows is partial.")
    else:
        panels.show_answer(result)
    if verdict or not status.active:
        follow_up.caveats(result, once(answer, result), status)
    with (bar := st.container(horizontal=True, vertical_alignment="center", key="views")):
        view = controls.tabs(_VIEWS if verdict else _VIEWS[-3:])
        if verdict and view != "Panels":
            _ethics_button(result)
    if verdict and view == "Evidence":
        _evidence(result, verdict)
    elif view == "Three risks":
        _risks(result)
    elif view == "What leaks":
        text.say(audit_text.carriers_sentence(result))
        charts.show(once(audit.carriers_chart, result))
        text.table(audit_text.carriers_table(result))
    elif view == "Most exposed":
        people.exposed(result, status, [arm.name for arm in arms_of(result) if not arm.real])
    elif view == "Panels":
        with bar:
            default = once(strongest_attack, result)
            attack = arms.choose_attack(result, None, default, **arms.compact("target"))
            if chart := panels.chart_of(result, None, attack):
                downloads.figure_button(chart)
        panels.show_panels(result, None, attack)
        numbers.explain(result, None, attack)
    elif view == "Numbers":
        numbers.show(result, None)
        numbers.links(status.id)
    else:
        text.table(audit_text.files_table(result))
        text.small(uploads.where())
        text.points("Notes", result.manifest.notes)


def _evidence(result: Result, verdict: Mapping[str, Any]) -> None:
    curve = once(audit.detection_chart, result)
    left, right = charts.grid("evidence", 2) if curve else (st.container(), st.container())
    with left:
        text.points("Evidence", verdict["evidence"])
        text.points("Fidelity", audit_text.fidelity_sentences(result))
    with right:
        charts.show(curve, width=charts.WIDTH // 2, height=250)
    text.points("Not tested", verdict["not_tested"])
    limits = verdict["tolerances"].items()
    text.small(". ".join(f"{Audit.model_fields[name].title}: {v:g}" for name, v in limits) + ".")


def _risks(result: Result) -> None:
    text.points("What regulators ask about", audit_text.risks_sentences(result))
    charts.show(once(audit.risks_chart, result))
    text.table(audit_text.risks_table(result))
    if chart := once(audit.attribute_chart, result):
        st.subheader("The sensitive attribute", anchor=False)
        text.say(audit_text.attribute_sentence(result))
        charts.show(chart, width=charts.WIDTH // 2)


def _ethics_button(result: Result) -> None:
    from leaklab.report.export.html import ETHICS_PAGE, ethics_page

    why = "The verdict, the three risks, the files and what was not tested, on one printed page."
    if st.button("Page for an ethics board", icon=downloads.ICON, help=why):
        downloads.deliver(ethics_page(result).encode(), ETHICS_PAGE, "text/html")
