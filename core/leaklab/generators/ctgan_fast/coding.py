"""Rows as the networks see them: a scalar for each numeric column, then one-hot segments.

A categorical column is one segment, over the categories that occur. A numeric column gets the
paper's mode-specific normalisation: its segment picks a mode of a Gaussian mixture, and its scalar
is the place within that mode. Missing values are one more mode, whose mean is NaN.
"""

import numpy as np

from leaklab.base.arrays import Array
from leaklab.generators.base import Training
from leaklab.generators.ctgan_fast.mixture import fit_mixture

MOST_MODES = 10
LEAST_WEIGHT = 0.005
SPREAD = 4  # Standard deviations from a mode's mean to a scalar of 1.


def fit_modes(training: Training, seed: int) -> Array:
    """A line of (column, mean, deviation, weight) for each mode of each numeric column."""
    from sklearn.cluster import KMeans

    modes = []
    for i, column in enumerate(training.schema.columns):
        if column.categorical:
            continue
        missing = np.isnan(training.members[:, i])
        values, counts = np.unique(training.members[~missing, i], return_counts=True)
        if len(values) > 1:
            centre, scale = values.mean(), training.members[~missing, i].std()
            standard = (values - centre) / scale
            start = KMeans(min(MOST_MODES, len(values)), random_state=seed)
            clusters = start.fit_predict(standard[:, None], sample_weight=counts)
            found = zip(*fit_mixture(standard, counts * training.repeats, clusters), strict=True)
            modes += [
                (i, centre + scale * mean, scale * deviation, weight)
                for mean, deviation, weight in found
                if weight > LEAST_WEIGHT
            ]
        elif len(values):
            modes.append((i, values[0], 1e-6, 1.0))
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
            z = (rows[:, [i]] - mean) / deviation
            log_density = np.nan_to_num(np.log(weight / deviation) - z**2 / 2, nan=-np.inf)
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
            values = values.clip(np.fmin.reduce(seen), np.fmax.reduce(seen))
            rows[:, i] = values.round() if self.training.schema.columns[i].integer else values
        return rows
