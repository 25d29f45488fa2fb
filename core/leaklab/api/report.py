"""The methods shared by single and combined results: answer, table, figures and export."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from traceback import extract_stack
from typing import TYPE_CHECKING, Any

import pandas as pd

from leaklab.execution import results as stored
from leaklab.plots.presets import DEFAULT_PRESET
from leaklab.report.outline import answers, chart_named, check_labels, main_table, name_of, outline
from leaklab.report.selection import Selection, select
from leaklab.storage.migrations import outdated_warning
from leaklab.study.arms import as_word
from leaklab.study.comparisons import with_baseline
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths

_PACKAGE = Path(__file__).parents[1]


class LeakLabWarning(UserWarning):
    """A warning about the data, a figure, a generator that failed, or an outdated result."""


def warn_of(result: stored.Result) -> None:
    manifest = pool_small_cells(result).manifest
    failed = (f"'{name}' failed: {reason}" for name, reason in manifest.failures.items())
    warn(outdated_warning(manifest), *manifest.warnings, *failed)


def warn(*texts: str) -> None:
    """Issue each text as a `LeakLabWarning` that points at the caller's own line."""
    inside = [Path(frame.filename).is_relative_to(_PACKAGE) for frame in extract_stack()][::-1]
    level = next((place for place, ours in enumerate(inside, 1) if not ours), 1)
    for text in filter(None, texts):
        warnings.warn(text, LeakLabWarning, stacklevel=level)


if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arms = str | Iterable[str] | None
Labels = Mapping[str, str] | None


@dataclass(frozen=True, eq=False, repr=False)
class LocatedResult(stored.Result):
    """A result with the `paths` of the cache, where its per-person data is stored separately."""

    paths: StoragePaths = field(default_factory=StoragePaths.locate)


class ReportMixin:
    """The methods that show and export results. They share these arguments.

    arms: the generators and settings to show, in order, such as ["identity", "ctgan epochs=300"].
        A setting alone, such as "n=500", narrows every generator that has it.
    baseline: the arm or generator to compare the others with, in place of real data.
    attack: the membership attack to draw in figures that show only one.
    attribute: the attribute inference attack to draw: "aia_strong" (the default), or "aia", which
        is the original study's.
    labels: replacements for texts in figures and tables, such as {"cart": "Trees"}.
    """

    def _results(self) -> Sequence[LocatedResult]:
        raise NotImplementedError

    def _select(self, **choices: Any) -> Selection:
        return select(self._results(), **choices)

    def narrow(self, *generators: str, **settings: Any) -> "Narrowed":
        """Return a view of only some generators and settings. Nothing is computed again.

        Args:
            generators: The generators to keep. By default, all.
            settings: For each setting, the value or the list of values to keep.

        Returns:
            A view with the same `answer`, `table`, `plot` and `export`.

        Example:
            >>> leaklab.load("original").narrow("identity", "ctgan-fast", epochs=300).plot()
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

        A dagger (†) marks the best score.
        """
        shown = check_labels(self._select(arms=arms, baseline=baseline, labels=labels))
        return main_table(shown).frame()

    def to_latex(
        self, *, arms: Arms = None, baseline: str | None = None, labels: Labels = None
    ) -> str:
        """The table of scores as LaTeX, with a caption. It needs the booktabs package."""
        from leaklab.report.export import bundle

        shown = check_labels(self._select(arms=arms, baseline=baseline, labels=labels))
        return bundle.table_latex(main_table(shown))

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
        """Draw one of the `figures`, by default the main one, and return a Matplotlib figure.

        `columns` names the table's columns to draw in the figures "columns" and "pair".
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
        """Write the same files as `leaklab export`, and return the path of the HTML report.

        `records` adds individuals' records. `force` also replaces files that LeakLab did not write,
        or that were edited since.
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
class Narrowed(ReportMixin):
    """A view of some generators and settings. Its export still saves each result in full."""

    results: Sequence[LocatedResult]
    arms: Sequence[str]

    def __post_init__(self) -> None:
        self._select()

    def _results(self) -> Sequence[LocatedResult]:
        return self.results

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


@dataclass(frozen=True, eq=False, repr=False)
class Combined(ReportMixin):
    """Several results shown together, with one table and a figure that has a panel for each."""

    results: Sequence[LocatedResult]

    def __post_init__(self) -> None:
        self._select()

    def _results(self) -> Sequence[LocatedResult]:
        return self.results

    def with_baseline(self, baseline: str) -> "Combined":
        return Combined([with_baseline(result, baseline) for result in self.results])

    def __repr__(self) -> str:
        return f"<Combined {name_of(self._select())!r}>"
