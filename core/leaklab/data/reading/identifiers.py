"""Recognising identifiers, row numbers and free text, which no generator should see."""

import re
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from leaklab.data.column_format import numbers_as_dates
from leaklab.data.dataset import without_nan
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
_NUMBER_WORDS = re.compile(
    r"phone|\b(tel|tlf|mobile?|cell|fax|msisdn|card|iban|account|acct|passport|licen[cs]e|nhs|imei)\b"
)
_DATE_WORDS = re.compile(
    r"date|datum|\b(dob|born|birth\w*|day|joined|hired|start|end|since|at|on)\b"
)
_AMOUNT_WORDS = re.compile(
    r"income|salary|wage|price|amount|cost|revenue|balance|budget|profit|sales|debt|population"
    r"|timestamp|\b(pay|value|total|limit|assets|area|weight|bytes|time|epoch)\b"
)
_CONTACT = re.compile(r"\S@\S+\.\w|(\d\W{0,2}){7}|[0-9a-f]{8}-[0-9a-f]{4}")
"""An e-mail address, seven digits with any punctuation between them, or a UUID."""
_MAX_IDENTIFIER = 1e20
"""Numbers above this are never taken for identifiers. All floats this large are whole anyway."""
_BAND = re.compile(r"(00|99)(\D|$)")
"""The round end of a range such as 10000-19999, which has the digits of a phone number."""
_INDEX = re.compile(
    r"(?i:unnamed:? ?[\d._]*|(level|row|obs)?[ ._]?(index|idx)[ ._]?\d*|level_\d|__index_level_\d__"
    r"|rows?([ ._]?(names?|ids?|nr|no|num|number))?|obs|_n_?|_c0|[#№])|X([._]?\d)?|V1|\.\.\.\d"
)
"""The column names that pandas, Polars, R, Spark, SAS and Stata give to saved row numbers."""


def is_row_index(name: str, values: Array, unnamed: bool) -> bool:
    """Whether these are row numbers saved with a table. After a split they may have gaps."""
    if not (unnamed or _INDEX.fullmatch(name)) or len(values) < 2:
        return False
    if not ((values >= 0) & (values == np.floor(values))).all():
        return False
    distinct = len(np.unique(values))
    if unnamed or name.lower().startswith(("unnamed", "...", "__")):
        return _too_many_for_categories(distinct, len(values))
    # A name such as X or index may be a measurement's, whose values would repeat or be far apart.
    return distinct == len(values) >= 20 and values.max() < 100 * len(values)


def is_numeric_identifier(name: str, values: Array, origin: int = 0) -> bool:
    """Whether whole numbers label people and measure nothing, as phone and card numbers do.

    They do if the column's name says so, if they count the rows, or if they are long, of one
    length and not distributed like an amount. `values` are counted from `origin`.
    """
    values = without_nan(values)
    if not len(values) or (values != np.floor(values)).any() or np.median(values) > _MAX_IDENTIFIER:
        return False
    distinct, counts = np.unique(values, return_counts=True)
    # One or two negative numbers, such as -1, stand for "none".
    if origin < 0 or distinct[-1] < 0 or (distinct < 0).sum() > 2:
        return False
    rows, unique, signed = len(values), len(distinct) == len(values) >= 20, distinct[0] < 0
    distinct, counts = distinct[distinct >= 0], counts[distinct >= 0]
    span, words = np.ptp(distinct), " ".join(_words(name))
    if _named_as_id(name) and _too_many_for_categories(len(distinct), rows):
        return True
    if unique and not signed and span < 1.1 * rows:
        return True
    if _AMOUNT_WORDS.search(words) or _are_compact_dates(distinct):
        return False
    digits = np.log10(np.maximum(distinct + float(origin), 1)).astype(int) + 1
    if _NUMBER_WORDS.search(words) and (digits >= 6).mean() > 0.5 and _mostly_rare(counts):
        return True
    length = np.bincount(digits).argmax()
    # A tenth of the numbers may have lost a leading zero, and phone numbers differ by country.
    long = (length >= 7 and (digits == length).mean() >= 0.8) or (digits >= 9).mean() >= 0.9
    if len(distinct) < 10 or not long or _is_bell_shaped(distinct[digits >= 7]):
        return False
    if unique and digits.min() == digits.max() >= 9:
        return True
    is_unix_time = not origin and distinct[0] >= 8e8 and distinct[-1] <= 2e9
    sparse = counts.max() == 1 or span >= 100 * len(distinct)
    rounded = (distinct % 10 == 0).mean() > 0.5
    return bool(sparse and _mostly_rare(counts) and not rounded and not is_unix_time)


def is_text_identifier(name: str, counts: Array, sample: Sequence[str]) -> bool:
    """Whether text identifies people or is free text, from its values' `counts` and a `sample`."""
    distinct, rows = len(counts), int(counts.sum())
    if (_named_as_id(name) or _words(name)[-1] in _PERSONAL) and _too_many_for_categories(
        distinct, rows
    ):
        return True
    if (distinct >= 20 and distinct >= 0.9 * rows) or (distinct > 100 and distinct > rows / 2):
        return True
    if is_mostly_unique(counts, fillers=1):
        return True
    contacts = sum(bool(_CONTACT.search(text)) and not _BAND.search(text) for text in sample)
    if contacts > max(2, len(sample) / 2) and _mostly_rare(counts):
        return distinct >= 20 or np.median(counts) == 1
    return distinct > max(30, rows / 10) and is_prose(sample)


def is_mostly_unique(counts: Array, fillers: int) -> bool:
    """Whether a column has many values and almost none repeats, ignoring the `fillers` commonest.

    The commonest values are ignored because they may be placeholders such as "none".
    """
    rest = np.sort(counts)[:-fillers]
    return bool(len(rest) >= 20 and len(rest) >= 0.9 * rest.sum())


def may_be_dates(name: str, values: Array) -> bool:
    """Whether the numbers look like 20240131, or like a spreadsheet's days of 1927 to 2050."""
    if not (values >= 10_000).any():
        return False
    distinct, words = np.unique(without_nan(values)[:2_000]), " ".join(_words(name))
    if len(distinct) < 5 or _AMOUNT_WORDS.search(words.replace("time", "")):
        return False
    if _DATE_WORDS.search(words) and 10_000 <= np.median(distinct) <= 55_000:
        return bool(distinct[0] > 0 and distinct[-1] < 73_000)
    days = distinct[0] >= 10_000 and distinct[-1] <= 55_000 and (distinct % 1 == 0).all()
    return bool((days and (distinct % 10).any()) or _are_compact_dates(distinct))


def is_prose(sample: Sequence[str]) -> bool:
    """Whether the texts average five words or more."""
    return sum(text.count(" ") for text in sample) >= 4 * len(sample)


def _too_many_for_categories(distinct: int, rows: int) -> bool:
    """Whether a column has too many distinct values to be a category such as a shop number."""
    return distinct == rows > 1 or distinct >= max(20, rows / 50)


def _mostly_rare(counts: Array) -> bool:
    return bool(np.median(counts) < 10 or _too_many_for_categories(len(counts), int(counts.sum())))


def _are_compact_dates(rising: Array) -> bool:
    plausible = rising[0] >= 1.8e7 and rising[-1] < 2.2e7
    return bool(plausible and not np.isnan(numbers_as_dates(rising)).any())


def _is_bell_shaped(rising: Array) -> bool:
    """Whether sorted values fit a normal or log-normal far better than a uniform, in a Q-Q plot.

    Measured amounts have thin tails, whereas assigned ids are spread evenly.
    """
    if len(rising) < 30:
        return False
    ranks = (np.arange(points := min(len(rising), 200)) + 0.5) / points
    above = rising[(ranks * len(rising)).astype(int)] - rising[0]
    normal = [NormalDist().inv_cdf(rank) for rank in ranks]
    shapes = [above, *(np.log(above + shift * np.median(above)) for shift in (0.1, 0.5, 2))]
    misfit = min(1 - np.corrcoef(shape, normal)[0, 1] ** 2 for shape in shapes)
    return bool(misfit < min(0.03, (1 - np.corrcoef(above, ranks)[0, 1] ** 2) / 4))


def _named_as_id(name: str) -> bool:
    words = _words(name)
    stem = re.sub(f"(id|{'|'.join(_ID_ENDINGS)})$", "", "".join(words))
    return words[0] in _ID_WORDS or words[-1] in _ID_WORDS or stem in _OWNERS


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
