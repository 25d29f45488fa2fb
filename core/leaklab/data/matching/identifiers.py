"""Searching every released column for the real tables' identifiers and free text."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import scipy

from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.features import people_by_code
from leaklab.data.matching import recognition
from leaklab.data.matching.columns import ReadTables
from leaklab.data.matching.recognition import ChanceModel, Recogniser, Words, is_counter, words_of
from leaklab.data.reading.identifiers import is_mostly_unique, is_prose
from leaklab.utils.arrays import Array

CERTAIN, POSSIBLE = 1e-3, 1e-2
"""The p-values below which identifier matches are reported as certain, or as possible."""
_EXCESS = 1e-4
"""The significance level of each of the dozen tests that compare members with the holdout."""
_MARGIN = 3
"""The matches expected by chance are multiplied by this, to be on the safe side."""
_MAX_HOLDERS = 20
"""A value that more than this many people share, such as "none", is taken to identify no one."""
_SAMPLE = 20_000
"""At most this many distinct values are used to compare members with the holdout."""
_SHORTEST_ELSEWHERE = 5
"""A shorter identifier is sought only in its own column, since it would match others by chance."""
_MAX_QUOTED = 30
"""At most this many non-identifier columns, the most varied ones, are sought in released text."""
SKIPPED_ROWS = "(titles and remarks)"
"""The column name reported for matches in titles and remarks around the synthetic table."""


@dataclass(frozen=True)
class IdentifierCopies:
    """Counts of the real `column`'s values that appear in the synthetic column `found_in`.

    members, non_members: the numbers of distinct values in the training table and the holdout.
    certain: false if they may be coincidence, or may not identify anyone.
    partial: only parts were found, such as surnames or last digits.
    """

    column: str
    members: int
    members_copied: int
    non_members: int
    non_members_copied: int
    found_in: str = ""
    certain: bool = True
    partial: bool = False

    @property
    def released(self) -> int:
        return self.members_copied + self.non_members_copied


class _Forms:
    """The forms (such as surnames) that one recogniser derives from a real column's values.

    `keys` holds the hash of each spelling of each form. `owners` holds, for each form, the position
    of the value that it came from.
    """

    def __init__(self, column: "_RealColumn", recognise: Recogniser, places: Array) -> None:
        self.column, self._recognise, self._places = column, recognise, places.tolist()
        lines = (
            (hash(key), len(key), number, place)
            for number, (place, form) in enumerate(self._pairs())
            for key in recognition.spellings(form)
        )
        self.keys, self._lengths, self._numbers, places = np.fromiter(lines, (np.int64, 4)).T
        self.owners = places[np.unique(self._numbers, return_index=True)[1]]

    def _pairs(self) -> Iterator[tuple[int, Words]]:
        words = self.column.words
        return ((k, form) for k in self._places for form in self._recognise(words[k]) if form)

    @cached_property
    def forms(self) -> list[Words]:
        return [form for _, form in self._pairs()]

    @cached_property
    def holders(self) -> Counter[Words]:
        """The number of people who have each form."""
        holders: Counter[Words] = Counter()
        for form, count in zip(self.forms, self.column.holders[self.owners].tolist(), strict=True):
            holders[form] += count
        return holders

    def found_in(self, keys: Array, shortest: int) -> Array:
        """The positions of the forms that have a spelling among the hashed `keys`."""
        return np.unique(self._numbers[np.isin(self.keys, keys) & (self._lengths >= shortest)])

    def beyond_chance(self, found: Array, cells: int, words: int) -> tuple[float, Array]:
        """Test whether the matches are too unlikely to be coincidence. No holdout is needed.

        Returns the p-value, and the positions of the real values whose matches are least likely.
        """
        forms = [self.forms[k] for k in found]
        chances = pd.Series([self._chance.of(form) for form in forms], self.owners[found])
        chances = chances.groupby(level=0).min().sort_values()
        tries = max(cells, words / min(map(len, forms)))
        expected = _MARGIN * tries * len(self.holders) * chances.to_numpy()
        p = scipy.special.pdtrc(np.arange(len(chances)), expected)
        count = len(p) - p[::-1].argmin()
        return float(p.min()), chances.index[:count].to_numpy()

    def beyond_holdout(self, found: Array, most: int) -> Iterator[tuple[Array, bool]]:
        """Yield the matched values if members' values match more often than the holdout's.

        The test is Fisher's exact test, on forms that at most `most` people have. The values come
        with a flag for whether the finding is certain. That needs a large excess, because ids
        issued in time order can favour one table with no leak.
        """
        rare = np.array([self.holders[form] <= most for form in self.forms])
        hit = np.unique(self.owners[found[rare[found]]])
        (hits, others), (members, outsiders) = (
            self.column.sides[:, values].sum(axis=1)
            for values in (hit, np.unique(self.owners[rare]))
        )
        if hits < 3 or not outsiders:
            return
        from scipy.stats import hypergeom

        if hypergeom.sf(hits - 1, members + outsiders, members, hits + others) < _EXCESS:
            yield hit, bool(hits / members - others / outsiders > 0.5)

    @cached_property
    def _chance(self) -> ChanceModel:
        passages = max(map(len, self.forms)) <= recognition.PASSAGE
        return ChanceModel(self.holders, prose=self.column.prose and passages)


class _RealColumn:
    """A real column's distinct values.

    identifies: whether they are identifiers, and not values such as pay that a text may quote.
    holders: the number of people who have each value.
    sides: two masks, of the values that members have and of those that the holdout has.
    """

    def __init__(self, values: pd.Series, size: int, people: Array, identifies: bool) -> None:
        values = as_categories(values).cat.remove_unused_categories()
        codes, self.texts = values.cat.codes.to_numpy(np.int64), list(values.cat.categories)
        count, self.identifies = len(self.texts), identifies
        self.holders = people_by_code(codes, people, count)
        self.sides = np.array([np.isin(range(count), part) for part in np.split(codes, [size])])
        self.words = [words_of(text) for text in self.texts]
        self.prose = is_prose(self.texts[:300])
        everyone = np.arange(count)
        some = np.random.default_rng(0).permutation(count)[:_SAMPLE]
        if identifies:
            self.whole = [_Forms(self, recognise, everyone) for recognise in recognition.WHOLE]
            self.parts = [_Forms(self, recognise, some) for recognise in recognition.PARTS]
        else:
            self.whole, self.parts = [], [_Forms(self, recognition.WHOLE[0], some)]


def find_identifiers(
    tables: ReadTables, people: Array, compared: Collection[str], person: str | None
) -> list[IdentifierCopies]:
    """Search every column of the synthetic table for real identifiers, and return the matches.

    Args:
        tables: The real tables and the release.
        people: Each real row's person.
        compared: The real columns that the attacks read.
        person: The column that names the person, if one does.
    """
    real, size, synthetic, names = tables.real, tables.training_size, tables.synthetic, tables.names
    ids = [name for name, kind in real.kinds.items() if kind == "identifier" or name == person]
    # The release's own ids and free text, which no attack reads.
    texts = [names[name] for name in ids if name in names and name not in compared]
    texts = [own for own in texts if not is_counter(synthetic.frame[own])]
    columns = {
        name: _RealColumn(values, size, people, identifies=True)
        for name, values in real.frame.items()
        if (name in ids and not is_counter(values[:size]))
        or (name not in ids and name in compared and _could_identify(values))
    }
    if texts:  # Made-up text or ids may quote a member's birth date or salary.
        varied = real.frame[[name for name in compared if name not in columns]].nunique()
        for name in varied[varied > len(people) / 4].nlargest(_MAX_QUOTED).index:
            columns[name] = _RealColumn(real.frame[name], size, people, identifies=False)
    if not columns:
        return []
    wanted = np.unique(
        np.concatenate([f.keys for c in columns.values() for f in c.whole + c.parts])
    )
    vocabulary = {word for column in columns.values() for own in column.words for word in own}
    attacked = {names.get(name) for name in compared}
    found: list[IdentifierCopies] = []
    released = ((own, _cells(synthetic, own, every=own in texts)) for own in synthetic.kinds)
    for own, cells in chain(released, [(SKIPPED_ROWS, list(synthetic.skipped_rows))]):
        hashed = (recognition.decoded(cells, c.texts) for c in columns.values() if c.identifies)
        words = [words_of(text) for text in chain(cells, *hashed)]
        keys = _matched_keys(words, wanted, vocabulary, ends=own in texts)
        for name, column in columns.items():
            if (column.identifies or own in texts) and (len(keys) or column.prose):
                sought = _Search(column, keys, words, own == names.get(name), own in attacked)
                found += sought.copies(name, own, name in ids and name not in real.indexes)
    found.sort(key=lambda one: (not one.certain, one.partial, -one.released, one.found_in))
    return found


@dataclass(frozen=True)
class _Search:
    """A search for one real column's values in one synthetic column.

    `words` holds the synthetic cells split into words, and `keys` their hashed keys that match a
    real form. `attacked` is true if the attacks already compare the synthetic column.
    """

    column: _RealColumn
    keys: Array
    words: Sequence[Words]
    same_column: bool
    attacked: bool

    def copies(self, name: str, found_in: str, can_be_certain: bool) -> Iterator[IdentifierCopies]:
        """Yield the first kind of match that is found: whole values, parts, or reworded text."""
        for partial, search in ((False, self._whole), (True, self._parts), (True, self._reworded)):
            if matches := [*search()]:
                values = np.unique(np.concatenate([values for values, _ in matches]))
                members, others = self.column.sides
                yield IdentifierCopies(
                    column=name,
                    members=int(members.sum()),
                    members_copied=int(members[values].sum()),
                    non_members=int(others.sum()),
                    non_members_copied=int((others & ~members)[values].sum()),
                    found_in=found_in,
                    certain=can_be_certain and any(certain for _, certain in matches),
                    partial=partial,
                )
                return

    def _whole(self) -> Iterator[tuple[Array, bool]]:
        shortest = 1 if self.same_column else _SHORTEST_ELSEWHERE
        for forms in self.column.whole:
            if len(found := forms.found_in(self.keys, shortest)):
                p, values = forms.beyond_chance(found, len(self.words), sum(map(len, self.words)))
                if p < POSSIBLE:
                    yield values, p < CERTAIN
                if p >= CERTAIN and not self.attacked:
                    yield from forms.beyond_holdout(found, _MAX_HOLDERS)

    def _parts(self) -> Iterator[tuple[Array, bool]]:
        for forms in () if self.attacked else self.column.parts:
            if len(found := forms.found_in(self.keys, 4)):
                yield from forms.beyond_holdout(found, most=2)

    def _reworded(self) -> Iterator[tuple[Array, bool]]:
        is_text = self.column.prose and self.same_column and not self.attacked
        if is_text and len(values := recognition.reworded(self.column.words, self.words)):
            yield values, False


def _matched_keys(cells: Sequence[Words], wanted: Array, vocabulary: set[str], ends: bool) -> Array:
    """The hashes of the cells' keys that are among the sorted `wanted`."""
    found = [wanted[:0]]
    for start in range(0, len(cells) if len(wanted) else 0, _SAMPLE):
        part = cells[start : start + _SAMPLE]
        keys = [recognition.released_keys(words, vocabulary) for words in part]
        keys += map(recognition.released_ends, part if ends else ())
        own = np.unique(np.fromiter(map(hash, chain(*keys)), np.int64))
        found.append(own[wanted[np.searchsorted(wanted, own) % len(wanted)] == own])
    return np.concatenate(found)


def _cells(synthetic: Dataset, name: str, every: bool) -> list[str]:
    """A released column's distinct values as text, with any text that was read as missing.

    Whole numbers below 100,000 are left out unless `every` is true.
    """
    values, unread = synthetic.frame[name], list(synthetic.unread.get(name, ()))
    every = every or values.dtype == "category"
    if is_counter(values) if every else values.dtype.kind == "M":
        return unread
    if values.dtype.kind != "f":
        return [*as_categories(values).dropna().unique(), *unread]
    origin, whole = synthetic.format_of(name).origin, values % 1 == 0
    numbers = values[whole if every or origin else whole & (values >= 1e5)].unique()
    return [*(str(origin + int(number)) for number in numbers), *unread]


def _could_identify(values: pd.Series) -> bool:
    """Whether a column could identify people.

    It could if it holds text that hardly repeats, or long whole numbers of one length that hardly
    repeat, such as phone numbers.
    """
    if values.dtype == "category":
        counts = values.value_counts().to_numpy()
        counts = counts[counts > 0]
        fillers = max(1, int((counts > _MAX_HOLDERS).sum()))
        return len(counts) > max(20, counts.sum() / 2) or is_mostly_unique(counts, fillers)
    if values.dtype.kind != "f" or not values.min() >= 1e6 or (values.dropna() % 1).any():
        return False
    one_length = np.floor(np.log10(values)).value_counts(normalize=True).iloc[0] >= 0.9
    return bool(one_length and values.nunique() >= 0.9 * values.count())
