"""Training, checkpoints and sampling.

Each epoch is seeded from its own number and a checkpoint holds everything else, so a fit gives
the same result however often it is paused.
"""

import copy

import numpy as np
import torch
from torch import Tensor

from leaklab.base.arrays import Array, Output, Progress
from leaklab.base.seeds import derive_seed
from leaklab.generators.base import Training
from leaklab.generators.ctgan import CtganSettings
from leaklab.generators.ctgan_fast import FastCtganSettings
from leaklab.generators.ctgan_fast.coding import Coding, fit_modes
from leaklab.generators.ctgan_fast.conditions import Conditions
from leaklab.generators.ctgan_fast.critic import Critic
from leaklab.generators.ctgan_fast.network import (
    TEMPERATURE,
    RowGenerator,
    SegmentSoftmax,
    gumbel_like,
)

AVERAGING = 0.999
SAMPLING_BATCH = 10_000


def train(
    training: Training,
    settings: CtganSettings,
    seed: int,
    progress: Progress,
    epochs: int,
    checkpoint: Output | None = None,
) -> Output:
    """Train until `epochs` are done, from the start or from `checkpoint`."""
    model = Model(training, settings, seed, checkpoint)
    start = len(model.losses)
    for epoch in range(start, epochs):
        progress((epoch - start) / (epochs - start), f"epoch {epoch + 1}")
        model.train_epoch()
    return model.checkpoint()


def generate(
    training: Training,
    settings: FastCtganSettings,
    seed: int,
    progress: Progress,
    checkpoint: Output,
) -> Output:
    model = Model(training, settings, seed, checkpoint)
    return {"rows": model.sample(settings), "losses": checkpoint["losses"]}


class Model:
    def __init__(
        self, training: Training, settings: CtganSettings, seed: int, checkpoint: Output | None
    ) -> None:
        self.settings, self.seed, self.size = settings, seed, training.size
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.steps = max(1, training.size // settings.batch_size)
        self.noise = torch.Generator(self.device)
        self.modes = checkpoint["modes"] if checkpoint else fit_modes(training, seed)
        self.losses: list[list[float]] = checkpoint["losses"].tolist() if checkpoint else []
        self._prepare_rows(training)

        conditions, width = len(self.conditions), self.numeric + len(self.segment)
        self.generator = RowGenerator(
            conditions, settings.embedding_dim, settings.generator_dim, width, self.noise
        )
        self.critic = Critic(
            width, conditions, settings.pac, settings.discriminator_dim, self.noise
        )
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.generator_adam = _adam(self.generator, settings.generator_lr)
        self.critic_adam = _adam(self.critic, settings.discriminator_lr)
        if checkpoint:
            with torch.no_grad():
                for name, tensor in self._state().items():
                    tensor.copy_(torch.from_numpy(checkpoint[name]))

    def _prepare_rows(self, training: Training) -> None:
        self.coding = Coding(training, self.modes)
        self._reseed("rows")
        scalars, choices = self.coding.encode(training.repeated(self.rng), self.rng)
        self.conditions = Conditions(choices, list(self.coding.levels), self.settings.log_frequency)
        widths = np.array(self.coding.widths)
        starts = (np.cumsum(widths) - widths).astype(np.int32)
        segment = np.repeat(np.arange(len(widths)), widths)
        self.numeric = scalars.shape[1]
        self.scalars = self._tensor(scalars)
        self.hot = self._tensor(choices + starts + self.numeric)
        self.segment = self._tensor(segment)
        # For each condition: the logit that should win, and a mask that hides other columns.
        self.wanted = self._tensor(starts[self.conditions.column] + self.conditions.position)
        inside = self.conditions.column[:, None] == segment
        self.hidden = self._tensor(np.where(inside, 0, -np.inf).astype(np.float32))

    def train_epoch(self) -> None:
        self._reseed("epoch", len(self.losses))
        shape = (self.steps, self.settings.discriminator_steps + 1, self.settings.batch_size)
        drawn = self.conditions.for_training(self.rng, shape)
        real = self._tensor(self.conditions.matching_rows(self.rng, drawn[:, :-1]))
        total = torch.zeros(2, device=self.device)
        for step, conditions in enumerate(self._tensor(drawn)):
            for batch, rows in zip(conditions[:-1], real[step], strict=True):
                critic_loss = self._critic_step(batch, rows)
            total += torch.stack([self._generator_step(conditions[-1]), critic_loss])
            self._update_average(len(self.losses) * self.steps + step)
        self.losses.append((total / self.steps).tolist())

    @torch.no_grad()
    def _critic_step(self, conditions: Tensor, rows: Tensor) -> Tensor:
        fake = self._activate(self._logits(self.generator, conditions))
        real = torch.zeros_like(fake).scatter_(1, self.hot.index_select(0, rows).long(), 1.0)
        real[:, : self.numeric] = self.scalars.index_select(0, rows)
        packs = len(rows) // self.settings.pac
        mix = torch.rand(packs, 1, generator=self.noise, device=self.device)
        masks = self.critic.dropout_masks(3 * packs, self.rng)
        loss = self.critic.set_gradients(real, fake, conditions, mix, masks)
        self.critic_adam.step()
        return loss

    def _generator_step(self, conditions: Tensor) -> Tensor:
        logits = self._logits(self.generator, conditions)
        fake = self._activate(logits)
        masks = self.critic.dropout_masks(len(fake) // self.settings.pac, self.rng)
        score, slope = self.critic.score_and_slope(fake.detach(), conditions, masks)
        disobedience = torch.nn.functional.cross_entropy(
            logits[1] + self.hidden.index_select(0, conditions), self.wanted[conditions]
        )
        self.generator_adam.zero_grad()
        torch.autograd.backward([disobedience, fake], [torch.ones_like(score), slope.neg_()])
        self.generator_adam.step()
        return disobedience.detach() - score

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        share = 1 - min(AVERAGING, (1 + step) / (10 + step))
        pairs = zip(self.average.parameters(), self.generator.parameters(), strict=True)
        for mean, weight in pairs:
            mean.lerp_(weight, share)

    def _logits(self, network: RowGenerator, conditions: Tensor) -> tuple[Tensor, ...]:
        """The raw scalars, and the segments' logits."""
        shape = (len(conditions), self.settings.embedding_dim)
        noise = torch.randn(shape, generator=self.noise, device=self.device)
        return network(noise, conditions).split([self.numeric, len(self.segment)], dim=1)

    def _activate(self, logits: tuple[Tensor, ...]) -> Tensor:
        noisy = gumbel_like(logits[1], self.rng).add_(logits[1]).div_(TEMPERATURE)
        soft = SegmentSoftmax.apply(noisy, self.segment, len(self.coding.widths))
        return torch.cat([logits[0].tanh(), soft], dim=1)

    @torch.no_grad()
    def sample(self, settings: FastCtganSettings) -> Array:
        self._reseed("sample")
        network = self.average if settings.average_weights else self.generator
        draw = (
            self.conditions.as_real if settings.real_frequencies else self.conditions.for_training
        )
        # One large batch like those of training sets the batch normalisation's statistics.
        self._logits(network, self._tensor(self.conditions.for_training(self.rng, SAMPLING_BATCH)))
        network.eval()
        batches = []
        for start in range(0, self.size, SAMPLING_BATCH):
            conditions = draw(self.rng, min(SAMPLING_BATCH, self.size - start))
            scalars, logits = self._logits(network, self._tensor(conditions))
            segments = (logits + gumbel_like(logits, self.rng)).split(self.coding.widths, dim=1)
            choices = torch.stack([segment.argmax(dim=1) for segment in segments], dim=1)
            batches.append(self.coding.decode(scalars.tanh().cpu().numpy(), choices.cpu().numpy()))
        return np.concatenate(batches)

    def checkpoint(self) -> Output:
        state = {name: tensor.detach().cpu().numpy() for name, tensor in self._state().items()}
        return {**state, "modes": self.modes, "losses": np.array(self.losses)}

    def _state(self) -> dict[str, Tensor]:
        moments = {**self.generator_adam.state, **self.critic_adam.state}
        networks = {"generator": self.generator, "critic": self.critic, "average": self.average}
        state: dict[str, Tensor] = {}
        for prefix, network in networks.items():
            for name, weight in network.named_parameters(prefix):
                state[name] = weight
                state |= {f"{name}.{k}": moment for k, moment in moments.get(weight, {}).items()}
        return state

    def _reseed(self, *stage: str | int) -> None:
        seed = derive_seed(self.seed, *stage)
        self.noise.manual_seed(seed)
        self.rng = np.random.default_rng(seed)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _adam(network: torch.nn.Module, rate: float) -> torch.optim.Adam:
    """Fused Adam, with its moments allocated at once so that a checkpoint can fill them."""
    adam = torch.optim.Adam(network.parameters(), rate, (0.5, 0.9), weight_decay=1e-6, fused=True)
    for weight in network.parameters():
        moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        adam.state[weight] = {"step": weight.new_zeros(()), **moments}
    return adam
