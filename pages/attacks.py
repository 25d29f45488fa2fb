"""Attacks: what each attack sees, and whom it picks out."""

import streamlit as st

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.report import tables
from leaklab.report.charts import attacks
from leaklab.report.selection import scored_attacks
from leaklab.report.sentences import copies_verdict
from pages.widgets import answers, charts, controls, opened, result_view, selection, text
from pages.widgets.backend import cached

_MAX_GENERATORS = 5  # More curves than this cannot be told apart.


def membership(result: Result, arms: list[str]) -> None:
    charts.show(cached(attacks.roc_chart, result, arms))
    answers.show_sections(result, ["findings"], arms)
    charts.show(cached(attacks.rates_chart, result, arms))
    answers.show_tables(result, "attacks", arms, opened="attacks")
    ran = (ATTACKS[name] for name in scored_attacks(result, arms) if name in ATTACKS)
    text.small(" ".join(dict.fromkeys(attack.caveat for attack in ran if attack.caveat)))


def exposed(result: Result, arms: list[str]) -> None:
    with bar:
        attack = selection.choose_attack(result, arms, **selection.compact("target", 220))
    assert attack
    charts.show(cached(attacks.exposure_chart, result, attack, arms))
    with st.expander("The counts"):
        text.table(cached(tables.exposure_table, result, attack, arms))
    result_view.exposed_records(result, shown.status, arms, attack)


opened.keep_latest_open()
shown = opened.open_result("Attacks", "census-generators", opened.STUDIES)
if result := shown.result:
    opened.alerts(result)
    with (bar := selection.bar()):
        view = controls.tabs(
            ["ROC and rates", "Losses", "Who is exposed", "Exact copies", "Attribute"]
        )
        group = selection.choose_group(result, kind="menu", **selection.compact("groups", 260))
        arms = selection.filter_arms(result, group, _MAX_GENERATORS)
    if view == "Attribute":
        guesses = cached(attacks.guesses_chart, result, arms)
        groups = cached(tables.groups_table, result, arms)
        charts.show(guesses)
        text.table(groups)
        if not guesses and groups.empty:
            text.notice("Attribute inference was not measured here.")
    elif view == "Exact copies":
        charts.show(cached(attacks.copies_chart, result, arms))
        text.say(cached(copies_verdict, result, arms))
    elif not scored_attacks(result, arms):
        text.notice("This result has no membership attack scores. Add one on the Compare page.")
    elif view == "Losses":
        chart = cached(attacks.loss_chart, result, arms)
        charts.show(chart, otherwise="The loss attack did not run here.")
    elif view == "Who is exposed":
        exposed(result, arms)
    else:
        membership(result, arms)
    text.footnotes(result.manifest.notes)
