"""The adversarial training loop, in which a mechanism and its adversaries take steps in turn.

An adversary minimises its cross-entropy on the secret. The mechanism minimises
`weight * distortion - cross-entropy` (Tripathy, Wang and Ishwar, Privacy-Preserving Adversarial
Networks), or pushes the adversary's output towards the uniform distribution (Marchioro).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from leaklab.utils.arrays import Progress

LogLoss = Callable[[Tensor, Tensor], Tensor]
"""Gives each row's negative log-likelihood, from an adversary's output and the secret."""


@dataclass(frozen=True)
class Batch:
    """The mechanism's output (`signal`) on one batch, with each row's `secret`.

    distortion: computes the batch's distortion. It is lazy, as an adversary's step does not use it.
    mass: each row's probability, when the batch lists every outcome instead of sampling some.
    """

    signal: Tensor
    secret: Tensor
    distortion: Callable[[], Tensor]
    mass: Tensor | None = None

    def mean(self, values: Tensor) -> Tensor:
        return values.mean() if self.mass is None else values @ self.mass


def class_log_loss(logits: Tensor, secret: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, secret, reduction="none")


class Adversary:
    """A network that learns the secret from `view(signal)`, `steps` times a round."""

    def __init__(
        self,
        network: nn.Module,
        *,
        rate: float,
        steps: int = 1,
        view: Callable[[Tensor], Tensor] = lambda signal: signal,
        log_loss: LogLoss = class_log_loss,
    ) -> None:
        self.network, self.steps, self.view, self.log_loss = network, steps, view, log_loss
        self.optimiser = _adam(network.parameters(), rate)
        self.recent_loss = 0.0

    def learn(self, draw: Callable[[], Batch]) -> None:
        for _ in range(self.steps):
            with torch.no_grad():
                batch = draw()
                seen = self.view(batch.signal)
            loss = batch.mean(self.log_loss(self.network(seen), batch.secret))
            _descend(self.optimiser, loss)
        self.recent_loss += 0.05 * (loss.item() - self.recent_loss)

    def privacy_loss(self, batch: Batch, loss: str) -> Tensor:
        """The privacy term of the mechanism's loss: high where this adversary does well."""
        output = self.network(self.view(batch.signal))
        if loss == "equalise":
            return -batch.mean(output.log_softmax(dim=1).mean(dim=1))
        return -batch.mean(self.log_loss(output, batch.secret))


@dataclass
class Weighted:
    """An objective in which each unit of distortion costs `weight` nats of leakage."""

    weight: float

    def charge(self, distortion: Tensor) -> Tensor:
        return self.weight * distortion


@dataclass
class Budget:
    """A quadratic penalty on exceeding `limit`, with a weight that adapts until the limit holds.

    This is the augmented Lagrangian method: a fixed penalty would always settle above the limit.
    `scale` is the distortion of releasing nothing, which makes the constants fit any source.
    """

    limit: float
    scale: float
    weight: float = 0.0

    def charge(self, distortion: Tensor) -> Tensor:
        slope = 10 * (distortion.item() - self.limit) / self.scale**2
        price = max(0.0, self.weight + slope)
        # Early on the limit is far away. Uncapped, the weight would wind up and overshoot.
        self.weight = max(0.0, self.weight + 0.03 * min(slope, 1 / self.scale))
        return price * distortion


def objective(weight: float | None, budget: float | None, scale: float) -> Weighted | Budget:
    return Weighted(weight or 0.0) if budget is None else Budget(budget, scale)


def train(
    mechanism: nn.Module,
    draw: Callable[[], Batch],
    adversaries: Sequence[Adversary],
    goal: Weighted | Budget,
    *,
    steps: int,
    rate: float,
    loss: str = "cross-entropy",
    privacy: float = 1.0,
    progress: Progress | None = None,
) -> None:
    """Train `mechanism` in place, each step against the adversary that is doing best.

    The learning rate falls to zero over the second half, so that the game settles and does not
    end on a swing that happens to fool the adversary.
    """
    optimiser = _adam(mechanism.parameters(), rate)
    for step in range(steps):
        if progress and step % 20 == 0:
            progress(step / steps, f"step {step:,} of {steps:,}")
        for adversary in adversaries:
            adversary.learn(draw)
        batch = draw()
        total = goal.charge(batch.distortion())
        if adversaries and privacy:
            leader = min(adversaries, key=lambda adversary: adversary.recent_loss)
            total = total + privacy * leader.privacy_loss(batch, loss)
        if not math.isfinite(total.item()):
            raise FloatingPointError("Training diverged. Try a less extreme weight or budget.")
        optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - step / steps))
        _descend(optimiser, total)


def part(progress: Progress, start: float, end: float) -> Progress:
    """A progress callback for the stretch of a task from the fraction `start` to `end`."""
    return lambda done, words: progress(start + done * (end - start), words)


def _adam(parameters: Iterable[nn.Parameter], rate: float) -> torch.optim.Adam:
    # Use low momentum, because each network's objective shifts as its opponent learns.
    return torch.optim.Adam(parameters, rate, betas=(0.5, 0.99), fused=True)


def _descend(optimiser: torch.optim.Adam, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
