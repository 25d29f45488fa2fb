"""Attacks: what each attack sees, and whom it picks out."""

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report import tables
from leaklab.report.charts import attacks
from leaklab.report.measures import scored_attacks, sharpest_attack
from leaklab.report.sentences import copies_verdict
from pages.widgets import arms, charts, controls, opened, people, text
from pages.widgets.frame import once


def membership(result: Result, chosen: list[str]) -> None:
    text.table(once(tables.leaks_table, result, chosen))
    charts.show(once(attacks.roc_chart, result, chosen))
    charts.show(once(attacks.rates_chart, result, chosen))
    text.table(once(tables.attacks_table, result, chosen))
    text.table(once(tables.rates_table, result, chosen))


def exposed(result: Result, chosen: list[str]) -> None:
    attack = arms.choose_attack(result, chosen, once(sharpest_attack, result, chosen))
    assert attack
    charts.show(once(attacks.exposure_chart, result, attack, chosen))
    with st.expander("The counts"):
        text.table(once(tables.exposure_table, result, attack, chosen))
    st.subheader("The most exposed records", anchor=False)
    people.exposed(result, shown.status, chosen, attack)


opened.follow()
shown = opened.open_result("Attacks", "census-generators", opened.STUDIES)
if result := shown.result:
    opened.alerts(result)
    chosen = arms.choose_arms(result)
    view = controls.tabs(["ROC and rates", "Losses", "Who is exposed", "Exact copies", "Attribute"])
    if view == "Attribute":
        guesses = once(attacks.guesses_chart, result, chosen)
        groups = once(tables.groups_table, result, chosen)
        charts.show(guesses)
        text.table(groups)
        if not guesses and groups.empty:
            text.notice("Attribute inference was not measured here.")
    elif view == "Exact copies":
        text.say(once(copies_verdict, result, chosen))
        charts.show(once(attacks.copies_chart, result, chosen))
    elif not scored_attacks(result, chosen):
        text.notice("No membership attack has been scored here. Choose one on Compare.")
    elif view == "Losses":
        chart = once(attacks.loss_chart, result, chosen)
        charts.show(chart) if chart else text.notice("The loss attack did not run here.")
    elif view == "Who is exposed":
        exposed(result, chosen)
    else:
        membership(result, chosen)
    text.footnotes(result.manifest.notes)
else:
    opened.nothing_yet(shown.status)
