"""What a panel means, in a sentence or two. Not finding a leak is never called private."""

from collections.abc import Callable, Sequence

import pandas as pd

from leaklab.base.phrases import listing
from leaklab.figures.arms import FEWEST_FOLDS, Arm, Chosen, arms_of, awaited
from leaklab.figures.text.measures import describe, is_attack, usual_chance
from leaklab.figures.text.words import interval, number, p_value, significant
from leaklab.runs.results import Result

_MOST_DETAILED = 3  # Larger groups of arms get a range, not a figure each.
_LONGEST_LIST = 90  # Characters; longer lists of names become a count.


def verdict(result: Result, metric: str, arms: Chosen = None) -> str:
    """What the chosen arms' scores on one measure mean, as plain text."""
    measured = [arm for arm in arms_of(result, arms) if metric in arm.summary]
    if not measured:
        return "No fold has finished yet." if awaited(result, metric) else "This was not measured."
    ready = [arm for arm in measured if arm.judged(metric)]
    if not ready:
        return f"Too few folds have finished for a verdict; it takes {FEWEST_FOLDS}."
    if is_attack(metric):
        sentences = [_leaks(ready, metric), _differences(ready, metric, attack=True)]
    elif metric == "quality":
        sentences = _quality(ready)
    else:
        sentences = [_level(ready, metric), _differences(ready, metric, attack=False)]
    sentences.append(_doubts(ready, metric))
    if waiting := [arm for arm in measured if arm not in ready]:
        sentences.append(f"Too few folds for a verdict on {names_of(waiting)}.")
    if any(arm.progress(metric) for arm in ready):
        sentences.insert(0, "Partial result.")
    return " ".join(filter(None, sentences))


def finds_leak(arm: Arm, metric: str) -> bool:
    """Whether the attack beats chance in a one-sided test, or in every fold alike."""
    score, chance = arm.score(metric), usual_chance(metric)
    if pd.isna(score["leak_p"]):
        return arm.judged(metric) and chance is not None and bool(score["ci_low"] > chance)
    return arm.judged(metric) and significant(score["leak_p"])


def names_of(arms: Sequence[Arm]) -> str:
    """The arms as a sentence names them, or their count if that would be long."""
    text = listing(arm.said() for arm in arms)
    return text if len(text) <= _LONGEST_LIST or len(arms) <= 2 else f"{len(arms)} arms"


def _with(arms: Sequence[Arm], value: Callable[[Arm], float], percent: bool = False) -> str:
    """The arms, each with its figure, or together with their range."""
    if len(arms) <= _MOST_DETAILED:
        return listing(arm.said(number(value(arm), percent=percent)) for arm in arms)
    values = [value(arm) for arm in arms]
    return f"{names_of(arms)}, at {interval(min(values), max(values), percent=percent)}"


def _means(arms: Sequence[Arm], metric: str) -> str:
    return _with(arms, lambda arm: arm.score(metric)["mean"], describe(metric).percent)


def _leaks(arms: Sequence[Arm], metric: str) -> str:
    leaking = [arm for arm in arms if finds_leak(arm, metric)]
    quiet = [arm for arm in arms if arm not in leaking]
    sentences = [f"This attack finds a leak with {_means(leaking, metric)}."] if leaking else []
    if quiet:
        opening = "It finds none" if leaking else "No leak found by this attack"
        tops = [arm.score(metric)["ci_high"] for arm in quiet]
        bound = ""
        if not pd.isna(tops).any():
            top = number(max(tops), percent=describe(metric).percent)
            rule = "interval rules" if len(quiet) == 1 else "intervals rule"
            bound = f": the 95% {rule} out a score above {top}"
        sentences.append(f"{opening} with {_means(quiet, metric)}{bound}.")
        sentences.append("Another attack may do better.")
    return " ".join(sentences)


def _level(arms: Sequence[Arm], metric: str) -> str:
    baselines = [arm for arm in arms if arm.real] or arms
    if len(baselines) == 1:
        score = number(baselines[0].score(metric)["mean"], percent=describe(metric).percent)
        return f"With {baselines[0].said()} the score is {score}."
    means = [arm.score(metric)["mean"] for arm in baselines]
    scores = interval(min(means), max(means), percent=describe(metric).percent)
    return (
        f"With real data the score is {scores}." if baselines[0].real else f"Scores are {scores}."
    )


def _differences(arms: Sequence[Arm], metric: str, *, attack: bool) -> str:
    """How each arm differs from real data: by ANOVA, or in an audit by the interval."""
    groups: dict[str, list[Arm]] = {}
    for arm in arms:
        if metric in arm.tests:
            groups.setdefault(_outcome(arm, metric), []).append(arm)
    percent = describe(metric).percent
    clauses = []
    for outcome in ("lower", "higher", "same", "equal", "constant"):
        if not (group := groups.get(outcome)):
            continue
        tests = [arm.tests[metric] for arm in group]
        one = len(group) == 1
        if outcome in ("lower", "higher"):
            sizes = [abs(test["difference"]) for test in tests]
            amounts = listing(number(size, percent=percent) for size in sizes)
            if len(group) > 2:
                amounts = interval(min(sizes), max(sizes), percent=percent)
            worst = max(test["anova_p"] for test in tests)
            p = "" if pd.isna(worst) else f" ({p_value(worst)})"
            p = p if one else p.replace("p =", "p ≤")
            verb = "leak" if attack and all(finds_leak(a, metric) for a in group) else "score"
            way = {"lower": "less", "higher": "more"}[outcome]
            clauses.append(f"{names_of(group)} {verb}{'s' * one} {amounts} {way}{p}")
        elif outcome == "same":
            low, high = min(t["ci_low"] for t in tests), max(t["ci_high"] for t in tests)
            reach = interval(low, high, percent=percent, signed=True)
            within = f" (95% interval{' ' if one else 's within '}{reach})" * bool(pd.notna(low))
            clauses.append(f"{names_of(group)} show{'s' * one} no significant difference{within}")
        elif outcome == "equal":
            clauses.append(f"{names_of(group)} score{'s' * one} exactly the same")
        else:
            gaps = listing(number(t["difference"], percent=percent, signed=True) for t in tests)
            clauses.append(f"{names_of(group)} differ{'s' * one} by {gaps}, with no spread to test")
    return f"Against real data, {'; '.join(clauses)}." if clauses else ""


def _outcome(arm: Arm, metric: str) -> str:
    test = arm.tests[metric]
    way = "lower" if test["difference"] < 0 else "higher"
    if test["difference"] == test["ci_low"] == test["ci_high"] == 0:
        return "equal"
    if arm.audited:
        return way if test["ci_high"] < 0 or test["ci_low"] > 0 else "same"
    if pd.isna(test["anova_p"]):
        return "equal" if test["difference"] == 0 else "constant"
    return way if significant(test["anova_p"]) else "same"


def _quality(arms: Sequence[Arm]) -> list[str]:
    made = [arm for arm in arms if arm.generator != "identity"]
    if not made:
        return ["Real data scores 1 by definition."]
    floors = [arm.score("quality_shuffled")["mean"] for arm in made]
    if pd.isna(floors).any():
        return [f"Real data scores 1 by definition, against {_means(made, 'quality')}."]
    above = [a for a, floor in zip(made, floors, strict=True) if _lowest(a, "quality") > floor]

    def subject(group: list[Arm]) -> str:
        return _means(group, "quality") + "," * (len(group) > _MOST_DETAILED)

    clauses = []
    if above:
        clauses.append(f"{subject(above)} beat{'s' * (len(above) == 1)} that")
    if rest := [arm for arm in made if arm not in above]:
        verb = "does" if len(rest) == 1 else "do"
        clauses.append(f"{subject(rest)} {verb} not clearly beat it")
    floor = interval(min(floors), max(floors))
    return [f"Real data scores 1, and merely shuffling each column {floor}: {'; '.join(clauses)}."]


def _lowest(arm: Arm, metric: str) -> float:
    score = arm.score(metric)
    return float(score["mean"] if pd.isna(score["ci_low"]) else score["ci_low"])


def _doubts(arms: Sequence[Arm], metric: str) -> str:
    """Where the paired test, or Holm's adjustment, says otherwise than the ANOVA."""
    tests = {arm: arm.tests[metric] for arm in arms if metric in arm.tests}
    tests = {arm: test for arm, test in tests.items() if pd.notna(test["anova_p"])}
    paired = {arm: test["paired_p"] for arm, test in tests.items() if pd.notna(test["paired_p"])}
    found = [arm for arm, test in tests.items() if significant(test["anova_p"])]
    unconfirmed = [arm for arm in found if arm in paired and not significant(paired[arm])]
    missed = [arm for arm in paired if arm not in found and significant(paired[arm])]
    adjusted = [
        arm
        for arm in found
        if arm not in unconfirmed
        and pd.notna(holm := tests[arm].get("anova_p_holm", float("nan")))
        and not significant(holm)
    ]

    def named(group: list[Arm]) -> str:
        if len(group) > _MOST_DETAILED:
            return names_of(group)
        return listing(arm.said(p_value(paired[arm])) for arm in group)

    clauses = [f"does not confirm the difference for {named(unconfirmed)}"] * bool(unconfirmed)
    clauses += [f"does find a difference for {named(missed)}"] * bool(missed)
    text = f"The tests disagree: the paired test {', and '.join(clauses)}." * bool(clauses)
    if adjusted:
        text += (
            f" After Holm's adjustment, the difference for {names_of(adjusted)} is not significant."
        )
    return text.strip()
