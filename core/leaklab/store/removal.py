"""What deleting a kept table takes with it, and which related tables it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaklab.base.errors import InputError, unknown
from leaklab.base.home import Home
from leaklab.data.imported import Kept, kept_tables
from leaklab.runs.cache import tables_of
from leaklab.store.jobs import Status


@dataclass(frozen=True)
class Removal:
    """The `tables` that go, with their cached stages and the `results` made from them.

    staying: tables that hold the same people, or were made from them, and do not go: the others
        of an audit, and other imports of the same file.
    """

    tables: list[Kept]
    results: list[Status]
    staying: list[Kept]


def plan_removal(table: str, related: bool, home: Home, entries: Sequence[Status]) -> Removal:
    kept = {one.name: one for one in kept_tables(home)}
    if table not in kept:
        raise InputError(unknown("kept table", table, kept))
    read_by = [(entry, set(tables_of(entry.settings or {}))) for entry in entries]
    groups = [tables for _, tables in read_by]
    groups += [{one.name for one in kept.values() if _same_file(one, k)} for k in kept.values()]
    family = {table}
    while more := {n for group in groups if group & family for n in group if n in kept} - family:
        family |= more
    relatives = [one for name, one in kept.items() if name in family - {table}]
    going = family if related else {table}
    return Removal(
        tables=[kept[table], *relatives] if related else [kept[table]],
        results=[entry for entry, tables in read_by if tables & going],
        staying=[] if related else relatives,
    )


def _same_file(one: Kept, other: Kept) -> bool:
    """Format 1 kept no checksum of a table's file, so there the title has to do."""
    return one.source == other.source if one.source and other.source else one.title == other.title
