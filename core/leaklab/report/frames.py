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
    return rows.iloc[_positions(result, frame, equal)] if equal else rows


def records_of(result: Result, frame: str, **equal: Any) -> list[Row]:
    """The rows that `rows_of` selects, as cached dictionaries: faster for repeated lookups."""
    if (rows := rows_of(result, frame)).empty:
        return []
    if frame not in (cache := _frame_cache(result)):
        cache[frame] = rows.to_dict("records")
    places = _positions(result, frame, equal) if equal else range(len(rows))
    return [cache[frame][place] for place in places]


def _positions(result: Result, frame: str, equal: Row) -> Any:
    """The positions of the matching rows, from an index of the frame that is built once."""
    if (key := (frame, *equal)) not in (cache := _frame_cache(result)):
        cache[key] = result.frames[frame].groupby(list(equal), sort=False, observed=True).indices
    values = tuple(equal.values())
    return cache[key].get(values if len(values) > 1 else values[0], [])


@per_result
def _frame_cache(result: Result) -> dict[Any, Any]:
    """A result's records by frame, and its indexes by (frame, *columns), filled in on use."""
    return {}
