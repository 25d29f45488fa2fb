"""Running one generator on a small table, as a study's steps do."""

import numpy as np

from leaklab.data.folds import Fold, outer_folds
from leaklab.generators import GENERATORS
from leaklab.study import steps
from tests.tables import coded, quiet

PRIVATE = [name for name, generator in GENERATORS.items() if generator.private]


def everyone(table):
    """A fold in which everyone is a member."""
    rows = np.arange(len(table.values))
    return Fold(table, rows, rows[:10], table.headcount)


def synthetic_frame(name, frame, **given):
    """A generator's output on all of a frame. `given` holds the table's roles and `make`'s."""
    roles = {key: given.pop(key) for key in ("label", "positive", "domains") if key in given}
    table = coded(frame, **roles)
    return table.schema.decode(make(name, everyone(table), **given)["rows"])


def fold_of(frame, n, **roles):
    return outer_folds(coded(frame, **roles), n, 0)[0]


def _arguments(name, fold, repeats, seed, settings):
    generator = GENERATORS[name]
    return {
        "fold": fold,
        "repeats": repeats,
        "generator": generator,
        "settings": generator.settings(**settings),
        "seed": seed,
        "progress": quiet,
        **({"device": "cpu"} if generator.device else {}),
    }


def fit(name, fold, epochs, *, repeats=2, seed=0, checkpoint=None, **settings):
    arguments = _arguments(name, fold, repeats, seed, settings)
    return steps.train(**arguments, epochs=epochs, checkpoint=checkpoint)


def make(name, fold, *, repeats=2, seed=0, epochs=2, epsilon=1.0, checkpoint=None, **settings):
    """The generator's output, with `rows` in full."""
    generator = GENERATORS[name]
    axes = {axis: {"epochs": epochs, "epsilon": epsilon}[axis] for axis in generator.axes}
    if generator.train:
        checkpoint = checkpoint or fit(name, fold, epochs, repeats=repeats, seed=seed, **settings)
        axes = {"checkpoint": checkpoint}
    made = steps.generate(**_arguments(name, fold, repeats, seed, settings), **axes)
    return made | {"rows": np.repeat(made["rows"], made["counts"], axis=0).astype(float)}
