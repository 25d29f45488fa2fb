"""Telling identifiers and free text, which no model should learn from, from other columns."""

import re
from collections.abc import Sequence

import numpy as np

from leaklab.utils.arrays import Array

_ID_WORDS = {
    *("id", "ids", "pid", "uid", "uuid", "guid", "identifier"),
    *("ssn", "mrn", "serialno", "rownames"),
}
_ID_ENDINGS = {"key", "no", "nr", "nbr", "number", "num", "code", "ref"}
_OWNERS = {
    *("patient", "person", "subject", "customer", "client", "user", "member", "employee"),
    *("student", "participant", "respondent", "account", "record", "case", "row", "serial"),
}
_PERSONAL = {"name", "surname", "firstname", "lastname", "username", "email", "phone", "address"}
_INDEX = re.compile(
    r"(?i:unnamed:? ?[\d._]*|(level|row|obs)?[ ._]?(index|idx)[ ._]?\d*|level_\d|__index_level_\d__"
    r"|rows?([ ._]?(names?|ids?|nr|no|num|number))?|obs|_n_?|_c0|[#№])|X([._]?\d)?|V1|\.\.\.\d"
)
"""What pandas, Polars, R, Spark, SAS and Stata call the row numbers that they save."""


def is_row_index(name: str, values: Array, unnamed: bool) -> bool:
    """Row numbers that were saved with a table. After a split or a shuffle they have gaps."""
    if not (unnamed or _INDEX.fullmatch(name)) or len(values) < 2:
        return False
    if not ((values >= 0) & (values == np.floor(values))).all():
        return False
    distinct = len(np.unique(values))
    if unnamed or name.lower().startswith(("unnamed", "...", "__")):
        return _many(distinct, len(values))
    # A name such as X or index may be a measurement's, whose values would repeat or be far apart.
    return distinct == len(values) >= 20 and values.max() < 100 * len(values)


def counts_rows(values: Array) -> bool:
    """Whether the numbers are 0, 1, 2, ... or 1, 2, 3, ... in any order, with few gaps."""
    distinct = np.unique(values)
    whole = len(distinct) == len(values) >= 20 and (distinct == np.floor(distinct)).all()
    return bool(whole and 0 <= distinct[0] <= 2 and distinct[-1] < 1.1 * len(distinct))


def is_numeric_identifier(name: str, values: Array) -> bool:
    """Whole numbers that are named like an identifier, count the rows, or are long and unique."""
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 0 or (values != np.floor(values)).any():
        return False
    distinct, low, high = len(np.unique(values)), values.min(), values.max()
    if _named_as_id(name) and _many(distinct, len(values)):
        return True
    consecutive = high - low < 1.1 * len(values)
    same_length = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return distinct == len(values) >= 20 and bool(consecutive or same_length)


def is_text_identifier(name: str, distinct: int, rows: int, sample: Sequence[str]) -> bool:
    """`sample` holds some of the distinct values, and `rows` counts cells that are not missing."""
    if (_named_as_id(name) or _words(name)[-1] in _PERSONAL) and _many(distinct, rows):
        return True
    if (distinct >= 20 and distinct >= 0.9 * rows) or (distinct > 100 and distinct > rows / 2):
        return True
    return distinct > max(30, rows / 10) and is_prose(sample)


def is_prose(sample: Sequence[str]) -> bool:
    return sum(text.count(" ") for text in sample) >= 4 * len(sample)


def _many(distinct: int, rows: int) -> bool:
    """A shop's number with a few values is a category; a patient's repeats only a few times."""
    return distinct == rows > 1 or distinct >= max(20, rows / 50)


def _named_as_id(name: str) -> bool:
    words = _words(name)
    stem = re.sub(f"(id|{'|'.join(_ID_ENDINGS)})$", "", "".join(words))
    return words[0] in _ID_WORDS or words[-1] in _ID_WORDS or stem in _OWNERS


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
