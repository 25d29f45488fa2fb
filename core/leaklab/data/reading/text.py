"""A column of text, held as its distinct values so that each is examined only once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.base.arrays import Array

MISSING_MARKS = [
    *("", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "(missing)"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
]
NO_VALUE_MARKS = [
    *("-", "--", "---", "–", "—", ".", "..", "*", "none", "missing", "unknown"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
]
"""These mean "missing" among numbers or dates, but may be real categories among words."""
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""What an East Asian keyboard may type for ASCII. NFKC would also make 10² the same as 102."""


@dataclass(frozen=True)
class Text:
    """`codes` are positions in `values`, or -1 for missing. `marks` were read as missing."""

    values: pa.Array
    codes: Array
    marks: tuple[str, ...]

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Text":
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        encoded = column.cast(pa.string()).fill_null("").dictionary_encode()
        values = tidy(encoded.dictionary)
        missing = among(values, MISSING_MARKS)
        marks = tuple(sorted(set(values.filter(missing).to_pylist()) - {""}))
        codes = encoded.indices.to_numpy()
        if not missing.any() and values.equals(encoded.dictionary):
            return cls(values, codes, marks)
        merged = pc.if_else(missing, None, values).dictionary_encode()
        return cls(merged.dictionary, merged.indices.fill_null(-1).to_numpy()[codes], marks)

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: Array) -> Array:
        """One number for each row, from one for each distinct value."""
        return np.append(per_value, np.nan)[self.codes]

    def exact(self) -> pd.Series:
        names = self.values.to_numpy(zero_copy_only=False)
        return pd.Series(pd.Categorical.from_codes(self.codes, pd.Index(names, dtype=object)))

    def categories(self, merge_spellings: bool) -> pd.Series:
        """Sorted categories. Merged spellings take the commonest one."""
        names = pd.Series(self.values.to_numpy(zero_copy_only=False), dtype=object)
        keys = names.map(spelling)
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


def tidy(texts: pa.Array) -> pa.Array:
    """One form for accents, and single spaces with none around the value."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        composed = pd.Series(texts.to_numpy(zero_copy_only=False)).str.normalize("NFC")
        texts = pc.replace_substring_regex(pa.array(composed), "[\u200b\ufeff]", "")
    if pc.any(pc.match_substring_regex(texts, r"[\s\pZ]")).as_py():
        texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"[\s\pZ]+", " "), " ")
    return texts


def among(texts: pa.Array, words: list[str]) -> Array:
    return pc.is_in(pc.ascii_lower(texts), pa.array(words)).to_numpy(zero_copy_only=False)


def matching(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def spelling(text: str) -> str:
    """What spellings of one value share: Yes, yes and YES. all give the same."""
    return text.translate(_FULL_WIDTH).casefold().removesuffix(".") or text
