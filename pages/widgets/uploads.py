"""Uploaded files, which a page holds on to while its other tabs and other pages are open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from leaklab.data.reading.files import Upload
from leaklab.data.spec import InMemory
from pages.widgets import state, text


@dataclass(frozen=True)
class File:
    """`id` differs between two uploads, even of one name."""

    id: str
    name: str
    content: bytes

    @property
    def table(self) -> InMemory:
        return InMemory.of(Upload(self.name, self.content), self.name)


def receive(label: str, name: str, take: Callable[[File], None], **looks: Any) -> None:
    """An uploader that hands each file to `take` once, and is then empty again."""
    held = state.current().held
    count = held.setdefault(f"{name} uploads", 0)
    key = f"upload-{name}-{count}"

    def arrived() -> None:
        if file := st.session_state[key]:
            held[f"{name} uploads"] = count + 1
            take(File(file.file_id, file.name, file.getvalue()))

    st.file_uploader(label, key=key, on_change=arrived, **looks)


def hold(label: str, name: str, **looks: Any) -> File | None:
    """The latest file given under `name`, until it is removed or replaced."""
    held = state.current().held
    receive(label, name, lambda file: held.update({name: file}), **looks)
    file: File | None = held.get(name)
    if file:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.badged("In use", "finished", file.name, f"{len(file.content) / 1e3:,.0f} kB")
            st.button(
                "Remove", f"remove-{name}", on_click=lambda: held.pop(name, None), type="tertiary"
            )
    return file
