"""A result's headline, called its answer: how much utility was lost, and what still leaks.

A study's answer has three parts: utility, membership and the sensitive attribute. Each gives the
score with real data, the score with the generator, and what the change means. An audit's answer is
its verdict.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from leaklab.execution.results import Result
from leaklab.report.arms import Chosen, ShownArm, arms_of, baseline_name, baselines
from leaklab.report.charts import search
from leaklab.report.selection import describe_attack, module_for_kind, unit_of
from leaklab.report.sentences import (
    BORDERLINE,
    explain,
    failures,
    names_of,
    test_result,
    weakly_attacked,
)
from leaklab.report.sweeps import best_setting
from leaklab.report.words import ABSENT, paragraph, score_range, score_text
from leaklab.study.findings import Part, can_arise
from leaklab.study.versions import outdated_warning
from leaklab.utils.messages import listing

Tone = Literal["leak", "caution", "clear", ""]
_VERDICT_TONES: dict[str, Tone] = {"fail": "leak", "review": "caution", "pass": "clear"}
_TONES: dict[str, Tone] = {"leak": "leak", "trace": "", "none found": "clear", "useful": ""}
_MEANINGS = {
    ("leak", "lower"): "less, but it still leaks",
    ("leak", "higher"): "it leaks more",
    ("leak", "same"): "it leaks about as much",
    ("leak", "untested"): "it leaks",
    ("trace", "lower"): "only a trace is left",
    ("trace", "higher"): "higher, but only a trace",
    ("trace", "same"): "about the same, a trace",
    ("trace", "untested"): "only a trace",
    ("none found", "lower"): "lower, and no leak is found",
    ("none found", "higher"): "higher, but no leak is found",
    ("none found", "same"): "about the same",
    ("none found", "unclear"): "no clear change",
    ("none found", "untested"): "no leak is found",
    ("useful", "lower"): "a small loss",
    ("useful", "higher"): "a gain",
    ("useful", "same"): "about the same",
    ("useful", "unclear"): "no clear change",
    ("useful", "untested"): "better than chance",
}
"""The phrase for one part of the answer, by (its state, its change from the baseline)."""
_OTHER_MEANINGS = {
    "learnt nothing": "no better than chance",
    "inconclusive": "no verdict can be given",
    "failed": "part of the work failed",
    "running": "still running",
    "unmeasured": "not measured",
}
"""The phrase for each state whose meaning does not depend on the baseline."""
_BEST_FIRST = ["a gain", "about the same", "no clear change", "a small loss", "a large loss"]
_BEST_FIRST += [_OTHER_MEANINGS["learnt nothing"]]
_GRAVEST_FIRST = ["leak", *_OTHER_MEANINGS, "trace", "none found", "useful"]


@dataclass(frozen=True)
class Tile:
    """One of the three parts of a study's answer, as text.

    topic: "utility", "membership" or "attribute".
    before, after: the score with the baseline (empty without one), and with the generator.
        Several generators or settings give a range.
    meaning: what the change means, such as "only a trace is left".
    unit: what the scores measure.
    test: the test of the difference, such as "ANOVA p = 0.003", if there is only one generator.
    most: with several generators, the one with the highest membership attack score, and that score.
    """

    topic: str
    before: str
    after: str
    meaning: str
    tone: Tone
    unit: str
    test: str = ""
    most: str = ""

    @property
    def title(self) -> str:
        return self.topic.capitalize()

    @property
    def text(self) -> str:
        """The tile as a sentence, such as "Utility 0.789 to 0.740: a small loss."."""
        figures = "" if self.after == ABSENT else self.after
        if self.before and figures:
            ranges = not (self.before + figures).replace(".", "").isdigit()
            figures = ("{} before, {} after" if ranges else "{} to {}").format(self.before, figures)
        most = f"Most with {self.most}." if self.most else ""
        return paragraph(f"{paragraph(self.title, figures)}: {self.meaning}.", most)


@dataclass(frozen=True)
class Answer:
    """The headline of a result of any kind, which is shown before everything else.

    text: the whole answer as plain text. For a study it is the `lead` and then its `tiles`.
    tone: "leak" only for a leak beyond the tolerances, and "clear" only if nothing was found and
        no caveat weakens that.
    lead: the sentence that stands before the tiles.
    subject: the generators that the tiles speak of.
    verdict: an audit's pass, review or fail.
    advice: what to do next.
    evidence: the findings behind the answer.
    caveats: reasons to doubt the answer, and the result's warnings, without duplicates.
    weak_only: whether a generator shows no leak, but the strongest attack has not run against it.
    """

    name: str
    text: str
    tone: Tone = ""
    lead: str = ""
    subject: str = ""
    tiles: Sequence[Tile] = ()
    verdict: str = ""
    advice: str = ""
    evidence: Sequence[str] = ()
    caveats: Sequence[str] = ()
    weak_only: bool = False


def answer(result: Result, arms: Chosen = None) -> Answer:
    """Build the headline of a result of any kind, for the chosen arms.

    >>> answer(load("first-look")).subject
    'sequential trees and CTGAN (fast)'
    """
    name = result.manifest.name
    if result.manifest.kind == "search":
        return Answer(
            name,
            search.verdict(result),
            search.tone(result),
            advice=search.advice(result),
            evidence=search.evidence(result),
            caveats=_caveats(result),
        )
    if module := module_for_kind(result):
        return Answer(name, module.verdict(result), caveats=_caveats(result))
    shown = arms_of(result, arms)
    subjects = _subjects(result, shown)
    if verdict := result.verdict:
        weak = _weak_attack_caveat(subjects)
        return Answer(
            name,
            verdict["reason"],
            _VERDICT_TONES[verdict["verdict"]],
            verdict=verdict["verdict"],
            advice=verdict["advice"],
            evidence=verdict["evidence"],
            caveats=_caveats(result, [*verdict.get("also", ()), *weak], verdict["reason"]),
            weak_only=bool(weak),
        )
    if any(arm.findings.running for arm in subjects):
        text = "Not everything has finished, so there is no verdict yet."
        return Answer(name, text, caveats=_caveats(result))
    if not subjects:
        return Answer(name, "Nothing has been measured.", "caution", caveats=_caveats(result))
    return _study_answer(result, shown, subjects)


def tiles_of(result: Result, arms: Sequence[str]) -> list[Tile]:
    """The utility, membership and attribute tiles for these arms.

    There is no utility tile without a label, and no attribute tile if that leak cannot arise.
    """
    return _tiles(result, arms_of(result, arms))


def _study_answer(result: Result, shown: list[ShownArm], subjects: list[ShownArm]) -> Answer:
    tiles, first, weak = _tiles(result, subjects), subjects[0], _weak_attack_caveat(subjects)
    subject = first.prose_name() if len(subjects) == 1 else _joint_name(subjects)
    compared = any(arm.findings.baseline for arm in subjects)
    lead = f"From {baseline_name(result)} to {subject}." if compared else f"With {subject}."
    if useless := [arm for arm in subjects if arm.findings.learnt_nothing and arm.synthetic]:
        lead = paragraph(_learnt_nothing(useless), lead)
    if critical := result.manifest.voiding:
        lead = paragraph(f"Finding no leak means nothing here. {critical[0]}", lead)
    text = paragraph(lead, *(tile.text for tile in tiles))
    doubts = [*_doubts(shown, subjects, tiles), *weak, *failures(result)]
    tones = {tile.tone for tile in tiles if tile.topic != "utility" or tile.tone}
    tone = _gravest_tone(tones | {"caution"} if doubts or critical else tones)
    best = best_setting(result, [arm.name for arm in shown]) if len(subjects) > 1 else None
    leaks = (first.findings.membership, first.findings.attribute) if len(subjects) == 1 else ()
    return Answer(
        result.manifest.name,
        text,
        tone,
        lead,
        subject,
        tiles,
        advice=paragraph(best.text, best.caveat) if best else "",
        evidence=[explain(part) for part in leaks if part.found],
        caveats=_caveats(result, doubts, text, shown),
        weak_only=bool(weak),
    )


def _subjects(result: Result, shown: Sequence[ShownArm]) -> list[ShownArm]:
    """The arms that the answer is about. Controls and baselines count only if they are alone."""
    baseline_names = {arm.name for arm in baselines(result)}
    others = [arm for arm in shown if arm.name not in baseline_names and not arm.real]
    return [arm for arm in others if arm.contender] or others or list(shown)


def _joint_name(arms: Sequence[ShownArm]) -> str:
    """Name several arms briefly, such as "CTGAN, at 4 settings" or "6 generators"."""
    names = dict.fromkeys(arm.prose_name(without=arm.details) for arm in arms)
    kind = "generators" if all(arm.synthetic for arm in arms) else "alternatives"
    text = listing(names) if len(names) <= 2 else f"{len(names)} {kind}"
    return text if len(names) == len(arms) else f"{text}, at {len(arms)} settings"


def _tiles(result: Result, arms: Sequence[ShownArm]) -> list[Tile]:
    topics = {
        "utility": result.manifest.data.get("label") is not None,
        "membership": True,
        "attribute": can_arise(result, "attribute"),
    }
    return [_tile(result, arms, topic) for topic, arises in topics.items() if arises]


def _tile(result: Result, arms: Sequence[ShownArm], topic: str) -> Tile:
    parts: dict[ShownArm, Part] = {arm: getattr(arm.findings, topic) for arm in arms}
    scores = {arm: part.own for arm, part in parts.items() if part.own}
    metric = next((one.metric for one in scores.values()), topic)
    before = [p.real.value for arm, p in parts.items() if p.real and arm.findings.baseline]
    difference = parts[arms[0]].difference if len(arms) == 1 else None
    unit, most = unit_of(result, metric) if scores else "", ""
    if topic == "membership" and scores:
        attacks = {describe_attack(one.attack).prose_name for one in scores.values()}
        unit = f"AUC of {attacks.pop() if len(attacks) == 1 else 'the best attack that ran'}"
        if len(scores) > 1:
            highest = max(scores, key=lambda arm: scores[arm].value)
            most = f"{highest.prose_name()}: {score_text(scores[highest].value, metric)}"
    return Tile(
        topic,
        score_range(before, metric) if before else "",
        score_range([one.value for one in scores.values()], metric) if scores else ABSENT,
        _joint_meaning(list(parts.values())),
        _gravest_tone({_tone(arm, part) for arm, part in parts.items()}),
        unit,
        test_result(difference) if difference else "",
        most,
    )


def _joint_meaning(parts: Sequence[Part]) -> str:
    """One phrase for several generators: the range of their utility, or their worst leak."""
    if len(meanings := set(map(_meaning, parts))) == 1:
        return meanings.pop()
    if parts[0].topic == "utility":
        ranked = [text for text in _BEST_FIRST if text in meanings]
        if len(ranked) > 1:
            return f"from {ranked[0]} to {ranked[-1]}"
    state = min((part.state for part in parts), key=_GRAVEST_FIRST.index)
    gravest = [part for part in parts if part.state == state]
    meanings = set(map(_meaning, gravest))
    meaning = meanings.pop() if len(meanings) == 1 else _MEANINGS[state, "untested"]
    return meaning if len(gravest) == len(parts) else f"{meaning} ({len(gravest)} of {len(parts)})"


def _meaning(part: Part) -> str:
    if part.state in _OTHER_MEANINGS:
        return _OTHER_MEANINGS[part.state]
    if part.state == "useful" and part.large_loss:
        return "a large loss"
    return _MEANINGS.get((part.state, part.change)) or _MEANINGS[part.state, "untested"]


def _tone(arm: ShownArm, part: Part) -> Tone:
    """The tone in which to show one part of an arm's findings.

    Finding no leak is neutral, not "clear", if it is borderline, if the generator learnt nothing,
    or if its score is not significantly below that of a baseline that leaks.
    """
    no_safer = part.real_state in ("leak", "trace") and part.change != "lower"
    if part.state == "none found" and (no_safer or part.borderline or arm.findings.learnt_nothing):
        return ""
    if part.state == "trace" and part.trigger and part.trigger.gravity != "note":
        return "caution"
    return _TONES.get(part.state, "caution")


def _gravest_tone(tones: set[Tone]) -> Tone:
    order: list[Tone] = ["leak", "caution", "", "clear"]
    return next((tone for tone in order if tone in tones), "")


def _learnt_nothing(arms: Sequence[ShownArm]) -> str:
    cure = " Train it for more epochs." if all("epochs" in arm.settings for arm in arms) else ""
    scores = score_range([arm.mean("utility") for arm in arms], "utility")
    return (
        f"Nothing useful was learnt with {names_of(arms)}: utility is at chance ({scores}), so low "
        f"leakage there is not a success.{cure}"
    )


def _weak_attack_caveat(arms: Sequence[ShownArm]) -> list[str]:
    useful = [arm for arm in arms if not arm.findings.learnt_nothing]
    if weak := [arm for arm in useful if weakly_attacked(arm.findings.membership)]:
        return [f"The strongest attack has not run against {names_of(weak)}, and may find more."]
    return []


def _doubts(
    shown: Sequence[ShownArm], subjects: Sequence[ShownArm], tiles: Sequence[Tile]
) -> Iterator[str]:
    for topic in (tile.topic for tile in tiles if tile.topic != "utility"):
        parts: dict[ShownArm, Part] = {arm: getattr(arm.findings, topic) for arm in subjects}
        for part in parts.values():
            if part.state == "unmeasured" and part.reason:
                yield f"The {topic} leak could not be measured. {part.reason}"
        if borderline := [arm for arm, part in parts.items() if part.borderline]:
            yield f"The {topic} result is borderline for {names_of(borderline)}: {BORDERLINE}."
    if any(arm.entry.needs_others and arm.findings.membership.found for arm in shown):
        yield (
            "A leak is also found with the control that never saw the members. That is a false "
            "alarm, or else the table holds the same people more than once."
        )


def _caveats(
    result: Result, doubts: Sequence[str] = (), stated: str = "", shown: Sequence[ShownArm] = ()
) -> list[str]:
    """The `doubts` and the result's warnings, without repeats or any that `stated` includes."""
    manifest, kept = result.manifest, []
    outdated = outdated_warning(manifest, "This result")
    warnings = _warnings_about(result, shown) if shown and manifest.warnings else manifest.warnings
    for text in [*doubts, outdated, *manifest.voiding, *warnings, *failures(result)]:
        if text not in stated:
            kept.append(text)
            stated += f" {text}"
    return kept


def _warnings_about(result: Result, shown: Sequence[ShownArm]) -> Iterator[str]:
    """The result's warnings, with readable names, less those that only concern hidden arms."""
    titles = {arm.name: arm.prose_name() for arm in arms_of(result)}
    longest_first = map(re.escape, sorted(titles, key=len, reverse=True))
    names = re.compile(rf"(?<![\w-])(?:{'|'.join(longest_first)})(?!\w| \w+=)")
    for text in result.manifest.warnings:
        if not (named := names.findall(text)) or any(arm.name in named for arm in shown):
            yield names.sub(lambda name: titles[name[0]], text)
