"""The limits of a shared classroom server, which both the store and the runner enforce."""

from collections.abc import Sequence

from leaklab.execution.tasks import Plan, Task
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

MAX_CORE_SECONDS = 600
"""The most uncached work that one study may need, in core-seconds on the reference machine."""
MAX_BYTES = 2 * 1024**3
MAX_QUEUED = 10
MAX_PER_VISITOR = 2


def forbid(paths: StoragePaths, action: str) -> None:
    if paths.classroom:
        raise InputError(f"{action} is switched off in the classroom.")


def check_cost(paths: StoragePaths, plan: Plan, missing: Sequence[Task]) -> None:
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


def check_queue(paths: StoragePaths, owners_by_job: Sequence[Sequence[str]], owner: str) -> None:
    if not paths.classroom:
        return
    if len(owners_by_job) >= MAX_QUEUED:
        raise InputError(f"The classroom's queue is full ({MAX_QUEUED} studies). Try again soon.")
    if sum(owner in owners for owners in owners_by_job) >= MAX_PER_VISITOR:
        raise InputError(
            f"You already have {MAX_PER_VISITOR} studies in the queue. Wait for one, or cancel it."
        )
