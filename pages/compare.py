"""Compare: what each generator loses against real data, and what stops leaking. Or an audit."""

import streamlit as st

from leaklab.storage import precomputed_grid
from pages.widgets import audit_form, audit_view, opened, running, state, study_form, study_view
from pages.widgets.dial import view as dial

page = state.current()


def back_to_the_dial() -> None:
    if st.button("The dial", icon=":material/speed:", help="Shipped results, with no wait."):
        page.go(
            **dial.address(
                next((one for one in state.opened() if one in precomputed_grid.names()), "")
            )
        )
        st.rerun()


def result() -> None:
    shown = opened.open_result("Compare", study_form.FIRST_LOOK, opened.STUDIES, back_to_the_dial)
    mismatch, audited = st.empty(), shown.status.kind == "audit"
    if not shown.result:
        opened.nothing_yet(shown.status)
    elif audited:
        audit_view.show(shown.result, shown.status)
    else:
        study_view.show(shown.result, shown.status)
    if audit_form.sidebar(shown.status) if audited else study_form.sidebar(shown, lists=False):
        running.differs(mismatch)


if "study" in page or opened.latest_study() not in precomputed_grid.names():
    opened.follow()
if page.get("study") in {place.name for place in precomputed_grid.places()}:
    page.go(**dial.address(page.get("study")))
if "study" in page:
    result()
elif study_form.is_new():
    with opened.head("Compare", opened.NOTHING, opened.STUDIES):
        back_to_the_dial()
    study_form.welcome(lists=False)
else:
    dial.show()
