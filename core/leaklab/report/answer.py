"""The answer in one sentence: what was lost, what stopped leaking, and what still leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from leaklab.execution.results import Result
from leaklab.metrics.registry import Threat
from leaklab.report import sentences
from leaklab.report.arms import Chosen, ShownArm, arms_of, baseline_name, baselines, can_arise
from leaklab.report.differences import largest
from leaklab.report.measures import attack_said
from leaklab.report.sentences import grouped, names_of
from leaklab.report.words import figure, sentence, spread
from leaklab.utils.phrases import listed, listing

Tone = Literal["leak", "clear", "caution"]
_SUBJECTS: dict[Threat, str] = {"membership": "membership", "attribute": "the sensitive attribute"}
_TONES: dict[str, Tone] = {"fail": "leak", "review": "caution", "pass": "clear"}
_CLAUSES = {
    "still": "{subject} still leaks",
    "found": "{subject} leaks",
    "stopped": "the leak of {subject} is no longer found",
    "none": "no leak of {subject} is found",
    "void": "no verdict on {subject} can be given",
    "failed": "a failure leaves {subject} without a verdict",
    "unfinished": "{subject} has no verdict yet",
    "unmeasured": "the leak of {subject} could not be measured",
    "unattacked": "{subject} was not attacked",
}


@dataclass(frozen=True)
class Answer:
    """`tone` is "clear" only if nothing was found and none of the `caveats` weakens that.

    weak_only: some arm shows no leak of membership, but the strongest attack has not tried it.
    """

    text: str
    tone: Tone
    caveats: list[str] = field(default_factory=list)
    weak_only: bool = False


def answer(result: Result, arms: Chosen = None) -> Answer:
    """It rests on every attack that ran. An audit's is the reason for its verdict."""
    shown = arms_of(result, arms)
    subjects = _subjects(result, shown)
    quiet = [arm for arm in subjects if (f := arm.finding("membership")).state == "none" and f.weak]
    if verdict := result.verdict:
        caveats = [*verdict.get("also", ()), *([_weak(quiet)] if quiet else [])]
        caveats += [
            f"The sensitive attribute leaks: {sentences.trigger(arm, 'attribute')}."
            for arm in subjects
            if arm.finding("attribute").found
        ][:1]
        return Answer(verdict["reason"], _TONES[verdict["verdict"]], caveats, bool(quiet))
    if not subjects:
        return Answer("Nothing has been measured.", "caution", failures(result))
    threats = [t for t in _SUBJECTS if t == "membership" or can_arise(result, t)]
    findings = [arm.finding(threat) for arm in subjects for threat in threats]
    caveats = list(dict.fromkeys(_caveats(result, shown, subjects, threats, quiet)))
    tone: Tone = "caution" if caveats or any(f.state != "none" for f in findings) else "clear"
    if any(finding.found for finding in findings):
        tone = "leak"
    voiding = result.manifest.voiding
    if voiding and not any(arm.finding("membership").found for arm in subjects):
        rest = [caveat for caveat in caveats if voiding[0] not in caveat]
        return Answer(f"No verdict can be given. {voiding[0]}", "caution", rest)
    return Answer(_sentence(result, subjects, threats), tone, caveats, bool(quiet))


def failures(result: Result) -> list[str]:
    """A sentence for each reason why arms failed. Such an arm may be absent from all else."""
    names: dict[str, list[str]] = {}
    for name, reason in result.manifest.failures.items():
        names.setdefault(reason, []).append(name)
    return [
        f"Nothing here clears {listed(failed, 3)}, which failed: {reason.rstrip('.')}."
        for reason, failed in names.items()
    ]


def _subjects(result: Result, shown: Sequence[ShownArm]) -> list[ShownArm]:
    """The arms that the answer is about. Controls and baselines are, only if there is no other."""
    yardsticks = {arm.name for arm in baselines(result)}
    others = [arm for arm in shown if arm.name not in yardsticks and not arm.real]
    return [arm for arm in others if arm.contender] or others or list(shown)


def _sentence(result: Result, subjects: Sequence[ShownArm], threats: Sequence[Threat]) -> str:
    yardsticks = {arm.name for arm in baselines(result)}
    opening = f"against {baseline_name(result)}"
    if len(subjects) == 1:
        opening = f"with {subjects[0].said()} in place of {baseline_name(result)}"
    if all(arm.name in yardsticks or arm.real for arm in subjects) or not yardsticks:
        opening = f"with {subjects[0].said()}" if len(subjects) == 1 else "among these arms"
    clauses = [] if result.manifest.data.get("label") is None else [_utility(subjects)]
    clauses += [_threat(subjects, threat) for threat in threats]
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    so_far = "" if all(arm.finished or arm.failure for arm in subjects) else "so far, "
    return sentence(f"{so_far}{opening}, {'; '.join(clauses)}")


def _utility(arms: Sequence[ShownArm]) -> str:
    scored = [arm for arm in arms if "utility" in arm.summary]
    if not scored:
        return "utility was not measured"
    level = spread([arm.mean("utility") for arm in scored], "utility")
    differences = {arm: found for arm in scored if (found := arm.difference("utility"))}
    if len(arms) == 1 and differences:
        difference = differences[arms[0]]
        before = figure(arms[0].mean("utility") - difference.size, "utility")
        verbs = {"lower": "falls", "higher": "rises"}
        if difference.outcome in verbs:
            return f"utility {verbs[difference.outcome]} from {before} to {level}"
        if difference.outcome in ("same", "equal"):
            return f"utility shows no significant change ({level}, against {before})"
        return f"utility is {level}, against {before}"
    if lower := [arm for arm, found in differences.items() if found.outcome == "lower"]:
        lost = spread([-differences[arm].size for arm in lower], "utility")
        return f"utility falls by {lost}{_which(lower, arms)}"
    if not differences:
        return f"utility is {level}"
    before = spread([arm.mean("utility") - d.size for arm, d in differences.items()], "utility")
    if len(differences) == len(arms) and all(
        found.size >= 0 or found.outcome == "same" for found in differences.values()
    ):
        return f"utility shows no significant loss ({level}, against {before})"
    return f"utility is {level}, against {before}"


def _threat(arms: Sequence[ShownArm], threat: Threat) -> str:
    groups = grouped(arms, lambda arm: _story(arm, threat))
    clauses: list[str] = []
    if "still" in groups and "found" in groups:
        groups["found"] += groups.pop("still")
    if "stopped" in groups and "none" in groups:
        groups["none"] += groups.pop("stopped")
    for story, template in _CLAUSES.items():
        if group := groups.get(story):
            clause = template.format(subject="it" if clauses else _SUBJECTS[threat])
            if clauses and story in ("stopped", "none"):
                clause = "no leak is found"
            quoted = _quoted(group, threat) if story in ("still", "found") else ""
            which = _which(group, arms, denied=clause.startswith("no "))
            clauses.append(f"{clause}{which}{quoted}")
    return ", while ".join(filter(None, [clauses[0], listing(clauses[1:])]))


def _story(arm: ShownArm, threat: Threat) -> str:
    """The arm's finding, in the light of its baseline's."""
    finding, baseline = arm.finding(threat), arm.baseline
    if finding.state == "unmeasured" and not finding.reason:
        return "unattacked"
    if baseline and baseline.finding(threat).found:
        return {"found": "still", "none": "stopped"}.get(finding.state, finding.state)
    return finding.state


def _quoted(arms: Sequence[ShownArm], threat: Threat) -> str:
    """The figure that triggered the verdict; of several arms, the largest."""
    triggers = {arm: test for arm in arms if (test := arm.finding(threat).trigger)}
    test = largest(list(triggers.values()))
    worst = next(arm for arm in triggers if triggers[arm] is test)
    if threat == "attribute" and not worst.audited:
        value, chance = (figure(test[key], test["metric"]) for key in ("value", "chance"))
        return f" ({'up to ' if len(arms) > 1 else ''}{value}, where chance is {chance})"
    if len(arms) > 1:
        return f" (most with {worst.said()}: {sentences.evidence(worst, test)})"
    difference, change = worst.difference(test["metric"]), ""
    if difference and difference.outcome in ("lower", "higher") and test["attack"]:
        before = figure(test["value"] - difference.size, test["metric"])
        change = f", {'down' if difference.size < 0 else 'up'} from {before}"
    return f" ({sentences.evidence(worst, test, change)})"


def _which(some: Sequence[ShownArm], arms: Sequence[ShownArm], denied: bool = False) -> str:
    if len(some) == len(arms):
        two, many = (" with either", "any of the") if denied else (" with both", "all")
        return {1: "", 2: two}.get(len(arms), f" with {many} {len(arms)} arms")
    return f" with {names_of(some)}" if len(some) <= 2 else f" with {len(some)} of {len(arms)} arms"


def _caveats(
    result: Result,
    shown: Sequence[ShownArm],
    subjects: Sequence[ShownArm],
    threats: Sequence[Threat],
    quiet: Sequence[ShownArm],
) -> Iterator[str]:
    manifest = result.manifest
    yield from manifest.voiding
    yield from failures(result)
    if not manifest.complete and not manifest.failures:
        yield "This result is partial: not everything has finished."
    for threat in threats:
        findings = {arm: arm.finding(threat) for arm in subjects}
        for finding in findings.values():
            if finding.state == "unmeasured" and finding.reason:
                yield f"The leak of {_SUBJECTS[threat]} could not be measured. {finding.reason}"
        if near := [
            a for a, found in findings.items() if found.state == "none" and found.borderline
        ]:
            yield (
                f"With {names_of(near)}, {_SUBJECTS[threat]} is borderline: a test beats chance, "
                "but not once all the tests are allowed for."
            )
    if quiet:
        yield _weak(quiet)
    if any(arm.audited and arm.finding("membership").state == "none" for arm in subjects):
        yield sentences.detection_limit(result)
    if any(arm.entry.needs_others and arm.finding("membership").found for arm in shown):
        yield (
            "A leak is also found with the control that never saw the members. That is a false "
            "alarm, or else the table holds the same people more than once."
        )


def _weak(arms: Sequence[ShownArm]) -> str:
    ran = dict.fromkeys(name for arm in arms for name in arm.finding("membership").attacks)
    return (
        f"Only weaker attacks ran ({listing(map(attack_said, ran))}), and found no leak with "
        f"{names_of(arms)}. The strongest attack may find one."
    )
