"""Every format upgrade: what an earlier release stored is read here as today's code needs it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.imported import kept_tables
from leaklab.execution.cache import stage_files
from leaklab.execution.results import FORMAT_VERSION, MANIFEST, Manifest, Result
from leaklab.metrics.base import Conditions
from leaklab.metrics.leak_test import rate_p
from leaklab.metrics.registry import describe
from leaklab.metrics.roc import LIMITS
from leaklab.metrics.statistics import NAN
from leaklab.storage.jobs import JOB_FILES, all_jobs
from leaklab.storage.result_files import (
    damaged,
    files_named,
    frame_bytes,
    frame_file,
    read_manifest,
    read_result,
)
from leaklab.study.scores import copies_frame, leaks_frame, summary_tests
from leaklab.study.versions import outdated
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.paths import StoragePaths
from leaklab.utils.phrases import listing
from leaklab.utils.settings import Settings

Key = tuple[str, str]
_CRITICAL_PHRASES = ("hides a leak", "a real leak can score as chance")
"""Format 1 marked no warning as critical, but each critical one had one of these phrases."""
_COPYING_SECONDS = 1.0
_OPEN_TO_OTHERS = 0o077
_AUDIT_ATTACKS = "mia aia lira rmia dcr domias linkage marginals strongest_model strongest"
_EARLIER_DEFAULTS: list[tuple[int, tuple[str, ...], dict[str, Any]]] = [
    (1, ("study", "audit"), {"forest": "scikit-learn"}),
    (2, ("study",), {"attacks": ["mia", "aia"]}),
    (2, ("audit",), {"attacks": _AUDIT_ATTACKS.split()}),
]
"""The last format in which these kinds of work had these defaults."""


def open_result(folder: Path) -> Result:
    """The result in a folder, with all that today's format has. Its files stay as they are."""
    result = read_result(folder)
    manifest = result.manifest
    if manifest.format_version == 1:
        try:
            raise_if_errors(damaged(name, folder) for name in _cut_short(result))
            result = _from_format_1(result)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise InputError(damaged("One of the files", folder)) from None
    settings = upgrade_settings(manifest.kind, manifest.settings, manifest.format_version)
    return result.amend(format_version=FORMAT_VERSION, settings=settings)


def upgrade_settings(kind: str, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Settings that mean today what they meant in the format that they were written in."""
    for last, kinds, defaults in _EARLIER_DEFAULTS:
        if format_version <= last and kind in kinds:
            settings = defaults | settings
    return settings


def identity_of(kind: str, work: Settings) -> dict[str, Any]:
    """The settings that identify a piece of work: those that differ from format 2's defaults.

    So a new setting changes no result's id, and nor does a new default: an earlier result keeps its
    place, and a study with the new default gets another.
    """
    changed = work.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    earlier = upgrade_settings(kind, {}, 2)
    changed |= work.model_dump(mode="json", include=set(earlier))
    return {name: value for name, value in changed.items() if (name, value) not in earlier.items()}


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


def untouched_in_format_1(folder: Path) -> set[str]:
    """The files of a result that nobody has edited, as far as can be told without checksums.

    The result must open whole. A file must be no newer than the manifest, and a CSV file must be
    spelt as LeakLab spells it.
    """
    open_result(folder)
    latest = (folder / MANIFEST).stat().st_mtime + _COPYING_SECONDS
    found = {MANIFEST}
    for name, frame in read_result(folder).frames.items():
        path = folder / frame_file(name)
        respelt = path.suffix == ".csv" and path.read_bytes() != frame_bytes(name, frame)
        if path.stat().st_mtime <= latest and not respelt:
            found.add(path.name)
    return found


@cache
def make_private(paths: StoragePaths) -> None:
    """Format 1 left its files open to other accounts. Close those that LeakLab wrote, no others."""

    def is_open(path: Path) -> bool:
        with suppress(OSError):
            return os.name == "posix" and bool(path.stat().st_mode & _OPEN_TO_OTHERS)
        return False

    if not any(map(is_open, (paths.tables, paths.stages, paths.jobs, paths.results))):
        return
    own = [
        *stage_files(paths),
        *(job.folder / name for job in all_jobs(paths) for name in JOB_FILES),
    ]
    for table in kept_tables(paths):
        own += [paths.tables / f"{table.name}{ending}" for ending in (".json", ".parquet")]
    for path in paths.results.glob(f"{'[0-9a-f]' * 12}/{MANIFEST}"):
        with suppress(InputError):
            own += [path.parent / name for name in files_named(read_manifest(path.parent))]
    for path in filter(is_open, own):
        with suppress(OSError):  # It is not this account's to change.
            path.chmod(path.stat().st_mode & ~_OPEN_TO_OTHERS)


def _cut_short(result: Result) -> Iterator[str]:
    """Format 1 has no checksums, but its tables overlap enough to show which lost some lines."""
    frames, complete = result.frames, result.manifest.complete
    if "tradeoff" in frames:
        if set(frames["adversaries"]["point"]) - set(frames["tradeoff"]["point"]):
            yield "tradeoff.csv"
        return
    key = ["arm", "metric"]
    summary, tests = frames["summary"].set_index(key), frames["tests"].set_index(key)
    means = frames["scores"].groupby([*key, "fold"])["value"].mean().groupby(key).mean()
    if not means.index.isin(summary.index).all():
        yield "summary.csv"
    elif not summary.index.isin(means.index).all():
        yield "scores.csv"
    elif not np.allclose(means.reindex(summary.index), summary["mean"], rtol=0, atol=1e-6):
        yield "scores.csv or summary.csv"
    # Format 1 compared every arm but the real data, on every measure that both had but this one.
    real = (summary["generator"] == "identity") & (summary["defence"] == "none")
    metric = summary.index.get_level_values("metric")
    arms_with = real.groupby("metric").transform("sum")
    compared = ~real & (metric != "quality_shuffled") & (arms_with == arms_with.max())
    if complete and not summary.index[compared].isin(tests.index).all():
        yield "tests.csv"


def _from_format_1(result: Result) -> Result:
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
    return replace(result, frames={**result.frames, **frames}).amend(
        voiding=[
            text for text in manifest.warnings if any(sign in text for sign in _CRITICAL_PHRASES)
        ],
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
    """Estimate the numbers of people copied from the shares of rows that format 1 stored.

    The two shares differ only where people have several rows.
    """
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
