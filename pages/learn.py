"""The Learn page: three chapters on attacks, on misleading results, and on the study's method."""

import streamlit as st

from pages.widgets import controls, state
from pages.widgets.learn import method, people, pitfalls

CHAPTERS = {
    "People you can see": people.STEPS,
    "Ways to fool yourself": pitfalls.STEPS,
    "The study, step by step": method.STEPS,
}
page = state.current()
views = [view for steps in CHAPTERS.values() for view in steps]
chapter = next(
    (name for name in CHAPTERS if page.get("view") in CHAPTERS[name]), next(iter(CHAPTERS))
)


def open_chapter() -> None:
    page.set("view", next(iter(CHAPTERS[page.get("_chapter", chapter)])))
    page.forget("_chapter")


with st.container(key="reading"):
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title("Learn", anchor=False, width="content")
        controls.pick(
            "Chapter",
            "_chapter",
            {name: name for name in CHAPTERS},
            chapter,
            kind="buttons",
            on_change=open_chapter,
            label_visibility="collapsed",
        )
    view = controls.tabs(list(CHAPTERS[chapter]))
    link = CHAPTERS[chapter][view]()
    with st.container(horizontal=True, vertical_alignment="center"):
        if view != views[-1]:
            following = views[views.index(view) + 1]
            st.button("Next step", type="primary", on_click=page.set, args=("view", following))
        st.page_link(
            state.path(link.page),
            label=f"Try it: {link.invitation}",
            icon=":material/science:",
            query_params=link.choices,
        )
