"""Telling identifiers and free text, which no model should learn from, from other columns."""

import re
from collections.abc import Sequence

import numpy as np

from leaklab.base.arrays import Array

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


def is_numeric_identifier(name: str, values: Array) -> bool:
    """Whole numbers that are named like an identifier, count the rows, or are long and unique."""
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 0 or (values != np.floor(values)).any():
        return False
    distinct, low, high = len(np.unique(values)), values.min(), values.max()
    if _named_as_id(name) and _many(distinct, len(values)):
        return True
    counts_rows = high - low < 1.1 * len(values)
    same_length = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return distinct == len(values) >= 20 and bool(counts_rows or same_length)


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
