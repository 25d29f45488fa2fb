"""The Compare page: each generator's utility and leakage against real data, or an audit's result.

It opens on "the dial": sliders for N, M and epochs that step through precomputed results.
"""

import streamlit as st

from leaklab.storage import precomputed_grid
from pages.widgets import dial, opened, result_view, run_forms, state

page = state.current()
places = {place.name: place for place in precomputed_grid.places()}


def back_to_the_dial() -> None:
    if st.button("The dial", icon=":material/speed:", help="Explore precomputed results."):
        visited = (places[name] for name in state.recent_results() if name in places)
        page.go(**next(visited, precomputed_grid.ORIGINAL)._asdict())
        st.rerun()


def show_result() -> None:
    shown = opened.open_result("Compare", "first-look", opened.STUDIES, back_to_the_dial)
    if shown.status.kind == "audit":
        if shown.result:
            result_view.show_audit(shown.result, shown.status)
        run_forms.audit_sidebar(shown)
    else:
        if shown.result:
            result_view.show_study(shown.result, shown.status)
        run_forms.study_sidebar(shown, lists=False)


if "study" in page or opened.latest_study() not in places:
    opened.keep_latest_open()
if place := places.get(page.get("study")):  # The dial shows its own studies.
    page.go(**place._asdict())
if "study" in page:
    show_result()
elif not run_forms.is_new_study() and (position := dial.position(page)):
    dial.show(position)
else:
    with opened.heading("Compare", opened.STUDIES):
        back_to_the_dial()
    run_forms.new_study(lists=False)
