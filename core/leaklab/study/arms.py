"""The arms of a study. An arm is one generator with one value of each setting."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from leaklab.adversarial.defences import NO_DEFENCE
from leaklab.data.schema import Schema
from leaklab.generators import BASELINE, GENERATORS, describe_generator
from leaklab.generators.base import Generator, GeneratorUse
from leaklab.models.targets import FOREST
from leaklab.plug_ins import entry_named
from leaklab.study.settings import EvaluationConfig, Study
from leaklab.utils.messages import InputError, counted
from leaklab.utils.settings import Entry, Settings, check_count

ARM_COLUMNS = ["arm", "generator", "n", "m", "rows", "epochs", "epsilon", "target", "defence"]
"""The first columns of every frame of scores. Columns for any other swept settings come last."""
_SHARED = ("n", "m", "target")
_LEFT_OUT_OF_NAMES = {"target": FOREST.name, "defence": NO_DEFENCE}


@dataclass(frozen=True)
class Choice:
    """A setting in which arms can differ. `title` is for an axis, and `short` for a legend."""

    name: str
    title: str
    short: str

    def worded(self, value: Any) -> str:
        """Format a value of this setting, such as "N = 5,000", "20 epochs" or "leaf = 25"."""
        if self.name == "epochs":
            return counted(int(value), "epoch")
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        text = f"{value:,.12g}" if is_number else str(value)
        return f"{self.short} = {text}" if self.short else text


_CHOICES = {
    "n": Choice("n", "N, the number of members", "N"),
    "m": Choice("m", "M, the rows after repeating", "M"),
    "epochs": Choice("epochs", "Epochs", "epochs"),
    "epsilon": Choice("epsilon", "Privacy budget ε", "ε"),
    "target": Choice("target", "Target model", ""),
}


def describe_choice(name: str) -> Choice:
    """The axis and legend titles of a setting. One like `cart.leaf` uses its field's title."""
    owner, _, setting = name.partition(".")
    declared = entry.settings.model_fields.get(setting) if (entry := entry_named(owner)) else None
    title = f"{declared.title} ({name})" if declared and declared.title else name
    return _CHOICES.get(name, Choice(name, title, setting or name))


def choice_columns(columns: Iterable[str]) -> list[str]:
    """The columns that hold a setting in which arms can differ, except generator and defence."""
    return [name for name in columns if name in _CHOICES or "." in name]


def shared_choices(choices: Iterable[str], generators: Collection[str]) -> list[str]:
    """The choices shared with the baseline: N, M, and the target's and attacks' settings."""
    return [c for c in choices if c in _SHARED or ("." in c and c.split(".")[0] not in generators)]


class Arm(Mapping[str, Any]):
    """One generator with one value of each setting, as a mapping from setting name to value.

    It always has `generator`, `n`, `m`, `target` and `defence`. It also has the study-wide settings
    that the generator takes, such as `epochs`, and any swept settings, such as `cart.leaf`. Each
    key is a column of the result files.
    """

    def __init__(self, generator: str, n: int, m: int, **choices: Any) -> None:
        last = {name: choices.pop(name, default) for name, default in _LEFT_OUT_OF_NAMES.items()}
        self._choices = {"generator": generator, "n": n, "m": m, **choices, **last}

    def __getitem__(self, choice: str) -> Any:
        return self._choices[choice]

    def __iter__(self) -> Iterator[str]:
        return iter(self._choices)

    def __len__(self) -> int:
        return len(self._choices)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def generator(self) -> Generator:
        return describe_generator(self["generator"])

    @property
    def repeats(self) -> int:
        return int(self["m"] // self["n"])

    @property
    def defended(self) -> bool:
        return bool(self["defence"] != NO_DEFENCE)

    @property
    def name(self) -> str:
        parts = [
            f"{choice}={as_word(value)}"
            for choice, value in self._choices.items()
            if choice != "generator" and (choice, value) not in _LEFT_OUT_OF_NAMES.items()
        ]
        return " ".join([self["generator"], *parts])

    @property
    def baseline(self) -> "Arm":
        """The arm to compare with: real data, no defence, and the same N, M and target."""
        shared = shared_choices(self, [self["generator"]])
        return Arm(BASELINE.name, **{choice: self[choice] for choice in shared})

    def generator_use(self, schema: Schema, settings: Settings) -> GeneratorUse:
        return GeneratorUse(schema, settings, self["n"], self.repeats, self.get("epsilon"))

    def settings_of(self, entry: Entry, config: EvaluationConfig) -> Settings:
        """The settings of a generator, a target or an attack in this arm.

        A swept setting that is not among the arm's choices takes its first value.
        """
        values = dict(config.options.get(entry.name, {}))
        for key, swept in config.swept_settings(entry.name).items():
            chosen = as_word(self.get(f"{entry.name}.{key}", swept[0]))
            values[key] = next(value for value in swept if as_word(value) == chosen)
        return entry.settings(**values)


def as_word(value: Any) -> str:
    """Write a setting's value as it appears in an arm's name. A list is joined with "x"."""
    if isinstance(value, list | tuple):
        return "x".join(map(as_word, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def expand(study: Study, sizes: list[tuple[int, int]]) -> list[Arm]:
    """Every arm of the study, for each (N, M) in `sizes`.

    A generator gets an arm for each value of `epochs` or `epsilon` only if it takes that setting.
    """
    grids: list[dict[str, Any]] = []
    for (n, m), target, name in product(sizes, study.targets, study.generators):
        grid: dict[str, Any] = {"generator": [name], "n": [n], "m": [m], "target": [target]}
        grid |= {axis: getattr(study, axis) for axis in GENERATORS[name].axes}
        for owner in (name, target, *study.attacks):
            for key, values in study.swept_settings(owner).items():
                grid[f"{owner}.{key}"] = _as_choices(f"{owner}.{key}", values)
        grids.append(grid | {"defence": (NO_DEFENCE, *study.defences)})
    check_count(len(study.seeds) * sum(math.prod(map(len, grid.values())) for grid in grids))
    return [
        Arm(**dict(zip(grid, values, strict=True)))
        for grid in grids
        for values in product(*grid.values())
    ]


def _as_choices(name: str, values: list[Any]) -> list[Any]:
    """Convert swept values for a result's column: numbers stay, and a mixed list becomes text."""
    words = list(map(as_word, values))
    if len(set(words)) < len(words):
        raise InputError(f"Two values of {name} look the same as text. Put them in two studies.")
    return values if all(isinstance(value, int | float) for value in values) else words
