"""The settings of an adversarial release and of a wiretap code."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from leaklab.utils.messages import raise_if_errors
from leaklab.utils.settings import Settings, Several

Source = Literal["digits", "gaussian", "pair"]
Sees = Literal["useful", "both"]
Wiring = Literal["bottleneck", "free", "discrete"]
Loss = Literal["cross-entropy", "equalise"]
Weight = Annotated[float, Field(ge=0, le=10_000)]
Decibels = Annotated[float, Field(ge=-30, le=40)]

VERSIONS = {"training step": 2}
"""The version of each step. Raise it when a change alters scores, to mark old results outdated."""
MAX_POINTS = 20
_DIGIT_CURVE = (10.0, 20.0, 30.0), (0.14, 0.19)
"""The default weights and distortion budgets for the digits.

Weights alone leave a gap in the middle of the trade-off curve, which the budgets fill.
"""
_STEPS = {"digits": 1000, "gaussian": 600, "pair": 600}
_BUDGET_SHARES = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85)
"""The other sources' default budgets, as shares of the distortion at which nothing leaks."""
_ONLY_FOR = {
    "digits": "digits",
    "wiring": "digits",
    "loss": "digits",
    "correlation": "gaussian",
    "symbols": "pair",
    "mismatch": "pair",
}


class Goal(NamedTuple):
    """What one PPAN mechanism is trained for. With a `budget`, `weight` is only where it starts."""

    wiring: Wiring
    sees: Sees
    weight: float = 0.0
    budget: float | None = None


class TrainingSettings(Settings):
    """The training settings that `Release` and `Wiretap` share."""

    name: str = Field(default="", max_length=200, title="Name")
    digits: str = Field(
        default="shipped",
        min_length=1,
        title="Digits",
        description="The images to use: 'shipped' for the 5,000 that come with LeakLab, 'openml' "
        "to download the full MNIST, or a folder with MNIST's four IDX files.",
    )
    adversary_steps: int = Field(
        default=3,
        ge=1,
        le=50,
        title="Adversary steps",
        description="The adversary's training steps for each step of the mechanism or code. With "
        "too few, the adversary is easily fooled and nothing is really hidden.",
    )
    fresh_steps: int = Field(
        default=500,
        ge=10,
        le=100_000,
        title="Fresh adversary steps",
        description="Training steps of the fresh adversaries that measure the leakage. The small "
        "networks take three times as many. Too few will understate it.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, title="Seed", description="Fixes every random choice."
    )


class Release(TrainingSettings):
    """Settings for an adversarial release, which trains a mechanism for each weight or budget."""

    source: Source = Field(default="digits", title="Source")
    sees: Several[Sees] = Field(
        default=(),
        title="The mechanism sees",
        description="The mechanism's input: 'useful' for the useful data alone, 'both' for the "
        "secret as well. By default 'useful' for digits, and each in turn otherwise.",
    )
    weights: Several[Weight] = Field(
        default=(),
        max_length=MAX_POINTS,
        title="Distortion weights",
        description="The nats of leakage that one unit of distortion is worth. A higher weight "
        "gives a more faithful release that leaks more.",
    )
    budgets: Several[Annotated[float, Field(gt=0, le=1)]] = Field(
        default=(),
        max_length=MAX_POINTS,
        title="Distortion budgets",
        description="The most distortion allowed. The mechanism leaks as little as it can "
        "within it.",
    )
    steps: int | None = Field(
        default=None,
        ge=10,
        le=1_000_000,
        title="Steps",
        description="Training steps of the mechanism.",
    )
    wiring: Several[Wiring] = Field(
        default=("bottleneck",),
        min_length=1,
        title="Wiring",
        description="The mechanism's network, one curve for each. 'free' is the paper's, and "
        "mostly learns to fool its own adversary. 'bottleneck' passes the image through a noisy "
        "code, and 'discrete' chooses one of 40 learned images or the true one.",
    )
    loss: Loss = Field(
        default="cross-entropy",
        title="Privacy loss",
        description="Raise the adversary's cross-entropy, or equalise its output towards the "
        "uniform distribution.",
    )
    correlation: float = Field(
        default=0.85,
        ge=-0.99,
        le=0.99,
        title="Correlation",
        description="The correlation between the useful value and the secret.",
    )
    symbols: int = Field(
        default=10,
        ge=2,
        le=50,
        title="Symbols",
        description="How many different values the useful symbol and the secret can each take.",
    )
    mismatch: float = Field(
        default=0.4,
        ge=0,
        lt=1,
        title="Mismatch",
        description="The probability that the secret differs from the useful symbol.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        problems = [
            f"{name}: applies only to the source '{source}'."
            for name, source in _ONLY_FOR.items()
            if source != self.source and getattr(self, name) != Release.model_fields[name].default
        ]
        if self.source == "pair" and self.mismatch >= 1 - 1 / self.symbols:
            problems.append(
                f"mismatch: must be below {1 - 1 / self.symbols:.3g} with {self.symbols} symbols, "
                "where the secret becomes independent of the useful symbol."
            )
        raise_if_errors(problems)
        return self

    @property
    def training_steps(self) -> int:
        return self.steps or _STEPS[self.source]

    @property
    def views(self) -> tuple[Sees, ...]:
        """`sees`, with the source's default filled in."""
        default: tuple[Sees, ...] = ("useful",) if self.source == "digits" else ("useful", "both")
        return tuple(dict.fromkeys(self.sees)) or default

    def goals(self, wiring: Wiring, sees: Sees) -> list[Goal]:
        """The points of one curve: one for each weight, and one for each budget."""
        weights, budgets = self.weights, self.budgets
        if not weights and not budgets:
            if self.source == "digits":
                weights, budgets = _DIGIT_CURVE
            else:
                private = max(self.private_distortion(sees), 0.01)
                budgets = tuple(float(f"{share * private:.2g}") for share in _BUDGET_SHARES)
        return [
            *(Goal(wiring, sees, weight=weight) for weight in sorted(set(weights))),
            *(Goal(wiring, sees, budget=budget) for budget in sorted(set(budgets))),
        ]

    def private_distortion(self, sees: Sees) -> float:
        """The least distortion that allows zero leakage, for the "gaussian" or "pair" source."""
        if self.source == "gaussian":
            return self.correlation**2 if sees == "both" else 1.0
        return 1 - 1 / self.symbols - (self.mismatch if sees == "both" else 0)


class Wiretap(TrainingSettings):
    """Settings for a wiretap experiment, which trains one code for each loss and privacy weight."""

    bob_snr_db: Decibels = Field(
        default=10,
        title="Bob's SNR (dB)",
        description="The signal-to-noise ratio of Bob's channel.",
    )
    eve_snr_db: Decibels = Field(
        default=5, title="Eve's SNR (dB)", description="The signal-to-noise ratio of Eve's channel."
    )
    uses: int = Field(
        default=32,
        ge=2,
        le=784,
        title="Channel uses",
        description="The symbols sent for each image.",
    )
    weights: Several[Weight] = Field(
        default=(0, 0.01, 0.03, 0.2),
        min_length=1,
        max_length=MAX_POINTS,
        title="Privacy weights",
        description="The weight of the privacy loss beside Bob's mean squared error. With 0, "
        "the code ignores Eve.",
    )
    losses: Several[Loss] = Field(
        default=("cross-entropy", "equalise"),
        min_length=1,
        title="Privacy losses",
        description="Raise Eve's cross-entropy, or equalise her output towards the uniform "
        "distribution.",
    )
    steps: int = Field(
        default=1500, ge=10, le=1_000_000, title="Steps", description="Training steps of the code."
    )
