"""Where the dial stands in the atlas, and the arms that it shows there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from leaklab.base.errors import InputError
from leaklab.figures.arms import ORIGINAL_SIZES, ShownArm, arms_of
from leaklab.generators import BASELINE, USUAL, describe_generator
from leaklab.runs.results import Result
from leaklab.store import atlas
from leaklab.study import Study
from pages.widgets.state import State

USUAL_EPOCHS = Study().epochs[0]


@dataclass(frozen=True)
class Dial:
    """`generators` are those beside real data, and `mapped` the one whose leak the map shows."""

    place: atlas.Place
    epochs: int
    generators: tuple[str, ...]
    mapped: str

    @classmethod
    def nearest(cls, page: State) -> "Dial":
        """What the atlas has that is closest to the page's choices."""
        if not atlas.places():
            raise InputError(
                f"The atlas is missing from '{atlas.atlas_dir()}'. Install LeakLab again."
            )
        asked = page.get_all("generators", usual_generators())
        generators = tuple(name for name in offered_generators() if name in asked)
        start = cls(atlas.Place(**ORIGINAL_SIZES), USUAL_EPOCHS, generators, "")
        return start.moved({name: page.get(name) for name in start.position})

    def moved(self, words: dict[str, str]) -> "Dial":
        """The nearest place with a result."""
        n = _nearest(words["n"], counts(), self.place.n)
        m = _nearest(words["m"], [one.m for one in atlas.places() if one.n == n], self.place.m)
        place = atlas.Place(n, m)
        epochs = _nearest(words["epochs"], atlas.read(place.name).manifest.settings["epochs"])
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
        return atlas.read(self.place.name)

    @property
    def arms(self) -> list[str]:
        shown = (BASELINE.name, *self.generators)
        return [self.arm(name, self.place).name for name in shown]

    def arm(self, generator: str, place: atlas.Place) -> ShownArm:
        return next(
            arm
            for arm in every_arm(place)
            if arm.generator == generator and arm.settings.get("epochs", self.epochs) == self.epochs
        )


@cache
def every_arm(place: atlas.Place) -> list[ShownArm]:
    return arms_of(atlas.read(place.name))


def counts() -> list[int]:
    """The values of N."""
    return sorted({place.n for place in atlas.places()})


def sizes() -> list[int]:
    """The values of M."""
    return sorted({place.m for place in atlas.places()})


@cache
def offered_generators() -> list[str]:
    """Those that every place has, but for real data."""
    lists = [atlas.read(place.name).manifest.settings["generators"] for place in atlas.places()]
    return [name for name in lists[0][1:] if all(name in others for others in lists)]


def usual_generators() -> list[str]:
    """The default study's, and any that can be trained for longer."""
    entries = map(describe_generator, offered_generators())
    return [one.name for one in entries if one is USUAL or "epochs" in one.axes]


def _nearest(word: str, values: Iterable[int], usual: int = USUAL_EPOCHS) -> int:
    wanted = int(word) if word.isdecimal() and len(word) < 20 else usual
    return min(values, key=lambda value: abs(math.log(value / max(wanted, 1))))
