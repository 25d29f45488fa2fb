"""Attacks: what each attack sees, and whom it picks out."""

import streamlit as st
from leaklab.figures.text.measures import ATTACKS

from leaklab.figures.arms import arms_of
from leaklab.figures.charts import attacks
from leaklab.figures.text import attack_text
from leaklab.runs.results import Result
from pages.widgets import charts, frame, opened, text


def membership(result: Result, arms: list[str]) -> None:
    for sentence in attack_text.attacks_verdict(result, arms):
        text.say(sentence)
    charts.show(attacks.roc_chart(result, arms))
    charts.show(attacks.rates_chart(result, arms))
    text.table(attack_text.attacks_table(result, arms))
    text.table(attack_text.rates_table(result, arms))


def exposed(result: Result, arms: list[str], scored: list[str]) -> None:
    from leaklab.store.records import most_exposed

    first = scored.index(attacks.sharpest_attack(result, arms) or scored[0])
    attack = st.selectbox("Attack", scored, first, ATTACKS.__getitem__, width=280)
    charts.show(attacks.exposure_chart(result, attack, arms))
    with st.expander("The counts"):
        text.table(attack_text.exposure_table(result, attack, arms))
    st.subheader("The most exposed records", anchor=False)
    labels = {arm.name: arm.label for arm in arms_of(result, arms)}
    arm = st.selectbox("Arm", labels, format_func=labels.__getitem__, width=280)
    if (people := most_exposed(result, frame.store().home, arm, attack)) is None:
        return opened.recompute(shown.status)
    text.small(
        "The first fold's members whom the attack is surest of. The second column counts the "
        "non-members who score as high: at 0, the attack names that person with no false alarm."
    )
    return text.table(people.round(3))


shown = opened.open_result("Attacks", "every-generator", opened.STUDIES, follow=True)
if result := shown.result:
    arms = opened.choose_arms(result, shown.status.id)
    scored = attacks.scored_attacks(result, arms)
    view = opened.choose_view(
        ["ROC and rates", "Losses", "Who is exposed", "Exact copies", "Attribute"]
    )
    if view == "Attribute":
        chart = attacks.guesses_chart(result, arms)
        charts.show(chart) if chart else text.notice("This study ran no attribute inference.")
    elif view == "Exact copies":
        text.say(attack_text.copies_verdict(result, arms))
        charts.show(attacks.copies_chart(result, arms))
    elif not scored:
        text.notice("This study has no membership attack to show. Choose one on Compare.")
    elif view == "Losses":
        chart = attacks.loss_chart(result, arms)
        charts.show(chart) if chart else text.notice("This study did not run the loss attack.")
    elif view == "Who is exposed":
        exposed(result, arms, scored)
    else:
        membership(result, arms)
    opened.remarks(result)
else:
    opened.nothing_yet(shown.status)
