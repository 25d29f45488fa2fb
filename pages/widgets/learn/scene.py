"""The Learn page's twenty example people: their attack scores, and the HTML that shows them."""

from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.models.targets import FOREST
from leaklab.report.arms import ShownArm, arms_of
from leaklab.report.frames import rows_of
from leaklab.report.measures import membership_metric
from leaklab.report.words import number
from leaklab.storage import precomputed_grid
from pages.widgets import live_slider, strips

CUTS = {cut: f"{cut}%" for cut in range(0, 101, 2)}
"""The attack thresholds that the slider offers, in per cent, with their labels."""
_SCALE = strips.Scale(-0.02, 1.02, percent=True)
_OUTCOMES = {
    (True, True): "caught",
    (True, False): "missed",
    (False, True): "accused",
    (False, False): "cleared",
}


class Person(NamedTuple):
    letter: str
    about: str
    label: str
    member: bool


def lesson() -> Result:
    return precomputed_grid.read(precomputed_grid.LESSON)


@cache
def people() -> list[Person]:
    return [
        Person(letter, f"{row.SEX}, {row.AGEP}. {row.MAR}. {row.SCHL}", row.employed, row.member)
        for letter, row in zip(
            ascii_uppercase, lesson().frames["people"].itertuples(), strict=False
        )
    ]


@cache
def arms() -> dict[tuple[str, int, str], ShownArm]:
    """The lesson's results for each combination of generator, repeats and target model."""
    return {
        (arm.generator, arm.settings["m"] // arm.settings["n"], arm.settings["target"]): arm
        for arm in arms_of(lesson())
    }


def repeats() -> dict[int, str]:
    counts = sorted({count for _, count, _ in arms()})
    return {count: "once" if count == 1 else f"{count} times" for count in counts}


@dataclass(frozen=True)
class Scene:
    """One scene of the lesson: a forest trained on a generator's rows, and an attack on it."""

    generator: str
    repeats: int
    attack: str

    @property
    def arm(self) -> ShownArm:
        return arms()[self.generator, self.repeats, FOREST.name]

    @property
    def metric(self) -> str:
        return membership_metric(lesson(), self.attack)

    @property
    def score(self) -> str:
        """The attack's mean score as text, over all the people tested and not just the twenty."""
        return number(self.arm.mean(self.metric))

    @cached_property
    def suspicions(self) -> list[float]:
        """How strongly the attack suspects each person of being a member, from 0 to 1.

        For the loss attack, this is the probability that the model gave to the true label.
        """
        rows = rows_of(lesson(), "suspicions", arm=self.arm.name, attack=self.attack)
        values = rows["rank"] if ATTACKS[self.attack].combines else np.exp(rows["score"])
        return list(values.round(4))

    def said_member(self, cut: int) -> list[bool]:
        return [value >= cut / 100 for value in self.suspicions]

    def right(self, cut: int) -> int:
        pairs = zip(people(), self.said_member(cut), strict=True)
        return sum(person.member == said for person, said in pairs)

    def lanes(self, cut: int) -> str:
        """HTML with a row for each person, members first, showing their score and the threshold."""
        seen = list(zip(people(), self.suspicions, self.said_member(cut), strict=True))
        groups = [
            f'<div class="lab-group{" members" if side else ""}"><b>{title}</b>'
            f"{''.join(_lane(*one) for one in seen if one[0].member == side)}</div>"
            for side, title in ((True, "Members"), (False, "Non-members"))
        ]
        measure = "How sure the model is of the person's true label"
        if ATTACKS[self.attack].combines:
            measure = (
                "How strongly the attack suspects the person (share of non-members it suspects "
                "less)"
            )
        beyond = f'<div class="lab-beyond" style="{_SCALE.between(cut / 100, 2)}"></div>'
        return (
            f'<div class="lab-lanes"><div class="lab-scale">{strips.plot(_SCALE, [beyond])}</div>'
            f'{"".join(groups)}</div><p class="lab-measure"><small>{measure} →</small></p>'
        )

    def tally(self, cut: int) -> str:
        said, members = self.said_member(cut), [person.member for person in people()]
        caught, arm = sum(np.logical_and(said, members)), self.arm
        unit, crowd = describe(self.metric).unit, lesson().manifest.data["test_rows"]
        return strips.figures(
            (
                f"{self.right(cut)} of {len(said)} right",
                f"{caught} of {sum(members)} members caught, and {sum(said) - caught} of "
                f"{len(members) - sum(members)} non-members accused",
            ),
            (
                self.score,
                f"{unit} on all {arm.settings['n']:,} members and {crowd:,} non-members, over five "
                "folds. Guessing scores 0.5",
            ),
            (
                number(arm.mean("gap"), signed=True),
                f"The gap: the model scores {arm.mean('utility_members'):.2f} on members and "
                f"{arm.mean('utility'):.2f} on non-members",
            ),
        )

    def cards(self, name: str, guessed: set[str], revealed: bool) -> str:
        """HTML with a card for each person, each with a checkbox of the control `name`."""
        cards = []
        for person, sure in zip(people(), self.suspicions, strict=True):
            ticked = person.letter in guessed
            truth = "member" if person.member else "non-member"
            outcome = f"{'✓' if ticked == person.member else '✗'} {truth}" if revealed else ""
            cards.append(
                f'<label class="lab-card {truth if revealed else ""}">'
                f"{live_slider.checkbox(name, person.letter, ticked)}<i>{person.letter}</i>"
                f"<span>{escape(person.about)}</span><small>{escape(person.label)}: the model is "
                f"<b>{sure:.0%}</b> sure</small><em>{outcome}</em></label>"
            )
        return f'<div class="lab-cards">{"".join(cards)}</div>'


@cache
def scene(generator: str, repeats: int, attack: str) -> Scene:
    return Scene(generator, repeats, attack)


def _lane(person: Person, suspicion: float, said_member: bool) -> str:
    outcome, about = _OUTCOMES[person.member, said_member], escape(person.about)
    return (
        f'<div class="lab-lane {outcome}"><span title="{about}">{about}</span>'
        f'<div class="lab-track"><u style="{_SCALE.at(suspicion)}" title="{suspicion:.0%}">'
        f"{person.letter}</u></div><small>{outcome}</small></div>"
    )
