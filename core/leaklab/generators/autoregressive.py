"""A masked network (MADE, Germain et al. 2015) that predicts each column from those before it.

Every column is treated as categorical. With one hidden layer the gradients are easy to write by
hand, so this uses only NumPy: it starts at once, and is deterministic. Matrices have shape (units,
table rows), so each column's softmax is over a contiguous block of matrix rows.
"""

from itertools import pairwise

import numpy as np
from pydantic import Field

from leaklab.data.schema import Column
from leaklab.generators import base
from leaklab.generators.base import HELD_OUT_LOSSES, Generator, Training
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed
from leaklab.utils.settings import Settings

BETAS = 0.9, 0.999
SAMPLING_BATCH = 2_000


class AutoregressiveSettings(Settings):
    hidden: int = Field(
        default=256,
        ge=1,
        le=8192,
        title="Hidden units",
        description="A wider network fits better, and memorises sooner.",
    )
    batch_size: base.Batch = 500
    learning_rate: base.Rate = Field(default=0.005, title="Learning rate")
    bins: int = Field(
        default=100,
        ge=2,
        le=1000,
        title="Bins",
        description="A numeric column with more distinct values than this is cut into about this "
        "many ranges.",
    )


class Levels:
    """Encodes one column as discrete levels: its categories, or numeric bins plus "missing"."""

    def __init__(self, column: Column, values: Array, bins: int) -> None:
        self.column = column
        if column.categorical:
            self.count = len(column.categories)
            return
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        first = np.ones(len(distinct), dtype=bool)  # Whether each value starts a bin.
        if len(distinct) > bins:  # A very common value, such as an income of 0, gets its own bin.
            quantile = (np.cumsum(counts) - counts) * bins // counts.sum()
            first[1:] = (np.diff(quantile) > 0) | (counts[1:] * bins >= counts.sum())
        self.low, self.high = distinct[first], distinct[np.roll(first, -1)]
        self.count = len(self.low) + column.has_missing

    def encode(self, values: Array) -> Array:
        if self.column.categorical:
            return values.astype(np.intp)
        found = np.searchsorted((self.high[:-1] + self.low[1:]) / 2, values)
        return np.where(np.isnan(values), self.count - 1, found)

    def decode(self, levels: Array, rng: np.random.Generator) -> Array:
        if self.column.categorical:
            return levels
        low, high = (np.append(ends, np.nan)[levels] for ends in (self.low, self.high))
        values = low + rng.random(len(levels)) * (high - low)
        return values.round() if self.column.integer else values

    def rank(self) -> Array:
        """Each numeric bin's position, from -2 to 2, so the network knows which bins are close.

        It is 0 for categories and for "missing".
        """
        if self.column.categorical:
            return np.zeros(self.count)
        return np.append(np.linspace(-2, 2, len(self.low)), 0)[: self.count]


class Network:
    """The masked network, with one hidden layer.

    Its inputs are each column's one-hot level, each column's rank, and a constant. A hidden unit of
    degree d sees the columns before d, and helps to predict those from d on. The first unit is a
    constant, whose outgoing weights are the biases. `inner` and `outer`, the matrices into and out
    of the hidden layer, are views of the one vector `weights`.
    """

    def __init__(self, training: Training, settings: AutoregressiveSettings, seed: int) -> None:
        columns = zip(training.schema.columns, training.members.T, strict=True)
        self.levels = [Levels(column, values, settings.bins) for column, values in columns]
        counts = [levels.count for levels in self.levels]
        self.starts = np.cumsum([0, *counts])
        self.blocks = [slice(*ends) for ends in pairwise(self.starts)]
        self.ranks = np.concatenate([levels.rank() for levels in self.levels], dtype=np.float32)
        self.members = self.encode(training.members)

        column_of_level = np.repeat(np.arange(len(counts)), counts)
        spread = 1 + np.arange(settings.hidden) * (len(counts) - 1) // settings.hidden
        self.degrees = np.append(0, spread)
        column_of_input = np.concatenate([column_of_level, np.arange(len(counts)), [0]])
        inner_mask = self.degrees[:, None] > column_of_input
        outer_mask = column_of_level[:, None] >= self.degrees
        self._shapes = inner_mask.shape, outer_mask.shape
        self.mask = np.concatenate([inner_mask.ravel(), outer_mask.ravel()], dtype=np.float32)
        self.weights = np.random.default_rng(seed).uniform(-0.1, 0.1, len(self.mask)) * self.mask
        self.weights = self.weights.astype(np.float32)
        self.inner, self.outer = self._split(self.weights)
        frequencies = np.bincount(self.members.ravel(), minlength=sum(counts))
        self.outer[:, 0] = np.log(frequencies + 0.1)

    def encode(self, rows: Array) -> Array:
        """Each cell's index in the one-hot vector of all columns, with shape (columns, rows)."""
        own = [levels.encode(values) for levels, values in zip(self.levels, rows.T, strict=True)]
        return np.array(own) + self.starts[:-1, None]

    def loss(self, rows: Array) -> float:
        """The mean negative log-likelihood of encoded rows."""
        probabilities = np.take_along_axis(self._forward(rows)[2], rows, axis=0)
        return float(-np.log(probabilities).sum(axis=0).mean())

    def gradient(self, rows: Array, shares: Array) -> Array:
        """The gradient of the loss, in which each encoded row is weighted by its share."""
        inputs, hidden, error = self._forward(rows)
        error -= inputs[: len(error)]
        error *= shares
        gradient = np.empty_like(self.weights)
        inner, outer = self._split(gradient)
        np.matmul(error, hidden.T, out=outer)
        back = self.outer.T @ error
        back *= hidden > 0
        np.matmul(back, inputs.T, out=inner)
        gradient *= self.mask
        return gradient

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        """Sample rows, column by column.

        Each hidden unit is computed once, as soon as the columns that it sees are drawn.
        """
        width = self.starts[-1]
        known = np.zeros((self.inner.shape[1], size), dtype=np.float32)
        hidden = np.ones((len(self.degrees), size), dtype=np.float32)
        known[-1], done, columns = 1, 1, []
        for i, (levels, block) in enumerate(zip(self.levels, self.blocks, strict=True)):
            ready = int(np.searchsorted(self.degrees, i, side="right"))
            hidden[done:ready] = np.maximum(self.inner[done:ready] @ known, 0)
            done = ready
            totals = _softmax(self.outer[block, :ready] @ hidden[:ready]).cumsum(axis=0)
            drawn = (totals[:-1] <= rng.random(size, dtype=np.float32) * totals[-1]).sum(axis=0)
            known[block.start + drawn, np.arange(size)] = 1
            known[width + i] = self.ranks[block][drawn]
            columns.append(levels.decode(drawn, rng))
        return np.column_stack(columns).astype(float)

    def _forward(self, rows: Array) -> tuple[Array, Array, Array]:
        """Run the network. Returns its inputs, hidden activations and each level's probability."""
        inputs = np.zeros((self.inner.shape[1], rows.shape[1]), dtype=self.weights.dtype)
        np.put_along_axis(inputs, rows, 1, axis=0)
        inputs[self.starts[-1] : -1], inputs[-1] = self.ranks[rows], 1
        hidden = self.inner @ inputs
        np.maximum(hidden, 0, out=hidden)
        hidden[0] = 1
        probabilities = self.outer @ hidden
        for block in self.blocks:
            _softmax(probabilities[block])
        return inputs, hidden, probabilities

    def _split(self, vector: Array) -> tuple[Array, Array]:
        inner, outer = np.split(vector, [np.prod(self._shapes[0])])
        return inner.reshape(self._shapes[0]), outer.reshape(self._shapes[1])


def _softmax(logits: Array) -> Array:
    """Softmax in place. Logits are clipped so that no result is denormal, which would be slow."""
    logits -= logits.max(axis=0)
    np.exp(np.maximum(logits, -30, out=logits), out=logits)
    logits /= logits.sum(axis=0)
    return logits


def train(
    training: Training,
    settings: AutoregressiveSettings,
    seed: int,
    progress: Progress,
    epochs: int,
    checkpoint: Output | None = None,
) -> Output:
    """Train with Adam until `epochs` are done, and return a checkpoint.

    Training resumes from `checkpoint`, if given. Each epoch is seeded from its own number, so
    resuming does not change the result.
    """
    network = Network(training, settings, seed)
    mean, square = moments = np.zeros((2, len(network.weights)), dtype=np.float32)
    losses = []
    if checkpoint:
        network.weights[:], moments[:] = checkpoint["weights"], checkpoint["moments"]
        losses = checkpoint["losses"].tolist()
    measured = [network.encode(rows) for rows in training.rows_for_loss()]
    first, starts = len(losses), range(0, training.size, settings.batch_size)
    for epoch in range(first, epochs):
        progress((epoch - first) / (epochs - first), f"epoch {epoch + 1}")
        rng = np.random.default_rng(derive_seed(seed, "epoch", epoch))
        order = rng.permutation(training.size) % len(training.members)
        for step, start in enumerate(starts, start=epoch * len(starts) + 1):
            # A member who is in the batch several times is computed once.
            who, times = np.unique(order[start : start + settings.batch_size], return_counts=True)
            shares = (times / times.sum()).astype(np.float32)
            gradient = network.gradient(network.members[:, who], shares)
            gradient += 1e-12 * network.mask  # Keeps Adam's moments from becoming slow denormals.
            mean += (1 - BETAS[0]) * (gradient - mean)
            square += (1 - BETAS[1]) * (gradient * gradient - square)
            rate = settings.learning_rate * (1 - BETAS[1] ** step) ** 0.5 / (1 - BETAS[0] ** step)
            network.weights -= rate * mean / (np.sqrt(square) + 1e-8)
        losses.append([network.loss(rows) for rows in measured])
    return {"weights": network.weights, "moments": moments, "losses": np.array(losses)}


def generate(
    training: Training,
    settings: AutoregressiveSettings,
    seed: int,
    progress: Progress,
    checkpoint: Output,
) -> Output:
    network = Network(training, settings, seed)
    network.weights[:] = checkpoint["weights"]
    rng = np.random.default_rng(derive_seed(seed, "sample"))
    batches = [
        network.sample(min(SAMPLING_BATCH, training.size - start), rng)
        for start in range(0, training.size, SAMPLING_BATCH)
    ]
    return {"rows": np.concatenate(batches), "losses": checkpoint["losses"]}


ENTRY = Generator(
    name="autoregressive",
    title="Autoregressive network",
    explanation="A small network that predicts each column from those before it. It fits in "
    "seconds, and from then on memorises more with every epoch.",
    phrase="a masked autoregressive network",
    colour="teal",
    generate=generate,
    train=train,
    seconds=lambda work: (
        0.05 + 3e-7 * work.rows * work.columns + base.training_seconds(work, 0.005)
    ),
    memory=lambda work: 2e7 + 1e5 * work.width,
    settings=AutoregressiveSettings,
    axes=("epochs",),
    loss_names=HELD_OUT_LOSSES,
    slow=True,
)
