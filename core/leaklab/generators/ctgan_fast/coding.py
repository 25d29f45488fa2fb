"""CTGAN's inputs: mode-specific normalisation, one-hot segments and conditional vectors.

A categorical column is one segment, over the categories that occur. A numeric column gets the
paper's mode-specific normalisation: its segment picks a mode of a Gaussian mixture, and its scalar
is the place within that mode. A very common value is one more mode, with no spread, and so are
missing values, whose mean is NaN.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import digamma, softmax
from torch import Tensor

from leaklab.generators.base import Training
from leaklab.generators.common_values import common_values
from leaklab.utils.arrays import Array

CONCENTRATION = 1e-3
ITERATIONS = 100
MIN_VARIANCE = 1e-6
MAX_MODES = 10
MIN_WEIGHT = 0.005
SPREAD = 4
"""Standard deviations from a mode's mean to a scalar of 1."""


def fit_mixture(values: Array, counts: Array, clusters: Array) -> tuple[Array, Array, Array]:
    """Each component's mean, deviation and weight, starting from each value's cluster.

    The result is that of scikit-learn's `BayesianGaussianMixture` with a Dirichlet process prior
    (Blei and Jordan 2006). Weighting the distinct values by `counts` makes it far quicker.
    """
    centre = np.average(values, weights=counts)
    spread = counts @ (values - centre) ** 2 / (counts.sum() - 1)
    shares = np.eye(clusters.max() + 1)[clusters]
    for _ in range(ITERATIONS + 1):
        held = shares * counts[:, None]
        size = held.sum(axis=0) + 1e-14
        own_mean = values @ held / size
        scatter = (held * (values[:, None] - own_mean) ** 2).sum(axis=0) + MIN_VARIANCE * size
        # The prior counts as one more value, at the centre and with the whole column's spread.
        belief = 1 + size
        mean = (centre + size * own_mean) / belief
        variance = (spread + scatter + size / belief * (own_mean - centre) ** 2) / belief
        # Each component breaks off its weight from what the earlier ones left.
        rest = CONCENTRATION + size.sum() - size.cumsum()
        taken, left = (digamma(part) - digamma(belief + rest) for part in (belief, rest))
        log_weight = taken + left.cumsum() - left
        log_scale = digamma(belief / 2) - np.log(variance * belief) - 1 / belief
        shares = softmax(log_weight + (log_scale - (values[:, None] - mean) ** 2 / variance) / 2, 1)
    share = belief / (belief + rest)
    weight = share * np.append(1, np.cumprod(1 - share)[:-1])
    return mean, np.sqrt(variance), weight / weight.sum()


def fit_modes(training: Training, seed: int) -> Array:
    """A line of (column, mean, deviation, weight) for each mode of each numeric column."""
    from sklearn.cluster import KMeans

    modes = []
    for i, column in enumerate(training.schema.columns):
        if column.categorical:
            continue
        missing, common = np.isnan(training.members[:, i]), common_values(training.members[:, i])
        ordinary = training.members[~missing & ~np.isin(training.members[:, i], common), i]
        values, counts = np.unique(ordinary, return_counts=True)
        if len(values) > 1:
            centre, scale = values.mean(), ordinary.std()
            standard = (values - centre) / scale
            start = KMeans(min(MAX_MODES, len(values)), random_state=seed)
            clusters = start.fit_predict(standard[:, None], sample_weight=counts)
            found = zip(*fit_mixture(standard, counts * training.repeats, clusters), strict=True)
            modes += [
                (i, centre + scale * mean, scale * deviation, weight)
                for mean, deviation, weight in found
                if weight > MIN_WEIGHT
            ]
        else:
            common = np.append(common, values)
        modes += [(i, value, 0.0, 1.0) for value in common]
        if missing.any():
            modes.append((i, np.nan, 1.0, 1.0))
    return np.array(modes, dtype=float).reshape(-1, 4)


class Coding:
    """Translates between coded table rows and (scalars, a choice in each segment).

    `categorical` lists the segments to condition on. Where no column has categories, that is one
    more segment with a single choice.
    """

    def __init__(self, training: Training, modes: Array) -> None:
        self.training = training
        columns = training.schema.columns
        self.modes = {
            i: modes[modes[:, 0] == i, 1:].T for i, c in enumerate(columns) if not c.categorical
        }
        self.levels = {
            i: np.unique(training.members[:, i]) for i, c in enumerate(columns) if c.categorical
        }
        self.categorical = list(self.levels) or [len(columns)]
        self.widths = [
            len(self.levels[i]) if i in self.levels else self.modes[i].shape[1]
            for i in range(len(columns))
        ]
        if not self.levels:
            self.widths.append(1)

    def encode(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        scalars = np.zeros((len(rows), len(self.modes)), dtype=np.float32)
        choices = np.zeros((len(rows), len(self.widths)), dtype=np.int32)
        for i, levels in self.levels.items():
            choices[:, i] = np.searchsorted(levels, rows[:, i])
        for k, (i, (mean, deviation, weight)) in enumerate(self.modes.items()):
            spread = np.where(deviation, deviation, np.nan)
            z = (rows[:, [i]] - mean) / spread
            log_density = np.nan_to_num(np.log(weight / spread) - z**2 / 2, nan=-np.inf)
            log_density[(rows[:, [i]] == mean) & (deviation == 0)] = np.inf
            log_density[np.isnan(rows[:, [i]]) & np.isnan(mean)] = 0
            mode = (log_density + rng.gumbel(size=z.shape)).argmax(axis=1)
            choices[:, i] = mode
            scalars[:, k] = np.nan_to_num(z[np.arange(len(z)), mode] / SPREAD).clip(-0.99, 0.99)
        return scalars, choices

    def decode(self, scalars: Array, choices: Array) -> Array:
        rows = np.empty((len(choices), len(self.training.schema.columns)))
        for i, levels in self.levels.items():
            rows[:, i] = levels[choices[:, i]]
        for k, (i, (mean, deviation, _)) in enumerate(self.modes.items()):
            values = mean[choices[:, i]] + SPREAD * deviation[choices[:, i]] * scalars[:, k]
            seen = self.training.members[:, i]
            if len(seen := seen[~np.isin(seen, mean[deviation == 0])]):
                inside = values.clip(np.fmin.reduce(seen), np.fmax.reduce(seen))
                values = np.where(deviation[choices[:, i]], inside, values)
            rows[:, i] = values.round() if self.training.schema.columns[i].integer else values
        return rows


class Conditions:
    """CTGAN's conditions: every category of every categorical segment, drawn from uniform numbers.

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
