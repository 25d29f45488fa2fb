"""Kept tables: a Parquet file of values, and a JSON file that describes it and is written last."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.base.errors import InputError, unknown
from leaklab.base.files import atomic_file, read_json, write_json
from leaklab.base.home import Home
from leaklab.data.dataset import Dataset
from leaklab.data.limits import check_not_classroom

FORMAT = 1
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,80}")
_DESCRIBED = [field.name for field in fields(Dataset) if field.name not in ("name", "frame")]


@dataclass(frozen=True)
class Kept:
    """An entry in the list of kept tables. Only one with `roles` can be studied by name alone."""

    name: str
    title: str
    rows: int
    columns: int
    roles: Mapping[str, Any]


def description_path(name: str, home: Home) -> Path | None:
    """None unless a table of this name is kept."""
    path = home.tables / f"{name}.json"
    return path if not home.classroom and _NAME.fullmatch(name) and path.is_file() else None


def kept_tables(home: Home) -> list[Kept]:
    """Newest first. A damaged one is listed too, so that it can be deleted."""
    paths = [path for path in home.tables.glob("*.json") if description_path(path.stem, home)]
    entries = []
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        about = read_json(path)
        title, rows = about.get("title", f"{path.stem} (damaged)"), about.get("rows", 0)
        entries.append(
            Kept(path.stem, title, rows, len(about.get("kinds", ())), about.get("roles", {}))
        )
    return entries


def keep_table(
    dataset: Dataset, roles: Mapping[str, Any], home: Home, name: str | None = None
) -> str:
    """Store the dataset, or only its new roles if it is already there, and return its name.

    Without a `name` it is named after its title and its content.
    """
    check_not_classroom(home)
    name = name or _content_name(dataset, home)
    try:
        stored = open_table(name, home)
    except InputError:
        stored = None
    about = replace(stored or dataset, roles=roles or (stored or dataset).roles)
    try:
        if stored is None:
            values = pa.Table.from_pandas(dataset.frame, preserve_index=False)
            with atomic_file(home.tables / f"{name}.parquet") as file:
                pq.write_table(values, file, compression="zstd", write_page_checksum=True)
        if stored is None or stored.roles != about.roles:
            categories = {
                column: list(values.cat.categories)
                for column, values in about.frame.items()
                if about.kinds[column] == "categorical"
            }
            head = {"format": FORMAT, "rows": len(about.frame), "categories": categories}
            described = {key: getattr(about, key) for key in _DESCRIBED}
            write_json(home.tables / f"{name}.json", head | described)
    except OSError as error:
        raise InputError(f"The table cannot be kept in {home.tables}: {error.strerror}.") from None
    return name


def open_table(name: str, home: Home) -> Dataset:
    path = _existing(name, home)
    about = read_json(path)
    if isinstance(about.get("format"), int) and about["format"] > FORMAT:
        raise InputError(f"The table '{name}' was kept by a newer LeakLab. Upgrade to open it.")
    try:
        values = pq.read_table(path.with_suffix(".parquet"), page_checksum_verification=True)
        frame = values.to_pandas(ignore_metadata=True)[list(about["kinds"])]
        for column, kind in about["kinds"].items():
            if kind in ("categorical", "identifier") or column in about["unsettled"]:
                # Parquet keeps neither the order of categories nor the unused ones.
                categories = about["categories"].get(column)
                frame[column] = pd.Categorical(frame[column], categories)
            elif kind == "date":
                frame[column] = frame[column].astype("datetime64[s]")
        described: dict[str, Any] = {key: about[key] for key in _DESCRIBED}
        described |= {key: tuple(about[key]) for key in ("notes", "warnings")}
        return Dataset(name=name, frame=frame, **described)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        raise InputError(f"The kept table '{name}' is damaged. Import its file again.") from None


def delete_table(name: str, home: Home) -> None:
    """Delete the table alone. `Store.forget_table` also deletes what was derived from it."""
    check_not_classroom(home)
    path = _existing(name, home)
    path.with_suffix(".parquet").unlink(missing_ok=True)
    path.unlink()


def _existing(name: str, home: Home) -> Path:
    if path := description_path(name, home):
        return path
    raise InputError(unknown("kept table", name, (kept.name for kept in kept_tables(home))))


def _content_name(dataset: Dataset, home: Home) -> str:
    layout = [list(dataset.kinds.items()), dataset.unsettled, dataset.origin]
    digest = hashlib.sha256(json.dumps(layout).encode())
    for _, values in dataset.frame.items():
        digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy("<u8").data)
    ending = digest.hexdigest()[:10]
    for path in home.tables.glob(f"*-{ending}.json"):
        return path.stem
    plain = unicodedata.normalize("NFKD", dataset.name).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain.lower().partition(".")[0]))[:40].strip("-")
    return f"{stem.removeprefix('acs-') or 'table'}-{ending}"  # Never the form of a census name.
