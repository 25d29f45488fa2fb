"""The Python interface: run a study or an audit, and reopen a result."""

from pathlib import Path

from leaklab.audit import Audit
from leaklab.base.errors import InputError
from leaklab.base.home import Home
from leaklab.runs.results import MANIFEST, Result, read_result
from leaklab.store.store import Store
from leaklab.study import Study


def run(
    study: Study | Audit,
    *,
    cache: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Compute a study, or fetch it if it is saved. It then shows in the dashboard too.

    Bad settings raise `InputError` before any work starts. An arm that fails leaves the others
    standing, with its reason in `result.manifest.failures`.
    """
    return Store(Home.locate(cache)).run(study, jobs, scheduler)


def load(source: str | Path, *, cache: str | Path | None = None) -> Result:
    """Reopen a result from its folder or exported zip, or by a saved study's or example's name."""
    path = Path(source).expanduser()
    if path.is_file() and path.name != MANIFEST:
        from leaklab.figures.export.archive import read_archive

        return read_archive(path.read_bytes())
    if path.exists():
        return read_result(path.parent if path.is_file() else path)
    store = Store(Home.locate(cache))
    known = [entry.id for entry in (*store.examples(), *store.entries())]
    if str(source) in known and (result := store.result(str(source))):
        return result
    examples = ", ".join(entry.id for entry in store.examples())
    raise InputError(f"There is no result '{source}'. Give its folder, or an example: {examples}.")
