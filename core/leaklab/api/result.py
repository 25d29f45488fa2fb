"""A result as Python's users get it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from leaklab.api.progress import run_with_progress
from leaklab.api.shown import Shown
from leaklab.base.home import Home
from leaklab.base.settings import Settings
from leaklab.figures.export import people
from leaklab.generators.plug_ins.loading import require
from leaklab.protocol.assembly.comparisons import with_baseline
from leaklab.runs import results
from leaklab.store.kinds import work_from
from leaklab.store.store import Store


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown, results.Result):
    """What a study or an audit found. In a notebook it shows its answer and its table.

    `home` is where its per-person data is cached. That is never part of the result itself.
    """

    home: Home = field(default_factory=Home.locate)

    def _results(self) -> Sequence["Result"]:
        return [self]

    def with_baseline(self, baseline: str) -> "Result":
        """The same scores, compared with this arm or generator. Nothing is computed again."""
        return with_baseline(self, baseline)

    def synthetic(self, arm: str | None = None) -> pd.DataFrame:
        """The first fold's synthetic table, with the source's columns, types and values."""
        return people.synthetic_table(self, self.home, self._select(arms=arm).arms[0]).typed()

    def most_exposed(
        self, arm: str | None = None, attack: str | None = None, most: int = 10
    ) -> pd.DataFrame:
        """The members whom the attack is surest of, each above the synthetic row most like them."""
        chosen = self._select(arms=arm, attack=attack).arms[0]
        return people.twins(self, self.home, chosen, attack, most)

    def recompute(self, *, jobs: int | None = None, progress: bool = True) -> "Result":
        """Run the same settings with today's code, which also brings back per-person data."""
        work = work_of(self)
        again = run_with_progress(Store(self.home), work, jobs, None, shown=progress, again=True)
        return replace(self, manifest=again.manifest, frames=again.frames)


def work_of(result: results.Result) -> Settings:
    """The settings that repeat a result. A plug-in that they lack is named, with its file."""
    manifest = result.manifest
    require(manifest.plug_ins, manifest.plug_ins)
    return work_from(manifest.kind, manifest.settings)
