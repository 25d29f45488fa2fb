"""The tasks that judge one synthetic table in one fold: target, utility, quality and attacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from leaklab.attacks import ATTACKS
from leaklab.attacks.trial import Trial
from leaklab.base.seeds import derive_seed
from leaklab.data.features import vector_width
from leaklab.data.folds import Fold
from leaklab.models.targets import TARGETS
from leaklab.protocol.arms import Arm
from leaklab.release.defences import DEFENCES
from leaklab.runs.tasks import Task
from leaklab.scoring.measures import NO_BOOTSTRAP, Bootstrap
from leaklab.study import Attacked

_LEARNING = ("scikit-learn",)
_COPYING = ("identity", "disjoint")


@dataclass(frozen=True, eq=False)
class Stages:
    """`references` are the synthetic tables that reference models learn from.

    whole: the whole training part counts as members.
    """

    settings: Attacked
    arm: Arm
    number: int
    fold: Fold
    synthetic: Task
    references: Sequence[Task] = ()
    whole: bool = False
    bootstrap: Bootstrap = NO_BOOTSTRAP

    def goals(self) -> dict[str, Task]:
        """The tasks whose outputs are reported, by "utility", "quality" or an attack's name."""
        found = {"utility": self._utility(), "quality": self._quality()}
        return found | {name: self._attack(name) for name in self.settings.attacks}

    def _stage(self, doing: str) -> str:
        return f"{self.arm.generator}, fold {self.number + 1}: {doing}"

    def _seed(self, *stage: str | int) -> int:
        return derive_seed(self.settings.seed, self.number, *stage)

    @property
    def _rows(self) -> tuple[int, int]:
        """About how many distinct rows the synthetic table has, and how many in all."""
        members = len(self.fold.members)
        total = members * self.arm.repeats
        return members if self.arm.generator in _COPYING else min(total, 12 * members), total

    def _fit(self, synthetic: Task, doing: str, everyone: bool, *stage: str | int) -> Task:
        name = self.arm.target
        return Task(
            "leaklab.models.targets:fit_target",
            {
                "fold": self.fold,
                "everyone": everyone,
                "target": name,
                "with_sensitive": self.settings.sensitive_as_input,
                "seed": self._seed(*stage),
            },
            self._stage(doing),
            (f"{name} on {self.arm.generator}", TARGETS[name].seconds(*self._rows)),
            {"synthetic": synthetic},
            libraries=_LEARNING,
        )

    @cached_property
    def _undefended(self) -> Task:
        everyone = self.whole or self.arm.defence != "none"
        return self._fit(self.synthetic, "training the target", everyone, "target")

    def _defend(self, **needs: Sequence[Task]) -> Task:
        defence = DEFENCES[self.arm.defence]
        return Task(
            "leaklab.protocol.steps.defending:defend",
            {"fold": self.fold, "defence": defence.function, "seed": self._seed("defence")},
            self._stage("fitting the defence"),
            (self.arm.defence, defence.seconds),
            {"target": self._undefended, **needs},
            defence.version,
            defence.libraries,
        )

    @cached_property
    def _target(self) -> Task:
        return self._undefended if self.arm.defence == "none" else self._defend()

    @cached_property
    def _reference_models(self) -> list[Task]:
        models = [
            self._fit(table, "training reference models", self.whole, "reference", k, "target")
            for k, table in enumerate(self.references)
        ]
        return models if self.arm.defence == "none" else [self._defend(references=models)]

    def _utility(self) -> Task:
        return Task(
            "leaklab.protocol.steps.utility:measure_utility",
            {"fold": self.fold, "bootstrap": self.bootstrap},
            self._stage("measuring utility"),
            ("utility", 0.02 + 5e-8 * len(self.fold.test) * self.bootstrap.resamples),
            {"target": self._target},
        )

    def _quality(self) -> Task:
        members, columns = len(self.fold.members), len(self.fold.table.schema.columns)
        seconds = 0.3 + 5e-5 * members + self._rows[0] * (1e-5 + 2e-8 * columns**2)
        return Task(
            "leaklab.protocol.steps.quality:measure_quality",
            {
                "fold": self.fold,
                "with_sensitive": self.settings.sensitive_as_input,
                "with_pairs": self.number == 0,
                "seed": self._seed("fidelity"),
            },
            self._stage("measuring quality"),
            ("quality", seconds),
            {"synthetic": self.synthetic},
            libraries=_LEARNING,
        )

    def _attack(self, name: str) -> Task:
        attack, fold = ATTACKS[name], self.fold
        forest = name == "mia" and self.settings.mia_model == "forest"
        trial = Trial(fold, self._seed("attacks"), self.whole, forest, self.bootstrap)
        inputs: dict[str, Task | Sequence[Task]] = {
            "target": self._target,
            "synthetic": self.synthetic,
        }
        if "references" in attack.needs:
            inputs["references"] = self._reference_models
        scored = len(trial.members) + len(fold.test)
        seconds = attack.seconds(scored, self._rows[0], vector_width(fold.table.schema.columns))
        return Task(
            attack.function,
            {"trial": trial},
            self._stage(f"attacking ({name})"),
            (name, seconds + scored * (1e-7 * self.bootstrap.resamples + 3e-5 * forest)),
            {need: inputs[need] for need in attack.needs},
            f"{name}/{attack.version}",
            _LEARNING,
        )


def chance_task(fold: Fold, shuffled: Task) -> Task:
    """Quality's chance level, from the task that shuffles the members' columns."""
    return Task(
        "leaklab.protocol.steps.quality:measure_chance",
        {"fold": fold},
        "measuring the quality of shuffled columns",
        ("chance", shuffled.cost[1] / 3),
        {"synthetic": shuffled},
    )
