"""The one door to work and results, for the dashboard, the command line and Python alike."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from leaklab.base.errors import InputError
from leaklab.base.files import erase
from leaklab.base.home import Home, examples_dir
from leaklab.base.settings import Settings
from leaklab.data.imported import delete_table
from leaklab.runs.cache import erase_stages, stages_size
from leaklab.runs.machine import worker_count
from leaklab.runs.results import MANIFEST, Result
from leaklab.runs.timings import Timings
from leaklab.store import background, classroom, saved
from leaklab.store.jobs import Job, Status, gate
from leaklab.store.kinds import work_from
from leaklab.store.orders import Order, recent_order
from leaklab.store.removal import Removal, plan_removal
from leaklab.store.status import saved_status, status_of


class Unfinished(RuntimeError):
    """The work ended with nothing to show. Running it again resumes from its finished stages."""


@dataclass(frozen=True)
class Estimate:
    """`seconds` is the wall time of what is not cached yet, and 0 if `id` is saved or shipped."""

    id: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Store:
    home: Home

    def estimate(self, work: Settings, jobs: int | None = None, again: bool = False) -> Estimate:
        """Check the work as `submit` would, and say how long it would take here."""
        order = recent_order(work, self.home)
        notes = tuple(order.plan.notes)
        if not again and (answer := order.answer()):
            return Estimate(answer, 0.0, notes)
        timings, workers = Timings(self.home), worker_count(jobs, order.plan.memory)
        seconds = timings.start_up() + timings.remaining(order.missing(), workers, {})
        return Estimate(order.job.id, seconds, notes)

    def find(self, work: Settings) -> str | None:
        """The saved result or shipped example that has these settings, even if it is outdated."""
        return recent_order(work, self.home).answer(or_outdated=True)

    def warm_up(self) -> None:
        """Get a background process ready for the next `submit`. It returns at once."""
        background.warm_up(self.home)

    def submit(
        self, work: Settings, owner: str = "", scheduler: str | None = None, again: bool = False
    ) -> str:
        """Queue the work in a background process, unless it is queued, saved or shipped already.

        `again` also runs saved work, to bring its per-record data back into the cache.
        """
        return self._launch(Order.of(work, self.home), owner, scheduler, again)

    def run(
        self,
        work: Settings,
        jobs: int | None = None,
        scheduler: str | None = None,
        watch: Callable[[Status], None] = lambda status: None,
        again: bool = False,
    ) -> Result:
        """Do the work from this process, or wait for whoever is doing it already.

        A saved result or an example is returned only if today's code would compute the same.
        """
        from leaklab.store.runner import TICK, run_job

        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be at least 1 (got {jobs}).")
        order = Order.of(work, self.home)
        job, lock, result = order.job, order.job.lock(), None
        while again or not ((answer := order.answer()) and (result := self.result(answer))):
            with gate(self.home):
                if not job.alive():
                    order.enqueue("", jobs=jobs, scheduler=scheduler)
                    lock.acquire()
                    break
            watch(self.status(job.id))
            time.sleep(TICK)
        if result is None:
            try:
                state, reason = run_job(job, order.plan, lambda: watch(self.status(job.id)))
                if state not in ("finished", "failed") or not (result := self.result(job.id)):
                    raise Unfinished(f"The work did not finish: {state}. {reason}".strip())
            finally:
                lock.release()
        return result.amend(name=order.settings["name"] or result.manifest.name)

    def status(self, name: str) -> Status:
        return status_of(self.home, name)

    def result(self, name: str) -> Result | None:
        """A saved result or an example; while the work runs, what has finished of it."""
        return saved.fetch(saved.result_folder(self.home, name))

    def shared_result(self, name: str) -> Result | None:
        """As `result`, but read once for every page and visitor. Nobody may change it."""
        return saved.fetch_shared(saved.result_folder(self.home, name))

    def entries(self) -> list[Status]:
        """Every job and saved result: the active ones, then the newest first."""
        names = {*saved.names_in(self.home.jobs), *saved.names_in(self.home.results)}
        found = (status_of(self.home, name, checked=False) for name in sorted(names))
        present = [status for status in found if status.state != "absent"]
        return sorted(present, key=lambda status: (status.active, status.created), reverse=True)

    def examples(self, kind: str | None = None) -> list[Status]:
        found = (saved_status(examples_dir() / name)[0] for name in saved.names_in(examples_dir()))
        return [one for one in found if one.state != "absent" and kind in (None, one.kind)]

    def cancel(self, name: str, owner: str = "") -> Literal["stopping", "withdrawn", "over"]:
        """A classroom's run goes on while another visitor wants it, and `owner` is withdrawn."""
        job = Job(self.home, saved.check_id(name))
        with gate(self.home):
            if not job.alive():
                return "over"
            if self.home.classroom:
                owners = job.request["owners"]
                if not owner or owner not in owners:
                    raise InputError("Only the visitor who started a study can cancel it.")
                job.write_request(owners=[other for other in owners if other != owner])
                if len(owners) > 1:
                    return "withdrawn"
            job.cancel()
            return "stopping"

    def resume(self, name: str, owner: str = "", scheduler: str | None = None) -> str:
        """Compute unfinished, damaged or outdated work again, from the stages that still hold.

        Unfinished and damaged work keeps its address. An outdated result stays in the store.
        """
        status = self.status(name)
        if status.settings is None:
            raise InputError(status.reason or f"There is no study '{name}' to resume.")
        settings = status.settings
        if status.state == "finished":
            settings = settings | {"name": status.name[:200]}
        order = Order.of(work_from(status.kind, settings), self.home)
        if status.state != "finished" and not status.example:
            order = replace(order, job=Job(self.home, name))
        return self._launch(order, owner, scheduler, again=status.state != "finished")

    def rename(self, name: str, title: str) -> None:
        classroom.forbid(self.home, "Renaming")
        if not (title := " ".join(title.split())):
            raise InputError("A study's name cannot be empty.")
        job, folder = Job(self.home, saved.check_id(name)), self.home.results / name
        with gate(self.home):
            if job.request:
                job.write_request(name=title)
            # A live job gives its name to the next result that it saves, unless that is final.
            if saved_status(folder)[1] or ((folder / MANIFEST).exists() and not job.alive()):
                saved.retitle(folder, title)

    def delete(self, name: str) -> None:
        classroom.forbid(self.home, "Deleting")
        self.cancel(name)
        job = Job(self.home, name)
        with job.lock().acquire(timeout=60):
            job.remove()
            for folder in [self.home.results / name, *self.home.results.glob(f".{name}.*")]:
                erase(folder)

    def add(self, result: Result) -> str:
        """Keep a result that was computed elsewhere. Adding it again changes nothing."""
        classroom.forbid(self.home, "Importing")
        name = saved.content_id(result.manifest)
        if self.status(name).state != "finished":
            saved.publish(result, self.home.results / name)
        return name

    def removal(self, table: str, related: bool = False) -> Removal:
        """What `forget_table` would delete, and what it would leave."""
        return plan_removal(table, related, self.home, self.entries())

    def forget_table(self, table: str, related: bool = False) -> Removal:
        """Delete a kept table with all that was derived from it, and the `related` tables too."""
        classroom.forbid(self.home, "Deleting")
        removal = self.removal(table, related)
        for entry in removal.results:
            self.delete(entry.id)
        for kept in removal.tables:
            erase_stages(self.home, kept.name)
            delete_table(kept.name, self.home)
        background.retire()  # It may still have their rows in memory.
        return removal

    def cache_size(self) -> int:
        return stages_size(self.home)

    def clear_cache(self) -> None:
        """Erase the cached stages. Saved results and imported tables stay."""
        classroom.forbid(self.home, "Clearing the cache")
        erase_stages(self.home)

    def _launch(self, order: Order, owner: str, scheduler: str | None, again: bool) -> str:
        job = order.job
        if scheduler:
            classroom.forbid(self.home, "Using a cluster")
        while again or not (answer := order.answer()):
            with gate(self.home):
                if not job.alive():
                    order.enqueue(owner, jobs=None, scheduler=scheduler)
                    background.launch(job)
                    return job.id
                if not job.cancelled:
                    job.write_request(owners=sorted({*job.request["owners"], owner}))
                    return job.id
            time.sleep(0.1)  # It is being cancelled, and can start afresh in a moment.
        return answer
