"""The methods shared by single and combined results: answer, table, figures and export."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import extract_stack
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from leaklab.execution import results as stored
from leaklab.plots.presets import DEFAULT_PRESET
from leaklab.report.outline import answers, chart_named, check_labels, main_table, name_of, outline
from leaklab.report.selection import Selection, select
from leaklab.study.arms import as_word
from leaklab.study.small_cells import pool_small_cells
from leaklab.study.versions import outdated_warning
from leaklab.utils.messages import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from leaklab.api.result import Result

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
class Combined(ReportMixin):
    """Several results shown together, with one table and a figure that has a panel for each."""

    results: Sequence["Result"]

    def __post_init__(self) -> None:
        self._select()  # Raises an `InputError` if they cannot be shown.

    def _results(self) -> Sequence["Result"]:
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
