"""Where a named table is, and the dataset that is read from there.

A name is looked up as a shipped table, then a kept one, then a census name, and last as a file.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from leaklab.base.errors import InputError, refuse, unknown
from leaklab.base.home import Home
from leaklab.data.census.codes import task_for
from leaklab.data.census.download import by_hand, local_file
from leaklab.data.census.pums import pums_dataset, stream_raw
from leaklab.data.census.survey import Survey
from leaklab.data.dataset import Dataset
from leaklab.data.imported import description_path, kept_tables, open_table
from leaklab.data.limits import check_not_classroom
from leaklab.data.opening import read_dataset
from leaklab.data.reading.kinds import apply_kinds
from leaklab.data.shipped import SHIPPED, shipped_dataset
from leaklab.data.spec import LAYOUT, READING, DataSpec, InMemory, given


@dataclass(frozen=True)
class Place:
    """Where a table is. `stamp` changes when its file does, so that a cached copy is not used."""

    kind: Literal["shipped", "kept", "census", "file", "memory"]
    name: str
    path: Path = Path()
    stamp: tuple[int, ...] = ()


def load_dataset(spec: DataSpec, home: Home) -> Dataset:
    """The table that `spec` names, as it was read and before any column has a role."""
    place = locate(spec, home)
    if isinstance(spec.data, InMemory):
        return read_dataset(spec.data.source, spec)
    reading = given(spec, (*READING, "label", "positive") if place.kind == "file" else READING)
    return _dataset(place, DataSpec(**reading).model_dump_json(), home)


def named_survey(spec: DataSpec) -> Survey | None:
    survey = Survey.named(spec.data, spec.task)
    return survey and replace(survey, task=task_for(survey.task, spec.label))


def locate(spec: DataSpec, home: Home) -> Place:
    if spec.data not in SHIPPED or spec.task not in (None, "employment"):
        check_not_classroom(home)
    if isinstance(spec.data, InMemory):
        check_not_classroom(home)
        return Place("memory", spec.data)
    survey = named_survey(spec)
    name = survey.name if survey else spec.data
    if name in SHIPPED:
        return Place("shipped", name)
    if path := description_path(name, home):
        return Place("kept", name, path, _stamp(path, *path.parent.glob(f"{name}.parquet")))
    if survey:
        if path := local_file(survey, home):
            return Place("census", name, path, _stamp(path))
        raise InputError(
            f"{survey.title} has not been downloaded yet. The Data page and 'leaklab run' download "
            f"it. {by_hand(survey, home)}"
        )
    try:
        path = Path(name).expanduser().resolve()
        if path.is_file():
            return Place("file", name, path, _stamp(path))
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


def read_survey(survey: Survey, path: Path, home: Home) -> Dataset:
    with path.open("rb") as file:
        raw = stream_raw(file, str(path))
    if raw is None:
        raise InputError(
            f"'{path}' is damaged, or is not the Census Bureau's person file. Delete it. "
            f"{by_hand(survey, home)}"
        )
    return replace(pums_dataset(raw, str(path), survey.task, survey), name=survey.name)


def _stamp(*paths: Path) -> tuple[int, ...]:
    found = (path.stat() for path in paths)
    return tuple(part for s in found for part in (s.st_mtime_ns, s.st_size, s.st_ino))


@lru_cache(maxsize=3)
def _dataset(place: Place, settings: str, home: Home) -> Dataset:
    spec = DataSpec.model_validate_json(settings)
    if place.kind == "file":
        return read_dataset(place.path, spec)
    survey = Survey.named(place.name)
    refuse(
        f"--{key.replace('_', '-')} is for reading a file, and '{place.name}' is already read."
        for key in given(spec, LAYOUT if survey else (*LAYOUT, "task"))
    )
    if place.kind == "census" and survey:
        dataset = read_survey(survey, place.path, home)
    elif place.kind == "kept":
        dataset = open_table(place.name, home)
    else:
        dataset = shipped_dataset(place.name)
    return replace(apply_kinds(dataset, spec), title=spec.table_title or dataset.title)
