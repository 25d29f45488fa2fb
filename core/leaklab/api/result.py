"""The results that the API returns, and the methods that show, combine and export them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from traceback import extract_stack
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from leaklab.api.progress import run_with_progress
from leaklab.execution import results as stored
from leaklab.plots.presets import DEFAULT_PRESET
from leaklab.report.arms import arms_of
from leaklab.report.charts import search
from leaklab.report.export import people
from leaklab.report.outline import answers, chart_named, check_labels, main_table, name_of, outline
from leaklab.report.selection import Selection, select
from leaklab.storage.folders import save_result
from leaklab.storage.kinds import work_of
from leaklab.storage.records import FoldData, fold_data
from leaklab.study.arms import as_word
from leaklab.study.comparisons import with_baseline
from leaklab.study.small_cells import pool_small_cells
from leaklab.study.versions import outdated_warning
from leaklab.utils.messages import InputError, listed
from leaklab.utils.paths import StoragePaths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arms = str | Iterable[str] | None
Labels = Mapping[str, str] | None
_PACKAGE = Path(__file__).parents[1]


class LeakLabWarning(UserWarning):
    """A warning about the data, a figure, a generator that failed, or an outdated result.

    Example:
        warnings.simplefilter("error", leaklab.LeakLabWarning)  # Stop at the first one.
    """


def warn_of(result: stored.Result) -> None:
    """Issue a result's warnings: that it is outdated, its cautions and its failures."""
    manifest = pool_small_cells(result).manifest
    failed = (f"'{name}' failed: {reason}" for name, reason in manifest.failures.items())
    warn(outdated_warning(manifest), *manifest.warnings, *failed)


def warn(*texts: str) -> None:
    """Issue each text as a `LeakLabWarning` that points at the caller's own line."""
    inside = [Path(frame.filename).is_relative_to(_PACKAGE) for frame in extract_stack()][::-1]
    level = next((place for place, ours in enumerate(inside, 1) if not ours), 1)
    for text in filter(None, texts):
        warnings.warn(text, LeakLabWarning, stacklevel=level)


class ReportMixin:
    """The methods that show and export one result or several."""

    def _results(self) -> Sequence["Result"]:
        raise NotImplementedError

    def _select(self, **choices: Any) -> Selection:
        return select(self._results(), **choices)

    def narrow(self, *generators: str, **settings: Any) -> "Narrowed":
        """Return a view of only some generators and settings. Nothing is computed again.

        Args:
            generators: the generators to keep. By default, all.
            settings: for each setting, the value or the list of values to keep.

        Returns:
            A view with the same `answer`, `table`, `plot` and `export`.

        Example:
            leaklab.load("original").narrow("identity", "ctgan-fast", epochs=300).plot()
        """
        values = {key: v if isinstance(v, list) else [v] for key, v in settings.items()}
        words = (f"{key}={as_word(value)}" for key in values for value in values[key])
        return Narrowed(self._results(), [*generators, *words])

    @property
    def answer(self) -> str:
        """What was lost and what still leaks, as plain text with one line for each result."""
        return "\n".join(top.text for top in answers(self._select()))

    @property
    def figures(self) -> list[str]:
        """The names of the available figures, to pass to `plot`."""
        return [chart.name for chart in outline(self._select()).charts]

    def table(
        self, *, arms: Arms = None, baseline: str | None = None, labels: Labels = None
    ) -> pd.DataFrame:
        """The scores as text: a row per generator and setting, and a column per measure.

        Args:
            arms: the generators and settings to show, in order, such as "ctgan epochs=300". A
                setting alone, such as "n=500", narrows every generator that has it.
            baseline: the arm or generator to compare the others with, in place of real data.
            labels: replacements for texts, as {old: new}.

        Returns:
            A data frame of means with 95% intervals. A dagger (†) marks the best score.

        Example:
            result.table(arms=["identity", "cart"], labels={"cart": "Trees"})
        """
        shown = check_labels(self._select(arms=arms, baseline=baseline, labels=labels))
        return main_table(shown).frame()

    def to_latex(
        self, *, arms: Arms = None, baseline: str | None = None, labels: Labels = None
    ) -> str:
        """The table of scores as LaTeX.

        Args:
            arms, baseline, labels: as for `table`.

        Returns:
            The source of a table with a caption. It needs the booktabs package.

        Example:
            print(result.to_latex(baseline="cart"))
        """
        from leaklab.report.export import latex

        shown = check_labels(self._select(arms=arms, baseline=baseline, labels=labels))
        return latex.table_latex(main_table(shown))

    def plot(
        self,
        name: str | None = None,
        *,
        arms: Arms = None,
        baseline: str | None = None,
        attack: str | None = None,
        attribute: str | None = None,
        columns: Sequence[str] = (),
        labels: Labels = None,
        title: str | None = None,
        preset: str = DEFAULT_PRESET,
    ) -> "Figure":
        """Draw one of the `figures`.

        Args:
            name: the figure's name or its first word, such as "sweep". By default, the main one.
            arms, baseline, labels: as for `table`.
            attack: the membership attack to draw in figures that show only one.
            attribute: the attribute inference attack to draw: "aia_strong" (the default), or
                "aia", which is the original study's.
            columns: the table's columns to draw in the figures "columns" and "pair".
            title: a title for the figure.
            preset: its size: "one-column", "two-columns" or "slide".

        Returns:
            A Matplotlib figure.

        Example:
            result.plot("tradeoff", preset="one-column").savefig("tradeoff.pdf")
        """
        from leaklab.plots import fonts, paper

        shown = self._select(
            arms=arms, baseline=baseline, attack=attack, attribute=attribute, labels=labels
        )
        chosen = [columns] if isinstance(columns, str) else columns
        chart = chart_named(shown, name, chosen).edit(title=title)
        warn(fonts.font_warning(chart))
        return paper.to_figure(chart, preset)

    def export(
        self,
        folder: str | Path,
        *,
        arms: Arms = None,
        baseline: str | None = None,
        attack: str | None = None,
        attribute: str | None = None,
        labels: Labels = None,
        title: str | None = None,
        preset: str = DEFAULT_PRESET,
        records: bool = False,
        force: bool = False,
    ) -> Path:
        """Write the same files as `leaklab export`: figures, tables, a report and the result.

        Args:
            folder: where to write. It is created if needed.
            arms, baseline, attack, attribute, labels, preset: as for `plot`.
            title: a title for the main figure.
            records: add the most exposed people's records and the synthetic tables.
            force: also replace files that LeakLab did not write, or that were edited since.

        Returns:
            The path of the HTML report.

        Example:
            result.export("paper", arms=["identity", "cart"])
        """
        from leaklab.report.export import bundle

        shown = self._select(
            arms=arms, baseline=baseline, attack=attack, attribute=attribute, labels=labels
        )
        all_paths = [result.paths for result in self._results()] if records else []
        export = bundle.prepare(shown, preset=preset, title=title, all_paths=all_paths)
        export.write(folder := Path(folder).expanduser(), force=force)
        warn(export.warning)
        return folder / bundle.REPORT

    def _repr_html_(self) -> str:
        from leaklab.report.export.html import page

        shown = self._select()
        return page("notebook", name=name_of(shown), tops=answers(shown), table=main_table(shown))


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


@dataclass(frozen=True, eq=False, repr=False)
class Combined(ReportMixin):
    """Several results shown together, with one table and a figure that has a panel for each."""

    results: Sequence[Result]

    def __post_init__(self) -> None:
        self._select()  # Raises an `InputError` if they cannot be shown.

    def _results(self) -> Sequence[Result]:
        return self.results

    def with_baseline(self, baseline: str) -> Self:
        """Return this view after `Result.with_baseline` on each of its results."""
        return replace(self, results=[result.with_baseline(baseline) for result in self.results])

    def __repr__(self) -> str:
        return f"<Combined {name_of(self._select())!r}>"


@dataclass(frozen=True, eq=False, repr=False)
class Narrowed(Combined):
    """A view of some generators and settings. Its export still saves each result in full."""

    arms: Sequence[str]

    def _select(self, **choices: Any) -> Selection:
        kept = select(self.results, arms=self.arms).arms
        asked = super()._select(**choices)
        arms = [
            own if chosen is None else [name for name in chosen if name in (own or ())]
            for own, chosen in zip(kept, asked.arms, strict=True)
        ]
        if not all(arms):
            raise InputError("None of the chosen generators is among those that were kept.")
        return replace(asked, arms=arms)

    def narrow(self, *generators: str, **settings: Any) -> "Narrowed":
        further = self._select(arms=super().narrow(*generators, **settings).arms)
        return Narrowed(self.results, [name for own in further.arms for name in own or ()])

    def __repr__(self) -> str:
        return f"<Narrowed {name_of(self._select())!r}: {', '.join(self.arms)}>"
