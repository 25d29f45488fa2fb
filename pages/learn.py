"""Learn: the study in five steps, from shipped results."""

import streamlit as st

from pages.widgets import controls, frame, lessons, state, text
from pages.widgets.study_form import FIRST_LOOK

st.title("Learn", anchor=False)
with st.container(key="reading"):
    text.say(
        "If you train a model on synthetic data instead of real data, what do you lose, and what "
        "stops leaking? Five steps, about ten minutes, and nothing to wait for."
    )
    steps = list(lessons.STEPS)
    step = controls.tabs(steps)
    if result := frame.store().shared_result(FIRST_LOOK):
        invitation, page, choices = lessons.STEPS[step](result)
        with st.container(horizontal=True):
            st.page_link(
                frame.path(page),
                label=f"Try it: {invitation}",
                icon=":material/science:",
                query_params=choices,
            )
            for following in steps[steps.index(step) + 1 :][:1]:
                st.button(
                    "Next step",
                    type="primary",
                    on_click=state.current().set,
                    args=("view", following),
                )
