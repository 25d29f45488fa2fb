"""Recognising a real identifier or text however it is written, and the chance of a false match.

A value is split into words, which ignores letter case, accents, punctuation and titles. Real
values give *forms* (tuples of words), released cells give *keys* (strings), and a value is found
when one of its forms spells one of the keys.
"""

import base64
import hashlib
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from math import prod, sqrt

import numpy as np
import pandas as pd
import scipy

from leaklab.data.dataset import as_categories
from leaklab.utils.arrays import Array

Words = tuple[str, ...]
Recogniser = Callable[[Words], Iterable[Words]]

_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "rev", "jr", "sr", "phd", "md"}
_HONORIFIC = re.compile("(?<=..)(先生|女士|小姐|博士|教授|様|さん|さま|氏|殿|씨|님)$")
"""Titles that follow a name with no space."""
_WORD = re.compile(r"[^\W_]+|@")
_NOT_DIGITS = re.compile(r"\D+")
_FLOAT = re.compile(r"\d+\.0+|\d([.,]\d+)?e\+?\d\d?")
_NUMBERED = re.compile(r"(|#|(?=.*[^\W\d_]).{1,12}?)(\d{1,9})(?:\.0+)?")
_DIGESTS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_HASH = re.compile(
    r"[0-9a-fA-F]{32,128}|([\w+/-]{22}|[\w+/-]{86})==|([\w+/-]{27}|[\w+/-]{43})=|\$\w+\$\S{40,}"
)
_UUID = re.compile(r"[0-9a-f]{12}4[0-9a-f]{19}", re.IGNORECASE)
PASSAGE = 8
"""The number of consecutive words in a passage of free text, and the longest run searched for."""
_LAST_DIGITS = 9
"""A phone number without its country code has this many digits."""
_FIRST_DIGITS = 14
"""This many digits of a long number survive rounding by a float or a spreadsheet."""
_CUTS = (4, 6, 8)
_CLOSE_SHARE, _TIMES_NORMAL = 0.01, 4
"""Thresholds for finding that many released texts are too similar to real ones.

A text is close if it is more like a real text than all but `_CLOSE_SHARE` of the real texts are
like each other. Close texts are reported if they are significantly over `_TIMES_NORMAL` that share.
"""
_STANDS_OUT = 0.15
"""A single text is reported if its similarity exceeds that of any two real texts by this much."""
_RARE = 0.02
_MIN_TEXTS, _REAL_SAMPLE, _RELEASED_SAMPLE, _AT_ONCE = 50, 2_000, 20_000, 250
_VALUE = re.compile(r"[^\s;,=()\"']*[^\s;,=()\"'.:]")


def words_of(text: str) -> Words:
    """Split text into normalised words.

    For example, "Dr. José Díaz" gives ("jose", "diaz"), and "4.8e3" gives ("4800",).
    """
    text = text.strip().casefold()
    if _FLOAT.fullmatch(text):
        text = f"{Decimal(text.replace(',', '.')):.0f}"
    elif not text.isascii():
        letters = unicodedata.normalize("NFKD", _HONORIFIC.sub("", text))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple([sys.intern(word) for word in _WORD.findall(text) if word not in _TITLES])


def spellings(words: Words) -> set[str]:
    """Join the words into search keys: in their order, and also sorted if they could be a name."""
    ordered = "".join(words).lstrip("0")
    if len(words) > 1 and sum(map(str.isalpha, words)) > 1:
        return {ordered, "".join(sorted(words))}
    return {ordered}


def released_keys(words: Words, vocabulary: Collection[str]) -> Iterator[str]:
    """Yield search keys for a cell and its runs of words. `vocabulary` has all real words."""
    yield from spellings(words)
    for start in range(len(words)):
        for end in range(start + 1, min(start + PASSAGE, len(words)) + 1):
            if words[end - 1].isalpha() and words[end - 1] not in vocabulary:
                break
            for key in spellings(words[start:end]):
                yield key
                if len(key) > _LAST_DIGITS and key.isdigit():
                    yield from (key[-_LAST_DIGITS:], key[:_FIRST_DIGITS])
        if start + 2 < len(words) and words[start].isalpha() and words[start + 2].isalpha():
            yield from spellings((words[start], words[start + 2]))  # Without a middle name.


def released_ends(words: Words) -> Iterator[str]:
    """Yield a value's first and last few characters, which survive masking or shortening."""
    return (form[0] for recognise in _ENDS for form in recognise(words))


def _whole(words: Words) -> Iterator[Words]:
    yield words


def _first_and_last_name(words: Words) -> Iterator[Words]:
    if len(words) in (3, 4) and all(map(str.isalpha, words)):
        yield words[0], words[-1]


def _mailbox(words: Words) -> Iterator[Words]:
    """Yield an e-mail address without its domain."""
    name = words[: words.index("@")] if "@" in words else ()
    if sum(map(str.isalpha, "".join(name))) >= 8:
        yield name


def _digits(words: Words, part: slice, fewest: int) -> Iterator[Words]:
    text = "".join(words)
    digits = _NOT_DIGITS.sub("", text).lstrip("0")
    if len(digits) >= max(fewest, len(text) - 4):
        yield (digits[part],)


def _passages(words: Words) -> Iterator[Words]:
    starts = range(0, len(words) - PASSAGE + 1, PASSAGE // 2) if len(words) > PASSAGE else ()
    return (words[start : start + PASSAGE] for start in starts)


def _long_words(words: Words) -> Iterator[Words]:
    return ((word,) for word in words if len(word) >= 4 and len(words) > 1)


def _end(words: Words, length: int, last: bool) -> Iterator[Words]:
    """Yield the first or last characters, marked so that they match only the same end."""
    if len(text := "".join(words)) >= length:
        yield (f"…{text[-length:]}" if last else f"{text[:length]}…",)


_ENDS = [partial(_end, length=length, last=last) for length in _CUTS for last in (False, True)]
WHOLE: Sequence[Recogniser] = (
    _whole,
    _first_and_last_name,
    _mailbox,
    partial(_digits, part=slice(-_LAST_DIGITS, None), fewest=6),
    partial(_digits, part=slice(_FIRST_DIGITS), fewest=_FIRST_DIGITS + 2),
    _passages,
)
"""Recognisers for forms that identify a person on their own. The first gives the whole value."""
PARTS: Sequence[Recogniser] = (_long_words, *_ENDS)
"""Recognisers for partial forms, such as surnames or last digits, which strangers may share."""


def decoded(released: Sequence[str], real: Sequence[str]) -> list[str]:
    """The `real` values that are among the `released` ones as unsalted hashes or in Base64."""
    sample = released[:100]
    encoders: list[Callable[[bytes], str]] = []
    for size in {len(text) for text in sample if re.fullmatch("[0-9a-fA-F]+", text)}:
        if size in _DIGESTS:
            encoders.append(partial(_digest, _DIGESTS[size]))
    if sample and all(re.fullmatch(r"([\w+/]{4})+([\w+/]{2}==|[\w+/]{3}=)?", t) for t in sample):
        encoders.append(lambda raw: base64.b64encode(raw).decode().lower())
    cells = {text.lower() for text in released} if encoders else ()
    return [
        text
        for encode in encoders
        for text in real
        if any(encode(own.encode()) in cells for own in {text, text.lower()})
    ]


def looks_hashed(values: pd.Series) -> bool:
    """Whether most values are digests, in hexadecimal or Base64. A random UUID is not one."""
    sample = as_categories(values).dropna().unique()[:100]
    return sum(bool(_HASH.fullmatch(text)) for text in sample) > len(sample) / 2 and not all(
        map(_UUID.fullmatch, sample)
    )


def _digest(algorithm: str, raw: bytes) -> str:
    return hashlib.new(algorithm, raw, usedforsecurity=False).hexdigest()


def is_counter(values: pd.Series) -> bool:
    """Whether the distinct values count up with few gaps, as 1, 2, ... or P01001, P01002, ..."""
    texts = as_categories(values).dropna().unique()
    prefixes, numbers = set(), []
    for text in texts:
        if not (match := _NUMBERED.fullmatch(text)):
            return False
        prefixes.add(match[1])
        numbers.append(int(match[2]))
    if len(prefixes) != 1 or len(numbers) < 20:
        return False
    first = min(numbers)
    return first % 1000 <= 2 and first < 2e6 and max(numbers) - first < 1.1 * len(numbers)


class ChanceModel:
    """Estimates the probability that one synthetic value equals a real form by coincidence.

    It takes the larger of two estimates. The first draws each word independently, either from other
    people's words in that position or letter by letter. The second is how often real people share a
    form (Good-Turing).
    """

    def __init__(self, forms: Counter[Words], prose: bool) -> None:
        self._forms, self._people = forms, forms.total()
        self._words: dict[int, Counter[str]] = defaultdict(Counter)
        self._by_length: dict[int, set[str]] = defaultdict(set)
        for form, holders in forms.items():
            for place, word in enumerate(form):
                self._words[place][word] += holders
                self._by_length[len(word)].add(word)
        self._rare_word = {place: self._recurrence(own) for place, own in self._words.items()}
        self._letter_by_letter = cache(self._same_letters)
        # Real words and phrases recur far more often than their letters suggest.
        self._one_pair = 2 / self._people**2
        self._rare_form = max(self._recurrence(forms), self._one_pair * prose)
        self._few_repeats = not prose and len(forms) >= 0.98 * self._people

    def of(self, form: Words) -> float:
        holders, drawn = self._forms[form], 1.0
        for place, word in enumerate(form):
            chance = self._letter_by_letter(len(word))
            if word.isalpha():
                unseen = self._one_pair if len(form) == 1 else sqrt(self._one_pair * chance)
                chance = max(chance, self._rare_word[place], unseen)
            drawn *= max(chance, (self._words[place][word] - holders) / self._people)
        if "@" in form or (drawn < 1e-11 and self._few_repeats):  # Repeats are not by chance.
            return drawn
        return min(1, max(drawn, self._rare_form, (holders - 1) / self._people))

    def _recurrence(self, counts: Counter[str] | Counter[Words]) -> float:
        """The Good-Turing estimate of the probability of a value that only one person has."""
        times = Counter(counts.values())
        return 2 * times[2] / (max(times[1], 1) * self._people)

    def _same_letters(self, length: int) -> float:
        words = sorted(self._by_length[length])
        letters = np.array(words[:: len(words) // 5_000 + 1]).view(np.uint32).reshape(-1, length)
        shares = (np.unique(place, return_counts=True)[1] / len(place) for place in letters.T)
        return prod(float(own @ own) for own in shares) * min(1, len(words) / len(self._forms))


def reworded(real: Sequence[Words], released: Sequence[Words]) -> Array:
    """Return the positions of the real texts that a released text repeats, in any word order.

    Similarity is the cosine of TF-IDF vectors. The baseline is the similarity of each real text to
    its nearest real neighbour, so no holdout is needed.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(real) < _MIN_TEXTS or not released:
        return np.zeros(0, int)
    words, rng = TfidfVectorizer(analyzer=list, binary=True), np.random.default_rng(0)
    vectors = words.fit_transform(real)
    # Common words say little, and would make nearly every pair of texts worth storing.
    rare = np.bincount(vectors.indices) <= max(200, _RARE * len(real))
    by_word = vectors.multiply(rare).T.tocsr()
    by_word.eliminate_zeros()

    def nearest(texts: Sequence[Words], chosen: Array, skip_self: bool) -> tuple[Array, Array]:
        found = []
        for part in np.array_split(chosen, len(chosen) // _AT_ONCE + 1):
            cosines = (words.transform([texts[k] for k in part]) @ by_word).tocoo()
            cosines.data *= (cosines.col != part[cosines.row]) | (not skip_self)
            found.append([cosines.max(axis=1).toarray().ravel(), np.ravel(cosines.argmax(axis=1))])
        similarity, place = np.hstack(found)
        return similarity, place.astype(int)

    normal = nearest(real, rng.permutation(len(real))[:_REAL_SAMPLE], True)[0]
    own, source = nearest(released, rng.permutation(len(released))[:_RELEASED_SAMPLE], False)
    close = own > np.quantile(normal, 1 - _CLOSE_SHARE) + 1e-9
    many = scipy.special.bdtrc(close.sum() - 1, len(own), _TIMES_NORMAL * _CLOSE_SHARE) < 1e-4
    return np.unique(source[close if many else own > normal.max() + _STANDS_OUT])


def quotes_a_row(lines: Sequence[str], real: pd.DataFrame) -> bool:
    """Whether a line of text quotes too many rare values of one real row for chance (p < 0.001)."""
    columns = [as_categories(values).cat for _, values in real.items() if lines]
    for line in lines:
        evidence, written = np.zeros(len(real)), _VALUE.findall(line)
        for column in columns:
            quoted = np.append(column.categories.isin(written), False)[column.codes]
            if 0 < quoted.mean() <= _RARE:
                evidence -= quoted * np.log(quoted.mean())
        if evidence.max() > np.log(1_000 * len(real)):
            return True
    return False
