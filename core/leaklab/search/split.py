"""Dividing a table's people once: members, a search holdout and a confirming holdout."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leaklab.data.coding import code_dataset
from leaklab.data.dataset import Dataset
from leaklab.data.spec import NONE
from leaklab.search.settings import Search
from leaklab.utils.arrays import Array
from leaklab.utils.errors import InputError, raise_if_errors
from leaklab.utils.seeds import derive_seed

PARTS = {"member": "members", "search": "search holdout", "confirm": "confirming holdout"}
"""Each part's name in `split.csv`, and its name in a sentence."""
HOLDOUT_SHARE = 0.25
MAX_HOLDOUT = 5_000
"""With this many people in each holdout an audit is sharp, so the rest go to the generator."""
_COPIES_CAUGHT = 40
"""About how many planted copies an audit needs before it catches them nine times in ten."""


@dataclass(frozen=True, eq=False)
class Split:
    """`parts` names the part of each row of `source`, and `people` counts those in each part."""

    source: Dataset
    parts: Array
    people: dict[str, int]

    def table(self, part: str) -> Dataset:
        """The rows of one part, as if they were a file of their own."""
        rows, title = self.source.only(self.parts == part), f"{PARTS[part]} of {self.source.title}"
        return replace(rows, file={"name": title, "sha256": rows.checksum()})


def split_people(source: Dataset, search: Search) -> Split:
    """Divide the people at random. Raises an `InputError` if no audit of so few could pass."""
    no_roles = {"label": NONE, "sensitive": NONE, "positive": (), "protected": ()}
    table = code_dataset(source, search.replace(**no_roles, label_kind=None)).table
    if table.headcount < (needed := min_people(search)):
        raise InputError(
            f"This table has {table.headcount:,} people, which is too few to show that a release "
            f"is safe: with these tolerances it takes about {needed:,}. Bring more people, or "
            "accept a weaker check with --max-auc and --max-detection-limit."
        )
    raise_if_errors(table.voiding)  # Such as repeated people, with whom no audit can pass.
    held = min(int(table.headcount * HOLDOUT_SHARE), MAX_HOLDOUT)
    people = dict(zip(PARTS, (table.headcount - 2 * held, held, held), strict=True))
    rng = np.random.default_rng(derive_seed(search.seed, "search split"))
    parts = rng.permutation(np.repeat(list(people), list(people.values())))
    return Split(source, parts[table.person_of_row], people)


def min_people(search: Search) -> int:
    """The fewest people with whom a table that leaks nothing can be expected to pass.

    The upper bound of the AUC must fit within its tolerance. With nothing to find, the AUC's
    variance is (1 / members + 1 / non-members) / 12, and half of a holdout is scored.
    """
    members, room = 1 - 2 * HOLDOUT_SHARE, search.audit("", with_room=True).max_auc - 0.5
    for_auc = (1 / members + 2 / HOLDOUT_SHARE) / 12 * (1.645 / max(room, 1e-4)) ** 2
    for_copies = _COPIES_CAUGHT / search.max_detection_limit / members
    return 100 * math.ceil(round(max(for_auc, for_copies)) / 100)
