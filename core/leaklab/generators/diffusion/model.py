"""Gaussian diffusion for numbers and multinomial diffusion for categories, with one denoiser.

The noise follows the cosine schedule: time is an angle from 0 to π/2, and a share cos² of the
signal is left. A class label is never noised, so it conditions the model. TabDDPM samples in a
thousand steps, and three changes make twenty enough: numbers are predicted as a velocity (Salimans
and Ho 2022), categories are trained by cross-entropy, and the likelihood of each noisy category
given its true value is added to the logits in closed form.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from leaklab.generators.base import Training
from leaklab.generators.common_values import common_values
from leaklab.generators.diffusion import DenoiserSettings, DiffusionSettings
from leaklab.generators.torch_fit import Trainer, Weights
from leaklab.utils.arrays import Array, Output, Progress

END_TIME = math.pi / 2
TIME_FEATURES = 8
"""The number of cosine features in the time embedding."""
MAX_LOGIT = 30.0
SAMPLING_BATCH = {"cpu": 1_000, "cuda": 50_000, "mps": 10_000}

Rows = tuple[Tensor, ...]
"""The three arrays from `Coding.encode`, as tensors on the device."""


class Coding:
    """Translates between table rows and the model's variables: quantiles and categories.

    The categorical variables are a "missing" flag for each numeric column that needs one, and then
    the categorical columns, so a class label is the last. `sizes` counts the values of each.
    """

    def __init__(self, training: Training) -> None:
        self.columns = columns = training.schema.columns
        self.sorted = {
            i: np.sort(values[~np.isnan(values)])
            for i, values in enumerate(training.members.T)
            if not columns[i].categorical
        }
        self.common = {i: common_values(known) for i, known in self.sorted.items()}
        self.flagged = [i for i in self.sorted if columns[i].has_missing]
        self.categorical = [i for i, column in enumerate(columns) if column.categorical]
        sizes = [2] * len(self.flagged) + [len(columns[i].categories) for i in self.categorical]
        self.sizes = np.array(sizes, dtype=int)

    def encode(self, rows: Array) -> tuple[Array, Array, Array]:
        """Return each numeric cell's lowest and highest quantile, and the categorical variables.

        Tied values share a range of quantiles, and a missing value gets the whole range, 0 to 1.
        """
        low, high = np.zeros((2, len(rows), len(self.sorted)))
        for k, (i, known) in enumerate(self.sorted.items()):
            missing, count = np.isnan(rows[:, i]), max(1, len(known))
            low[:, k] = np.where(missing, 0, np.searchsorted(known, rows[:, i]) / count)
            high[:, k] = np.where(missing, 1, np.searchsorted(known, rows[:, i], "right") / count)
        categories = np.column_stack([np.isnan(rows[:, self.flagged]), rows[:, self.categorical]])
        return low, high, categories.astype(int)

    def decode(self, quantiles: Array, categories: Array) -> Array:
        rows = np.full((len(quantiles), len(self.columns)), np.nan)
        rows[:, self.categorical] = categories[:, len(self.flagged) :]
        for k, (i, known) in enumerate(self.sorted.items()):
            if len(known):
                positions = (np.arange(len(known)) + 0.5) / len(known)
                values = np.interp(quantiles[:, k], positions, known)
                nearest = known[(quantiles[:, k] * len(known)).astype(int).clip(max=len(known) - 1)]
                values = np.where(np.isin(nearest, self.common[i]), nearest, values)
                rows[:, i] = values.round() if self.columns[i].integer else values
        missing = categories[:, : len(self.flagged)] == 1
        rows[:, self.flagged] = np.where(missing, np.nan, rows[:, self.flagged])
        return rows


def train(
    training: Training,
    settings: DenoiserSettings,
    seed: int,
    progress: Progress,
    epochs: int,
    device: str,
    checkpoint: Output | None = None,
) -> Output:
    return Model(training, settings, seed, device, checkpoint).train(epochs, progress)


def generate(
    training: Training,
    settings: DiffusionSettings,
    seed: int,
    progress: Progress,
    device: str,
    checkpoint: Output,
) -> Output:
    model = Model(training, settings, seed, device, checkpoint)
    model.reseed("sample")
    size, batches = SAMPLING_BATCH[model.device.type], []
    for start in range(0, training.size, size):
        progress(start / training.size, "sampling")
        batches.append(model.sample(min(size, training.size - start), settings.steps))
    return {"rows": np.concatenate(batches), "losses": checkpoint["losses"]}


class Model(Trainer):
    """The denoiser, a dense network, with its loss and its sampler.

    The categorical variables are one-hot, side by side in a vector of length `width`, from the
    positions `starts`. `variable_of` is a 0/1 matrix that says whose each position is. `noised` is
    1 for each variable but a class label.
    """

    def __init__(
        self,
        training: Training,
        settings: DenoiserSettings,
        seed: int,
        device: str,
        checkpoint: Output | None,
    ) -> None:
        super().__init__(seed, device)
        self.settings, self.size, self.coding = settings, training.size, Coding(training)
        self.members, *self.rows_for_loss = (
            tuple(map(self.tensor, self.coding.encode(rows)))
            for rows in (training.members, *training.rows_for_loss())
        )
        sizes = self.coding.sizes
        self.numeric_count, self.width = len(self.coding.sorted), int(sizes.sum())
        self.sizes, self.starts = self.tensor(sizes), self.tensor(np.cumsum(sizes) - sizes)
        self.variable_of = self.tensor(np.repeat(np.eye(len(sizes)), sizes, axis=0))
        noised = np.ones(len(sizes))
        noised[len(sizes) - training.schema.columns[-1].categorical :] = 0
        self.noised = self.tensor(noised)
        self.frequencies = self.tensor(np.arange(1.0, TIME_FEATURES + 1) * 2)
        self.batch = self.tensor(np.zeros(min(settings.batch_size, self.size), dtype=int))

        row = self.numeric_count + self.width
        layers = pairwise([row + TIME_FEATURES, *settings.layers, row])
        shapes = [shape for a, b in layers for shape in ((a, b, a), (1, b, a))]
        self.weights = Weights(shapes, self.torch_rng)
        self.start(checkpoint, denoiser=self.weights)

    def train_epoch(self, step: Callable[[], None]) -> list[float]:
        order = self.rng.permutation(self.size) % len(self.members[0])
        shape = math.ceil(self.size / len(self.batch)), len(self.batch)
        for batch in self.tensor(np.resize(order, shape)):  # Wraps round to fill the last batch.
            self.batch.copy_(batch)
            step()
        losses = []
        for rows in self.rows_for_loss:  # The same noise each time, so that the curves are smooth.
            self.reseed("measure")
            losses.append(self.loss(self.weights.split(self.average), rows).item())
        return losses

    def step(self) -> None:
        rows = tuple(part.index_select(0, self.batch) for part in self.members)
        matrices = [matrix.detach().requires_grad_() for matrix in self.weights.matrices]
        found = torch.autograd.grad(self.loss(matrices, rows), matrices)
        torch.cat([gradient.reshape(-1) for gradient in found], out=self.weights.gradient)
        self.weights.update(self.settings.learning_rate, (0.9, 0.99))
        self.update_average()

    def loss(self, matrices: list[Tensor], rows: Rows) -> Tensor:
        """The loss at a random time for each row, summed over columns and averaged over rows."""
        low, high, categories = rows
        quantiles = low.lerp(high, self.uniform(*low.shape)).clamp_(1e-5, 1 - 1e-5)
        numbers, noise = torch.erfinv(2 * quantiles - 1) * math.sqrt(2), self.normal(*low.shape)
        angle = self.uniform(len(low), 1).clamp_(min=1e-3) * END_TIME
        cos, sin = angle.cos(), angle.sin()
        replaced = self.uniform(*categories.shape) < sin**2 * self.noised
        noisy = torch.where(replaced, self._uniform_categories(len(low)), categories)
        velocity, odds = self._denoise(matrices, cos * numbers + sin * noise, noisy, angle)
        probabilities = odds.gather(1, categories + self.starts) / (odds @ self.variable_of)
        squares = (velocity - (cos * noise - sin * numbers)).square().sum()
        return (squares - (probabilities.log() * self.noised).sum()) / len(low)

    def sample(self, size: int, steps: int) -> Array:
        matrices, known = self.weights.split(self.average), self.members[2]
        labels = known[self.tensor(self.rng.integers(len(known), size=size))]
        categories = torch.where(self.noised > 0, self._uniform_categories(size), labels)
        numbers = self.normal(size, self.numeric_count)
        for now, then in pairwise(np.linspace(END_TIME, 0, steps + 1).tolist()):
            angle = numbers.new_full((size, 1), now)
            velocity, odds = self._denoise(matrices, numbers, categories, angle)
            numbers = numbers - (now - then) * velocity
            earlier = self._earlier_categories(categories, self._draw(odds), now, then)
            categories = torch.where(self.noised > 0, earlier, categories)
        quantiles = (1 + torch.erf(numbers / math.sqrt(2))) / 2
        return self.coding.decode(quantiles.cpu().numpy(), categories.cpu().numpy())

    def _denoise(
        self, matrices: list[Tensor], numbers: Tensor, categories: Tensor, angle: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Predict the numbers' velocity, and each category's odds of being the true one."""
        positions = categories + self.starts
        hot = numbers.new_zeros(len(numbers), self.width).scatter_(1, positions, 1.0)
        value = torch.cat([numbers, hot, (angle * self.frequencies).cos()], dim=1)
        for weight, bias in zip(matrices[:-2:2], matrices[1:-2:2], strict=True):
            value = torch.addmm(bias, value, weight).relu_()
        velocity, logits = torch.addmm(matrices[-1], value, matrices[-2]).split(
            [self.numeric_count, self.width], dim=1
        )
        likelihood = 1 + self.sizes * (angle.cos() / angle.sin()).square()
        odds = logits.clamp(-MAX_LOGIT, MAX_LOGIT).exp()
        return velocity, odds * torch.ones_like(hot).scatter_(1, positions, likelihood)

    def _earlier_categories(self, noisy: Tensor, true: Tensor, now: float, then: float) -> Tensor:
        """Sample the categories at the earlier time `then`, from their posterior given `true`.

        Each stays as it is, reverts to `true`, or is drawn uniformly.
        """
        left = math.cos(then) ** 2  # The paper's cumulative alpha at `then`.
        kept = math.cos(now) ** 2 / left  # Its alpha, for the step from `then` to `now`.
        stay = kept * (left * self.sizes * (noisy == true) + (1 - left))
        drawn = self.uniform(*noisy.shape) * (stay + 1 - kept) - stay
        changed = torch.where(
            drawn <= (1 - kept) * left, true, self._uniform_categories(len(noisy))
        )
        return torch.where(drawn < 0, noisy, changed)

    def _draw(self, odds: Tensor) -> Tensor:
        """Draw a category for each column, with probabilities in proportion to `odds`.

        One cumulative sum serves all columns: column k's probabilities span k to k + 1.
        """
        totals = (odds / (odds @ self.variable_of @ self.variable_of.T)).cumsum(dim=1)
        columns = torch.arange(len(self.sizes), device=self.device)
        found = torch.searchsorted(totals, self.uniform(len(odds), len(columns)) + columns)
        return (found - self.starts).clamp_(min=0).minimum(self.sizes - 1)

    def _uniform_categories(self, rows: int) -> Tensor:
        return (self.uniform(rows, len(self.sizes)) * self.sizes).long().minimum(self.sizes - 1)
