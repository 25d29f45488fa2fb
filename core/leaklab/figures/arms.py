"""A result's arms: which there are, what to call them, and what they scored."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pandas as pd

from leaklab.base.errors import refuse, unknown
from leaklab.base.phrases import counted
from leaklab.data.folds import FOLDS
from leaklab.figures.drawing.palette import Style, generator_style, variant
from leaklab.figures.text.measures import is_attack
from leaklab.runs.results import Result

Chosen = Sequence[str] | None
"""Arms by name, in the order to show them. None means all."""
Row = dict[str, Any]

FEWEST_FOLDS = 3
"""With fewer finished folds, no verdict is given."""
SETTINGS = ("n", "m", "epochs", "epsilon", "target")
ORIGINAL_SIZES = {"n": 5_000, "m": 100_000}
_ROLES = {1: "as you would train", 20: "stress test"}
_UNMEASURED = dict.fromkeys(("mean", "ci_low", "ci_high", "leak_p"), float("nan")) | {"folds": 0}


@dataclass(frozen=True, eq=False)
class Arm:
    """One arm, among those shown with it. `details` words the settings that tell it apart.

    `summary` and `tests` hold its rows of those frames, by metric.
    """

    name: str
    generator: str
    defence: str
    settings: Row
    role: str
    details: dict[str, str]
    audited: bool
    summary: dict[str, Row] = field(repr=False)
    tests: dict[str, Row] = field(repr=False)

    @property
    def real(self) -> bool:
        """Whether this is a baseline: real data, with no defence."""
        return self.generator == "identity" and self.defence == "none"

    @property
    def style(self) -> Style:
        return generator_style(self.generator, self.defence)

    @property
    def family(self) -> str:
        return self.generator + (f" + {self.defence}" if self.defence != "none" else "")

    @property
    def label(self) -> str:
        """Its name on a chart or in a table."""
        if self.real and not self.details:
            return "identity (real)"
        return ", ".join([self.family, *self.details.values()])

    def said(self, aside: str = "") -> str:
        """Its name in a sentence, with `aside` in the same brackets as its details."""
        name = "real data" if self.real else self.family
        if self.audited and not self.real:
            name = "the synthetic table"
        inside = ": ".join(filter(None, [", ".join(self.details.values()), aside]))
        return f"{name} ({inside})" if inside else name

    def score(self, metric: str) -> Row:
        """The mean, interval, test against chance and folds; NaN if it was not measured."""
        return _UNMEASURED | self.summary.get(metric, {})

    def judged(self, metric: str) -> bool:
        """Whether there is enough of this measure for a verdict."""
        return self.score(metric)["folds"] >= (1 if self.audited else FEWEST_FOLDS)

    def progress(self, metric: str) -> str:
        """For example "2/5 folds" while this measure is unfinished, else nothing."""
        folds = self.score(metric)["folds"]
        return "" if self.audited or folds >= FOLDS else f"{folds}/{FOLDS} folds"

    def marked(self, metric: str) -> str:
        """Its label, with its progress while this measure is unfinished."""
        return ", ".join(filter(None, [self.label, self.progress(metric)]))

    def drawn(self, metric: str) -> tuple[float, float, float]:
        """The mean and its interval. Too few folds give an interval too wide to draw."""
        score = self.score(metric)
        ends = score if self.judged(metric) else _UNMEASURED
        return score["mean"], ends["ci_low"], ends["ci_high"]


def arms_of(result: Result, chosen: Chosen = None) -> list[Arm]:
    """The chosen arms. Their labels leave out the settings that they all share."""
    summaries, tests = _by_arm(result, "summary"), _by_arm(result, "tests")
    every = {name: next(iter(rows.values())) for name, rows in summaries.items()}
    names = list(every if chosen is None else dict.fromkeys(chosen))
    refuse(unknown("arm", name, every) for name in names if name not in every)
    audited = result.manifest.kind == "audit"
    sizes = {(row["n"], row["m"]) for row in every.values()} if not audited else set()
    rows = [every[name] for name in names]
    varying = [] if audited else [key for key in SETTINGS if len(_values(rows, key)) > 1]
    arms = []
    for row in rows:
        role = _role(row, sizes)
        settings = {key: row[key] for key in (*SETTINGS, "rows") if pd.notna(row[key])}
        details = {
            key: role if key == "m" and role else setting_text(key, settings[key])
            for key in varying
            if key in settings
        }
        name = row["arm"]
        measured = summaries[name], tests.get(name, {})
        arms.append(
            Arm(name, row["generator"], row["defence"], settings, role, details, audited, *measured)
        )
    return arms


def arm_groups(result: Result) -> dict[str, list[str]]:
    """The arms that share a baseline (one N, M and target), under a readable name."""
    groups: dict[str, list[str]] = {}
    for arm in arms_of(result):
        name = "All arms"
        if not arm.audited:
            name = ", ".join(setting_text(key, arm.settings[key]) for key in ("n", "m"))
            name += f" ({arm.role})" * bool(arm.role)
            name += f", {arm.details['target']}" if "target" in arm.details else ""
        groups.setdefault(name, []).append(arm.name)
    return groups


def group_labels(result: Result) -> dict[str, str]:
    """A short label for each key of `arm_groups`, without the settings that they all share."""
    arms = {arm.name: arm for arm in arms_of(result)}
    labels = {}
    for group, names in arm_groups(result).items():
        arm = arms[names[0]]
        differing = [arm.details[key] for key in ("n", "target") if key in arm.details]
        labels[group] = group if "m" in arm.details or not differing else ", ".join(differing)
    return labels


def main_group(result: Result, chosen: Chosen = None) -> str:
    """The key of `arm_groups` to show first: the one nearest to the original N and M."""
    arms = {arm.name: arm for arm in arms_of(result)}

    def distance(names: list[str]) -> tuple[float, ...]:
        settings = arms[names[0]].settings
        return tuple(abs(math.log(settings.get(k, v) / v)) for k, v in ORIGINAL_SIZES.items())

    groups = arm_groups(result)
    offered = [group for group, names in groups.items() if set(names) & set(chosen or names)]
    return min(offered, key=lambda group: distance(groups[group]), default="")


def measures(result: Result) -> list[str]:
    """The metrics that the result holds."""
    return list(dict.fromkeys(result.summary["metric"]))


def awaited(result: Result, metric: str) -> bool:
    """Whether a measure that is absent may still arrive. An attack that was not chosen will not."""
    attack = metric.partition("_")[0]
    chosen = result.manifest.settings.get("attacks", [attack])
    return not result.manifest.complete and (attack in chosen or not is_attack(metric))


def setting_text(key: str, value: Any) -> str:
    if key == "epochs":
        return counted(int(value), "epoch")
    if key == "epsilon":
        return f"ε = {value:g}"
    return str(value) if key == "target" else f"{key.upper()} = {int(value):,}"


def line_styles(arms: Sequence[Arm]) -> list[Style]:
    """Each arm's style, varied where several would otherwise look the same on one pair of axes."""
    seen: Counter[str] = Counter()
    styles = []
    for arm in arms:
        styles.append(variant(arm.style, seen[arm.family]))
        seen[arm.family] += 1
    return styles


def rows_of(result: Result, frame: str, **equal: Any) -> pd.DataFrame:
    """The rows of an optional frame with these values. An absent frame has none."""
    rows = result.frames.get(frame)
    if rows is None or rows.empty:
        return pd.DataFrame()
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows


@lru_cache(maxsize=64)  # A page asks a dozen times, and its visitors share one result.
def _by_arm(result: Result, frame: str) -> dict[str, dict[str, Row]]:
    found: dict[str, dict[str, Row]] = {}
    for row in result.frames[frame].to_dict("records"):
        cells = {key: float("nan") if pd.isna(value) else value for key, value in row.items()}
        found.setdefault(row["arm"], {})[row["metric"]] = cells
    return found


def _values(rows: Sequence[Row], key: str) -> set[Any]:
    return {row[key] for row in rows if pd.notna(row[key])}


def _role(row: Row, sizes: set[tuple[int, int]]) -> str:
    both = all((row["n"], row["n"] * repeats) in sizes for repeats in _ROLES)
    return _ROLES.get(row["m"] / row["n"], "") if both else ""
