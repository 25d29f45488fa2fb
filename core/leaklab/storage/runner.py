"""Runs one job: waits for its turn, computes, and saves as it goes. The caller holds its lock."""

import errno
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial

from leaklab.execution.cache import StageCache
from leaklab.execution.executors import DaskExecutor, Executor, LocalExecutor
from leaklab.execution.processes import start_workers, worker_count
from leaklab.execution.scheduler import Execution, Timings
from leaklab.execution.tasks import Plan, Round, RoundEnd, Rounds, Task, in_order
from leaklab.storage.jobs import Job, State, liveness_lock
from leaklab.storage.kinds import plan_work, work_from
from leaklab.storage.requests import check_classroom_cost
from leaklab.storage.saved import checked_manifest, publish, set_aside
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.arrays import Output
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths

TICK = 0.25
"""The seconds between two progress reports."""
_PAUSE_WATCHED, _PAUSE_UNWATCHED = 1.5, 20.0
"""The minimum seconds between two partial results, when a page is watching and when none is."""


def run_job(
    job: Job,
    plan: Plan | None = None,
    tick: Callable[[], None] = lambda: None,
    watched: bool = False,
) -> tuple[State, str]:
    """Run the job, and return its final state and the reason for any failure.

    `tick` is called after each progress report. `watched` means that a page is waiting, so partial
    results are saved more often. A job that ends unfinished leaves a status report. If its process
    is killed it cannot, and the only sign is that its lock is free.
    """
    try:
        if not _wait_for_turn(job, tick):
            return _end(job, "cancelled")
        job.write_report("running", activities=["Preparing"])
        request = job.request
        plan = plan or plan_work(work_from(request["kind"], request["settings"]), job.paths)
        return _JobRun(job, plan, tick, watched).compute()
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


class _JobRun:
    """Computes a job's plan, round by round, and saves its result."""

    def __init__(self, job: Job, plan: Plan, tick: Callable[[], None], watched: bool) -> None:
        self.job, self.plan, self.tick, self.watched = job, plan, tick, watched
        self.cache = StageCache.of(job.paths, job.request["settings"])
        self.timings, self.start = Timings(job.paths), time.monotonic()

    def compute(self) -> tuple[State, str]:
        job, plan = self.job, self.plan
        check_classroom_cost(job.paths, plan, self.cache.missing(plan.goals))
        rounds = plan.rounds() if plan.rounds else _one_round(plan)
        upcoming: Round | None = next(rounds)
        with ExitStack() as workers:
            pool: Executor | None = None
            while upcoming is not None:
                pool = pool or workers.enter_context(closing(self._executor()))
                execution, upcoming = self._run_round(upcoming, pool), None
                if not execution.done:  # Kill the workers, to stop the abandoned tasks.
                    workers.close()
                    pool = None
                if not (cancelled := job.cancelled and not execution.done):
                    seconds = time.monotonic() - self.start
                    ended = RoundEnd(execution.outputs, execution.failures, seconds)
                    with suppress(StopIteration):
                        upcoming = rounds.send(ended)
                self._saver(execution, last=upcoming is None)()
        self.timings.save()
        if cancelled:
            return _end(job, "cancelled")
        if execution.failures:
            return _end(job, "failed", " ".join(dict.fromkeys(execution.failures.values())))
        with liveness_lock(job.paths):
            job.remove()
        return "finished", ""

    def _executor(self) -> Executor:
        request = self.job.request
        warm = not request["plug_ins"]
        if address := request["scheduler"]:
            self.job.paths.forbid_in_classroom("Using a cluster")
            return DaskExecutor(address, warm=warm)
        return LocalExecutor(worker_count(request["jobs"], self.plan.memory), warm=warm)

    def _run_round(self, this: Round, pool: Executor) -> Execution:
        """Run a round's tasks until they end, its time is up or the job is cancelled."""
        with closing(_PartialResults(self.plan, self.watched, self._saver)) as partials:
            execution = Execution(this.goals, self.cache, pool, self.timings)
            end, next_report = time.monotonic() + this.seconds, 0.0
            while not execution.done and not self.job.cancelled and time.monotonic() < end:
                execution.step(TICK)
                if not execution.done:
                    partials.save_if_due(execution)
                if (now := time.monotonic()) >= next_report:
                    self._report(execution, this.title)
                    next_report = now + TICK
        return execution

    def _report(self, execution: Execution, title: str) -> None:
        """Write the job's progress. For work with a time budget, that is the share of time used."""
        seconds, budget = time.monotonic() - self.start, self.plan.budget
        self.job.write_report(
            "running",
            fraction=min(seconds / budget, 0.99) if budget else execution.fraction,
            seconds_left=max(budget - seconds, execution.seconds_left),
            activities=[title] if title else execution.activities,
        )
        self.tick()

    def _saver(self, execution: Execution, last: bool = False) -> Callable[[], None]:
        """A function that saves a copy of the outputs as they are now, safely from any thread."""
        served = self.plan.served.items()
        return partial(
            self._save,
            dict(execution.outputs),
            dict(execution.failures),
            {name: self.cache.joint_checksum(tasks) for name, tasks in served},
            complete=last and execution.done and not execution.failures,
        )

    def _save(
        self,
        outputs: Mapping[str, Output],
        failures: Mapping[str, str],
        stage_checksums: dict[str, str],
        complete: bool,
    ) -> None:
        """Save what has been computed, but never over a complete result.

        Complete work is sometimes run again to refill the cache. If that gives different tables or
        scores, as an unseeded generator does, they are saved as a new result, and the earlier
        result is moved to another id.
        """
        folder, before = self.job.paths.results / self.job.id, None
        with suppress(InputError):
            before = checked_manifest(folder)
        if before and before.complete:
            if not complete or before.stage_checksums == stage_checksums:
                return
            set_aside(folder)
        if result := self.plan.assemble(outputs, failures):
            request = self.job.request
            saved = pool_small_cells(result).amend(
                complete=complete,
                name=request["name"] or result.manifest.name,
                versions={**result.manifest.versions, **self.plan.versions},
                plug_ins=request["plug_ins"],
                stage_checksums=stage_checksums,
            )
            publish(saved, folder)


def _one_round(plan: Plan) -> Rounds:
    yield Round(plan.goals)


class _PartialResults:
    """Saves partial results in a separate thread, so that the workers are not kept waiting."""

    def __init__(
        self, plan: Plan, watched: bool, saver: Callable[[Execution], Callable[[], None]]
    ) -> None:
        self._saver, self._thread = saver, ThreadPoolExecutor(1)
        self._pause = _PAUSE_WATCHED if watched else _PAUSE_UNWATCHED
        self._outputs_saved, self._due = 0, time.monotonic() + self._pause
        self._first = {task.key for task in plan.first if watched}
        # Assemble an empty result first, to get the imports done early.
        self._saving: Future[object] = self._thread.submit(plan.assemble, {}, {})

    def save_if_due(self, execution: Execution) -> None:
        """Start saving any new outputs once the pause is over, or once `Plan.first` has ended."""
        outputs, failures = execution.outputs, execution.failures
        if not self._saving.done() or len(outputs) == self._outputs_saved:
            return
        self._saving.result()  # Raises the error of the last save, if it failed.
        if self._first and all(key in outputs or key in failures for key in self._first):
            self._first.clear()
        elif time.monotonic() < self._due:
            return
        self._outputs_saved = len(outputs)
        self._saving = self._thread.submit(self._timed, self._saver(execution))

    def close(self) -> None:
        self._thread.shutdown()

    def _timed(self, save: Callable[[], None]) -> None:
        start = time.thread_time()
        save()
        # Wait long enough that saving partial results uses at most a tenth of one core.
        self._due = time.monotonic() + max(self._pause, 10 * (time.thread_time() - start))
