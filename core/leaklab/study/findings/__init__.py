"""Decides from a result's numbers whether something leaks, for both studies and audits.

`findings` reads nothing but a saved result. Verdicts, exit statuses, pages and reports all use what
it returns, and decide nothing themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.execution.results import Result
from leaklab.metrics.base import Threat
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.study.comparisons import Difference, difference, planned_folds
from leaklab.study.findings.inputs import ArmScores, arm_scores
from leaklab.study.findings.kinds import Figure, Finding
from leaklab.study.findings.rules import apply_rules, over_tolerance
from leaklab.study.scores import MIN_FOLDS, Row
from leaklab.utils.memo import per_result

State = Literal[
    "leak",
    "trace",
    "borderline",
    "none found",
    "useful",
    "learnt nothing",
    "above floor",
    "at floor",
    "below floor",
    "running",
    "failed",
    "inconclusive",
    "unmeasured",
]
Change = Literal["lower", "higher", "same", "unclear", "untested"]
AT_CHANCE = 0.02
"""A utility at most this far above chance means that the target model learnt nothing."""
LARGE_GAP = 0.03
"""Two scores that differ by more than this are never reported as "about the same"."""
SMALL_LOSS = 0.25
"""A loss of utility is called small up to this share of the baseline's margin over chance."""
_CHANGES: dict[str, Change] = {
    "lower": "lower",
    "higher": "higher",
    "same": "same",
    "equal": "same",
    "untested": "untested",
}


@dataclass(frozen=True)
class Part:
    """One part of the answer about a generator: utility, quality, membership or the attribute.

    Attributes:
        metric: The measure that is quoted. For membership it is the strongest attack's AUC.
        own, real: The metric's value with this generator, and with the baseline.
        state, real_state: What each figure means. A threat is a "leak" when it is shown to be above
            the tolerances, a "trace" when it is found but is not, and otherwise "none found".
            Any part can also be "running", "failed", "inconclusive" or "unmeasured": see `reason`.
        difference: The test between the two figures.
        tests: The rows of the `leaks` frame about this threat.
        trigger: The most severe finding that reports a leak, if there is one.
    """

    topic: str
    metric: str
    own: Figure | None
    state: State
    reason: str = ""
    tests: Sequence[Row] = ()
    trigger: Finding | None = None
    real: Figure | None = None
    real_state: State | None = None
    difference: Difference | None = None

    @property
    def found(self) -> bool:
        return self.state in ("leak", "trace")

    @property
    def change(self) -> Change:
        """How the figure differs from the baseline's.

        It is "unclear" where the tests disagree, or a large gap is not significant.
        """
        if not self.difference:
            return "untested"
        change = _CHANGES.get(self.difference.outcome, "unclear")
        return "unclear" if change == "same" and abs(self.difference.size) > LARGE_GAP else change

    @property
    def large_loss(self) -> bool:
        """Whether it is below the baseline's by more than `SMALL_LOSS` allows."""
        if not (self.own and self.real and self.change == "lower"):
            return False
        return self.real.value - self.own.value > SMALL_LOSS * (self.real.value - self.real.chance)

    @property
    def borderline(self) -> bool:
        """Whether no leak is found, but a test is significant before multiple-test correction."""
        return self.state == "none found" and any(test["p"] < ALPHA for test in self.tests)

    @property
    def weak(self) -> bool:
        """Whether the quoted figure is not from the strongest attack, which combines the others."""
        strongest = strongest_of(ATTACKS)
        return not (strongest and self.own and self.own.attack == strongest.name)


@dataclass(frozen=True)
class ArmFindings:
    """All that is concluded about one generator and its settings.

    `findings` lists the most severe first, and is empty while the work is `running`.
    """

    arm: str
    baseline: str
    running: bool
    utility: Part
    quality: Part
    membership: Part
    attribute: Part
    findings: tuple[Finding, ...]
    scores: ArmScores

    @property
    def learnt_nothing(self) -> bool:
        """Whether its utility is at chance while the baseline's is not."""
        return self.utility.state == "learnt nothing" and self.utility.real_state == "useful"


@per_result
def findings(result: Result) -> dict[str, ArmFindings]:
    """Work out from a result's scores what each synthetic table loses and what it leaks.

    Args:
        result: A result of any format, finished or not.

    Returns:
        The findings for each generator and its settings, by the name in the result's `arm` column.
        The real-data baseline has an entry too.

    Example:
        >>> found = findings(leaklab.load("original"))
        >>> found["ctgan-fast n=5000 m=100000 epochs=300"].membership.state
        'trace'
    """
    alone = {arm.name: _decide(arm, result) for arm in arm_scores(result)}
    return {name: _compared(own, alone.get(own.baseline), result) for name, own in alone.items()}


def metric_state(result: Result, arm: str, metric: str) -> State:
    """The state, such as "leak" or "none found", of one attack metric in one arm.

    P-values are corrected for all of the arm's tests. The state is "borderline" if the metric is
    significant only without that correction.
    """
    own = findings(result)[arm]
    part = own.attribute if describe(metric).threat == "attribute" else own.membership
    if (figure := own.scores.figure(metric)) is None:
        return part.state if part.state in ("running", "failed") else "unmeasured"
    test = next((test for test in part.tests if test["metric"] == metric), None)
    p = test["p"] if test else own.scores.summary[metric]["leak_p"]
    if part.topic == "membership" and not describe(metric).limit:  # An accuracy has no tolerance.
        figure = own.scores.figure(f"{figure.attack}_auc") or figure
    large = over_tolerance(own.scores, figure) or (
        metric == "copies_members" and any(one.kind == "copies" for one in own.findings)
    )
    return _test_state(part, p, test["p_corrected"] if test else p, large)


def risk_state(result: Result, arm: str, row: Row) -> State:
    """What a row of an audit's `risks` frame shows, such as "leak" or "none found"."""
    if not row["non_members_total"]:
        return "unmeasured"
    own = findings(result)[arm]
    large = row["members"] - row["non_members"] > own.scores.tolerances.max_tpr
    return _test_state(own.membership, row["p"], row["p"], large)


def can_arise(result: Result, threat: Threat) -> bool:
    """Whether the settings include an attack on this threat, and the table allows that attack."""
    if threat == "attribute" and result.manifest.data.get("sensitive") is None:
        return False
    chosen = result.manifest.settings.get("attacks", ())
    return any(name in ATTACKS and ATTACKS[name].threat == threat for name in chosen)


def _test_state(part: Part, p: float, corrected: float, large: bool) -> State:
    """The state of one test, which is never more severe than that of its threat's `part`."""
    if part.found and corrected < ALPHA:
        return "leak" if large and part.state == "leak" else "trace"
    if not part.found and part.state != "none found":
        return part.state
    return "borderline" if p < ALPHA else "none found" if p >= ALPHA else "inconclusive"


def _decide(arm: ArmScores, result: Result) -> ArmFindings:
    """What is concluded about an arm, before its parts are set beside its baseline's."""
    running = _is_running(arm, planned_folds(result))
    found = [] if running else apply_rules(arm)
    parts = [
        _score_part(arm, "utility", _utility_state(arm)),
        _score_part(arm, "quality", _quality_state(arm)),
        _threat_part(arm, "membership", found, result),
        _threat_part(arm, "attribute", found, result),
    ]
    if running:
        parts = [replace(part, state="running", reason="") for part in parts]
    utility, quality, membership, attribute = parts
    baseline = arm.baseline.name if arm.baseline else ""
    return ArmFindings(
        arm.name, baseline, running, utility, quality, membership, attribute, tuple(found), arm
    )


def _is_running(arm: ArmScores, folds: int) -> bool:
    """Whether the arm is still being computed.

    A study in which another arm failed is never marked complete, so there the number of finished
    folds decides.
    """
    manifest = arm.manifest
    decided = manifest.verdict or "checks" in manifest.data
    if manifest.complete or decided or arm.name in manifest.failures:
        return False
    if not manifest.failures or manifest.kind == "audit":
        return True
    awaited = (ATTACKS[name] for name in manifest.settings.get("attacks", ()) if name in ATTACKS)
    metrics = ["utility", *(one.metrics[0].name for one in awaited if one.ranks_people)]
    return any(arm.summary.get(metric, {}).get("folds", 0) < folds for metric in metrics)


def _compared(own: ArmFindings, real: ArmFindings | None, result: Result) -> ArmFindings:
    """Add the baseline's figures, and the tests against them, to an arm's parts."""
    if real is None:
        return own

    def beside(part: Part, other: Part) -> Part:
        test = None if own.running else difference(result, own.arm, part.metric)
        figure = real.scores.figure(part.metric)
        return replace(part, real=figure, real_state=other.state, difference=test)

    return replace(
        own,
        utility=beside(own.utility, real.utility),
        quality=beside(own.quality, real.quality),
        membership=beside(own.membership, real.membership),
        attribute=beside(own.attribute, real.attribute),
    )


def _score_part(arm: ArmScores, metric: str, state: State) -> Part:
    figure, enough = arm.figure(metric), 1 if arm.manifest.kind == "audit" else MIN_FOLDS
    if figure and arm.summary[metric]["folds"] >= enough:
        return Part(metric, metric, figure, state)
    if arm.failure:
        return Part(metric, metric, figure, "failed", arm.failure)
    return Part(metric, metric, figure, "unmeasured", arm.unmeasured.get(metric, ""))


def _utility_state(arm: ArmScores) -> State:
    """Whether an arm is "useful", has "learnt nothing" or is "unmeasured".

    An interval that reaches chance is not enough for "learnt nothing": the mean must be low too.
    """
    if (own := arm.figure("utility")) is None:
        return "unmeasured"
    real = arm.baseline.figure("utility") if arm.baseline else None
    margin, real_margin = own.value - own.chance, real.value - own.chance if real else 0
    at_chance = margin <= AT_CHANCE or (
        own.low <= own.chance and margin < max(0.05, real_margin / 4)
    )
    return "learnt nothing" if at_chance else "useful"


def _quality_state(arm: ArmScores) -> State:
    """How quality compares with its floor, which is the quality of shuffled columns."""
    own = arm.figure("quality")
    if own is None or not own.chance >= 0:
        return "unmeasured"
    if own.value < own.chance:
        return "below floor"
    return "at floor" if own.low <= own.chance or own.value == own.chance else "above floor"


def _threat_part(arm: ArmScores, threat: Threat, found: list[Finding], result: Result) -> Part:
    """The answer on one threat. A leak outranks any doubt, and a doubt outranks "none found"."""
    tests = [test for test in arm.tests if test["kind"] == threat]
    measured = [name for name in arm.summary if describe(name).threat == threat]
    figure = arm.strongest
    if threat == "attribute":
        deciding = (arm.figure(name) for name in measured if describe(name).in_verdict)
        figure = max(filter(None, deciding), key=lambda one: one.value, default=None)
    own = [one for one in found if one.topic == threat]
    trigger = next((one for one in own if one.leak), None)
    part = Part(threat, figure.metric if figure else "", figure, "none found", "", tests, trigger)
    if trigger:
        large = any(one.leak and one.gravity == "fail" for one in own)
        if threat == "attribute":
            large = bool(trigger.figure and over_tolerance(arm, trigger.figure))
        return replace(part, state="leak" if large else "trace")
    doubts = [one.sentence for one in own if one.gravity != "note"] or arm.manifest.voiding
    if measured and doubts:
        return replace(part, state="inconclusive", reason=doubts[0])
    if arm.failure and can_arise(result, threat):
        return replace(part, state="failed", reason=arm.failure)
    if any(test["attack"] for test in tests):
        return part
    why = (text for metric, text in arm.unmeasured.items() if describe(metric).threat == threat)
    return replace(part, state="unmeasured", reason=next(why, ""))
