"""A search for a safe table in charts and words: what was chosen, and every candidate."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from leaklab.execution.results import Result
from leaklab.generators import describe_generator
from leaklab.plots import palette
from leaklab.plots.chart import Axis, Chart, Panel, Rule, Series
from leaklab.report.words import number, paragraph, with_details
from leaklab.search.settings import tightened
from leaklab.utils.messages import counted, listed

_OUTCOMES = {
    "released": "Released",
    "confirming": "In its confirming audit",
    "not confirmed": "Failed its confirming audit",
    "passes": "Passed with room to spare",
    "screened": "Not audited in full",
    "leaks": "Leaks",
    "not cleared": "Could not be shown to be safe",
    "learnt nothing": "Learnt nothing",
    "failed": "Failed",
    "out of time": "Ran out of time",
}
_NOT_TURNED_DOWN = ("released", "confirming", "passes", "screened")
_CROSS = palette.Style(palette.FOCUS.colour, "x", hollow=True)
_NOT_PROMISED = (
    "A pass is evidence that these attacks found no leak beyond the tolerances. It is not a "
    "guarantee, and not legal advice.",
    "The rows are made up. Do not read any of them as a statement about a real person.",
    "Only this table was audited. Another table made from the same people adds to the risk.",
)
_CHOICE_NOT_PRIVATE = (
    "The differential privacy guarantee (ε) covers how this table was generated. It does not cover "
    "choosing this table among the candidates, which used real rows."
)


def release_file(result: Result) -> bytes | None:
    """The table that passed its confirming audit, as CSV, or None if nothing is released."""
    return result.frames["release_file"].iloc[0, 0] if "release" in result.frames else None


def confirming_audit(result: Result) -> Result | None:
    """The chosen table's final audit, as an audit result, or None if there was none."""
    if not result.verdict:
        return None
    of_search = ("candidates", "release", "release_file")
    frames = {name: frame for name, frame in result.frames.items() if name not in of_search}
    facts = result.manifest.data["search"]
    return Result(result.manifest, frames).amend(kind="audit", settings=facts["audit"])


def verdict(result: Result) -> str:
    """Sentences on which table was chosen and how useful it is, or why none is released."""
    tried = counted(len(result.frames["candidates"]), "candidate")
    if not result.manifest.complete:
        return f"The search has not finished, so nothing is released yet. {tried} so far."
    if not result.verdict:
        return f"Nothing is released: of {tried}, none was both useful and shown to be safe."
    chosen = _name(_winner(result))
    if release_file(result) is None:
        return (
            f"Nothing is released. The best of {tried} was {chosen}, but it did not pass its "
            f"confirming audit. {result.verdict['reason']}"
        )
    return (
        f"A table of {counted(result.manifest.data['search']['rows'], 'row')} is ready, and it "
        f"passed its audit. It was made by {chosen}, the best of {tried}. {_usefulness(result)}"
    )


def advice(result: Result) -> str:
    """Advice on what to do with the released table, or on what to try if none was released."""
    if not result.manifest.complete:
        return ""
    if release_file(result) is not None:
        return "Share the table with its README, and keep the audit for your records."
    rows, facts = result.frames["candidates"], result.manifest.data["search"]
    audited = rows[rows["state"].isin(["leaks", "not cleared"]) & (rows["reason"] != "")]
    best = audited.sort_values("auc").head(1).to_dict("records")
    sentences = [f"The closest to passing was {_name(row)}. {row['reason']}" for row in best]
    if result.verdict:
        sentences = ["A second audit against the same people would not be a fair test."]
    sentences.append(
        "More people would help: they make a generator safer and an audit more sensitive. So would "
        f"coarsening or dropping the most detailed columns: {listed(facts['detailed_columns'])}."
    )
    if (rows["state"] == "out of time").any():
        sentences.append("Some candidates ran out of time, so a larger time budget may help too.")
    return " ".join(sentences)


def tone(result: Result) -> Literal["clear", "caution", ""]:
    if not result.manifest.complete:
        return ""
    return "caution" if release_file(result) is None else "clear"


def evidence(result: Result) -> list[str]:
    """The confirming audit's finding, and what a formal guarantee does and does not cover."""
    if not result.verdict or release_file(result) is None:
        return []
    return [result.verdict["reason"], *_notes(result)]


def readme(result: Result) -> str:
    """The text of the README.txt that goes with the released table."""
    facts, verdict = result.manifest.data["search"], result.verdict or {}
    winner = _winner(result)
    sections = {
        "How it was made": [
            f"synthetic.csv holds {counted(facts['rows'], 'synthetic row')}. LeakLab made them "
            f"with {_name(winner)}, which learnt from {facts['learnt_from']:,} real people. "
            f"{describe_generator(winner['generator']).explanation}"
        ],
        "What it is good for": [_usefulness(result), "Other uses were not measured."],
        "How it was checked": [
            f"It was audited once, against {facts['people']['confirm']:,} real people who had no "
            f"part in making or choosing it, and it passed. {verdict['reason']}"
        ],
        "What is not promised": [*_NOT_PROMISED, *_notes(result)],
    }
    return "\n".join(
        f"{title}\n{'-' * len(title)}\n" + "".join(f"{textwrap.fill(one, 80)}\n\n" for one in texts)
        for title, texts in sections.items()
    )


def charts(result: Result) -> list[Chart]:
    """A chart of usefulness against leakage, with a point for each candidate that was attacked."""
    rows, facts = result.frames["candidates"].dropna(subset="auc"), result.manifest.data["search"]
    if rows.empty:
        return []
    rows = rows.assign(outcome=[_outcome(result, row) for row in rows.to_dict("records")])
    marks = []
    for name, own in rows.groupby("generator", sort=False):
        title, style = describe_generator(name).title, palette.generator_style(name)
        labels = [f"{_name(row)}: {_OUTCOMES[row['outcome']]}" for row in own.to_dict("records")]
        printed = list(own["setting"])
        marks.append(Series(title, own["auc"], own["score"], style, labels=labels, printed=printed))
    if not (won := rows[rows["winner"]]).empty:
        marks.append(Series("Chosen", won["auc"], won["score"], palette.RING, "rings"))
    if not (refused := rows[~rows["outcome"].isin(_NOT_TURNED_DOWN)]).empty:
        marks.append(Series("Turned down", refused["auc"], refused["score"], _CROSS, "rings"))
    utility = facts["metric"] == "utility"
    rules = [
        Rule(result.manifest.settings["max_auc"], "tolerance", "x"),
        Rule(facts["real"], "real data"),
        Rule(facts["chance"], "chance" if utility else "shuffled columns"),
    ]
    x = Axis("Leakage: AUC of the best attack (0.5 is guessing)", include=(0.5,))
    panel = Panel("Every candidate", marks, x, Axis(facts["metric"].capitalize()), rules)
    caption = paragraph(
        "Each point is one synthetic table, measured on the people set aside for ranking the "
        "tables. The quick attacks ran on every table, and the full audit ran on the most useful "
        "ones.",
        "Upper left is best."
        if refused.empty
        else "A cross marks a table that was turned down, which can be for a reason that this "
        "chart does not show, such as a leak of the sensitive attribute. Among the others, upper "
        "left is best.",
    )
    return [Chart("candidates", [panel], caption=caption)]


def table(result: Result) -> pd.DataFrame:
    """A text table of every candidate's scores and outcome, the most useful first."""
    rows = result.frames["candidates"].sort_values("score", ascending=False).to_dict("records")
    score = result.manifest.data["search"]["metric"].capitalize()
    cells = []
    for row in rows:
        outcome, why = _OUTCOMES[_outcome(result, row)], _why(result, row)
        cells.append((_name(row), number(row["score"]), number(row["auc"]), outcome, why))
    shown = pd.DataFrame(cells, columns=["Candidate", score, "Best attack: AUC", "Outcome", "Why"])
    return shown if shown["Why"].any() else shown.drop(columns="Why")


def methods(result: Result) -> str:
    """A methods paragraph, from the search's own settings."""
    settings, people = result.manifest.settings, result.manifest.data["search"]["people"]
    tight = tightened(settings)
    return (
        f"The people were divided once, at random with seed {settings['seed']}: "
        f"{people['member']:,} members from whom every generator learnt, {people['search']:,} for "
        f"attacking and ranking the candidates, and {people['confirm']:,} for one audit of the "
        "winner. Candidates were tried from the quickest to the slowest, and a generator was "
        "dropped once it leaked. The winner is the most useful one that passed with room to spare "
        f"(an AUC within {tight['max_auc']:g}, where the tolerance is {settings['max_auc']:g}), "
        "or one with a stronger formal guarantee whose score is within the noise of that."
    )


def _winner(result: Result) -> dict[str, Any]:
    rows = result.frames["candidates"]
    return rows[rows["winner"]].to_dict("records")[0]


def _name(row: Mapping[str, Any]) -> str:
    return with_details(describe_generator(row["generator"]).title, row["setting"])


def _outcome(result: Result, row: Mapping[str, Any]) -> str:
    """What became of a candidate, as a key of `_OUTCOMES`."""
    if not row["winner"]:
        return str(row["state"])
    if not result.manifest.complete:
        return "confirming"
    return "not confirmed" if release_file(result) is None else "released"


def _why(result: Result, row: Mapping[str, Any]) -> str:
    """Why a candidate was turned down, without figures. Empty if its AUC shows the reason."""
    if row["state"] == "passes" or row["auc"] > result.manifest.settings["max_auc"]:
        return ""
    return str(row["reason"] if row["state"] == "failed" else row["reason"].partition(": ")[0])


def _notes(result: Result) -> list[str]:
    private = math.isfinite(_winner(result)["epsilon"])
    return [*result.manifest.data["search"]["notes"], *[_CHOICE_NOT_PRIVATE] * private]


def _usefulness(result: Result) -> str:
    """A sentence on the release's usefulness, as the confirming audit measured it."""
    facts = result.manifest.data["search"]
    rows = result.summary[result.summary["metric"] == facts["metric"]]
    (real, own), chance = rows["mean"].iloc[:2], rows["chance"].iloc[0]
    if facts["metric"] == "quality":
        columns = result.manifest.data["checks"]["columns"]
        compared = {one["column"] for one in columns if one["status"] == "compared"}
        lacking = [name for name in result.manifest.data["columns"] if name not in compared]
        return paragraph(
            f"Its likeness to the real table scores {number(own)}, where real data scores 1 and "
            f"shuffled columns {number(chance)}.",
            f"The score leaves out {listed(lacking)}, which the synthetic table does not keep."
            if lacking
            else "",
            "So it is of little use." if own < chance else "",
        )
    kept = f", so it keeps {(own - chance) / (real - chance):.0%} of real data's margin over chance"
    return (
        f"A model that learns '{result.manifest.data['label']}' from it scores {number(own)} on "
        f"real people, against {number(real)} with real data and {number(chance)} by chance"
        f"{kept if real > chance + 0.02 else ''}."
    )
