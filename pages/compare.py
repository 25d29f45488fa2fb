"""Compare: what each generator loses against real data, and what stops leaking. Or an audit."""

import streamlit as st

from pages.widgets import audit_form, audit_view, opened, running, study_form, study_view

if study_form.is_new():
    opened.head("Compare", opened.NOTHING, opened.STUDIES)
    study_form.welcome(lists=False)
else:
    shown = opened.open_result("Compare", study_form.FIRST_LOOK, opened.STUDIES, follow=True)
    mismatch, audited = st.empty(), shown.status.kind == "audit"
    if not shown.result:
        opened.nothing_yet(shown.status)
    elif audited:
        audit_view.show(shown.result, shown.status)
    else:
        study_view.show(shown.result, shown.status)
    if audit_form.sidebar(shown.status) if audited else study_form.sidebar(shown, lists=False):
        running.differs(mismatch)
