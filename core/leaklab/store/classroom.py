"""What a shared classroom server refuses. The store and the runner both ask here."""

from collections.abc import Sequence

from leaklab.base.errors import InputError
from leaklab.base.home import Home
from leaklab.runs.tasks import Plan, Task

MOST_CORE_SECONDS = 600
"""The most new work that one study may ask for, on the reference machine."""
MOST_BYTES = 2 * 1024**3
MOST_QUEUED = 10
MOST_PER_VISITOR = 2


def forbid(home: Home, action: str) -> None:
    if home.classroom:
        raise InputError(f"{action} is switched off in the classroom.")


def check_cost(home: Home, plan: Plan, missing: Sequence[Task]) -> None:
    if not home.classroom:
        return
    seconds = sum(task.cost[1] for task in missing)
    if seconds > MOST_CORE_SECONDS:
        raise InputError(
            f"This needs about {seconds / 60:,.0f} core-minutes, and the classroom allows "
            f"{MOST_CORE_SECONDS // 60}. Choose fewer settings, fewer epochs or a smaller M."
        )
    if plan.memory > MOST_BYTES:
        raise InputError("This needs more memory than the classroom allows. Choose a smaller M.")


def check_queue(home: Home, owners_by_job: Sequence[Sequence[str]], owner: str) -> None:
    if not home.classroom:
        return
    if len(owners_by_job) >= MOST_QUEUED:
        raise InputError(f"The classroom's queue is full ({MOST_QUEUED} studies). Try again soon.")
    if sum(owner in owners for owners in owners_by_job) >= MOST_PER_VISITOR:
        raise InputError(
            f"You already have {MOST_PER_VISITOR} studies in the queue. Wait for one, or cancel it."
        )
