"""Upgrades results and settings that earlier releases stored to the current format, on reading."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leaklab.adversarial.settings import Release
from leaklab.data.stored import kept_tables
from leaklab.execution.cache import stage_files
from leaklab.execution.results import FORMAT_VERSION, MANIFEST, Manifest, Result
from leaklab.metrics.base import Conditions
from leaklab.metrics.registry import describe
from leaklab.metrics.roc import LIMITS, rate_p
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
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, raise_if_errors
from leaklab.utils.paths import StoragePaths
from leaklab.utils.settings import Settings

Key = tuple[str, str]
"""An arm and a metric."""
_CRITICAL_PHRASES = ("hides a leak", "a real leak can score as chance")
"""Phrases that identify the critical warnings in format 1, which did not mark them as critical."""
_COPYING_SECONDS = 1.0
"""How much newer than its manifest an unedited file may be, because its folder was copied."""
_OPEN_TO_OTHERS = 0o077
_AUDIT_ATTACKS = "mia aia lira rmia dcr domias linkage marginals strongest_model strongest"
_EARLIER_DEFAULTS: list[tuple[int, tuple[str, ...], dict[str, Any]]] = [
    (1, ("study", "audit"), {"forest": "scikit-learn"}),
    (2, ("study",), {"attacks": ["mia", "aia"]}),
    (2, ("audit",), {"attacks": _AUDIT_ATTACKS.split()}),
]
"""Defaults that have changed: (the last format that had them, kinds of work, the old defaults)."""


def open_result(folder: Path) -> Result:
    """Read the result in a folder and upgrade it to the current format, in memory only."""
    result = read_result(folder)
    manifest = result.manifest
    if manifest.format_version == 1:
        try:
            raise_if_errors(damaged(name, folder) for name in _truncated_files(result))
            result = _from_format_1(result)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise InputError(damaged("One of the files", folder)) from None
    if manifest.kind == "release" and "wiring" not in result.frames["tradeoff"]:
        result = _with_wiring(result)
    return result.amend(format_version=FORMAT_VERSION, settings=_settings_of(manifest))


def _with_wiring(result: Result) -> Result:
    """Add the `wiring` column to a release from before format 3, whose PPANs all had one wiring."""
    points, settings = result.frames["tradeoff"], Release(**result.manifest.settings)
    has_wiring = (points["mechanism"] == "ppan") & (settings.source == "digits")
    points = points.assign(wiring=has_wiring.map({True: settings.wiring[0]}))
    return replace(result, frames={**result.frames, "tradeoff": points})


def open_manifest(folder: Path) -> Manifest:
    """Read only a result's manifest, with its settings upgraded. Never write it back."""
    manifest = read_manifest(folder)
    return manifest.model_copy(update={"settings": _settings_of(manifest)})


def _settings_of(manifest: Manifest) -> dict[str, Any]:
    return upgrade_settings(manifest.kind, manifest.settings, manifest.format_version)


def job_settings(request: dict[str, Any]) -> dict[str, Any]:
    """The upgraded settings of a `job.json`, which has no `format_version` in format 1."""
    return upgrade_settings(request["kind"], request["settings"], request.get("format_version", 1))


def upgrade_settings(kind: str, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Fill in the defaults of an older format, so that its settings keep their meaning."""
    for last, kinds, defaults in _EARLIER_DEFAULTS:
        if format_version <= last and kind in kinds:
            settings = defaults | settings
    return settings


def identity_of(kind: str, work: Settings) -> dict[str, Any]:
    """The settings that identify a piece of work: those that differ from format 2's defaults.

    A result's id is a hash of these, so adding a setting or changing a default never changes the id
    of an existing result. A study that uses a changed default gets a new id.
    """
    changed = work.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    earlier = upgrade_settings(kind, {}, 2)
    changed |= work.model_dump(mode="json", include=set(earlier))
    return {name: value for name, value in changed.items() if (name, value) not in earlier.items()}


def untouched_in_format_1(folder: Path) -> set[str]:
    """The files of a format 1 result that seem unedited. That format has no checksums to prove it.

    The whole result must open. A file must be no newer than the manifest, and a CSV file must match
    byte for byte what LeakLab would write.
    """
    open_result(folder)
    latest = (folder / MANIFEST).stat().st_mtime + _COPYING_SECONDS
    found = {MANIFEST}
    for name, frame in read_result(folder).frames.items():
        path = folder / frame_file(name)
        rewritten = path.suffix == ".csv" and path.read_bytes() != frame_bytes(name, frame)
        if path.stat().st_mtime <= latest and not rewritten:
            found.add(path.name)
    return found


@cache
def make_private(paths: StoragePaths) -> None:
    """Remove other accounts' access to the files that LeakLab wrote, which format 1 left open.

    Files that LeakLab did not write are left alone.
    """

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
        with suppress(OSError):  # The file may belong to another account.
            path.chmod(path.stat().st_mode & ~_OPEN_TO_OTHERS)


def _truncated_files(result: Result) -> Iterator[str]:
    """Yield the names of a format 1 result's files that have lost rows.

    That format has no checksums, so its tables are checked against each other.
    """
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
    # Format 1 tested each arm against real data on every shared metric except `quality_shuffled`.
    real = (summary["generator"] == "identity") & (summary["defence"] == "none")
    metric = summary.index.get_level_values("metric")
    arms_with = real.groupby("metric").transform("sum")
    compared = ~real & (metric != "quality_shuffled") & (arms_with == arms_with.max())
    if complete and not summary.index[compared].isin(tests.index).all():
        yield "tests.csv"


def _from_format_1(result: Result) -> Result:
    """Add the frames and columns that a format 1 result lacks, without changing any stored number.

    The leak tests behind the verdicts are redone from the stored counts.
    """
    manifest = result.manifest
    if manifest.kind not in ("study", "audit") or "leaks" in result.frames:
        return result
    audit, summary = manifest.kind == "audit", result.summary
    rows = {(row["arm"], row["metric"]): row for row in summary.to_dict("records")}
    totals = _rate_counts(result) | _copy_counts(result)
    copies = copies_frame(totals)
    chances = {key: _chance(key, rows, totals) for key in rows}
    frames = {
        name: result.frames[name].assign(chance=_for_rows(result.frames[name], chances))
        for name in ("scores", "summary")
    }
    redone = {key: row["leak_p"] for key, row in rows.items()}
    redone |= {(row.arm, "copies_members"): row.p for row in copies.itertuples()}
    for key in rows.keys() & totals.keys():
        if limit := describe(key[1]).limit:
            hits, members, non_members = totals[key]
            redone[key] = rate_p(hits, members, limit, non_members, rows[key]["folds"])
    if audit:  # Drop its attribute test: it compared with guessing, which any real rows beat too.
        redone |= {key: NAN for key in rows if describe(key[1]).threat == "attribute"}
    tested = frames["summary"].assign(leak_p=_for_rows(summary, redone))
    if audit:  # Format 1 has no test of the top-ranked people, so its rates are tested instead.
        tested = tested.assign(folds=np.inf)
    frames |= {"copies": copies, "leaks": leaks_frame(summary_tests(tested, totals, audit=False))}
    frames["unmeasured"] = pd.DataFrame(columns=["arm", "metric", "reason"], dtype=object)
    return replace(result, frames={**result.frames, **frames}).amend(
        voiding=[
            text for text in manifest.warnings if any(sign in text for sign in _CRITICAL_PHRASES)
        ],
    )


def _for_rows(frame: pd.DataFrame, values: dict[Key, float]) -> list[float]:
    """The value for each row of the frame, by its arm and metric."""
    return [values.get(key, NAN) for key in zip(frame["arm"], frame["metric"], strict=True)]


def _rate_counts(result: Result) -> dict[Key, Array]:
    """The true positives, members and non-members behind each true-positive rate."""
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
