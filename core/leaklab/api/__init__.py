"""The Python interface: run a study, an audit or a search, and reopen or combine results."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from leaklab.api.progress import run_with_progress, where_kept, working_paths
from leaklab.api.result import Combined, Result, SearchResult, warn_of
from leaklab.audit.settings import Audit
from leaklab.execution.results import MANIFEST
from leaklab.execution.results import Result as Saved
from leaklab.search.settings import Search
from leaklab.storage.migrations import open_result
from leaklab.storage.store import Store
from leaklab.study.settings import Study
from leaklab.utils.messages import InputError, printable
from leaklab.utils.paths import StoragePaths


def run(
    study: Study | Audit,
    *,
    cache: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    keep_nothing: bool = False,
) -> Result:
    """Run a study or an audit, or load its result if it is saved. The dashboard lists it too.

    Args:
        study: a `Study` or an `Audit`.
        cache: the folder for results, tables and intermediate outputs, in place of the default one.
        jobs: how many worker processes. By default, one for each core.
        scheduler: the address of a Dask scheduler to compute on, such as "tcp://host:8786".
        progress: show progress on standard error, or in the notebook.
        keep_nothing: leave no table, intermediate output or result on disk.

    Returns:
        The result. If one generator fails, the others' scores are still in it. Each failure,
        and each caution about the data, issues a `LeakLabWarning`.

    Raises:
        InputError: If the settings or the data are wrong. No work has started then.

    Example:
        print(leaklab.run(leaklab.Study(n=500, m=10_000)).answer)
    """
    paths = StoragePaths.locate(cache)
    with working_paths(paths, study, keep_nothing) as working:
        saved = run_with_progress(working, study, jobs, scheduler, shown=progress)
    if progress and isinstance(study, Audit) and not keep_nothing:
        print(printable(where_kept(saved, paths, "keep_nothing=True")), file=sys.stderr)
    warn_of(saved)
    return Result(saved.manifest, saved.frames, paths)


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
        A result that also has `release`, `candidates` and `audit`. Its `release` is None if no
        table passed.

    Raises:
        InputError: If the settings are wrong, or the table has too few people to be shown safe.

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
        saved = run_with_progress(working, work, jobs, scheduler, shown=progress)
        if folder:
            write_release_folder(saved, folder, working if records else None, force=force)
    warn_of(saved)
    return SearchResult(saved.manifest, saved.frames, paths)


def load(source: str | Path, *, cache: str | Path | None = None) -> Result:
    """Open a result that was saved by this or an earlier version of LeakLab.

    Args:
        source: its folder, its exported zip, or the name of a saved study or a shipped example.
        cache: where saved studies and their per-person data are, as for `run`.

    Returns:
        The result. A `LeakLabWarning` is issued if this version would compute it differently.

    Raises:
        InputError: If there is no such result, or it is damaged or from a newer LeakLab.

    Example:
        leaklab.load("first-look").summary
    """
    paths = StoragePaths.locate(cache)
    saved = find(source, paths)
    warn_of(saved)
    kind = SearchResult if saved.manifest.kind == "search" else Result
    return kind(saved.manifest, saved.frames, paths)


def combine(*results: Result | Sequence[Result]) -> Combined:
    """Put several studies or audits, such as those of several tables, side by side.

    Args:
        results: results from `run` or `load`, as separate arguments or in a list.

    Returns:
        A view whose `plot` has a panel for each result, and whose `table` has them all.

    Example:
        leaklab.combine(leaklab.load("census-generators"), leaklab.load("adult-generators")).plot()
    """
    given = [one for part in results for one in (part if isinstance(part, Sequence) else [part])]
    if not given or not all(isinstance(one, Result) for one in given):
        raise InputError("combine() needs one or more results from run() or load().")
    return Combined(given)


def find(source: str | Path, paths: StoragePaths) -> Saved:
    """Open the result in a folder or a zip, or the saved study or example with this name."""
    path = Path(source).expanduser()
    if path.is_file() and path.name != MANIFEST:
        from leaklab.report.export.bundle import read_archive

        return read_archive(path.read_bytes())
    if path.exists():
        return open_result(path.parent if path.is_file() else path)
    store = Store(paths)
    known = [entry.id for entry in (*store.examples(), *store.entries())]
    if str(source) in known and (result := store.result(str(source))):
        return result
    examples = ", ".join(entry.id for entry in store.examples())
    raise InputError(f"There is no result '{source}'. Give its folder, or an example: {examples}.")
