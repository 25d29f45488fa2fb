"""Deleting a kept table, with an account of what goes and what stays."""

import streamlit as st

from leaklab.data.imported import Kept
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import counted
from pages.widgets import frame, table_form, text


def title(table: Kept) -> str:
    return f"{table.title}, {counted(table.rows, 'row')}"


def where() -> str:
    return (
        f"LeakLab keeps its own copy of each imported table in {frame.store().paths.tables}, which "
        "only your account can read. Delete it on the Data page, under Kept tables."
    )


@st.dialog("Delete this table?")
def delete(name: str) -> None:
    store = frame.store()
    try:
        alone, whole = store.removal(name), store.removal(name, related=True)
    except InputError as error:
        return text.problems(error)
    going = [f"The table {title(table)}, and its cached stages" for table in alone.tables]
    text.points("Gone for good", [*going, *(f"The result '{one.name}'" for one in alone.results)])
    staying = [f"The table {title(table)} ({table.name})" for table in alone.staying]
    staying += [f"The result '{one.name}'" for one in whole.results if one not in alone.results]
    text.points("Related, and left unless you delete it all", staying)
    text.small("Your own files, and anything that you exported, are not touched.")
    with st.container(horizontal=True):
        only = st.button("Delete it", type="secondary" if staying else "primary")
        everything = bool(staying) and st.button("Delete it all", type="primary")
    if only or everything:
        store.forget_table(name, related=everything)
        table_form.forget_read()
        st.rerun()
    return None
