"""Opening what any release stored, and saying whether today's code would compute it the same."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from leaklab.execution.results import FORMAT_VERSION, Manifest, Result, read_result
from leaklab.metrics.leak_test import rate_p
from leaklab.metrics.registry import Conditions, describe
from leaklab.metrics.roc import LIMITS
from leaklab.metrics.statistics import NAN
from leaklab.study.scores import copies_frame, leaks_frame, summary_tests
from leaklab.study.versions import outdated as outdated
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError
from leaklab.utils.phrases import listing

R = TypeVar("R", bound=Result)
Key = tuple[str, str]
_VOIDING = ("hides a leak", "a real leak can score as chance")
"""Format 1 marked no warning as voiding, but those that do all said one of these."""


def from_format_1(result: R) -> R:
    """No stored number changes. The verdicts' tests are redone from the stored counts."""
    manifest = result.manifest
    if manifest.kind not in ("study", "audit") or "leaks" in result.frames:
        return result
    audit, summary = manifest.kind == "audit", result.summary
    rows = {(row["arm"], row["metric"]): row for row in summary.to_dict("records")}
    totals = _rate_counts(result) | _copy_counts(result)
    copies = copies_frame(totals)
    chances = {key: _chance(key, rows, totals) for key in rows}
    frames = {
        name: result.frames[name].assign(chance=_keyed(result.frames[name], chances))
        for name in ("scores", "summary")
    }
    redone = {key: row["leak_p"] for key, row in rows.items()}
    redone |= {(row.arm, "copies_members"): row.p for row in copies.itertuples()}
    for key in rows.keys() & totals.keys():
        if limit := describe(key[1]).limit:
            hits, members, non_members = totals[key]
            redone[key] = rate_p(hits, members, limit, non_members, rows[key]["folds"])
    if audit:  # Its attribute test was against guessing, which strangers' rows beat as well.
        redone |= {key: NAN for key in rows if describe(key[1]).threat == "attribute"}
    tested = frames["summary"].assign(leak_p=_keyed(summary, redone))
    if audit:  # It has no test of the top of a ranking, so its rates count.
        tested = tested.assign(folds=np.inf)
    frames |= {"copies": copies, "leaks": leaks_frame(summary_tests(tested, totals, audit=False))}
    frames["unmeasured"] = pd.DataFrame(columns=["arm", "metric", "reason"], dtype=object)
    return replace(result, frames={**result.frames, **frames}).amend(  # type: ignore[return-value]
        settings={"forest": "scikit-learn"} | manifest.settings,
        voiding=[text for text in manifest.warnings if any(sign in text for sign in _VOIDING)],
    )


def _keyed(frame: pd.DataFrame, values: dict[Key, float]) -> list[float]:
    return [values.get(key, NAN) for key in zip(frame["arm"], frame["metric"], strict=True)]


def _rate_counts(result: Result) -> dict[Key, Array]:
    endings = {limit: ending for ending, limit in LIMITS.items()}
    return {
        (row.arm, f"{row.attack}_{endings[row.limit]}"): np.array(
            [row.true_positives, row.members, row.non_members]
        )
        for row in result.frames.get("rates", pd.DataFrame()).itertuples()
    }


def _copy_counts(result: Result) -> dict[Key, Array]:
    """Shares of rows stand in for shares of people, which differ only where people repeat."""
    data, totals = result.manifest.data, {}
    non_members = data["test_rows"] * data["people"] / data["rows"]
    for row in result.summary.itertuples():
        if each := {"copies_members": row.n, "copies_non_members": non_members}.get(row.metric):
            people = each * row.folds
            totals[row.arm, row.metric] = np.array([round(row.mean * people), round(people)])
    return totals


def _chance(key: Key, rows: dict[Key, dict[str, float]], totals: dict[Key, Array]) -> float:
    arm, metric = key
    is_rate = key in totals and describe(metric).limit
    conditions = Conditions(
        shuffled=rows.get((arm, "quality_shuffled"), {}).get("mean", NAN),
        coincidence=rows.get((arm, "copies_non_members"), {}).get("mean", NAN),
        non_members=totals[key][2] / rows[key]["folds"] if is_rate else NAN,
    )
    return describe(metric).chance(conditions)


FORMAT_1_SETTINGS = {"forest": "scikit-learn"}
"""What studies and audits always did before it became a choice, and is no longer the default."""


def open_result(folder: Path) -> Result:
    """The result in a folder, with all that today's format has. Its files stay as they are."""
    result = read_result(folder)
    if result.manifest.format_version == 1:
        try:
            result = from_format_1(result)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise InputError(f"The result in '{folder.name}' is incomplete or damaged.") from None
    return result.amend(format_version=FORMAT_VERSION)


def todays_settings(kind: str, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Settings that mean today what they meant in the format that they were written in."""
    if format_version == 1 and kind in ("study", "audit"):
        return FORMAT_1_SETTINGS | settings
    return settings


def outdated_warning(manifest: Manifest, subject: str = "") -> str:
    """One sentence for a reader of an outdated result, and otherwise nothing."""
    if not (changes := outdated(manifest)):
        return ""
    subject = subject or f"'{manifest.name}'"
    return (
        f"{subject} is outdated: since it was made, {listing(changes)} changed. Its "
        "numbers are as they were saved. To recompute them, run it again, or press Recompute in "
        "the dashboard."
    )
