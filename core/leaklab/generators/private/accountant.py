"""The privacy accountant: the only way in which a private generator reads the members' rows.

A query is a statistic of the rows, with its sensitivity: how far it can move when one person is
replaced by anyone else. OpenDP adds the noise, and its privacy filter refuses any query that
would exceed the budget. LeakLab states the sensitivities itself, and the tests check every one of
them on neighbouring tables.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from opendp import combinators, domains, measurements, measures, metrics, transformations
from opendp.mod import binary_search, enable_features

from leaklab.utils.arrays import Array

Statistic = Callable[[Array], Array]
"""A function of the members' rows and of what has already been released, and of nothing else."""
THRESHOLD_QUERIES = 2
"""How many calls of `frequent_values` the budget's δ allows."""
_MARGIN = 1 - 1e-9
"""The part of each query's share that is really spent.

OpenDP rounds privacy losses up, so it would refuse shares that add up to exactly 1.
"""
_FIXED_POINT = 2**20

# OpenDP asks for "honest-but-curious" wherever the caller states a sensitivity.
enable_features("contrib", "honest-but-curious")
_ROWS = domains.user_domain("one row a person", lambda rows: True), metrics.change_one_distance()
_INTEGERS = domains.vector_domain(domains.atom_domain(T="i64"))
_FLOATS = domains.vector_domain(domains.atom_domain(T=float, nan=False))
_COUNTS_BY_KEY = domains.map_domain(domains.atom_domain(T=str), domains.atom_domain(T="i64"))
_ZCDP = measures.zero_concentrated_divergence()


class Accountant:
    """Answers queries about `rows`, one for each person, within a budget of (epsilon, delta).

    With a delta of 0 the noise is Laplace. Otherwise it is Gaussian, and the budget is the largest
    rho of zero-concentrated DP that OpenDP converts to (epsilon, delta). Each query spends a
    `share` of the budget, and `left` is the share that remains.

    >>> accountant = Accountant(np.array([[0], [1], [1]]), epsilon=1000, delta=0)
    >>> accountant.histograms(lambda rows: [np.bincount(rows[:, 0])], 1, share=1.0)
    [array([1., 2.])]
    """

    def __init__(self, rows: Array, epsilon: float, delta: float) -> None:
        self.people, self.delta, self.left = len(rows), delta, 1.0
        self._budget = _largest_rho(epsilon, delta) if delta else float(epsilon)
        self._answer = _privacy_filter(self._budget, delta)(rows)

    def deviation(self, histograms: int, share: float) -> float:
        """The standard deviation of each count's noise, if `histograms` of them split `share`."""
        if self.delta:
            return float(np.sqrt(histograms / (share * self._budget)))
        return float(np.sqrt(8) * histograms / (share * self._budget))

    def histograms(
        self, counts: Callable[[Array], list[Array]], number: int, share: float
    ) -> list[Array]:
        """Noisy counts of `number` histograms, each of which counts a person at most once."""
        shapes: list[tuple[int, ...]] = []

        def flat(rows: Array) -> Array:
            tables = counts(rows)
            shapes[:] = [table.shape for table in tables]
            return np.concatenate([table.ravel() for table in tables])

        # Replacing a person lowers one count of each histogram, and raises another.
        noisy = self._add_noise(flat, np.sqrt(2 * number) if self.delta else 2 * number, share)
        parts = np.split(noisy, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def vector(self, total: Statistic, size: int, sensitivity: float, share: float) -> Array:
        """Return `total(rows)`, a vector of `size` sums, with Gaussian noise added.

        `sensitivity` is in the L2 norm. The budget's delta must be above 0.
        """
        assert self.delta
        # In fixed point the noise is exact. Rounding moves each difference by at most 1.
        distance = sensitivity * _FIXED_POINT + 2 * np.sqrt(size)
        noisy = self._add_noise(lambda rows: np.rint(total(rows) * _FIXED_POINT), distance, share)
        return noisy / _FIXED_POINT

    def best(self, scores: Statistic, sensitivity: float, share: float) -> int:
        """Privately pick the index of a high score, by the exponential mechanism."""
        space = _FLOATS, metrics.linf_distance(T=float)
        measure = _ZCDP if self.delta else measures.max_divergence()
        make = partial(measurements.make_noisy_max, *space, measure)
        distance = sensitivity * (1 + 1e-6)  # Room for the scores' rounding errors.
        measurement = make(self._scale(make, distance, share))
        return int(self._ask(lambda rows: scores(rows).astype(float), distance, measurement, share))

    def frequent_values(
        self, values: Statistic, columns: int, share: float
    ) -> list[dict[float, int]]:
        """For each of `columns` columns, the values whose noisy count passes a threshold.

        `values` gives a row for each person. The threshold is such that a value which only one of
        two neighbouring tables has passes with a probability that the budget's delta covers.
        """

        def counts(rows: Array) -> dict[str, int]:
            found = (np.unique(column + 0.0, return_counts=True) for column in values(rows).T)
            # Using count - 1 has the same sensitivity, and saves drawing noise for unique values.
            return {
                f"{i} {value}": count - 1
                for i, (distinct, times) in enumerate(found)
                for value, count in zip(
                    distinct[times > 1].tolist(), times[times > 1].tolist(), strict=True
                )
            }

        space = _COUNTS_BY_KEY, metrics.l02inf_distance(metrics.absolute_distance(T=float))
        distance = 2 * columns, float(np.sqrt(2 * columns)), 1.0
        scale = self.deviation(columns, share * _MARGIN)
        make = partial(measurements.make_gaussian_threshold, *space, scale)
        allowed = _MARGIN * self.delta / 2 / THRESHOLD_QUERIES
        bounds = 1, int(10 * scale) + 3
        if make(bounds[1]).map(distance)[1] > allowed:
            raise ValueError(f"a δ of {self.delta:g} is too small to choose domains. Raise it")
        threshold = binary_search(lambda at: make(at).map(distance)[1] <= allowed, bounds)
        passed: list[dict[float, int]] = [{} for _ in range(columns)]
        for key, count in self._ask(counts, distance, make(threshold), share).items():
            column, value = key.split()
            passed[int(column)][float(value)] = count + 1
        return passed

    def _add_noise(self, statistic: Statistic, distance: float, share: float) -> Array:
        if self.delta:
            make = partial(measurements.make_gaussian, _INTEGERS, metrics.l2_distance(T=float))
        else:
            make = partial(measurements.make_laplace, _INTEGERS, metrics.l1_distance(T=float))
        measurement = make(self._scale(make, float(distance), share))
        noisy = self._ask(
            lambda rows: statistic(rows).astype(np.int64), float(distance), measurement, share
        )
        return np.array(noisy, dtype=float)

    def _scale(self, make: Callable[[float], Any], distance: float, share: float) -> float:
        """The noise scale at which a query spends `share` of the budget.

        Epsilon is inversely proportional to the scale, and rho to its square.
        """
        excess = make(distance).map(distance) / (share * self._budget * _MARGIN)
        return float(distance * excess ** (0.5 if self.delta else 1))

    def _ask(
        self, statistic: Callable[[Array], Any], distance: Any, noise: Any, share: float
    ) -> Any:
        def stability(replaced: int) -> Any:
            assert replaced == 1
            return distance

        space = noise.input_domain, noise.input_metric
        query = (
            transformations.make_user_transformation(*_ROWS, *space, statistic, stability) >> noise
        )
        self.left -= share
        return self._answer(
            combinators.make_approximate(query) if query.output_measure == _ZCDP else query
        )


def _privacy_filter(budget: float, delta: float) -> Any:
    """Build the OpenDP filter that refuses any query beyond the budget.

    It gets half of delta, for threshold queries. The other half is for converting rho to epsilon.
    """
    measure = measures.approximate(_ZCDP) if delta else measures.max_divergence()
    odometer = combinators.make_fully_adaptive_composition(*_ROWS, measure)
    return combinators.make_privacy_filter(odometer, 1, (budget, delta / 2) if delta else budget)


@cache
def _largest_rho(epsilon: float, delta: float) -> float:
    def allowed(step: int) -> bool:
        curve = combinators.make_zCDP_to_approxDP(_privacy_filter(2 ** (step / 1024), delta))
        return bool(combinators.make_fix_delta(curve, delta).map(1)[0] <= epsilon)

    highest = int(1024 * np.log2(epsilon)) + 1
    return float(2 ** (binary_search(allowed, (highest - 24 * 1024, highest)) / 1024))
