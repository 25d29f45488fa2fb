"""The Compare page: each generator's utility and leakage against real data, or an audit's result.

It opens on "the dial": sliders for N, M and epochs that step through precomputed results.
"""

import streamlit as st

from leaklab.storage import precomputed_grid
from pages.widgets import audit_view, dial, opened, running, state, study_form, study_view

page = state.current()
positions = {place.name for place in precomputed_grid.places()}


def back_to_the_dial() -> None:
    if st.button("The dial", icon=":material/speed:", help="Explore precomputed results."):
        page.go(**dial.address(next((name for name in state.opened() if name in positions), "")))
        st.rerun()


def result() -> None:
    shown = opened.open_result("Compare", "first-look", opened.STUDIES, back_to_the_dial)
    mismatch, audited = st.empty(), shown.status.kind == "audit"
    if shown.result:
        (audit_view if audited else study_view).show(shown.result, shown.status)
    if audit_view.sidebar(shown.status) if audited else study_form.sidebar(shown, lists=False):
        running.differs(mismatch)


if "study" in page or opened.latest_study() not in positions:
    opened.follow()
if page.get("study") in positions:
    page.go(**dial.address(page.get("study")))
if "study" in page:
    result()
elif not study_form.is_new() and (position := dial.position(page)):
    dial.show(position)
else:
    with opened.head("Compare", opened.NOTHING, opened.STUDIES):
        back_to_the_dial()
    study_form.welcome(lists=False)
