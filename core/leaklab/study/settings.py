"""A study's settings: one frozen, validated, serialisable value.

The registries load pandas and SciPy, so they are imported only when a value is checked. That lets
the command line make its flags from these classes, and refuse a mistyped one, at once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from leaklab.data.spec import DataSpec
from leaklab.utils.messages import InputError, raise_if_errors, unknown
from leaklab.utils.settings import Registry, Settings, Several, swept, without_defaults

MIN_MEMBERS = 10
MAX_ROWS = 5_000_000
MAX_EPOCHS = 10_000
MAX_SEEDS = 50
DEFAULT_ATTACKS = ("mia", "aia", "linkage")
"""The original study's two attacks, and a cheap attack on the synthetic table.

Stored settings may rely on this default, so changing it needs a new `FORMAT_VERSION`.
"""
Seed = Annotated[int, Field(ge=0, lt=2**63)]


def registries() -> dict[str, Registry[Any]]:
    """For each setting that takes names, such as `generators`, the registry of valid names."""
    from leaklab.adversarial.defences import DEFENCES
    from leaklab.plug_ins import REGISTRIES

    generators, targets, attacks = REGISTRIES
    chosen = {"generators": generators, "reference_generator": generators, "attacks": attacks}
    return chosen | {"targets": targets, "defences": DEFENCES}


class EvaluationConfig(DataSpec):
    """The settings that a `Study` and an `Audit` share."""

    name: str = Field(
        default="", max_length=200, title="Name", description="What to call the result."
    )
    attacks: Several[str] = Field(
        default=DEFAULT_ATTACKS,
        title="Attacks",
        description="The attacks to run. Each tries to learn something about the people in the "
        "data.",
    )
    targets: Several[str] = Field(
        default=("forest",),
        title="Target model",
        description="The model that is trained on each synthetic table, and then attacked.",
    )
    forest: Literal["leaklab", "scikit-learn"] = Field(
        default="leaklab",
        title="Forest's implementation",
        description="Which code grows the random forest. Both give the same kind of model. "
        "LeakLab's is quicker, and scikit-learn's exactly reproduces studies that used it.",
    )
    sensitive_as_input: bool = Field(
        default=False,
        title="Attribute as an input",
        description="Give the target model the sensitive attribute as an input. The original "
        "study does not.",
    )
    mia_model: Literal["threshold", "forest"] = Field(
        default="threshold",
        title="Loss attack's model",
        description="How the attack turns a person's loss into a guess: with a threshold or a "
        "forest.",
    )
    references: int = Field(
        default=8,
        ge=2,
        le=64,
        title="Reference models",
        description="How many reference models to train in each fold. They learn from other "
        "people, and some attacks compare the target model with them.",
    )
    options: dict[str, dict[str, Any]] = Field(
        default_factory=dict,
        title="Generator, target and attack settings",
        description="The settings of individual generators, targets and attacks, each under its "
        "name. If a setting is given a list of values, a study runs every one.",
    )

    @model_validator(mode="before")
    @classmethod
    def _find_plug_ins(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Load the plug-ins that the settings name.

        Where the default is every attack, as in an audit, the user's own attacks are added to it.
        """
        from leaklab.attacks import ATTACKS
        from leaklab.plug_ins import loading

        loading.find(entries_named(values))
        default = cls.model_fields["attacks"].default
        plug_ins = [name for name, attack in ATTACKS.items() if attack.plug_in]
        if plug_ins and ATTACKS.keys() <= {*default, *plug_ins}:
            return {"attacks": (*default, *plug_ins), **values}
        return values

    @field_validator("options")
    @classmethod
    def _changed_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Validate `options`, and keep only the values that differ from their defaults."""
        from leaklab.plug_ins import all_entries

        entries, problems, changed = all_entries(), [], {}
        for name in sorted(options):
            if name not in entries:
                problems.append(unknown("generator, target or attack", name, entries))
                continue
            try:
                changed[name] = without_defaults(entries[name].settings, options[name])
            except InputError as error:
                problems += [f"{name}: {problem}" for problem in error.problems]
        raise_if_errors(problems)
        return {name: values for name, values in changed.items() if values}

    def swept_settings(self, name: str) -> dict[str, list[Any]]:
        """The settings of the named generator, target or attack that were given several values."""
        from leaklab.plug_ins import all_entries

        options = self.options.get(name)
        return swept(all_entries()[name].settings, options) if options else {}

    @field_validator("attacks", "targets")
    @classmethod
    def _each_once(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(values))

    @model_validator(mode="after")
    def _check(self) -> Self:
        raise_if_errors(self._problems())
        return self

    def _problems(self) -> Iterator[str]:
        """Yield a message for each thing that is wrong. Subclasses add their own checks."""
        known = registries()
        yield from known["attacks"].problems(self.attacks)
        yield from known["targets"].problems(self.targets)
        if not self.targets:
            yield f"Choose at least one target: {', '.join(known['targets'])}."


class _Seeds(Settings):
    """Validates `Study.seed`, which may be one seed or several."""

    seed: Several[Seed] = Field(min_length=1, max_length=MAX_SEEDS)


class Study(EvaluationConfig):
    """A study's settings. Every combination of the listed values is run, on the same five folds.

    Each field's description says what it is. Bad values raise one `InputError` that lists them.

    Example:
        Study(n=[500, 5000], generators=["cart", "dp"], options={"cart": {"leaf": 25}})
    """

    n: Several[int] = Field(
        default=(),
        title="N, distinct people",
        description="How many real people the generator learns from: the members. Fewer people, "
        "repeated more often, are easier to memorise.",
    )
    m: Several[int] = Field(
        default=(),
        title="M, rows after repetition",
        description="The members are repeated floor(M / N) times before the generator sees them.",
    )
    generators: Several[str] = Field(
        default=("identity", "cart"),
        title="Generators",
        description="The generators that make the synthetic tables. Real data is always included, "
        "as the baseline.",
    )
    epochs: Several[int] = Field(
        default=(20,),
        title="Epochs",
        description="How many passes a neural generator makes over the repeated table. The "
        "original study uses 300.",
    )
    epsilon: Several[float] = Field(
        default=(1.0,),
        title="Privacy budget ε",
        description="The privacy budget of the differentially private generators. A smaller value "
        "is more private.",
    )
    defences: Several[str] = Field(
        default=(),
        title="Defences",
        description="Pass the target model's probabilities through a mechanism that hides the "
        "sensitive attribute. Defended models appear beside the undefended ones.",
    )
    control_output: bool = Field(
        default=False,
        title="Overfitting control on the output too",
        description="Draw N rows of each generator's output and repeat them before the target "
        "model learns from it, as is done with the real rows. This is another way to interpret the "
        "original study's overfitting control (OVR CTRL).",
    )
    members: Literal["drawn", "training"] = Field(
        default="drawn",
        title="Who counts as a member",
        description="Count as members only the N people who were drawn, or everyone in the "
        "training part.",
    )
    reference_generator: str | None = Field(
        default=None,
        title="Generator for reference models",
        description="The generator that makes the reference models' training data. By default it "
        "is the generator under attack, or cart if that one is slow.",
    )
    seed: int | tuple[int, ...] = Field(
        default=0,
        title="Seed",
        description="The seed for every random choice. With several seeds, the study is repeated "
        "and the results are pooled.",
    )

    @field_validator("n", "m", "epochs", "epsilon")
    @classmethod
    def _ascending(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(sorted(set(values)))

    @field_validator("seed", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> int | tuple[int, ...]:
        seeds = tuple(sorted(set(_Seeds(seed=value).seed)))
        return seeds if len(seeds) > 1 else seeds[0]

    @field_validator("generators")
    @classmethod
    def _baseline_first(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from leaklab.generators import BASELINE

        return tuple(dict.fromkeys((BASELINE.name, *names)))

    @field_validator("defences")
    @classmethod
    def _real_defences(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from leaklab.adversarial.defences import NO_DEFENCE

        return tuple(dict.fromkeys(name for name in names if name != NO_DEFENCE))

    @property
    def seeds(self) -> tuple[int, ...]:
        return self.seed if isinstance(self.seed, tuple) else (self.seed,)

    def _problems(self) -> Iterator[str]:
        from leaklab.adversarial.defences import DEFENCES, NO_DEFENCE
        from leaklab.generators import BASELINE, GENERATORS
        from leaklab.generators.base import GENERATOR_AXES

        yield from super()._problems()
        yield from GENERATORS.problems(
            [*self.generators, *filter(None, [self.reference_generator])]
        )
        for name in self.defences:
            if name not in DEFENCES:
                yield unknown("defence", name, [NO_DEFENCE, *DEFENCES])
        yield from _outside("N", self.n, MIN_MEMBERS, MAX_ROWS)
        yield from _outside("M", self.m, MIN_MEMBERS, MAX_ROWS)
        yield from _outside("Epochs", self.epochs, 1, MAX_EPOCHS)
        yield from _outside("Epsilon", self.epsilon, 0.001, 1000)
        if self.n and self.m and MIN_MEMBERS <= self.m[0] < self.n[-1] <= MAX_ROWS:
            yield (
                f"M = {self.m[0]:,} is below N = {self.n[-1]:,}. Every member appears at least "
                f"once, so M must be between N and {MAX_ROWS:,}."
            )
        for axis in GENERATOR_AXES:
            if not getattr(self, axis):
                yield f"Give at least one value for {axis}."
        reference = GENERATORS.get(self.reference_generator or "")
        if reference and reference.needs_others:
            yield (
                f"Reference models cannot use {reference.name}. Use {BASELINE.name}, which gives "
                "the same rows."
            )


def entries_named(settings: Mapping[str, Any]) -> list[str]:
    """The names of the generators, targets and attacks in `settings`, which need not be valid."""
    keys = "generators", "reference_generator", "targets", "attacks", "options"
    parts = [settings.get(key) for key in keys]
    lists = [
        part if isinstance(part, Iterable) and not isinstance(part, str) else [part]
        for part in parts
    ]
    return [name for names in lists for name in names if isinstance(name, str)]


def _outside(what: str, values: Sequence[float], low: float, high: float) -> Iterator[str]:
    wrong = (value for value in values if not low <= value <= high)
    return (f"{what} must be between {low:,} and {high:,} (got {value:,})." for value in wrong)
