"""Per-person data. It stays in the cache and out of saved results, so it may need recomputing.

All of it is from the first fold. Each function gives None if this machine lacks the result's table
or generator, or if the cache does not hold exactly what the result scored.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from leaklab.attacks.records.agreement import closest_twins
from leaklab.audit.planner import lay_out_audit
from leaklab.audit.settings import Audit
from leaklab.data.source_format import SourceFormat
from leaklab.data.sources import load_source_form
from leaklab.execution.cache import StageCache
from leaklab.execution.results import Result
from leaklab.study.plan import ArmFold
from leaklab.study.planner import lay_out_study
from leaklab.study.settings import Study
from leaklab.utils.arrays import Array, Output
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

MEMBER, TWIN = "Member", "Synthetic twin"


@dataclass(frozen=True, eq=False)
class SyntheticTable:
    """A generator's output, shuffled, in the form of the table that it was trained on."""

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


@dataclass(frozen=True, eq=False)
class _Fold:
    cell: ArmFold
    cache: StageCache
    settings: Study | Audit
    paths: StoragePaths
    checksums: dict[str, str]

    def holds(self, part: Literal["table", "scores"]) -> bool:
        """Whether the cache has the very table, or the very scores, that the result came from."""
        name, tasks = self.cell.served(part)
        return self.checksums.get(name) == self.cache.joint_checksum(tasks)

    def attacked(self, attack: str) -> Output | None:
        known = attack in self.cell.goals and self.holds("scores")
        return self.cache.load(self.cell.goals[attack]) if known else None

    def made(self) -> Output | None:
        return self.cache.load(self.cell.synthetic) if self.holds("table") else None

    def form(self, private: bool = False) -> SourceFormat:
        return load_source_form(self.settings, self.paths, private)


def most_exposed(result: Result, paths: StoragePaths, arm: str, attack: str) -> pd.DataFrame | None:
    """The members whom the attack is surest of, with their own values and rows in the source."""
    fold = _first_fold(result, paths, arm)
    if fold is None or (found := fold.attacked(attack)) is None or "top_rows" not in found:
        return None
    people = fold.form().own_rows(found["top_rows"])
    ranks = {"Attack score": found["top_scores"], "Non-members as high": found["top_rivals"]}
    return _beside({people.index.name: people.index, **ranks}, people)


def twins(
    result: Result, paths: StoragePaths, arm: str, attack: str, most: int = 10
) -> pd.DataFrame | None:
    """The most exposed members, each followed by the synthetic row that is most like them."""
    fold = _first_fold(result, paths, arm)
    if fold is None or (found := fold.attacked(attack)) is None or "top_rows" not in found:
        return None
    if (made := fold.made()) is None:
        return None
    table, form, rows = fold.cell.fold.table, fold.form(), found["top_rows"][:most]
    closest = closest_twins(table.schema.columns, table.values[rows], made["rows"])
    people = form.own_rows(rows)
    alike, coded = (form.text(one)[people.columns] for one in (closest, table.values[rows]))
    same = [f"{count} of {people.shape[1]}" for count in (alike == coded).sum(axis=1)]
    number = people.index.name
    lines = [
        _beside({"Who": MEMBER, number: people.index.astype(str), "Same values": ""}, people),
        _beside({"Who": TWIN, number: "", "Same values": same}, alike),
    ]
    return pd.concat(lines).sort_index(kind="stable").reset_index(drop=True)


def synthetic_table(result: Result, paths: StoragePaths, arm: str) -> SyntheticTable | None:
    fold = _first_fold(result, paths, arm)
    if fold is None or (made := fold.made()) is None:
        return None
    order = np.random.default_rng(0).permutation(
        np.repeat(range(len(made["rows"])), made["counts"])
    )
    return SyntheticTable(made["rows"][order], fold.form(fold.cell.arm.generator.private))


def _beside(about: dict[str, object], values: pd.DataFrame) -> pd.DataFrame:
    """Our columns, then the table's. One of the table's that has the same name gets a space."""
    own = values.reset_index(drop=True).rename(columns={name: f"{name} " for name in about})
    return pd.concat([pd.DataFrame(about), own], axis=1)


def _first_fold(result: Result, paths: StoragePaths, arm: str) -> _Fold | None:
    manifest = result.manifest
    settings: Study | Audit
    try:
        if manifest.kind == "audit":
            layout = lay_out_audit(settings := Audit(**manifest.settings), paths)
        else:
            layout = lay_out_study(settings := Study(**manifest.settings), paths)
    except InputError:
        return None
    if layout.table.fingerprint != manifest.data.get("fingerprint"):
        return None
    cell = next((cell for cell in layout.cells if cell.arm.name == arm), None)
    cache = StageCache.of(paths, manifest.settings)
    return _Fold(cell, cache, settings, paths, manifest.stage_checksums) if cell else None
