"""Studies: what is running and what is saved, and the cache."""

import streamlit as st

from leaklab.base.errors import InputError
from leaklab.figures.arms import arm_groups, main_group
from leaklab.figures.charts.side_by_side import differences_table, side_by_side_chart
from leaklab.store.jobs import Status
from pages.widgets import charts, frame, opened, text

store = frame.store()


def page_for(status: Status) -> str:
    swept = status.kind == "study" and len((status.settings or {}).get("n", ())) > 1
    return frame.path("sweep" if swept else frame.PAGE_OF_KIND.get(status.kind, "compare"))


@st.dialog("Rename")
def rename(status: Status) -> None:
    name = st.text_input("Name", status.name, max_chars=200)
    if st.button("Save", type="primary"):
        try:
            store.rename(status.id, name)
        except InputError as error:
            return text.problems(error)
        st.rerun()
    return None


@st.dialog("Delete this study?")
def delete(status: Status) -> None:
    text.say(f"The result of '{status.name}' will be gone for good. Its table stays.")
    if st.button("Delete it", type="primary"):
        store.delete(status.id)
        st.rerun()


@st.fragment(run_every=2)
def watch(name: str) -> None:
    if not (status := store.status(name)).active:
        st.rerun()
    opened.progress(status)


def row(status: Status) -> None:
    with st.container(border=True, key=f"study-{status.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            when = "" if status.example else status.created.replace("T", " ")[:16] + " UTC"
            opened.describe(status, when)
            st.page_link(
                page_for(status),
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
            watch(status.id)
        elif status.state != "finished":
            opened.unfinished(status)


def side_by_side() -> None:
    listed = [one for one in (*store.entries(), *store.examples()) if one.kind in opened.STUDIES]
    names = {one.id: one.name + " (example)" * one.example for one in listed}
    chosen = st.multiselect(
        "Studies", names, format_func=names.__getitem__, max_selections=6, wrap=True
    )
    results = [result for name in chosen if (result := store.result(name))]
    if len(results) < 2:
        return text.small("Choose two or more to see them in the same four panels.")
    arms = []
    for place, result in enumerate(results):
        groups = arm_groups(result)
        group = main_group(result)
        if len(groups) > 1:
            label = f"Setting of {chr(ord('A') + place)}"
            group = st.selectbox(label, groups, list(groups).index(group), width=420)
        arms.append(groups[group])
    charts.show(side_by_side_chart(results, arms))
    st.subheader("Where their settings differ", anchor=False)
    return text.table(differences_table(results))


def bring_in() -> None:
    from leaklab.figures.export.archive import read_archive

    if upload := st.file_uploader("A zip that LeakLab exported, here or elsewhere", "zip"):
        row(store.status(store.add(read_archive(upload.getvalue()))))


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
        frame.scheduler() or "",
        placeholder="tcp://host:8786",
        help="Runs that you start from this tab go to the cluster, with their rows. Leave it empty "
        "to use this machine.",
        width=420,
    ).strip()


st.title("Studies", anchor=False)
views = ["Your studies", "Examples", "Side by side"]
view = opened.choose_view(views + ["Import", "Cache and cluster"] * (not frame.classroom()))
if view == "Your studies":
    for entry in (entries := store.entries()):
        row(entry)
    if not entries:
        text.notice("Nothing has been run yet. Press Run on Compare, or open an example.")
elif view == "Examples":
    for entry in store.examples():
        row(entry)
else:
    {"Side by side": side_by_side, "Import": bring_in, "Cache and cluster": machine}[view]()
