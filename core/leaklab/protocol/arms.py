"""Arms: a study's lists, multiplied out."""

from dataclasses import dataclass, replace
from itertools import product

from leaklab.generators import GENERATORS
from leaklab.study import Study

BASELINE = "identity"


@dataclass(frozen=True)
class Arm:
    """One full choice of generator, N, M, epochs, epsilon, target and defence."""

    generator: str
    n: int
    m: int
    epochs: int | None = None
    epsilon: float | None = None
    target: str = "forest"
    defence: str = "none"

    @property
    def repeats(self) -> int:
        return self.m // self.n

    @property
    def name(self) -> str:
        parts = [self.generator, f"n={self.n}", f"m={self.m}"]
        parts += [f"epochs={self.epochs}"] * (self.epochs is not None)
        parts += [f"epsilon={self.epsilon!r}".removesuffix(".0")] * (self.epsilon is not None)
        parts += [f"target={self.target}"] * (self.target != "forest")
        parts += [f"defence={self.defence}"] * (self.defence != "none")
        return " ".join(parts)

    @property
    def baseline(self) -> "Arm":
        """The undefended real data, with the same people, repeats and target."""
        return replace(self, generator=BASELINE, epochs=None, epsilon=None, defence="none")


def expand(study: Study, sizes: list[tuple[int, int]]) -> list[Arm]:
    """Every arm, for each (N, M) in `sizes`. A generator only multiplies by the axes it takes."""
    arms = []
    for (n, m), target, name in product(sizes, study.targets, study.generators):
        axes = GENERATORS[name].axes
        epochs = study.epochs if "epochs" in axes else [None]
        epsilon = study.epsilon if "epsilon" in axes else [None]
        arms += [
            Arm(name, n, m, e, eps, target, defence)
            for e, eps, defence in product(epochs, epsilon, ("none", *study.defences))
        ]
    return arms
