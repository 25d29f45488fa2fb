"""A validated request to run a study or other work: its id, its estimated time, and queueing."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cachetools import TTLCache, cached

from leaklab.data.spec import DataSpec
from leaklab.execution.cache import StageCache
from leaklab.execution.processes import worker_count
from leaklab.execution.results import FORMAT_VERSION, Manifest
from leaklab.execution.scheduler import Timings
from leaklab.execution.tasks import Plan, Task, digest, share_done
from leaklab.storage.jobs import Job, all_jobs
from leaklab.storage.kinds import kind_of, plan_work, plug_ins_of, work_from
from leaklab.storage.migrations import identity_of
from leaklab.storage.result_files import NewerFormat
from leaklab.storage.saved import checked_manifest, example_folders, listed_manifest, set_aside
from leaklab.study.versions import outdated
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.settings import Settings

# The limits of a classroom.
MAX_CORE_SECONDS = 600
"""The most uncached work that one study may need, in core-seconds on the reference machine."""
MAX_BYTES = 2 * 1024**3
MAX_QUEUED = 10
MAX_PER_VISITOR = 2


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
class RunRequest:
    """Checked work, ready to run. Its tables are imported and its default sizes filled in."""

    job: Job
    work: Settings
    plan: Plan

    @classmethod
    def of(cls, work: Settings, paths: StoragePaths) -> "RunRequest":
        from leaklab.data.sources import pin

        kind = kind_of(work)
        if isinstance(work, DataSpec):
            work = pin(work, paths)
        plan = plan_work(work, paths)
        work = plan.settings or work
        name = digest([kind, identity_of(kind, work), plan.data])[:12]
        return cls(Job(paths, name), work, plan)

    @property
    def kind(self) -> str:
        return kind_of(self.work)

    @property
    def settings(self) -> dict[str, Any]:
        return self.work.model_dump(mode="json")

    @property
    def folder(self) -> Path:
        return self.job.paths.results / self.job.id

    def saved_as(self) -> str | None:
        """The name of a complete, undamaged and current result or example of this work, or None."""
        for folder in (self.folder, *example_folders()):
            with suppress(InputError):
                manifest = listed_manifest(folder)
                if not manifest or not manifest.complete:
                    continue
                if folder != self.folder and manifest.data.get("fingerprint") != self.plan.data:
                    continue
                if self._would_repeat(manifest) and checked_manifest(folder):
                    return folder.name
        return None

    def estimate(self, jobs: int | None, again: bool) -> Estimate:
        """Estimate the time on `jobs` workers. With `again`, a saved result does not count."""
        notes = tuple(self.plan.notes)
        if not again and (name := self.saved_as()):
            return Estimate(name, 0.0, notes)
        timings, workers = Timings(self.job.paths), worker_count(jobs, self.plan.memory)
        seconds = timings.start_up() + timings.remaining(self._missing(), workers, {})
        return Estimate(self.job.id, seconds, notes)

    def enqueue(self, owner: str, jobs: int | None, scheduler: str | None) -> None:
        """Queue a job that is not alive. Call it only while holding `liveness_lock`."""
        job, missing = self.job, self._missing()
        others = all_jobs(job.paths)
        if job.paths.classroom:
            _check_classroom_queue([other for other in others if other.alive()], owner)
        self._make_room()
        job.enqueue(
            share_done(self.plan.goals, missing),
            format_version=FORMAT_VERSION,
            kind=self.kind,
            name=job.request.get("name") or self.settings["name"],
            title=self.plan.title or self.kind.capitalize(),
            settings=self.settings,
            plug_ins=plug_ins_of(self.work),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            ticket=max((other.request.get("ticket", 0) for other in others), default=0) + 1,
            owners=[owner],
            jobs=jobs,
            scheduler=scheduler,
        )

    def _missing(self) -> list[Task]:
        """The tasks still to run. In a classroom, too much work raises an `InputError`."""
        tasks = StageCache.of(self.job.paths, self.settings).missing(self.plan.goals)
        check_classroom_cost(self.job.paths, self.plan, tasks)
        return tasks

    def _make_room(self) -> None:
        """Move an outdated result to another id. A damaged one stays, to be overwritten."""
        try:
            before = checked_manifest(self.folder)
            if before and not self._would_repeat(before):
                set_aside(self.folder)
        except NewerFormat:
            set_aside(self.folder)
        except InputError:
            return

    def _would_repeat(self, manifest: Manifest) -> bool:
        """Whether a result has these settings, and the current version of every step and entry.

        A version that the result does not record counts as 1.
        """
        if manifest.kind != self.kind:
            return False
        try:
            theirs = work_from(self.kind, manifest.settings)
        except InputError:
            return False
        return (
            identity_of(self.kind, theirs) == identity_of(self.kind, self.work)
            and all(manifest.versions.get(k, 1) == now for k, now in self.plan.versions.items())
            and not outdated(manifest)
        )


def request_to_estimate(work: Settings, paths: StoragePaths) -> RunRequest:
    """Build a request that is only for estimates, and must not be run.

    For a study of a shipped table without plug-ins, the request is cached and shared by all
    visitors.
    """
    from leaklab.data.stored import SHIPPED

    if kind_of(work) == "study" and dict(work)["data"] in SHIPPED and not plug_ins_of(work):
        return _shared_request(work, paths)
    return RunRequest.of(work, paths)


@cached(
    TTLCache(maxsize=16, ttl=60),
    key=lambda work, paths: (work.model_dump_json(), paths),
    condition=threading.Condition(),
)
def _shared_request(work: Settings, paths: StoragePaths) -> RunRequest:
    return RunRequest.of(work, paths)


def check_classroom_cost(paths: StoragePaths, plan: Plan, missing: Sequence[Task]) -> None:
    """In a classroom, refuse a plan that needs too much memory, or too much uncached work."""
    if not paths.classroom:
        return
    seconds = sum(task.cost[1] for task in missing)
    if seconds > MAX_CORE_SECONDS:
        raise InputError(
            f"This needs about {seconds / 60:,.0f} core-minutes, and the classroom allows "
            f"{MAX_CORE_SECONDS // 60}. Choose fewer settings, fewer epochs or a smaller M."
        )
    if plan.memory > MAX_BYTES:
        raise InputError("This needs more memory than the classroom allows. Choose a smaller M.")


def _check_classroom_queue(live: Sequence[Job], owner: str) -> None:
    if len(live) >= MAX_QUEUED:
        raise InputError(f"The classroom's queue is full ({MAX_QUEUED} studies). Try again soon.")
    if sum(owner in job.request["owners"] for job in live) >= MAX_PER_VISITOR:
        raise InputError(
            f"You already have {MAX_PER_VISITOR} studies in the queue. Wait for one, or cancel it."
        )
