"""Turning the label and the sensitive attribute into classes, or into two by a threshold."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from leaklab.data.column_format import ColumnFormat
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.features import MIN_PEOPLE
from leaklab.data.schema import MISSING
from leaklab.data.spec import ALL, DataSpec
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, counted, listed, listing, raise_if_errors, unknown

_SIGNS = ("<", ">", "≤", "≥")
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
MAX_CLASSES = 100
MIN_ROWS = 5
"""The fewest rows that a class may have, so that each of the five folds gets one."""
MERGED = "(rare classes)"
_MAX_NUMBERED_CLASSES = 10


@dataclass(frozen=True)
class Binarization:
    """A rule that splits one column into two classes: 1 for the chosen rows, 0 for the rest.

    `names` holds the names of class 0 and class 1. In a categorical column, a row is chosen if its
    value is in `categories`. In a numeric or date column, it is chosen if it meets any of the
    `rules`. A missing value has no class, unless `categories` includes "(missing)".
    """

    column: str
    names: tuple[str, str]
    categories: frozenset[str] = frozenset()
    rules: tuple[tuple[str, float | pd.Timestamp], ...] = ()

    def code(self, values: pd.Series) -> Array:
        """Return 1 for the chosen rows, 0 for the others and NaN for rows that have no class."""
        chosen = values.isin(self.categories) if values.dtype == "category" else False
        for sign, bound in self.rules:
            chosen = chosen | _COMPARE[sign](values, bound)
        return np.where(values.isna(), 1.0 if MISSING in self.categories else np.nan, chosen)


def _binarize(
    dataset: Dataset, column: str, typed: Sequence[str], possible: Sequence[str] | None
) -> Binarization:
    """Split a column into two classes by the values or thresholds that the user `typed`.

    The class that was not chosen is named after the `possible` values if they are given, and
    otherwise after the values in the rows.
    """
    values = dataset.frame[column]
    missing = {MISSING} & set(typed)
    typed = [text for text in typed if text != MISSING]
    if values.dtype == "category":
        present = present_values(values) if possible is None else possible
        chosen = _chosen_categories(dataset, column, typed)
        inside = [name for name in values.cat.categories if name in chosen] + list(missing)
        outside = [name for name in present if name not in chosen]
        # Name the class by its threshold: a list of its values could reveal rare ones.
        by_threshold = dataset.origin == "own" and any(
            text.startswith(_SIGNS) and text not in chosen for text in typed
        )
        names = _class_names(
            [*typed, *missing] if by_threshold and len(inside) > 1 else inside, outside
        )
        return Binarization(column, names, frozenset(inside))
    form, say = dataset.format_of(column), dataset.writer_of(column)
    rules = tuple(_rule(text, column, form, dates=values.dtype.kind == "M") for text in typed)
    inside = [f"{sign} {say(bound)}".removeprefix("= ") for sign, bound in rules]
    unnamed = Binarization(column, ("", ""), frozenset(missing), rules)
    if len(rules) == 1 and rules[0][0] in _OPPOSITE and not missing:
        outside = [f"{_OPPOSITE[rules[0][0]]} {say(rules[0][1])}"]
    elif possible is not None:
        outside = []
    else:
        outside = [say(v) for v in values[unnamed.code(values) == 0].drop_duplicates()[:2]]
    return replace(unnamed, names=_class_names(inside + list(missing), outside))


def default_class(values: pd.Series, *, yes_first: bool, by_order: bool = False) -> str | None:
    """Choose a binary column's default positive or protected value. None if it is not binary.

    With `yes_first`, a value that means yes is preferred. Otherwise the rarer value is chosen, or
    with `by_order` the last category.
    """
    if values.nunique() != 2:
        return None
    counts = as_categories(values).value_counts(ascending=True)
    names = list(values.cat.categories[::-1] if by_order else counts.index[counts > 0])
    return next((name for name in names if yes_first and name.lower() in YES), names[0])


def present_values(values: pd.Series) -> list[str]:
    """The distinct values that occur in the column, as text, in category or ascending order."""
    return list(_class_sizes(values).index)


def match_key(text: str) -> str:
    """Normalise text so that variants of a value are equal: "Yes" and "yes.", or 2, 02 and 2.0."""
    text = " ".join(text.split()).casefold()
    if re.fullmatch(r"-?\d{1,15}(\.0*)?", text):
        return str(int(text.partition(".")[0]))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0")
    return text.removesuffix(".") or text


def category_positions(texts: Iterable[str], categories: Sequence[str]) -> Array:
    """Each text's position among the categories, exactly or else by `match_key`; -1 if absent."""
    loose = {match_key(category): place for place, category in enumerate(categories)}
    exact = {category: place for place, category in enumerate(categories)}
    return np.array([exact.get(text, loose.get(match_key(text), -1)) for text in texts], dtype=int)


def _class_names(inside: list[str], outside: list[str]) -> tuple[str, str]:
    """Name class 0 and class 1, from the values `outside` and `inside` the chosen class."""
    chosen = " or ".join(inside) if len(inside) <= 3 else f"{inside[0]}, {inside[1]} and others"
    if len(outside) == 1:
        return outside[0], chosen if len(inside) <= 2 else f"Not {outside[0]}"
    return (f"Not {chosen}" if len(inside) == 1 else "All others"), chosen


def _chosen_categories(dataset: Dataset, column: str, typed: list[str]) -> set[str]:
    """The categories that the user `typed`, by name, by code or by a threshold on their codes."""
    names = list(dataset.frame[column].cat.categories)
    codes = dataset.codes.get(column, {})
    known = {match_key(name): name for name in names}
    known |= {code: known.get(match_key(meaning), meaning) for code, meaning in codes.items()}
    numbers = pd.to_numeric(pd.Series(list(known), index=list(known.values())), errors="coerce")
    chosen, problems = set(), []
    for text in _rejoined(typed, lambda text: text in names or match_key(text) in known):
        if text in names or match_key(text) in known:
            chosen.add(text if text in names else known[match_key(text)])
        elif text.startswith(_SIGNS) and set(numbers.dropna().index) >= set(names):
            sign, bound = _rule(text, column, ColumnFormat(), dates=False)
            chosen |= set(numbers.index[_COMPARE[sign](numbers, bound)])
        else:
            problems.append(unknown(f"value of '{column}':", text, names))
    raise_if_errors(problems)
    return chosen


def _rejoined(pieces: list[str], is_value: Callable[[str], bool]) -> Iterator[str]:
    """Yield the typed values. The command line splits lists at commas, even those in a value."""
    while pieces:
        joins = (
            (n, glue.join(pieces[:n])) for n in range(len(pieces), 1, -1) for glue in (", ", ",")
        )
        count, text = next((join for join in joins if is_value(join[1])), (1, pieces[0]))
        yield text
        pieces = pieces[count:]


def _rule(
    text: str, column: str, form: ColumnFormat, *, dates: bool
) -> tuple[str, float | pd.Timestamp]:
    """Parse a threshold such as ">=10" as its sign and its bound. A bare value has the sign "="."""
    match = _THRESHOLD.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    sign, bound = match.groups() if match else ("", "")
    try:
        value = pd.to_datetime(bound, format="ISO8601") if dates else form.parse(bound)
        if not pd.isna(value) and getattr(value, "tzinfo", None) is None:
            return sign or "=", value
    except ValueError:
        pass
    kind, example = ("dates", ">=2024-01-31") if dates else ("numbers", ">=10")
    kind, example = ("times", ">=09:30") if form.is_time else (kind, example)
    raise InputError(
        f"{listed([column])} holds {kind}, but '{text}' is not one of those or a threshold such as "
        f"{example}."
    )


@dataclass(frozen=True)
class Classes:
    """A mapping from a column's values to classes.

    `places` gives each value's position in `names`. Values that were merged share a position.
    """

    column: str
    names: tuple[str, ...]
    places: Mapping[str, int]

    def code(self, values: pd.Series) -> Array:
        """Each row's class, or NaN if its value is missing or unknown."""
        values = as_categories(values)
        places = [self.places.get(name, np.nan) for name in values.cat.categories]
        return np.append(places, np.nan)[values.cat.codes]


def default_label_kind(values: pd.Series) -> Literal["classes", "number"]:
    """Whether a label is classes or a number. A few whole numbers count as classes."""
    if values.dtype == "category" or values.nunique() <= 2:
        return "classes"
    whole = values.dtype.kind == "f" and (values.dropna() % 1 == 0).all()
    return "classes" if whole and values.nunique() <= _MAX_NUMBERED_CLASSES else "number"


def _class_sizes(values: pd.Series) -> pd.Series:
    """The number of rows with each value that occurs, in the values' order."""
    sizes = as_categories(values).value_counts(sort=False)
    return sizes[sizes > 0]


def _too_rare(sizes: pd.Series) -> list[str]:
    """The classes to merge: those under `MIN_ROWS` rows, plus the next rarest if still too few."""
    rising = sizes.sort_values(kind="stable")
    count = int((rising < MIN_ROWS).sum())
    if count and rising.iloc[:count].sum() < MIN_ROWS:
        count += 1
    return [name for name in sizes.index if name in rising.index[:count]]


def _classes_of(column: str, values: Sequence[str], merged: Sequence[str] = ()) -> Classes:
    own = [value for value in values if value not in merged]
    places = {value: place for place, value in enumerate(own)} | dict.fromkeys(merged, len(own))
    return Classes(column, (*own, MERGED) if merged else tuple(own), places)


Grouping = Binarization | Classes


@dataclass(frozen=True)
class Role:
    """The words that messages use for the label or for the sensitive attribute.

    `side` names the flag that makes the column binary, and `classes` is the word for its classes.
    """

    noun: str
    side: str
    classes: str


LABEL = Role("label", "positive", "classes")
ATTRIBUTE = Role("sensitive attribute", "protected", "groups")


@dataclass
class Grouper:
    """Turns a table's label and sensitive attribute into classes, and notes each choice it makes.

    `declared` lists the columns whose domains the user gave. `private` is true if the user gave
    some and every input column has a domain. Class names must then not come from the rows, because
    that would break differential privacy.
    """

    dataset: Dataset
    spec: DataSpec
    declared: Sequence[str]
    private: bool
    notes: list[str] = field(default_factory=list)

    def label(self, column: str) -> Grouping | None:
        """The label's classes, or None if the label is a number."""
        values, typed, kind = self.dataset.frame[column], self.spec.positive, self.spec.label_kind
        if typed and kind == "number":
            raise InputError("--positive makes two classes of the label, so it is not a number.")
        if not (typed or kind) and column in self.dataset.sides:
            typed = (self.dataset.sides[column],)
        self._check(LABEL, column, typed)
        if typed:
            return self._binary(LABEL, column, typed)
        if kind is None and column in self.declared:
            kind = "classes" if values.dtype == "category" else "number"
        if kind is None:
            kind = default_label_kind(values)
            if values.dtype != "category" and values.nunique() > 2:
                other = "number" if kind == "classes" else "classes"
                self.notes.append(
                    f"'{column}' has {values.nunique():,} values, and is read as "
                    f"{'a number' if kind == 'number' else kind} (or use --label-kind {other})."
                )
        return None if kind == "number" else self._own_classes(LABEL, column)

    def attribute(self, column: str) -> Grouping:
        values, typed = self.dataset.frame[column], self.spec.protected
        is_value = values.dtype == "category" and "all" in values.cat.categories.str.lower()
        if typed == (ALL,) or (typed == ("all",) and not is_value):
            typed = ()
        elif not typed and column in self.dataset.sides:
            typed = (self.dataset.sides[column],)
        self._check(ATTRIBUTE, column, typed)
        if typed:
            return self._binary(ATTRIBUTE, column, typed)
        return self._own_classes(ATTRIBUTE, column)

    def _check(self, role: Role, column: str, typed: Sequence[str]) -> None:
        self.dataset.require_settled([column])
        values, about = self.dataset.frame[column], f"The {role.noun} '{column}'"
        if values.nunique() + (values.hasnans and bool(typed)) < 2:
            only = f"only one class, {listed(present_values(values))}"
            raise InputError(
                f"{about} has {only if values.count() else 'no values'}. It needs at least two: "
                "choose another column."
            )
        if typed or values.nunique() == 2:
            return
        if self.dataset.kinds[column] == "identifier":
            raise InputError(
                f"{about} looks like an identifier or free text: it has {values.nunique():,} "
                f"values in {len(values):,} rows. Choose another column, or name this one with "
                "--numeric if it is an amount, or with --categorical if it is a few categories."
            )
        if values.dtype.kind == "M" and not (role is LABEL and self.spec.label_kind):
            raise InputError(
                f"{about} holds dates. Make it binary with a threshold, such as --{role.side} "
                "'>=2024-01-31'."
            )

    def _own_classes(self, role: Role, column: str) -> Grouping:
        """Make each of the column's values a class."""
        values = self.dataset.frame[column]
        about, is_text = f"The {role.noun} '{column}'", values.dtype == "category"
        as_number = "" if is_text or role is ATTRIBUTE else ", or use --label-kind number"
        if values.nunique() > MAX_CLASSES:
            raise InputError(
                f"{about} has {values.nunique():,} values, and "
                f"the limit is {MAX_CLASSES} {role.classes}. Make it binary with "
                f"--{role.side} and {'some values' if is_text else 'a threshold such as >=10'}"
                f"{as_number}."
            )
        sizes, fixed = _class_sizes(values), is_text and column in self.declared
        known = list(values.cat.categories) if fixed else list(sizes.index)
        if len(known) == 2:
            guess = str(default_class(values, yes_first=role is LABEL, by_order=fixed))
            few = self.dataset.origin == "own" and sizes.get(guess, 0) < MIN_PEOPLE
            which = "the rarer value" if few else f"'{guess}'"
            self.notes.append(
                f"In '{column}', {which} counts as {role.side} (--{role.side} chooses otherwise)."
            )
            return self._binary(role, column, [guess])
        rare = _too_rare(sizes)
        if rare and self.spec.merge_rare and len(rare) < len(sizes):
            self.notes.append(f"The {len(rare)} rarest {role.classes} of '{column}' are merged.")
            return _classes_of(column, list(sizes.index), rare)
        if role is ATTRIBUTE and (sizes >= MIN_ROWS).sum() >= 2:
            return _classes_of(column, known)
        if rare:
            named = [f"'{c}' ({counted(n, 'row')})" for c, n in sizes.items() if n < MIN_ROWS]
            merge = "Merge them with --merge-rare, or make" if len(rare) < len(sizes) else "Make"
            raise InputError(
                f"{about} has {role.classes} that are too rare for five folds, which need "
                f"{MIN_ROWS} rows of each: {listing(named, most=12)}. {merge} it binary with "
                f"--{role.side}{as_number}."
            )
        return _classes_of(column, list(sizes.index))

    def _binary(self, role: Role, column: str, typed: Sequence[str]) -> Binarization:
        values = self.dataset.frame[column]
        possible = None
        if column in self.declared and values.dtype == "category":
            possible = list(values.cat.categories)
        elif column in self.declared or (self.private and column not in self.dataset.domains):
            possible = []
        split = _binarize(self.dataset, column, typed, possible)
        _require_both_sides(split, values, role)
        return split


def _require_both_sides(split: Binarization, values: pd.Series, role: Role) -> None:
    coded = split.code(values)
    chosen, others = int((coded == 1).sum()), int((coded == 0).sum())
    about = f"The {role.noun} '{split.column}'"
    if not chosen or not others:
        raise InputError(
            f"{about} has only one class: with '{split.names[1]}' as {role.side}, "
            f"{'every' if chosen else 'no'} row is {role.side}."
        )
    if min(chosen, others) < MIN_ROWS:
        raise InputError(
            f"{about} has {chosen:,} {role.side} rows and {others:,} others. Five folds need at "
            f"least {MIN_ROWS} of each."
        )
