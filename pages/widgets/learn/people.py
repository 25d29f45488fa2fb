"""The Learn page's first chapter: ever stronger membership attacks on twenty real people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from html import escape
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import streamlit as st

from leaklab.attacks import ATTACKS, ORIGINAL, strongest_of
from leaklab.generators import BASELINE, DEFAULT
from leaklab.metrics.registry import describe
from leaklab.models.targets import FOREST, TARGETS
from leaklab.report.arms import ShownArm, arms_of, rows_of
from leaklab.report.charts.compare import box_panel
from leaklab.report.selection import membership_metric
from leaklab.report.sentences import brief
from leaklab.report.words import in_sentence, number
from leaklab.storage import precomputed_grid
from pages.widgets import live_html, state, text
from pages.widgets.learn import Link, Step, arms, ask, lesson, repeats

_LOSS = ORIGINAL[0]
_GENERATORS = {one.name: one.title for one in (BASELINE, DEFAULT)}
_MANY = 10  # The repeats at which the later steps start.
_CUTS = {cut: f"{cut}%" for cut in range(0, 101, 2)}
"""The attack thresholds that the slider offers, in per cent, with their labels."""
_SCALE = live_html.Scale(-0.02, 1.02, percent=True)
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


@dataclass(frozen=True)
class Scene:
    """A forest trained on a generator's rows, and an attack on it."""

    generator: str = BASELINE.name
    repeats: int = 1
    attack: str = _LOSS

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

    def right(self, cut: int) -> int:
        """How many of the twenty people the attack is right about, at this threshold."""
        pairs = zip(_people(), _suspicions(self), strict=True)
        return sum(person.member == (value >= cut / 100) for person, value in pairs)


def guess() -> Link:
    page, seen = state.current(), Scene()
    members = {person.letter for person in _people() if person.member}
    ask(
        "Who was in the training data?",
        f"A random forest learnt to predict who is employed from {seen.arm.settings['n']} census "
        f"records: the members. Of these {len(_people())} real people, {len(members)} were among "
        "them. Like an attacker, you can ask the model about each. Tick those whom you suspect.",
    )

    def draw(position: live_html.Position) -> str:
        guessed = {person.letter for person in _people()} & set(position["guess"].split("."))
        revealed, said = position["reveal"] == "true", f"{len(guessed)} ticked."
        if revealed:
            right = len(_people()) - len(guessed ^ members)
            said = (
                f"You were right about <b>{right} of {len(_people())}</b>, where a coin gets half. "
                "Nothing in a record gives it away, but the model is surer of people it has seen."
            )
        button = live_html.button(
            "Hide them" if revealed else "Reveal the members", reveal=str(not revealed).lower()
        )
        cards = _cards(seen, guessed, revealed)
        return f'{cards}<p class="lab-row">{button}<span role="status">{said}</span></p>'

    position = {"guess": page.get("guess"), "reveal": page.get("reveal", "false")}
    live_html.show("guess", position, draw, {"reveal": ["true", "false"]})
    return Link("the same 500 people on the Compare page", "compare", {"n": seen.arm.settings["n"]})


def threshold() -> Link:
    ask(
        "Where would you draw the line?",
        'The simplest attacker says "member" whenever the model is sure enough of the true label, '
        "which is to say that its loss is low. Drag the threshold to get as many right as you can.",
    )
    _explore("threshold.", {"cut": 50}, _attack_picture)
    seen = Scene()
    best = max(_CUTS, key=seen.right)
    _answer(
        f"At {_CUTS[best]} the attacker is right about {seen.right(best)} of these "
        f"{len(_people())}. With a threshold chosen on other people it scores {seen.score}, where "
        "guessing scores 0.5. That is membership inference. Some non-members are easy to predict, "
        "and no threshold tells them from members."
    )
    return Link(
        "the two distributions in full",
        "attacks",
        {"study": precomputed_grid.LESSON, "view": "Losses"},
    )


def repeating() -> Link:
    ask(
        "What if the model sees each member again and again?",
        "The same people, and no new information: the training table only repeats them. Raise the "
        "repeats, and watch which group moves.",
    )
    _explore("repeats.", {"repeats": 1, "cut": 96}, _attack_picture)
    once, often = (Scene(repeats=count) for count in (1, _MANY))
    _answer(
        f"The members move to the right, as every tree of the forest now learns each of them by "
        f"heart. From one copy to {_MANY}, the attack goes from {once.score} to {often.score}, "
        f"while the model's score on non-members goes from {number(once.arm.mean('utility'))} to "
        f"{number(often.arm.mean('utility'))}. That is overfitting."
    )
    return Link("fewer people and more repeats", "compare", {"n": 100, "m": 100_000})


def generating() -> Link:
    ask(
        "Does a generator in between protect them?",
        "Now the forest never sees a real row. A generator learns from the repeated members, and "
        "the forest from its synthetic rows. Switch between the two, then raise the repeats.",
    )
    _explore(
        "generator.", {"generator": DEFAULT.name, "repeats": _MANY, "cut": 96}, _attack_picture
    )
    most = max(repeats())
    real, made, worst = Scene(repeats=_MANY), Scene(DEFAULT.name, _MANY), Scene(DEFAULT.name, most)
    _answer(
        f"In part. At {_MANY} repeats this attack scores {made.score} with the generator, against "
        f"{real.score} without. But a generator can memorise too, and hands on what it memorised: "
        f"at {most} repeats the attack scores {worst.score}."
    )
    return Link("other generators", "compare", {"n": made.arm.settings["n"], "m": 20_000})


def strongest() -> Link:
    ask(
        "Safe from this attacker, or from any?",
        "The strongest attacker also reads the synthetic table, looks there for each person's rare "
        "values, and combines every attack that LeakLab has. Switch between the two attackers.",
    )
    best = _strongest_attack()
    _explore("strongest.", {"attack": best, "repeats": _MANY, "cut": 70}, _attack_picture)
    arm = Scene(DEFAULT.name, _MANY, best).arm
    _answer(
        f"A test shows safety only from the attackers that were tried. At {_MANY} repeats, the "
        f"loss attack ranks a member above a non-member {arm.mean(f'{_LOSS}_auc'):.0%} of the "
        f"time, and the strongest attack {arm.mean(f'{best}_auc'):.0%} of the time, on the same "
        "table."
    )
    return Link("the strongest attack on the Compare page", "compare", {"attack": best})


def overfitting() -> Link:
    ask(
        "Can a model leak what it cannot memorise?",
        "Overfitting is the gap between how well a model predicts its members and other people. A "
        "forest can learn every row by heart, and a logistic regression cannot. Raise the repeats.",
    )
    metric, targets = membership_metric(lesson()), lesson().manifest.settings["targets"]

    def picture(now: Mapping[str, str]) -> str:
        count = int(now["repeats"])
        names = [arms()[made, count, target].name for made in _GENERATORS for target in targets]
        shown = arms_of(lesson(), names)
        gap = live_html.gap_panel(shown, live_html.Scale(0.7, 1.02))
        drawn = box_panel(lesson(), shown, metric, True)
        boxes = live_html.boxes(drawn, live_html.Scale(0.42, 0.95))
        unit = f"{drawn.y.label}, and {drawn.notes_title}"
        leak = live_html.panel(drawn.title, unit, boxes, brief(lesson(), metric, names))
        return f'<div class="lab-panels roomy">{gap}{leak}</div>'

    _explore("", {"repeats": 1}, picture)

    def change(target: str) -> str:
        ends = [arms()[BASELINE.name, count, target] for count in (1, _MANY)]
        gaps, leaks = (" to ".join(number(arm.mean(m)) for arm in ends) for m in ("gap", metric))
        name = in_sentence(TARGETS[target].title)
        return f"{name}, the gap goes from {gaps} and the leak from {leaks}"

    linear = next(target for target in targets if target != FOREST.name)
    _answer(
        f"Very little leaks through its loss. On real data, from one copy to {_MANY}: with the "
        f"{change(FOREST.name)}. With {change(linear)}. A synthetic table that is published can "
        "still give its members away, whatever model is trained on it."
    )
    sizes = {"n": 500, "m": [500, 5000], "targets": targets}
    return Link("both models in a study of your own", "compare", sizes)


STEPS: dict[str, Step] = {
    "Guess": guess,
    "Threshold": threshold,
    "Repeats": repeating,
    "A generator": generating,
    "The strongest attacker": strongest,
    "Overfitting": overfitting,
}


def _answer(sentences: str) -> None:
    with st.expander("The answer"):
        text.say(sentences)


def _strongest_attack() -> str:
    combining = strongest_of(lesson().manifest.settings["attacks"])
    assert combining
    return combining.name


def _explore(
    prefix: str, starts: dict[str, Any], picture: Callable[[Mapping[str, str]], str]
) -> None:
    """Draw the controls named in `starts`, and below them the HTML that `picture` gives.

    `starts` has each control's initial value. `prefix` starts the names of their query parameters,
    so that each step keeps its own values.
    """
    attacks = {name: ATTACKS[name].title for name in (_LOSS, _strongest_attack())}
    kinds: dict[str, tuple[Callable[..., str], str, Mapping[Any, str]]] = {
        "generator": (live_html.choice, "The model learns from", _GENERATORS),
        "attack": (live_html.choice, "The attacker", attacks),
        "repeats": (live_html.slider, "Each member appears", repeats()),
        "cut": (live_html.slider, 'Say "member" from', _CUTS),
    }
    widgets, options, position = {}, {}, {}
    for control, start in starts.items():
        name, (widget, label, values) = prefix + control, kinds[control]
        options[name] = {str(value): said for value, said in values.items()}
        widgets[name] = partial(widget, label, name, options[name])
        chosen = state.current().get(name)
        position[name] = chosen if chosen in options[name] else str(start)

    def draw(position: live_html.Position) -> str:
        controls = "".join(widgets[name](value) for name, value in position.items())
        now = {name.removeprefix(prefix): value for name, value in position.items()}
        return f'<div class="lab-sliders">{controls}</div>{picture(now)}'

    live_html.show(prefix, position, draw, options)


def _attack_picture(now: Mapping[str, str]) -> str:
    """HTML for the people's attack scores at these values of the controls, and their tally.

    A step with a choice of attack defaults to the generator, since real rows give everyone away.
    """
    generator = now.get("generator", DEFAULT.name if "attack" in now else BASELINE.name)
    scene = Scene(generator, int(now.get("repeats", 1)), now.get("attack", _LOSS))
    cut = int(now["cut"])
    return f'<div class="lab-scene"><div>{_lanes(scene, cut)}</div>{_tally(scene, cut)}</div>'


def _lanes(scene: Scene, cut: int) -> str:
    """HTML with a row for each person, members first, showing their score and the threshold."""
    lanes = {True: "", False: ""}
    for person, value in zip(_people(), _suspicions(scene), strict=True):
        outcome, about = _OUTCOMES[person.member, value >= cut / 100], escape(person.about)
        lanes[person.member] += (
            f'<div class="lab-lane {outcome}"><span title="{about}">{about}</span>'
            f'<div class="lab-track"><u style="{_SCALE.at(value)}" title="{value:.0%}">'
            f"{person.letter}</u></div><small>{outcome}</small></div>"
        )
    measure = "How sure the model is of the person's true label"
    if ATTACKS[scene.attack].combines:
        measure = (
            "How strongly the attack suspects the person (share of non-members it suspects less)"
        )
    beyond = f'<div class="lab-beyond" style="{_SCALE.between(cut / 100, 2)}"></div>'
    return (
        f'<div class="lab-lanes"><div class="lab-scale">{live_html.plot(_SCALE, [beyond])}</div>'
        f'<div class="lab-group members"><b>Members</b>{lanes[True]}</div>'
        f'<div class="lab-group"><b>Non-members</b>{lanes[False]}</div></div>'
        f'<p class="lab-measure"><small>{measure} →</small></p>'
    )


def _tally(scene: Scene, cut: int) -> str:
    """HTML for the attack's score on these people and on all, and for the overfitting gap."""
    said = np.array(_suspicions(scene)) >= cut / 100
    member = np.array([person.member for person in _people()])
    arm, unit, crowd = scene.arm, describe(scene.metric).unit, lesson().manifest.data["test_rows"]
    return live_html.big_numbers(
        (
            f"{scene.right(cut)} of {len(said)} right",
            f"{sum(said & member)} of {sum(member)} members caught, and {sum(said & ~member)} of "
            f"{sum(~member)} non-members accused",
        ),
        (
            scene.score,
            f"{unit} on all {arm.settings['n']:,} members and {crowd:,} non-members, over five "
            "folds. Guessing scores 0.5",
        ),
        (
            number(arm.mean("gap"), signed=True),
            f"The gap: the model scores {arm.mean('utility_members'):.2f} on members and "
            f"{arm.mean('utility'):.2f} on non-members",
        ),
    )


def _cards(scene: Scene, guessed: set[str], revealed: bool) -> str:
    """HTML with a card for each person, each with a checkbox of the control "guess"."""
    cards = ""
    for person, sure in zip(_people(), _suspicions(scene), strict=True):
        ticked = person.letter in guessed
        truth = "member" if person.member else "non-member"
        outcome = f"{'✓' if ticked == person.member else '✗'} {truth}" if revealed else ""
        cards += (
            f'<label class="lab-card {truth if revealed else ""}">'
            f"{live_html.checkbox('guess', person.letter, ticked)}<i>{person.letter}</i>"
            f"<span>{escape(person.about)}</span><small>{escape(person.label)}: the model is "
            f"<b>{sure:.0%}</b> sure</small><em>{outcome}</em></label>"
        )
    return f'<div class="lab-cards">{cards}</div>'


@cache
def _people() -> list[Person]:
    rows = lesson().frames["people"].itertuples()
    return [
        Person(letter, f"{row.SEX}, {row.AGEP}. {row.MAR}. {row.SCHL}", row.employed, row.member)
        for letter, row in zip(ascii_uppercase, rows, strict=False)
    ]


@cache
def _suspicions(scene: Scene) -> list[float]:
    """How strongly the attack suspects each person of being a member, from 0 to 1.

    For the loss attack, this is the probability that the model gave to the true label.
    """
    rows = rows_of(lesson(), "suspicions", arm=scene.arm.name, attack=scene.attack)
    values = rows["rank"] if ATTACKS[scene.attack].combines else np.exp(rows["score"])
    return list(values.round(4))
