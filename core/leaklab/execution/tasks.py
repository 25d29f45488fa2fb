"""Tasks and plans. Each kind of work, such as a study, turns its settings into a `Plan` to run."""

import hashlib
import json
import math
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from leaklab.utils.arrays import Output
from leaklab.utils.settings import Settings

if TYPE_CHECKING:
    from leaklab.execution.results import Result


@dataclass(frozen=True, eq=False)
class Task:
    """One cached call of a pure function: `function(progress=..., **arguments, **outputs)`.

    function: "module:name", imported only in the worker.
    arguments: JSON values, settings, or objects with a `fingerprint`. They make up the cache key,
        with `version`, the `libraries`' versions and the keys of `needs`.
    needs: tasks whose outputs are passed under these names; a sequence gives a list of outputs.
    version: raise it whenever the function's result changes.
    stage: the progress text shown while it runs.
    cost: a name shared by similar tasks, and this task's estimated seconds on the reference machine
        (the one on which estimates were calibrated). Timings on the user's machine correct the
        estimate for each name.
    resumes: an earlier checkpoint, passed as `checkpoint`. It is not part of the key, because the
        result must not depend on where training was paused.
    transient: the output is dropped once the tasks that use it are done.
    """

    function: str
    arguments: Mapping[str, Any]
    stage: str
    cost: tuple[str, float]
    needs: Mapping[str, "Task | Sequence[Task]"] = field(default_factory=dict)
    version: int | str = 1
    libraries: tuple[str, ...] = ()
    resumes: "Task | None" = None
    transient: bool = False

    @cached_property
    def key(self) -> str:
        versions = library_versions(("numpy", *self.libraries))
        return digest([self.function, self.version, versions, self.arguments, self.needs])

    @property
    def inputs(self) -> dict[str, "Task | Sequence[Task]"]:
        return {**self.needs, **({"checkpoint": self.resumes} if self.resumes else {})}

    @cached_property
    def parents(self) -> list["Task"]:
        groups = ([need] if isinstance(need, Task) else need for need in self.inputs.values())
        return [task for group in groups for task in group]

    @cached_property
    def sources(self) -> list["Task"]:
        """The input tasks whose output checksums go into the name of this task's cache file.

        A transient input is deleted after use, so its own sources are used in its place.
        Checkpoints are left out, because a longer training run may delete them.
        """
        checkpoint = self.inputs.get("checkpoint")
        parents = (parent for parent in self.parents if parent is not checkpoint)
        return [one for p in parents for one in (p.sources if p.transient else [p])]


class Round(NamedTuple):
    """Tasks to run together. Those that have not ended after `seconds` are given up."""

    goals: Sequence[Task]
    title: str = ""
    seconds: float = math.inf


class RoundEnd(NamedTuple):
    """A round's outputs and failures by task key, and the seconds since the work began."""

    outputs: Mapping[str, Output]
    failures: Mapping[str, str]
    seconds: float


Rounds = Generator[Round, RoundEnd, None]


@dataclass(frozen=True, eq=False)
class Plan:
    """A validated piece of work, ready to run.

    goals: the tasks whose outputs make the result, in the order to run them. Keep their outputs
        small: the runner holds them in memory.
    assemble: builds the result from the goals' outputs and failure reasons, both by task key. It
        is also called midway, so it must cope with any subset; None means nothing to show yet.
    data: the fingerprint of the data. With the settings, it identifies the work.
    notes: what the user should know before it starts.
    settings: the settings with their defaults filled in, if that changes them.
    memory: the bytes that one worker may need.
    title: what to call the work until it has a result or a name.
    versions: what its result will record as `Manifest.versions`.
    rounds: a generator function, for work whose next tasks depend on earlier outputs. It yields a
        `Round` and receives its `RoundEnd`. `goals` then holds only the first round's tasks.
    budget: the time limit for all rounds, in seconds. Progress is measured against it.
    first: the goals that the first charts need. If a page is watching, a partial result is saved as
        soon as they end.
    served: named groups of tasks whose outputs may later be read from the cache and shown with the
        result. The result records each group's checksum, to check that the cache still matches.
    """

    goals: Sequence[Task]
    assemble: Callable[[Mapping[str, Output], Mapping[str, str]], "Result | None"]
    data: str
    notes: Sequence[str] = ()
    settings: Settings | None = None
    memory: int = 0
    title: str = ""
    versions: Mapping[str, int | str] = field(default_factory=dict)
    rounds: Callable[[], Rounds] | None = None
    budget: float = 0
    first: Sequence[Task] = ()
    served: Mapping[str, Sequence[Task]] = field(default_factory=dict)


def in_order(goals: Sequence[Task], skip: Callable[[Task], bool] = lambda _: False) -> list[Task]:
    """The goals and all the tasks that they depend on, in dependency order.

    A task for which `skip` is true is left out, and its inputs are not followed.
    """
    found: dict[str, Task] = {}
    seen: set[str] = set()
    stack = [(goal, False) for goal in reversed(goals)]
    while stack:
        task, expanded = stack.pop()
        if expanded:
            found[task.key] = task
        elif task.key not in seen:
            seen.add(task.key)
            if not skip(task):
                stack += [(task, True), *((parent, False) for parent in reversed(task.parents))]
    return list(found.values())


def share_done(goals: Sequence[Task], left: Iterable[Task]) -> float:
    """The share of the goals' estimated work that is done, if only the tasks `left` remain."""
    whole = sum(task.cost[1] for task in in_order(goals))
    return max(0.0, 1 - sum(task.cost[1] for task in left) / whole) if whole else 0.0


def digest(value: Any) -> str:
    """A stable hash of JSON values, settings, tasks and objects with a `fingerprint`."""
    text = json.dumps(value, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if isinstance(value, Task):
        return value.key
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.fingerprint


def library_versions(names: Iterable[str]) -> dict[str, str]:
    """Installed versions, found without importing the libraries."""
    return {name: _version(name) for name in sorted(set(names))}


@cache
def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "absent"
