"""Phrases for the captions of charts and tables: the data, the settings and the tests."""

from collections.abc import Sequence

from leaklab.execution.results import Result
from leaklab.report.arms import ShownArm, baseline_name, baselines, choice_text
from leaklab.report.sweeps import values_of
from leaklab.study.comparisons import deciding_test
from leaklab.utils.phrases import counted, listing

_TESTS = {
    "ANOVA": "a one-way ANOVA",
    "paired": "the corrected resampled t-test",
    "bootstrap": "a bootstrap over people",
}


def table_title(result: Result) -> str:
    """The table's name. A data frame has none, so it is described by its size and label."""
    data = result.manifest.data
    title = str(data.get("title") or data.get("name") or "")
    if title.lower() not in ("", "data frame"):
        return title
    label = f" with the label {data['label']}" if data.get("label") else ""
    return f"a table of {data['rows']:,} rows{label}"


def setting_line(result: Result, arms: Sequence[ShownArm]) -> str:
    """A caption's phrase for the table and the arms' shared settings: "Adult, with N = 500"."""
    keys = dict.fromkeys(key for arm in arms if not arm.audited for key in arm.settings)
    shared = [
        choice_text(key, values[0])
        for key in keys
        if key != "target" and len(values := values_of(arms, key)) == 1
    ]
    line = table_title(result) + (f", with {listing(shared)}" if shared else "")
    return line if result.manifest.complete else f"{line} (a partial result)"


def comparison_line(result: Result) -> str:
    """A phrase for the test and the baseline, such as "a one-way ANOVA against real data"."""
    line = f"{_TESTS[deciding_test(result)]} against {baseline_name(result)}"
    if all(arm.real for arm in baselines(result)):
        return line
    return f"{line}, with Holm's correction for the number of comparisons"


def cautions(result: Result) -> list[str]:
    """Warnings to end the caption of a figure or table of leakage, so that it can stand alone."""
    failed, verdict = len(result.manifest.failures), result.verdict
    lines = [f"The audit's verdict is {verdict['verdict']}. {verdict['reason']}"] if verdict else []
    lines += [text for text in result.manifest.voiding if text not in " ".join(lines)]
    return lines + (
        [f"{counted(failed, 'generator')} failed, in whole or in part."] if failed else []
    )


def result_names(results: Sequence[Result]) -> list[str]:
    """A distinct name for each result: its table's title if those all differ, or else its name."""
    for names in ([table_title(r) for r in results], [r.manifest.name for r in results]):
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({place})" for place, name in enumerate(names, 1)]


def column_title(result: Result, column: str) -> str:
    """A column's description, such as "Education" for SCHL, or its name if it has none."""
    return str(result.manifest.data.get("descriptions", {}).get(column, column))
