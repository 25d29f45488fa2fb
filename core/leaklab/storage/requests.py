"""A validated request to run a study or other work: its id, its saved result, and queueing it."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cachetools import TTLCache, cached

from leaklab.data.spec import DataSpec
from leaklab.execution.cache import StageCache
from leaklab.execution.results import FORMAT_VERSION, Manifest
from leaklab.execution.tasks import Plan, Task, digest, share_done
from leaklab.storage import classroom
from leaklab.storage.jobs import Job, all_jobs
from leaklab.storage.kinds import kind_of, plan_work, plug_ins_of, work_from
from leaklab.storage.migrations import identity_of, upgrade_settings
from leaklab.storage.result_files import NewerFormat
from leaklab.storage.saved import checked_manifest, listed_manifest, names_in, set_aside
from leaklab.study.versions import outdated
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths, examples_dir
from leaklab.utils.settings import Settings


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

    def missing(self) -> list[Task]:
        """The tasks still to run. In a classroom, too much work raises an `InputError`."""
        tasks = StageCache.of(self.job.paths, self.settings).missing(self.plan.goals)
        classroom.check_cost(self.job.paths, self.plan, tasks)
        return tasks

    def saved_as(self, *, or_outdated: bool = False) -> str | None:
        """The name of a complete, undamaged result or example for this work, or None.

        An outdated one counts only with `or_outdated`, and only if there is no current one.
        """
        folders = [self.folder, *(examples_dir() / name for name in names_in(examples_dir()))]
        found = []
        for folder in folders:
            with suppress(InputError):
                manifest = listed_manifest(folder)
                if not manifest or not manifest.complete:
                    continue
                if folder != self.folder and manifest.data.get("fingerprint") != self.plan.data:
                    continue
                if self._has_same_settings(manifest) and checked_manifest(folder):
                    if self._is_current(manifest):
                        return folder.name
                    found.append(folder.name)
        return found[0] if found and or_outdated else None

    def enqueue(self, owner: str, **how: Any) -> None:
        """Queue a job that is not alive. Call it only while holding `liveness_lock`."""
        job, missing = self.job, self.missing()
        others = all_jobs(job.paths)
        if job.paths.classroom:
            live = [other.request["owners"] for other in others if other.alive()]
            classroom.check_queue(job.paths, live, owner)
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
            **how,
        )

    def _make_room(self) -> None:
        """Move an outdated result to another id. A damaged one stays, to be overwritten."""
        try:
            before = checked_manifest(self.folder)
            if before and not (self._has_same_settings(before) and self._is_current(before)):
                set_aside(self.folder)
        except NewerFormat:
            set_aside(self.folder)
        except InputError:
            return

    def _has_same_settings(self, manifest: Manifest) -> bool:
        settings = upgrade_settings(manifest.kind, manifest.settings, manifest.format_version)
        try:
            return manifest.kind == self.kind and (
                identity_of(self.kind, work_from(self.kind, settings))
                == identity_of(self.kind, self.work)
            )
        except InputError:
            return False

    def _is_current(self, manifest: Manifest) -> bool:
        """Whether the result was made by the current version of every step and entry.

        A version that the result does not record counts as 1, because format 1 recorded none.
        """
        same = (manifest.versions.get(name, 1) == now for name, now in self.plan.versions.items())
        return all(same) and not outdated(manifest)


def request_to_inspect(work: Settings, paths: StoragePaths) -> RunRequest:
    """Build a request that is only for estimates and look-ups, and must not be run.

    For a study of a shipped table without plug-ins, the request is cached and shared by all
    visitors.
    """
    from leaklab.data.shipped import SHIPPED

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
