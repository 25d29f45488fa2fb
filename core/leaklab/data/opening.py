"""Opening a user's file or data frame: as a census task if it is raw PUMS, else as it stands."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from leaklab.data.census import pums
from leaklab.data.census.codes import TASKS
from leaklab.data.dataset import Dataset
from leaklab.data.reading.files import Upload, read_cells
from leaklab.data.reading.frames import read_frame
from leaklab.data.reading.kinds import apply_kinds, type_cells
from leaklab.data.spec import LAYOUT, DataSpec, given
from leaklab.errors import InputError

Source = Path | Upload | pd.DataFrame
_FRAME = "data frame"


def read_dataset(source: Source, spec: DataSpec) -> Dataset:
    """Only the reading settings of `spec` count, and whether its label is a task's."""
    name = source.name if isinstance(source, Path | Upload) else _FRAME
    labels = {None, *(task.label for task in TASKS.values())}
    as_task = spec.task or (spec.label in labels and not given(spec, LAYOUT))
    if as_task and (raw := _raw_census(source, name)) is not None:
        dataset = pums.pums_dataset(raw, name, spec.task or "employment")
        return apply_kinds(replace(dataset, name=name), spec)
    if spec.task:
        raise InputError(f"--task needs a raw census person file (PUMS), and '{name}' is not one.")
    if isinstance(source, Path | Upload):
        return type_cells(read_cells(source, spec), spec, name)
    return type_cells(read_frame(source), spec, name)


def _raw_census(source: Source, name: str) -> pd.DataFrame | None:
    if isinstance(source, Path | Upload):
        with suppress(OSError), _binary(source) as file:  # The ordinary reader explains an error.
            return pums.read_raw(file, name) if pums.is_pums(file) else None
    elif isinstance(source, pd.DataFrame) and pums.has_pums_columns(source.columns):
        return pums.as_numbers(source)
    return None


def _binary(source: Path | Upload) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source.content)
