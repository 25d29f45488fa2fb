"""`leaklab.synthesize`: from a real table to a synthetic one that passes its audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from leaklab.api.progress import run_with_progress, working_paths
from leaklab.api.result import Result
from leaklab.report.charts import search
from leaklab.search.settings import Search
from leaklab.storage.store import Store
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Result):
    """The result of `synthesize`. `answer` says which table was chosen and how useful it is.

    `verdict` is the verdict of the chosen table's final (confirming) audit.
    """

    @property
    def release(self) -> pd.DataFrame | None:
        """The table that passed its confirming audit, or None if nothing is released."""
        return self.frames.get("release")

    @property
    def candidates(self) -> pd.DataFrame:
        """Every table that was tried, with its `score`, its best attack's `auc` and its `state`."""
        return self.frames["candidates"]

    @property
    def audit(self) -> Result | None:
        """The final audit of the chosen table, or None if no candidate was chosen."""
        found = search.confirming_audit(self)
        return Result(found.manifest, found.frames, self.paths) if found else None


def synthesize(
    data: str | Path | pd.DataFrame,
    *,
    out: str | Path | None = None,
    records: bool = False,
    force: bool = False,
    cache: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    keep_nothing: bool = False,
    **settings: Any,
) -> SearchResult:
    """Search for the most useful synthetic table that passes an audit.

    Args:
        data: the real table, as a file, a data frame or the name of an imported table.
        out: a folder for the release, its audit and the report.
        records: also write to `out` whether each real row served for training, for ranking the
            candidates or for the final audit.
        force: replace files in `out` that LeakLab did not write.
        cache, jobs, scheduler, progress, keep_nothing: as for `run`.
        settings: the flags of `leaklab synthesize`, such as `label`, `minutes`, `epsilon`, `rows`.

    Returns:
        The result. Its `release` is None if no table passed.

    Raises:
        InputError: for bad settings, or a table with too few people to be shown safe.

    Example:
        found = leaklab.synthesize("patients.csv", label="outcome", out="safe")
        print(found.answer)
    """
    from leaklab.report.export.release_folder import check_release_folder, write_release_folder

    work, paths = Search(data=data, **settings), StoragePaths.locate(cache)
    folder = Path(out).expanduser() if out else None
    if folder:
        check_release_folder(folder, force=force)
    elif records:
        raise InputError("records=True needs out, the folder to save them in.")
    with working_paths(paths, work, keep_nothing) as working:
        saved = run_with_progress(Store(working), work, jobs, scheduler, shown=progress)
        if folder:
            write_release_folder(saved, folder, working if records else None, force=force)
    return SearchResult(saved.manifest, saved.frames, paths)
