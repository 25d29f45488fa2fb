"""Several results, even of different tables, in one figure and one table."""

from string import ascii_uppercase

import streamlit as st

from leaklab.figures.charts.side_by_side import (
    combined_chart,
    differences_table,
    side_by_side_chart,
)
from leaklab.figures.text.results_table import results_table
from pages.widgets import arms, charts, controls, downloads, frame, numbers, opened, text
from pages.widgets.shared import once

_MOST = 6


def show() -> None:
    store = frame.store()
    listed = [one for one in (*store.entries(), *store.examples()) if one.kind in opened.STUDIES]
    titles = opened.titles(listed)
    with (bar := st.container(horizontal=True, vertical_alignment="bottom")):
        chosen = controls.several("Studies", "studies", titles, placeholder="Choose two or more")
        found = {name: one for name in chosen[:_MOST] if (one := store.shared_result(name))}
        results = list(found.values())
    if len(chosen) > _MOST:
        text.notice(f"Only the first {_MOST} fit in one figure.", "warning")
    for name in chosen[:_MOST]:
        warnings = found[name].manifest.voiding if name in found else ["It has no result yet."]
        text.remarks((f"{titles[name]}: {warning}" for warning in warnings), ())
    if len(results) < 2:
        text.small("Choose two or more, of one table or of several, to see them together.")
        return
    shown = [
        arms.choose_group(result, f"setting.{name}", label=f"Setting of {letter}")
        for letter, (name, result) in zip(ascii_uppercase, found.items(), strict=False)
    ]
    with bar:
        downloads.export_button(list(found), results, shown)
    charts.show(once(side_by_side_chart, results, shown))
    st.subheader("Utility against leakage", anchor=False)
    charts.show(once(combined_chart, results, shown), height=360)
    numbers.results(once(results_table, results, shown))
    st.subheader("Where their settings differ", anchor=False)
    text.table(once(differences_table, results))
