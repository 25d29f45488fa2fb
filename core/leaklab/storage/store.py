"""The store: running work and opening results, for the dashboard, the commands and Python alike."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from leaklab.data.stored import KeptTable, delete_table, kept_tables
from leaklab.execution.cache import erase_stages, stages_size, tables_of
from leaklab.execution.processes import IDLE_WORKERS
from leaklab.execution.results import MANIFEST, Result
from leaklab.storage import background, saved
from leaklab.storage.jobs import Job, Status, all_jobs, liveness_lock
from leaklab.storage.kinds import work_from
from leaklab.storage.migrations import job_settings, make_private
from leaklab.storage.requests import Estimate, RunRequest, request_to_estimate
from leaklab.storage.result_files import content_id
from leaklab.utils.memo import clear_memos
from leaklab.utils.messages import InputError, unknown
from leaklab.utils.paths import StoragePaths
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


class Unfinished(RuntimeError):
    """Raised when work ends without a finished result. Running it again resumes from the cache."""


@dataclass(frozen=True)
class Store:
    """The one entry point to results, jobs and kept tables. It enforces a classroom's limits."""

    paths: StoragePaths

    def __post_init__(self) -> None:
        make_private(self.paths)

    def estimate(self, work: Settings, jobs: int | None = None, again: bool = False) -> Estimate:
        """Check the work as `submit` would, and say how long it would take here."""
        return request_to_estimate(work, self.paths).estimate(jobs, again)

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
            announce(request.estimate(jobs, again))
        name, job, lock = request.settings["name"], request.job, request.job.lock()

        def tick() -> None:
            watch(self.status(job.id))

        while True:
            if not again and (saved_as := request.saved_as()) and (result := self.result(saved_as)):
                return result.amend(name=name or result.manifest.name)
            with liveness_lock(self.paths):
                if not job.alive():
                    request.enqueue("", jobs, scheduler)
                    lock.acquire()
                    break
            tick()
            time.sleep(TICK)
        try:
            state, reason = run_job(job, request.plan, tick)
            if state not in ("finished", "failed") or not (result := self.result(job.id)):
                raise Unfinished(f"The work did not finish: {state}. {reason}".strip())
        finally:
            lock.release()
        return result.amend(name=name or result.manifest.name)

    def status(self, name: str, *, checked: bool = True) -> Status:
        """The status of a job or a result. Unless `checked`, only a result's manifest is read."""
        job, alive, ahead = Job(self.paths, saved.check_id(name)), False, 0
        request: dict[str, Any] = {}
        if job.folder.exists():  # Finished work has no job, so its readers never wait for the lock.
            with liveness_lock(self.paths):
                alive, request, report = job.alive(), job.request, job.report
                if alive and report.get("state") == "queued":
                    ahead = job.ahead()
        folder = saved.result_folder(self.paths, name)
        stored, complete = saved.saved_status(folder, checked=checked and not alive)
        if not request or (complete and not alive):
            return stored
        if not alive and report.get("state") not in _ENDED:  # Its process was killed.
            report = {"state": "interrupted", "fraction": report.get("fraction", 0.0)}
        return Status(
            name,
            ("queued" if ahead else "running") if alive else report["state"],
            kind=request["kind"],
            name=request["name"] or (stored.name if stored.kind else request["title"]),
            settings=job_settings(request),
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

    def _existing(self, name: str) -> Status:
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
        found = (self.status(name, checked=False) for name in sorted(names) if saved.is_id(name))
        present = [status for status in found if status.state != "absent"]
        return sorted(present, key=lambda status: (status.active, status.created), reverse=True)

    def examples(self, kind: str | None = None) -> list[Status]:
        found = (saved.saved_status(folder)[0] for folder in saved.example_folders())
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
        status = self._existing(name)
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
        self.paths.forbid_in_classroom("Renaming")
        if not (title := " ".join(title.split())):
            raise InputError("A study's name cannot be empty.")
        self._existing(name)
        job, folder = Job(self.paths, name), self.paths.results / name
        with liveness_lock(self.paths):
            if job.request:
                job.write_request(name=title)
            # A live job's next save picks up the new name, but never replaces a complete result.
            _, complete = saved.saved_status(folder)
            if complete or ((folder / MANIFEST).exists() and not job.alive()):
                saved.rename_result(folder, title)

    def delete(self, name: str) -> None:
        self.paths.forbid_in_classroom("Deleting")
        self._existing(name)
        self._erase(name)

    def add(self, result: Result) -> str:
        """Save a result that was computed elsewhere, and return its id. Repeats change nothing."""
        self.paths.forbid_in_classroom("Importing")
        name = content_id(result)
        if self.status(name).state != "finished":
            saved.publish(result, self.paths.results / name)
        return name

    def removal(self, table: str, related: bool = False) -> Removal:
        """What `forget_table` would delete, and what it would leave."""
        kept = {one.name: one for one in kept_tables(self.paths)}
        if table not in kept:
            raise InputError(unknown("kept table", table, kept))
        read_by = [(entry, set(tables_of(entry.settings or {}))) for entry in self.entries()]
        # Tables are related if they were used together or share a source, directly or not.
        groups = [tables & kept.keys() for _, tables in read_by]
        groups += [{n for n in kept if _same_source(kept[n], one)} for one in kept.values()]
        family = {table}
        while more := {name for group in groups if group & family for name in group} - family:
            family |= more
        relatives = [one for name, one in kept.items() if name in family - {table}]
        going = family if related else {table}
        return Removal(
            tables=[kept[table], *relatives] if related else [kept[table]],
            results=[entry for entry, tables in read_by if tables & going],
            staying=[] if related else relatives,
        )

    def forget_table(self, table: str, related: bool = False) -> Removal:
        """Delete a kept table with all that was derived from it, and the `related` tables too."""
        self.paths.forbid_in_classroom("Deleting")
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
        self.paths.forbid_in_classroom("Clearing the cache")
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
            self.paths.forbid_in_classroom("Using a cluster")
        while again or not (name := request.saved_as()):
            with liveness_lock(self.paths):
                if not job.alive():
                    request.enqueue(owner, None, scheduler)
                    background.launch(job)
                    return job.id
                if not job.cancelled:
                    job.write_request(owners=sorted({*job.request["owners"], owner}))
                    return job.id
            time.sleep(0.1)  # It is being cancelled, and can start afresh in a moment.
        return name


def _same_source(one: KeptTable, other: KeptTable) -> bool:
    """Whether two tables came from the same file: by its checksum if known, otherwise by title."""
    return one.source == other.source if one.source and other.source else one.title == other.title
