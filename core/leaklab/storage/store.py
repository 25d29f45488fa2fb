"""The store: running work and opening results, for the dashboard, the commands and Python alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from leaklab.data.imported import KeptTable, delete_table, kept_tables
from leaklab.execution.cache import erase_stages, stages_size, tables_of
from leaklab.execution.processes import IDLE_WORKERS, worker_count
from leaklab.execution.results import MANIFEST, Result
from leaklab.execution.scheduler import Timings
from leaklab.storage import background, classroom, saved
from leaklab.storage.jobs import Job, Status, all_jobs, liveness_lock
from leaklab.storage.kinds import work_from
from leaklab.storage.migrations import make_private, upgrade_settings
from leaklab.storage.requests import RunRequest, request_to_inspect
from leaklab.storage.result_files import content_id
from leaklab.storage.saved import check_id, checked_manifest, listed_manifest, result_folder
from leaklab.study.versions import outdated
from leaklab.utils.errors import InputError, unknown
from leaklab.utils.memo import clear_memos
from leaklab.utils.paths import StoragePaths, examples_dir
from leaklab.utils.settings import Settings

_ENDED = ("failed", "cancelled", "interrupted")


@dataclass(frozen=True)
class Removal:
    """What a deletion removes: the `tables`, their cached stages and the `results` made from them.

    staying: related tables that are not deleted, though they may hold the same people. They are the
    other tables of an audit, and other imports of the same file.
    """

    tables: list[KeptTable]
    results: list[Status]
    staying: list[KeptTable]


def plan_removal(
    table: str, related: bool, paths: StoragePaths, entries: Sequence[Status]
) -> Removal:
    kept = {one.name: one for one in kept_tables(paths)}
    if table not in kept:
        raise InputError(unknown("kept table", table, kept))
    read_by = [(entry, set(tables_of(entry.settings or {}))) for entry in entries]
    groups = [tables for _, tables in read_by]
    groups += [{one.name for one in kept.values() if _same_source(one, k)} for k in kept.values()]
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


def _same_source(one: KeptTable, other: KeptTable) -> bool:
    """Whether two tables came from the same file: by its checksum if known, otherwise by title."""
    return one.source == other.source if one.source and other.source else one.title == other.title


def status_of(paths: StoragePaths, name: str, *, checked: bool = True) -> Status:
    """The status of a job or a result. Unless `checked`, only a result's manifest is read."""
    job, alive, ahead = Job(paths, check_id(name)), False, 0
    request: dict[str, Any] = {}
    if job.folder.exists():  # Finished work has no job, so its readers never wait for the lock.
        with liveness_lock(paths):
            alive, request, report = job.alive(), job.request, job.report
            if alive and report.get("state") == "queued":
                ahead = job.ahead()
    stored, complete = saved_status(result_folder(paths, name), checked=checked and not alive)
    if not request or (complete and not alive):
        return stored
    if not alive and report.get("state") not in _ENDED:
        report = {"state": "interrupted", "fraction": report.get("fraction", 0.0)}
    return Status(
        name,
        ("queued" if ahead else "running") if alive else report["state"],
        kind=request["kind"],
        name=request["name"] or (stored.name if stored.kind else request["title"]),
        settings=upgrade_settings(
            request["kind"], request["settings"], request.get("format_version", 1)
        ),
        created=request["created"],
        fraction=report.get("fraction", 0.0),
        seconds_left=report.get("seconds_left"),
        activities=tuple(report.get("activities", ())),
        reason=stored.reason or report.get("reason", ""),
        ahead=ahead,
        owners=tuple(request["owners"]),
        stopping=alive and job.cancelled,
        damaged=stored.damaged,
        outdated=stored.outdated,
    )


def saved_status(folder: Path, *, checked: bool = False) -> tuple[Status, bool]:
    """The status of the result in a folder, and whether it is complete and undamaged."""
    status = Status(folder.name, "absent", example=folder.parent == examples_dir())
    try:
        if (manifest := listed_manifest(folder)) is None:
            return status, False
        facts = manifest.model_dump(include={"kind", "name", "created", "settings"})
        facts["settings"] = upgrade_settings(
            manifest.kind, facts["settings"], manifest.format_version
        )
        status = replace(
            status, state="finished", fraction=1.0, outdated=tuple(outdated(manifest)), **facts
        )
        if checked:
            checked_manifest(folder)
    except InputError as error:
        if not saved.own_files(folder):
            return status, False
        name = status.name or folder.name
        return replace(status, state="failed", name=name, reason=str(error), damaged=True), False
    return status, manifest.complete


class Unfinished(RuntimeError):
    """Raised when work ends without a finished result. Running it again resumes from the cache."""


@dataclass(frozen=True)
class Estimate:
    """How long a piece of work would take on this machine.

    `seconds` is the wall time of the tasks that are not cached yet. It is 0 if the work already has
    a saved or shipped result, which `id` then names.
    """

    id: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Store:
    """The one entry point to results, jobs and kept tables. It enforces a classroom's limits."""

    paths: StoragePaths

    def __post_init__(self) -> None:
        make_private(self.paths)

    def estimate(self, work: Settings, jobs: int | None = None, again: bool = False) -> Estimate:
        """Check the work as `submit` would, and say how long it would take here."""
        return self._estimate(request_to_inspect(work, self.paths), jobs, again)

    def _estimate(self, request: RunRequest, jobs: int | None, again: bool) -> Estimate:
        notes = tuple(request.plan.notes)
        if not again and (name := request.saved_as()):
            return Estimate(name, 0.0, notes)
        timings, workers = Timings(self.paths), worker_count(jobs, request.plan.memory)
        seconds = timings.start_up() + timings.remaining(request.missing(), workers, {})
        return Estimate(request.job.id, seconds, notes)

    def find(self, work: Settings) -> str | None:
        """The saved result or shipped example that has these settings, even if it is outdated."""
        return request_to_inspect(work, self.paths).saved_as(or_outdated=True)

    def warm_up(self) -> None:
        """Get a background process ready for the next `submit`. It returns at once."""
        background.warm_up(self.paths)

    def submit(
        self, work: Settings, owner: str = "", scheduler: str | None = None, again: bool = False
    ) -> str:
        """Queue the work in a background process, unless it is queued, saved or shipped already.

        Returns the id of the job or the result. With `again`, saved work is run too, to bring its
        per-person data back into the cache.
        """
        return self._launch(RunRequest.of(work, self.paths), owner, scheduler, again)

    def run(
        self,
        work: Settings,
        jobs: int | None = None,
        scheduler: str | None = None,
        watch: Callable[[Status], None] = lambda status: None,
        again: bool = False,
        announce: Callable[[Estimate], None] | None = None,
    ) -> Result:
        """Do the work from this process, or wait for whoever is doing it already.

        A saved result or an example is reused only if it is not outdated. `announce` is called with
        the time estimate before any work starts, and `watch` with the status as the work runs.
        """
        from leaklab.storage.runner import TICK, run_job

        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be at least 1 (got {jobs}).")
        request = RunRequest.of(work, self.paths)
        if announce:
            announce(self._estimate(request, jobs, again))
        job, lock, result = request.job, request.job.lock(), None
        while again or not ((name := request.saved_as()) and (result := self.result(name))):
            with liveness_lock(self.paths):
                if not job.alive():
                    request.enqueue("", jobs=jobs, scheduler=scheduler)
                    lock.acquire()
                    break
            watch(self.status(job.id))
            time.sleep(TICK)
        if result is None:
            try:
                state, reason = run_job(job, request.plan, lambda: watch(self.status(job.id)))
                if state not in ("finished", "failed") or not (result := self.result(job.id)):
                    raise Unfinished(f"The work did not finish: {state}. {reason}".strip())
            finally:
                lock.release()
        return result.amend(name=request.settings["name"] or result.manifest.name)

    def status(self, name: str) -> Status:
        return status_of(self.paths, name)

    def existing(self, name: str) -> Status:
        """The status of a study. Raises an `InputError` if the study has been deleted."""
        if (status := self.status(name)).state == "absent":
            raise InputError("This study is no longer here: it has been deleted.")
        return status

    def result(self, name: str) -> Result | None:
        """A saved result or an example; while the work runs, what has finished of it."""
        return saved.fetch(saved.result_folder(self.paths, name))

    def shared_result(self, name: str) -> Result | None:
        """The result with small groups hidden, cached for all visitors. It must not be changed."""
        from leaklab.study.small_cells import pool_small_cells

        result = saved.fetch_shared(saved.result_folder(self.paths, name))
        return result and pool_small_cells(result)

    def entries(self) -> list[Status]:
        """Every job and saved result: the active ones, then the newest first."""
        names = {*(job.id for job in all_jobs(self.paths)), *saved.names_in(self.paths.results)}
        found = (
            status_of(self.paths, name, checked=False)
            for name in sorted(names)
            if saved.is_id(name)
        )
        present = [status for status in found if status.state != "absent"]
        return sorted(present, key=lambda status: (status.active, status.created), reverse=True)

    def examples(self, kind: str | None = None) -> list[Status]:
        found = (saved_status(examples_dir() / name)[0] for name in saved.names_in(examples_dir()))
        return [one for one in found if one.state != "absent" and kind in (None, one.kind)]

    def cancel(self, name: str, owner: str = "") -> Literal["stopping", "withdrawn", "over"]:
        """Cancel a job, and return "stopping", or "over" if it had already ended.

        In a classroom, a job that another visitor also submitted keeps running. Only this visitor's
        request is removed, and "withdrawn" is returned.
        """
        job = Job(self.paths, saved.check_id(name))
        with liveness_lock(self.paths):
            if not job.alive():
                return "over"
            if self.paths.classroom:
                owners = job.request["owners"]
                if not owner or owner not in owners:
                    raise InputError("Only the visitor who started a study can cancel it.")
                job.write_request(owners=[other for other in owners if other != owner])
                if len(owners) > 1:
                    return "withdrawn"
            job.cancel()
            return "stopping"

    def resume(self, name: str, owner: str = "", scheduler: str | None = None) -> str:
        """Run unfinished, damaged or outdated work again, reusing the cached stages that are valid.

        Unfinished and damaged work keeps its id. An outdated result stays in the store.
        """
        status = self.existing(name)
        if status.settings is None:
            raise InputError(status.reason)
        settings = status.settings
        if status.state == "finished":
            settings = settings | {"name": status.name[:200]}
        request = RunRequest.of(work_from(status.kind, settings), self.paths)
        if status.state != "finished" and not status.example:
            request = replace(request, job=Job(self.paths, name))
        return self._launch(request, owner, scheduler, again=status.state != "finished")

    def rename(self, name: str, title: str) -> None:
        classroom.forbid(self.paths, "Renaming")
        if not (title := " ".join(title.split())):
            raise InputError("A study's name cannot be empty.")
        self.existing(name)
        job, folder = Job(self.paths, name), self.paths.results / name
        with liveness_lock(self.paths):
            if job.request:
                job.write_request(name=title)
            # A live job's next save picks up the new name, but never replaces a complete result.
            if saved_status(folder)[1] or ((folder / MANIFEST).exists() and not job.alive()):
                saved.rename_result(folder, title)

    def delete(self, name: str) -> None:
        classroom.forbid(self.paths, "Deleting")
        self.existing(name)
        self._erase(name)

    def add(self, result: Result) -> str:
        """Save a result that was computed elsewhere, and return its id. Repeats change nothing."""
        classroom.forbid(self.paths, "Importing")
        name = content_id(result)
        if self.status(name).state != "finished":
            saved.publish(result, self.paths.results / name)
        return name

    def removal(self, table: str, related: bool = False) -> Removal:
        """What `forget_table` would delete, and what it would leave."""
        return plan_removal(table, related, self.paths, self.entries())

    def forget_table(self, table: str, related: bool = False) -> Removal:
        """Delete a kept table with all that was derived from it, and the `related` tables too."""
        classroom.forbid(self.paths, "Deleting")
        removal = self.removal(table, related)
        for entry in removal.results:
            self._erase(entry.id)
        for kept in removal.tables:
            erase_stages(self.paths, kept.name)
            delete_table(kept.name, self.paths)
        background.retire()  # Warm processes may still have their rows in memory.
        IDLE_WORKERS.close()
        clear_memos()
        return removal

    def cache_size(self) -> int:
        return stages_size(self.paths)

    def clear_cache(self) -> None:
        """Erase the cached stages. Saved results and imported tables stay."""
        classroom.forbid(self.paths, "Clearing the cache")
        erase_stages(self.paths)

    def _erase(self, name: str) -> None:
        self.cancel(name)
        job = Job(self.paths, name)
        if job.request:
            with job.lock().acquire(timeout=60):
                job.remove()
        saved.erase_result(self.paths.results / name)
        clear_memos()

    def _launch(self, request: RunRequest, owner: str, scheduler: str | None, again: bool) -> str:
        job = request.job
        if scheduler:
            classroom.forbid(self.paths, "Using a cluster")
        while again or not (name := request.saved_as()):
            with liveness_lock(self.paths):
                if not job.alive():
                    request.enqueue(owner, jobs=None, scheduler=scheduler)
                    background.launch(job)
                    return job.id
                if not job.cancelled:
                    job.write_request(owners=sorted({*job.request["owners"], owner}))
                    return job.id
            time.sleep(0.1)  # It is being cancelled, and can start afresh in a moment.
        return name
