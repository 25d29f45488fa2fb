"""Widgets made from declared settings, and the Run button that submits them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from leaklab.base.settings import Settings
from leaklab.figures.text.words import duration
from pages.widgets import frame, text


@dataclass
class Form:
    """Widgets for the fields of `model`, which start at `start` and collect into `values`.

    Widgets start afresh whenever `key` changes. They set no limits of their own: the settings
    check the values, and say what is allowed.
    """

    model: type[Settings]
    start: Mapping[str, Any]
    key: str
    values: dict[str, Any] = field(default_factory=dict)

    def first(self, name: str) -> Any:
        return self.start.get(
            name, self.model.model_fields[name].get_default(call_default_factory=True)
        )

    def ask(self, *names: str) -> None:
        """The widget that suits each field's type."""
        for name in names:
            kind, first = self.model.model_fields[name].annotation, self.first(name)
            if get_origin(kind) is Literal:
                self.choose(name, {value: value for value in get_args(kind)})
            elif get_origin(kind) is tuple:  # Layer widths: their order counts, and they repeat.
                typed = st.text_input(value=" ".join(map(str, first)), **self._about(name))
                self.values[name] = typed.replace(",", " ").split()
            elif kind is bool:
                self.values[name] = st.toggle(value=first, **self._about(name))
            elif kind is float:
                self.values[name] = st.number_input(
                    value=float(first), format="%g", **self._about(name)
                )
            elif kind in (str, str | None):
                self.values[name] = st.text_input(value=first or "", **self._about(name))
            else:
                self.values[name] = st.number_input(
                    value=first, step=1, placeholder="Automatic", **self._about(name)
                )

    def number(self, name: str, first: int, step: int, label: str) -> None:
        """A list setting, with one value."""
        about: dict[str, Any] = self._about(name) | {"label": label}
        self.values[name] = [st.number_input(value=first, step=step, **about)]

    def numbers(self, name: str, offered: Sequence[float] = (), first: Any = None) -> None:
        """A list of numbers, as chips. Each is typed on its own, so 5,000 is one number."""
        chosen = [f"{value:,.12g}" for value in (self.first(name) if first is None else first)]
        options = list(dict.fromkeys([*(f"{value:,.12g}" for value in offered), *chosen]))
        typed = st.multiselect(
            options=options,
            default=chosen,
            accept_new_options=True,
            placeholder="Type a number",
            wrap=True,
            **self._about(name),
        )
        self.values[name] = [re.sub(r"[, ](?=\d{3}\b)", "", value.strip()) for value in typed]

    def choose(self, name: str, options: Mapping[Any, str]) -> Any:
        first = self.first(name)
        place = list(options).index(first) if first in options else 0
        self.values[name] = st.selectbox(
            options=options, index=place, format_func=options.__getitem__, **self._about(name)
        )
        return self.values[name]

    def several(self, name: str, options: Sequence[str], typed: str | None = None) -> None:
        """Any number of `options`. With `typed` as a hint, other values may be typed in."""
        self.values[name] = st.multiselect(
            options=options,
            default=[value for value in self.first(name) if value in options],
            accept_new_options=bool(typed),
            placeholder=typed or "None",
            wrap=True,
            **self._about(name),
        )

    def pills(
        self, name: str, options: Mapping[str, str], meanings: Sequence[str] = ()
    ) -> list[str]:
        """Any number of `options`. `meanings` join the help text."""
        about = self._about(name)
        about["help"] = "\n\n".join(filter(None, [about["help"], *meanings])) or None
        self.values[name] = st.pills(
            options=options,
            selection_mode="multi",
            default=[value for value in self.first(name) if value in options],
            format_func=options.__getitem__,
            wrap=True,
            **about,
        )
        return list(self.values[name])

    def _about(self, name: str) -> dict[str, Any]:
        declared = self.model.model_fields[name]
        return {"label": declared.title, "help": declared.description, "key": f"{self.key}-{name}"}


def run_button(work: Settings, page: str | None = None, label: str = "Run") -> None:
    """The estimate, then a button that submits the work and puts it in the address."""
    store = frame.store()
    estimate = store.estimate(work)
    where = "on this machine, and less on the cluster" if frame.scheduler() else "in the background"
    if estimate.seconds:
        text.say(f"About {duration(estimate.seconds)}, {where}.")
    else:
        text.say("Already computed: it opens at once.")
    if st.button(label, type="primary", icon=":material/play_arrow:", width="stretch"):
        address = {"study": store.submit(work, frame.visitor(), frame.scheduler())}
        if page:
            st.switch_page(frame.path(page), query_params=address)
        st.query_params.from_dict(address)
        st.rerun()
    text.remarks((), estimate.notes)


def differs(place: Any) -> None:
    with place:
        text.notice(
            "The controls no longer match the result on screen. Press Run to compute them.",
            "warning",
        )
