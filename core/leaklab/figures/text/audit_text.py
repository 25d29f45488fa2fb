"""An audit's evidence in plain words and tables. Its verdict is in the result itself."""

from typing import NamedTuple

import pandas as pd

from leaklab.base.phrases import listed, listing
from leaklab.figures.arms import ShownArm, arms_of, can_arise, rows_of
from leaklab.figures.findings import Row
from leaklab.figures.measures import unit_of
from leaklab.figures.text.verdicts import verdict
from leaklab.figures.text.words import ABSENT, figure, in_sentence, out_of, p_number, share
from leaklab.runs.results import Result
from leaklab.scoring.metrics import PANELS, describe
from leaklab.scoring.statistics import ALPHA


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
    "void": "The two cannot be compared in this audit.",
    "alone": "Without a holdout, how much of that is coincidence is not known.",
}
_ANSWERS = {"found": "yes", "borderline": "borderline", "none": "none found"}


def risks_sentences(result: Result) -> list[str]:
    """One for each of the three risks. Of inference, the column with the surest excess."""
    sentences = []
    for name, risk in RISKS.items():
        rows = rows_of(result, "risks", risk=name)
        if rows.empty:
            why = "" if _has_holdout(result) or name == "singling out" else ": it needs a holdout"
            sentences.append(f"{name.capitalize()} was not measured{why}.")
            continue
        ranked = rows.assign(excess=rows["non_members"] - rows["members"])
        row = ranked.sort_values(["p", "excess"]).to_dict("records")[0]
        claim = risk.claim.format(column=row["column"])
        if row["non_members_total"]:
            claim += f", against {share(row['non_members'])} of non-members"
        sentences.append(
            f"{name.capitalize()}: {share(row['members'])} of members {claim}. "
            + _READINGS[_reading(result, row)]
            + (f" No other of the {len(rows)} columns has a surer one." if len(rows) > 1 else "")
        )
    return sentences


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


def carriers_sentence(result: Result) -> str:
    carriers = rows_of(result, "carriers")
    if carriers.empty or result.manifest.voiding:
        return "Which columns would carry a leak was not measured."
    columns = carriers[(carriers["value"] == "") & (carriers["share"] > 0)].head(3)
    values = carriers[carriers["value"] != ""].head(3).to_dict("records")
    if columns.empty and not values:
        return "No column or rare value stands out as carrying a leak."
    sentences = []
    if not columns.empty:
        sentences.append(
            f"{share(columns['share'].sum())} of the linking attack's evidence against members is "
            f"in {listed(columns['column'])}: coarsen there first."
        )
    if values:
        names = listing(f"'{row['column']}' ({row['value']})" for row in values)
        sentences.append(f"People are most exposed by rare values of {names}.")
    return " ".join(sentences)


def carriers_table(result: Result) -> pd.DataFrame:
    """The columns, then the rare values, that stand out."""
    carriers = [] if result.manifest.voiding else rows_of(result, "carriers").to_dict("records")
    rows = [
        (
            row["column"],
            row["value"] or "the whole column",
            ABSENT if row["value"] else share(row["share"]),
            *(_counted(row[f"{who}_exposed"], row[who]) for who in ("members", "non_members")),
        )
        for row in carriers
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
    return verdict(result, attribute_metric())


def fidelity_sentences(result: Result) -> list[str]:
    """How like the real table the release is, and how useful. A pass says nothing of either."""
    made = [arm for arm in arms_of(result) if arm.synthetic]
    likeness = f"Likeness to the real table. {verdict(result, 'quality')}"
    if not (useful := [arm for arm in made if "utility" in arm.summary]):
        return [likeness, "Utility was not measured: it needs a label and a holdout."]
    return [likeness, *(_utility(result, arm) for arm in useful)]


def files_table(result: Result) -> pd.DataFrame:
    """The audited files by name and checksum. Format 1 did not record them."""
    files = result.manifest.data.get("files", {})
    rows = [
        (title, file["name"], f"{file['rows']:,}", file["sha256"] or ABSENT)
        for part, title in _FILES.items()
        if (file := files.get(part))
    ]
    return pd.DataFrame(rows, columns=["Role", "File", "Rows", "SHA-256"])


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
    if row["p"] < ALPHA:
        return "found" if "found" in states else "borderline"
    compared = pd.notna(row["p"]) and not result.manifest.voiding
    copied = (result.verdict or {}).get("leak_found") and "found" not in states
    return "none" if compared and not copied else "void"


def _counted(hits: int, total: int) -> str:
    return f"{share(hits / total)} ({out_of(hits, total)})" if total else ABSENT
