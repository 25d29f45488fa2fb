"""The one door to work and results, for the dashboard, the command line and Python alike."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from leaklab.base.errors import InputError
from leaklab.base.home import Home, examples_dir
from leaklab.base.settings import Settings
from leaklab.data.spec import DataSpec
from leaklab.runs.cache import StageCache, erase_stages, stages_size, tables_of
from leaklab.runs.machine import worker_count
from leaklab.runs.results import MANIFEST, Result, read_manifest
from leaklab.runs.tasks import Plan, digest
from leaklab.runs.timings import Timings
from leaklab.store import classroom
from leaklab.store.background import launch
from leaklab.store.jobs import Job, Status, all_jobs, gate
from leaklab.store.kinds import kind_of, plan_work, work_from
from leaklab.store.saved import (
    check_id,
    fetch,
    fetch_shared,
    names_in,
    publish,
    result_folder,
    retitle,
)


class Unfinished(RuntimeError):
    """The work ended with nothing to show. Running it again resumes from its finished stages."""


@dataclass(frozen=True)
class Estimate:
    """`seconds` is the wall time of what is not cached yet, and 0 if the result is saved."""

    id: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Order:
    """Work that has passed every check."""

    job: Job
    plan: Plan
    kind: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Store:
    home: Home

    def estimate(self, work: Settings, jobs: int | None = None) -> Estimate:
        """Check the work as `submit` would, and say how long it would take here."""
        order = self._order(work)
        seconds = 0.0
        if not self._complete(order.job.id):
            missing = StageCache.of(self.home, order.settings).missing(order.plan.goals)
            classroom.check_cost(self.home, order.plan, missing)
            timings, workers = Timings(self.home), worker_count(jobs, order.plan.memory)
            seconds = timings.start_up() + timings.remaining(missing, workers, {})
        return Estimate(order.job.id, seconds, tuple(order.plan.notes))

    def submit(
        self, work: Settings, owner: str = "", scheduler: str | None = None, again: bool = False
    ) -> str:
        """Queue the work in a process of its own, unless it is queued or saved already.

        `again` also runs saved work, to bring its per-record data back into the cache.
        """
        return self._launch(self._order(work), owner, scheduler, again)

    def run(
        self,
        work: Settings,
        jobs: int | None = None,
        scheduler: str | None = None,
        watch: Callable[[Status], None] = lambda status: None,
    ) -> Result:
        """Do the work from this process, or wait for whoever is doing it already."""
        from leaklab.store.runner import TICK, run_job

        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be at least 1 (got {jobs}).")
        order = self._order(work)
        job, lock = order.job, order.job.lock()
        while True:
            with gate(self.home):
                if not job.alive():
                    if not self._complete(job.id):
                        self._enqueue(order, "", jobs=jobs, scheduler=scheduler)
                        lock.acquire()
                    break
            watch(self.status(job.id))
            time.sleep(TICK)
        if lock.is_locked:
            try:
                run_job(job, order.plan, lambda: watch(self.status(job.id)))
            finally:
                lock.release()
        status, result = self.status(job.id), self.result(job.id)
        if result is None or status.state not in ("finished", "failed"):
            raise Unfinished(f"The work did not finish: {status.state}. {status.reason}".strip())
        return result.amend(name=order.settings["name"] or result.manifest.name)

    def status(self, name: str) -> Status:
        job, folder = Job(self.home, check_id(name)), result_folder(self.home, name)
        with gate(self.home):
            alive, request, report = job.alive(), job.request, job.report
            ahead = job.ahead() if alive and report.get("state") == "queued" else 0
        status = Status(name, "absent", example=folder.parent == examples_dir())
        if (folder / MANIFEST).exists() and not alive:
            try:
                saved = read_manifest(folder)
            except InputError as error:
                return replace(status, state="failed", name=name, reason=str(error))
            facts = saved.model_dump(include={"kind", "name", "settings", "created"})
            status = replace(status, state="finished", fraction=1.0, **facts)
            if saved.complete:
                return status
        if not request:
            return status
        if not alive and report.get("state") not in ("failed", "cancelled", "interrupted"):
            report = {"state": "interrupted", "fraction": report.get("fraction", 0.0)}
        report |= {"activities": tuple(report.get("activities", ()))}
        return Status(
            name,
            kind=request["kind"],
            name=request["name"] or status.name or request["title"],
            settings=request["settings"],
            created=request["created"],
            owners=tuple(request["owners"]),
            ahead=ahead,
            **{"state": "queued", **report},
        )

    def result(self, name: str) -> Result | None:
        """A saved result or an example; while the work runs, what has finished of it."""
        return fetch(result_folder(self.home, name))

    def shared_result(self, name: str) -> Result | None:
        """As `result`, but read once for every page and visitor. Nobody may change it."""
        return fetch_shared(result_folder(self.home, name))

    def entries(self) -> list[Status]:
        """Every job and saved result: the active ones, then the newest first."""
        names = {*names_in(self.home.results), *(job.id for job in all_jobs(self.home))}
        found = [status for status in map(self.status, names) if status.state != "absent"]
        return sorted(found, key=lambda status: (status.active, status.created), reverse=True)

    def examples(self, kind: str | None = None) -> list[Status]:
        found = map(self.status, names_in(examples_dir()))
        return [s for s in found if s.kind and kind in (None, s.kind)]

    def cancel(self, name: str, owner: str = "") -> None:
        """In a classroom this only withdraws `owner`; the run stops when nobody else wants it."""
        job = Job(self.home, check_id(name))
        with gate(self.home):
            if not job.alive():
                return
            if self.home.classroom:
                owners = job.request["owners"]
                if not owner or owner not in owners:
                    raise InputError("Only the visitor who started a study can cancel it.")
                job.write_request(owners=[other for other in owners if other != owner])
                if len(owners) > 1:
                    return
            job.cancel()

    def resume(self, name: str, owner: str = "", scheduler: str | None = None) -> str:
        """Run unfinished work again. Its finished stages are not repeated."""
        status = self.status(name)
        if status.settings is None:
            raise InputError(f"There is no study '{name}' to resume.")
        order = self._order(work_from(status.kind, status.settings))
        if Job(self.home, name).request:  # It keeps its address, even after an upgrade.
            order = replace(order, job=Job(self.home, name))
        return self._launch(order, owner, scheduler, again=False)

    def rename(self, name: str, title: str) -> None:
        classroom.forbid(self.home, "Renaming")
        if not (title := " ".join(title.split())):
            raise InputError("A study's name cannot be empty.")
        job, path = Job(self.home, check_id(name)), self.home.results / name / MANIFEST
        with gate(self.home):
            if job.request:
                job.write_request(name=title)
            if not job.alive() and path.exists():
                retitle(path.parent, title)

    def delete(self, name: str) -> None:
        classroom.forbid(self.home, "Deleting")
        self.cancel(name)
        job = Job(self.home, name)
        with job.lock().acquire(timeout=60):
            job.remove()
            for folder in [self.home.results / name, *self.home.results.glob(f".{name}.*")]:
                shutil.rmtree(folder, ignore_errors=True)

    def add(self, result: Result) -> str:
        """Keep a result that was computed elsewhere."""
        classroom.forbid(self.home, "Importing")
        name = digest(result.manifest)[:12]
        publish(result, self.home.results / name)
        return name

    def forget_table(self, table: str) -> None:
        """Delete an imported table with every study, result and stage derived from it."""
        from leaklab.data.imported import delete_table

        classroom.forbid(self.home, "Deleting")
        for entry in self.entries():
            if table in tables_of(entry.settings or {}):
                self.delete(entry.id)
        erase_stages(self.home, table)
        delete_table(table, self.home)

    def cache_size(self) -> int:
        return stages_size(self.home)

    def clear_cache(self) -> None:
        """Erase the cached stages. Saved results and imported tables stay."""
        classroom.forbid(self.home, "Clearing the cache")
        erase_stages(self.home)

    def _order(self, work: Settings) -> _Order:
        from leaklab.data.sources import pin

        kind = kind_of(work)
        if isinstance(work, DataSpec):
            work = pin(work, self.home)
        plan = plan_work(work, self.home)
        settings = (plan.settings or work).model_dump(mode="json")
        name = digest([kind, settings | {"name": ""}, plan.data, list(plan.goals)])[:12]
        return _Order(Job(self.home, name), plan, kind, settings)

    def _launch(self, order: _Order, owner: str, scheduler: str | None, again: bool) -> str:
        job = order.job
        if scheduler:
            classroom.forbid(self.home, "Using a cluster")
        while True:
            with gate(self.home):
                if not job.alive():
                    if again or not self._complete(job.id):
                        self._enqueue(order, owner, jobs=None, scheduler=scheduler)
                        launch(job)
                    return job.id
                if not job.cancelled:
                    job.write_request(owners=sorted({*job.request["owners"], owner}))
                    return job.id
            time.sleep(0.1)  # It is being cancelled, and can start afresh in a moment.

    def _enqueue(self, order: _Order, owner: str, **how: Any) -> None:
        if self.home.classroom:
            missing = StageCache.of(self.home, order.settings).missing(order.plan.goals)
            classroom.check_cost(self.home, order.plan, missing)
            live = [job.request["owners"] for job in all_jobs(self.home) if job.alive()]
            classroom.check_queue(self.home, live, owner)
        tickets = [job.request.get("ticket", 0) for job in all_jobs(self.home)]
        order.job.enqueue(
            kind=order.kind,
            name=order.job.request.get("name") or order.settings["name"],
            title=order.plan.title or order.kind.capitalize(),
            settings=order.settings,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            ticket=max(tickets, default=0) + 1,
            owners=[owner],
            **how,
        )

    def _complete(self, name: str) -> bool:
        try:
            result = fetch(self.home.results / name)
        except InputError:
            return False
        return bool(result and result.manifest.complete)
