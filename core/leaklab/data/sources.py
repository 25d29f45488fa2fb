"""From settings to the prepared table, and to the kept copies that a study or an audit works on."""

import threading
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from leaklab.data.census.survey import Survey, download, local_file
from leaklab.data.coding import Coded, code_dataset
from leaklab.data.dataset import Dataset
from leaklab.data.imported import description_path, keep_table, kept_tables
from leaklab.data.limits import check_not_classroom
from leaklab.data.loading import load_dataset, locate, named_survey, read_survey
from leaklab.data.matching.tables import AuditTables, code_audit_tables
from leaklab.data.roles import chosen_roles
from leaklab.data.schema import Table
from leaklab.data.shipped import SHIPPED, shipped_table
from leaklab.data.source_format import SourceFormat
from leaklab.data.spec import LAYOUT, NONE, READING, DataSpec, given
from leaklab.utils.arrays import Progress
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

Spec = TypeVar("Spec", bound=DataSpec)
_SETTING = {"train": "data", "holdout": "holdout", "synthetic": "synthetic"}
_RECENT: LRUCache[Hashable, Coded] = LRUCache(3)
_LOCK = threading.Lock()


def available_tables(paths: StoragePaths) -> dict[str, str]:
    """The title of each table that can be studied by its name alone."""
    labelled = (table for table in kept_tables(paths) if table.roles.get("label", NONE) != NONE)
    kept = {table.name: table.title for table in labelled}
    titles = [*SHIPPED.values(), *kept.values()]
    twins = {name: f"{t} ({name[-4:]})" for name, t in kept.items() if titles.count(t) > 1}
    return SHIPPED | kept | twins


def load_table(spec: DataSpec, paths: StoragePaths) -> Table:
    """The table that `spec` names, ready for a study. It never uses the network."""
    place, settings = locate(spec, paths), given(spec)
    if place.kind == "shipped" and settings.keys() <= {"data"}:
        return shipped_table(place.name)
    return _load(DataSpec(**settings | {"data": spec.data}), paths).table


def load_audit_tables(audit: DataSpec, *rest: Any) -> Any:
    """The tables of settings that have a `synthetic` table, and perhaps a `holdout`."""
    tables = _load(audit, rest[-1])
    assert isinstance(tables, AuditTables)
    return tables if len(rest) == 1 else (tables.table, tables.training_size, tables.synthetic)


def load_source_form(spec: DataSpec, paths: StoragePaths, private: bool = False) -> SourceFormat:
    """For writing a study's or an audit's rows. `private` is for a private generator's."""
    return SourceFormat(_load(spec, paths), private)


def pin(spec: Spec, paths: StoragePaths, progress: Progress | None = None) -> Spec:
    """Settings that name kept copies, so that work depends on no file that may change or vanish.

    A file or data frame is imported and a census table downloaded. Bad settings keep nothing.
    """
    fetch(spec, paths, progress)
    parts = _parts(spec, paths)
    new = [part for part, one in parts.items() if locate(one, paths).kind in ("file", "memory")]
    train = load_dataset(spec, paths)
    roles = chosen_roles(train, spec)
    if "train" in new or not _is_public(train):
        # Saying that there is none keeps a role that the table remembers later from applying.
        roles = {"label": NONE, "sensitive": NONE} | roles
        spec = spec.replace(**roles)
    if not new:
        return spec
    datasets = {part: load_dataset(one, paths) for part, one in parts.items() if part != "train"}
    coded = _code(spec, {"train": train, **datasets})
    changes: dict[str, Any] = {}
    remembered = {} if roles.get("label") == NONE else roles
    for part in new:
        own = datasets.get(part, train)
        fits = part != "synthetic" and own.kinds.keys() == train.kinds.keys()
        changes[_SETTING[part]] = keep_table(own, remembered if fits else {}, paths)
    if "train" in new:
        changes |= {key: DataSpec.model_fields[key].default for key in READING}
        coded = replace(coded, table=replace(coded.table, name=changes["data"]))
    pinned = spec.replace(**changes)
    with _LOCK:
        _RECENT[_key(pinned, paths)] = coded
    return pinned


def remember_roles(spec: DataSpec, paths: StoragePaths) -> str:
    """Keep the table with these roles and kinds as its usual ones, and return its name."""
    spec = pin(spec, paths)
    dataset = load_dataset(spec, paths)
    if _is_public(dataset):
        return dataset.name
    load_table(spec, paths)
    name = None if given(spec, READING) else dataset.name
    return keep_table(dataset, chosen_roles(dataset, spec), paths, name)


def fetch(spec: DataSpec, paths: StoragePaths, progress: Progress | None = None) -> None:
    """If `spec` names a census table that is not kept whole, download it as needed and keep it."""
    survey = None if paths.classroom else named_survey(spec)
    if survey is None or survey.name in SHIPPED:
        return
    if description_path(survey.name, paths):
        with suppress(InputError):
            load_dataset(DataSpec(data=survey.name), paths)
            return
    path = local_file(survey, paths) or download(survey, paths, progress)
    if progress:
        progress(1.0, "Reading the census file")
    keep_table(read_survey(survey, path, paths), {}, paths, survey.name)


def _is_public(dataset: Dataset) -> bool:
    return dataset.name in SHIPPED or Survey.named(dataset.name) is not None


def _parts(spec: DataSpec, paths: StoragePaths) -> dict[str, DataSpec]:
    """The holdout is laid out like the training table. The synthetic one came from another tool."""
    parts = {"train": spec}
    if synthetic := getattr(spec, "synthetic", None):
        check_not_classroom(paths)
        shared = given(spec, ("decimal", "date_order", "exact_text", "label", "positive"))
        if holdout := getattr(spec, "holdout", None):
            parts["holdout"] = DataSpec(data=holdout, **shared | given(spec, (*LAYOUT, "task")))
        parts["synthetic"] = DataSpec(data=synthetic, **shared)
    return parts


def _code(spec: DataSpec, datasets: dict[str, Dataset]) -> Coded:
    if "synthetic" in datasets:
        return code_audit_tables(spec, **datasets)
    return code_dataset(datasets["train"], spec)


def _key(spec: DataSpec, paths: StoragePaths) -> Hashable:
    """Nothing tells whether a table in memory has changed, so its key is never seen again."""
    places = [locate(one, paths) for one in _parts(spec, paths).values()]
    if any(place.kind == "memory" for place in places):
        return object()
    return *places, repr(given(spec)), paths


@cached(_RECENT, key=_key, lock=_LOCK)
def _load(spec: DataSpec, paths: StoragePaths) -> Coded:
    return _code(
        spec, {part: load_dataset(one, paths) for part, one in _parts(spec, paths).items()}
    )
