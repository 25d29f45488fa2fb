"""What an audit did with each released column. A column that was not examined rules out a pass."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from leaklab.data.dataset import Dataset
from leaklab.data.matching.identifiers import IdentifierCopies
from leaklab.data.matching.recognition import is_counter
from leaklab.data.roles import Roles

Status = Literal["compared", "cleared", "unexamined", "absent"]


class ColumnStatus(NamedTuple):
    """`note` says why, and ends a sentence that starts with the column's name."""

    column: str
    status: Status
    note: str


def column_ledger(
    real: Dataset,
    synthetic: Dataset,
    names: Mapping[str, str],
    roles: Roles,
    dropped: Collection[str],
    unusable: Mapping[str, str],
    identifiers: Sequence[IdentifierCopies],
) -> list[ColumnStatus]:
    """A line for each released column, and then for each real one that was not released.

    `names` gives the release's name for each real column that it has, and `unusable` the reason
    why a column could not be compared.
    """
    real_names = {own: name for name, own in names.items()}
    leaking = {one.found_in for one in identifiers}

    def status(own: str) -> tuple[Status, str]:
        name, values = real_names.get(own), synthetic.frame[own]
        if name in roles.columns and name not in unusable:
            return "compared", "was compared with the real values and attacked"
        if own in leaking:
            return "compared", "holds values that match real identifiers"
        if values.nunique(dropna=False) < 2 and not synthetic.unread.get(own):
            return "cleared", "is the same in every row" if values.count() else "is empty"
        if values.is_unique and is_counter(values):
            return "cleared", "only numbers the rows"
        if name is None:
            return "unexamined", "is not in the training table, so there is nothing to compare"
        if name == roles.person:
            return "cleared", "groups the rows by person, and holds no real identifier"
        if name in dropped:
            return "unexamined", "was left out with --drop"
        if name in unusable:
            return "unexamined", unusable[name]
        if real.kinds[name] == "identifier":
            return "cleared", "was searched, and holds no real identifier or passage of text"
        return "unexamined", "varies, but is the same in every row of the training table"

    ledger = [ColumnStatus(own, *status(own)) for own in synthetic.kinds]
    unread = synthetic.unread_columns
    ledger += [ColumnStatus(own, "unexamined", "cannot be read as a column") for own in unread]
    absent = (name for name in real.kinds if name not in (*names, *unread))
    return ledger + [ColumnStatus(name, "absent", "is not in the release") for name in absent]
