"""Runs one job: waits for its turn, computes, and saves as it goes. The caller holds its lock."""

import errno
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

from leaklab.execution.cache import StageCache
from leaklab.execution.executors import DaskExecutor, Executor, LocalExecutor
from leaklab.execution.processes import start_workers, worker_count
from leaklab.execution.scheduler import Execution, Timings
from leaklab.execution.tasks import Plan, Round, RoundEnd, Rounds, Task, in_order
from leaklab.storage import classroom
from leaklab.storage.jobs import Job, State, liveness_lock
from leaklab.storage.kinds import plan_work, work_from
from leaklab.storage.saved import checked_manifest, publish, set_aside
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.arrays import Output
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

TICK = 0.25
_PAUSE_WATCHED, _PAUSE_UNWATCHED = 1.5, 20.0
"""The minimum seconds between two partial results, when a page is watching and when none is."""


def run_job(
    job: Job,
    plan: Plan | None = None,
    tick: Callable[[], None] = lambda: None,
    watched: bool = False,
) -> tuple[State, str]:
    """Run the job, and return its final state and the reason for any failure.

    `watched` means that a page is waiting, so partial results are saved more often. A job that ends
    unfinished leaves a status report. If its process is killed it cannot, and the only sign is that
    its lock is free.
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


def preload(paths: StoragePaths) -> None:
    """Warm up: import what the default study needs, here and in the workers, and read its table."""
    plan = plan_work(work_from("study", {}), paths)
    steps = dict.fromkeys(task.function.partition(":")[0] for task in in_order(plan.goals))
    start_workers(steps)
    plan.assemble({}, {})


def refill_cache(goals: Sequence[Task], cache: StageCache, paths: StoragePaths) -> None:
    """Compute any of these tasks that are not cached, and wait for them. No result is saved."""
    with closing(LocalExecutor(1, warm=False)) as pool:
        execution = Execution(goals, cache, pool, Timings(paths))
        while not execution.done:
            execution.step(TICK)


def _end(job: Job, state: State, reason: str = "") -> tuple[State, str]:
    with suppress(OSError):
        job.write_report(state, reason=reason)
    return state, reason


def _wait_for_turn(job: Job, tick: Callable[[], None]) -> bool:
    while not job.cancelled:
        with liveness_lock(job.paths):
            if not job.ahead():
                return True
        tick()
        time.sleep(TICK)
    return False


def _compute(job: Job, plan: Plan, tick: Callable[[], None], watched: bool) -> tuple[State, str]:
    cache, timings = StageCache.of(job.paths, job.request["settings"]), Timings(job.paths)
    classroom.check_cost(job.paths, plan, cache.missing(plan.goals))
    rounds, start = plan.rounds() if plan.rounds else _one_round(plan), time.monotonic()

    def run(this: Round, pool: Executor) -> Execution:
        with closing(_Partials(job, plan, cache, watched)) as partials:
            execution, next_report = Execution(this.goals, cache, pool, timings), 0.0
            end = time.monotonic() + this.seconds
            while not execution.done and not job.cancelled and time.monotonic() < end:
                execution.step(TICK)
                if not execution.done:
                    partials.offer(execution)
                if (now := time.monotonic()) >= next_report:
                    _report(job, execution, this.title, now - start, plan.budget)
                    tick()
                    next_report = now + TICK
        return execution

    upcoming: Round | None = next(rounds)
    with ExitStack() as workers:
        pool: Executor | None = None
        while upcoming is not None:
            pool = pool or workers.enter_context(closing(_executor(job, plan)))
            execution, upcoming = run(upcoming, pool), None
            if not execution.done:  # Kill the workers, to stop the abandoned tasks.
                workers.close()
                pool = None
            if not (cancelled := job.cancelled and not execution.done):
                ended = RoundEnd(execution.outputs, execution.failures, time.monotonic() - start)
                upcoming = _next_round(rounds, ended)
            _save(job, plan, _Snapshot.of(execution, plan, cache, last=upcoming is None))
    timings.save()
    if cancelled:
        return _end(job, "cancelled")
    if execution.failures:
        return _end(job, "failed", " ".join(dict.fromkeys(execution.failures.values())))
    with liveness_lock(job.paths):
        job.remove()
    return "finished", ""


def _one_round(plan: Plan) -> Rounds:
    yield Round(plan.goals)


def _next_round(rounds: Rounds, ended: RoundEnd) -> Round | None:
    try:
        return rounds.send(ended)
    except StopIteration:
        return None


def _report(job: Job, execution: Execution, title: str, seconds: float, budget: float) -> None:
    """Write the job's progress. For work with a time budget, that is the share of time used."""
    job.write_report(
        "running",
        fraction=min(seconds / budget, 0.99) if budget else execution.fraction,
        seconds_left=max(budget - seconds, execution.seconds_left),
        activities=[title] if title else execution.activities,
    )


@dataclass(frozen=True)
class _Snapshot:
    """A copy of the outputs at one moment, which another thread can safely save."""

    outputs: Mapping[str, Output]
    failures: Mapping[str, str]
    stage_checksums: dict[str, str]
    complete: bool

    @classmethod
    def of(cls, execution: Execution, plan: Plan, cache: StageCache, last: bool) -> "_Snapshot":
        checksums = {name: cache.joint_checksum(tasks) for name, tasks in plan.served.items()}
        complete = last and execution.done and not execution.failures
        return cls(dict(execution.outputs), dict(execution.failures), checksums, complete)


class _Partials:
    """Saves partial results in a separate thread, so that the workers are not kept waiting."""

    def __init__(self, job: Job, plan: Plan, cache: StageCache, watched: bool) -> None:
        self._job, self._plan, self._cache = job, plan, cache
        self._thread = ThreadPoolExecutor(1)
        self._pause = _PAUSE_WATCHED if watched else _PAUSE_UNWATCHED
        self._saved, self._due = 0, time.monotonic() + self._pause
        self._first = {task.key for task in plan.first if watched}
        # Assemble an empty result first, to get the imports done early.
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
            self._saving = self._thread.submit(
                self._save, _Snapshot.of(execution, self._plan, self._cache, last=False)
            )

    def close(self) -> None:
        self._thread.shutdown()

    def _save(self, snapshot: _Snapshot) -> None:
        start = time.thread_time()
        _save(self._job, self._plan, snapshot)
        # Wait long enough that saving partial results uses at most a tenth of one core.
        self._due = time.monotonic() + max(self._pause, 10 * (time.thread_time() - start))


def _executor(job: Job, plan: Plan) -> Executor:
    request = job.request
    warm = not request["plug_ins"]
    if address := request["scheduler"]:
        classroom.forbid(job.paths, "Using a cluster")
        return DaskExecutor(address, warm=warm)
    return LocalExecutor(worker_count(request["jobs"], plan.memory), warm=warm)


def _save(job: Job, plan: Plan, snapshot: _Snapshot) -> None:
    """Save what has been computed, but never over a complete result.

    Complete work is sometimes run again to refill the cache. If that gives different tables or
    scores, as an unseeded generator does, they are saved as a new result, and the earlier result
    is moved to another id.
    """
    folder, before = job.paths.results / job.id, None
    with suppress(InputError):
        before = checked_manifest(folder)
    if before and before.complete:
        if not snapshot.complete or before.stage_checksums == snapshot.stage_checksums:
            return
        set_aside(folder)
    if result := plan.assemble(snapshot.outputs, snapshot.failures):
        request = job.request
        facts = {
            "complete": snapshot.complete,
            "name": request["name"] or result.manifest.name,
            "versions": {**result.manifest.versions, **plan.versions},
            "plug_ins": request["plug_ins"],
            "stage_checksums": snapshot.stage_checksums,
        }
        publish(pool_small_cells(result).amend(**facts), folder)
