"""The tables that LeakLab holds: the shipped ones, and kept tables (its copies of imported data).

The shipped tables' credits are in `tables/CREDITS.md`.

A kept table is a Parquet file of values and a JSON description, which is written last. The
description holds the Parquet file's checksum and its own. Files in format 1 have neither checksum.
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.data.census.survey import task_dataset
from leaklab.data.coding import code_table
from leaklab.data.column_format import ColumnFormat
from leaklab.data.dataset import WHOLE, Dataset, check_not_classroom
from leaklab.data.schema import MISSING, Table
from leaklab.data.spec import DataSpec
from leaklab.utils.files import (
    atomic_file,
    checksum,
    checksum_matches,
    read_json,
    with_checksum,
    write_json,
)
from leaklab.utils.memo import memo
from leaklab.utils.messages import InputError, unknown
from leaklab.utils.paths import StoragePaths

SHIPPED = {"acs-ma-2018": "Employment, Massachusetts 2018", "adult": "Adult income (UCI, 1994)"}
_ADULT_BOUNDS = {
    "age": ["17", "90"],
    "education-num": ["1", "16"],
    "capital-gain": ["0", "99999"],
    "capital-loss": ["0", "9999"],
    "hours-per-week": ["1", "99"],
}
FORMAT = 2
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,80}")
_OWN_NAME = re.compile(r".+-[0-9a-f]{10}|acs-[a-z]{2}-[0-9]{4}.*")
_DESCRIBED = [f.name for f in fields(Dataset) if f.name not in ("name", "frame", "row_numbers")]
_ROW_NUMBERS = " row numbers"
"""The name of the Parquet column of row numbers. The leading space avoids a clash with any data."""


@cache
def shipped_dataset(name: str) -> Dataset:
    if name not in SHIPPED:
        raise InputError(unknown("table", name, SHIPPED))
    frame = pd.read_parquet(Path(__file__).parent / "tables" / f"{name}.parquet")
    if name == "adult":
        dataset = _adult(frame)
    else:
        dataset = task_dataset(frame.iloc[:, :-1], frame["employed"], "employment", 2018)
    return replace(dataset, name=name, title=SHIPPED[name], origin="shipped")


@memo(len(SHIPPED))
def shipped_table(name: str) -> Table:
    """A shipped table with its default label and sensitive attribute."""
    return code_table(shipped_dataset(name), DataSpec())


def _adult(frame: pd.DataFrame) -> Dataset:
    categories = {
        name: [MISSING, *values.cat.categories] if values.hasnans else list(values.cat.categories)
        for name, values in frame.drop(columns=list(_ADULT_BOUNDS)).items()
    }
    return Dataset(
        name="",
        title="",
        origin="shipped",
        frame=frame.astype(dict.fromkeys(_ADULT_BOUNDS, np.float64)),
        kinds={name: "numeric" if name in _ADULT_BOUNDS else "categorical" for name in frame},
        roles={"label": "income", "sensitive": "sex"},
        domains=categories | {name: [*ends, WHOLE] for name, ends in _ADULT_BOUNDS.items()},
        sides={"income": ">50K", "sex": "Female", "race": "Black"},
    )


@dataclass(frozen=True)
class KeptTable:
    """An entry in the list of kept tables. Only one with `roles` can be studied by name alone.

    `source` is the SHA-256 of the file that it was read from, or empty if that is not known.
    """

    name: str
    title: str
    rows: int = 0
    columns: int = 0
    roles: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""


def description_path(name: str, paths: StoragePaths) -> Path | None:
    """The JSON file that describes a kept table, or None if no table has this name."""
    path = paths.tables / f"{name}.json"
    if paths.classroom or not (_NAME.fullmatch(name) and path.is_file()):
        return None
    # Skip the user's own JSON files in this folder. One of ours is recognised by its content, or by
    # its name if it is damaged.
    return path if _OWN_NAME.fullmatch(name) or _is_intact(read_json(path)) else None


def kept_tables(paths: StoragePaths) -> list[KeptTable]:
    """The kept tables, newest first. A damaged one is listed too, so that it can be deleted."""
    files = [path for path in paths.tables.glob("*.json") if description_path(path.stem, paths)]
    return [_entry(path) for path in sorted(files, key=lambda path: -path.stat().st_mtime_ns)]


def keep_table(
    dataset: Dataset, roles: Mapping[str, Any], paths: StoragePaths, name: str | None = None
) -> str:
    """Store the dataset, or only its new roles if it is already there, and return its name.

    Without a `name` it is named after its file and its content.
    """
    check_not_classroom(paths)
    name = name or _free_name(dataset, paths)
    path = paths.tables / f"{name}.parquet"
    try:
        stored = open_table(name, paths)
    except InputError:
        stored = None
    about = replace(dataset, roles=roles or (stored or dataset).roles)
    is_new = stored is None or stored.file != dataset.file
    try:
        if is_new:
            values = pa.Table.from_pandas(dataset.frame, preserve_index=False)
            if dataset.row_numbers is not None:
                values = values.append_column(_ROW_NUMBERS, pa.array(dataset.row_numbers))
            with atomic_file(path) as file:
                pq.write_table(values, file, compression="zstd")
        if is_new or (stored and stored.roles != about.roles):
            write_json(path.with_suffix(".json"), _description(about, path))
    except OSError as error:
        raise InputError(f"The table cannot be kept in {paths.tables}: {error.strerror}.") from None
    return name


def open_table(name: str, paths: StoragePaths) -> Dataset:
    path = _existing(name, paths)
    about = read_json(path)
    if (
        isinstance(about.get("format"), int)
        and about["format"] > FORMAT
        and checksum_matches(about)
    ):
        raise InputError(f"The table '{name}' was kept by a newer LeakLab. Upgrade to open it.")
    try:
        if _is_intact(about):
            path = path.with_suffix(".parquet")
            content = path.read_bytes()
            if about["format"] == 1 or checksum(content) == about["values_checksum"]:
                return _dataset(name, about, content)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f"The kept table '{name}' is damaged: {path} is not as it was saved. Import its file again."
    )


def delete_table(name: str, paths: StoragePaths) -> None:
    """Delete the table alone. `Store.forget_table` also deletes what was derived from it."""
    check_not_classroom(paths)
    path = _existing(name, paths)
    path.with_suffix(".parquet").unlink(missing_ok=True)
    path.unlink()


def _is_intact(about: dict[str, Any]) -> bool:
    return checksum_matches(about) or (
        about.get("format") == 1 and "kinds" in about and "checksum" not in about
    )


def _entry(path: Path) -> KeptTable:
    about = read_json(path)
    if not (_is_intact(about) and about.keys() >= {"title", "rows", "kinds", "roles"}):
        return KeptTable(path.stem, f"{path.stem} (damaged)")
    size, source = (about["rows"], len(about["kinds"])), about.get("file", {}).get("sha256", "")
    return KeptTable(path.stem, about["title"], *size, about["roles"], source)


def _description(dataset: Dataset, values: Path) -> dict[str, Any]:
    # Parquet keeps neither the order of categories nor the unused ones.
    categories = {
        name: list(column.cat.categories)
        for name, column in dataset.frame.items()
        if dataset.kinds[name] == "categorical"
    }
    about = {"format": FORMAT, "rows": len(dataset.frame), "categories": categories}
    about |= {key: getattr(dataset, key) for key in _DESCRIBED}
    about["forms"] = {name: asdict(form) for name, form in dataset.forms.items()}
    return with_checksum(about | {"values_checksum": checksum(values.read_bytes())})


def _dataset(name: str, about: dict[str, Any], content: bytes) -> Dataset:
    """Build a dataset from its JSON description and Parquet bytes. Absent fields take defaults."""
    values = pq.read_table(pa.BufferReader(content), page_checksum_verification=True)
    frame = values.select(list(about["kinds"])).to_pandas(ignore_metadata=True)
    for column, kind in about["kinds"].items():
        if kind in ("categorical", "identifier") or column in about["unsettled"]:
            frame[column] = pd.Categorical(frame[column], about["categories"].get(column))
        elif kind == "date":
            frame[column] = frame[column].astype("datetime64[s]")
    described = {key: about[key] for key in _DESCRIBED if key in about}
    described = {key: tuple(v) if isinstance(v, list) else v for key, v in described.items()}
    described["forms"] = {
        column: ColumnFormat(**form) for column, form in about.get("forms", {}).items()
    }
    for column, domain in about.get("domains", {}).items():
        # Census tables first kept in format 1 do not say that their numbers are whole.
        if about["kinds"][column] == "numeric" and WHOLE not in domain:
            domain.append(WHOLE)
    if _ROW_NUMBERS in values.column_names:
        described["row_numbers"] = values[_ROW_NUMBERS].to_numpy()
    return Dataset(name=name, frame=frame, **described)


def _existing(name: str, paths: StoragePaths) -> Path:
    if path := description_path(name, paths):
        return path
    raise InputError(unknown("kept table", name, (kept.name for kept in kept_tables(paths))))


def _free_name(dataset: Dataset, paths: StoragePaths) -> str:
    """Name a table after its file and content hash.

    Equal values from a different file get a different name.
    """
    plain = unicodedata.normalize("NFKD", dataset.name).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain.lower().partition(".")[0]))[:40].strip("-")
    stem = stem.removeprefix("acs-") or "table"  # Never the form of a census name.
    content, origin = dataset.checksum(), [dataset.file, dataset.title]
    there = read_json(paths.tables / f"{stem}-{content[:10]}.json")
    if "file" in there and _is_intact(there) and [there["file"], there["title"]] != origin:
        content = checksum(json.dumps([content, origin]).encode())
    return f"{stem}-{content[:10]}"
