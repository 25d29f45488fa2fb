"""A result's arms: which there are, what to call them, and what they scored."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from leaklab.adversarial.defences import DEFENCES, NO_DEFENCE
from leaklab.attacks import ATTACKS, strongest_of
from leaklab.data.folds import FOLDS
from leaklab.execution.results import Result
from leaklab.generators import AUDITED, describe_generator
from leaklab.generators.base import Generator
from leaklab.metrics.registry import Threat, describe
from leaklab.metrics.statistics import NAN
from leaklab.models.targets import TARGETS
from leaklab.plots.palette import Style, distinct, generator_style
from leaklab.report.differences import Difference, Finding, Row, Test, finds, largest
from leaklab.study.arms import SHARED, choice_columns, describe_choice
from leaklab.study.checks import STRESS
from leaklab.study.scores import MIN_FOLDS
from leaklab.utils.errors import raise_if_errors, unknown

Chosen = Sequence[str] | None
"""Arms by name, in the order to show them. None means all."""

ORIGINAL_SIZES = {"n": 5_000, "m": 100_000}
NEW_TITLES = "generator_titles"
"""Where a result that is about to be shown holds new titles for its generators."""
_PURPOSES = {1: "as you would train", STRESS: "stress test"}
_UNMEASURED = dict.fromkeys(("mean", "ci_low", "ci_high", "leak_p", "chance"), NAN) | {"folds": 0}


@dataclass(frozen=True, eq=False)
class ShownArm:
    """One arm, among those shown with it.

    settings: its choices other than the generator and the defence.
    details: the wording of those that tell it from the others shown.
    purpose: what its M is for, where a study runs two on purpose.
    summary: its rows of that frame, by metric.
    """

    name: str
    generator: str
    defence: str
    settings: Row
    details: dict[str, str]
    purpose: str
    summary: dict[str, Row] = field(repr=False)
    result: Result = field(repr=False)

    @cached_property
    def entry(self) -> Generator:
        return describe_generator(self.generator)

    @property
    def audited(self) -> bool:
        return self.result.manifest.kind == "audit"

    @property
    def defended(self) -> bool:
        return self.defence != NO_DEFENCE

    @property
    def real(self) -> bool:
        """Whether this is real data, with no defence."""
        return self.entry.role == "baseline" and not self.defended

    @property
    def synthetic(self) -> bool:
        """Whether its rows are other than the members' own."""
        return self.entry.role != "baseline"

    @property
    def contender(self) -> bool:
        """Whether it is something that one might use in place of real data."""
        return not self.real and self.entry.role != "control"

    @property
    def people(self) -> tuple[Any, ...]:
        """Equal for arms with the same members, repeats and target."""
        return tuple(self.settings.get(key) for key in SHARED)

    @property
    def style(self) -> Style:
        return generator_style(self.generator, self.defence)

    @property
    def new_title(self) -> str:
        """What the user has renamed its generator to, if anything."""
        return str(self.result.manifest.data.get(NEW_TITLES, {}).get(self.entry.title, ""))

    @property
    def family(self) -> str:
        return self._with_defence(self.new_title or self.entry.title)

    @property
    def label(self) -> str:
        """Its name on a chart or in a table."""
        return ", ".join([self.family, *self.details.values()])

    @property
    def code_label(self) -> str:
        """Its label with the names that flags use in place of titles."""
        if self.real and not self.details:
            return f"{self.generator} (real)"
        family = f"{self.generator} + {self.defence}" if self.defended else self.generator
        return ", ".join([family, *self.details.values()])

    def said(self, without: Collection[str] = ()) -> str:
        """Its name in a sentence, `without` some choices."""
        title, first = self.entry.title, self.entry.title.split()[0].lower()
        is_common_noun = self.entry is AUDITED or first in self.entry.phrase.split()
        default = title[0].lower() + title[1:] if is_common_noun else title
        name = self._with_defence(self.new_title or default)
        details = ", ".join(text for key, text in self.details.items() if key not in without)
        if not details:
            return name
        return f"{name[:-1]}, {details})" if name.endswith(")") else f"{name} ({details})"

    def score(self, metric: str) -> Row:
        """The mean, interval, chance level, its test and the folds; NaN if it was not measured."""
        return _UNMEASURED | self.summary.get(metric, {})

    def mean(self, metric: str) -> float:
        return float(self.score(metric)["mean"])

    def evaluated(self, metric: str) -> bool:
        """Whether there is enough of this measure for a verdict."""
        return self.score(metric)["folds"] >= (1 if self.audited else MIN_FOLDS)

    def progress(self, metric: str) -> str:
        """For example "2/5 folds" where this measure lacks some, else nothing."""
        folds, planned = self.score(metric)["folds"], planned_folds(self.result)
        absent_for_good = not folds and (self.result.manifest.complete or self.audited)
        return "" if folds >= planned or absent_for_good else f"{folds}/{planned} folds"

    def marked(self, metric: str) -> str:
        """Its label, with whatever keeps this measure from being whole."""
        failed = "partly failed" if self.failure else ""
        return ", ".join(filter(None, [self.label, self.progress(metric), failed]))

    def drawn(self, metric: str) -> tuple[float, float, float]:
        """The mean and its interval. Too few folds give an interval too wide to draw."""
        score = self.score(metric)
        ends = score if self.evaluated(metric) else _UNMEASURED
        return score["mean"], ends["ci_low"], ends["ci_high"]

    def why_unmeasured(self, metric: str) -> str:
        rows = _by_arm(self.result, "unmeasured").get(self.name, {})
        return str(rows[metric]["reason"]) if metric in rows else ""

    @property
    def failure(self) -> str:
        return self.result.manifest.failures.get(self.name, "")

    @cached_property
    def finished(self) -> bool:
        """Whether nothing more is to come of it, and nothing failed."""
        manifest = self.result.manifest
        if self.failure or manifest.complete or self.audited:
            return manifest.complete and not self.failure
        chosen = (ATTACKS[name] for name in manifest.settings.get("attacks", ()) if name in ATTACKS)
        possible = [one for one in chosen if can_arise(self.result, one.threat)]
        expected = {"utility", *self.summary, *(one.metrics[0].name for one in possible)}
        return not any(self.progress(m) and not self.why_unmeasured(m) for m in expected)

    @cached_property
    def strongest(self) -> str | None:
        """The attack that combines all others if it ran, or else the one with the highest AUC."""
        ran = [name for name in ATTACKS if f"{name}_auc" in self.summary]
        if (combining := strongest_of(ATTACKS)) and combining.name in ran:
            return combining.name
        return max(ran, key=lambda name: self.mean(f"{name}_auc"), default=None)

    @cached_property
    def baseline(self) -> "ShownArm | None":
        """The arm that it is compared with, if any."""
        rows = _by_arm(self.result, "tests").get(self.name, {}).values()
        return next((arms_of(self.result, [row["baseline"]])[0] for row in rows), None)

    def difference(self, metric: str) -> Difference | None:
        """Against its baseline, once enough folds of both have finished."""
        row, baseline = _by_arm(self.result, "tests").get(self.name, {}).get(metric), self.baseline
        if (
            row is None
            or baseline is None
            or not (self.evaluated(metric) and baseline.evaluated(metric))
        ):
            return None
        return Difference(row, deciding_test(self.result), chosen=not baseline.real)

    def finding(self, threat: Threat) -> Finding:
        """What every attack that ran found of this threat, corrected for their number."""
        rows = _by_arm(self.result, "leaks").get(self.name, {}).values()
        tests = [self._corrected(row) for row in rows if row["kind"] == threat]
        tried = any(describe(metric).threat == threat for metric in self.summary)
        if self.audited and self.real and threat == "attribute" and tried:
            return Finding("unmeasured", reason="It is the yardstick for the synthetic table.")
        if leaking := [test for test in tests if finds(test)]:
            plain = [test for test in leaking if test["metric"] in self.summary] or leaking
            if self.entry.real_rows:  # That real rows are copies goes without saying.
                plain = [test for test in plain if test["attack"]] or plain
            return Finding("found", tests, largest(plain))
        if tried and (warning := self._voiding(threat)):
            elsewhere = threat == "membership" and (self.result.verdict or {}).get("leak_found")
            return Finding("void", tests, reason=warning, elsewhere=bool(elsewhere))
        if self.failure and can_arise(self.result, threat):
            return Finding("failed", tests, reason=self.failure)
        if not self.finished and can_arise(self.result, threat):
            return Finding("unfinished", tests)
        if any(test["attack"] for test in tests):
            return Finding("none", tests)
        metrics = _by_arm(self.result, "unmeasured").get(self.name, {})
        reasons = [self.why_unmeasured(m) for m in metrics if describe(m).threat == threat]
        if tried and self.audited and threat == "attribute":
            reasons.append("It was not tested against what strangers' rows teach.")
        return Finding("unmeasured", tests, reason=next(iter(reasons), ""))

    def _corrected(self, test: Row) -> Row:
        """An audit has one verdict, so each further target is a further try."""
        tries = len(self.result.manifest.settings.get("targets", ())) if self.audited else 1
        return test | {"p_corrected": min(1.0, test["p_corrected"] * max(tries, 1))}

    def _voiding(self, threat: Threat) -> str:
        """An audit that does not pass is never softened by an attack that found nothing."""
        verdict = self.result.verdict
        if verdict and verdict["verdict"] != "pass" and threat == "membership":
            return str(verdict["reason"])
        return " ".join(self.result.manifest.voiding)

    def _with_defence(self, name: str) -> str:
        if not self.defended:
            return name
        defence = DEFENCES.get(self.defence)
        return f"{name} + {defence.title if defence else self.defence}"


def arms_of(result: Result, chosen: Chosen = None) -> list[ShownArm]:
    """The chosen arms. Their labels leave out the choices that they all share."""
    summaries, every = _by_arm(result, "summary"), _choices(result)
    names = list(every if chosen is None else dict.fromkeys(chosen))
    raise_if_errors(unknown("arm", name, every) for name in names if name not in every)
    audited = result.manifest.kind == "audit"
    taken = Counter(key for key, _ in {pair for name in names for pair in every[name].items()})
    varying = {key for key in taken if taken[key] > 1 and not (audited and key in ORIGINAL_SIZES)}
    sizes = set() if audited else {(own["n"], own["m"]) for own in every.values()}
    arms = []
    for name in names:
        settings, row = every[name], next(iter(summaries[name].values()))
        purpose = _purpose(settings, sizes)
        details = {
            key: purpose if key == "m" and purpose else choice_text(key, value)
            for key, value in settings.items()
            if key in varying
        }
        named = name, row["generator"], row["defence"]
        arms.append(ShownArm(*named, settings, details, purpose, summaries[name], result))
    return arms


def lost_arms(result: Result) -> list[str]:
    """The names of the arms that failed before they had any score."""
    return [name for name in result.manifest.failures if name not in _choices(result)]


def baselines(result: Result) -> list[ShownArm]:
    """The arms that others are compared with: real data, unless another baseline was chosen."""
    named = set(result.tests["baseline"])
    return [arm for arm in arms_of(result) if arm.name in named or (arm.real and not named)]


def baseline_name(result: Result) -> str:
    """For example "real data"."""
    return next((arm.said(without=SHARED) for arm in baselines(result)), "real data")


def deciding_test(result: Result) -> Test:
    if result.manifest.kind == "audit":
        return "bootstrap"
    return "paired" if planned_folds(result) > FOLDS else "ANOVA"


def planned_folds(result: Result) -> int:
    if result.manifest.kind == "audit":
        return 1
    seeds = result.manifest.settings.get("seed", 0)
    return FOLDS * (len(seeds) if isinstance(seeds, list | tuple) else 1)


def can_arise(result: Result, threat: Threat) -> bool:
    """Whether the settings chose an attack on this threat, and the table allows it."""
    manifest = result.manifest
    if threat == "attribute" and manifest.data.get("sensitive") is None:
        return False
    chosen = manifest.settings.get("attacks", ())
    return any(name in ATTACKS and ATTACKS[name].threat == threat for name in chosen)


def measures(result: Result) -> list[str]:
    """The metrics that the result holds."""
    return list(result.summary["metric"].unique())


def choice_text(key: str, value: Any) -> str:
    if key == "target" and value in TARGETS:
        return TARGETS[value].title.lower()
    return describe_choice(key).worded(value)


def styles_of(arms: Sequence[ShownArm]) -> list[Style]:
    """Each arm's style, varied where several would otherwise look the same in one chart."""
    return distinct(arm.style for arm in arms)


def rows_of(result: Result, frame: str, **equal: Any) -> pd.DataFrame:
    """The rows of an optional frame with these values. An absent frame has none."""
    rows = result.frames.get(frame)
    if rows is None or rows.empty:
        return pd.DataFrame()
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows


@lru_cache(maxsize=128)  # A page asks a dozen times, and its visitors share one result.
def _by_arm(result: Result, frame: str) -> dict[str, dict[str, Row]]:
    found: dict[str, dict[str, Row]] = {}
    for row in rows_of(result, frame).to_dict("records"):
        cells = {key: NAN if value is None else value for key, value in row.items()}
        found.setdefault(row["arm"], {})[row["metric"]] = cells
    return found


@lru_cache(maxsize=32)
def _choices(result: Result) -> dict[str, Row]:
    columns = choice_columns(result.summary.columns)
    rows = result.summary.drop_duplicates("arm").to_dict("records")
    return {row["arm"]: {key: row[key] for key in columns if pd.notna(row[key])} for row in rows}


def _purpose(settings: Row, sizes: set[tuple[int, int]]) -> str:
    both = all((settings["n"], settings["n"] * repeats) in sizes for repeats in _PURPOSES)
    return _PURPOSES.get(settings["m"] / settings["n"], "") if both else ""


def arm_groups(result: Result) -> dict[str, list[str]]:
    """The arms that share a baseline (one N, M and target), under a readable name."""
    groups: dict[str, list[str]] = {}
    for arm in arms_of(result):
        name = "All arms"
        if not arm.audited:
            name = ", ".join(choice_text(key, arm.settings[key]) for key in ORIGINAL_SIZES)
            if arm.purpose:
                name += f" ({arm.purpose})"
            if "target" in arm.details:
                name += f", {arm.details['target']}"
        groups.setdefault(name, []).append(arm.name)
    return groups


def group_labels(result: Result) -> dict[str, str]:
    """A short label for each key of `arm_groups`, without the settings that they all share."""
    arms = {arm.name: arm for arm in arms_of(result)}
    labels = {}
    for group, names in arm_groups(result).items():
        details = arms[names[0]].details
        differing = [details[key] for key in SHARED if key in details]
        labels[group] = group if "m" in details or not differing else ", ".join(differing)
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
