"""A file's raw cells before column kinds are inferred, and dictionary-encoded text columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.data.dataset import ReadKind, check_shape
from leaklab.utils.arrays import Array
from leaklab.utils.messages import listed

_BATCH = 2_000


@dataclass(frozen=True)
class Cells:
    """A table with named columns, and what its file format declares about them.

    The fields mean what they do in `Dataset`, and `types` holds Arrow's name for each type.
    `delimiter` hints at the decimal mark. The `unnamed` columns had a blank in the header.
    """

    table: pa.Table
    notes: tuple[str, ...] = ()
    kinds: Mapping[str, ReadKind] = field(default_factory=dict)
    delimiter: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    unnamed: tuple[str, ...] = ()
    row_numbers: Array | None = None
    other_sheets: tuple[str, ...] = ()
    unread_columns: tuple[str, ...] = ()
    skipped_rows: tuple[str, ...] = ()


def grid_of(rows: Iterable[Sequence[str | None]]) -> list[pa.ChunkedArray]:
    """Transpose rows of text into columns. Where a row ends early its cells are null, not empty."""
    columns: list[list[pa.Array]] = []
    count, remaining = 0, iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        width = max(len(columns), *map(len, batch))
        check_shape(count + len(batch), width)
        columns += [[pa.nulls(count, pa.string())] for _ in range(width - len(columns))]
        absent = (None,) * len(batch)
        for chunks, cells in zip_longest(columns, zip_longest(*batch), fillvalue=None):
            chunks.append(pa.array(cells or absent, pa.string()))  # type: ignore[union-attr]
        count += len(batch)
    return [pa.chunked_array(chunks) for chunks in columns]


def name_columns(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Give each column a unique, non-empty name. Returns the names and a note on any changed."""
    result = [" ".join(name.replace("\ufeff", "").split()) for name in names]
    taken, renamed = set(result), []
    for position, name in enumerate(result):
        if not name or name in result[:position]:
            stem, number = (name, 2) if name else ("column", position + 1)
            while f"{stem}_{number}" in taken:
                number += 1
            result[position] = f"{stem}_{number}"
            taken.add(result[position])
            renamed.append(result[position])
    note = f"Columns with no name, or a name already used, are called {listed(renamed)}."
    return result, [note] if renamed else []


MISSING_MARKS = [
    *("", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "(missing)"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
]
NO_VALUE_MARKS = [
    *("-", "--", "---", "–", "—", ".", "..", "*", "none", "missing", "unknown"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
]
"""Texts that mean "missing" in a numeric or date column, but may be categories in a text one."""
_SPELLED_MARKS = ("na", "n/a", "n.a.", "nan", "nat", "null")
_REGIONS = {"EMEA", "APAC", "LATAM", "APJ", "MEA", "ANZ", "ROW"}
_SHORT_WORDS = {"NO", "OK", "ON", "UP", "JA", "SI", "MR", "MS", "DR"}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""Maps full-width characters to ASCII. NFKC is not used: it would also turn 10² into 102."""


@dataclass(frozen=True)
class TextColumn:
    """A dictionary-encoded column: `codes` are positions in `values`, or -1 for missing.

    `marks` are the spellings of "missing" that were found.
    """

    values: pa.Array
    codes: Array
    marks: tuple[str, ...]

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray, kept: Sequence[str] = ()) -> "TextColumn":
        """Encode a column. The marks in `kept` count as ordinary values, and not as missing."""
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        encoded = column.cast(pa.string()).fill_null("").dictionary_encode()
        values = normalize(encoded.dictionary)
        missing = is_one_of(values, MISSING_MARKS)
        if kept:
            missing = missing & ~pc.is_in(values, pa.array(kept)).to_numpy(zero_copy_only=False)
        marks = tuple(sorted(set(values.filter(missing).to_pylist()) - {""}))
        codes = encoded.indices.to_numpy()
        if not missing.any() and values.equals(encoded.dictionary):
            return cls(values, codes, marks)
        merged = pc.if_else(missing, None, values).dictionary_encode()
        return cls(merged.dictionary, merged.indices.fill_null(-1).to_numpy()[codes], marks)

    def marks_that_are_values(self, exact_text: bool) -> list[str]:
        """The missing-value marks that are real values here, such as NA beside EU and APAC."""
        if exact_text:
            return [mark for mark in self.marks if mark.lower() in _SPELLED_MARKS]
        kept, others = [], self.values[:300].to_pylist()
        for mark, pattern in (("NA", "[A-Z]{2,5}"), ("na", "[a-z]{2,5}")):
            codes = {other.upper() for other in others if re.fullmatch(pattern, other)}
            alike = {code for code in codes if len(code) == 2 or code in _REGIONS} - _SHORT_WORDS
            if mark in self.marks and alike and len(codes) >= len(others) / 2:
                kept.append(mark)
        return kept

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def per_row(self, per_value: Array) -> Array:
        """Expand an array with one number per distinct value to one per row (NaN if missing)."""
        return np.append(per_value, np.nan)[self.codes]

    def as_written(self) -> pd.Series:
        """The column as categories, in the order in which they first occur."""
        names = self.values.to_numpy(zero_copy_only=False)
        return pd.Series(pd.Categorical.from_codes(self.codes, pd.Index(names, dtype=object)))

    def categories(self, merge_spellings: bool) -> pd.Series:
        """The column as sorted categories. `merge_spellings` merges variants into the commonest."""
        names = pd.Series(self.values.to_numpy(zero_copy_only=False), dtype=object)
        keys = names.map(_spelling_key)
        if merge_spellings:
            ranked = pd.DataFrame({"name": names, "rarity": -self.counts}).sort_values(
                ["rarity", "name"]
            )
            names = ranked["name"].groupby(keys).transform("first").sort_index()
        order = pd.DataFrame(
            {"number": pd.to_numeric(names, errors="coerce"), "key": keys, "name": names}
        ).sort_values(["number", "key", "name"])
        categories = pd.Index(order["name"].unique(), dtype=object)
        codes = np.append(categories.get_indexer(names), -1)[self.codes]
        return pd.Series(pd.Categorical.from_codes(codes, categories))


def normalize(texts: pa.Array) -> pa.Array:
    """Normalise the texts to Unicode NFC, and collapse and trim their whitespace."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        composed = pd.Series(texts.to_numpy(zero_copy_only=False)).str.normalize("NFC")
        texts = pc.replace_substring_regex(pa.array(composed), "[\u200b\ufeff]", "")
    if pc.any(pc.match_substring_regex(texts, r"[\s\pZ]")).as_py():
        texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"[\s\pZ]+", " "), " ")
    return texts


def is_one_of(texts: pa.Array, words: list[str]) -> Array:
    """A mask of the texts that equal one of the lower-case `words`, in any case."""
    return pc.is_in(pc.ascii_lower(texts), pa.array(words)).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> Array:
    """A mask of the texts in which the regular expression is found."""
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _spelling_key(text: str) -> str:
    """A key that is equal for spellings of one value, such as "Yes", "yes" and "YES."."""
    return text.translate(_FULL_WIDTH).casefold().removesuffix(".") or text
