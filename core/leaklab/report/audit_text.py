"""The evidence behind an audit's verdict, as sentences and tables."""

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import describe
from leaklab.report.arms import ShownArm, arms_of
from leaklab.report.captions import column_title
from leaklab.report.frames import records_of, rows_of
from leaklab.report.measures import unit_of
from leaklab.report.sentences import LABELS
from leaklab.report.words import ABSENT, figure, in_sentence, out_of, p_number, paragraph
from leaklab.study.findings import can_arise, risk_state
from leaklab.study.scores import Row
from leaklab.utils.phrases import listed, listing, share

RISKS = {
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
    for name, claim in RISKS.items():
        if (rows := rows_of(result, "risks", risk=name)).empty:
            why = "" if _has_holdout(result) or name == "singling out" else ": it needs a holdout"
            lines.append(f"{name.capitalize()} was not measured{why}.")
            continue
        ranked = rows.assign(excess=rows["non_members"] - rows["members"])
        row = ranked.sort_values(["p", "excess"]).to_dict("records")[0]
        claim = claim.format(column=column_title(result, row["column"]))
        if row["non_members_total"]:
            claim += f", against {share(row['non_members'])} of non-members"
        lines.append(
            paragraph(
                f"{name.capitalize()}: {share(row['members'])} of members {claim}.",
                _EXCESS.get(_state(result, row), _NO_VERDICT),
                f"That is the worst of {len(rows)} columns." if len(rows) > 1 else "",
            )
        )
    return lines


def risks_table(result: Result) -> pd.DataFrame:
    """Each risk among members, beside the same figure for non-members."""
    rows = [
        (
            row["risk"].capitalize(),
            column_title(result, row["column"]),
            *(_counted(row[f"{w}_found"], row[f"{w}_total"]) for w in ("members", "non_members")),
            p_number(row["p"]),
            LABELS[_state(result, row)],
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
    own, others = (figure(value, part.metric) for value in (part.own.value, part.own.chance))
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


def attribution_rows(result: Result) -> pd.DataFrame:
    """The columns and rare values that carry a leak. Empty if no attack found a leak."""
    found = (
        arm.state(test["metric"]) in ("leak", "trace")
        for arm in _releases(result)
        for test in arm.findings.membership.tests
    )
    attribution = rows_of(result, "carriers")
    return (
        attribution[attribution["share"] > 0]
        if not attribution.empty and any(found)
        else pd.DataFrame()
    )


def attribution_sentence(result: Result) -> str:
    if (attribution := attribution_rows(result)).empty:
        return "No column or rare value is named as carrying a leak."
    columns = attribution[attribution["value"] == ""].head(3)
    values = attribution[attribution["value"] != ""].head(3).to_dict("records")
    names = listing(f"'{row['column']}' ({row['value']})" for row in values)
    return paragraph(
        f"{share(columns['share'].sum())} of the linking attack's evidence of membership comes "
        f"from {listed(columns['column'])}: make those values less detailed first."
        if len(columns)
        else "",
        f"People are most exposed by rare values of {names}." if values else "",
    )


def attribution_table(result: Result) -> pd.DataFrame:
    """A table of the columns and rare values that contribute most to a leak."""
    rows = [
        (
            column_title(result, row["column"]),
            row["value"] or "the whole column",
            ABSENT if row["value"] else share(row["share"]),
            *(_counted(row[f"{who}_exposed"], row[who]) for who in ("members", "non_members")),
        )
        for row in attribution_rows(result).to_dict("records")
    ]
    columns = ["Column", "Value", "Share of the evidence", "Members picked out"]
    return pd.DataFrame(rows, columns=[*columns, "Non-members picked out"])


def fidelity_sentences(result: Result) -> list[str]:
    """Sentences on how similar the synthetic table is to the real one, and how useful it is."""
    releases, data = _releases(result), result.manifest.data
    lines = ["Its likeness to the real table was not measured."]
    if releases and (quality := releases[0].findings.quality).own:
        own, floor = (figure(v, "quality") for v in (quality.own.value, quality.own.chance))
        score = f"Its likeness to the real table scores {own}, where the real table scores 1."
        lines = [paragraph(score, _QUALITY.get(quality.state, "").format(floor))]
    for arm in releases:
        if (part := arm.findings.utility).own:
            real = part.real.value if part.real else float("nan")
            own, theirs, chance = (
                figure(v, "utility") for v in (part.own.value, real, part.own.chance)
            )
            lines.append(
                f"A model trained on {arm.prose_name()} predicts '{data['label']}' with a score of "
                f"{own} ({in_sentence(unit_of(result, 'utility'))}). The real table gives "
                f"{theirs}, and guessing {chance}."
            )
    why = "" if _has_holdout(result) and data["label"] else ": it needs a label and a holdout"
    lines += [] if lines[1:] else [f"Utility was not measured{why}."]
    return lines + [
        f"{about.title}: {figure(arm.mean(about.name), about.name)}. {about.explanation}"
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


def _releases(result: Result) -> list[ShownArm]:
    """The arms of the audited synthetic table: one for each target model."""
    return [arm for arm in arms_of(result) if arm.synthetic]


def _has_holdout(result: Result) -> bool:
    return bool(result.manifest.data.get("test_rows"))


def _state(result: Result, row: Row) -> str:
    return risk_state(result, _releases(result)[0].name, row)


def _counted(hits: int, total: int) -> str:
    return f"{share(hits / total)} ({out_of(hits, total)})" if total else ABSENT
