"""Checks for people shared between an audit's tables, and for synthetic rows in the real order.

A holdout that shares people with the training table, or that the generator saw, leaves every
membership attack at chance, however much the release leaks.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from leaklab.data.cautions import CRITICAL_SHARE, FALSE_ALL_CLEAR, names_people
from leaklab.data.dataset import Dataset, as_categories, without_nan
from leaklab.data.matching.columns import ReadTables
from leaklab.data.matching.recognition import is_counter
from leaklab.data.schema import Table, row_numbers
from leaklab.data.spec import EACH_ROW, IDENTICAL_ROWS
from leaklab.utils.arrays import Array
from leaklab.utils.messages import counted, listed

_SHUFFLES = 199
_MAX_COMPARISONS = 200_000_000
_MIN_PEOPLE = 20
_MAX_ROWS_EACH = 100
_MAX_PERIOD = 60


def shared_people(
    table: Table, real: Dataset, size: int, person: str | None, random_split: bool
) -> list[str]:
    """Warn if the training rows (the first `size`) and the holdout seem to share people."""
    if size == len(table.values):
        return []
    people = table.person_of_row
    if shared := len(np.intersect1d(people[:size], people[size:])):
        return [
            f"{shared:,} people are in both the training and the holdout table. That hides a "
            "leak: the attacks treat their holdout rows as people the generator never saw."
        ]
    found = [*_shared_ids(real, size)] if person in (None, EACH_ROW) else []
    found += () if random_split else _equal_rows(table, size)
    if not found and person in (None, IDENTICAL_ROWS):
        found += _shared_traits(table, size)
    return found


def _shared_ids(real: Dataset, size: int) -> Iterator[str]:
    """Warn of ids in both real tables. Counters are skipped: each table may have its own."""
    for name in (name for name in real.kinds if names_people(real, name)):
        members, others = real.frame[name][:size], real.frame[name][size:].dropna()
        shared = int(others.isin(members.dropna().unique()).sum())
        unique = members.nunique() == members.count()
        if shared > CRITICAL_SHARE * len(others) and unique and not is_counter(members):
            yield (
                f"In {counted(shared, 'holdout row')}, '{name}' has a value from the training "
                f"table. If those are the same people, {FALSE_ALL_CLEAR}."
            )


def _equal_rows(table: Table, size: int) -> Iterator[str]:
    """Warn if more holdout rows equal a training row than any random split of the people gives."""
    numbers, people = row_numbers(table.values)[1], table.person_of_row
    training = np.bincount(people[:size], minlength=table.headcount) > 0

    def matched(is_training: Array) -> int:
        inside = is_training[people]
        return int((np.bincount(numbers, inside)[numbers[~inside]] > 0).sum())

    if found := matched(training):
        rng = np.random.default_rng(0)
        by_chance = np.array([matched(rng.permutation(training)) for _ in range(_SHUFFLES)])
        if found > by_chance.max():
            yield (
                f"{found:,} holdout rows also appear in the training table, where a random split "
                f"would give about {by_chance.mean():,.0f}. The tables overlap, which hides a leak "
                "and makes utility look too good."
            )


def _shared_traits(table: Table, size: int) -> Iterator[str]:
    """Warn if traits such as birth date and height suggest that both real tables share people."""
    codes = np.array([pd.factorize(v, use_na_sentinel=False)[0] for v in table.values.T], "i4")
    dates = [column.kind == "date" for column in table.schema.columns]
    for traits in _agreeing_columns(codes, size):
        equal = _count_equal(codes[traits], size)
        shuffled = np.random.default_rng(0).permuted(codes[traits], axis=1)
        shared, by_chance = (int((own > 0).sum()) for own in (equal, _count_equal(shuffled, size)))
        enough = shared >= max(CRITICAL_SHARE * len(equal), 3 * by_chance, _MIN_PEOPLE)
        if enough and _are_same_people(codes[traits], size, equal, [dates[j] for j in traits]):
            yield (
                f"The same people seem to be in both real tables: {shared:,} holdout rows agree "
                f"with a training row in all of {listed(table.schema.names[j] for j in traits)}, "
                f"where chance gives about {by_chance:,}. That hides a leak. Split the tables by "
                f"person, or, if no two rows are one person, say so with --person {EACH_ROW}."
            )
            return


def _agreeing_columns(codes: Array, size: int) -> list[list[int]]:
    """Sets of columns in which the closest pairs of a holdout row and a training row agree."""
    count = np.clip(_MAX_COMPARISONS // (size * len(codes)), 20, 300)
    sample = size + np.random.default_rng(0).permutation(codes.shape[1] - size)[:count]
    scores = np.zeros((len(sample), size), np.float32)
    for column in codes:
        rarity = np.log(len(column) / np.bincount(column)[column[sample]], dtype=np.float32)
        np.add(scores, rarity[:, None], out=scores, where=column[sample, None] == column[:size])
    closest = np.argsort(-scores.max(axis=1), kind="stable")
    agree = codes[:, sample[closest]] == codes[:, scores[closest].argmax(axis=1)]
    sets = (tuple(np.flatnonzero(agree[:, :top].mean(axis=1) >= 0.8)) for top in (15, 60, 200))
    return [[*map(int, columns)] for columns in dict.fromkeys(sets) if len(columns) > 1]


def _are_same_people(codes: Array, size: int, equal: Array, dates: list[bool]) -> bool:
    """Whether rows that agree in these columns are the same person, not just similar people.

    `equal` is `_count_equal` of the columns, and `dates` says which of them hold dates.
    """
    finest, *others = sorted(range(len(codes)), key=lambda j: _coincidence(codes[j]))
    for j in (j for j in others if _coincidence(codes[j]) < 0.6):
        # One person's rows that agree in the other traits agree in this one too.
        without, chance = _count_equal(np.delete(codes, j, axis=0), size), _coincidence(codes[j])
        if np.mean(equal[without > 0] / without[without > 0]) < chance + 0.6 * (1 - chance):
            return False
    rows = codes[:, size:][:, equal > 0]
    people, keys, rest = (len(row_numbers(v.T)[0]) for v in (rows, rows[[finest]], rows[others]))
    # Rule out lookup columns: a postcode determines its town and region, but unlike personal traits
    # those have few distinct values.
    lookup = keys > 0.9 * people > 2 * rest and not dates[finest]
    return people >= _MIN_PEOPLE and np.median(equal[equal > 0]) <= _MAX_ROWS_EACH and not lookup


def _count_equal(codes: Array, size: int) -> Array:
    """For each holdout row, the number of training rows that equal it in these columns."""
    numbers = row_numbers(codes.T)[1]
    return np.bincount(numbers[:size], minlength=numbers.max() + 1)[numbers[size:]]


def _coincidence(codes: Array) -> float:
    """The probability that two random rows have the same value in this column."""
    shares = np.bincount(codes) / len(codes)
    return float(shares @ shares)


def holdout_seen(table: Table, size: int, synthetic: Array, columns: Sequence[int]) -> list[str]:
    """A warning if the release holds numbers that only a person in the holdout has."""
    seen = []
    for j in (j for j in columns if not table.schema.columns[j].categorical):
        real, made = without_nan(table.values[:, j]), without_nan(synthetic[:, j])
        values, counts = np.unique(real, return_counts=True)
        own = np.intersect1d(values[counts == 1], table.values[size:, j])
        found = int(np.isin(own, made).sum())
        if found < _MIN_PEOPLE:
            continue
        # Estimate chance matches in two ways and take the larger: from how often real values recur,
        # and from how often the release holds the value one step higher.
        recurs = 2 * (counts == 2).sum() / (counts == 1).sum() * len(made) / len(real)
        step = np.diff(values).min()
        beside = np.isin(np.round(own / step) + 1, np.round(made / step)).sum()
        if found > 4 * max(recurs * len(own), beside):
            seen.append(table.schema.names[j])
    warning = (
        f"In {listed(seen)}, the release holds values that only people in the holdout have, far "
        "more often than chance gives. So the generator saw the holdout, which hides a leak."
    )
    return [warning] if seen else []


def columns_in_order(
    table: Table, rows: Array, columns: Sequence[int], tables: ReadTables
) -> list[str]:
    """Name the columns in which synthetic `rows` copy the training rows, by position or by id.

    Anyone who knows a member's row number or id can read their value in such a column, even though
    no whole row is a copy.
    """
    pairings = [*_paired_rows(tables)]
    return [
        table.schema.names[j]
        for j in columns
        if any(_agree_in_order(table.values[own, j], rows[theirs, j]) for own, theirs in pairings)
    ]


def _paired_rows(tables: ReadTables) -> Iterator[tuple[Array, Array]]:
    """Yield positions that pair training and synthetic rows: by row number, then by each id."""
    members = tables.real.frame[: tables.training_size]
    lines = np.arange(min(len(members), len(tables.synthetic.frame)))
    yield lines, lines
    for name in tables.names:
        if tables.real.kinds[name] == "identifier" and members[name].is_unique:
            ids = pd.Index(members[name].astype(object))
            places = ids.get_indexer(as_categories(tables.released(name)).astype(object))
            theirs = np.flatnonzero(places >= 0)
            theirs = theirs[np.argsort(places[theirs], kind="stable")]
            yield places[theirs], theirs


def _agree_in_order(real: Array, synthetic: Array) -> bool:
    """Whether two columns agree row by row clearly more often than when shifted by a few rows.

    Sorted or cyclic columns also agree row by row, but they agree at some shift too.
    """
    count, steps = len(real), np.sign(np.diff(without_nan(real)))
    if count < _MAX_PERIOD or abs(steps.sum()) >= 0.8 * np.abs(steps).sum():
        return False
    real, synthetic = (np.nan_to_num(values, nan=np.inf) for values in (real, synthetic))
    agreement = (real == synthetic).mean()
    for lag in range(1, min(_MAX_PERIOD, count // 4)):
        apart = (real[lag:] == synthetic[:-lag]).mean()
        noise = np.sqrt(2 * max(apart * (1 - apart), 1 / count) / count)
        if agreement - apart < max(0.1 * (1 - apart), 5 * noise):
            return False
    return True
