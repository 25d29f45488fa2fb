"""The fixed sentences that describe scores and findings.

Finding none is only ever said of the attacks that ran. It is never called private, or safe.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, TypeVar

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import Threat, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.report.arms import Chosen, ShownArm, arms_of, baseline_name, baselines, rows_of
from leaklab.report.differences import Difference, Finding, Outcome, Row, State, finds
from leaklab.report.measures import attack_said, awaited
from leaklab.report.words import (
    ABSENT,
    figure,
    interval,
    number,
    out_of,
    p_value,
    paragraph,
    sentence,
    share,
    spread,
)
from leaklab.study.scores import MIN_FOLDS
from leaklab.utils.phrases import counted, listing

K = TypeVar("K", bound=Hashable)
Reading = State | Literal["borderline", "missed"]
"""Of one measure. It is "borderline" if only the correction keeps it from finding a leak, and has
"missed" one that another test found."""
LABELS: dict[Reading, str] = {
    "found": "leak found",
    "none": "none found",
    "borderline": "borderline",
    "missed": "leak found by another test",
    "void": "cannot say",
    "failed": "failed",
    "unfinished": "not finished",
    "unmeasured": "not measured",
}
STAR = f"A star marks a score that finds a leak (p < {ALPHA}, corrected for the arm's tests)."
_MAX_DETAILED = 3  # Larger groups of arms get a range, not a figure each.
_LONGEST_LIST = 110  # Characters; longer lists of names are cut short.


def reading(arm: ShownArm, metric: str) -> Reading:
    """What one measure of a threat shows, in the light of all the arm's tests."""
    finding = arm.finding(describe(metric).threat or "membership")
    own = next((test for test in finding.tests if test["metric"] == metric), None)
    beats_chance = (own["p"] if own else arm.score(metric)["leak_p"]) < ALPHA
    if metric not in arm.summary:
        return finding.state if finding.state in ("failed", "unfinished") else "unmeasured"
    if not arm.evaluated(metric):
        return "unfinished" if finding.state == "unfinished" else "unmeasured"
    if finding.found:
        return "found" if (finds(own) if own else beats_chance) else "missed"
    return "borderline" if finding.state == "none" and beats_chance else finding.state


def finds_leak(arm: ShownArm, metric: str) -> bool:
    return describe(metric).threat is not None and reading(arm, metric) == "found"


def label(finding: Finding) -> str:
    """An arm's verdict, for a table."""
    if finding.elsewhere:
        return LABELS["found"]
    return LABELS["borderline" if finding.state == "none" and finding.borderline else finding.state]


def evidence(arm: ShownArm, test: Row, aside: str = "") -> str:
    """The figure behind one test, as a clause. An attack's may be followed by an `aside`."""
    about, attacker = describe(test["metric"]), attack_said(test["attack"])
    if test["metric"] == "copies_members":
        return copies(arm)
    if test["metric"] == f"{test['attack']}_auc":
        return f"{attacker} reaches an AUC of {number(test['value'])}{aside}"
    if test["metric"] == f"{test['attack']}_top":
        return (
            f"{test['hits']:,.0f} of the {test['total']:,.0f} people whom {attacker} suspects most "
            f"are members, where chance gives {test['chance'] * test['total']:,.0f}"
        )
    if about.limit:
        return (
            f"{attacker} picks out {share(test['value'])} of members at {share(about.limit)} "
            f"false positives{aside}"
        )
    value, chance = (figure(test[key], about.name) for key in ("value", "chance"))
    if not test["attack"]:
        value, chance = share(test["value"]), share(test["chance"])
        return f"{about.title.lower()} reaches {value} of members, against {chance} of non-members"
    source = "strangers' rows give" if arm.audited and about.threat == "attribute" else "chance is"
    return f"{attacker} scores {value}{aside}, where {source} {chance}"


def trigger(arm: ShownArm, threat: Threat) -> str:
    """The figure that found this arm's leak."""
    test = arm.finding(threat).trigger
    assert test is not None
    return evidence(arm, test)


def copies(arm: ShownArm, *, counts: bool = False) -> str:
    row = rows_of(arm.result, "copies", arm=arm.name).to_dict("records")[0]
    text = f"{share(row['members_copied'] / row['members'])} of members have a copy"
    tally = out_of(row["members_copied"], row["members"])
    if row["non_members"]:
        text += f", against {share(row['non_members_copied'] / row['non_members'])} of non-members"
        tally += f", and {out_of(row['non_members_copied'], row['non_members'])}"
    return f"{text} ({tally})" if counts else text


def no_verdict(arms: Sequence[ShownArm], state: Reading, reason: str = "", what: str = "It") -> str:
    """Why these arms are neither found to leak nor cleared."""
    names = names_of(arms)
    opening = {
        "void": f"No verdict can be given for {names}.",
        "failed": f"There is no verdict for {names}, since part of the work failed.",
        "unfinished": f"There is no verdict yet for {names}: not everything has finished.",
        "unmeasured": f"{what} {'could not be' if reason else 'was not'} measured for {names}.",
    }
    return f"{opening[state]} {sentence(reason)}".strip()


def detection_limit(result: Result) -> str:
    """What an audit that found no leak could have missed."""
    if result.manifest.kind != "audit":
        return ""
    if (limit := (result.verdict or {}).get("detection_limit")) is None:
        return "How small a leak this audit would have caught was not measured."
    return (
        f"Had {share(limit)} of the members been copied, with a fifth of their values changed, "
        "this audit would have caught it nine times in ten."
    )


def names_of(arms: Sequence[ShownArm]) -> str:
    """The arms as a sentence names them, the first few of them if all would be long."""
    names = [arm.said() for arm in arms]
    kept = len(names)
    while kept > 1 and len(names) > 2 and len(listing(names[:kept])) > _LONGEST_LIST:
        kept = min(kept - 1, len(names) - 2)
    rest = [counted(len(names) - kept, "more arm")] if kept < len(names) else []
    return listing([*names[:kept], *rest])


def figures_with(
    arms: Sequence[ShownArm], metric: str, value: Callable[[ShownArm], float] | None = None
) -> str:
    """For example "0.8 with real data and 0.6 with TVAE", or the range of many arms' figures."""
    values = [value(arm) if value else arm.mean(metric) for arm in arms]
    if len(arms) > _MAX_DETAILED:
        return f"{spread(values, metric)} with {names_of(arms)}"
    pairs = zip(values, arms, strict=True)
    return listing(f"{figure(value, metric)} with {arm.said()}" for value, arm in pairs)


def grouped(arms: Iterable[ShownArm], key: Callable[[ShownArm], K]) -> dict[K, list[ShownArm]]:
    groups: dict[K, list[ShownArm]] = {}
    for arm in arms:
        groups.setdefault(key(arm), []).append(arm)
    return groups


_SHORT: dict[Reading, str] = {
    "found": "a leak is found with {}",
    "missed": "this attack misses a leak with {}",
    "borderline": "it is borderline with {}",
    "none": "this attack finds no leak with {}",
    "void": "no verdict can be given for {}",
    "failed": "part of the work failed for {}",
    "unfinished": "there is no verdict yet for {}",
    "unmeasured": "it was not measured for {}",
}
_SHORT_OUTCOMES: dict[Outcome, str] = {
    "lower": "lower with {}",
    "higher": "higher with {}",
    "disputed": "the tests disagree with {}",
    "uncorrected": "borderline with {}",
    "same": "no significant difference with {}",
    "equal": "the same with {}",
    "untested": "not tested with {}",
}
_LONGEST_BRIEF = 110


def verdict(result: Result, metric: str, arms: Chosen = None) -> str:
    """What the chosen arms' scores on one measure mean, as plain text."""
    shown = arms_of(result, arms)
    ready = [arm for arm in shown if arm.evaluated(metric)]
    if not ready:
        return _nothing_to_say(result, shown, metric)
    sentences = ["Partial result."] if any(arm.progress(metric) for arm in shown) else []
    if threat := describe(metric).threat:
        sentences += _leaks(result, _attacked(shown, threat), metric, threat)
    else:
        sentences.append(_quality(ready) if metric == "quality" else _level(result, ready, metric))
        rest = grouped((arm for arm in shown if arm not in ready), lambda a: _absence(a, metric))
        sentences += [no_verdict(group, *why) for why, group in rest.items()]
    if metric != "quality" or not all(arm.real for arm in baselines(result)):
        sentences += _differences(result, ready, metric)
    return paragraph(*sentences)


def brief(result: Result, metric: str, arms: Chosen = None) -> str:
    """One short line. Where names would make it long, it counts the arms."""
    shown = arms_of(result, arms)
    ready = [arm for arm in shown if arm.evaluated(metric)]
    if not ready:
        return _nothing_to_say(result, shown, metric)
    opening, parts = "", {}
    if threat := describe(metric).threat:
        groups = grouped(_attacked(shown, threat), lambda arm: reading(arm, metric))
        parts = {text: groups[state] for state, text in _SHORT.items() if state in groups}
    elif metric == "quality":
        sides = grouped((arm for arm in ready if _has_floor(arm)), beats_floor)
        texts = {True: "above shuffled columns with {}", False: "not clearly above them with {}"}
        if True not in sides:
            texts[False] = "not clearly above shuffled columns with {}"
        parts = {text: sides[side] for side, text in texts.items() if side in sides}
    else:
        outcomes = _outcomes(ready, metric)
        opening = f"against {baseline_name(result)}: "
        parts = {
            text: list(outcomes[key]) for key, text in _SHORT_OUTCOMES.items() if key in outcomes
        }
    if not parts and metric == "quality":
        return _quality(ready)
    if not parts:
        return f"The score is {figures_with(ready, metric)}."
    line = "; ".join(text.format(names_of(group)) for text, group in parts.items())
    if len(opening + line) > _LONGEST_BRIEF and len(shown) > 2:
        line = "; ".join(text.format(f"{len(group)} of them") for text, group in parts.items())
        line = line.replace("of them", f"of {sum(map(len, parts.values()))} arms", 1)
        line = line.replace(" of them", "")
    return sentence(opening + line)


def _nothing_to_say(result: Result, arms: Sequence[ShownArm], metric: str) -> str:
    if reason := next(filter(None, (arm.why_unmeasured(metric) for arm in arms)), ""):
        return f"This could not be measured. {reason}"
    if any(metric in arm.summary for arm in arms):
        return f"Too few folds have finished for a verdict; it takes {MIN_FOLDS}."
    if not awaited(result, metric):
        return "This was not measured."
    if arms and all(arm.failure for arm in arms):
        return "This was not measured, since part of the work failed."
    return "No fold has finished yet."


def _attacked(arms: Sequence[ShownArm], threat: Threat) -> list[ShownArm]:
    """In an audit, what real rows teach of the attribute is the yardstick, and gets no verdict."""
    made = [arm for arm in arms if not (arm.audited and arm.real and threat == "attribute")]
    return made or list(arms)


def _absence(arm: ShownArm, metric: str) -> tuple[Reading, str]:
    if arm.failure:
        return "failed", arm.failure
    return ("unmeasured", arm.why_unmeasured(metric)) if arm.finished else ("unfinished", "")


def _leaks(result: Result, arms: Sequence[ShownArm], metric: str, threat: Threat) -> Iterator[str]:
    groups = grouped(arms, lambda arm: reading(arm, metric))
    if found := groups.pop("found", None):
        yield f"This attack finds a leak: {figures_with(found, metric)}."
        if threat == "attribute" and any(arm.entry.needs_others for arm in found):
            yield "Other people's rows teach it too, so it is learnt about the population."
    if missed := groups.pop("missed", None):
        example = "" if len(missed) == 1 else f"with {missed[0].said()}, for one, "
        yield (
            f"This score alone does not show the leak with {names_of(missed)}, but another test "
            f"does: {example}{trigger(missed[0], threat)}."
        )
    if borderline := groups.pop("borderline", None):
        yield (
            f"The score of {figures_with(borderline, metric)} is borderline: it beats chance, but "
            "not once all the arm's tests are allowed for."
        )
    if quiet := groups.pop("none", None):
        opening = (
            "It finds none" if found and not (missed or borderline) else "This attack finds no leak"
        )
        yield f"{opening}: {figures_with(quiet, metric)}."
        yield "Another attack may do better."
        yield detection_limit(result) if threat == "membership" else ""
    for state, group in groups.items():
        reasons = grouped(group, lambda a: a.why_unmeasured(metric) or a.finding(threat).reason)
        yield from (no_verdict(same, state, reason) for reason, same in reasons.items())
    yardsticks = [arm.score(metric)["chance"] for arm in arms if arm.evaluated(metric)]
    if arms[0].audited and threat == "attribute" and any(a.finding(threat).tests for a in arms):
        yield f"Strangers' rows give {spread(yardsticks, metric)}, and only the excess counts."


def _level(result: Result, arms: Sequence[ShownArm], metric: str) -> str:
    names = {arm.name for arm in baselines(result)}
    return f"The score is {figures_with([a for a in arms if a.name in names] or arms, metric)}."


def _outcomes(arms: Sequence[ShownArm], metric: str) -> dict[Outcome, dict[ShownArm, Difference]]:
    found: dict[Outcome, dict[ShownArm, Difference]] = {}
    for arm in arms:
        if difference := arm.difference(metric):
            found.setdefault(difference.outcome, {})[arm] = difference
    return found


def _differences(result: Result, arms: Sequence[ShownArm], metric: str) -> Iterator[str]:
    outcomes, clauses = _outcomes(arms, metric), []
    for way in ("lower", "higher"):
        if group := outcomes.get(way):
            sizes = figures_with(list(group), metric, lambda a: abs(outcomes[way][a].size))  # noqa: B023
            clauses.append(f"it is {way} by {sizes} ({_largest_p(list(group.values()))})")
    if group := outcomes.get("same"):
        reach = _reach(list(group.values()), metric)
        clauses.append(f"there is no significant difference with {names_of(list(group))}{reach}")
    if group := outcomes.get("equal"):
        clauses.append(f"it is the same with {names_of(list(group))}")
    if group := outcomes.get("untested"):
        sizes = spread([one.size for one in group.values()], metric, signed=True)
        clauses.append(
            f"it differs by {sizes} with {names_of(list(group))}, with no spread to test"
        )
    if group := outcomes.get("uncorrected"):
        clauses.append(
            f"the difference with {names_of(list(group))} is not significant once the number of "
            "comparisons is allowed for"
        )
    if group := outcomes.get("disputed"):
        clauses.append(f"the two tests disagree with {_disputes(group, metric)}")
    if clauses:
        yield f"Against {baseline_name(result)}, {'; '.join(clauses)}."


def _largest_p(differences: Sequence[Difference]) -> str:
    text = p_value(max(one.shown_p for one in differences))
    return text if len(differences) == 1 else text.replace("=", "≤")


def _reach(differences: Sequence[Difference], metric: str) -> str:
    """The interval at the test's own level, so that the two cannot disagree."""
    lows, highs = zip(*(one.interval for one in differences), strict=True)
    if pd.isna([*lows, *highs]).any() or max(lows) > 0 or min(highs) < 0:
        return ""
    reach = interval(min(lows), max(highs), percent=describe(metric).percent, signed=True)
    which = "interval" if len(differences) == 1 else "intervals within"
    return "" if reach == ABSENT else f" (99% {which} {reach})"


def _disputes(group: dict[ShownArm, Difference], metric: str) -> str:
    if len(group) > 2:
        return names_of(list(group))
    return listing(
        f"{arm.said()}, at {spread([one.size], metric, signed=True)} "
        f"(ANOVA {p_value(one.p)}, paired {p_value(one.paired_p)})"
        for arm, one in group.items()
    )


def _has_floor(arm: ShownArm) -> bool:
    return arm.synthetic and pd.notna(arm.score("quality")["chance"])


def beats_floor(arm: ShownArm) -> bool:
    score = arm.score("quality")
    return bool((score["mean"] if pd.isna(score["ci_low"]) else score["ci_low"]) > score["chance"])


def _quality(arms: Sequence[ShownArm]) -> str:
    made = [arm for arm in arms if arm.synthetic]
    if not made:
        return "Real data scores 1 by definition."
    if not all(map(_has_floor, made)):
        return (
            f"The score is {figures_with(made, 'quality')}, where real data scores 1. What merely "
            "shuffled columns would score was not measured."
        )
    floor = spread([arm.score("quality")["chance"] for arm in made], "quality")
    sides = grouped(made, beats_floor)
    verbs = {True: "beats that", False: "does not clearly beat it"}
    clauses = [f"{figures_with(sides[k], 'quality')} {verbs[k]}" for k in verbs if k in sides]
    return (
        f"Real data scores 1, and merely shuffling each column {floor}. A score of "
        f"{'; one of '.join(clauses)}."
    )
