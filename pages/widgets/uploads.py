"""Holds uploaded files in memory, deletes kept tables, and erases deleted ones from memory."""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakSet

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from leaklab.data.dataset import Dataset
from leaklab.data.imported import KeptTable, kept_tables
from leaklab.data.reading.files import Upload
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DataSpec, InMemory
from leaklab.utils.errors import InputError
from leaklab.utils.files import checksum
from leaklab.utils.memo import clear_memos
from leaklab.utils.phrases import counted
from pages.widgets import frame, state, text

_MAX_READINGS = 2


@dataclass(eq=False)
class File:
    """An uploaded file. Once the table that was made from it is deleted, it is `erased`."""

    name: str
    content: bytes
    erased: bool = False
    _readings: dict[str, Dataset] = field(default_factory=dict)

    @property
    def table(self) -> InMemory:
        return InMemory.of(Upload(self.name, self.content), self.name)

    @cached_property
    def sha256(self) -> str:
        return checksum(self.content)

    def read(self, settings: dict[str, Any]) -> Dataset:
        """The file as a table. It is read again only when the settings change."""
        spec = DataSpec(**settings)
        if (key := spec.model_dump_json()) not in self._readings:
            with st.spinner("Reading the table"):
                self._readings[key] = load_dataset(spec, frame.store().paths)
            self._readings = dict(list(self._readings.items())[-_MAX_READINGS:])
        return self._readings[key]

    def erase(self) -> None:
        self.content, self._readings, self.erased = b"", {}, True


_HELD: WeakSet[File] = WeakSet()
"""The uploads of every open tab."""
_KEPT: dict[str, str] = {}
"""Each kept table's name and the checksum of its file, as they were last seen."""
_LOCK = threading.Lock()


def receive(label: str, name: str, take: Callable[[File], None], **looks: Any) -> None:
    """Draw a file uploader that passes each file to `take` once, and then empties itself."""
    held = state.current().held
    count = held.setdefault(f"{name} uploads", 0)
    key = f"upload-{name}-{count}"

    def arrived() -> None:
        if file := st.session_state[key]:
            held[f"{name} uploads"] = count + 1
            take(File(file.name, file.getvalue()))
            # Streamlit would keep its own copy for as long as the tab is open.
            session: Any = get_script_run_ctx()
            session.uploaded_file_mgr.remove_file(session.session_id, file.file_id)

    st.file_uploader(label, key=key, on_change=arrived, **looks)


def hold(label: str, name: str, **looks: Any) -> File | None:
    """Draw a file uploader, and return the latest file uploaded under `name`, or None.

    The file is kept while the visitor is on other tabs or pages.
    """
    held = state.current().held

    def take(file: File) -> None:
        held[name] = file
        with _LOCK:
            _HELD.add(file)

    receive(label, name, take, **looks)
    file: File | None = held.get(name)
    if file is None or file.erased:
        return None
    frame.depends_on(lambda: not file.erased)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.badged("In use", "finished", file.name, f"{len(file.content) / 1e3:,.0f} kB")
        st.button(
            "Remove", f"remove-{name}", on_click=lambda: held.pop(name, None), type="tertiary"
        )
    return file


def forget_deleted() -> None:
    """Erase from memory the uploads and cached data of any kept table that has been deleted."""
    with _LOCK:
        now = {table.name: table.source for table in kept_tables(frame.store().paths)}
        gone = {source for name, source in _KEPT.items() if name not in now}
        _KEPT.clear()
        _KEPT.update(now)
        if gone:
            for file in (file for file in _HELD if file.sha256 in gone):
                file.erase()
            clear_memos()
            gc.collect()


def title(table: KeptTable) -> str:
    return f"{table.title}, {counted(table.rows, 'row')}"


def where() -> str:
    return (
        f"LeakLab keeps its own copy of each imported table in {frame.store().paths.tables}, which "
        "only your account can read. Delete it under Data and audits, Kept tables."
    )


@st.dialog("Delete this table?")
def delete(name: str) -> None:
    """List what deleting a kept table removes and what it leaves, and delete it on confirmation."""
    store = frame.store()
    try:
        alone, whole = store.removal(name), store.removal(name, related=True)
    except InputError as error:
        return text.problems(error)
    going = [f"The table {title(table)}, and its cached stages" for table in alone.tables]
    text.points("Gone for good", [*going, *(f"The result '{one.name}'" for one in alone.results)])
    staying = [f"The table {title(table)} ({table.name})" for table in alone.staying]
    staying += [f"The result '{one.name}'" for one in whole.results if one not in alone.results]
    text.points("Related items, kept unless you press 'Delete it all'", staying)
    text.small("Your own files, and anything that you exported, are not touched.")
    with st.container(horizontal=True):
        only = st.button("Delete it", type="secondary" if staying else "primary")
        everything = bool(staying) and st.button("Delete it all", type="primary")
    if only or everything:
        store.forget_table(name, related=everything)
        # Clear the chosen roles from the URL, because they can quote the deleted table's values.
        state.current().go(view=state.current().get("view"))
        st.rerun()
    return None
