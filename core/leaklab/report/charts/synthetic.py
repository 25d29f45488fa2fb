"""Charts of a generator's output against the real members."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from leaklab.data.features import OTHERS
from leaklab.execution.results import Result
from leaklab.generators import BASELINE
from leaklab.plots.chart import Axis, Bars, Box, Chart, Heatmap, Panel, Rule
from leaklab.plots.palette import generator_style
from leaklab.report.arms import Chosen, ShownArm, arms_of, rows_of, styles_of
from leaklab.report.charts.panels import (
    bars_panel,
    chance_rules,
    paired_bars,
    panel_title,
    utility_panel,
)
from leaklab.report.selection import default_metric, unit_of
from leaklab.report.sentences import column_title, setup_phrase
from leaklab.report.words import number, paragraph, slugs
from leaklab.utils.messages import InputError, listed, raise_if_errors, unknown

MAX_COLUMNS = 6
"""How many columns `columns_chart` draws by default, with one panel each."""
_MAX_PAIRED = 30  # The most columns in the heat map of `pairs_chart`.
_MAX_VALUES = 12  # The most values drawn for one column, unless the user chose the columns.
_MAX_GROUPS = 16
_SHARE = Axis("Share of rows", percent=True)


def synthetic_arms(result: Result, arms: Chosen = None) -> list[ShownArm]:
    """One arm per distinct synthetic table. Arms that differ in target or defence share one."""
    tables: dict[tuple[object, ...], ShownArm] = {}
    for arm in arms_of(result, arms):
        if arm.synthetic and not rows_of(result, "columns", arm=arm.name).empty:
            tables.setdefault(arm.table_key, arm)
    return list(tables.values())


def one_arm(result: Result, arms: Chosen) -> ShownArm:
    """The only chosen arm that has a synthetic table. Raises `InputError` unless there is one.

    Controls are ignored unless no other arm has a synthetic table.
    """
    if result.manifest.kind not in ("study", "audit"):
        raise InputError("Only a study or an audit has a table of people.")
    made = synthetic_arms(result, arms)
    made = [arm for arm in made if arm.contender] or made
    if not made:
        raise InputError("There is no synthetic table among the chosen generators.")
    if len(made) > 1:
        names = listed((arm.name for arm in made), 30)
        raise InputError(f"There are several synthetic tables. Choose one: {names}.")
    return made[0]


def by_file_stem(arms: Sequence[ShownArm]) -> dict[str, ShownArm]:
    """The arms by distinct parts of file names, such as "cart", or "cart-n-500" if N varies."""
    return dict(zip(slugs(arm.code_label for arm in arms), arms, strict=True))


def table_charts(result: Result, arms: Chosen = None) -> Iterator[Chart]:
    """Yield `columns_chart` and `pairs_chart` for each synthetic table, named after its arm."""
    for stem, arm in by_file_stem(synthetic_arms(result, arms)).items():
        for chart in filter(None, [columns_chart(result, arm), pairs_chart(result, arm)]):
            yield replace(chart, name=f"{chart.name}-{stem}")


def chosen_columns_chart(result: Result, arms: Chosen, name: str, columns: Sequence[str]) -> Chart:
    """The figure "columns" or "pair" of one synthetic table, for the columns that a user names."""
    arm = one_arm(result, arms)
    known = column_scores(result, arm.name).index
    raise_if_errors(unknown("column", column, known) for column in columns if column not in known)
    if name == "columns":
        return columns_chart(result, arm, columns)
    pairs = list(pair_scores(result, arm.name))
    wanted = [pair for pair in pairs if not columns or set(pair) == set(columns)]
    if not wanted:
        kept = "; ".join(" and ".join(pair) for pair in pairs[:10]) or "none"
        raise InputError(f"That pair of columns was not kept in the result. These were: {kept}.")
    return pair_chart(result, arm, *wanted[0])


def column_scores(result: Result, arm: str) -> pd.Series:
    """Each column's similarity to the real one, the least similar first."""
    rows = rows_of(result, "columns", arm=arm)
    return rows.groupby("column", sort=False)["similarity"].first().sort_values(kind="stable")


def pair_scores(result: Result, arm: str) -> dict[tuple[str, str], float]:
    """The similarity of each pair that `pair_chart` can draw, the least similar first."""
    cells, pairs = rows_of(result, "pair_cells", arm=arm), rows_of(result, "pairs", arm=arm)
    if cells.empty or pairs.empty:
        return {}
    drawn = pairs.merge(cells[["first", "second"]].drop_duplicates()).sort_values("similarity")
    return drawn.set_index(["first", "second"])["similarity"].to_dict()


def columns_chart(result: Result, arm: ShownArm, columns: Sequence[str] | None = None) -> Chart:
    """Real against synthetic shares in each column. By default, the least similar columns."""
    scores, panels = column_scores(result, arm.name), []
    for column in scores.index[:MAX_COLUMNS] if columns is None else columns:
        rows = rows_of(result, "columns", arm=arm.name, column=column).sort_values("position")
        rows = _fewer_values(rows) if columns is None else rows
        values = list(rows["value"])
        bars = [
            Bars("Real members", values, rows["real"], generator_style(BASELINE.name)),
            Bars(arm.label, values, rows["synthetic"], generator_style(arm.generator)),
        ]
        title = f"{column_title(result, column)} ({number(scores[column])})"
        panels.append(Panel(title, bars, y=_SHARE, horizontal=True))
    caption = (
        f"Each column among the real members and in the output of {arm.prose_name()}, on "
        f"{setup_phrase(result, [arm])}. Titles give SDMetrics' similarity; 1 is a perfect match."
    )
    if len(panels) < len(scores):
        caption += f" The figure shows {len(panels)} of the {len(scores)} columns."
    if not arm.audited:
        caption += " Bars are means over the folds, so a single table can be further off."
    panels.sort(key=lambda panel: -len(panel.categories))  # Rows get panels of similar height.
    return Chart("columns", panels, caption=caption, columns=3)


def pairs_chart(result: Result, arm: ShownArm) -> Chart | None:
    """A heat map of how far each pair of columns is from its real joint distribution."""
    pairs = rows_of(result, "pairs", arm=arm.name)
    if pairs.empty or pairs["similarity"].isna().all():
        return None
    mirrored = pd.concat([pairs, pairs.rename(columns={"first": "second", "second": "first"})])
    gaps = 1 - mirrored.pivot(index="first", columns="second", values="similarity")
    worst = set(gaps.mean().nlargest(_MAX_PAIRED).index)
    names = [name for name in dict.fromkeys(mirrored["first"]) if name in worst]
    values = gaps.loc[names, names].to_numpy(dtype=float)
    values[np.triu_indices(len(names))] = np.nan
    top = max(0.1, float(np.nanmax(values, initial=0)))
    titles = [column_title(result, name) for name in names]
    heatmap = Heatmap("1 − similarity", titles[1:], titles[:-1], values[1:, :-1], (0, top))
    caption = (
        f"How far each pair of columns in the output of {arm.prose_name()} is from the real "
        f"members' (1 minus SDMetrics' similarity), on {setup_phrase(result, [arm])}. Pairs that "
        "SDMetrics does not score are blank."
    )
    if len(names) < len(gaps):
        caption += f" The {len(names)} worst of {len(gaps)} columns are shown."
    title = panel_title(result, f"Pairs of columns: {arm.label}")
    return Chart("pairs", [Panel(title, [heatmap])], caption=caption)


def pair_chart(result: Result, arm: ShownArm, first: str, second: str) -> Chart:
    """One pair's joint distribution: real, synthetic, and their difference."""
    cells = rows_of(result, "pair_cells", arm=arm.name, first=first, second=second)
    down, across = (
        list(rows_of(result, "columns", arm=arm.name, column=name).sort_values("position")["value"])
        for name in (first, second)
    )
    hides_cells = result.manifest.data.get("origin") == "own"
    real, made = np.full((2, len(down), len(across)), np.nan if hides_cells else 0.0)
    places = cells["first_position"].to_numpy(int), cells["second_position"].to_numpy(int)
    real[places], made[places] = cells["real"], cells["synthetic"]
    top = float(np.nanmax([real, made], initial=0))
    shares = Heatmap("Share of rows", down, across, real, (0, top), percent=True)
    reach = max(top / 2, float(np.nanmax(np.abs(made - real), initial=0)))
    maps = {
        "Real members": shares,
        arm.label: replace(shares, values=made),
        "Synthetic minus real": replace(
            shares, name="Difference", values=made - real, limits=(-reach, reach), diverging=True
        ),
    }
    first, second = column_title(result, first), column_title(result, second)
    panels = [Panel(title, [heatmap], Axis(second), Axis(first)) for title, heatmap in maps.items()]
    hidden = "Blank cells have fewer than ten people, or are hidden to protect those that do."
    caption = paragraph(
        f"{first} against {second} among the real members and in the output of {arm.prose_name()}, "
        f"on {setup_phrase(result, [arm])}{'' if arm.audited else ', in the first fold'}.",
        hidden if hides_cells else "",
    )
    return Chart("pair", panels, caption=caption)


def groups_chart(result: Result, arms: Chosen = None) -> Chart | None:
    """A chart of each sensitive group's share of the output, and the utility within the group."""
    shown = arms_of(result, arms)
    if two := [arm for arm in shown if "protected_share" in arm.summary]:
        return _two_groups_chart(result, two)
    rows = {arm: rows_of(result, "groups", arm=arm.name) for arm in shown}
    if not (shown := [arm for arm in shown if not rows[arm].empty]):
        return None
    every = rows[shown[0]]
    names = list(every.nlargest(_MAX_GROUPS, "people")["group"])
    figures = {
        "synthetic_share": ("Share of the output", _SHARE),
        "utility": ("Utility by group", Axis(unit_of(result, "utility"), include=(1,))),
        "recall": ("Attribute guessed", Axis("Share of the group", include=(1,), percent=True)),
    }
    panels, measures = [], {"utility": "utility", "recall": default_metric("attribute")}
    for column, (title, y) in figures.items():
        bars = [
            Bars(arm.label, names, rows[arm].set_index("group")[column].reindex(names), style)
            for arm, style in zip(shown, styles_of(shown), strict=True)
        ]
        rules = chance_rules(shown, measures[column]) if column in measures else []
        panels.append(bars_panel(panel_title(result, title), bars, y, rules))
    caption = paragraph(
        "Each group's share of each generator's output, the target's utility on real people in "
        "that group, and how many of them the attribute attack guesses rightly, on "
        f"{setup_phrase(result, shown)}. Each is a mean over the folds.",
        f"These are the largest of {len(every)} groups." if len(names) < len(every) else "",
    )
    return Chart("groups", [panel for panel in panels if not panel.blank], "", caption, 3)


def _two_groups_chart(result: Result, arms: Sequence[ShownArm]) -> Chart:
    dots = []
    for arm, style in zip(arms, styles_of(arms), strict=True):
        mean, low, high = arm.estimate("protected_share")
        dots.append(Box(arm.label, [mean], style, interval=(low, high)))
    share = result.manifest.data.get("protected_share")
    rules = [] if share is None else [Rule(share, "whole real table")]
    y = Axis("Share of the output", include=(0,), percent=True)
    title = panel_title(result, "Protected group's share")
    panels = [Panel(title, dots, y=y, rules=rules, horizontal=True)]
    groups = {"Protected group": "utility_protected", "Everyone else": "utility_others"}
    bars = paired_bars(arms, [arm.label for arm in arms], groups)
    utility = utility_panel(result, "Utility by group", arms, bars)
    inside = ", and the target's utility on real people inside and outside that group,"
    caption = (
        f"The protected group's share of each generator's output{'' if utility.blank else inside} "
        f"on {setup_phrase(result, arms)}. Whiskers are 95% intervals."
    )
    return Chart("groups", panels if utility.blank else [*panels, utility], caption=caption)


def _fewer_values(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep a column's commonest values in their order, and merge the rest into one last row."""
    if len(rows) <= _MAX_VALUES:
        return rows
    shares = rows[["real", "synthetic"]]
    named = shares[rows["value"] != OTHERS]
    kept = rows.index.isin(named.max(axis=1).nlargest(_MAX_VALUES - 1).index)
    rest = {"value": OTHERS, **shares[~kept].sum()}
    return pd.concat([rows[kept], pd.DataFrame([rest])])
