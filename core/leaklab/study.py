"""A study's settings: one frozen, validated, serialisable value."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from leaklab.attacks import ATTACKS
from leaklab.base.errors import InputError, refuse, unknown
from leaklab.base.settings import Settings, Several
from leaklab.data.spec import DataSpec
from leaklab.generators import GENERATORS
from leaklab.models.targets import TARGETS
from leaklab.release.defences import DEFENCES

FEWEST_MEMBERS = 10
MOST_ROWS = 5_000_000
MOST_EPOCHS = 10_000
MOST_ARMS = 400
_Count = Annotated[int, Field(ge=-(2**62), le=2**62)]


class Attacked(DataSpec):
    """The settings that a `Study` and an `Audit` share."""

    name: str = Field(default="", max_length=200, title="Name")
    attacks: Several[str] = Field(default=("mia", "aia"), title="Attacks")
    targets: Several[str] = Field(
        default=("forest",),
        title="Target model",
        description="The classifier trained on each output.",
    )
    sensitive_as_input: bool = Field(
        default=False,
        title="Attribute as an input",
        description="Let the target read the sensitive attribute. The original does not.",
    )
    mia_model: Literal["threshold", "forest"] = Field(
        default="threshold",
        title="Loss attack's model",
        description="What turns a loss into a guess.",
    )
    references: int = Field(
        default=8,
        ge=2,
        le=64,
        title="Reference models",
        description="For each fold of LiRA and RMIA.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63, title="Seed")

    @field_validator("attacks", "targets")
    @classmethod
    def _each_once(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(values))

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse(self._problems())
        return self

    def _problems(self) -> Iterator[str]:
        yield from _unknown("attack", self.attacks, ATTACKS)
        yield from _unknown("target", self.targets, TARGETS)
        if not self.targets:
            yield f"Choose at least one target: {', '.join(TARGETS)}."


class Study(Attacked):
    """What to compare. Lists multiply: each combination is an arm. See docs/commands.md."""

    n: Several[_Count] = Field(
        default=(),
        title="N, distinct people",
        description="How many real people the generator learns from: the members. Fewer people, "
        "repeated more often, are easier to memorise.",
    )
    m: Several[_Count] = Field(
        default=(),
        title="M, rows after repetition",
        description="The members are repeated floor(M / N) times before the generator sees them.",
    )
    generators: Several[str] = Field(
        default=("identity", "cart"),
        title="Generators",
        description="What makes the synthetic rows. Real data (identity) is always the baseline.",
    )
    epochs: Several[_Count] = Field(
        default=(20,),
        title="Epochs",
        description="Passes over the repeated table, for the neural generators. The original "
        "study's setting is 300.",
    )
    epsilon: Several[float] = Field(
        default=(1.0,), title="Privacy budget ε", description="For dp. Smaller is more private."
    )
    defences: Several[str] = Field(
        default=(),
        title="Defences",
        description="Pass the target's probabilities through a mechanism that hides the "
        "attribute. Defended arms appear beside the undefended ones.",
    )
    options: dict[str, dict[str, Any]] = Field(default_factory=dict, title="Generator settings")
    members: Literal["drawn", "training"] = Field(
        default="drawn",
        title="Who counts as a member",
        description="The N people drawn, or the whole training part.",
    )
    reference_generator: str | None = Field(
        default=None,
        title="References' generator",
        description="By default the study's own generator, or cart in place of a slow one.",
    )

    @field_validator("n", "m", "epochs", "epsilon")
    @classmethod
    def _ascending(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(sorted(set(values)))

    @field_validator("generators")
    @classmethod
    def _baseline_first(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(("identity", *names)))

    @field_validator("defences")
    @classmethod
    def _real_defences(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name in names if name != "none"))

    @field_validator("options")
    @classmethod
    def _changed_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Only what differs from a generator's defaults is kept."""
        problems, changed = list(_unknown("generator", list(options), GENERATORS)), {}
        for name in sorted(options.keys() & GENERATORS.keys()):
            try:
                settings = GENERATORS[name].settings(**options[name])
                changed[name] = settings.model_dump(mode="json", exclude_defaults=True)
            except InputError as error:
                problems += [f"{name}: {problem}" for problem in error.problems]
        refuse(problems)
        return {name: values for name, values in changed.items() if values}

    def generator_settings(self, generator: str) -> Settings:
        return GENERATORS[generator].settings(**self.options.get(generator, {}))

    def _problems(self) -> Iterator[str]:
        yield from super()._problems()
        named = [*self.generators, *filter(None, [self.reference_generator])]
        yield from _unknown("generator", named, GENERATORS)
        yield from _unknown("defence", self.defences, ["none", *DEFENCES])
        yield from _outside("N", self.n, FEWEST_MEMBERS, MOST_ROWS)
        yield from _outside("M", self.m, FEWEST_MEMBERS, MOST_ROWS)
        yield from _outside("Epochs", self.epochs, 1, MOST_EPOCHS)
        yield from _outside("Epsilon", self.epsilon, 0.001, 1000)
        if self.n and self.m and FEWEST_MEMBERS <= self.m[0] < self.n[-1]:
            yield (
                f"M = {self.m[0]:,} is below N = {self.n[-1]:,}. Every member appears at least "
                f"once, so M must be between N and {MOST_ROWS:,}."
            )
        for axis in ("epochs", "epsilon"):
            if not getattr(self, axis):
                yield f"Give at least one value for {axis}."
        if self.reference_generator == "disjoint":
            yield "Reference models cannot use disjoint. Use identity, which gives the same rows."


def _unknown(what: str, names: Sequence[str], known: Collection[str]) -> Iterator[str]:
    return (unknown(what, name, known) for name in names if name not in known)


def _outside(what: str, values: Sequence[float], low: float, high: float) -> Iterator[str]:
    wrong = (value for value in values if not low <= value <= high)
    return (f"{what} must be between {low:,} and {high:,} (got {value:,})." for value in wrong)
