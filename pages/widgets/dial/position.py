"""Where the dial stands in the atlas, and the arms that it shows there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from leaklab.execution.results import Result
from leaklab.generators import BASELINE, DEFAULT, describe_generator
from leaklab.report.arms import ORIGINAL_SIZES, ShownArm, arms_of
from leaklab.storage import precomputed_grid
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets.state import State

DEFAULT_EPOCHS = Study().epochs[0]


@dataclass(frozen=True)
class Dial:
    """`generators` are those beside real data, and `mapped` the one whose leak the map shows."""

    place: precomputed_grid.Place
    epochs: int
    generators: tuple[str, ...]
    mapped: str

    @classmethod
    def nearest(cls, page: State) -> "Dial":
        """What the atlas has that is closest to the page's choices."""
        if not precomputed_grid.places():
            raise InputError(
                f"The atlas is missing from '{precomputed_grid.folder()}'. Install LeakLab again."
            )
        asked = page.get_all("generators", default_generators())
        generators = tuple(name for name in offered_generators() if name in asked)
        start = cls(precomputed_grid.Place(**ORIGINAL_SIZES), DEFAULT_EPOCHS, generators, "")
        return start.moved({name: page.get(name) for name in start.position})

    def moved(self, words: dict[str, str]) -> "Dial":
        """The nearest place with a result."""
        n = _nearest(words["n"], counts(), self.place.n)
        m = _nearest(
            words["m"], [one.m for one in precomputed_grid.places() if one.n == n], self.place.m
        )
        place = precomputed_grid.Place(n, m)
        epochs = _nearest(
            words["epochs"], precomputed_grid.read(place.name).manifest.settings["epochs"]
        )
        choices = (*self.generators, BASELINE.name)
        mapped = words["map"] if words["map"] in choices else choices[0]
        return replace(self, place=place, epochs=epochs, mapped=mapped)

    @property
    def position(self) -> dict[str, str]:
        values = {"n": self.place.n, "m": self.place.m, "epochs": self.epochs, "map": self.mapped}
        return {name: str(value) for name, value in values.items()}

    @property
    def settings(self) -> dict[str, Any]:
        """Those of a study that would give the same panels."""
        epochs = {"epochs": self.epochs} if self.epoch_counts else {}
        return {**self.place._asdict(), **epochs, "generators": self.generators}

    @property
    def epoch_counts(self) -> list[int]:
        """None, unless a generator on show trains in epochs."""
        trained = any("epochs" in describe_generator(name).axes for name in self.generators)
        return list(self.result.manifest.settings["epochs"]) if trained else []

    @property
    def result(self) -> Result:
        return precomputed_grid.read(self.place.name)

    @property
    def arms(self) -> list[str]:
        shown = (BASELINE.name, *self.generators)
        return [self.arm(name, self.place).name for name in shown]

    def arm(self, generator: str, place: precomputed_grid.Place) -> ShownArm:
        return next(
            arm
            for arm in every_arm(place)
            if arm.generator == generator and arm.settings.get("epochs", self.epochs) == self.epochs
        )


@cache
def every_arm(place: precomputed_grid.Place) -> list[ShownArm]:
    return arms_of(precomputed_grid.read(place.name))


def counts() -> list[int]:
    """The values of N."""
    return sorted({place.n for place in precomputed_grid.places()})


def sizes() -> list[int]:
    """The values of M."""
    return sorted({place.m for place in precomputed_grid.places()})


@cache
def offered_generators() -> list[str]:
    """Those that every place has, but for real data."""
    lists = [
        precomputed_grid.read(place.name).manifest.settings["generators"]
        for place in precomputed_grid.places()
    ]
    return [name for name in lists[0][1:] if all(name in others for others in lists)]


def default_generators() -> list[str]:
    """The default study's, and any that can be trained for longer."""
    entries = map(describe_generator, offered_generators())
    return [one.name for one in entries if one is DEFAULT or "epochs" in one.axes]


def _nearest(word: str, values: Iterable[int], default: int = DEFAULT_EPOCHS) -> int:
    wanted = int(word) if word.isdecimal() and len(word) < 20 else default
    return min(values, key=lambda value: abs(math.log(value / max(wanted, 1))))
