"""The tasks that make synthetic tables, including the chunks of a resumable fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from leaklab.base.settings import Settings
from leaklab.data.features import one_hot_width
from leaklab.data.folds import Fold
from leaklab.generators.base import Generator, Workload
from leaklab.protocol.arms import Arm
from leaklab.protocol.versions import STEPS
from leaklab.runs.tasks import Task, digest

ROWS_PER_CHUNK = 1_000_000
"""At most about a minute of training, which is all that a kill can cost."""


@dataclass(frozen=True, eq=False)
class Synthesis:
    """An arm's generator in one fold.

    wanted: every epoch count that the study asks of this fit.
    cached: whether a task's output is on disk, so that a longer fit can continue from it.
    """

    arm: Arm
    fold: Fold
    settings: Settings
    seed: int
    stage: str
    wanted: tuple[int, ...] = ()
    cached: Callable[[Task], bool] = lambda task: False

    @property
    def generator(self) -> Generator:
        return self.arm.generator

    @property
    def rows(self) -> int:
        return len(self.fold.members) * self.arm.repeats

    @cached_property
    def _train_settings(self) -> Settings:
        model = self.generator.train_settings or self.generator.settings
        return model(**self.settings.model_dump(include=set(model.model_fields)))

    def task(self) -> Task:
        generator = self.generator
        arguments = self._arguments(self.settings)
        arguments |= {axis: self.arm[axis] for axis in generator.axes}
        needs = {"checkpoint": self._fit(arguments.pop("epochs"))} if generator.train else {}
        return Task(
            "leaklab.protocol.steps.generation:generate",
            arguments,
            f"{self.stage}: generating",
            (generator.name, self._seconds(arguments.get("epochs", 0))),
            needs,
            self._version(),
            generator.libraries,
        )

    def _version(self) -> int | str:
        """A plug-in also sees the names of columns and categories, which no other step does."""
        if not self.generator.plug_in:
            return STEPS["generation"]
        wording = [(column.name, column.categories) for column in self.fold.table.schema.columns]
        return digest([STEPS["generation"], wording])

    def _fit(self, epochs: int) -> Task:
        """A chain of chunks. It pauses every so often, and wherever a result is or was wanted."""
        chunk = max(1, ROWS_PER_CHUNK // self.rows)
        pauses = {*range(chunk, epochs, chunk), *self.wanted}
        done, latest = 0, None
        for epoch in range(1, epochs):
            task = self._chunk(epoch, done, latest)
            if epoch in pauses or self.cached(task):
                done, latest = epoch, replace(task, transient=epoch not in self.wanted)
        return self._chunk(epochs, done, latest)

    def _chunk(self, epochs: int, done: int, resumes: Task | None) -> Task:
        generator = self.generator
        arguments = self._arguments(self._train_settings)
        return Task(
            "leaklab.protocol.steps.generation:train",
            arguments | {"epochs": epochs},
            f"{self.stage}: training",
            (f"{generator.name} training", self._seconds(epochs - done) - self._seconds(0) / 2),
            version=STEPS["generation"],
            libraries=generator.libraries,
            resumes=resumes,
        )

    def _arguments(self, settings: Settings) -> dict[str, Any]:
        return {
            "fold": self.fold,
            "repeats": self.arm.repeats,
            "generator": self.generator,
            "settings": settings,
            "seed": self.seed,
            **({"device": self.generator.device()} if self.generator.device else {}),
        }

    def _seconds(self, epochs: int) -> float:
        columns = self.fold.table.schema.columns
        sizes = len(self.fold.members), self.rows, len(columns), one_hot_width(columns)
        return self.generator.seconds(Workload(*sizes, epochs))
