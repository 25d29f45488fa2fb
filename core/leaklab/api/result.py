"""A result as Python's users get it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from leaklab.api.progress import run_with_progress
from leaklab.api.report import ReportMixin
from leaklab.execution import results
from leaklab.plug_ins.loading import require
from leaklab.report.export import people
from leaklab.storage.folders import save_result
from leaklab.storage.kinds import work_from
from leaklab.storage.store import Store
from leaklab.study.comparisons import with_baseline
from leaklab.utils.paths import StoragePaths
from leaklab.utils.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Result(ReportMixin, results.Result):
    """What a study or an audit found. In a notebook it shows its answer and its table.

    `paths` is where its per-person data is cached. That is never part of the result itself.
    """

    paths: StoragePaths = field(default_factory=StoragePaths.locate)

    def _results(self) -> Sequence["Result"]:
        return [self]

    def with_baseline(self, baseline: str) -> "Result":
        """The same scores, compared with this arm or generator. Nothing is computed again."""
        return with_baseline(self, baseline)

    def synthetic(self, arm: str | None = None) -> pd.DataFrame:
        """The first fold's synthetic table, with the source's columns, types and values."""
        return people.synthetic_table(self, self.paths, self._select(arms=arm).arms[0]).typed()

    def most_exposed(
        self, arm: str | None = None, attack: str | None = None, most: int = 10
    ) -> pd.DataFrame:
        """The members whom the attack is surest of, each above the synthetic row most like them."""
        chosen = self._select(arms=arm, attack=attack).arms[0]
        return people.twins(self, self.paths, chosen, attack, most)

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the result into a folder, all of it or nothing. `leaklab.load` opens it again.

        Args:
            folder: it is made if need be, and the user's other files in it stay.
            force: also replace files that LeakLab did not write, or that were edited since.
        """
        save_result(self, Path(folder).expanduser(), force=force)

    def recompute(self, *, jobs: int | None = None, progress: bool = True) -> "Result":
        """Run the same settings with today's code, which also brings back per-person data."""
        work = work_of(self)
        again = run_with_progress(Store(self.paths), work, jobs, None, shown=progress, again=True)
        return replace(self, manifest=again.manifest, frames=again.frames)


def work_of(result: results.Result) -> Settings:
    """The settings that repeat a result. A plug-in that they lack is named, with its file."""
    manifest = result.manifest
    require(manifest.plug_ins, manifest.plug_ins)
    return work_from(manifest.kind, manifest.settings)
