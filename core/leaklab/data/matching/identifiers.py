"""Real identifiers and free text in a synthetic table. No attack sees these left-out columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from leaklab.data.classes import match_key
from leaklab.data.dataset import Dataset, as_categories, as_numbers
from leaklab.data.reading.identifiers import counts_rows
from leaklab.data.roles import Roles

_EMBEDDED = r"[\w.+-]+@[\w.-]*\w|\b[\w-]*\d[\w-]*\b"
_SHORTEST_EMBEDDED = 6


@dataclass(frozen=True)
class IdentifierCopies:
    """How many different values a left-out column has, and how many of them are in the release.

    `members` are the training table's values, and `non_members` the holdout's.
    """

    column: str
    members: int
    members_copied: int
    non_members: int
    non_members_copied: int


def identifier_copies(
    real: Dataset, size: int, synthetic: Dataset, names: Mapping[str, str], roles: Roles
) -> list[IdentifierCopies]:
    """`real` starts with the `size` training rows. `names` are its columns' in `synthetic`.

    Values are looked for under the same name, and in any text that is not otherwise compared.
    Numbers from 1 up are passed over: whatever numbers its rows would seem to have copied them.
    """
    columns = [
        name
        for name, kind in real.kinds.items()
        if (kind == "identifier" or name == roles.person)
        and name not in (*roles.columns, *real.indexes)
    ]
    if not columns:
        return []
    compared = {names.get(name) for name in roles.columns}
    loose = _loose_text(synthetic, [own for own in synthetic.kinds if own not in compared])
    found = []
    for name in columns:
        training, own = real.frame[name][:size], synthetic.frame.get(names.get(name))
        members, others = _keys(training), _keys(real.frame[name][size:])
        if own is not None and not (is_counter(own) or is_counter(training)):
            released = loose | set(map(match_key, as_categories(own).dropna().unique()))
        elif not (released := loose) & members:
            continue
        counts = len(members), len(members & released), len(others), len(others & released)
        found.append(IdentifierCopies(name, *counts))
    return found


def _loose_text(synthetic: Dataset, columns: list[str]) -> set[str]:
    """What might be an identifier in these columns, alone or inside a sentence."""
    found: set[str] = set()
    for name in columns:
        if (values := synthetic.frame[name]).dtype == "category":
            texts = pd.Series(values.cat.categories, dtype=object)
            inside = texts[texts.str.contains(" ")].str.findall(_EMBEDDED).explode().dropna()
            found.update(match_key(text) for text in (*texts, *inside))
    # Short codes and numbers are equal by chance.
    return {key for key in found if len(key) >= _SHORTEST_EMBEDDED}


def is_counter(values: pd.Series) -> bool:
    return counts_rows(pd.unique(as_numbers(values.dropna())))


def _keys(values: pd.Series) -> set[str]:
    """The column's values, less those such as "none" that too many share to identify anyone."""
    counts = as_categories(values).value_counts()
    return set(map(match_key, counts.index[counts.between(1, max(20, len(values) / 100))]))
