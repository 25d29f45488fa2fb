"""The controls of a study, in the sidebar of Compare and Sweep."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st

from leaklab.attacks import can_run
from leaklab.data.census.survey import Survey
from leaklab.data.roles import chosen_roles
from leaklab.data.sources import available_tables, load_dataset, load_table
from leaklab.data.spec import READING, ROLES, DataSpec, given
from leaklab.generators import GENERATORS
from leaklab.generators.base import GENERATOR_AXES
from leaklab.report.words import duration
from leaklab.storage.jobs import Status
from leaklab.storage.study_file import PRESETS, preset
from leaklab.study.arms import as_word
from leaklab.study.checks import DEFAULT_M, DEFAULT_N, STRESS, sizes
from leaklab.study.settings import MIN_MEMBERS, Study, registries
from leaklab.utils.errors import InputError, raise_if_errors, unknown
from leaklab.utils.phrases import listing
from leaklab.utils.registry import Entry
from pages.widgets import controls, frame, running, state, table_form, text
from pages.widgets.fields import Form
from pages.widgets.opened import NOTHING, Opened

STRESS_TEST = "stress"
_WHY = (
    f"With M = N, each person appears once, as in normal training. With M = {STRESS} N, each "
    f"appears {STRESS} times: a stress test that encourages overfitting."
)
_OF_THE_TABLE = (*DataSpec.model_fields, "n", "m")
_SETTINGS = [name for name in Study.model_fields if name not in (*_OF_THE_TABLE, "name", "options")]
_KINDS = {"generators": "Generators", "targets": "Target models", "attacks": "Attacks"}
_UP_FRONT = (*_KINDS, *GENERATOR_AXES)
_STEPS = {"epochs": 10, "epsilon": 0.5}
_WORDING = {"members": {"drawn": "The N people drawn", "training": "The whole training part"}}


def is_new() -> bool:
    """Whether the URL names a table or a preset for a new study, and no existing result."""
    page = state.current()
    return "study" not in page and ("data" in page or "preset" in page)


def welcome(*, lists: bool) -> None:
    """Draw the page for a new study, which has controls and no result yet."""
    name = Form(Study, dict(_start(Study()))).value("data")
    st.subheader(text.literal(f"Set up a study of {_tables(name).get(name, name)}"), anchor=False)
    text.say(
        "In the sidebar, choose the number of people (N), the number of rows once they are "
        "repeated (M), the generators and the attacks. Then press Run. Results appear here as they "
        "finish."
    )
    sidebar(NOTHING, lists=lists, notes=st.container())
    st.subheader("What you can choose", anchor=False)
    for tab, kind in zip(st.tabs(list(_KINDS.values())), _KINDS, strict=True):
        with tab:
            text.table(_catalogue(registries()[kind].values()))


def _catalogue(entries: Iterable[Entry]) -> pd.DataFrame:
    """A table of the entries and their default settings, with the user's own plug-ins first."""
    rows = [
        (
            f"{entry.title} ({entry.name})",
            entry.explanation + " It is your own plug-in." * entry.plug_in,
            ", ".join(f"{name} = {as_word(value)}" for name, value in entry.settings()),
        )
        for entry in sorted(entries, key=lambda entry: not entry.plug_in)
    ]
    return pd.DataFrame(rows, columns=["Name", "What it does", "Settings"])


def sidebar(opened: Opened, *, lists: bool, notes: Any = None) -> bool:
    """Draw the study's controls and Run button. Returns whether they differ from the open result.

    With `lists`, N and M take several values each. `notes` is a container for the estimate's notes.
    """
    with st.sidebar:
        shown = _shown(opened.status)
        try:
            study = _ask(_start(shown), lists)
            if study.data not in available_tables(frame.store().paths):
                _offer_download(study.data)
                return False
            _full_length(study)
            running.run_button(study, notes=notes)
        except InputError as error:
            running.cannot_run(error)
            return False
        finally:
            frame.store().warm_up()
    return _essence(study) != _essence(shown)


def _shown(status: Status) -> Study:
    """The study on screen, or the default one if there is none."""
    if status.kind != "study":
        return Study()
    try:
        return Study(**{**(status.settings or {}), "name": ""})
    except InputError as error:
        text.notice(f"This study cannot be repeated here. {error}", "warning")
        return Study()


def _start(shown: Study) -> Study:
    """The controls' initial values: the preset named in the URL, or else the study on screen."""
    name = state.current().get("preset")
    return Study(**preset(name) | {"name": ""}) if name in PRESETS else shown


def _offer_download(name: str) -> None:
    with st.container(key="run"):
        label = "Download the table"
        pressed = st.button(label, type="primary", icon=":material/download:", width="stretch")
        if pressed and table_form.download(name):
            st.rerun()
        text.small("Download it once from the US Census Bureau. Then you can run the study.")


def _ask(start: Study, lists: bool) -> Study:
    """Draw the study's widgets and return the study.

    Values are checked only after every widget is drawn, so that a wrong one hides no widget.
    """
    table, problems = _table(start)
    if table != start.data:
        start = Study(**{k: v for k, v in start if k not in _OF_THE_TABLE} | {"data": table})
    form = Form(Study, dict(start))
    values = dict(start) | form.changes([*_SETTINGS, *READING])
    chosen = [name for name in values["generators"] if name in GENERATORS]
    own = {
        entry.name: (
            entry,
            Form(entry.settings, start.options.get(entry.name, {}), f"{entry.name}.", lists=True),
        )
        for kind in _KINDS
        for name in values[kind]
        if (entry := registries()[kind].get(name)) and entry.settings.model_fields
    }
    given_options = {name: {**one.start, **one.changes()} for name, (_, one) in own.items()}
    values["options"] = {name: changed for name, changed in given_options.items() if changed}
    readable = not problems and table in available_tables(frame.store().paths)
    if readable and (form.changes(ROLES) or form.changes(READING)):
        with suppress(InputError):  # Planning the study will give the reason.
            values |= table_form.chosen(*_roles(start, form))
            problems += table_form.unknown_columns(*_roles(start, form))
    if (name := state.current().get("preset")) and name not in PRESETS:
        problems.append(unknown("preset", name, PRESETS))
    counts, missing = _ask_sizes(values, lists, readable)
    form.entries("generators", (one for one in GENERATORS.values() if one.role != "baseline"))
    axes = {axis for name in chosen for axis in GENERATORS[name].axes}
    for axis in (axis for axis in GENERATOR_AXES if axis in axes):
        _number_or_list(form, axis, lists, _STEPS[axis])
    values |= {axis: form.first(axis) for axis in GENERATOR_AXES if axis not in axes}
    form.entries("attacks", (one for one in registries()["attacks"].values() if can_run(one)))
    form.entries("targets", registries()["targets"].values())
    if (drawer := controls.drawer("Label and attribute", "roles")).open and readable:
        with drawer:
            try:
                table_form.ask(*_roles(start, form), narrow=True)
            except InputError as error:
                text.problems(error)
    _own_settings(own.values())
    _more(form)
    raise_if_errors([*problems, *missing])
    return Study(**values | counts)


def _ask_sizes(
    values: dict[str, Any], lists: bool, readable: bool
) -> tuple[dict[str, Any], list[str]]:
    """Ask for N and M. Returns their values, and an error message for each that is left empty.

    `values` are the study's other settings. Its table is only read if it is `readable`.
    """
    counts, rows, own = list(values["n"] or [DEFAULT_N]), list(values["m"] or [DEFAULT_M]), False
    with suppress(InputError):
        if readable:
            study = Study(**values)
            table = load_table(study, frame.store().paths)
            pairs, own = sizes(study, table), table.origin == "own"
            counts = sorted({n for n, _ in pairs})
            rows = list(values["m"] or [max(m for _, m in pairs)])
    if lists and not values["n"]:
        counts = [n for n in (counts[0] // 10, counts[0] // 3, counts[0]) if n >= MIN_MEMBERS]
    form = Form(Study, {"n": counts, "m": rows})
    _number_or_list(form, "n", lists, 500 if counts and counts[-1] >= DEFAULT_N else 10)
    default = not values["m"] and not form.changes(["m"])
    label = f"Run with each person once and {STRESS} times"
    both = own and controls.toggle(label, STRESS_TEST, default, help=_WHY)
    if not both:
        _number_or_list(form, "m", lists, 10_000 if rows[-1] >= DEFAULT_M else 100)
    chosen = {"n": form.value("n"), "m": [] if both else form.value("m")}
    _repeats(chosen)
    empty = [name for name, given in chosen.items() if not given and not (both and name == "m")]
    return chosen, [f"Give a value for {name.upper()}." for name in empty]


def _number_or_list(form: Form, name: str, lists: bool, step: float) -> None:
    """Draw an input for one number, or for a list if `lists` is set or there are several values."""
    first, now = form.first(name), form.value(name)
    if lists or max(len(first), len(now)) > 1:
        form.ask(name)
    else:
        controls.number(
            default=first[0], whole=isinstance(step, int), step=step, **form.about(name)
        )


def _repeats(chosen: dict[str, Any]) -> None:
    line = st.empty()
    with suppress(InputError):
        asked = Study(**chosen)
        if len(asked.n) == len(asked.m) == 1:
            repeats = asked.m[0] // asked.n[0]
            times = "once" if repeats == 1 else f"{repeats:,} times"
            with line:
                text.small(f"Each person appears {times}: {asked.n[0] * repeats:,} rows in all.")


def _tables(chosen: str) -> dict[str, str]:
    """The Table menu's {name: title}: the available tables, then census tables to download.

    The downloads are the original study's table, and `chosen` if it is a census table.
    """
    tables, original = available_tables(frame.store().paths), preset("paper")["data"]
    for name in dict.fromkeys([original, chosen]):
        survey = None if frame.classroom() else Survey.named(name)
        marks = ["the original"] * (name == original) + ["a download"] * (name not in tables)
        if survey and marks:
            tables[name] = f"{survey.title.removeprefix('Employment, ')} ({'; '.join(marks)})"
    return tables


def _table(start: Study) -> tuple[str, list[str]]:
    """Ask for the table. Returns its name, and an error message if it is unknown.

    A link or an imported result may name a table, but never a file for the dashboard to read.
    """
    form = Form(Study, dict(start))
    name = form.value("data") or start.data
    known = _tables(name)
    others = [one for one in _OF_THE_TABLE if one != "data"]

    def changed() -> None:
        form.forget(*others, STRESS_TEST)
        if "study" not in state.current():
            form.set(data=form.value("data"))

    form.pick("data", known | {name: known.get(name, name)}, then=changed)
    return name, [] if name in known else [unknown("table", name, known)]


def _roles(start: Study, form: Form) -> tuple[Any, Form]:
    reading = DataSpec(**given(start, ("data", *READING)) | form.changes(READING))
    dataset = load_dataset(reading, frame.store().paths)
    return dataset, Form(DataSpec, chosen_roles(dataset, start))


def _own_settings(forms: Iterable[tuple[Entry, Form]]) -> None:
    """Draw an expander of settings for each chosen generator, target and attack that has any."""
    for entry, form in forms:
        label = f"{text.literal(entry.title)}: settings"
        changed = bool(form.start or form.changes())
        if (drawer := controls.drawer(label, f"own-{entry.name}", opened=changed)).open:
            with drawer:
                form.ask(*form.model.model_fields)


def _more(form: Form) -> None:
    """Draw an expander with the study's remaining settings, such as defences and seeds."""
    names = [name for name in _SETTINGS if name not in _UP_FRONT]
    changed = bool(form.value("defences") or form.changes(names))
    if not (drawer := controls.drawer("Defences, seeds and more", "more", opened=changed)).open:
        return
    with drawer:
        for name in sorted(names, key=lambda name: name not in ("defences", "seed")):
            if name in registries():
                form.entries(name, registries()[name].values())
            elif name in _WORDING:
                form.pick(name, _WORDING[name])
            else:
                form.ask(name)


def _essence(study: Study) -> dict[str, Any]:
    """A normalised form of the settings, for checking whether two studies compute the same thing.

    Default sizes and roles are filled in. The order of lists and unused settings are ignored.
    """
    axes = {axis for name in study.generators for axis in GENERATORS[name].axes}
    values = study.model_dump(exclude={"n", "m", *ROLES, *set(GENERATOR_AXES) - axes})
    values["options"] = {name: study.options.get(name) for kind in _KINDS for name in values[kind]}
    if study.data in available_tables(frame.store().paths):
        with suppress(InputError):
            table = load_table(study, frame.store().paths)
            values |= {"sizes": sizes(study, table), "table": table.fingerprint}
    return {name: set(v) if isinstance(v, tuple) else v for name, v in values.items()}


def _full_length(study: Study) -> None:
    """Show how long this study would take with the original study's epochs, if it has fewer."""
    original = Study(**preset("paper"))
    shared = [GENERATORS[name] for name in study.generators if name in original.generators]
    trained = [generator.title for generator in shared if "epochs" in generator.axes]
    if not trained or study.epochs[-1] >= original.epochs[-1]:
        return
    with suppress(InputError):
        if seconds := running.estimate(study.replace(epochs=original.epochs)).seconds:
            text.small(
                f"The original's {original.epochs[-1]} epochs of {listing(trained)} would take "
                f"about {duration(seconds)}."
            )
