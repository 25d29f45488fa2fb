"""A variational Gaussian mixture of one column, fitted on its distinct values and their counts.

It is scikit-learn's `BayesianGaussianMixture` of the repeated values, with a Dirichlet process
prior, in a small part of the time. The updates are those of Blei and Jordan (2006).
"""

import numpy as np
from scipy.special import digamma, softmax

from leaklab.base.arrays import Array

CONCENTRATION = 1e-3
ITERATIONS = 100
LEAST_VARIANCE = 1e-6


def fit_mixture(values: Array, counts: Array, clusters: Array) -> tuple[Array, Array, Array]:
    """Each component's mean, deviation and weight, starting from each value's cluster."""
    centre = np.average(values, weights=counts)
    spread = counts @ (values - centre) ** 2 / (counts.sum() - 1)
    shares = np.eye(clusters.max() + 1)[clusters]
    for _ in range(ITERATIONS + 1):
        held = shares * counts[:, None]
        size = held.sum(axis=0) + 1e-14
        own_mean = values @ held / size
        scatter = (held * (values[:, None] - own_mean) ** 2).sum(axis=0) + LEAST_VARIANCE * size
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
