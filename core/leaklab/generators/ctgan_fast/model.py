"""CTGAN's training step (WGAN-GP with conditions), and its sampling."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from leaklab.generators.base import Training
from leaklab.generators.ctgan import CtganSettings
from leaklab.generators.ctgan_fast import FastCtganSettings
from leaklab.generators.ctgan_fast.coding import Coding, Conditions, fit_modes
from leaklab.generators.ctgan_fast.network import Activation, Critic, Pass, RowGenerator
from leaklab.generators.neural import BFLOAT16
from leaklab.generators.torch_fit import Fit
from leaklab.utils.arrays import Array, Output, Progress

BETAS = 0.5, 0.9
DECAY = 1e-6
ROWS_AT_ONCE = 10_000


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
    draw, like = model.conditions.for_training, None
    if settings.real_frequencies:  # The layers must still be normalised as they were in training.
        draw, like = model.conditions.as_real, model.forward(draw(model.uniform(ROWS_AT_ONCE)))
    sizes = np.diff([*range(0, training.size, ROWS_AT_ONCE), training.size])
    rows = [model.sample(int(size), draw, like) for size in sizes]
    return {"rows": np.concatenate(rows), "losses": checkpoint["losses"]}


class Model(Fit):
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
        places = choices + np.cumsum(widths) - widths
        self.scalars, self.places = self.tensor(scalars), self.tensor(places)
        self.conditions = Conditions(
            places, self.coding.categorical, settings.log_frequency, self.tensor
        )
        segments = self.tensor(np.repeat(np.eye(len(widths)), widths, axis=1))
        self.activation = Activation(scalars.shape[1], segments)
        self.hot_width, self.totals = int(widths.sum()), self.tensor(np.zeros(2))

        conditions, width = len(self.conditions), scalars.shape[1] + self.hot_width
        dtype = torch.bfloat16 if device == BFLOAT16 else torch.float32
        self.generator = RowGenerator(
            conditions, settings.embedding_dim, settings.generator_dim, width, self.noise, dtype
        )
        self.critic = Critic(
            width, conditions, settings.pac, settings.discriminator_dim, self.noise, dtype
        )
        self.start(checkpoint, generator=self.generator.weights, critic=self.critic.weights)

    def train_epoch(self, step: Callable[[], None]) -> list[float]:
        self.totals.zero_()
        for _ in range(self.steps):
            step()
        return (self.totals / self.steps).tolist()

    def step(self) -> None:
        for _ in range(self.settings.discriminator_steps):
            critic_loss = self._critic_step()
        self.totals += torch.stack([self._generator_step(), critic_loss])
        self.update_average()

    def forward(self, conditions: Tensor, like: Pass | None = None) -> Pass:
        noise = self.normal(len(conditions), self.settings.embedding_dim)
        return self.generator.forward(noise, conditions, like)

    def shuffled(self, conditions: Tensor) -> Tensor:
        """The real rows' conditions. So the penalty is taken between unrelated rows."""
        return conditions[self.uniform(len(conditions)).argsort(stable=True)]

    def sample(self, size: int, draw: Callable[[Tensor], Tensor], like: Pass | None) -> Array:
        """In whole batches, because each is normalised by its own statistics."""
        batch = self.settings.batch_size
        passes = (self.forward(draw(self.uniform(batch)), like) for _ in range(0, size, batch))
        logits = torch.cat([one.logits for one in passes])[:size]
        gumbel_odds = self.activation.gumbel_odds(logits, self.uniform(size, self.hot_width))
        choices = torch.stack(
            [part.argmax(1) for part in gumbel_odds.split(self.coding.widths, 1)], 1
        )
        scalars = logits[:, : self.activation.scalars].tanh()
        return self.coding.decode(scalars.cpu().numpy(), choices.cpu().numpy())

    def _fake_batch(self) -> tuple[Pass, Tensor]:
        size = self.settings.batch_size
        done = self.forward(self.conditions.for_training(self.uniform(size)))
        return done, self.activation.rows(done.logits, self.uniform(size, self.hot_width))

    def _real_batch(self, conditions: Tensor) -> Tensor:
        rows = self.conditions.matching_rows(conditions, self.uniform(len(conditions)))
        hot = self.scalars.new_zeros(len(rows), self.hot_width)
        hot.scatter_(1, self.places.index_select(0, rows), 1.0)
        return torch.cat([self.scalars.index_select(0, rows), hot], dim=1)

    def _critic_step(self) -> Tensor:
        done, fake = self._fake_batch()
        conditions, packs = self.shuffled(done.conditions), len(fake) // self.settings.pac
        loss = self.critic.set_gradients(
            torch.cat([self._real_batch(conditions), fake]),
            torch.cat([conditions, done.conditions]),
            self.uniform(packs, 1),
            self.critic.dropout_masks(3 * packs, self.noise),
        )
        self.critic.weights.update(self.settings.discriminator_lr, BETAS, DECAY)
        return loss

    def _generator_step(self) -> Tensor:
        done, fake = self._fake_batch()
        masks = self.critic.dropout_masks(len(fake) // self.settings.pac, self.noise)
        score, slope = self.critic.score_and_slope(fake, done.conditions, masks)
        wanted = self.conditions.segment[done.conditions], self.conditions.place[done.conditions]
        condition_loss, correction = self.activation.condition_loss(done.logits, *wanted)
        error = self.activation.error(fake, slope.neg_())
        error[:, self.activation.scalars :].add_(correction)
        self.generator.set_gradients(done, error)
        self.generator.weights.update(self.settings.generator_lr, BETAS, DECAY)
        return condition_loss - score
