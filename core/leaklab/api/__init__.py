"""The Python interface: run a study or an audit, reopen a result, and combine several."""

import sys
from collections.abc import Sequence
from pathlib import Path

from leaklab.api.progress import run_with_progress, where_kept, working_paths
from leaklab.api.report import Combined, warn_of
from leaklab.api.result import Result
from leaklab.audit.settings import Audit
from leaklab.execution.results import MANIFEST
from leaklab.execution.results import Result as Saved
from leaklab.storage.migrations import open_result
from leaklab.storage.store import Store
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.phrases import printable


def run(
    study: Study | Audit,
    *,
    cache: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    keep_nothing: bool = False,
) -> Result:
    """Compute a study, or fetch it if it is saved. It then shows in the dashboard too.

    Bad settings raise `InputError` before any work starts. An arm that fails leaves the others
    standing. That, and each caution about the data, gives a `LeakLabWarning`. With `keep_nothing`,
    no table, stage or result stays on disk.
    """
    paths = StoragePaths.locate(cache)
    with working_paths(paths, study, keep_nothing) as working:
        saved = run_with_progress(Store(working), study, jobs, scheduler, shown=progress)
    if progress and isinstance(study, Audit) and not keep_nothing:
        print(printable(where_kept(saved, paths, "keep_nothing=True")), file=sys.stderr)
    warn_of(saved)
    return Result(saved.manifest, saved.frames, paths)


def load(source: str | Path, *, cache: str | Path | None = None) -> Result:
    """Reopen a result from its folder or exported zip, or by a saved study's or example's name."""
    paths = StoragePaths.locate(cache)
    saved = find(source, paths)
    warn_of(saved)
    return Result(saved.manifest, saved.frames, paths)


def combine(*results: Result | Sequence[Result]) -> Combined:
    """Studies or audits, as of several tables, in one figure and one table."""
    given = [one for part in results for one in (part if isinstance(part, Sequence) else [part])]
    if not given or not all(isinstance(one, Result) for one in given):
        raise InputError("combine takes one or more results, as run and load return them.")
    return Combined(given)


def find(source: str | Path, paths: StoragePaths) -> Saved:
    path = Path(source).expanduser()
    if path.is_file() and path.name != MANIFEST:
        from leaklab.report.export.archive import read_archive

        return read_archive(path.read_bytes())
    if path.exists():
        return open_result(path.parent if path.is_file() else path)
    store = Store(paths)
    known = [entry.id for entry in (*store.examples(), *store.entries())]
    if str(source) in known and (result := store.result(str(source))):
        return result
    examples = ", ".join(entry.id for entry in store.examples())
    raise InputError(f"There is no result '{source}'. Give its folder, or an example: {examples}.")
