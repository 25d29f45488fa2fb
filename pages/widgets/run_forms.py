"""The forms that set up a run: a study, an audit, or the training on Release and Wiretap."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import Any

import pandas as pd
import streamlit as st

from leaklab.adversarial.settings import TrainingSettings
from leaklab.attacks import ATTACKS, can_run
from leaklab.audit.settings import Audit
from leaklab.data.census.survey import Survey
from leaklab.data.dataset import Dataset
from leaklab.data.roles import chosen_roles
from leaklab.data.sources import available_tables, load_dataset, load_table
from leaklab.data.spec import READING, ROLES, DataSpec, given
from leaklab.data.stored import SHIPPED, kept_tables
from leaklab.generators import GENERATORS
from leaklab.generators.base import GENERATOR_AXES
from leaklab.report.words import duration
from leaklab.storage.jobs import Status
from leaklab.storage.study_file import PRESETS, preset
from leaklab.study.arms import as_word
from leaklab.study.checks import DEFAULT_M, DEFAULT_N, STRESS, sizes
from leaklab.study.settings import MIN_MEMBERS, EvaluationConfig, Study, registries
from leaklab.utils.messages import InputError, listing, raise_if_errors, unknown
from leaklab.utils.settings import Entry
from pages.widgets import backend, controls, files, running, state, table_form, text
from pages.widgets.controls import Form
from pages.widgets.opened import NOTHING, Opened

_STRESS_TEST = "stress"
_STRESS_HELP = (
    f"With M = N, each person appears once, as in normal training. With M = {STRESS} N, each "
    f"appears {STRESS} times: a stress test that encourages overfitting."
)
_TABLE_SETTINGS = (*DataSpec.model_fields, "n", "m")
"""The settings that belong to one table, and are reset when another is chosen."""
_STUDY_SETTINGS = [
    name for name in Study.model_fields if name not in (*_TABLE_SETTINGS, "name", "options")
]
_KINDS = {"generators": "Generators", "targets": "Target models", "attacks": "Attacks"}
_STEPS = {"epochs": 10, "epsilon": 0.5}
_MEMBERS = {"drawn": "The N people drawn", "training": "The whole training part"}
_AUDIT_FILES = ("holdout", "synthetic")
_AUDIT_ONLY = [
    name
    for name in Audit.model_fields
    if name not in (*EvaluationConfig.model_fields, *_AUDIT_FILES)
]
_TRAINING = ("steps", "adversary_steps", "fresh_steps", "seed")


def is_new_study() -> bool:
    """Whether the URL names a table or a preset for a new study, and no existing result."""
    page = state.current()
    return "study" not in page and ("data" in page or "preset" in page)


def new_study(*, lists: bool) -> None:
    """Draw the page for a new study, which has controls and no result yet."""
    name = Form(Study, dict(_initial_study(Study()))).value("data")
    st.subheader(text.literal(f"Set up a study of {_tables(name).get(name, name)}"), anchor=False)
    text.say(
        "In the sidebar, choose the number of people (N), the number of rows once they are "
        "repeated (M), the generators and the attacks. Then press Run. Results appear here as they "
        "finish."
    )
    study_sidebar(NOTHING, lists=lists, notes=st.container())
    st.subheader("What you can choose", anchor=False)
    for tab, kind in zip(st.tabs(list(_KINDS.values())), _KINDS, strict=True):
        with tab:
            text.table(_catalogue(registries()[kind].values()))


def study_sidebar(opened: Opened, *, lists: bool, notes: Any = None) -> None:
    """Draw the study's controls and Run button.

    With `lists`, N and M take several values each. `notes` is a container for the estimate's notes.
    """
    with st.sidebar, running.disabled_if_invalid():
        shown = _study_on_screen(opened.status)
        study = _ask_study(_initial_study(shown), lists)
        if _at_hand(study.data):
            _time_at_original_epochs(study)
            running.run_button(study, notes=notes)
            if _normalised(study) != _normalised(shown):
                opened.warn_of_edits()
        else:
            _offer_download(study.data)
    backend.store().warm_up()


def ask_audit(form: Form, columns: Mapping[str, str], *, narrow: bool = False) -> dict[str, Any]:
    """Draw an audit's settings, such as tolerances and attacks, and return the chosen values.

    `columns` has the title of each of the table's columns.
    """
    names = sorted(_AUDIT_ONLY, key=lambda name: name == "key_columns")
    cells = [nullcontext()] * len(names) if narrow else controls.grid("audit", len(names), 3)
    for cell, name in zip(cells, names, strict=True):
        with cell:
            if name == "key_columns":
                form.choose(name, columns, placeholder="All")
            else:
                form.ask(name)
    form.ask_in_drawer("Choose the attacks", "attacks", ["attacks"], {"attacks": ATTACKS})
    keys = [column for column in form.value("key_columns") if column in columns]
    return form.changes([*_AUDIT_ONLY, "attacks"]) | {"key_columns": keys}


def audit_sidebar(opened: Opened) -> None:
    """Offer to run the open audit again, with other settings."""
    paths, label = backend.store().paths, "Run the audit again"
    with st.sidebar:
        st.subheader("Audit these files again", anchor=False)
        with running.disabled_if_invalid(label):
            shown = running.work_of(opened.status)
            tables = {value for name, value in shown if name in ("data", *_AUDIT_FILES) and value}
            if tables <= {table.name for table in kept_tables(paths)} | SHIPPED.keys():
                dataset = load_dataset(DataSpec(data=dict(shown)["data"]), paths)
                columns = text.column_titles(dataset.kinds, dataset.titles)
                audit = shown.replace(**ask_audit(Form(Audit, dict(shown)), columns, narrow=True))
                if audit != shown:
                    opened.warn_of_edits()
                running.run_button(audit, label)
            else:
                text.small("This audit cannot run again: its tables are not on this machine.")
        st.page_link(state.path("data"), label="Audit other files", query_params={"view": "Audit"})
        st.page_link(
            state.path("compare"), label="Start a study", query_params={"data": DataSpec().data}
        )


def training_sidebar(
    model: type[TrainingSettings], opened: Opened, ask: Callable[[Form], Iterable[str]]
) -> None:
    """Offer to train a release mechanism or a wiretap code, starting from the open result.

    `ask` draws the page's own widgets, and returns the names of the settings that apply.
    """
    shown = model(**{**(opened.status.settings or {}), "name": ""})
    form = Form(model, dict(shown))
    unshared = Form(model, dict(shown), state.UNSHARED)  # No link may name a folder to read.
    with st.sidebar:
        st.subheader("Train your own", anchor=False)
        names = [*ask(form), *_TRAINING]
        own_digits = "digits" in names and not backend.classroom()
        with (drawer := controls.drawer("Training", "training")):
            if drawer.open:
                form.ask(*_TRAINING)
                if own_digits:
                    unshared.ask("digits")
        values = {name: form.value(name) for name in names if name != "digits"}
        if own_digits:
            values["digits"] = unshared.value("digits")
        with running.disabled_if_invalid():
            running.run_button(work := model(**values))
            if work != shown:
                opened.warn_of_edits()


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


def _at_hand(table: str) -> bool:
    """Whether the table is shipped or kept here, and so needs no download."""
    return table in available_tables(backend.store().paths)


def _study_on_screen(status: Status) -> Study:
    """The study on screen, or the default one if there is none."""
    if status.kind != "study":
        return Study()
    try:
        return Study(**{**(status.settings or {}), "name": ""})
    except InputError as error:
        text.notice(f"This study cannot be repeated here. {error}", "warning")
        return Study()


def _initial_study(shown: Study) -> Study:
    """The controls' initial values: the preset named in the URL, or else the study on screen."""
    name = state.current().get("preset")
    return Study(**preset(name) | {"name": ""}) if name in PRESETS else shown


def _offer_download(name: str) -> None:
    with st.container(key="run"):
        label = "Download the table"
        pressed = st.button(label, type="primary", icon=files.ICON, width="stretch")
        if pressed and table_form.download(name):
            st.rerun()
        text.small("Download it once from the US Census Bureau. Then you can run the study.")


def _ask_study(start: Study, lists: bool) -> Study:
    """Draw the study's widgets and return the study.

    Values are checked only after every widget is drawn, so that a wrong one hides no widget.
    """
    table, problems = _ask_table(start)
    if table != start.data:
        start = Study(**{k: v for k, v in start if k not in _TABLE_SETTINGS} | {"data": table})
    form = Form(Study, dict(start))
    values = dict(start) | form.changes([*_STUDY_SETTINGS, *READING])
    entry_forms = {
        entry: Form(entry.settings, start.options.get(name, {}), f"{name}.", lists=True)
        for kind in _KINDS
        for name in values[kind]
        if (entry := registries()[kind].get(name)) and entry.settings.model_fields
    }
    options = {entry.name: {**own.start, **own.changes()} for entry, own in entry_forms.items()}
    values["options"] = {name: changed for name, changed in options.items() if changed}
    readable = not problems and _at_hand(table)
    if readable and form.changes([*ROLES, *READING]):
        with suppress(InputError):  # Planning the study will give the reason.
            dataset, roles = _roles_form(start, form)
            values |= table_form.roles_of(dataset, roles)
            problems += table_form.unknown_columns(dataset, roles)
    if (name := state.current().get("preset")) and name not in PRESETS:
        problems.append(unknown("preset", name, PRESETS))

    counts, missing = _ask_sizes(values, lists, readable)
    form.choose("generators", {k: one for k, one in GENERATORS.items() if one.role != "baseline"})
    for axis in GENERATOR_AXES:
        if axis in _axes(values["generators"]):
            _number_or_list(form, axis, lists, _STEPS[axis])
        else:
            values[axis] = form.initial(axis)
    form.choose("attacks", {k: one for k, one in registries()["attacks"].items() if can_run(one)})
    form.choose("targets", registries()["targets"])
    if (drawer := controls.drawer("Label and attribute", "roles")).open and readable:
        with drawer, text.showing_problems():
            table_form.ask_roles(*_roles_form(start, form), narrow=True)
    for entry, own in entry_forms.items():
        label, names = f"{text.literal(entry.title)}: settings", list(own.model.model_fields)
        own.ask_in_drawer(label, f"own-{entry.name}", names, opened=bool(options[entry.name]))
    _ask_the_rest(form)
    raise_if_errors([*problems, *missing])
    return Study(**values | counts)


def _axes(generators: Iterable[str]) -> set[str]:
    """The study's settings, such as epochs, that apply to any of these generators."""
    return {axis for name in generators if name in GENERATORS for axis in GENERATORS[name].axes}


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
            table = load_table(study, backend.store().paths)
            pairs, own = sizes(study, table), table.origin == "own"
            counts = sorted({n for n, _ in pairs})
            rows = list(values["m"] or [max(m for _, m in pairs)])
    if lists and not values["n"]:
        counts = [n for n in (counts[0] // 10, counts[0] // 3, counts[0]) if n >= MIN_MEMBERS]
    form = Form(Study, {"n": counts, "m": rows})
    _number_or_list(form, "n", lists, 500 if counts and counts[-1] >= DEFAULT_N else 10)
    default = not values["m"] and not form.changes(["m"])
    label = f"Run with each person once and {STRESS} times"
    both = own and controls.toggle(label, _STRESS_TEST, default, help=_STRESS_HELP)
    if not both:
        _number_or_list(form, "m", lists, 10_000 if rows[-1] >= DEFAULT_M else 100)
    chosen = {"n": form.value("n"), "m": [] if both else form.value("m")}
    _say_repeats(chosen)
    empty = [name for name, given in chosen.items() if not given and not (both and name == "m")]
    return chosen, [f"Give a value for {name.upper()}." for name in empty]


def _number_or_list(form: Form, name: str, lists: bool, step: float) -> None:
    """Draw an input for one number, or for a list if `lists` is set or there are several values."""
    first, now = form.initial(name), form.value(name)
    if lists or max(len(first), len(now)) > 1:
        form.ask(name)
    else:
        whole = isinstance(step, int)
        controls.number(**form.arguments(name, default=first[0]), whole=whole, step=step)


def _say_repeats(chosen: dict[str, Any]) -> None:
    """Say how often each person appears, if there is one valid N and one valid M."""
    with st.empty(), suppress(InputError):
        asked = Study(**chosen)
        if len(asked.n) == len(asked.m) == 1:
            repeats = asked.m[0] // asked.n[0]
            times = "once" if repeats == 1 else f"{repeats:,} times"
            text.small(f"Each person appears {times}: {asked.n[0] * repeats:,} rows in all.")


def _tables(chosen: str) -> dict[str, str]:
    """The Table menu's {name: title}: the available tables, then census tables to download.

    The downloads are the original study's table, and `chosen` if it is a census table.
    """
    tables, original = available_tables(backend.store().paths), preset("paper")["data"]
    for name in dict.fromkeys([original, chosen]):
        survey = None if backend.classroom() else Survey.named(name)
        marks = ["the original"] * (name == original) + ["a download"] * (name not in tables)
        if survey and marks:
            tables[name] = f"{survey.title.removeprefix('Employment, ')} ({'; '.join(marks)})"
    return tables


def _ask_table(start: Study) -> tuple[str, list[str]]:
    """Ask for the table. Returns its name, and an error message if it is unknown.

    A link or an imported result may name a table, but never a file for the dashboard to read.
    """
    form = Form(Study, dict(start))
    name = form.value("data") or start.data
    known = _tables(name)
    others = [one for one in _TABLE_SETTINGS if one != "data"]

    def changed() -> None:
        form.forget(*others, _STRESS_TEST)
        if "study" not in state.current():
            form.set("data", form.value("data"))

    form.choose("data", known | {name: known.get(name, name)}, on_change=changed)
    return name, [] if name in known else [unknown("table", name, known)]


def _roles_form(start: Study, form: Form) -> tuple[Dataset, Form]:
    """The study's table, and a form for its columns' roles."""
    reading = DataSpec(**given(start, ("data", *READING)) | form.changes(READING))
    dataset = load_dataset(reading, backend.store().paths)
    return dataset, Form(DataSpec, chosen_roles(dataset, start))


def _ask_the_rest(form: Form) -> None:
    """Draw an expander with the study's remaining settings, such as defences and seeds."""
    names = [name for name in _STUDY_SETTINGS if name not in (*_KINDS, *GENERATOR_AXES)]
    names.sort(key=lambda name: name not in ("defences", "seed"))
    changed = bool(form.value("defences") or form.changes(names))
    options: dict[str, Any] = {**registries(), "members": _MEMBERS}
    form.ask_in_drawer("Defences, seeds and more", "more", names, options, opened=changed)


def _normalised(study: Study) -> dict[str, Any]:
    """The settings in a form that is equal for two studies that compute the same thing.

    Default sizes and roles are filled in. The order of lists and unused settings are ignored.
    """
    unused = set(GENERATOR_AXES) - _axes(study.generators)
    values = study.model_dump(exclude={"n", "m", *ROLES, *unused})
    values["options"] = {name: study.options.get(name) for kind in _KINDS for name in values[kind]}
    if _at_hand(study.data):
        with suppress(InputError):
            table = load_table(study, backend.store().paths)
            values |= {"sizes": sizes(study, table), "table": table.fingerprint}
    return {name: set(v) if isinstance(v, tuple) else v for name, v in values.items()}


def _time_at_original_epochs(study: Study) -> None:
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
