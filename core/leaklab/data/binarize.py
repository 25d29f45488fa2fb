"""Making a column binary: by a choice of its values, or by a threshold."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leaklab.data.dataset import MISSING, Dataset, as_categories, as_text
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError, raise_if_errors, unknown
from leaklab.utils.phrases import listed

_THRESHOLD = re.compile(r"(>=|<=|>|<|=)?\s*(.*)", re.DOTALL)
_COMPARE = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_OPPOSITE = {">=": "<", "<=": ">", ">": "<=", "<": ">="}
YES = {"1", "yes", "y", "true", "t", "positive", "ja", "oui"}


@dataclass(frozen=True)
class Binarization:
    """`names` describe the other rows and the chosen ones.

    A categorical column's chosen rows hold one of `categories`. A number's or a date's meet any
    of the `rules`. Missing values are on neither side, unless `categories` has "(missing)".
    """

    column: str
    names: tuple[str, str]
    categories: frozenset[str] = frozenset()
    rules: tuple[tuple[str, float | pd.Timestamp], ...] = ()

    def code(self, values: pd.Series) -> Array:
        """1 for the chosen rows, 0 for the others and NaN for those on neither side."""
        chosen = values.isin(self.categories) if values.dtype == "category" else False
        for sign, bound in self.rules:
            chosen = chosen | _COMPARE[sign](values, bound)
        return np.where(values.isna(), 1.0 if MISSING in self.categories else np.nan, chosen)


def divide(
    dataset: Dataset, column: str, typed: Sequence[str], possible: Sequence[str] | None = None
) -> Binarization:
    """The division that the user's values describe.

    The other side is named from the `possible` values, if given, and else from the rows.
    """
    values = dataset.frame[column]
    missing = {MISSING} & set(typed)
    typed = [text for text in typed if text != MISSING]
    if values.dtype == "category":
        present = present_values(values) if possible is None else possible
        chosen = _categories(dataset, column, typed)
        inside = [name for name in values.cat.categories if name in chosen] + list(missing)
        outside = [name for name in present if name not in chosen]
        return Binarization(column, _names(inside, outside), frozenset(inside))
    rules = tuple(_rule(text, column, dates=values.dtype.kind == "M") for text in typed)
    inside = [f"{sign} {as_text(bound)}".removeprefix("= ") for sign, bound in rules]
    division = Binarization(column, ("", ""), frozenset(missing), rules)
    if len(rules) == 1 and rules[0][0] in _OPPOSITE and not missing:
        outside = [f"{_OPPOSITE[rules[0][0]]} {as_text(rules[0][1])}"]
    elif possible is not None:
        outside = []
    else:
        outside = [as_text(v) for v in values[division.code(values) == 0].drop_duplicates()[:2]]
    return Binarization(column, _names(inside + list(missing), outside), frozenset(missing), rules)


def obvious_side(values: pd.Series, *, yes_first: bool, by_order: bool = False) -> str | None:
    """Of two values, the one that means yes if `yes_first`, else the rarer, or else the last."""
    if values.nunique() != 2:
        return None
    counts = as_categories(values).value_counts(ascending=True)
    names = list(values.cat.categories[::-1] if by_order else counts.index[counts > 0])
    return next((name for name in names if yes_first and name.lower() in YES), names[0])


def present_values(values: pd.Series) -> list[str]:
    """The values that occur, in their order and as they would be typed."""
    counts = as_categories(values).value_counts(sort=False)
    return list(counts.index[counts > 0])


def match_key(text: str) -> str:
    """What ways to type one value share: Yes and yes., or 2, 02 and 2.0."""
    text = " ".join(text.split()).casefold()
    if re.fullmatch(r"-?\d{1,15}(\.0*)?", text):
        return str(int(text.partition(".")[0]))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0")
    return text.removesuffix(".") or text


def _names(inside: list[str], outside: list[str]) -> tuple[str, str]:
    chosen = " or ".join(inside) if len(inside) <= 3 else f"{inside[0]}, {inside[1]} and others"
    if len(outside) == 1:
        return outside[0], chosen if len(inside) <= 2 else f"Not {outside[0]}"
    return (f"Not {chosen}" if len(inside) == 1 else "All others"), chosen


def _categories(dataset: Dataset, column: str, typed: list[str]) -> set[str]:
    names = list(dataset.frame[column].cat.categories)
    codes = dataset.codes.get(column, {})
    known = {match_key(name): name for name in names}
    known |= {code: known.get(match_key(meaning), meaning) for code, meaning in codes.items()}
    numbers = pd.to_numeric(pd.Series(list(known), index=list(known.values())), errors="coerce")
    chosen, problems = set(), []
    while typed:
        # A list on the command line is split at commas, and so is a value that holds one.
        joins = (glue.join(typed[:n]) for n in range(len(typed), 0, -1) for glue in (", ", ","))
        text = next((t for t in joins if t in names or match_key(t) in known), typed[0])
        typed = typed[next(n for n in range(1, len(typed) + 1) if _spans(typed[:n], text)) :]
        if text in names or match_key(text) in known:
            chosen.add(text if text in names else known[match_key(text)])
        elif text[:1] in ("<", ">") and set(numbers.dropna().index) >= set(names):
            sign, bound = _rule(text, column, dates=False)
            chosen |= set(numbers.index[_COMPARE[sign](numbers, bound)])
        else:
            problems.append(unknown(f"value of '{column}':", text, names))
    raise_if_errors(problems)
    return chosen


def _spans(pieces: list[str], text: str) -> bool:
    return text in (", ".join(pieces), ",".join(pieces))


def _rule(text: str, column: str, *, dates: bool) -> tuple[str, float | pd.Timestamp]:
    match = _THRESHOLD.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    sign, bound = match.groups() if match else ("", "")
    try:
        value = pd.to_datetime(bound, format="ISO8601") if dates else float(bound)
        if not pd.isna(value) and getattr(value, "tzinfo", None) is None:
            return sign or "=", value
    except ValueError:
        pass
    kind, example = ("dates", ">=2024-01-31") if dates else ("numbers", ">=10")
    raise InputError(
        f"{listed([column])} holds {kind}, and '{text}' is neither one nor a threshold such as "
        f"{example}."
    )
