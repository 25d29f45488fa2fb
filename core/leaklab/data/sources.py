"""Finding and reading the table that settings name, and importing a copy of it to work on.

A name is looked up as a shipped table, then a kept one, then a census name, and last as a file.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import pandas as pd

from leaklab.data.census import pums
from leaklab.data.census.survey import Survey, by_hand, download, local_file, task_for
from leaklab.data.coding import CodedTable, code_dataset
from leaklab.data.dataset import Dataset, check_not_classroom
from leaklab.data.matching.tables import AuditTables, code_audit_tables
from leaklab.data.reading.files import Upload, read_cells
from leaklab.data.reading.kinds import apply_kinds, parse_cells, retype
from leaklab.data.reading.typed_formats import read_frame
from leaklab.data.roles import chosen_roles
from leaklab.data.schema import Table
from leaklab.data.source_format import SourceFormat
from leaklab.data.spec import LAYOUT, NONE, READING, DataSpec, InMemory, given
from leaklab.data.stored import (
    SHIPPED,
    description_path,
    keep_table,
    kept_tables,
    open_table,
    shipped_dataset,
    shipped_table,
)
from leaklab.utils.arrays import Progress
from leaklab.utils.files import checksum, file_checksum
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError, raise_if_errors, unknown
from leaklab.utils.paths import StoragePaths

Readable: TypeAlias = Path | Upload | pd.DataFrame
Spec = TypeVar("Spec", bound=DataSpec)
_SETTING = {"train": "data", "holdout": "holdout", "synthetic": "synthetic"}


def read_dataset(source: Readable, spec: DataSpec) -> Dataset:
    """Read a file, an upload or a data frame.

    Args:
        source: What to read. A file's content decides its format.
        spec: How to read it. Roles are ignored, except that the label can choose a census task.

    Returns:
        The values, each column's kind, and a note on everything that was skipped or changed.

    Example:
        >>> read_dataset(Upload("t.csv", b"age\\n31\\n45\\n"), DataSpec()).kinds
        {'age': 'numeric'}
    """
    if isinstance(source, Path | Upload):
        dataset = _read(source, source.name, spec)
        sha256 = file_checksum(source) if isinstance(source, Path) else checksum(source.content)
        file, title = {"name": source.name, "sha256": sha256 or ""}, dataset.title
    else:
        dataset = _read(source, "data frame", spec)
        sha256 = dataset.checksum()
        named = spec.table_title or source.attrs.get("title") or source.attrs.get("name")
        file = {"name": str(named or f"data frame {sha256[:6]}"), "sha256": sha256}
        title = dataset.title.replace("data frame", f"{len(source):,} rows")
        if dataset.origin == "own":
            title = f"{spec.label or sha256[:6]} table ({title})"
        title = str(named or title)
    return replace(dataset, title=spec.table_title or title, file=file)


def _read(source: Readable, name: str, spec: DataSpec) -> Dataset:
    task, is_file = pums.chosen_task(spec), isinstance(source, Path | Upload)
    raw = pums.stream_raw(source, name) if task and is_file and not given(spec, LAYOUT) else None
    notes: tuple[str, ...] = ()
    if raw is None:
        cells = read_cells(source, spec) if is_file else read_frame(source)
        if not (task and pums.has_pums_columns(cells.table.column_names)):
            if spec.task:
                raise InputError(f"--task needs a raw census person file, and '{name}' is not one.")
            return parse_cells(cells, spec, name)
        raw, notes = pums.parse_raw(cells, spec)
    dataset = pums.pums_dataset(raw, name, task or "employment")
    return apply_kinds(replace(dataset, name=name, notes=(*notes, *dataset.notes)), spec)


@dataclass(frozen=True)
class _Location:
    """Where a table is. `stamp` changes when its file does, so that a cached copy is not used."""

    kind: Literal["shipped", "kept", "census", "file", "memory"]
    name: str
    path: Path = Path()
    stamp: tuple[int, ...] = ()


def load_dataset(spec: DataSpec, paths: StoragePaths) -> Dataset:
    """The table that `spec` names, as it was read and before any column has a role."""
    place = _locate(spec, paths)
    if isinstance(spec.data, InMemory):
        return read_dataset(spec.data.source, spec)
    reading = given(spec, (*READING, "label", "positive") if place.kind == "file" else READING)
    return _dataset(place, DataSpec(**reading).model_dump_json(), paths)


def _named_survey(spec: DataSpec) -> Survey | None:
    survey = Survey.named(spec.data, spec.task)
    return survey and replace(survey, task=task_for(survey.task, spec.label))


def _locate(spec: DataSpec, paths: StoragePaths) -> _Location:
    in_memory = isinstance(spec.data, InMemory)
    if in_memory or spec.data not in SHIPPED or spec.task not in (None, "employment"):
        check_not_classroom(paths)
    if in_memory:
        return _Location("memory", spec.data)
    survey = _named_survey(spec)
    name = survey.name if survey else spec.data
    if name in SHIPPED:
        return _Location("shipped", name)
    if path := description_path(name, paths):
        return _Location("kept", name, path, _stamp(path, *path.parent.glob(f"{name}.parquet")))
    if survey:
        if path := local_file(survey, paths):
            return _Location("census", name, path, _stamp(path))
        raise InputError(
            f"{survey.title} has not been downloaded yet. The dashboard and 'leaklab run' download "
            f"it. {by_hand(survey, paths)}"
        )
    try:
        path = Path(name).expanduser().resolve()
        if path.is_file():
            return _Location("file", name, path, _stamp(path))
        if path.is_dir():
            raise InputError(f"'{name}' is a folder. Name one of the files in it.")
    except (OSError, RuntimeError):
        pass
    if {".", "/", "\\"} & set(name):
        raise InputError(f"There is no file '{name}'.")
    tables = [*SHIPPED, *(table.name for table in kept_tables(paths))]
    raise InputError(
        f"{unknown('table', name, tables)} A census name such as acs-al-2018, or a file, works too."
    )


def _stamp(*sources: Path) -> tuple[int, ...]:
    found = (path.stat() for path in sources)
    return tuple(part for s in found for part in (s.st_mtime_ns, s.st_size, s.st_ino))


@memo(3)
def _dataset(place: _Location, settings: str, paths: StoragePaths) -> Dataset:
    """Read the table at `place`, with caching. `settings` is a `DataSpec` as JSON, to be a key."""
    spec = DataSpec.model_validate_json(settings)
    if place.kind == "file":
        return read_dataset(place.path, spec)
    survey = Survey.named(place.name)
    raise_if_errors(
        f"--{key.replace('_', '-')} applies only to files, and '{place.name}' is a stored table."
        for key in given(spec, LAYOUT if survey else (*LAYOUT, "task"))
    )
    if place.kind == "census" and survey:
        dataset = pums.read_survey(survey, place.path, paths)
    elif place.kind == "kept":
        dataset = open_table(place.name, paths)
    else:
        dataset = shipped_dataset(place.name)
    return replace(apply_kinds(dataset, spec), title=spec.table_title or dataset.title)


def available_tables(paths: StoragePaths) -> dict[str, str]:
    """The title of each table that can be studied by its name alone."""
    labelled = (table for table in kept_tables(paths) if table.roles.get("label", NONE) != NONE)
    kept = {table.name: table.title for table in labelled}
    titles = [*SHIPPED.values(), *kept.values()]
    twins = {name: f"{t} ({name[-4:]})" for name, t in kept.items() if titles.count(t) > 1}
    return SHIPPED | kept | twins


def load_table(spec: DataSpec, paths: StoragePaths) -> Table:
    """The table that `spec` names, ready for a study. It never uses the network."""
    place, settings = _locate(spec, paths), given(spec)
    if place.kind == "shipped" and settings.keys() <= {"data"}:
        return shipped_table(place.name)
    return _load(DataSpec(**settings | {"data": spec.data}), paths).table


def load_audit_tables(audit: DataSpec, paths: StoragePaths) -> AuditTables:
    """Load and match an audit's training table, `synthetic` table and optional `holdout`."""
    tables = _load(audit, paths)
    assert isinstance(tables, AuditTables)
    return tables


def load_source_format(spec: DataSpec, paths: StoragePaths, private: bool = False) -> SourceFormat:
    """Load the writer that formats rows like the source file. See `SourceFormat` for `private`."""
    return SourceFormat(_load(spec, paths), private)


def pin(spec: Spec, paths: StoragePaths, progress: Progress | None = None) -> Spec:
    """Import the tables that `spec` names, and return settings that name the imported copies.

    The work then depends on no file that may change. A file or data frame is imported, and a census
    table is downloaded. If the settings are invalid, no file or data frame is imported.
    """
    fetch(spec, paths, progress)
    parts = _parts(spec, paths)
    new = [part for part, one in parts.items() if _locate(one, paths).kind in ("file", "memory")]
    train = load_dataset(spec, paths)
    roles = chosen_roles(train, spec)
    if "train" in new or not _is_public(train):
        # Set unused roles to "(none)", so that roles the table remembers later do not apply.
        roles = {"label": NONE, "sensitive": NONE} | roles
        spec = spec.replace(**roles)
    if not new:
        return spec
    datasets = {
        part: _load_part(part, one, paths) for part, one in parts.items() if part != "train"
    }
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
    _load(pinned, paths, coded)
    return pinned


def remember_roles(spec: DataSpec, paths: StoragePaths) -> str:
    """Keep the table with these roles and kinds as its defaults, and return its name."""
    spec = pin(spec, paths)
    dataset = load_dataset(spec, paths)
    if _is_public(dataset):
        return dataset.name
    load_table(spec, paths)
    name = None if given(spec, READING) else dataset.name
    return keep_table(dataset, chosen_roles(dataset, spec), paths, name)


def fetch(spec: DataSpec, paths: StoragePaths, progress: Progress | None = None) -> None:
    """Download and keep the census table that `spec` names, unless an intact copy exists."""
    survey = None if paths.classroom else _named_survey(spec)
    if survey is None or survey.name in SHIPPED:
        return
    if description_path(survey.name, paths):
        with suppress(InputError):
            load_dataset(DataSpec(data=survey.name), paths)
            return

    def read(path: Path) -> Dataset:
        if progress:
            progress(1.0, "Reading the census file")
        return pums.read_survey(survey, path, paths)

    path = local_file(survey, paths)
    dataset = read(path) if path else download(survey, paths, read, progress)
    keep_table(dataset, {}, paths, survey.name)


def _is_public(dataset: Dataset) -> bool:
    return dataset.name in SHIPPED or Survey.named(dataset.name) is not None


def _parts(spec: DataSpec, paths: StoragePaths) -> dict[str, DataSpec]:
    """Reading settings for "train" and, in an audit, for "holdout" and "synthetic".

    The holdout is read with the same layout settings as the training file.
    """
    parts = {"train": spec}
    if synthetic := getattr(spec, "synthetic", None):
        check_not_classroom(paths)
        shared = given(spec, ("decimal", "date_order", "exact_text", "label", "positive"))
        if holdout := getattr(spec, "holdout", None):
            parts["holdout"] = DataSpec(data=holdout, **shared | given(spec, (*LAYOUT, "task")))
        parts["synthetic"] = DataSpec(data=synthetic, **shared)
    return parts


def _load_part(part: str, spec: DataSpec, paths: StoragePaths) -> Dataset:
    """Read one of the tables. The synthetic one may have its own decimal mark and date order."""
    try:
        return load_dataset(spec, paths)
    except InputError:
        if part != "synthetic" or not (spec.decimal or spec.date_order):
            raise
    return retype(load_dataset(spec.replace(decimal=None, date_order=None), paths), {}, spec)


def _code(spec: DataSpec, datasets: dict[str, Dataset]) -> CodedTable:
    if "synthetic" in datasets:
        alike = {part: own.with_origins_of(datasets["train"]) for part, own in datasets.items()}
        return code_audit_tables(spec, alike["train"], alike["synthetic"], alike.get("holdout"))
    return code_dataset(datasets["train"], spec)


def _key(spec: DataSpec, paths: StoragePaths, _: CodedTable | None = None) -> Hashable:
    """The cache key for a loaded table.

    A table in memory may have changed since the last call, so its key never matches another.
    """
    places = [_locate(one, paths) for one in _parts(spec, paths).values()]
    if any(place.kind == "memory" for place in places):
        return object()
    return *places, repr(given(spec)), paths


@memo(3, key=_key)
def _load(spec: DataSpec, paths: StoragePaths, coded: CodedTable | None = None) -> CodedTable:
    """Load and encode the tables of `spec`, with caching. Passing `coded` only caches it."""
    parts = _parts(spec, paths)
    return coded or _code(spec, {part: _load_part(part, one, paths) for part, one in parts.items()})
