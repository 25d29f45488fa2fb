"""N and M, which start at what suits the table."""

from contextlib import suppress
from typing import Any

import streamlit as st

from leaklab.base.errors import InputError
from leaklab.data.sources import load_table
from leaklab.protocol.planning.checks import STRESS, USUAL_M, USUAL_N, sizes
from leaklab.study import FEWEST_MEMBERS, Study
from pages.widgets import controls, frame, text
from pages.widgets.fields import Form

STRESS_TEST = "stress"
_WHY = f"M = N is as you would train. M = {STRESS} N is a stress test that invites overfitting."


def ask(values: dict[str, Any], lists: bool, readable: bool) -> tuple[dict[str, Any], list[str]]:
    """The sizes on screen, and a sentence for each that is empty: none is filled in unseen.

    `values` are the study's other settings. Its table is only read if it is `readable`.
    """
    counts, rows, own = list(values["n"] or [USUAL_N]), list(values["m"] or [USUAL_M]), False
    with suppress(InputError):
        if readable:
            study = Study(**values)
            table = load_table(study, frame.store().home)
            pairs, own = sizes(study, table), table.origin == "own"
            counts = sorted({n for n, _ in pairs})
            rows = list(values["m"] or [max(m for _, m in pairs)])
    if lists and not values["n"]:
        counts = [n for n in (counts[0] // 10, counts[0] // 3, counts[0]) if n >= FEWEST_MEMBERS]
    form = Form(Study, {"n": counts, "m": rows})
    _size(form, "n", lists, 500 if counts and counts[-1] >= USUAL_N else 10)
    usual = not values["m"] and not form.changes(["m"])
    both = own and controls.toggle(f"M = N and M = {STRESS} N", STRESS_TEST, usual, help=_WHY)
    if not both:
        _size(form, "m", lists, 10_000 if rows[-1] >= USUAL_M else 100)
    chosen = {"n": form.value("n"), "m": [] if both else form.value("m")}
    _repeats(chosen)
    empty = [name for name, given in chosen.items() if not given and not (both and name == "m")]
    return chosen, [f"Give a value for {name.upper()}." for name in empty]


def _size(form: Form, name: str, lists: bool, step: int) -> None:
    first, now = form.first(name), form.value(name)
    if lists or max(len(first), len(now)) > 1:
        form.ask(name)
    else:
        controls.number(usual=first[0], whole=True, step=step, **form.about(name))


def _repeats(chosen: dict[str, Any]) -> None:
    line = st.empty()
    with suppress(InputError):
        asked = Study(**chosen)
        if len(asked.n) == len(asked.m) == 1:
            repeats = asked.m[0] // asked.n[0]
            times = "once" if repeats == 1 else f"{repeats:,} times"
            with line:
                text.small(f"Each person appears {times}: {asked.n[0] * repeats:,} in all.")
