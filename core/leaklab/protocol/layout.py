"""Which task belongs to which arm and fold, and how their outputs become a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from leaklab.base.arrays import Output
from leaklab.data.folds import Fold
from leaklab.data.schema import Table
from leaklab.protocol.arms import Arm
from leaklab.runs.results import Manifest, Result
from leaklab.runs.tasks import Task, library_versions
from leaklab.study import Attacked

Found = dict[Arm, dict[int, dict[str, Output]]]
"""The outputs that have arrived, by arm, fold and goal."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm in one fold."""

    arm: Arm
    number: int
    fold: Fold
    synthetic: Task
    goals: Mapping[str, Task]


@dataclass(frozen=True, eq=False)
class Layout:
    kind: str
    settings: Attacked
    table: Table
    cells: Sequence[Cell]
    title: str
    notes: Sequence[str]
    warnings: Sequence[str] = ()

    def assemble(self, outputs: Mapping[str, Output], failures: Mapping[str, str]) -> Result | None:
        from leaklab.protocol.assembly.details import detail_frames
        from leaklab.protocol.assembly.scores import score_frames

        found: Found = {}
        failed = {}
        for cell in self.cells:
            done = {name: outputs[t.key] for name, t in cell.goals.items() if t.key in outputs}
            if done.keys() - {"chance"}:
                found.setdefault(cell.arm, {})[cell.number] = done
            if reasons := [failures[t.key] for t in cell.goals.values() if t.key in failures]:
                failed[cell.arm.name] = reasons[0]
        if not found:
            return None
        frames = score_frames(found, audit=self.kind == "audit")
        tasks = [task for cell in self.cells for task in (cell.synthetic, *cell.goals.values())]
        libraries = {name for task in tasks for t in (task, *task.parents) for name in t.libraries}
        manifest = Manifest(
            kind=self.kind,
            name=self.settings.name or self.title,
            settings=self.settings.model_dump(mode="json"),
            data=self._facts(),
            libraries=library_versions({"leaklab", "numpy", "scipy", *libraries}),
            notes=[*self.notes, *self.table.notes],
            warnings=[*self.table.warnings, *self.warnings, *_one_class(found)],
            failures=failed,
        )
        return Result(manifest, frames | detail_frames(found, self.table, frames["summary"]))

    def _facts(self) -> dict[str, Any]:
        table, fold = self.table, self.cells[0].fold
        label, sensitive = (table.schema.columns[i] for i in (-1, table.schema.sensitive))
        return {
            "name": table.name,
            "title": table.title,
            "fingerprint": table.fingerprint,
            "origin": table.origin,
            "rows": len(table.values),
            "people": table.headcount,
            "columns": table.schema.names,
            "label": label.name,
            "positive": label.categories[1],
            "sensitive": sensitive.name,
            "protected": sensitive.categories[1],
            "protected_share": float(table.sensitive.mean()),
            "descriptions": {c.name: c.description for c in table.schema.columns if c.description},
            "public_domain": table.schema.public_domain,
            "training_rows": len(fold.training),
            "test_rows": len(fold.test),
        }


def _one_class(found: Found) -> list[str]:
    return [
        f"In at least one fold, the output of {arm.name} has a single label value, so its target "
        "predicts a constant. That is useless, not private."
        for arm, folds in found.items()
        if any(goals.get("quality", {}).get("one_class") for goals in folds.values())
    ]
