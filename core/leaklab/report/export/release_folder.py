"""The files that `leaklab synthesize` writes. Only those under `release/` are meant for sharing."""

import base64
from pathlib import Path

import pandas as pd

from leaklab.data.sources import load_dataset
from leaklab.execution.results import Result
from leaklab.report.charts import search
from leaklab.report.export.bundle import REPORT
from leaklab.report.export.html import ETHICS_PAGE, ethics_page, page
from leaklab.report.export.people import RECORDS
from leaklab.report.outline import outline
from leaklab.search.candidates import RELEASE_FILE, split_people
from leaklab.search.settings import Search
from leaklab.storage.folders import check_folder, untouched_files, write_folder
from leaklab.storage.result_files import VERDICT
from leaklab.utils.csv_files import to_csv
from leaklab.utils.files import json_bytes
from leaklab.utils.messages import InputError, listed
from leaklab.utils.paths import StoragePaths

RELEASE = "release"
TABLE, README, SPLIT = f"{RELEASE}/{RELEASE_FILE}", f"{RELEASE}/README.txt", f"{RECORDS}/split.csv"


def check_release_folder(folder: Path, *, force: bool = False) -> None:
    """Refuse a folder where a file would be overwritten, or `release/` has unaudited files."""
    check_folder(folder, [TABLE, README, VERDICT, ETHICS_PAGE, REPORT, SPLIT], force=force)
    there = {path.relative_to(folder).as_posix() for path in folder.glob(f"{RELEASE}/*")}
    if strays := there - untouched_files(folder) - ({TABLE, README} if force else set()):
        raise InputError(
            f"'{folder}' holds {listed(sorted(strays))}, which this search would not audit. "
            f"Everything in '{RELEASE}' must be safe to hand on, so choose another folder."
        )


def release_files(result: Result) -> dict[str, bytes]:
    """The report, the confirming audit if there was one, and the release if it passed."""
    from leaklab.plots.paper import render

    shown = outline(result)
    images = {one.name: base64.b64encode(render(one, "svg")).decode() for one in shown.charts}
    files = {REPORT: page("report", outline=shown, images=images, studies=[]).encode()}
    if audit := search.confirming_audit(result):
        files |= {VERDICT: json_bytes(audit.verdict), ETHICS_PAGE: ethics_page(audit).encode()}
    if (table := search.release_file(result)) is not None:
        files |= {TABLE: table, README: search.readme(result).encode()}
    return files


def write_release_folder(
    result: Result, folder: Path, records: StoragePaths | None = None, *, force: bool = False
) -> None:
    """Write a search's release, audit and report into a folder: either every file or none.

    An earlier release in the folder is removed, even if this search released nothing. If `records`
    gives the cache that holds the real table, a file of each real row's part in the split is added.
    """
    files = release_files(result)
    check_release_folder(folder, force=force and TABLE in files)
    if records:
        settings = Search(**result.manifest.settings)
        parts = split_people(load_dataset(settings, records), settings).parts
        files[SPLIT] = to_csv(pd.DataFrame({"row": range(1, len(parts) + 1), "part": parts}))
    write_folder(folder, files, force=force)
