"""Running one job, whose lock the caller holds: wait for its turn, compute, and save as it goes."""

import errno
import time
from collections.abc import Callable
from contextlib import closing, suppress

from leaklab.base.errors import InputError
from leaklab.runs.cache import StageCache
from leaklab.runs.cluster import DaskExecutor
from leaklab.runs.execution import Execution
from leaklab.runs.machine import worker_count
from leaklab.runs.tasks import Plan
from leaklab.runs.timings import Timings
from leaklab.runs.workers import Executor, LocalExecutor
from leaklab.store import classroom
from leaklab.store.jobs import Job, gate
from leaklab.store.kinds import plan_work, work_from
from leaklab.store.saved import fetch, publish

TICK = 0.25


class _Cancelled(Exception):
    pass


def run_job(job: Job, plan: Plan | None = None, tick: Callable[[], None] = lambda: None) -> None:
    """Every way of ending leaves a report, except a kill, which shows as a lock that is free."""
    try:
        _wait_for_turn(job, tick)
        job.write_report("running", activities=["Preparing"])
        request = job.request
        plan = plan or plan_work(work_from(request["kind"], request["settings"]), job.home)
        _compute(job, plan, tick)
    except _Cancelled:
        job.write_report("cancelled")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        with suppress(OSError):
            job.write_report("interrupted", reason="The disk is full." if full else str(error))
    except InputError as error:
        job.write_report("failed", reason=str(error))
        raise
    except Exception as error:
        job.write_report("failed", reason=f"{type(error).__name__}: {error}")
        raise


def _wait_for_turn(job: Job, tick: Callable[[], None]) -> None:
    while True:
        if job.cancelled:
            raise _Cancelled
        with gate(job.home):
            if not job.ahead():
                return
        tick()
        time.sleep(TICK)


def _compute(job: Job, plan: Plan, tick: Callable[[], None]) -> None:
    cache = StageCache.of(job.home, job.request["settings"])
    classroom.check_cost(job.home, plan, cache.missing(plan.goals))
    with closing(_executor(job, plan)) as executor:
        execution = Execution(plan, cache, executor, Timings(job.home))
        saved, next_save, next_report = 0, 0.0, 0.0
        while not execution.done and not job.cancelled:
            execution.step(TICK)
            if (now := time.monotonic()) >= next_report:
                job.write_report(
                    "running",
                    fraction=execution.fraction,
                    seconds_left=execution.seconds_left,
                    activities=execution.activities,
                )
                tick()
                next_report = now + TICK
            if len(execution.outputs) > saved and now >= next_save and not execution.done:
                saved = len(execution.outputs)
                _save(job, plan, execution)
                # Showing partial results may take a twentieth of the time at most.
                next_save = now + max(2.0, 20 * (time.monotonic() - now))
    _save(job, plan, execution)
    if not execution.done:
        raise _Cancelled
    if execution.failures:
        job.write_report("failed", reason=" ".join(dict.fromkeys(execution.failures.values())))
    else:
        with gate(job.home):
            job.remove()


def _executor(job: Job, plan: Plan) -> Executor:
    if address := job.request.get("scheduler"):
        classroom.forbid(job.home, "Using a cluster")
        return DaskExecutor(address)
    return LocalExecutor(worker_count(job.request.get("jobs"), plan.memory))


def _save(job: Job, plan: Plan, execution: Execution) -> None:
    """A complete saved result is never replaced: running it again only refills the cache."""
    folder = job.home.results / job.id
    with suppress(InputError):
        if (before := fetch(folder)) and before.manifest.complete:
            return
    if result := plan.assemble(execution.outputs, execution.failures):
        complete = execution.done and not execution.failures
        name = job.request.get("name") or result.manifest.name
        publish(result.amend(complete=complete, name=name), folder)
