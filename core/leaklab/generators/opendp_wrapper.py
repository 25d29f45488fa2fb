"""The one place that asks OpenDP for a contingency table. All after its release is post-processing.

OpenDP chooses the marginals, adds the noise and keeps the accounts. The model that it fits to the
noisy counts between those steps is ours, through its `estimator`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import opendp.prelude as dp
import polars as pl
from opendp.extras.mbi import make_contingency_table
from opendp.extras.polars import Bound

from leaklab.generators.base import Training
from leaklab.generators.graphical_model import estimate
from leaklab.generators.private import REPLACE_ONE, Cells
from leaklab.utils.arrays import Output, Progress

SINGLE_COLUMNS_SHARE = 0.25
"""Of the budget."""
SCALES_PER_DOUBLING = 256

dp.enable_features("contrib")


def synthesise(
    algorithm: Callable[..., Any],
    training: Training,
    bins: int,
    seed: int,
    progress: Progress,
    epsilon: float,
    delta: float,
) -> Output:
    cells, rng = Cells(training.schema, bins), np.random.default_rng(seed)
    members = cells.of_members(training)
    varying = np.flatnonzero(np.array(cells.sizes) > 1)
    sizes = [cells.sizes[i] for i in varying]
    estimator = partial(estimate, total=len(members), progress=progress)
    chosen = algorithm(estimator=estimator, oneway_split=SINGLE_COLUMNS_SHARE)
    frame = pl.LazyFrame(dict(zip(_names(sizes), members.T[varying].astype(np.int64), strict=True)))
    with _mended():
        model = measurement(chosen, sizes, epsilon, delta)(frame).model
    drawn = np.zeros((len(members) * training.repeats, len(cells.sizes)), dtype=int)
    columns = model.potentials.sample(len(drawn), rng)
    drawn[:, varying] = np.column_stack([columns[name] for name in _names(sizes)])
    return {"rows": cells.values(drawn, rng)}


def measurement(algorithm: Any, sizes: Sequence[int], epsilon: float, delta: float) -> Any:
    """Under zero-concentrated DP, with the largest rho that OpenDP converts to (epsilon, delta)."""
    names = _names(sizes)
    return make_contingency_table(
        dp.lazyframe_domain([dp.series_domain(name, dp.atom_domain(T="i64")) for name in names]),
        dp.frame_distance(dp.symmetric_distance()),
        dp.zero_concentrated_divergence(),
        d_in=[Bound(per_group=REPLACE_ONE)],
        d_out=largest_rho(epsilon, delta),
        # OpenDP adds a last key for all other values, which here is the column's last cell.
        keys={name: list(range(size - 1)) for name, size in zip(names, sizes, strict=True)},
        algorithm=algorithm,
    )[0]


def largest_rho(epsilon: float, delta: float) -> float:
    space = dp.atom_domain(T=float, nan=False), dp.absolute_distance(T=float)

    def converted(scale: float) -> Any:
        gaussian = dp.m.make_gaussian(*space, scale)
        return dp.c.make_fix_delta(dp.c.make_zCDP_to_approxDP(gaussian), delta)

    scale = dp.binary_search(lambda s: converted(s).map(1.0)[0] <= epsilon, bounds=(0.01, 1e5))
    return float(dp.m.make_gaussian(*space, scale).map(1.0))


@contextmanager
def _mended() -> Iterator[None]:
    """Two repairs to OpenDP 0.16. Neither can spend more, and its accounts still check that."""
    with (
        patch("opendp.mod.binary_search_param", _least_scale),
        patch("opendp.extras.mbi._table.binary_search_param", _least_scale),
        # MST's equal parts of a budget can add up to more by rounding, which it then refuses.
        patch("opendp.extras.mbi._mst.prior", lambda part: part * (1 - 1e-9)),
    ):
        yield


def _least_scale(
    make: Callable[[float], Any], d_in: Any, d_out: float, *_: Any, **__: Any
) -> float:
    """The least noise on a fine grid that passes OpenDP's own check of the budget.

    OpenDP's search has no bounds and goes to the last bit, which takes 630 tries in place of 16.
    """

    def scale(step: int) -> float:
        return float(2 ** (step / SCALES_PER_DOUBLING))

    bounds = -12 * SCALES_PER_DOUBLING, 52 * SCALES_PER_DOUBLING
    return scale(dp.binary_search(lambda step: make(scale(step)).check(d_in, d_out), bounds))


def _names(sizes: Sequence[int]) -> list[str]:
    return [f"c{i:05d}" for i in range(len(sizes))]
