"""The wording of findings, for every sentence and table that speaks of a leak.

Finding none is only ever said of the attacks that ran. It is never called private, or safe.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from leaklab.execution.results import Result
from leaklab.metrics.registry import Threat, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.report.arms import ShownArm, rows_of
from leaklab.report.measures import attack_said
from leaklab.report.text.words import figure, number, out_of, sentence, share, spread
from leaklab.study.findings import Finding, Row, State, finds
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
