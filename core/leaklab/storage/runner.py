"""Running one job, whose lock the caller holds: wait for its turn, compute, and save as it goes."""

import errno
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

from leaklab.execution.cache import StageCache
from leaklab.execution.cluster import DaskExecutor
from leaklab.execution.executors import Executor, LocalExecutor
from leaklab.execution.processes import start_workers, worker_count
from leaklab.execution.scheduler import Execution, Timings
from leaklab.execution.tasks import Plan, in_order
from leaklab.storage import classroom
from leaklab.storage.jobs import Job, State, gate
from leaklab.storage.kinds import plan_work, work_from
from leaklab.storage.saved import publish, sound_manifest
from leaklab.utils.arrays import Output
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

TICK = 0.25
_PAUSE_WATCHED, _PAUSE_UNWATCHED = 1.5, 20.0
"""The fewest seconds between two partial results."""


def run_job(
    job: Job,
    plan: Plan | None = None,
    tick: Callable[[], None] = lambda: None,
    watched: bool = False,
) -> tuple[State, str]:
    """How it ended, and why. `watched` says that a page is waiting for partial results.

    Every way of ending leaves a report, except a kill, which shows as a lock that is free.
    """
    try:
        if not _wait_for_turn(job, tick):
            return _end(job, "cancelled")
        job.write_report("running", activities=["Preparing"])
        request = job.request
        plan = plan or plan_work(work_from(request["kind"], request["settings"]), job.paths)
        return _compute(job, plan, tick, watched)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return _end(job, "interrupted", "The disk is full." if full else str(error))
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        _end(job, "failed", f"{kind}{error}")
        raise


def prepare(paths: StoragePaths) -> None:
    """Import here and in the workers what the default study needs, and read its table."""
    plan = plan_work(work_from("study", {}), paths)
    steps = dict.fromkeys(task.function.partition(":")[0] for task in in_order(plan.goals))
    start_workers(steps)
    plan.assemble({}, {})


def _end(job: Job, state: State, reason: str = "") -> tuple[State, str]:
    with suppress(OSError):
        job.write_report(state, reason=reason)
    return state, reason


def _wait_for_turn(job: Job, tick: Callable[[], None]) -> bool:
    while not job.cancelled:
        with gate(job.paths):
            if not job.ahead():
                return True
        tick()
        time.sleep(TICK)
    return False


def _compute(job: Job, plan: Plan, tick: Callable[[], None], watched: bool) -> tuple[State, str]:
    cache, timings = StageCache.of(job.paths, job.request["settings"]), Timings(job.paths)
    classroom.check_cost(job.paths, plan, cache.missing(plan.goals))
    with closing(_Partials(job, plan, watched)) as partials, closing(_executor(job, plan)) as pool:
        execution, next_report = Execution(plan, cache, pool, timings), 0.0
        while not execution.done and not job.cancelled:
            execution.step(TICK)
            if not execution.done:
                partials.offer(execution)
            if (now := time.monotonic()) >= next_report:
                job.write_report(
                    "running",
                    fraction=execution.fraction,
                    seconds_left=execution.seconds_left,
                    activities=execution.activities,
                )
                tick()
                next_report = now + TICK
    _save(job, plan, execution.outputs, execution.failures, execution.done)
    timings.save()
    if not execution.done:
        return _end(job, "cancelled")
    if execution.failures:
        return _end(job, "failed", " ".join(dict.fromkeys(execution.failures.values())))
    with gate(job.paths):
        job.remove()
    return "finished", ""


class _Partials:
    """Saves what has finished, in a thread of its own, so that the workers are kept busy."""

    def __init__(self, job: Job, plan: Plan, watched: bool) -> None:
        self._job, self._plan, self._thread = job, plan, ThreadPoolExecutor(1)
        self._pause = _PAUSE_WATCHED if watched else _PAUSE_UNWATCHED
        self._saved, self._due = 0, time.monotonic() + self._pause
        self._first = {task.key for task in plan.first if watched}
        # Assembling nothing imports what assembling needs.
        self._saving: Future[object] = self._thread.submit(plan.assemble, {}, {})

    def offer(self, execution: Execution) -> None:
        outputs, failures = execution.outputs, execution.failures
        if not self._saving.done() or len(outputs) == self._saved:
            return
        self._saving.result()
        landed = bool(self._first) and all(k in outputs or k in failures for k in self._first)
        if landed:
            self._first.clear()
        if landed or time.monotonic() >= self._due:
            self._saved = len(outputs)
            self._saving = self._thread.submit(self._save, dict(outputs), dict(failures))

    def close(self) -> None:
        self._thread.shutdown()

    def _save(self, outputs: Mapping[str, Output], failures: Mapping[str, str]) -> None:
        start = time.thread_time()
        _save(self._job, self._plan, outputs, failures, done=False)
        # Partial results may take a tenth of one core.
        self._due = time.monotonic() + max(self._pause, 10 * (time.thread_time() - start))


def _executor(job: Job, plan: Plan) -> Executor:
    request = job.request
    warm = not request["plug_ins"]
    if address := request["scheduler"]:
        classroom.forbid(job.paths, "Using a cluster")
        return DaskExecutor(address, warm=warm)
    return LocalExecutor(worker_count(request["jobs"], plan.memory), warm=warm)


def _save(
    job: Job, plan: Plan, outputs: Mapping[str, Output], failures: Mapping[str, str], done: bool
) -> None:
    """A complete saved result is never replaced: running it again only refills the cache."""
    folder = job.paths.results / job.id
    with suppress(InputError):
        if (before := sound_manifest(folder)) and before.complete:
            return
    if result := plan.assemble(outputs, failures):
        request = job.request
        facts = {
            "complete": done and not failures,
            "name": request["name"] or result.manifest.name,
            "versions": {**result.manifest.versions, **plan.versions},
            "plug_ins": request["plug_ins"],
        }
        publish(result.amend(**facts), folder)
