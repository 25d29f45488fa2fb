"""Shows individual records: the most exposed members, and a synthetic table to download."""

from typing import Any

import streamlit as st

from leaklab.execution.results import Result
from leaklab.report.arms import arms_of
from leaklab.report.measures import sharpest_attack
from leaklab.report.sentences import about_table
from leaklab.storage import records
from leaklab.storage.jobs import Status
from pages.widgets import controls, downloads, frame, running, selection, text
from pages.widgets.frame import once

_PREVIEW = 15


def exposed(result: Result, status: Status, among: list[str], attack: str | None = None) -> None:
    """Show, on request, the members an attack is surest of, and their closest synthetic rows."""
    st.subheader("The most exposed records", anchor=False)
    if not controls.reveal("Show these real people's records", status.id):
        text.small(
            "These records are left out of saved results and exports, and are hidden here until "
            "you ask for them."
        )
        return
    paths = frame.store().paths
    with st.container(horizontal=True):
        arm = selection.choose_arm(result, among) if len(among) > 1 else next(iter(among), None)
        attack = attack or selection.choose_attack(
            result, among, once(sharpest_attack, result, among)
        )
    if not (arm and attack):
        text.notice("Nobody can be ranked, as no membership attack was scored.")
    elif (members := records.most_exposed(result, paths, arm, attack)) is None:
        running.offer_records(status)
    else:
        pairs = records.twins(result, paths, arm, attack)
        if pairs is not None and not arms_of(result, [arm])[0].real:
            text.small(
                "The people whom the attack most confidently identifies as members. Below each is "
                "the synthetic row that is most like them."
            )
            text.table(pairs, shaded=list(pairs.iloc[:, 0] != records.MEMBER))
        text.small(
            "This is the attack's ranking in the first fold. Where 'Non-members as high' is 0, the "
            "attack picks out that person without accusing any non-member."
        )
        text.table(members.round(3))


def synthetic_rows(result: Result, status: Status, arm: str) -> None:
    from leaklab.report.export import sheets

    store = frame.store()
    if (table := records.synthetic_table(result, store.paths, arm)) is None:
        running.offer_records(status)
        return
    state = arms_of(result, [arm])[0].findings.membership.state
    kinds: dict[str, Any] = {"leak": "error", "trace": "info", "none found": "info"}
    text.notice(once(about_table, result, arm), kinds.get(state, "warning"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f"Download all {table.size:,} rows:", width="content")
        for form in sheets.formats_for(table):
            title, media = sheets.TABLE_FORMATS[form]
            if st.button(title, icon=downloads.ICON):
                name = f"synthetic-{arms_of(result, [arm])[0].generator}.{form}"
                downloads.deliver(sheets.table_file(table, form), name, media)
    text.points("How it differs from the source", sheets.table_remarks(table))
    if controls.reveal("Show the first rows, which can be copies of real people", status.id + arm):
        text.table(table.text(_PREVIEW))
