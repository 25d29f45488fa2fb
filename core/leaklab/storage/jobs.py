"""Jobs: the files that record unfinished work. A job is alive while a process holds its lock."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

from leaklab.utils.files import (
    OWNER_ONLY,
    checksum_matches,
    erase_files,
    private_folder,
    read_json,
    with_checksum,
    write_json,
)
from leaklab.utils.paths import StoragePaths

JOB_FILES = ("job.json", "status.json", "cancel")
State = Literal["queued", "running", "finished", "failed", "cancelled", "interrupted", "absent"]
_REQUEST_KEYS = {"kind", "name", "title", "settings", "created", "owners"}


@dataclass(frozen=True)
class Status:
    """Where a piece of work stands.

    activities: a few words for each task in progress.
    reason: why it failed or was interrupted, if that is known.
    ahead: how many jobs are before it in the queue.
    owners: who submitted it, in a classroom.
    example: whether it is a shipped, precomputed result.
    outdated: what has changed since its result was made. `Store.resume` recomputes it.
    damaged: whether a file of its result is damaged. If so, `reason` names the file, and
        `Store.resume` recomputes the result.
    stopping: whether it was cancelled, and has not ended yet.
    """

    id: str
    state: State
    kind: str = ""
    name: str = ""
    settings: dict[str, Any] | None = None
    created: str = ""
    fraction: float = 0.0
    seconds_left: float | None = None
    activities: tuple[str, ...] = ()
    reason: str = ""
    ahead: int = 0
    owners: tuple[str, ...] = ()
    example: bool = False
    outdated: tuple[str, ...] = ()
    damaged: bool = False
    stopping: bool = False

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


def liveness_lock(paths: StoragePaths) -> Any:
    """Acquire the global lock that must be held to check or change which jobs are alive.

    A check briefly takes the job's own lock, so a second check at that moment would be misled.
    """
    lock = FileLock(private_folder(paths.jobs) / "gate.lock", mode=OWNER_ONLY)
    return lock.acquire(poll_interval=0.005)


@dataclass(frozen=True)
class Job:
    """A folder with the request (`job.json`) and the runner's last report (`status.json`).

    `RunRequest.enqueue` lists what a request holds. Its `ticket` is its place in the queue.
    """

    paths: StoragePaths
    id: str

    @property
    def folder(self) -> Path:
        return self.paths.jobs / self.id

    @property
    def request(self) -> dict[str, Any]:
        """The contents of `job.json`, or an empty dict if the file is missing or damaged.

        A job with a damaged file is resumed by submitting the same work again.
        """
        request = read_json(self.folder / "job.json")
        in_format_1 = not request.keys() & {"checksum", "format_version"}
        intact = in_format_1 or checksum_matches(request)
        return request if intact and request.keys() >= _REQUEST_KEYS else {}

    @property
    def report(self) -> dict[str, Any]:
        return read_json(self.folder / "status.json")

    @property
    def cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    def write_request(self, **changes: Any) -> None:
        write_json(self.folder / "job.json", with_checksum(self.request | changes))

    def write_report(self, state: State, **details: Any) -> None:
        """Write `status.json`. The fraction done keeps its last value unless it is given."""
        report = {"state": state, "fraction": self.report.get("fraction", 0.0), **details}
        write_json(self.folder / "status.json", report, durable=False)

    def enqueue(self, fraction: float, **request: Any) -> None:
        erase_files(self.folder, ["cancel"], keep_folder=True)
        self.write_request(**request)
        self.write_report("queued", fraction=fraction)

    def cancel(self) -> None:
        (self.folder / "cancel").touch(OWNER_ONLY)

    def remove(self) -> None:
        erase_files(self.folder, JOB_FILES)

    def lock(self) -> BaseFileLock:
        return FileLock(self.paths.jobs / f"{self.id}.lock", mode=OWNER_ONLY, thread_local=False)

    def alive(self) -> bool:
        """Whether some process holds the job's lock. Call it only while holding `liveness_lock`."""
        if not self.request:
            return False
        try:
            with self.lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def ahead(self) -> int:
        """How many live jobs were submitted earlier. Call it only while holding `liveness_lock`."""
        ticket = self.request.get("ticket", 0)
        earlier = (job for job in all_jobs(self.paths) if job.request.get("ticket", 0) < ticket)
        return sum(job.alive() for job in earlier)


def all_jobs(paths: StoragePaths) -> list[Job]:
    """Every job on disk. A folder whose `job.json` LeakLab did not write is left alone."""
    found = (Job(paths, path.parent.name) for path in paths.jobs.glob("*/job.json"))
    return [job for job in found if job.request]
