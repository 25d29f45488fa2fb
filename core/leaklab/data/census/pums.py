"""Turning a US census person file (Public Use Microdata Sample, PUMS) into a prediction task."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
import pandas as pd

from leaklab.data.census.survey import (
    AREA_VINTAGE,
    TASKS,
    Survey,
    by_hand,
    codebook,
    describe,
    local_file,
    states,
    task_dataset,
    task_for,
)
from leaklab.data.dataset import MAX_CENSUS_BYTES, Dataset, ReadKind, check_bytes, check_shape
from leaklab.data.reading.cells import Cells
from leaklab.data.reading.files import ARCHIVE_ERRORS, Upload
from leaklab.data.reading.kinds import parse_cells
from leaklab.data.spec import NONE, CensusTask, DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted, listed
from leaklab.utils.paths import StoragePaths

PAPER = Survey("al", 2018)
PAPER_FIGURES = {"rows": 47_777, "employed": 19_575, "men": 22_972, "Black people": 10_115}
"""Counts for the original study's table (Alabama 2018), as given in public logs."""

_SIGNATURE = {"SERIALNO", "SPORDER", "PWGTP", "AGEP", "RAC1P"}
_RENAMED = {
    "RELSHIPP": (
        "RELP",
        {20: 0, 21: 1, 22: 13, 23: 1, 24: 13, 34: 12, 35: 14, 36: 15, 37: 16, 38: 17}
        | {code: code - 23 for code in range(25, 34)},
    ),
    "JWTRNS": ("JWTR", {3: 4, 4: 5, 5: 3}),
    "STATE": ("ST", {}),
}
"""Columns renamed after 2018: the name that folktables expects, and a map from new codes to old."""
_SPLIT = re.compile(r"(PUMA|POWPUMA|OCCP|POBP)(\d\d)")
"""Matches columns such as PUMA10. A five-year file has one per version of a variable's codes."""
_ALWAYS_ANSWERED = ["AGEP", "SEX", "RAC1P"]


def chosen_task(spec: DataSpec) -> CensusTask | None:
    """Choose the prediction task for a raw census file.

    Returns None if the label is not that of any task. The file is then read as an ordinary table.
    """
    if spec.task or spec.label in (None, NONE):
        return task_for(spec.task or "employment", spec.label)
    for task, about in TASKS.items():
        if about.label == spec.label and (about.outcomes or not spec.positive):
            return task
    return None


def read_survey(survey: Survey, path: Path, paths: StoragePaths) -> Dataset:
    """Read a Census Bureau zip or CSV, and check that it holds the expected `survey`."""
    is_download = path != local_file(survey, paths)
    name = survey.zip_name if is_download else str(path)
    try:
        if (raw := stream_raw(path, name)) is None:
            raise InputError(f"'{name}' is damaged, or is not the Census Bureau's person file.")
        return replace(pums_dataset(raw, name, survey.task, survey), name=survey.name)
    except InputError as error:
        step = "It was not kept." if is_download else "Delete it."
        raise InputError(f"{error} {step} {by_hand(survey, paths)}") from None


def has_pums_columns(columns: Iterable[str]) -> bool:
    return {name.upper() for name in columns} >= _SIGNATURE


def _is_needed(column: str) -> bool:
    name = column.upper()
    used = name in codebook() or name in _RENAMED or name in _SIGNATURE or name == "PUBCOV"
    return used or bool(_SPLIT.fullmatch(name))


def stream_raw(source: Path | Upload, name: str) -> pd.DataFrame | None:
    """Read the needed columns of a Census Bureau CSV, zip or gzip. None if it is any other file.

    The other columns, nine in ten, are never held in memory, so the largest states fit.
    """
    chunks, rows = [], 0
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source.content) as file:
            if (stream := _person_file(file)) is None:
                return None
            for chunk in pd.read_csv(
                stream,
                usecols=_is_needed,
                chunksize=20_000,
                skipinitialspace=True,
                low_memory=False,
                dtype={"SERIALNO": str, "serialno": str},
                na_values=["N.A.", "N.A.//"],
            ):
                rows += len(chunk)
                check_shape(rows, chunk.shape[1])
                check_bytes(stream.tell(), name, MAX_CENSUS_BYTES)
                chunks.append(_as_floats(chunk))
                if chunk.rename(columns=str.upper)[["SERIALNO", "RAC1P"]].isna().any(axis=None):
                    return None
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, ValueError):
        return None
    return pd.concat(chunks, ignore_index=True)


def parse_raw(cells: Cells, spec: DataSpec) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Parse the needed columns of a re-saved person file or a data frame. Returns notes too."""
    needed = [name for name in cells.table.column_names if _is_needed(name)]
    kinds: dict[str, ReadKind] = {
        name: "identifier" if name.upper() == "SERIALNO" else "numeric" for name in needed
    }
    cells = replace(cells, table=cells.table.select(needed), kinds=kinds)
    parsed = parse_cells(cells, DataSpec(decimal=spec.decimal), "")
    parsed.require_settled(needed)
    return _as_floats(parsed.frame), parsed.notes


def _as_floats(rows: pd.DataFrame) -> pd.DataFrame:
    """Convert the rows to floats. SERIALNO is cut to its first four digits, the survey year."""
    rows = rows.rename(columns=str.upper)
    years = rows["SERIALNO"].astype(str).str.extract(r"^(20\d\d)\w{9}$", expand=False)
    return rows.assign(SERIALNO=years).astype(np.float64)


def pums_dataset(
    raw: pd.DataFrame, name: str, task: CensusTask, expected: Survey | None = None
) -> Dataset:
    """Build a task's dataset as folktables defines it, and check it against `expected`."""
    import folktables

    raw, notes = _as_in_2018(raw.reset_index(drop=True))
    problem = getattr(folktables, TASKS[task].problem)
    try:
        odd = raw[_ALWAYS_ANSWERED].isna().any(axis=1) | (raw % 1 > 0).any(axis=1)
        features, outcome, _ = problem.df_to_pandas(raw)
        rows = _row_positions(raw, problem)
    except KeyError as error:
        absent = [c for c in (*problem.features, problem.target) if c not in raw] or error.args
        raise InputError(f"'{name}' lacks {listed(absent)}, which this task needs.") from None
    if odd.any():
        raise InputError(
            f"Data row {odd.argmax() + 1:,} of '{name}' is cut short or is not a census record."
        )
    if features.empty:
        raise InputError(f"'{name}' has no rows for the {TASKS[task].title.lower()} task.")
    state, years = _origin(raw)
    if expected and state != expected.state:
        found = states()[state][1] if state else "other states"
        raise InputError(f"'{name}' should hold {expected.title}, but its rows are from {found}.")
    years = years or (expected.years if expected else ())
    label = outcome.iloc[:, 0] if TASKS[task].outcomes else raw[problem.target].iloc[rows]
    dataset = task_dataset(features, label, task, max(years, default=None))
    if left_out := len(raw) - len(features):
        notes.append(f"The task's own filter in folktables leaves out {counted(left_out, 'row')}.")
    title, warnings = describe(task, state, years), []
    if expected and years != expected.years:
        warnings.append(f"The file for {expected.name} holds another sample: {title}.")
    if expected == PAPER or title == PAPER.title:
        (notes if _figures(raw) == PAPER_FIGURES else warnings).append(_against_paper(raw))
    title = title if expected else f"{title} ({name})"
    return replace(
        dataset, title=title, notes=tuple(notes), warnings=tuple(warnings), row_numbers=rows + 2
    )


def _row_positions(raw: pd.DataFrame, problem: Any) -> Array:
    """The positions of the rows that pass the task's filter.

    folktables does not return them, so they are passed through it as its group column.
    """
    _, _, positions = problem.df_to_numpy(raw.assign(**{problem.group: np.arange(len(raw))}))
    return positions


def _person_file(file: BinaryIO) -> IO[bytes] | None:
    """Open the one CSV with a person file's columns that this file is or holds, if any."""
    magic = file.read(4)
    file.seek(0)
    streams: list[Any] = [gzip.GzipFile(fileobj=file) if magic[:2] == b"\x1f\x8b" else file]
    if magic == b"PK\x03\x04":
        archive = zipfile.ZipFile(file)
        streams = [archive.open(n) for n in archive.namelist() if n.lower().endswith(".csv")]
    found = [stream for stream in streams if has_pums_columns(_first_row(stream))]
    return found[0] if len(found) == 1 else None


def _first_row(stream: IO[bytes]) -> list[str]:
    line = stream.readline(20_000).decode("utf-8-sig", errors="replace")
    stream.seek(0)
    return [name.strip('"\r\n') for name in line.split(",")]


def _as_in_2018(raw: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    changes = []
    for new, (old, codes) in _RENAMED.items():
        if new in raw and old not in raw:
            raw[old] = raw[new].map(codes).fillna(raw[new])
            changes.append(f"{new} as {old}")
    for split in filter(None, map(_SPLIT.fullmatch, list(raw))):
        values = raw[split[0]].where(raw[split[0]] > 0)
        if split[1].endswith("PUMA"):
            values += AREA_VINTAGE * (2000 + int(split[2]))
        raw[split[1]] = raw[split[1]].fillna(values) if split[1] in raw else values
        changes.append(f"{split[0]} as {split[1]}")
    note = f"Columns were converted to the 2018 codes that folktables uses: {', '.join(changes)}."
    return raw, [note] if changes else []


def _origin(raw: pd.DataFrame) -> tuple[str | None, tuple[int, ...]]:
    """The state, and the first and last year, as far as the rows show them."""
    numbers = set(raw["ST"].unique()) if "ST" in raw else set()
    state = next((letters for letters, (code, _) in states().items() if {code} == numbers), None)
    years = raw["SERIALNO"].dropna()
    return state, () if years.empty else (int(years.min()), int(years.max()))


def _figures(raw: pd.DataFrame) -> dict[str, int]:
    counts = ((raw["ESR"] == 1).sum(), (raw["SEX"] == 1).sum(), (raw["RAC1P"] == 2).sum())
    return dict(zip(PAPER_FIGURES, map(int, (len(raw), *counts)), strict=True))


def _against_paper(raw: pd.DataFrame) -> str:
    found = _figures(raw)
    differences = [
        f"{found[what]:,} {what} instead of {count:,}"
        for what, count in PAPER_FIGURES.items()
        if found[what] != count
    ]
    if differences:
        return f"This differs from the original study's Alabama table: {'; '.join(differences)}."
    agreed = "; ".join(f"{count:,} {what}" for what, count in found.items())
    return f"This matches the figures published for Alabama 2018: {agreed}."
