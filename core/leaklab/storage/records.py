"""Reads per-person data, such as attack scores and synthetic rows, from the stage cache.

Saved results never hold such data, so it may need recomputing. Cached data is returned only if its
checksum matches the one that the result recorded. Otherwise the functions that read the first fold
return None. They also return None if this machine lacks the result's table or plug-ins.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.agreement import closest_twins
from leaklab.attacks.histories import closest_histories
from leaklab.attacks.strongest import combined_scores
from leaklab.audit.planner import build_audit_plan
from leaklab.audit.settings import Audit
from leaklab.data.matching.tables import AuditTables
from leaklab.data.source_format import SourceFormat
from leaklab.data.sources import load_source_format
from leaklab.execution.cache import StageCache
from leaklab.execution.results import Result
from leaklab.execution.tasks import Task
from leaklab.plug_ins import refresh_versions
from leaklab.storage.kinds import plug_ins_of, work_of
from leaklab.storage.runner import refill_cache
from leaklab.study.plan import ArmFold
from leaklab.study.planner import build_study_plan
from leaklab.study.settings import Study
from leaklab.utils.arrays import Array, Output
from leaklab.utils.messages import InputError, listing
from leaklab.utils.paths import StoragePaths

MEMBER, TWIN = "Member", "Synthetic twin"


@dataclass(frozen=True, eq=False)
class SyntheticTable:
    """A generator's rows, shuffled, with the format that makes them look like the source table."""

    rows: Array
    form: SourceFormat

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def remarks(self) -> list[str]:
        return self.form.remarks

    def text(self, most: int | None = None) -> pd.DataFrame:
        return self.form.text(self.rows[:most])

    def typed(self) -> pd.DataFrame:
        return self.form.typed(self.rows)


class FoldData(NamedTuple):
    """The data behind one fold of a result. Real rows are indexed by their position in the source.

    In an audit, the holdout's positions follow the training table's.

    members, non_members: the real rows, with the columns and values that the generator saw.
    synthetic: the table that was scored.
    scores: a row for each person who was attacked, with `member` and a column for each attack.
    """

    members: pd.DataFrame
    non_members: pd.DataFrame
    synthetic: pd.DataFrame
    scores: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Fold:
    """One fold of one arm of a result, planned again so that its cached outputs can be found."""

    arm_fold: ArmFold
    cache: StageCache
    settings: Study | Audit
    paths: StoragePaths
    checksums: dict[str, str]

    def is_cached(self, part: Literal["table", "scores"]) -> bool:
        """Whether the cached table, or scores, are exactly those that the result came from."""
        name, tasks = self.arm_fold.served(part)
        return self.checksums.get(name) == self.cache.joint_checksum(tasks)

    def ranking(self, attack: str) -> Output | None:
        """The attack's evaluation, if it is cached and lists the members whom it ranks highest."""
        known = attack in self.arm_fold.goals and self.is_cached("scores")
        output = self.cache.load(self.arm_fold.goals[attack]) if known else None
        return output if output and "top_rows" in output else None

    def generated(self) -> Output | None:
        """The generator's output, if it is cached."""
        return self.cache.load(self.arm_fold.synthetic) if self.is_cached("table") else None

    def shuffled(self, made: Output) -> SyntheticTable:
        rows = np.repeat(made["rows"], made["counts"], axis=0)
        shuffled = np.random.default_rng(0).permutation(rows)
        return SyntheticTable(shuffled, self.form(self.arm_fold.arm.generator.private))

    def form(self, private: bool = False) -> SourceFormat:
        return load_source_format(self.settings, self.paths, private)


def most_exposed(result: Result, paths: StoragePaths, arm: str, attack: str) -> pd.DataFrame | None:
    """The members whom the attack ranks highest, with their source row numbers and values."""
    fold = _first_fold(result, paths, arm)
    if fold is None or (found := fold.ranking(attack)) is None:
        return None
    people = fold.form().own_rows(found["top_rows"])
    ranks = {"Attack score": found["top_scores"], "Non-members as high": found["top_rivals"]}
    return _beside({people.index.name: people.index, **ranks}, people)


def twins(
    result: Result, paths: StoragePaths, arm: str, attack: str, most: int = 10
) -> pd.DataFrame | None:
    """The most exposed members, each followed by the synthetic row that is most like them.

    If the synthetic table has a person column, whole histories are paired instead of single rows,
    each in order of time.
    """
    fold = _first_fold(result, paths, arm)
    if fold is None or (found := fold.ranking(attack)) is None:
        return None
    if (made := fold.generated()) is None:
        return None
    table, form, rows = fold.arm_fold.fold.table, fold.form(), found["top_rows"][:most]
    if "people" in made:
        pairs = list(closest_histories(table, rows, made["rows"][made["row_of"]], made["people"]))
    else:
        closest = closest_twins(table.schema.columns, table.values[rows], made["rows"])
        pairs = list(zip(rows[:, None], closest[:, None], strict=True))
    lines = []
    for own, twin in pairs:
        person = form.own_rows(own)
        alike, coded = (form.text(one)[person.columns] for one in (twin, table.values[own]))
        equal = (alike.to_numpy()[:, None] == coded.to_numpy()).sum(axis=2).max(axis=1)
        same, number = [f"{count} of {person.shape[1]}" for count in equal], person.index.name
        lines += [
            _beside({"Who": MEMBER, number: person.index.astype(str), "Same values": ""}, person),
            _beside({"Who": TWIN, number: "", "Same values": same}, alike),
        ]
    return pd.concat(lines, ignore_index=True)


def synthetic_table(result: Result, paths: StoragePaths, arm: str) -> SyntheticTable | None:
    """The synthetic table of the arm's first fold."""
    fold = _first_fold(result, paths, arm)
    if fold is None or (made := fold.generated()) is None:
        return None
    return fold.shuffled(made)


def fold_data(
    result: Result, paths: StoragePaths, arm: str, number: int, seed: int | None = None
) -> FoldData:
    """The real rows, the synthetic table and the attack scores of one fold.

    They are read from the cache, or computed again if they are missing. Raises an `InputError` if
    they then differ from the data that the result was scored on.
    """
    fold = _open_fold(result, paths, arm, number, seed)
    arm_fold, cache = fold.arm_fold, fold.cache
    ranking = {
        n: goal for n, goal in arm_fold.goals.items() if n in ATTACKS and ATTACKS[n].ranks_people
    }
    attacks = [goal.parents[0] for goal in ranking.values()]
    wanted = [arm_fold.synthetic, *arm_fold.goals.values(), *attacks]
    # A private generator would draw new noise, and so make a different table.
    if fold.is_cached("table") or not arm_fold.arm.generator.private:
        refill_cache(wanted, cache, paths)
    if (made := fold.generated()) is None or not fold.is_cached("scores"):
        raise InputError(
            "The cache no longer holds this fold, and computing it again gives different data "
            "from what was scored: the generator is unseeded, or some code has changed. Call "
            "result.recompute() to make a new result, with new scores and its own folds."
        )
    table, form = arm_fold.fold.table, fold.form()
    index = form.coded.source.frame.index
    if isinstance(form.coded, AuditTables):  # Its rows are not in the files' order.
        size = form.coded.training_size
        index = index + size * (np.arange(len(index)) >= size)
    members, non_members = (
        form.typed(table.values[rows]).set_axis(index[rows])
        for rows in (arm_fold.fold.members, arm_fold.fold.test)
    )
    scores = _people_scores(fold, ranking)
    return FoldData(
        members, non_members, fold.shuffled(made).typed(), scores.set_axis(index[scores.index])
    )


def _people_scores(fold: _Fold, ranking: dict[str, Task]) -> pd.DataFrame:
    """A frame of each attack's score for each person, indexed by the person's first table row."""
    split = fold.arm_fold.fold
    people = split.table.person_of_row
    first_row = np.unique(people, return_index=True)[1]
    columns = {}
    for name, goal in ranking.items():
        candidates = goal.arguments["candidates"]
        if (output := fold.cache.load(goal.parents[0])) is not None:  # None if the attack failed.
            scores = (
                combined_scores(candidates, output)
                if ATTACKS[name].combines
                else candidates.mean_of_rows(output["scores"])
            )
            by_person = pd.Series(scores, first_row[people[candidates.first_rows]])
            columns[name] = by_person.groupby(level=0).mean()
    scored = pd.DataFrame(columns, columns=list(columns)).rename_axis(None)
    scored = scored.set_axis(scored.index.astype(int))
    scored.insert(0, "member", ~np.isin(people[scored.index], people[split.test]))
    return scored


def _beside(about: dict[str, object], values: pd.DataFrame) -> pd.DataFrame:
    """Put the `about` columns before those of `values`, whose clashing names get a space added."""
    own = values.reset_index(drop=True).rename(columns={name: f"{name} " for name in about})
    return pd.concat([pd.DataFrame(about), own], axis=1)


def _first_fold(result: Result, paths: StoragePaths, arm: str) -> _Fold | None:
    with suppress(InputError):
        return _open_fold(result, paths, arm, 0, None)
    return None


def _open_fold(
    result: Result, paths: StoragePaths, arm: str, number: int, seed: int | None
) -> _Fold:
    manifest = result.manifest
    settings = work_of(manifest)
    refresh_versions(plug_ins_of(settings))
    if isinstance(settings, Audit):
        planned = build_audit_plan(settings, paths)
    elif isinstance(settings, Study):
        planned = build_study_plan(settings, paths)
    else:
        raise InputError("Only a study or an audit has a table of people.")
    if planned.table.fingerprint != manifest.data.get("fingerprint"):
        raise InputError(
            "This result was computed from another table, or by a version of LeakLab that read it "
            "differently. Call result.recompute() to make a new result, with its own folds."
        )
    matching = (
        one
        for one in planned.arm_folds
        if one.arm.name == arm and one.number == number and seed in (None, one.seed)
    )
    if (chosen := next(matching, None)) is None:
        numbers = listing(sorted({arm_fold.number for arm_fold in planned.arm_folds}))
        seeds = listing(sorted({arm_fold.seed for arm_fold in planned.arm_folds}))
        raise InputError(f"This result has no such fold. It has fold {numbers}, of seed {seeds}.")
    cache = StageCache.of(paths, manifest.settings)
    return _Fold(chosen, cache, settings, paths, manifest.stage_checksums)
