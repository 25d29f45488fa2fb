"""Files that pass between browser and server: uploads held in memory, and one-time downloads."""

import gc
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote
from weakref import WeakSet

import streamlit as st
from cachetools import LRUCache, TTLCache
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from streamlit.runtime.scriptrunner import get_script_run_ctx

from leaklab.data.dataset import Dataset
from leaklab.data.reading.files import Upload
from leaklab.data.sources import load_dataset
from leaklab.data.spec import DataSpec, InMemory
from leaklab.data.stored import KeptTable, kept_tables
from leaklab.utils.files import checksum
from leaklab.utils.memo import clear_memos
from leaklab.utils.messages import InputError, counted
from pages.widgets import backend, run_script, state, text

ICON = ":material/download:"
_MAX_READINGS = 2


@dataclass(eq=False)
class File:
    """An uploaded file. Once the table that was made from it is deleted, it is `erased`."""

    name: str
    content: bytes
    erased: bool = False
    _readings: LRUCache[str, Dataset] = field(default_factory=lambda: LRUCache(_MAX_READINGS))

    @property
    def table(self) -> InMemory:
        return InMemory.of(Upload(self.name, self.content), self.name)

    @cached_property
    def sha256(self) -> str:
        return checksum(self.content)

    def read(self, spec: DataSpec) -> Dataset:
        """The file as a table. It is read again only when the settings change."""
        if (key := spec.model_dump_json()) not in self._readings:
            with st.spinner("Reading the table"):
                self._readings[key] = load_dataset(spec, backend.store().paths)
        return self._readings[key]

    def erase(self) -> None:
        self.content, self.erased = b"", True
        self._readings.clear()


_HELD: WeakSet[File] = WeakSet()
"""The uploads of every open tab."""
_KEPT: dict[str, str] = {}
"""Each kept table's name and the checksum of its file, as they were last seen."""
_WAITING: TTLCache[str, Response] = TTLCache(maxsize=256, ttl=120)
"""The downloads that no browser has fetched yet, by the token in their URL."""
_LOCK, _WAITING_LOCK = threading.Lock(), threading.Lock()


def receive(label: str, name: str, take: Callable[[File], None], **kwargs: Any) -> None:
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

    st.file_uploader(label, key=key, on_change=arrived, **kwargs)


def upload(
    label: str, name: str, on_change: Callable[[], None] = lambda: None, **kwargs: Any
) -> File | None:
    """Draw a file uploader, and return the latest file uploaded under `name`, or None.

    The file is kept while the visitor is on other tabs or pages.
    """
    held = state.current().held

    def take(file: File) -> None:
        held[name] = file
        with _LOCK:
            _HELD.add(file)
        on_change()

    receive(label, name, take, **kwargs)
    file: File | None = held.get(name)
    if file is None or file.erased:
        return None
    backend.depends_on(lambda: not file.erased)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.badged("In use", "finished", file.name, f"{len(file.content) / 1e3:,.0f} kB")
        st.button(
            "Remove", f"remove-{name}", on_click=lambda: held.pop(name, None), type="tertiary"
        )
    return file


def forget_deleted() -> None:
    """Erase from memory the uploads and cached data of any kept table that has been deleted."""
    with _LOCK:
        now = {table.name: table.source for table in kept_tables(backend.store().paths)}
        gone = {source for name, source in _KEPT.items() if name not in now}
        _KEPT.clear()
        _KEPT.update(now)
        if gone:
            for file in (file for file in _HELD if file.sha256 in gone):
                file.erase()
            clear_memos()
            gc.collect()


def table_title(table: KeptTable) -> str:
    return f"{table.title}, {counted(table.rows, 'row')}"


def where_kept() -> str:
    return (
        f"LeakLab keeps its own copy of each imported table in {backend.store().paths.tables}, "
        "which only your account can read. Delete it under Data and audits, Kept tables."
    )


def download(content: bytes, name: str, media: str) -> None:
    """Make the browser download `content`, from a URL that works only once.

    `st.download_button` is not used, because it loses clicks on a busy server: Streamlit can drop
    the file before the browser has fetched it. It would also miss a title that was typed without
    pressing Enter.
    """
    refuse_if_deleted()
    token = secrets.token_urlsafe(16)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    with _WAITING_LOCK:
        _WAITING[token] = Response(content, 200, headers | {"Cache-Control": "no-store"}, media)
    run_script("download", f"download/{token}")


def refuse_if_deleted() -> None:
    if backend.was_deleted():
        raise InputError("This result has been deleted, so there is nothing to download.")


def _serve_download(request: Request) -> Response:
    with _WAITING_LOCK:
        return _WAITING.pop(request.path_params["token"], None) or Response(status_code=404)


DOWNLOAD_ROUTE = Route("/download/{token}", _serve_download)
