"""The Learn page's first chapter: ever stronger membership attacks on twenty real people."""

from collections.abc import Mapping
from typing import Any

from leaklab.attacks import ATTACKS, ORIGINAL, strongest_of
from leaklab.generators import BASELINE, DEFAULT
from leaklab.models.targets import FOREST, TARGETS
from leaklab.report.arms import arms_of
from leaklab.report.charts.compare import box_panel
from leaklab.report.measures import membership_metric
from leaklab.report.sentences import brief
from leaklab.report.words import in_sentence, number
from leaklab.storage import precomputed_grid
from pages.widgets import live_slider, state, strips
from pages.widgets.learn import Link, Step, answer, ask
from pages.widgets.learn.scene import CUTS, Scene, arms, lesson, people, repeats, scene

_LOSS = ORIGINAL[0]
_GENERATORS = {one.name: one.title for one in (BASELINE, DEFAULT)}
_MANY = 10  # The repeats at which the later steps start.


def guess() -> Link:
    page, seen = state.current(), scene(BASELINE.name, 1, _LOSS)
    members = {person.letter for person in people() if person.member}
    ask(
        "Who was in the training data?",
        f"A random forest learnt to predict who is employed from {seen.arm.settings['n']} census "
        f"records: the members. Of these {len(people())} real people, {len(members)} were among "
        "them. Like an attacker, you can ask the model about each. Tick those whom you suspect.",
    )

    def draw(position: live_slider.Position) -> live_slider.Frame:
        guessed = {person.letter for person in people()} & set(position["guess"].split("."))
        revealed, said = position["reveal"] == "true", f"{len(guessed)} ticked."
        if revealed:
            right = len(people()) - len(guessed ^ members)
            said = (
                f"You were right about <b>{right} of {len(people())}</b>, where a coin gets half. "
                "Nothing in a record gives it away, but the model is surer of people it has seen."
            )
        button = live_slider.button(
            "Hide them" if revealed else "Reveal the members", reveal=str(not revealed).lower()
        )
        cards = seen.cards("guess", guessed, revealed)
        return position, f'{cards}<p class="lab-row">{button}<span role="status">{said}</span></p>'

    position = {"guess": page.get("guess"), "reveal": page.get("reveal", "false")}
    live_slider.show("guess", position, draw, {"reveal": ["true", "false"]})
    return Link("the same 500 people on the Compare page", "compare", {"n": seen.arm.settings["n"]})


def threshold() -> Link:
    ask(
        "Where would you draw the line?",
        'The simplest attacker says "member" whenever the model is sure enough of the true label, '
        "which is to say that its loss is low. Drag the threshold to get as many right as you can.",
    )
    _explore("threshold", {"cut": 50})
    seen = scene(BASELINE.name, 1, _LOSS)
    best = max(CUTS, key=seen.right)
    answer(
        f"At {CUTS[best]} the attacker is right about {seen.right(best)} of these {len(people())}. "
        f"With a threshold chosen on other people it scores {seen.score}, where guessing scores "
        "0.5. That is membership inference. Some non-members are easy to predict, and no threshold "
        "tells them from members."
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
    _explore("repeats", {"repeats": 1, "cut": 96})
    once, often = (scene(BASELINE.name, count, _LOSS) for count in (1, _MANY))
    answer(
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
    _explore("generator", {"generator": DEFAULT.name, "repeats": _MANY, "cut": 96})
    most = max(repeats())
    real, made, worst = (
        scene(*pair, _LOSS)
        for pair in ((BASELINE.name, _MANY), (DEFAULT.name, _MANY), (DEFAULT.name, most))
    )
    answer(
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
    best = _attacks()[-1]
    _explore("strongest", {"attack": best, "repeats": _MANY, "cut": 70})
    arm = scene(DEFAULT.name, _MANY, best).arm
    answer(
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

    def draw(position: live_slider.Position) -> live_slider.Frame:
        count = int(position["repeats"])
        names = [arms()[made, count, target].name for made in _GENERATORS for target in targets]
        shown = arms_of(lesson(), names)
        gap = strips.gap(shown, strips.Scale(0.7, 1.02))
        drawn = box_panel(lesson(), shown, metric, True)
        boxes = strips.boxes(drawn, strips.Scale(0.42, 0.95))
        unit = f"{drawn.y.label}, and {drawn.notes_title}"
        leak = strips.panel(drawn.title, unit, boxes, brief(lesson(), metric, names))
        slider = _CONTROLS["repeats"]("repeats", count)
        panels = f'<div class="lab-panels roomy">{gap}{leak}</div>'
        return position, f'<div class="lab-sliders">{slider}</div>{panels}'

    position = {"repeats": _chosen("repeats", repeats(), 1)}
    live_slider.show("overfitting", position, draw, {"repeats": repeats()})

    def change(target: str) -> str:
        ends = [arms()[BASELINE.name, count, target] for count in (1, _MANY)]
        gaps, leaks = (" to ".join(number(arm.mean(m)) for arm in ends) for m in ("gap", metric))
        name = in_sentence(TARGETS[target].title)
        return f"{name}, the gap goes from {gaps} and the leak from {leaks}"

    linear = next(target for target in targets if target != FOREST.name)
    answer(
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
_CONTROLS = {
    "generator": lambda name, now: live_slider.choice(
        "The model learns from", name, _GENERATORS, now
    ),
    "attack": lambda name, now: live_slider.choice("The attacker", name, _options()["attack"], now),
    "repeats": lambda name, now: live_slider.slider(
        "Each member appears", name, repeats(), int(now)
    ),
    "cut": lambda name, now: live_slider.slider('Say "member" from', name, CUTS, int(now)),
}


def _attacks() -> list[str]:
    combining = strongest_of(lesson().manifest.settings["attacks"])
    assert combining
    return [_LOSS, combining.name]


def _options() -> dict[str, Mapping[Any, str]]:
    attacks = {name: ATTACKS[name].title for name in _attacks()}
    return {"generator": _GENERATORS, "attack": attacks, "repeats": repeats(), "cut": CUTS}


def _chosen(name: str, options: Mapping[Any, str], default: Any) -> str:
    word = state.current().get(name)
    return word if word in map(str, options) else str(default)


def _explore(step: str, starts: dict[str, Any]) -> None:
    """Draw the controls named in `starts`, and the people's attack scores below them.

    `starts` gives each control's initial value. Each `step` keeps its own values.
    """
    names, options = {control: f"{step}.{control}" for control in starts}, _options()

    def draw(position: live_slider.Position) -> live_slider.Frame:
        now = {control: position[name] for control, name in names.items()}
        seen, cut = _scene(now), int(now["cut"])
        controls = "".join(
            _CONTROLS[control](name, now[control]) for control, name in names.items()
        )
        picture = f'<div class="lab-scene"><div>{seen.lanes(cut)}</div>{seen.tally(cut)}</div>'
        return position, f'<div class="lab-sliders">{controls}</div>{picture}'

    position = {name: _chosen(name, options[one], starts[one]) for one, name in names.items()}
    live_slider.show(step, position, draw, {name: options[one] for one, name in names.items()})


def _scene(now: Mapping[str, str]) -> Scene:
    """The scene for these choices.

    A step with a choice of attack defaults to the generator, since real rows give everyone away.
    """
    generator = now.get("generator", DEFAULT.name if "attack" in now else BASELINE.name)
    return scene(generator, int(now.get("repeats", 1)), now.get("attack", _LOSS))
