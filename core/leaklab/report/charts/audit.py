"""The evidence behind an audit's verdict, as sentences, tables and charts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.audit.detection_limit import CAUGHT
from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import share_interval
from leaklab.plots.chart import Axis, Bars, Chart, Panel, Rule, Series
from leaklab.plots.palette import FOCUS, REST
from leaklab.report.arms import ShownArm, arms_of, records_of, rows_of
from leaklab.report.charts.compare import box_panel
from leaklab.report.charts.panels import leak_note
from leaklab.report.selection import default_metric, unit_of
from leaklab.report.sentences import LABELS, cautions, column_title
from leaklab.report.words import ABSENT, in_sentence, out_of, p_number, paragraph, score_text
from leaklab.study.findings import can_arise, risk_state
from leaklab.study.scores import Row
from leaklab.utils.messages import listed, listing, share

_RISKS = {
    "singling out": "are unique in the real table and appear exactly once in the synthetic one",
    "linking": "are linked to synthetic rows with confidence",
    "inference": "have their '{column}' inferred from their other values",
}
"""For each of the three risks, the words that complete "x% of members ..."."""
PLANTED = {False: "Exact copies", True: "A fifth of their values changed"}
"""The titles of the two kinds of planted leak, keyed by whether the copied rows were altered."""
_FILES = {"train": "Training table", "holdout": "Holdout", "synthetic": "Synthetic table"}
_EXCESS = {
    "leak": "That difference is a leak.",
    "trace": "That difference is a small leak.",
    "borderline": "That difference is borderline: with so many tests, it could be chance.",
    "none found": "This test found nothing.",
    "unmeasured": "Without a holdout, it is not known how much of that is coincidence.",
}
_NO_VERDICT = "This audit cannot say whether that is a leak."
_QUALITY = {
    "above floor": "That is above {}, the score of real data with each column shuffled.",
    "at floor": "That is about level with {}, the score of real data with each column shuffled.",
    "below floor": "That is below {}, the score of real data with each column shuffled.",
}
_RISK_COUNTS = ["members_found", "members_total", "non_members_found", "non_members_total"]
_EXPOSED_COUNTS = ["members_exposed", "members", "non_members_exposed", "non_members"]
_MAX_ROWS = 10
_OUTCOMES = {"singling out": "Singled out", "linking": "Linked"}


def findings_table(result: Result) -> pd.DataFrame:
    """Everything that the audit found, the gravest first, with what to do about it."""
    found = (one for arm in _releases(result) for one in arm.findings.findings)
    rows = dict.fromkeys((one.gravity.capitalize(), one.sentence, one.advice) for one in found)
    return pd.DataFrame(list(rows), columns=["Gravity", "Finding", "What to do"])


def columns_table(result: Result) -> pd.DataFrame:
    """Each column, and whether it was compared, cleared as harmless, unexamined or absent."""
    rows = [
        (one["column"], one["status"], f"It {one['note'].rstrip('.')}." if one["note"] else "")
        for one in result.manifest.data.get("checks", {}).get("columns", ())
    ]
    return pd.DataFrame(rows, columns=["Column", "Status", "Why"])


def columns_sentences(result: Result) -> list[str]:
    """A sentence for each status in `columns_table`, which lists the columns that have it."""
    statuses = columns_table(result).groupby("Status", sort=False)["Column"]
    return [f"{status.capitalize()}: {listed(names, 12)}." for status, names in statuses]


def risks_sentences(result: Result) -> list[str]:
    """A sentence for each of the three risks. For inference, it quotes the worst column."""
    lines = []
    for name, claim in _RISKS.items():
        if (rows := rows_of(result, "risks", risk=name)).empty:
            why = "" if _has_holdout(result) or name == "singling out" else ": it needs a holdout"
            lines.append(f"{name.capitalize()} was not measured{why}.")
            continue
        ranked = rows.assign(excess=rows["non_members"] - rows["members"])
        row = ranked.sort_values(["p", "excess"]).to_dict("records")[0]
        claim = claim.format(column=column_title(result, row["column"]))
        if row["non_members_total"]:
            claim += f", against {share(row['non_members'])} of non-members"
        line = f"{name.capitalize()}: {share(row['members'])} of members {claim}."
        worst = f"That is the worst of {len(rows)} columns." if len(rows) > 1 else ""
        lines.append(paragraph(line, _EXCESS.get(_risk_state(result, row), _NO_VERDICT), worst))
    return lines


def risks_table(result: Result) -> pd.DataFrame:
    """Each risk among members, beside the same figure for non-members."""
    rows = [
        (
            row["risk"].capitalize(),
            column_title(result, row["column"]),
            _share_and_count(row["members_found"], row["members_total"]),
            _share_and_count(row["non_members_found"], row["non_members_total"]),
            p_number(row["p"]),
            LABELS[_risk_state(result, row)],
        )
        for row in records_of(result, "risks")
    ]
    return pd.DataFrame(rows, columns=["Risk", "Column", "Members", "Non-members", "p", "Leak"])


def attribute_sentence(result: Result) -> str:
    """Sentences that compare the attribute attack's score with a control, or "" if not relevant.

    The control is the same attack on a model trained on other people's real rows.
    """
    if not can_arise(result, "attribute"):
        return ""
    parts = [arm.findings.attribute for arm in _releases(result)]
    part = max(parts, key=lambda one: (one.found, one.own.value if one.own else 0))
    if part.own is None or not part.tests:
        return paragraph("The sensitive attribute was not tested.", part.reason)
    own, others = (score_text(value, part.metric) for value in (part.own.value, part.own.chance))
    return (
        f"The sensitive attribute: a model trained on the synthetic table lets an attacker guess "
        f"'{result.manifest.data['sensitive']}' with a score of {own}, against {others} from other "
        f"people's real rows. {_EXCESS.get(part.state, _NO_VERDICT)}"
    )


def detection_table(result: Result) -> pd.DataFrame:
    """A table of how many planted leaks were caught, for each share of members copied."""
    trials = [] if result.manifest.voiding else records_of(result, "detection")
    caught = {(r["share"], r["changed"]): out_of(r["caught"], r["trials"]) for r in trials}
    rows = [
        (share(size), *(caught.get((size, changed), ABSENT) for changed in PLANTED))
        for size in sorted({size for size, _ in caught})
    ]
    return pd.DataFrame(rows, columns=["Members copied", *PLANTED.values()])


def attribution_sentence(result: Result) -> str:
    """Sentences that name the columns and rare values that carry a leak, or "" without a leak."""
    rows = _attribution(result)
    columns = [row for row in rows if not row["value"]][:3]
    values = [row for row in rows if row["value"]][:3]
    sentences = []
    if columns:
        total, names = sum(row["share"] for row in columns), (row["column"] for row in columns)
        sentences.append(
            f"{share(total)} of the linking attack's evidence of membership comes from "
            f"{listed(names)}: make those values less detailed first."
        )
    if values:
        rare = listing(f"'{row['column']}' ({row['value']})" for row in values)
        sentences.append(f"People are most exposed by rare values of {rare}.")
    return paragraph(*sentences)


def attribution_table(result: Result) -> pd.DataFrame:
    """A table of the columns and rare values that contribute most to a leak."""
    rows = [
        (
            column_title(result, row["column"]),
            row["value"] or "the whole column",
            ABSENT if row["value"] else share(row["share"]),
            _share_and_count(row["members_exposed"], row["members"]),
            _share_and_count(row["non_members_exposed"], row["non_members"]),
        )
        for row in _attribution(result)
    ]
    columns = ["Column", "Value", "Share of the evidence", "Members picked out"]
    return pd.DataFrame(rows, columns=[*columns, "Non-members picked out"])


def fidelity_sentences(result: Result) -> list[str]:
    """Sentences on how similar the synthetic table is to the real one, and how useful it is."""
    releases, data = _releases(result), result.manifest.data
    lines = ["Its likeness to the real table was not measured."]
    if releases and (quality := releases[0].findings.quality).own:
        own, floor = (score_text(v, "quality") for v in (quality.own.value, quality.own.chance))
        score = f"Its likeness to the real table scores {own}, where the real table scores 1."
        lines = [paragraph(score, _QUALITY.get(quality.state, "").format(floor))]
    measured = [arm for arm in releases if arm.findings.utility.own]
    for arm in measured:
        real, chance = arm.findings.utility.real, arm.score("utility")["chance"]
        lines.append(
            f"A model trained on {arm.prose_name()} predicts '{data['label']}' with a score of "
            f"{arm.mean_text('utility')} ({in_sentence(unit_of(result, 'utility'))}). The real "
            f"table gives {score_text(real.value, 'utility') if real else ABSENT}, and guessing "
            f"{score_text(chance, 'utility')}."
        )
    if not measured:
        why = "" if _has_holdout(result) and data["label"] else ": it needs a label and a holdout"
        lines.append(f"Utility was not measured{why}.")
    return lines + [
        f"{about.title}: {arm.mean_text(about.name)}. {about.explanation}"
        for arm in releases[:1]
        for about in map(describe, arm.summary)
        if about.needs_histories
    ]


def files_table(result: Result) -> pd.DataFrame:
    """The audited files by name and checksum. Empty for a result saved in format 1."""
    files = result.manifest.data.get("files", {})
    rows = [
        (title, file["name"], f"{file['rows']:,}", file["sha256"] or ABSENT)
        for part, title in _FILES.items()
        if (file := files.get(part))
    ]
    return pd.DataFrame(rows, columns=["Role", "File", "Rows", "SHA-256"])


def detection_chart(result: Result) -> Chart | None:
    """A chart of how often the audit caught leaks planted in the synthetic table, by leak size."""
    trials = rows_of(result, "detection")
    if trials.empty or result.manifest.voiding:
        return None
    marks = []
    for (changed, name), style in zip(PLANTED.items(), (REST, FOCUS), strict=True):
        if not (own := trials[trials["changed"] == changed]).empty:
            low, high = share_interval(own["caught"].to_numpy(), own["trials"].to_numpy())
            caught = own["caught"] / own["trials"]
            marks.append(Series(name, own["share"], caught, style, low=low, high=high))
    rules = [Rule(CAUGHT, "nine times in ten")]
    if (limit := (result.verdict or {}).get("detection_limit")) is not None:
        rules.append(Rule(limit, f"limit: {share(limit)}", "x"))
    ticks = tuple(sorted(set(trials["share"])))
    x = Axis("Members copied (log scale)", log=True, ticks=ticks, percent=True)
    y = Axis("Planted leaks caught", limits=(-0.04, 1.04), percent=True)
    caption = (
        "How often this audit caught a leak that was planted in the release, by replacing some of "
        "its rows with copies of random members. Whiskers are 95% intervals. The detection limit "
        "is the smallest share of members whose slightly changed copies are caught nine times in "
        "ten. It says nothing about other kinds of leak."
    )
    panel = Panel("What this audit would have caught", marks, x, y, rules)
    return Chart("detection", [replace(panel, all_zero="None was caught")], caption=caption)


def risks_chart(result: Result) -> Chart | None:
    """Bars of the singling-out, linking and inference risks, for members and for non-members."""
    risks = rows_of(result, "risks")
    if risks.empty:
        return None
    lines = risks.assign(excess=risks["members"] - risks["non_members"].fillna(0))
    whole, inferred = (lines[(lines["risk"] == "inference") == flag] for flag in (False, True))
    worst = inferred.nlargest(_MAX_ROWS, "excess")
    units = zip(whole["risk"], whole["column"], strict=True)
    outcomes = [", ".join(filter(None, [_OUTCOMES[risk], unit])) for risk, unit in units]
    parts = {
        " and ".join(whole["risk"].unique()).capitalize(): (whole, outcomes),
        "Inference of each column": (worst, list(worst["column"])),
    }
    panels = [
        _shares_panel(title, names, rows[_RISK_COUNTS], "Share of people")
        for title, (rows, names) in parts.items()
        if names
    ]
    caption = paragraph(
        "The share of people to whom each risk applies, with 95% intervals.",
        "Only the gap between members and non-members is a leak. A risk that both share comes from "
        "patterns in the whole population."
        if risks["non_members"].notna().any()
        else "Without a holdout there are no non-members to compare with.",
        f"Of {len(inferred)} columns, those with the largest difference are shown."
        if len(worst) < len(inferred)
        else "",
        *cautions(result),
    )
    return Chart("risks", [replace(p, note=leak_note(result)) for p in panels], caption=caption)


def attribution_chart(result: Result) -> Chart | None:
    """Bars of the columns and rare values that contribute most to a leak, or None if none do."""
    rows = _attribution(result)
    panels, notes = [], []
    if columns := [row for row in rows if not row["value"]][:_MAX_ROWS]:
        bars = Bars("", [r["column"] for r in columns], [r["share"] for r in columns], FOCUS)
        y = Axis("Share of the evidence", percent=True)
        panels.append(Panel("Columns that carry the leak", [bars], y=y, horizontal=True))
        notes.append(
            "A column's share is how much of the attack's evidence of membership comes from it."
        )
    if values := [row for row in rows if row["value"]][:_MAX_ROWS]:
        names = [f"{row['column']}: {row['value']}" for row in values]
        counts = pd.DataFrame(values, columns=_EXPOSED_COUNTS)
        panels.append(_shares_panel("Rare values that expose people", names, counts, "Picked out"))
        notes.append("People are picked out at 1% false positives overall.")
    caption = paragraph(
        "The columns and values that the linking attack relies on most. Coarsen these first, for "
        "example by grouping values into ranges.",
        *notes,
    )
    return Chart("carriers", panels, caption=caption) if panels else None


def attribute_chart(result: Result) -> Chart | None:
    """A chart of the attribute attack's score with synthetic data and with others' real rows."""
    metric = default_metric("attribute")
    shown = [arm for arm in arms_of(result) if metric in arm.summary]
    if not any(arm.synthetic for arm in shown):
        return None
    panel = box_panel(result, shown, metric, sideways=True)
    boxes = [
        replace(box, name=box.name.replace(arm.family, "Strangers' rows")) if arm.real else box
        for arm, box in zip(shown, panel.marks, strict=True)
    ]
    rules = [replace(rule, label="") for rule in panel.rules]
    if groups := result.manifest.data.get("groups"):
        rules.append(Rule(1 / groups, "guessing"))
    caption = (
        "How well an attacker guesses the sensitive attribute of holdout people from a model's "
        "predictions, with 95% intervals. The box for strangers' rows is a model trained on the "
        "real training rows, which do not include these people. It shows what anyone could learn "
        "about the population, so only a score above it is a leak."
    )
    return Chart("attribute", [replace(panel, marks=boxes, rules=rules)], caption=caption)


def _shares_panel(title: str, names: Sequence[str], counts: pd.DataFrame, unit: str) -> Panel:
    """A panel of bars for members and for non-members.

    `counts` has four columns: members affected, all members, and the same for non-members.
    """
    groups, bars = {"Members": FOCUS, "Non-members": REST}, []
    pairs = counts.to_numpy(float).T.reshape(2, 2, -1)
    for (name, style), (hits, total) in zip(groups.items(), pairs, strict=True):
        if total.any():
            total = np.where(total > 0, total, np.nan)
            bars.append(Bars(name, names, hits / total, style, *share_interval(hits, total)))
    y = Axis(unit, include=(0.02,), percent=True)
    return Panel(title, bars, y=y, horizontal=True, all_zero="It applies to nobody")


def _releases(result: Result) -> list[ShownArm]:
    """The arms of the audited synthetic table: one for each target model."""
    return [arm for arm in arms_of(result) if arm.synthetic]


def _attribution(result: Result) -> list[Row]:
    """The columns and rare values that carry a leak, or none if no attack found a leak.

    A row about a whole column has an empty `value`.
    """
    tests = ((arm, test) for arm in _releases(result) for test in arm.findings.membership.tests)
    found = any(arm.state(test["metric"]) in ("leak", "trace") for arm, test in tests)
    return [row for row in records_of(result, "carriers") if found and row["share"] > 0]


def _has_holdout(result: Result) -> bool:
    return bool(result.manifest.data.get("test_rows"))


def _risk_state(result: Result, row: Row) -> str:
    return risk_state(result, _releases(result)[0].name, row)


def _share_and_count(hits: int, total: int) -> str:
    return f"{share(hits / total)} ({out_of(hits, total)})" if total else ABSENT
