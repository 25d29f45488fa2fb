"""Any one chart of a result, by its name."""

from collections.abc import Sequence

from leaklab.plots.chart import Chart
from leaklab.report.charts import synthetic
from leaklab.report.export.contents import contents
from leaklab.report.export.people import one_arm
from leaklab.report.export.selection import Selection
from leaklab.utils.errors import InputError, raise_if_errors, unknown


def chart_named(shown: Selection, name: str | None, columns: Sequence[str] = ()) -> Chart:
    """By default, the main one. The start of a name will do: "compare" for "compare-n-500".

    `columns` are those to draw in "columns", or the two of "pair".
    """
    if name == "pair" or columns:
        return _of_columns(shown, name, columns).edit(labels=shown.labels)
    charts = {chart.name: chart for chart in contents(shown).charts}
    if not charts:
        raise InputError("Nothing has been measured that could be drawn.")
    starting = (key for key in charts if name is None or key.startswith(f"{name}-"))
    if (found := name if name in charts else next(starting, None)) is None:
        raise InputError(unknown("figure", str(name), charts))
    return charts[found]


def _of_columns(shown: Selection, name: str | None, columns: Sequence[str]) -> Chart:
    if name not in ("columns", "pair") or len(shown.results) > 1:
        raise InputError("Only the figures 'columns' and 'pair' of one result take columns.")
    result = shown.results[0]
    arm = one_arm(result, shown.arms[0])
    known = synthetic.column_scores(result, arm.name).index
    raise_if_errors(unknown("column", column, known) for column in columns if column not in known)
    if name == "columns":
        return synthetic.columns_chart(result, arm, columns)
    pairs = list(synthetic.pair_scores(result, arm.name))
    wanted = [pair for pair in pairs if not columns or set(pair) == set(columns)]
    if not wanted:
        kept = "; ".join(" and ".join(pair) for pair in pairs[:10]) or "none"
        raise InputError(f"That pair of columns was not kept in the result. These were: {kept}.")
    return synthetic.pair_chart(result, arm, *wanted[0])
