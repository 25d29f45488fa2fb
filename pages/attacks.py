"""Attacks: what each attack sees, and whom it picks out."""

import streamlit as st

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.report import tables
from leaklab.report.charts import attacks
from leaklab.report.measures import scored_attacks, sharpest_attack
from leaklab.report.sentences import copies_verdict
from pages.widgets import answers, charts, controls, opened, records, selection, text
from pages.widgets.frame import once

_MAX_GENERATORS = 5  # More curves than this cannot be told apart.


def membership(result: Result, arms: list[str]) -> None:
    charts.show(once(attacks.roc_chart, result, arms))
    answers.show_section(answers.section(result, "findings", arms))
    charts.show(once(attacks.rates_chart, result, arms))
    answers.show_tables(answers.section(result, "attacks", arms), "attacks")
    ran = (ATTACKS[name] for name in scored_attacks(result, arms) if name in ATTACKS)
    text.small(" ".join(dict.fromkeys(attack.caveat for attack in ran if attack.caveat)))


def exposed(result: Result, arms: list[str]) -> None:
    with bar:
        default = once(sharpest_attack, result, arms)
        attack = selection.choose_attack(result, arms, default, **selection.compact("target", 220))
    assert attack
    charts.show(once(attacks.exposure_chart, result, attack, arms))
    with st.expander("The counts"):
        text.table(once(tables.exposure_table, result, attack, arms))
    records.exposed(result, shown.status, arms, attack)


opened.follow()
shown = opened.open_result("Attacks", "census-generators", opened.STUDIES)
if result := shown.result:
    opened.alerts(result)
    with (bar := selection.bar()):
        view = controls.tabs(
            ["ROC and rates", "Losses", "Who is exposed", "Exact copies", "Attribute"]
        )
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 260))
        arms = selection.narrow(result, group, _MAX_GENERATORS)
    if view == "Attribute":
        guesses = once(attacks.guesses_chart, result, arms)
        groups = once(tables.groups_table, result, arms)
        charts.show(guesses)
        text.table(groups)
        if not guesses and groups.empty:
            text.notice("Attribute inference was not measured here.")
    elif view == "Exact copies":
        charts.show(once(attacks.copies_chart, result, arms))
        text.say(once(copies_verdict, result, arms))
    elif not scored_attacks(result, arms):
        text.notice("This result has no membership attack scores. Add one on the Compare page.")
    elif view == "Losses":
        chart = once(attacks.loss_chart, result, arms)
        charts.show(chart) if chart else text.notice("The loss attack did not run here.")
    elif view == "Who is exposed":
        exposed(result, arms)
    else:
        membership(result, arms)
    text.footnotes(result.manifest.notes)
