"""The least leakage, in nats, that any mechanism can reach at a given distortion.

The formulas are from Tripathy, Wang and Ishwar, Privacy-Preserving Adversarial Networks. U is the
useful data, and S is the secret.
"""

import math

import numpy as np

from leaklab.utils.arrays import Array


def gaussian_optimum(distortion: float, correlation: float, sees: str) -> float:
    """The least leakage for correlated unit Gaussians U and S, with squared error as distortion."""
    shared = correlation**2
    if sees == "useful":
        return max(0.0, -math.log(1 - shared + shared * distortion) / 2)
    if distortion >= shared:
        return 0.0
    left = math.sqrt(shared * (1 - distortion)) - math.sqrt((1 - shared) * distortion)
    return -math.log(1 - left**2) / 2


def pair_optimum(distortion: float, symbols: int, mismatch: float, sees: str) -> float:
    """The least leakage of the secret, if the useful symbol is wrong with chance `distortion`."""
    independent = 1 - 1 / symbols
    slope = 1 - mismatch / independent if sees == "useful" else 1
    wrong = mismatch + distortion * slope
    if wrong >= independent:
        return 0.0
    return mutual_information(pair_distribution(symbols, wrong))


def pair_distribution(symbols: int, mismatch: float) -> Array:
    """The joint distribution of uniform symbols U and S that differ with probability `mismatch`."""
    same = np.eye(symbols, dtype=bool)
    return np.where(same, 1 - mismatch, mismatch / (symbols - 1)) / symbols


def mutual_information(joint: Array) -> float:
    """The mutual information, in nats, between the row and the column of a joint distribution."""
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    possible = joint > 0
    return max(0.0, float(joint[possible] @ np.log(joint[possible] / apart[possible])))
