"""The controls of a study, in the sidebar of Compare and Sweep."""

from typing import Any, get_origin

import streamlit as st

from leaklab.attacks import ATTACKS, needs_of
from leaklab.base.errors import InputError, unknown
from leaklab.base.phrases import listing
from leaklab.data.census.survey import Survey
from leaklab.data.folds import training_people
from leaklab.data.sources import available_tables, load_table
from leaklab.data.spec import DataSpec
from leaklab.figures.text.words import duration
from leaklab.generators import GENERATORS
from leaklab.models.targets import TARGETS
from leaklab.protocol.planning.checks import STRESS, sizes
from leaklab.release.defences import DEFENCES
from leaklab.runs.tasks import digest
from leaklab.store.study_file import preset
from leaklab.study import Study
from pages.widgets import fields, frame, text
from pages.widgets.opened import Opened

FIRST_LOOK = "first-look"
_ORIGINAL_EPOCHS = 300
_DIVISORS = (100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 25_000, 50_000)
_ATTACK_NAMES = {"mia": "Membership", "aia": "Attribute", "lira": "LiRA"}
_TABLE_SETTINGS = {*DataSpec.model_fields, "n", "m"}


def controls(opened: Opened, mismatch: Any, *, lists: bool) -> None:
    """Fill the sidebar, and say in `mismatch` if it no longer describes the result.

    With `lists`, N and M take several values each.
    """
    status = opened.status
    shown = Study()
    if status.kind == "study" and status.id != FIRST_LOOK:  # Its CTGAN would make a slow first run.
        try:
            shown = _by_name(Study(**status.settings or {}).replace(name=""))
        except InputError as error:
            with st.sidebar:
                text.notice(f"This study cannot be repeated here. {error}", "warning")
    with st.sidebar:
        try:
            start = _from_address(shown)
        except InputError as error:
            text.problems(error)
            start = shown
        try:
            study = _ask(start, f"{status.id}-{digest(start)[:8]}", lists)
            if _essence(study) != _essence(shown):
                fields.differs(mismatch)
            fields.run_button(study)
            _full_length(study)
        except InputError as error:
            text.problems(error)
        if status.kind == "audit":
            text.small("These controls start a new study. Audits are set up on the Data page.")
        elif status.id == FIRST_LOOK:
            text.small("The example also has ctgan, which is left off here because it is slow.")


def _from_address(shown: Study) -> Study:
    """An address may set controls: ?n=500&generators=cart&generators=dp, or ?preset=paper."""
    query = st.query_params
    asked = preset(query["preset"]) if "preset" in query else {}
    for name in Study.model_fields.keys() & query.keys() - {"options", "domains"}:
        several = get_origin(Study.model_fields[name].annotation) is tuple
        asked[name] = query.get_all(name) if several else query[name]
    asked.pop("name", None)
    return _by_name(Study(**asked)) if "data" in asked else shown.replace(**asked)


def _by_name(study: Study) -> Study:
    """A link or an imported result may name a table, and never a file for the dashboard to read."""
    known = available_tables(frame.store().home)
    if study.data not in known and not Survey.named(study.data):
        raise InputError(unknown("table", study.data, known))
    return study


def _ask(start: Study, key: str, lists: bool) -> Study:
    form = fields.Form(Study, dict(start), key)
    tables = available_tables(frame.store().home)
    name = form.choose("data", tables | {start.data: tables.get(start.data, start.data)})
    kept = {k: v for k, v in start if name == start.data or k not in _TABLE_SETTINGS}
    base = Study(**kept | {"data": name})
    size = _sizes(base, f"{key}-{name}", lists)
    made = {name: one for name, one in GENERATORS.items() if name != "identity"}
    meanings = [f"**{name}**: {one.explanation}" for name, one in made.items()]
    chosen = form.pills("generators", {name: name for name in made}, meanings)
    axes = {axis for name in chosen for axis in GENERATORS[name].axes}
    for axis, offered in {"epochs": (5, 20, 50, 100, 300), "epsilon": (0.1, 1, 10)}.items():
        if axis in axes:
            form.numbers(axis, offered)
    names = {name: _ATTACK_NAMES.get(name, name.upper()) for name in ATTACKS}
    form.pills("attacks", names, [f"**{names[k]}**: {a.explanation}" for k, a in ATTACKS.items()])
    with st.expander("Defences and more", expanded=bool(start.defences)):
        meanings = [f"**{name}**: {one.explanation}" for name, one in DEFENCES.items()]
        form.pills("defences", {name: name for name in DEFENCES}, meanings)
        form.pills("targets", {name: target.title for name, target in TARGETS.items()})
        form.ask("sensitive_as_input")
        form.choose(
            "members", {"drawn": "The N people drawn", "training": "The whole training part"}
        )
        form.ask("mia_model")
        if "references" in needs_of(form.values["attacks"]):
            form.ask("references")
            usable = {name: name for name in GENERATORS if name != "disjoint"}
            form.choose("reference_generator", {None: "Automatic", **usable})
        form.ask("seed")
        options = {name: _options(name, start, key) for name in chosen}
    return base.replace(**form.values, **size, options=options)


def _sizes(study: Study, key: str, lists: bool) -> dict[str, Any]:
    table = load_table(study, frame.store().home)
    pairs = sizes(study, table)
    counts, rows = (sorted(set(values)) for values in zip(*pairs, strict=True))
    people = training_people(table.headcount)
    form = fields.Form(Study, {}, key)
    if lists and not study.n:
        counts = [n for n in (counts[0] // 10, counts[0] // 3, counts[0]) if n >= 10]
    if lists or len(counts) > 1:
        form.numbers("n", [n for n in _DIVISORS if n <= people], counts)
    else:
        form.number("n", counts[0], 500 if people > 5_000 else 10, "N, distinct people")
    both = f"M = N and M = {STRESS} N"
    why = f"M = N is as you would train. M = {STRESS} N is a stress test that invites overfitting."
    if table.origin == "own" and st.toggle(both, not study.m, f"{key}-both", why):
        return form.values | {"m": []}
    if lists or len(study.m) > 1:
        form.numbers("m", (10_000, 20_000, 50_000, 100_000), study.m or rows[-1:])
    else:
        form.number("m", rows[-1], 10_000 if people > 5_000 else 100, "M, rows after repetition")
    asked = Study(**form.values)
    if len(asked.n) == len(asked.m) == 1:
        repeats = asked.m[0] // asked.n[0]
        times = "once" if repeats == 1 else f"{repeats:,} times"
        text.small(f"Each person appears {times}: {asked.n[0] * repeats:,} in all.")
    return form.values


def _options(generator: str, start: Study, key: str) -> dict[str, Any]:
    model = GENERATORS[generator].settings
    form = fields.Form(model, dict(start.generator_settings(generator)), f"{key}-{generator}")
    if model.model_fields:
        st.markdown(f"**{generator}**")
    form.ask(*model.model_fields)
    return form.values


def _essence(study: Study) -> dict[str, Any]:
    """What a study computes: its sizes filled in, and no regard to order or unused settings."""
    try:
        pairs = sizes(study, load_table(study, frame.store().home))
    except InputError:
        pairs = []
    axes = {axis for name in study.generators for axis in GENERATORS[name].axes}
    values = study.model_dump(exclude={"n", "m", *{"epochs", "epsilon"} - axes})
    return {k: set(v) if isinstance(v, tuple) else v for k, v in values.items()} | {"sizes": pairs}


def _full_length(study: Study) -> None:
    slow = [name for name in study.generators if name.startswith("ctgan")]
    if not slow or study.epochs[-1] >= _ORIGINAL_EPOCHS:
        return
    try:
        seconds = frame.store().estimate(study.replace(epochs=_ORIGINAL_EPOCHS)).seconds
    except InputError:
        return
    if seconds:
        text.small(
            f"The original's 300 epochs of {listing(slow)} would take about {duration(seconds)}."
        )
