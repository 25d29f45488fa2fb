"""The results that `leaklab.run`, `leaklab.load` and `leaklab.synthesize` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from leaklab.api.progress import run_with_progress
from leaklab.api.report import ReportMixin, warn_of
from leaklab.execution import results as stored
from leaklab.report.arms import arms_of
from leaklab.report.charts import search
from leaklab.report.export import people
from leaklab.storage.folders import save_result
from leaklab.storage.kinds import work_of
from leaklab.storage.records import FoldData, fold_data
from leaklab.study.comparisons import with_baseline
from leaklab.utils.messages import InputError, listed
from leaklab.utils.paths import StoragePaths


@dataclass(frozen=True, eq=False, repr=False)
class Result(ReportMixin, stored.Result):
    """What a study or an audit found. In a notebook it shows its answer and its table.

    Get one from `leaklab.run` or `leaklab.load`.

    Attributes:
        manifest: the contents of `study.json`, such as its `name`, `settings` and `warnings`.
        frames: every table by name. `scores`, `summary` and `tests` are the main ones.
        paths: the cache that holds its per-person data, which is never part of the result.

    Example:
        result = leaklab.load("first-look")
        print(result.answer)
        result.summary.query("metric == 'utility'")
    """

    paths: StoragePaths = field(default_factory=StoragePaths.locate)

    def _results(self) -> Sequence["Result"]:
        return [self]

    def with_baseline(self, baseline: str) -> "Result":
        """Return this result with its scores tested against another generator. Nothing is rerun.

        Args:
            baseline: a generator's name, or a name in the `arm` column of `scores`.

        Returns:
            A copy whose `tests`, tables and figures compare with the baseline.

        Example:
            result.with_baseline("cart").tests
        """
        return with_baseline(self, baseline)

    def synthetic(self, arm: str | None = None) -> pd.DataFrame:
        """The first fold's synthetic table, decoded to the real table's columns and types.

        Args:
            arm: the generator and its settings, such as "cart" or "cart n=500". See `fold`.

        Returns:
            The rows that were scored, in shuffled order.

        Raises:
            InputError: If the cache does not hold the table that was scored. See `recompute`.

        Example:
            result.synthetic("cart").to_csv("synthetic.csv", index=False)
        """
        return people.synthetic_table(self, self.paths, self._select(arms=arm).arms[0]).typed()

    def most_exposed(
        self, arm: str | None = None, attack: str | None = None, most: int = 10
    ) -> pd.DataFrame:
        """The members whom an attack ranks highest, each followed by the closest synthetic row.

        Args:
            arm: the generator and its settings, such as "cart" or "cart n=500". See `fold`.
            attack: by default, the one that picks out the most members at 1% false positives.
            most: how many members to show.

        Returns:
            Real people's records, from the first fold.

        Example:
            result.most_exposed("cart", attack="linkage", most=3)
        """
        chosen = self._select(arms=arm, attack=attack).arms[0]
        return people.twins(self, self.paths, chosen, attack, most)

    def fold(self, arm: str | None = None, k: int = 0, *, seed: int | None = None) -> FoldData:
        """Return one fold's data from the cache, or recompute it if it can be reproduced exactly.

        Args:
            arm: a name in the `arm` column of `scores`, or a unique part of one, such as "cart" or
                "identity n=500". It can be left out if there is only one synthetic table.
            k: the fold's number, counted from 0 as in the `fold` column.
            seed: which of a study's several seeds. By default, the first.

        Returns:
            The data frames `members`, `non_members`, `synthetic` and `scores`.

        Raises:
            InputError: If the data that was scored cannot be reproduced, for example because an
                unseeded generator's table was deleted from the cache.

        Example:
            result.fold("cart", 2).scores.groupby("member").mean()
        """
        if arm is None:
            arm = people.one_arm(self, None).name
        elif arm not in set(self.summary["arm"]):
            arm, *others = (one.name for one in arms_of(self, self._select(arms=arm).arms[0]))
            if others:
                raise InputError(f"Choose one of {listed([arm, *others], 30)}.")
        return fold_data(self, self.paths, arm, k, seed)

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the result into a folder, either completely or not at all. `leaklab.load` opens it.

        Args:
            folder: where to write. It is created if needed, and other files in it are kept.
            force: also replace files that LeakLab did not write, or that were edited since.

        Raises:
            InputError: If the folder cannot be written, or such a file is in the way.

        Example:
            result.save("my-result")
        """
        save_result(self, Path(folder).expanduser(), force=force)

    def recompute(self, *, jobs: int | None = None, progress: bool = True) -> "Result":
        """Run the same settings again, to bring the per-person records back into the cache.

        Args:
            jobs, progress: as for `leaklab.run`.

        Returns:
            The new result. An unseeded generator produces different tables, and so different
            scores. The old result is unchanged, and never returns the new tables as its own.

        Example:
            result = result.recompute()
        """
        work = work_of(self.manifest)
        again = run_with_progress(self.paths, work, jobs, None, shown=progress, again=True)
        warn_of(again)
        return replace(self, manifest=again.manifest, frames=again.frames)


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Result):
    """The result of `synthesize`. `answer` says which table was chosen and how useful it is.

    `verdict` is the verdict of the chosen table's final (confirming) audit.
    """

    @property
    def release(self) -> pd.DataFrame | None:
        """The table that passed its confirming audit, or None if nothing is released."""
        return self.frames.get("release")

    @property
    def candidates(self) -> pd.DataFrame:
        """Every table that was tried, with its `score`, its best attack's `auc` and its `state`."""
        return self.frames["candidates"]

    @property
    def audit(self) -> Result | None:
        """The final audit of the chosen table, or None if no candidate was chosen."""
        found = search.confirming_audit(self)
        return Result(found.manifest, found.frames, self.paths) if found else None
