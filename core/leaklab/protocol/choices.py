"""The choices that tell arms apart: their columns in the result files, and their wording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from leaklab.base.phrases import counted
from leaklab.generators import describe_generator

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
