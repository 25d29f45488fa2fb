"""CTGAN's model: how rows are encoded, its training step (conditional WGAN-GP) and its sampling.

An encoded row is made of scalars and segments (one-hot blocks). A categorical column is one
segment, over the categories that occur. A numeric column gets the paper's mode-specific
normalisation: its segment picks a mode of a Gaussian mixture, and its scalar is the offset within
that mode. A very common value gets an extra mode with no spread, and missing values get one whose
mean is NaN.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import digamma, softmax
from torch import Tensor

from leaklab.generators.base import BFLOAT16, Training
from leaklab.generators.common_values import common_values
from leaklab.generators.ctgan import CtganSettings
from leaklab.generators.ctgan_fast import FastCtganSettings
from leaklab.generators.ctgan_fast.network import Activation, Critic, ForwardPass, RowGenerator
from leaklab.generators.torch_fit import Trainer
from leaklab.utils.arrays import Array, Output, Progress

CONCENTRATION = 1e-3
"""The concentration of the Dirichlet process prior. A low one favours few modes."""
ITERATIONS = 100
MIN_VARIANCE = 1e-6
MAX_MODES = 10
MIN_WEIGHT = 0.005
"""A mode with a smaller weight in the mixture is dropped."""
SCALAR_DEVIATIONS = 4
"""A scalar of 1 stands for this many standard deviations above its mode's mean."""
BETAS = 0.5, 0.9
WEIGHT_DECAY = 1e-6
ROWS_AT_ONCE = 10_000


def fit_mixture(values: Array, counts: Array, clusters: Array) -> tuple[Array, Array, Array]:
    """Fit a 1-D Gaussian mixture, and return each component's mean, deviation and weight.

    `clusters` gives each value's initial component. The result is that of scikit-learn's
    `BayesianGaussianMixture` with a Dirichlet process prior (Blei and Jordan 2006). Weighting the
    distinct values by `counts` makes it far quicker.
    """
    centre = np.average(values, weights=counts)
    spread = counts @ (values - centre) ** 2 / (counts.sum() - 1)
    responsibilities = np.eye(clusters.max() + 1)[clusters]
    for _ in range(ITERATIONS + 1):
        weighted = responsibilities * counts[:, None]
        size = weighted.sum(axis=0) + 1e-14
        own_mean = values @ weighted / size
        scatter = (weighted * (values[:, None] - own_mean) ** 2).sum(axis=0) + MIN_VARIANCE * size
        # The prior counts as one more value, at the centre and with the whole column's spread.
        precision = 1 + size
        mean = (centre + size * own_mean) / precision
        variance = (spread + scatter + size / precision * (own_mean - centre) ** 2) / precision
        # Stick-breaking: each component takes its weight from what the earlier ones left.
        rest = CONCENTRATION + size.sum() - size.cumsum()
        taken, left = (digamma(part) - digamma(precision + rest) for part in (precision, rest))
        log_weight = taken + left.cumsum() - left
        log_scale = digamma(precision / 2) - np.log(variance * precision) - 1 / precision
        log_density = (log_scale - (values[:, None] - mean) ** 2 / variance) / 2
        responsibilities = softmax(log_weight + log_density, axis=1)
    share = precision / (precision + rest)
    weight = share * np.append(1, np.cumprod(1 - share)[:-1])
    return mean, np.sqrt(variance), weight / weight.sum()


def fit_modes(training: Training, seed: int) -> Array:
    """Fit the numeric columns' modes. Returns a row (column, mean, deviation, weight) for each."""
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
    """Converts table rows to and from their scalars and the index chosen in each segment.

    `categorical` lists the segments to condition on. A table with no categorical column gets a
    dummy segment of width 1 for this.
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
            scalars[:, k] = np.nan_to_num(z[np.arange(len(z)), mode] / SCALAR_DEVIATIONS)
        return scalars.clip(-0.99, 0.99), choices

    def decode(self, scalars: Array, choices: Array) -> Array:
        rows = np.empty((len(choices), len(self.training.schema.columns)))
        for i, levels in self.levels.items():
            rows[:, i] = levels[choices[:, i]]
        for k, (i, (mean, deviation, _)) in enumerate(self.modes.items()):
            mode = choices[:, i]
            values = mean[mode] + SCALAR_DEVIATIONS * deviation[mode] * scalars[:, k]
            # Keep ordinary values within the range of the ordinary values that were seen.
            seen = self.training.members[:, i]
            if len(seen := seen[~np.isin(seen, mean[deviation == 0])]):
                inside = values.clip(np.fmin.reduce(seen), np.fmax.reduce(seen))
                values = np.where(deviation[mode], inside, values)
            rows[:, i] = values.round() if self.training.schema.columns[i].integer else values
        return rows


class Conditions:
    """Samples CTGAN's conditions from uniform numbers. A condition is one category of one column.

    For each condition, `segment` gives its segment, and `position` its index in the one-hot vector
    of all segments. `positions` has those indices for each training row.
    """

    def __init__(
        self,
        positions: Array,
        segments: list[int],
        log_frequency: bool,
        tensor: Callable[[Array], Tensor],
    ) -> None:
        found = [np.unique(positions[:, i], return_counts=True) for i in segments]
        counts = [times for _, times in found]
        self.segment = tensor(np.repeat(segments, [len(c) for c in counts]))
        self.position = tensor(np.concatenate([position for position, _ in found]))
        self._counts = tensor(np.concatenate(counts))
        self._starts = self._counts.cumsum(0) - self._counts
        order = [np.argsort(positions[:, i], kind="stable") for i in segments]
        self._rows = tensor(np.concatenate(order))
        self._real_cuts = tensor(_boundaries(counts))
        weights = [np.log1p(c) for c in counts] if log_frequency else counts
        self._training_cuts = tensor(_boundaries(weights))

    def __len__(self) -> int:
        return len(self._counts)

    def for_training(self, uniform: Tensor) -> Tensor:
        """Draw conditions as training does: with `log_frequency`, rare ones are favoured."""
        return torch.searchsorted(self._training_cuts, uniform)

    def as_real(self, uniform: Tensor) -> Tensor:
        """Draw conditions at their real frequencies, so the output keeps the table's marginals."""
        return torch.searchsorted(self._real_cuts, uniform)

    def matching_rows(self, conditions: Tensor, uniform: Tensor) -> Tensor:
        """Draw the number of a training row that meets each condition."""
        counts = self._counts[conditions]
        return self._rows[self._starts[conditions] + (uniform * counts).long() % counts]


def _boundaries(weights: list[Array]) -> Array:
    """Cut points between the conditions on [0, 1], where each segment has an equal part."""
    return (np.concatenate([w / w.sum() for w in weights]) / len(weights)).cumsum()[:-1]


def train(
    training: Training,
    settings: CtganSettings,
    seed: int,
    progress: Progress,
    epochs: int,
    device: str,
    checkpoint: Output | None = None,
) -> Output:
    """Train until `epochs` are done, from the start or from `checkpoint`."""
    modes = checkpoint["modes"] if checkpoint else fit_modes(training, seed)
    model = Model(training, modes, settings, seed, device, checkpoint)
    return model.train(epochs, progress) | {"modes": modes}


def generate(
    training: Training,
    settings: FastCtganSettings,
    seed: int,
    progress: Progress,
    device: str,
    checkpoint: Output,
) -> Output:
    model = Model(training, checkpoint["modes"], settings, seed, device, checkpoint)
    if settings.average_weights:
        model.generator.weights.use(model.average)
    model.reseed("sample")
    draw, statistics_of = model.conditions.for_training, None
    if settings.real_frequencies:  # Batch norm still uses the statistics of a training batch.
        statistics_of = model.forward(draw(model.uniform(ROWS_AT_ONCE)))
        draw = model.conditions.as_real
    sizes = np.diff([*range(0, training.size, ROWS_AT_ONCE), training.size])
    rows = [model.sample(int(size), draw, statistics_of) for size in sizes]
    return {"rows": np.concatenate(rows), "losses": checkpoint["losses"]}


class Model(Trainer):
    """The generator and the critic, with the encoded training rows on their device."""

    def __init__(
        self,
        training: Training,
        modes: Array,
        settings: CtganSettings,
        seed: int,
        device: str,
        checkpoint: Output | None = None,
    ) -> None:
        super().__init__(seed, device)
        self.settings, self.coding = settings, Coding(training, modes)
        self.steps = max(1, training.size // settings.batch_size)
        scalars, choices = self.coding.encode(training.repeated(self.rng), self.rng)
        widths = np.array(self.coding.widths)
        positions = choices + np.cumsum(widths) - widths
        self.scalars, self.positions = self.tensor(scalars), self.tensor(positions)
        self.conditions = Conditions(
            positions, self.coding.categorical, settings.log_frequency, self.tensor
        )
        segments = self.tensor(np.repeat(np.eye(len(widths)), widths, axis=1))
        self.activation = Activation(scalars.shape[1], segments)
        self.hot_width, self.loss_sums = int(widths.sum()), self.tensor(np.zeros(2))

        conditions, width = len(self.conditions), scalars.shape[1] + self.hot_width
        dtype = torch.bfloat16 if device == BFLOAT16 else torch.float32
        self.generator = RowGenerator(
            conditions, settings.embedding_dim, settings.generator_dim, width, self.torch_rng, dtype
        )
        self.critic = Critic(
            width, conditions, settings.pac, settings.discriminator_dim, self.torch_rng, dtype
        )
        self.start(checkpoint, generator=self.generator.weights, critic=self.critic.weights)

    def train_epoch(self, step: Callable[[], None]) -> list[float]:
        self.loss_sums.zero_()
        for _ in range(self.steps):
            step()
        return (self.loss_sums / self.steps).tolist()

    def step(self) -> None:
        for _ in range(self.settings.discriminator_steps):
            critic_loss = self._critic_step()
        self.loss_sums += torch.stack([self._generator_step(), critic_loss])
        self.update_average()

    def forward(self, conditions: Tensor, statistics_of: ForwardPass | None = None) -> ForwardPass:
        noise = self.normal(len(conditions), self.settings.embedding_dim)
        return self.generator.forward(noise, conditions, statistics_of)

    def shuffled(self, conditions: Tensor) -> Tensor:
        """The conditions in random order, so that the gradient penalty mixes unrelated rows."""
        return conditions[self.uniform(len(conditions)).argsort(stable=True)]

    def sample(
        self, size: int, draw: Callable[[Tensor], Tensor], statistics_of: ForwardPass | None
    ) -> Array:
        """Sample in whole batches, because batch normalisation uses each batch's own statistics."""
        batch = self.settings.batch_size
        batches = (draw(self.uniform(batch)) for _ in range(0, size, batch))
        logits = torch.cat([self.forward(one, statistics_of).logits for one in batches])[:size]
        odds = self.activation.gumbel_odds(logits, self.uniform(size, self.hot_width))
        choices = torch.stack([part.argmax(1) for part in odds.split(self.coding.widths, 1)], 1)
        scalars = logits[:, : self.activation.scalars].tanh()
        return self.coding.decode(scalars.cpu().numpy(), choices.cpu().numpy())

    def _fake_batch(self) -> tuple[ForwardPass, Tensor]:
        size = self.settings.batch_size
        forward = self.forward(self.conditions.for_training(self.uniform(size)))
        return forward, self.activation.rows(forward.logits, self.uniform(size, self.hot_width))

    def _real_batch(self, conditions: Tensor) -> Tensor:
        rows = self.conditions.matching_rows(conditions, self.uniform(len(conditions)))
        hot = self.scalars.new_zeros(len(rows), self.hot_width)
        hot.scatter_(1, self.positions.index_select(0, rows), 1.0)
        return torch.cat([self.scalars.index_select(0, rows), hot], dim=1)

    def _critic_step(self) -> Tensor:
        forward, fake = self._fake_batch()
        conditions, packs = self.shuffled(forward.conditions), len(fake) // self.settings.pac
        loss = self.critic.set_gradients(
            torch.cat([self._real_batch(conditions), fake]),
            torch.cat([conditions, forward.conditions]),
            self.uniform(packs, 1),
            self.critic.dropout_masks(3 * packs, self.torch_rng),
        )
        self.critic.weights.update(self.settings.discriminator_lr, BETAS, WEIGHT_DECAY)
        return loss

    def _generator_step(self) -> Tensor:
        forward, fake = self._fake_batch()
        masks = self.critic.dropout_masks(len(fake) // self.settings.pac, self.torch_rng)
        score, gradient = self.critic.score_and_gradient(fake, forward.conditions, masks)
        segment = self.conditions.segment[forward.conditions]
        position = self.conditions.position[forward.conditions]
        loss, correction = self.activation.condition_loss(forward.logits, segment, position)
        error = self.activation.backward(fake, gradient.neg_())
        error[:, self.activation.scalars :].add_(correction)
        self.generator.set_gradients(forward, error)
        self.generator.weights.update(self.settings.generator_lr, BETAS, WEIGHT_DECAY)
        return loss - score
