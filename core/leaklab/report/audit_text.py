"""An audit's evidence in plain words and tables. Its verdict is in the result itself."""

from typing import NamedTuple

import pandas as pd

from leaklab.execution.results import Result
from leaklab.metrics.registry import PANELS, describe
from leaklab.metrics.statistics import ALPHA
from leaklab.report import sentences
from leaklab.report.arms import ShownArm, arms_of, can_arise, rows_of
from leaklab.report.differences import Row
from leaklab.report.measures import unit_of
from leaklab.report.sentences import beats_floor, verdict
from leaklab.report.words import ABSENT, figure, in_sentence, out_of, p_number, share
from leaklab.utils.phrases import listed, listing


class Risk(NamedTuple):
    """`outcome` is what befalls a person, and `claim` says it of a share of members."""

    outcome: str
    claim: str


RISKS = {
    "singling out": Risk(
        "Singled out", "are unique in the real table and appear exactly once in the synthetic one"
    ),
    "linking": Risk("Linked", "are linked to synthetic rows with confidence"),
    "inference": Risk("Inferred", "have their '{column}' inferred from their other values"),
}
PLANTED = {False: "Exact copies", True: "A fifth of their values changed"}
"""The kinds of planted leak, by whether their copies were changed."""
_FILES = {"train": "Training table", "holdout": "Holdout", "synthetic": "Synthetic table"}
_READINGS = {
    "found": "That excess is a leak.",
    "borderline": "That excess is borderline, once all the audit's tests are allowed for.",
    "none": "This shows no excess beyond chance.",
    "missed": "This test does not show the leak that the verdict names.",
    "void": "The two cannot be compared in this audit.",
    "alone": "Without a holdout, how much of that is coincidence is not known.",
}
_ANSWERS = {"found": "yes", "borderline": "borderline", "none": "none found"}
_ANSWERS |= {"missed": "not by this test"}


def risks_sentences(result: Result) -> list[str]:
    """One for each of the three risks. Of inference, the column with the surest excess."""
    said = []
    for name, risk in RISKS.items():
        rows = rows_of(result, "risks", risk=name)
        if rows.empty:
            why = "" if _has_holdout(result) or name == "singling out" else ": it needs a holdout"
            said.append(f"{name.capitalize()} was not measured{why}.")
            continue
        ranked = rows.assign(excess=rows["non_members"] - rows["members"])
        row = ranked.sort_values(["p", "excess"]).to_dict("records")[0]
        claim = risk.claim.format(column=row["column"])
        if row["non_members_total"]:
            claim += f", against {share(row['non_members'])} of non-members"
        said.append(
            f"{name.capitalize()}: {share(row['members'])} of members {claim}. "
            + _READINGS[_reading(result, row)]
            + _among_columns(result, rows.to_dict("records"))
        )
    return said


def _among_columns(result: Result, rows: list[Row]) -> str:
    readings = [_reading(result, row) for row in rows]
    if len(rows) < 2 or not set(readings) & _ANSWERS.keys():
        return ""
    if leaking := readings.count("found"):
        return f" It is found in {out_of(leaking, len(rows))} columns."
    return f" Of the {len(rows)} columns, this one comes nearest to a leak."


def risks_table(result: Result) -> pd.DataFrame:
    """Each risk among members, beside the same figure for non-members."""
    rows = [
        (
            row["risk"].capitalize(),
            row["column"],
            *(
                _counted(row[f"{who}_found"], row[f"{who}_total"])
                for who in ("members", "non_members")
            ),
            p_number(row["p"]) if _reading(result, row) in _ANSWERS else ABSENT,
            _ANSWERS.get(_reading(result, row), "cannot say"),
        )
        for row in rows_of(result, "risks").to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Risk", "Column", "Members", "Non-members", "p", "Leak"])


def detection_table(result: Result) -> pd.DataFrame:
    """The detection curve in figures: how many of the leaks planted at each size were caught."""
    trials = [] if result.manifest.voiding else rows_of(result, "detection").to_dict("records")
    caught = {
        (row["share"], row["changed"]): out_of(row["caught"], row["trials"]) for row in trials
    }
    rows = [
        (share(size), *(caught.get((size, changed), ABSENT) for changed in PLANTED))
        for size in sorted({size for size, _ in caught})
    ]
    return pd.DataFrame(rows, columns=["Members copied", *PLANTED.values()])


def carriers_of(result: Result) -> pd.DataFrame:
    """Where the attacks find no leak, whatever stands out is noise."""
    leaking = any(arm.synthetic and arm.finding("membership").found for arm in arms_of(result))
    return (
        rows_of(result, "carriers") if leaking and not result.manifest.voiding else pd.DataFrame()
    )


def carriers_sentence(result: Result) -> str:
    if rows_of(result, "carriers").empty or result.manifest.voiding:
        return "Which columns would carry a leak was not measured."
    if (carriers := carriers_of(result)).empty:
        return "The attacks find no leak in the rows, so no column is named as carrying one."
    columns = carriers[(carriers["value"] == "") & (carriers["share"] > 0)].head(3)
    values = carriers[carriers["value"] != ""].head(3).to_dict("records")
    if columns.empty and not values:
        return "No column or rare value stands out as carrying a leak."
    said = []
    if not columns.empty:
        said.append(
            f"{share(columns['share'].sum())} of the linking attack's evidence against members is "
            f"in {listed(columns['column'])}: coarsen there first."
        )
    if values:
        names = listing(f"'{row['column']}' ({row['value']})" for row in values)
        said.append(f"People are most exposed by rare values of {names}.")
    return " ".join(said)


def carriers_table(result: Result) -> pd.DataFrame:
    """The columns, then the rare values, that stand out."""
    rows = [
        (
            row["column"],
            row["value"] or "the whole column",
            ABSENT if row["value"] else share(row["share"]),
            *(_counted(row[f"{who}_exposed"], row[who]) for who in ("members", "non_members")),
        )
        for row in carriers_of(result).to_dict("records")
        if row["share"] > 0
    ]
    columns = ["Column", "Value", "Share of the evidence", "Members picked out"]
    return pd.DataFrame(rows, columns=[*columns, "Non-members picked out"])


def carrier_name(row: Row) -> str:
    return f"{row['column']}: {row['value']}"


def attribute_metric() -> str:
    return next(name for name in PANELS if describe(name).threat == "attribute")


def attribute_sentence(result: Result) -> str:
    """The attribute attack's score, of which only the excess over strangers' rows counts."""
    if not can_arise(result, "attribute"):
        return "Inference of a sensitive attribute from a model's predictions was not tested."
    metric, name = attribute_metric(), result.manifest.data["sensitive"]
    made = [arm for arm in arms_of(result) if arm.synthetic and arm.finding("attribute").tests]
    if not made or (worst := max(made, key=lambda arm: arm.mean(metric))).failure:
        return verdict(result, metric)
    own, strangers = (figure(worst.score(metric)[key], metric) for key in ("mean", "chance"))
    state = sentences.reading(worst, metric)
    return (
        f"From a model trained on the synthetic table, an outsider's '{name}' is guessed with a "
        f"score of {own}. Strangers' rows would teach {strangers}, and only the excess counts. "
        + _READINGS.get(state, _READINGS["void"])
    )


def fidelity_sentences(result: Result) -> list[str]:
    """How like the real table the release is, and how useful. A pass says nothing of either."""
    made = [arm for arm in arms_of(result) if arm.synthetic]
    likeness = next((_likeness(arm) for arm in made if "quality" in arm.summary), "")
    likeness = likeness or "Its likeness to the real table was not measured."
    if useful := [arm for arm in made if "utility" in arm.summary]:
        return [likeness, *(_utility(result, arm) for arm in useful)]
    possible = _has_holdout(result) and result.manifest.data["label"] is not None
    why = "" if possible else ": it needs a label and a holdout"
    return [likeness, f"Utility was not measured{why}."]


def files_table(result: Result) -> pd.DataFrame:
    """The audited files by name and checksum. Format 1 did not record them."""
    files = result.manifest.data.get("files", {})
    rows = [
        (title, file["name"], f"{file['rows']:,}", file["sha256"] or ABSENT)
        for part, title in _FILES.items()
        if (file := files.get(part))
    ]
    return pd.DataFrame(rows, columns=["Role", "File", "Rows", "SHA-256"])


def _likeness(arm: ShownArm) -> str:
    own, floor = (figure(arm.score("quality")[key], "quality") for key in ("mean", "chance"))
    text = f"Its likeness to the real table scores {own}, where the real table scores 1"
    if floor == ABSENT:
        return f"{text}."
    text += f", and real columns that are merely shuffled {floor}"
    return f"{text}." if beats_floor(arm) else f"{text}, which it does not clearly beat."


def _utility(result: Result, arm: ShownArm) -> str:
    own, chance = (figure(arm.score("utility")[key], "utility") for key in ("mean", "chance"))
    real = figure(arm.baseline.mean("utility"), "utility") if arm.baseline else ABSENT
    against = "" if real == ABSENT else f", against {real} when trained on the real table"
    return (
        f"A model trained on {arm.said()} predicts '{result.manifest.data['label']}' with a score "
        f"of {own} ({in_sentence(unit_of(result, 'utility'))}){against}. Guessing scores {chance}."
    )


def _has_holdout(result: Result) -> bool:
    return bool(result.manifest.data.get("test_rows"))


def _reading(result: Result, row: Row) -> str:
    """An excess is only called a leak where the audit's own verdict finds one."""
    if not row["non_members_total"]:
        return "alone"
    states = {arm.finding("membership").state for arm in arms_of(result) if arm.synthetic}
    if row["p"] < ALPHA and "found" in states:
        return "found"
    if pd.isna(row["p"]) or result.manifest.voiding:
        return "void"
    if (result.verdict or {}).get("leak_found") and "found" not in states:
        return "missed"
    return "borderline" if row["p"] < ALPHA else "none"


def _counted(hits: int, total: int) -> str:
    return f"{share(hits / total)} ({out_of(hits, total)})" if total else ABSENT
