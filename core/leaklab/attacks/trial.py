"""What an attack is tried on: one fold's members and non-members, and how they are split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaklab.base.arrays import Array, Output
from leaklab.base.seeds import derive_seed
from leaklab.data.folds import Fold, stratified_parts
from leaklab.runs.tasks import digest
from leaklab.scoring.measures import NO_BOOTSTRAP, Bootstrap


@dataclass(frozen=True, eq=False)
class Trial:
    """Membership is scored for candidates: people, each once. Members come first.

    whole: count the whole training part as members.
    forest: the loss attack learns a forest in place of a threshold.
    """

    fold: Fold
    seed: int
    whole: bool = False
    forest: bool = False
    bootstrap: Bootstrap = NO_BOOTSTRAP

    @property
    def fingerprint(self) -> str:
        return digest([self.fold, self.seed, self.whole, self.forest, self.bootstrap])

    @property
    def members(self) -> Array:
        return self.fold.training if self.whole else self.fold.members

    @cached_property
    def rows(self) -> Array:
        return np.concatenate([self.members, self.fold.test])

    @cached_property
    def _candidates(self) -> tuple[Array, Array]:
        table = self.fold.table
        outside = np.arange(len(self.rows)) >= len(self.members)
        who = table.person_of_row[self.rows] + outside * table.headcount
        return np.unique(who, return_index=True, return_inverse=True)[1:]

    @property
    def first_rows(self) -> Array:
        """A row of the table for each candidate."""
        return self.rows[self._candidates[0]]

    @property
    def is_member(self) -> Array:
        return (self._candidates[0] < len(self.members)).astype(np.int8)

    def per_candidate(self, values: Array) -> Array:
        """The mean, for each candidate, of a value for each of `rows`."""
        candidate = self._candidates[1]
        return np.bincount(candidate, values) / np.bincount(candidate)

    def confidence(self, probability: Array) -> Array:
        """The probability given to the true label of each of `rows`, by one model or several."""
        chosen = probability[..., self.rows]
        return np.where(self.fold.table.labels[self.rows] == 1, chosen, 1 - chosen).round(12)

    def reference_confidence(self, references: Sequence[Output]) -> Array:
        """`confidence`, with a line for each reference model."""
        return np.vstack([self.confidence(output["probability"]) for output in references])

    def splits(self, strata: Array, people: Array | None = None) -> Array:
        """The five attack splits, which are the same for every generator."""
        return stratified_parts(strata, derive_seed(self.seed, "splits"), people)
