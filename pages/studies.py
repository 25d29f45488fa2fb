"""Studies: what is running and what is saved, several side by side, and the cache."""

import streamlit as st

from leaklab.storage.jobs import Status
from leaklab.utils.errors import InputError
from pages.widgets import controls, frame, running, side_by_side, state, text, uploads

store = frame.store()


@st.dialog("Rename")
def rename(status: Status) -> None:
    with st.form("rename", border=False):
        name = st.text_input("Name", status.name, max_chars=200)
        saved = st.form_submit_button("Save", type="primary")
    if saved:
        store.rename(status.id, name)
        st.rerun()


@st.dialog("Delete this study?")
def delete(status: Status) -> None:
    text.say(
        f"The result '{status.name}' ({stamp(status)}) will be gone for good. Its table stays."
    )
    if st.button("Delete it", type="primary"):
        store.delete(status.id)
        st.rerun()


@st.fragment(run_every=1)
def watch(name: str, phase: tuple[str, bool]) -> None:
    if running.phase(status := store.status(name)) != phase:
        st.rerun()
    running.progress(status)


def stamp(status: Status) -> str:
    """What tells two results of one name apart."""
    if status.example:
        return "outdated" if status.outdated else ""
    return f"{status.created.replace('T', ' ')[:16]} UTC, {status.id}"


def row(status: Status) -> None:
    with st.container(border=True, key=f"study-{status.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            running.describe(status, stamp(status))
            st.page_link(
                frame.page_for(status),
                label="Open",
                icon=":material/open_in_new:",
                query_params={"study": status.id},
            )
            if not (status.example or frame.classroom()):
                if st.button(
                    "Rename", f"rename-{status.id}", type="tertiary", icon=":material/edit:"
                ):
                    rename(status)
                if st.button(
                    "Delete", f"delete-{status.id}", type="tertiary", icon=":material/delete:"
                ):
                    delete(status)
        if status.active:
            watch(status.id, running.phase(status))
        elif not status.example and running.offer_again(status):
            state.current().set("view", "Your studies")
            st.rerun()


def own() -> None:
    for entry in (entries := store.entries()):
        row(entry)
    if not entries:
        text.notice("Nothing has been run yet. On Compare, press Your own settings and then Run.")


def examples() -> None:
    for entry in store.examples():
        row(entry)


def bring_in() -> None:
    from leaklab.report.export.archive import read_archive

    held = state.current().held
    imported = held.setdefault("imported", [])

    def add(file: uploads.File) -> None:
        try:
            imported.insert(0, store.add(read_archive(file.content)))
        except InputError as error:
            held["refused"] = error

    uploads.receive("A zip that LeakLab exported, here or elsewhere", "zip", add, type="zip")
    if refused := held.pop("refused", None):
        text.problems(refused)
    for status in map(store.status, dict.fromkeys(imported)):
        if status.state != "absent":
            row(status)


def machine() -> None:
    st.subheader("Cache", anchor=False)
    if st.button("Clear the cache", icon=":material/mop:"):
        store.clear_cache()
    text.say(
        f"The cache holds {store.cache_size() / 1e6:,.1f} MB of finished stages, which make "
        "related studies quicker. Clearing it keeps every saved result and imported table."
    )
    st.subheader("Cluster", anchor=False)
    st.session_state["scheduler"] = st.text_input(
        "Dask scheduler",
        st.session_state.setdefault("first scheduler", frame.scheduler() or ""),
        key="scheduler box",
        persist_state="session",
        placeholder="tcp://host:8786",
        help="Runs that you start from this tab go to the cluster, with their rows. Leave it empty "
        "to use this machine.",
        width=420,
    ).strip()


st.title("Studies", anchor=False)
views = {"Your studies": own, "Examples": examples, "Side by side": side_by_side.show}
if not frame.classroom():
    views |= {"Import": bring_in, "Cache and cluster": machine}
views[controls.tabs(list(views))]()
