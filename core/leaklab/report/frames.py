"""Reading a result's frames for display."""

from typing import Any

import pandas as pd

from leaklab.execution.results import Result
from leaklab.study.scores import Row
from leaklab.utils.memo import per_result


def rows_of(result: Result, frame: str, **equal: Any) -> pd.DataFrame:
    """The rows of a result's frame whose columns match `equal`. Empty if the frame is absent."""
    rows = result.frames.get(frame)
    if rows is None or rows.empty:
        return pd.DataFrame()
    return rows.iloc[_positions(result, frame, rows, equal)] if equal else rows


def records_of(result: Result, frame: str, **equal: Any) -> list[Row]:
    """The rows that `rows_of` selects, as cached dictionaries: faster for repeated lookups."""
    if (rows := rows_of(result, frame)).empty:
        return []
    if frame not in (kept := _lookups(result)):
        kept[frame] = rows.to_dict("records")
    places = _positions(result, frame, rows, equal) if equal else range(len(rows))
    return [kept[frame][place] for place in places]


def _positions(result: Result, frame: str, rows: pd.DataFrame, equal: Row) -> Any:
    if (key := (frame, *equal)) not in (kept := _lookups(result)):
        found = rows.groupby(list(equal), sort=False, observed=True).indices.items()
        kept[key] = {values if key[2:] else (values,): places for values, places in found}
    return kept[key].get(tuple(equal.values()), [])


@per_result
def _lookups(result: Result) -> dict[Any, Any]:
    """A cache, one per result, that `records_of` and `_positions` fill as they are called."""
    return {}
