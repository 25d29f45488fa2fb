"""Which task belongs to which arm and fold. Planning makes a layout, and assembly reads it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from leaklab.base.registry import Entry
from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.models.targets import Model
from leaklab.protocol.arms import Arm
from leaklab.protocol.versions import versions_of
from leaklab.runs.tasks import Task
from leaklab.study import Attacked


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm in one fold of one seed.

    goals: the tasks whose outputs are reported, by a step's or an attack's name.
    """

    arm: Arm
    seed: int
    number: int
    fold: Fold
    synthetic: Task
    goals: Mapping[str, Task]


@dataclass(frozen=True, eq=False)
class Layout:
    """`voiding` holds further warnings, under which finding no leak means nothing.

    facts: what the manifest should say of the data, beyond what the table does.
    """

    kind: str
    settings: Attacked
    table: Table
    cells: Sequence[Cell]
    title: str
    notes: Sequence[str]
    voiding: Sequence[str] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def tasks(self) -> list[Task]:
        """Every task, the goals' inputs included."""
        found: dict[int, Task] = {}
        waiting = [goal for cell in self.cells for goal in cell.goals.values()]
        while waiting:
            if id(task := waiting.pop()) not in found:
                found[id(task)] = task
                waiting += task.parents
        return list(found.values())

    @property
    def versions(self) -> dict[str, int | str]:
        return dict(sorted(versions_of(self.kind, self._entries()).items()))

    def _entries(self) -> Iterator[Entry]:
        for task in self.tasks:
            for value in task.arguments.values():
                if isinstance(entry := value.target if isinstance(value, Model) else value, Entry):
                    yield entry
