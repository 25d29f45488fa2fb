"""Stata, SPSS and SAS files, with their value labels and declared missing values."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from leaklab.base.errors import InputError
from leaklab.base.phrases import listed
from leaklab.data.dataset import as_text
from leaklab.data.limits import check_shape
from leaklab.data.reading.cells import Cells
from leaklab.data.reading.frames import read_frame

_FORMATS = {
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    "sav": ("SPSS", rb"\$FL[23]"),
    "por": ("SPSS", rb".{40}ASCII SPSS PORT FILE"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}
"""For each of pyreadstat's readers, the program and how its files start."""


def statistical_format(content: bytes) -> str | None:
    starts = (key for key, (_, start) in _FORMATS.items() if re.match(start, content, re.DOTALL))
    return next(starts, None)


def read_statistical(content: bytes, name: str, encoding: str | None, path: Path | None) -> Cells:
    """SAS keeps value labels in a catalogue, which is looked for beside the file's `path`."""
    import pyreadstat

    kind = str(statistical_format(content))
    read = getattr(pyreadstat, f"read_{kind}")
    options = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, **options)
        check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), **options)
        labels = about.variable_value_labels
        if kind == "sas7bdat" and (catalogue := _catalogue(path)):
            sets = pyreadstat.read_sas7bcat(catalogue, encoding)[1].value_labels
            labels = {c: sets[own] for c, own in about.variable_to_label.items() if own in sets}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"'{name}' is a {_FORMATS[kind][0]} file that cannot be read ({error}). It may be "
            "damaged or incomplete, or need --encoding."
        ) from None
    if frame.empty:
        raise InputError(f"'{name}' has column names but no rows.")
    codes = {
        column: meanings
        for column, own in labels.items()
        if (meanings := _meanings(frame[column], own))
    }
    for column, meanings in codes.items():
        frame[column] = pd.Categorical(frame[column].map(meanings))
    cells = read_frame(frame)
    notes = [f"Codes read as their value labels: {listed(codes)}."] if codes else []
    if partly := [column for column in labels if column not in codes]:
        notes.append(f"Most values have no label, so none is used: {listed(partly)}.")
    return replace(
        cells,
        notes=(*cells.notes, *notes),
        titles={column: title for column, title in about.column_names_to_labels.items() if title},
        codes={c: {_text(code): meaning for code, meaning in m.items()} for c, m in codes.items()},
    )


def _catalogue(path: Path | None) -> Path | None:
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if path else ()
    return next((catalogue for catalogue in beside if catalogue.is_file()), None)


def _meanings(values: pd.Series, labels: Mapping[Any, str]) -> dict[Any, str]:
    """A different name for each code in use. None for an amount with a few labels, such as ages."""
    present = sorted(code for code in values.dropna().unique() if code != "")
    if sum(code in labels for code in present) <= len(present) / 2:
        return {}
    names = {code: " ".join(labels.get(code, "").split()) or _text(code) for code in present}
    uses = Counter(name.casefold() for name in names.values())
    return {
        code: name if uses[name.casefold()] == 1 else f"{name} ({_text(code)})"
        for code, name in names.items()
    }


def _text(code: Any) -> str:
    return code if isinstance(code, str) else as_text(code)
