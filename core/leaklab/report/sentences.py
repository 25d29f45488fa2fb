"""The fixed sentences on a result's findings, and the phrases that captions share.

Nothing here decides whether something leaks: each sentence is looked up by a state from
`study.findings`. Finding no leak is only said of the attacks that ran, and is never called safe.
"""

import math
import re
from collections.abc import Sequence

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.report.arms import (
    Chosen,
    ShownArm,
    arms_of,
    baseline_name,
    baselines,
    choice_text,
    grouped,
    records_of,
    values_of,
)
from leaklab.report.words import p_value, paragraph, sentence
from leaklab.study.comparisons import Difference, deciding_test
from leaklab.study.findings import Part
from leaklab.utils.messages import counted, listed, listing, share

LABELS = {
    "leak": "leak found",
    "trace": "trace",
    "borderline": "borderline",
    "none found": "none found",
    "inconclusive": "cannot say",
    "failed": "failed",
    "running": "not finished",
    "unmeasured": "not measured",
}
"""The text that a table shows for each state of an attack or a threat."""
TESTED = ("leak", "trace", "borderline", "none found")
"""The states that a finished test gives, the gravest first."""
STAR = f"A star marks a score that beats chance (p < {ALPHA}, corrected for the number of tests)."
WEAK = "The strongest attack has not run, and may find more."
BORDERLINE = "one test suggests a leak, but with so many tests that could be chance"

_HEADINGS = {
    "leak": "A leak",
    "trace": "Only a trace",
    "borderline": "Borderline",
    "none found": "This attack found nothing",
    "above floor": "Above shuffled columns",
    "at floor": "About level with shuffled columns",
    "below floor": "Below shuffled columns",
    "lower": "Lower than {baseline}",
    "higher": "Higher than {baseline}",
    "same": "No clear difference from {baseline}",
    "equal": "The same as {baseline}",
    "uncorrected": "Borderline (with so many comparisons, it could be chance)",
    "disputed": "The ANOVA and the paired test disagree",
    "untested": "Too little variation to compare",
    "learnt nothing": "At chance",
    "inconclusive": "No verdict",
    "failed": "Failed",
    "running": "Still running",
    "unmeasured": "Not measured",
    "": "Score",
}
_ABOUT_TABLE = {
    "leak": "This table gives away who was in the training data. Treat it as personal data.",
    "trace": "The attacks found a trace of who was in the training data.",
    "none found": "The attacks that ran found no membership leak. That is not a guarantee.",
    "inconclusive": "The attacks could not test this table. Treat it as personal data.",
    "failed": "Part of the attacks on this table failed. Treat it as personal data.",
    "running": "The attacks on this table have not finished. Treat it as personal data.",
    "unmeasured": "This table was not attacked. Treat it as personal data.",
}
_GRAVEST_FIRST = ["leak", "inconclusive", "failed", "running", "trace", "none found", "unmeasured"]
_TEST_PHRASES = {
    "ANOVA": "a one-way ANOVA",
    "paired": "the corrected resampled t-test",
    "bootstrap": "a bootstrap over people",
}
_TEST_NAMES = {"ANOVA": "ANOVA", "paired": "Paired", "bootstrap": "Bootstrap"}
_MAX_NAMED = 4


def label(part: Part) -> str:
    """A table's text for the combined finding of all attacks on one threat, such as "trace"."""
    return LABELS["borderline" if part.borderline else part.state]


def attack_state(arm: ShownArm, attack: str) -> str:
    """The gravest state among the measures of one membership attack."""
    own = (m for m in map(describe, arm.summary) if m.attack == attack and m.threat)
    states = [arm.state(metric.name) for metric in own] or [arm.state(f"{attack}_auc")]
    return next((state for state in TESTED if state in states), states[0])


def test_name(difference: Difference) -> str:
    """The test's name, such as "ANOVA", with "(Holm)" added if the user chose the baseline."""
    return _TEST_NAMES[difference.test] + (" (Holm)" if difference.chosen else "")


def test_result(difference: Difference) -> str:
    """The test's name and p-value, such as "ANOVA p = 0.003"."""
    if math.isnan(difference.shown_p):
        return "equal" if difference.outcome == "equal" else "no test"
    return f"{test_name(difference)} {p_value(difference.shown_p)}"


def names_of(arms: Sequence[ShownArm]) -> str:
    """The arms' names for a sentence, cut short where there are many."""
    return listing((arm.prose_name() for arm in arms), most=_MAX_NAMED)


def brief(result: Result, metric: str, arms: Chosen = None) -> str:
    """One short line under a panel, such as "A leak for real data. Only a trace for CTGAN."."""
    shown = arms_of(result, arms)

    def named(group: list[ShownArm]) -> str:
        if len(group) <= 2:
            return f"for {names_of(group)}"
        if len(group) == len(shown):
            return "in every box"
        if group == [arm for arm in shown if not arm.real]:
            return "in every box except real data"
        return f"in {len(group)} of the {len(shown)} boxes"

    groups = _by_heading(result, shown, metric)
    return paragraph(*(f"{heading} {named(group)}." for heading, group in groups.items()))


def verdict(result: Result, metric: str, arms: Chosen = None) -> str:
    """Sentences on one measure: the arms' scores grouped by finding, and why any is missing."""
    shown = arms_of(result, arms)
    lines = [
        f"{heading}: {', '.join(_name_and_score(arm, metric) for arm in group)}."
        for heading, group in _by_heading(result, shown, metric).items()
    ]
    unmeasured = records_of(result, "unmeasured", metric=metric)
    names = {arm.name for arm in shown}
    reasons = dict.fromkeys(row["reason"] for row in unmeasured if row["arm"] in names)
    disputes = (
        f"For {arm.prose_name()} the tests of the difference disagree: {test_result(found)}, "
        f"paired {p_value(found.paired_p)}."
        for arm in shown
        if (found := arm.difference(metric)) and found.outcome == "disputed"
    )
    return paragraph(*lines, *disputes, *reasons)


def copies_verdict(result: Result, arms: Chosen = None) -> str:
    """Sentences on the shares of members and non-members with an exact synthetic copy."""
    lines = []
    for arm in (arm for arm in arms_of(result, arms) if arm.synthetic and not arm.defended):
        for row in records_of(result, "copies", arm=arm.name):
            shares = (
                f"{share(row[f'{who}_copied'] / row[who])} of {who.replace('_', '-')}"
                for who in ("members", "non_members")
                if row[who]
            )
            state = LABELS[arm.state("copies_members")]
            lines.append(f"With {arm.prose_name()}, {listing(shares)} have an exact copy: {state}.")
    return paragraph(*lines) or "No copies were counted."


def copied_columns(result: Result, arms: Chosen = None) -> list[str]:
    """A sentence for each leaking synthetic table on the columns that together reveal members."""
    return [
        f"With {arm.prose_name()}, these columns together give members away: {listed(columns)}."
        for arm in arms_of(result, arms)
        if arm.synthetic and not arm.defended and arm.findings.membership.found
        if (rows := records_of(result, "copied_columns", arm=arm.name))
        and (columns := [column_title(result, row["column"]) for row in rows])
    ]


def about_table(result: Result, arm: str) -> str:
    """What the study found about one synthetic table, to stand beside its download."""
    own = arms_of(result, [arm])[0]
    if own.entry.real_rows:
        return "These are real people's rows. Treat this table as personal data."
    if result.verdict:
        return _audit_verdict(result)
    # Every target and defence reads the same table, so the gravest of their findings counts.
    parts = (a.findings.membership for a in arms_of(result) if a.table_key == own.table_key)
    part = min(parts, key=lambda one: _GRAVEST_FIRST.index(one.state))
    weak = WEAK if weakly_attacked(part) else ""
    return paragraph(
        _ABOUT_TABLE[part.state], explain(part), weak, *privacy_lines(result, [arm])[:2]
    )


def weakly_attacked(part: Part) -> bool:
    """Whether at most a trace was found, but the strongest attack has not run."""
    return part.weak and part.state in ("trace", "none found")


def privacy_lines(result: Result, arms: Chosen = None) -> list[str]:
    """The result's notes on its private generators: the ε and δ that hold, and their limits."""
    names = {arm.generator for arm in arms_of(result, arms) if arm.entry.private}
    return [note for note in result.manifest.notes if names & set(re.split(r"[ ,]", note))]


def explain(part: Part) -> str:
    """A sentence on the finding that decided a threat's state, or on why it has no verdict."""
    return part.trigger.sentence if part.trigger else sentence(part.reason)


def failures(result: Result) -> list[str]:
    """A sentence for each reason why arms failed. A failed arm may appear nowhere else."""
    failed = result.manifest.failures
    return [
        f"There is no verdict for {listed(names, 3)}, which failed: {reason.rstrip('.')}."
        for reason, names in grouped(failed, failed.__getitem__).items()
    ]


def table_title(result: Result) -> str:
    """The table's name. A data frame has none, so it is described by its size and label."""
    data = result.manifest.data
    title = str(data.get("title") or data.get("name") or "")
    if title.lower() not in ("", "data frame"):
        return title
    label = f" with the label {data['label']}" if data.get("label") else ""
    return f"a table of {data['rows']:,} rows{label}"


def setup_phrase(result: Result, arms: Sequence[ShownArm]) -> str:
    """A caption's phrase for the table and the arms' shared settings: "Adult, with N = 500"."""
    keys = dict.fromkeys(key for arm in arms if not arm.audited for key in arm.settings)
    shared = [
        choice_text(key, values[0])
        for key in keys
        if key != "target" and len(values := values_of(arms, key)) == 1
    ]
    line = table_title(result) + (f", with {listing(shared)}" if shared else "")
    return line if result.manifest.complete else f"{line} (a partial result)"


def comparison_phrase(result: Result) -> str:
    """A phrase for the test and the baseline, such as "a one-way ANOVA against real data"."""
    line = f"{_TEST_PHRASES[deciding_test(result)]} against {baseline_name(result)}"
    if all(arm.real for arm in baselines(result)):
        return line
    return f"{line}, with Holm's correction for the number of comparisons"


def cautions(*results: Result) -> list[str]:
    """Warnings to end the caption of a figure or table of leakage, so that it can stand alone."""
    lines = []
    for result in results:
        stated = _audit_verdict(result)
        lines += [stated, *(text for text in result.manifest.voiding if text not in stated)]
        if failed := len(result.manifest.failures):
            lines.append(f"{counted(failed, 'generator')} failed, in whole or in part.")
    return list(dict.fromkeys(filter(None, lines)))


def result_names(results: Sequence[Result]) -> list[str]:
    """A distinct name for each result: its table's title if those all differ, or else its name."""
    for names in ([table_title(r) for r in results], [r.manifest.name for r in results]):
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({place})" for place, name in enumerate(names, 1)]


def column_title(result: Result, column: str) -> str:
    """A column's description, such as "Education" for SCHL, or its name if it has none."""
    return str(result.manifest.data.get("descriptions", {}).get(column, column))


def _audit_verdict(result: Result) -> str:
    found = result.verdict
    return f"The audit's verdict is {found['verdict']}. {found['reason']}" if found else ""


def _by_heading(result: Result, arms: Sequence[ShownArm], metric: str) -> dict[str, list[ShownArm]]:
    """Group the arms under headings such as "A leak", by what their score on `metric` shows.

    An arm with no finding, such as real data for utility, is left out unless no arm has one.
    """
    groups = grouped(arms, lambda arm: _heading_key(arm, metric))
    if len(groups) > 1:
        groups.pop("", None)
    baseline = baseline_name(result)
    return {
        text.format(baseline=baseline): groups[k] for k, text in _HEADINGS.items() if k in groups
    }


def _heading_key(arm: ShownArm, metric: str) -> str:
    """What one arm's score on one measure shows, such as "leak", as a key of `_HEADINGS`."""
    found, about = arm.findings, describe(metric)
    if about.threat == "membership" and about.attack:
        return attack_state(arm, about.attack)
    if about.threat:
        return arm.state(metric)
    if found.running or metric not in arm.summary:
        return "failed" if arm.failure else "running" if found.running else "unmeasured"
    if metric == "quality":
        return found.quality.state if arm.synthetic else ""
    if metric == "utility" and found.learnt_nothing:
        return "learnt nothing"
    return difference.outcome if (difference := arm.difference(metric)) else ""


def _name_and_score(arm: ShownArm, metric: str) -> str:
    return paragraph(arm.prose_name(), arm.mean_text(metric) if metric in arm.summary else "")
