"""The part of an export that is about individuals, and is left out unless it is asked for."""

from typing import TypeVar

import pandas as pd

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.charts.synthetic import by_file_stem, one_arm, synthetic_arms
from leaklab.report.export import sheets
from leaklab.report.measures import describe_attack, sharpest_attack
from leaklab.report.sections import Section, TextTable
from leaklab.report.sentences import about_table
from leaklab.storage import records
from leaklab.utils.csv_files import to_csv
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

T = TypeVar("T")
RECORDS = "records"


class NotCached(InputError):
    """The records are not in the cache. Running the result's settings again brings them back."""


def record_files(result: Result, paths: StoragePaths, arms: Chosen = None) -> dict[str, bytes]:
    """The per-person files by path: the files of `exposed_files`, and each synthetic table."""
    if result.manifest.kind not in ("study", "audit"):
        return {}
    files, lines, remarks = exposed_files(result, paths, arms), [], []
    for stem, arm in by_file_stem(synthetic_arms(result, arms)).items():
        table = synthetic_table(result, paths, [arm.name])
        files[f"{RECORDS}/synthetic-{stem}.csv"] = sheets.table_file(table, "csv")
        remarks += sheets.table_remarks(table, "csv")
        lines.append(f"synthetic-{stem}.csv: {about_table(result, arm.name)}")
    if remarks:
        lines += ["", "How they differ from the source:", *dict.fromkeys(remarks)]
    if lines:
        files[f"{RECORDS}/remarks.txt"] = "".join(f"{line}\n" for line in lines).encode()
    return files


def exposed_files(result: Result, paths: StoragePaths, arms: Chosen = None) -> dict[str, bytes]:
    """For each arm, files of its most exposed people and of their closest synthetic rows."""
    tables = {}
    for stem, arm in by_file_stem(arms_of(result, arms)).items():
        if attack := sharpest_attack(result, [arm.name]):
            asked = result, paths, arm.name, attack
            tables[f"exposed-{attack}-{stem}"] = records.most_exposed(*asked)
            if arm.synthetic:
                tables[f"twins-{attack}-{stem}"] = records.twins(*asked)
    return {f"{RECORDS}/{name}.csv": to_csv(_cached(t)) for name, t in tables.items()}


def exposed_section(result: Result, paths: StoragePaths, arms: Chosen = None) -> Section:
    """A report section of the most exposed people, each above the closest synthetic row."""
    tables = []
    made = synthetic_arms(result, arms) if result.manifest.kind in ("study", "audit") else []
    for stem, arm in by_file_stem(made).items():
        if attack := sharpest_attack(result, [arm.name]):
            caption = (
                f"The people whom {describe_attack(attack).prose_name} most confidently identifies "
                f"as members, with {arm.prose_name()}. Below each is the synthetic row that is "
                "most like them."
            )
            cells = twins(result, paths, [arm.name], attack)
            tables.append(TextTable(f"twins-{stem}", caption, cells))
    caution = (
        "These are real people's records: do not pass this report on. Somebody always ranks "
        "highest, so a person listed here is at risk only if a leak is found."
    )
    return Section("people", "The most exposed people", [caution] if tables else [], [], tables)


def synthetic_table(
    result: Result, paths: StoragePaths, arms: Chosen = None
) -> records.SyntheticTable:
    return _cached(records.synthetic_table(result, paths, one_arm(result, arms).name))


def twins(
    result: Result,
    paths: StoragePaths,
    arms: Chosen = None,
    attack: str | None = None,
    most: int = 10,
) -> pd.DataFrame:
    """The `most` most exposed members, each above the synthetic row that is most like them."""
    name = one_arm(result, arms).name
    if (attack := attack or sharpest_attack(result, [name])) is None:
        raise InputError("No membership attack was scored, so nobody is ranked by exposure.")
    return _cached(records.twins(result, paths, name, attack, most))


def _cached(found: T | None) -> T:
    if found is None:
        raise NotCached(
            "The cache does not hold this result's individual records. Bring them back with "
            "--recompute, or result.recompute() in Python, on a machine that has the result's "
            "table and generators."
        )
    return found
