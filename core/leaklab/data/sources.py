"""From a table's name or path to the prepared table.

A name is looked up as a shipped table, then a kept one, then a census name, and last as a file.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from leaklab.base.arrays import Progress
from leaklab.base.errors import InputError, refuse, unknown
from leaklab.base.home import Home
from leaklab.data.audit_tables import code_audit_tables, companion_specs
from leaklab.data.census.download import by_hand, download, local_file
from leaklab.data.census.pums import pums_dataset, stream_raw
from leaklab.data.census.survey import Survey
from leaklab.data.coding import code_table
from leaklab.data.dataset import Dataset
from leaklab.data.imported import description_path, keep_table, kept_tables, open_table
from leaklab.data.limits import check_not_classroom
from leaklab.data.opening import read_dataset
from leaklab.data.reading.kinds import apply_kinds
from leaklab.data.roles import chosen_roles
from leaklab.data.schema import Table
from leaklab.data.shipped import SHIPPED, shipped_dataset, shipped_table
from leaklab.data.spec import LAYOUT, READING, DataSpec, InMemory, given

Spec = TypeVar("Spec", bound=DataSpec)


@dataclass(frozen=True)
class _Place:
    """Where a table is. `stamp` changes when its file does, so that a cached copy is not used."""

    kind: Literal["shipped", "kept", "census", "file"]
    name: str
    path: Path = Path()
    stamp: tuple[int, ...] = ()


def available_tables(home: Home) -> dict[str, str]:
    """The title of each table that can be studied by its name alone."""
    kept = {table.name: table.title for table in kept_tables(home) if table.roles}
    titles = [*SHIPPED.values(), *kept.values()]
    twins = {name: f"{t} ({name[-4:]})" for name, t in kept.items() if titles.count(t) > 1}
    return SHIPPED | kept | twins


def load_dataset(spec: DataSpec, home: Home) -> Dataset:
    """The table that `spec` names, as it was read and before any column has a role."""
    if isinstance(spec.data, InMemory):
        check_not_classroom(home)
        return read_dataset(spec.data.source, spec)
    place = _locate(spec, home)
    reading = given(spec, (*READING, "label") if place.kind == "file" else READING)
    return _dataset(place, DataSpec(**reading).model_dump_json(), home)


def load_table(spec: DataSpec, home: Home) -> Table:
    """The table that `spec` names, ready for a study. It never uses the network."""
    place, settings = _locate(spec, home), given(spec)
    if place.kind == "shipped" and settings.keys() <= {"data"}:
        return shipped_table(place.name)
    return _table(place, DataSpec(**settings).model_dump_json(), home)


def load_audit_tables(audit: Any, *rest: Any) -> Any:
    """`load_audit_tables(audit, home)` gives the audit's `AuditTables`."""
    home = rest[-1]
    check_not_classroom(home)
    others = companion_specs(audit, audit.holdout, audit.synthetic)
    datasets = {part: load_dataset(one, home) for part, one in others.items()}
    tables = code_audit_tables(load_dataset(audit, home), **datasets, spec=audit)
    return tables if len(rest) == 1 else (tables.table, tables.training_size, tables.synthetic)


def pin(spec: Spec, home: Home, progress: Progress | None = None) -> Spec:
    """Settings that name kept copies, so that work depends on no file that may change or vanish.

    A file or data frame is imported and a census table downloaded. Bad settings keep nothing.
    """
    fetch(spec, home, progress)
    dataset, is_new = load_dataset(spec, home), _is_new(spec, home)
    changes: dict[str, Any] = {}
    if hasattr(spec, "holdout") and hasattr(spec, "synthetic"):
        changes = _pin_companions(dataset, spec, spec.holdout, spec.synthetic, home)
    elif is_new:
        code_table(dataset, spec)
    roles = chosen_roles(dataset, spec)
    if is_new:
        changes |= {key: DataSpec.model_fields[key].default for key in READING}
        changes["data"] = keep_table(dataset, roles, home)
    if is_new or not (dataset.name in SHIPPED or Survey.named(dataset.name)):
        changes |= roles
    return spec.replace(**changes) if changes else spec


def _is_new(spec: DataSpec, home: Home) -> bool:
    return isinstance(spec.data, InMemory) or _locate(spec, home).kind == "file"


def _pin_companions(
    training: Dataset, spec: DataSpec, holdout: str | None, synthetic: str, home: Home
) -> dict[str, str]:
    check_not_classroom(home)
    specs = companion_specs(spec, holdout, synthetic)
    datasets = {part: load_dataset(one, home) for part, one in specs.items()}
    code_audit_tables(training, **datasets, spec=spec)
    files = (part for part, one in specs.items() if _is_new(one, home))
    return {part: keep_table(datasets[part], {}, home) for part in files}


def fetch(spec: DataSpec, home: Home, progress: Progress | None = None) -> None:
    """If `spec` names a census table that is not kept yet, download it as needed and keep it."""
    survey = None if home.classroom else Survey.named(spec.data, spec.task)
    if survey is None or survey.name in SHIPPED or description_path(survey.name, home):
        return
    if local_file(survey, home) is None:
        download(survey, home, progress)
    if progress:
        progress(1.0, "Reading the census file")
    keep_table(load_dataset(DataSpec(data=survey.name), home), {}, home, survey.name)


def _locate(spec: DataSpec, home: Home) -> _Place:
    if spec.data not in SHIPPED or spec.task not in (None, "employment"):
        check_not_classroom(home)
    survey = Survey.named(spec.data, spec.task)
    name = survey.name if survey else spec.data
    if name in SHIPPED:
        return _Place("shipped", name)
    if path := description_path(name, home):
        return _Place("kept", name, path, _stamp(path))
    if survey:
        if path := local_file(survey, home):
            return _Place("census", name, path, _stamp(path))
        raise InputError(
            f"{survey.title} has not been downloaded yet. The Data page and 'leaklab run' download "
            f"it. {by_hand(survey, home)}"
        )
    try:
        path = Path(name).expanduser().resolve()
        if path.is_file():
            return _Place("file", name, path, _stamp(path))
        if path.is_dir():
            raise InputError(f"'{name}' is a folder. Name one of the files in it.")
    except (OSError, RuntimeError):
        pass
    if {".", "/", "\\"} & set(name):
        raise InputError(f"There is no file '{name}'.")
    tables = [*SHIPPED, *(table.name for table in kept_tables(home))]
    raise InputError(
        f"{unknown('table', name, tables)} A census name such as acs-al-2018, or a file, works too."
    )


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size, status.st_ino


@lru_cache(maxsize=3)
def _dataset(place: _Place, settings: str, home: Home) -> Dataset:
    spec = DataSpec.model_validate_json(settings)
    if place.kind == "file":
        return read_dataset(place.path, spec)
    survey = Survey.named(place.name)
    refuse(
        f"--{key.replace('_', '-')} is for reading a file, and '{place.name}' is already read."
        for key in given(spec, LAYOUT if survey else (*LAYOUT, "task"))
    )
    if place.kind == "census" and survey:
        with place.path.open("rb") as file:
            raw = stream_raw(file, str(place.path))
        if raw is None:
            raise InputError(
                f"'{place.path}' is damaged, or is not the Census Bureau's person file. Delete it. "
                f"{by_hand(survey, home)}"
            )
        dataset = replace(pums_dataset(raw, str(place.path), survey.task, survey), name=place.name)
    else:
        dataset = (
            open_table(place.name, home) if place.kind == "kept" else shipped_dataset(place.name)
        )
    return apply_kinds(dataset, spec)


@lru_cache(maxsize=3)
def _table(place: _Place, settings: str, home: Home) -> Table:
    spec = DataSpec.model_validate_json(settings)
    return code_table(load_dataset(spec, home), spec)
