"""Arms: each combination of a study's generators and settings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from leaklab.adversarial.defences import NO_DEFENCE
from leaklab.generators import BASELINE, GENERATORS, describe_generator
from leaklab.generators.base import Generator
from leaklab.models.targets import FOREST
from leaklab.study.settings import Study
from leaklab.utils.phrases import counted

ARM_COLUMNS = ["arm", "generator", "n", "m", "rows", "epochs", "epsilon", "target", "defence"]
"""Every frame of scores starts with these. A column for any further choice comes last."""


@dataclass(frozen=True)
class Choice:
    """`title` is for an axis, and `short` for a sentence or a legend."""

    name: str
    title: str
    short: str

    def worded(self, value: Any) -> str:
        """For example "N = 5,000", "20 epochs" or "leaf = 25"."""
        if self.name == "epochs":
            return counted(int(value), "epoch")
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        text = f"{value:,.12g}" if is_number else str(value)
        return f"{self.short} = {text}" if self.short else text


_CHOICES = [
    Choice("n", "N, the number of members", "N"),
    Choice("m", "M, the rows after repeating", "M"),
    Choice("epochs", "Epochs", "epochs"),
    Choice("epsilon", "Privacy budget ε", "ε"),
    Choice("target", "Target model", ""),
]


def describe_choice(name: str) -> Choice:
    """A generator's setting, such as `cart.leaf`, takes its title from where it is declared."""
    generator, _, setting = name.partition(".")
    declared = describe_generator(generator).settings.model_fields.get(setting)
    title = f"{declared.title} ({name})" if declared and declared.title else name
    return next((c for c in _CHOICES if c.name == name), Choice(name, title, setting or name))


def choice_columns(columns: Iterable[str]) -> list[str]:
    """Those of a frame's columns that hold a choice, other than the generator and the defence."""
    known = {choice.name for choice in _CHOICES}
    return [name for name in columns if name in known or "." in name]


SHARED = ("n", "m", "target")
"""The choices that an arm shares with its baseline."""
_UNSPOKEN = {"target": FOREST.name, "defence": NO_DEFENCE}


class Arm(Mapping[str, Any]):
    """A set of named choices: always `generator`, `n`, `m`, `target` and `defence`.

    A generator's axes, such as `epochs`, and its swept settings, such as `cart.leaf`, are further
    ones. Each choice is a column of the result files.
    """

    def __init__(self, generator: str, n: int, m: int, **choices: Any) -> None:
        last = {name: choices.pop(name, default) for name, default in _UNSPOKEN.items()}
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
        spoken = [
            f"{choice}={as_word(value)}"
            for choice, value in self._choices.items()
            if choice != "generator" and (choice, value) not in _UNSPOKEN.items()
        ]
        return " ".join([self["generator"], *spoken])

    @property
    def baseline(self) -> "Arm":
        """The undefended real data, with the same people, repeats and target."""
        return Arm(BASELINE.name, **{choice: self[choice] for choice in SHARED})

    @property
    def own_settings(self) -> dict[str, Any]:
        """Its generator's swept settings, by their own names."""
        prefix = f"{self['generator']}."
        return {c.removeprefix(prefix): v for c, v in self.items() if c.startswith(prefix)}

    def replace(self, **changes: Any) -> "Arm":
        return Arm(**{**self, **changes})


def as_word(value: Any) -> str:
    """A choice as it stands in an arm's name, which holds no comma."""
    if isinstance(value, list | tuple):
        return "x".join(map(as_word, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def expand(study: Study, sizes: list[tuple[int, int]]) -> list[Arm]:
    """Every arm, for each (N, M) in `sizes`. A generator only multiplies by the axes it takes."""
    arms = []
    for (n, m), target, name in product(sizes, study.targets, study.generators):
        axes = {axis: getattr(study, axis) for axis in GENERATORS[name].axes}
        axes |= {f"{name}.{key}": values for key, values in study.swept_settings(name).items()}
        axes["defence"] = (NO_DEFENCE, *study.defences)
        arms += [
            Arm(name, n, m, target=target, **dict(zip(axes, values, strict=True)))
            for values in product(*axes.values())
        ]
    return arms
