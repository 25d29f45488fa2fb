"""Training by sampling: draw a category to condition on, and a real row that has it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from leaklab.base.arrays import Array


class Conditions:
    """Numbers every category of every categorical segment. Draws follow from uniform numbers.

    For each condition, `segment` is its segment and `place` its place among those of all segments.
    """

    def __init__(
        self,
        places: Array,
        segments: list[int],
        log_frequency: bool,
        tensor: Callable[[Array], Tensor],
    ) -> None:
        found = [np.unique(places[:, i], return_counts=True) for i in segments]
        counts = [times for _, times in found]
        self.segment = tensor(np.repeat(segments, [len(c) for c in counts]))
        self.place = tensor(np.concatenate([place for place, _ in found]))
        self._counts = tensor(np.concatenate(counts))
        self._starts = self._counts.cumsum(0) - self._counts
        order = [np.argsort(places[:, i], kind="stable") for i in segments]
        self._rows = tensor(np.concatenate(order))
        self._natural = tensor(_boundaries(counts))
        self._trained = tensor(_boundaries([np.log1p(c) if log_frequency else c for c in counts]))

    def __len__(self) -> int:
        return len(self._counts)

    def for_training(self, uniform: Tensor) -> Tensor:
        return torch.searchsorted(self._trained, uniform)

    def as_real(self, uniform: Tensor) -> Tensor:
        """Conditions at their real frequencies, so that the output keeps the table's marginals."""
        return torch.searchsorted(self._natural, uniform)

    def matching_rows(self, conditions: Tensor, uniform: Tensor) -> Tensor:
        counts = self._counts[conditions]
        return self._rows[self._starts[conditions] + (uniform * counts).long() % counts]


def _boundaries(weights: list[Array]) -> Array:
    """Between the conditions, on a line from 0 to 1 of which each segment has an equal part."""
    return (np.concatenate([w / w.sum() for w in weights]) / len(weights)).cumsum()[:-1]
