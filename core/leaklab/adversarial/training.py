"""Training a mechanism against its adversaries, and then fresh adversaries that measure it.

An adversary minimises its cross-entropy on the secret. The mechanism minimises
`weight * distortion - cross-entropy` (Tripathy, Wang and Ishwar, Privacy-Preserving Adversarial
Networks), or pushes the adversary's output towards the uniform distribution (Marchioro).

The co-trained adversary is no measure of leakage, because the mechanism learned to fool that
one network. Fresh adversaries know the mechanism and the labelled training images, and no more.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Generator, Tensor, nn

from leaklab.utils.arrays import Progress

LogLoss = Callable[[Tensor, Tensor], Tensor]
"""Gives each row's negative log-likelihood, from an adversary's output and the secret."""
CLASSES = 10
BATCH = 128
NEIGHBOURS = 25


def seeded(seed: int) -> Generator:
    return Generator().manual_seed(seed)


def random_rows(rows: int, count: int, rng: Generator) -> Tensor:
    """Draw `count` row numbers below `rows`, with replacement."""
    return torch.randint(rows, (count,), generator=rng)


def dense(inputs: int, outputs: int, rng: Generator) -> nn.Linear:
    """An `nn.Linear` that is initialised from `rng`, and not from torch's global generator."""
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
    for values in layer.parameters():
        nn.init.uniform_(values, -(inputs**-0.5), inputs**-0.5, generator=rng)
    return layer


def mlp(
    *widths: int, rng: Generator, activation: Callable[[], nn.Module] = nn.ReLU
) -> nn.Sequential:
    """Dense layers of the given widths, with no activation after the last."""
    layers = [part for pair in pairwise(widths) for part in (dense(*pair, rng), activation())]
    return nn.Sequential(*layers[:-1])


class Shift(nn.Module):
    """Adds a constant: to centre an input, or to start an output at the mean image."""

    def __init__(self, by: Tensor) -> None:
        super().__init__()
        self.by = by

    def forward(self, values: Tensor) -> Tensor:
        return values + self.by


@dataclass(frozen=True)
class Batch:
    """The mechanism's output (`signal`) on one batch, with each row's `secret`.

    distortion: computes the batch's distortion. It is lazy, as an adversary's step does not use it.
    probabilities: of each row, when the batch lists every outcome instead of sampling some.
    """

    signal: Tensor
    secret: Tensor
    distortion: Callable[[], Tensor]
    probabilities: Tensor | None = None

    def mean(self, values: Tensor) -> Tensor:
        return values.mean() if self.probabilities is None else values @ self.probabilities


def class_log_loss(logits: Tensor, secret: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, secret, reduction="none")


class Adversary:
    """A network that learns the secret from `view(signal)`, with `steps` steps in each round."""

    def __init__(
        self,
        network: nn.Module,
        *,
        rate: float,
        steps: int,
        view: Callable[[Tensor], Tensor] = lambda signal: signal,
        log_loss: LogLoss = class_log_loss,
    ) -> None:
        self.network, self.steps, self.view, self.log_loss = network, steps, view, log_loss
        self.optimiser = _adam(network, rate)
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
class DistortionPenalty:
    """The distortion term of the mechanism's loss: each unit costs `weight` nats of leakage.

    With a `budget`, the weight adapts until the distortion stays within it. This is the augmented
    Lagrangian method: a fixed quadratic penalty would always settle above the budget. `scale` is
    the distortion of releasing nothing, which makes the constants fit any source.
    """

    weight: float
    budget: float | None = None
    scale: float = 1.0

    def __call__(self, distortion: Tensor) -> Tensor:
        if self.budget is None:
            return self.weight * distortion
        excess = 10 * (distortion.item() - self.budget) / self.scale**2
        multiplier = max(0.0, self.weight + excess)
        # Early on the budget is far away. Uncapped, the weight would wind up and overshoot.
        self.weight = max(0.0, self.weight + 0.03 * min(excess, 1 / self.scale))
        return multiplier * distortion


def play_round(
    draw: Callable[[], Batch],
    adversaries: Sequence[Adversary],
    penalty: DistortionPenalty,
    loss: str = "cross-entropy",
    privacy_weight: float = 1.0,
) -> Tensor:
    """Train the adversaries for a round, and return the mechanism's loss against the best one."""
    for adversary in adversaries:
        adversary.learn(draw)
    batch = draw()
    total = penalty(batch.distortion())
    if not privacy_weight:
        return total
    best = min(adversaries, key=lambda adversary: adversary.recent_loss)
    return total + privacy_weight * best.privacy_loss(batch, loss)


def train(
    model: nn.Module,
    next_loss: Callable[[], Tensor],
    steps: int,
    rate: float,
    progress: Progress | None = None,
) -> None:
    """Train `model` in place with Adam. For a mechanism, `next_loss` calls `play_round`.

    The learning rate falls to zero over the second half, so that the game settles and does not
    end on a swing that happens to fool the adversary.
    """
    optimiser = _adam(model, rate)
    for step in range(steps):
        if progress and step % 20 == 0:
            progress(step / steps, f"step {step:,} of {steps:,}")
        loss = next_loss()
        if not math.isfinite(loss.item()):
            raise FloatingPointError("Training diverged. Try a less extreme weight or budget.")
        optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - step / steps))
        _descend(optimiser, loss)


def up_to(share: float, progress: Progress) -> Progress:
    """A progress callback for the first `share` of a task."""
    return lambda done, text: progress(share * done, text)


def _adam(model: nn.Module, rate: float) -> torch.optim.Adam:
    # Use low momentum, because each network's objective shifts as its opponent learns.
    return torch.optim.Adam(model.parameters(), rate, betas=(0.5, 0.99), fused=True)


def _descend(optimiser: torch.optim.Adam, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


@dataclass(frozen=True)
class Releases:
    """A mechanism's outputs: `known` ones with their `secrets`, and `held_out` ones to guess."""

    known: Tensor
    secrets: Tensor
    held_out: Tensor

    def map(self, function: Callable[[Tensor], Tensor]) -> "Releases":
        """Apply `function` to the known rows and then to the held-out ones, in batches."""
        with torch.no_grad():
            known, held_out = (
                torch.cat([function(batch) for batch in rows.split(2000)])
                for rows in (self.known, self.held_out)
            )
        return Releases(known, self.secrets, held_out)

    def components(self, count: int, *, whiten: bool) -> "Releases":
        """Project onto the top `count` principal components. `whiten` gives each unit variance."""
        sample = self.known[:8000].double()
        variances, axes = torch.linalg.eigh(sample.T.cov())
        variances, axes = variances[-count:].clamp(min=0), axes[:, -count:]
        if whiten:
            axes = axes / (variances + 1e-9 * variances[-1] + 1e-20).sqrt()
        centre, basis = sample.mean(dim=0).float(), axes.float()
        return self.map(lambda rows: (rows - centre) @ basis)


def fit_predict(
    network: nn.Module,
    releases: Releases,
    rng: Generator,
    *,
    steps: int,
    rate: float,
    log_loss: LogLoss = class_log_loss,
    batch: int = BATCH,
    noise: Callable[[Tensor], Tensor] = lambda rows: rows,
) -> Tensor:
    """Train `network` on the known releases, and return its output on the held-out ones.

    `noise` is applied afresh to each training batch, to simulate a noisy channel on clean rows.
    """

    def next_loss() -> Tensor:
        rows = random_rows(len(releases.known), batch, rng)
        return log_loss(network(noise(releases.known[rows])), releases.secrets[rows]).mean()

    train(network, next_loss, steps, rate)
    with torch.no_grad():
        return network(releases.held_out)


def small_network(inputs: int, rng: Generator) -> nn.Module:
    return mlp(inputs, 128, 128, CLASSES, rng=rng)


def network_guesses(
    releases: Releases,
    rng: Generator,
    steps: int,
    noise: Callable[[Tensor], Tensor] = lambda rows: rows,
) -> Tensor:
    """Guess the held-out secrets with a small network, trained for three times `steps`."""
    centre = Shift(-releases.known.mean(dim=0))
    network = nn.Sequential(centre, small_network(releases.known.shape[1], rng))
    return fit_predict(
        network, releases, rng, steps=3 * steps, rate=0.01, batch=2 * BATCH, noise=noise
    ).argmax(dim=1)


def likelihood_guesses(releases: Releases, deviation: float) -> Tensor:
    """Guess secrets by Bayes' rule, taking a held-out row to be a known row plus Gaussian noise."""
    classes = nn.functional.one_hot(releases.secrets, CLASSES).float()
    guesses = []
    for rows in releases.held_out.split(500):
        log_likelihoods = -torch.cdist(rows, releases.known).square() / (2 * deviation**2)
        guesses.append((log_likelihoods.softmax(dim=1) @ classes).argmax(dim=1))
    return torch.cat(guesses)


def neighbour_guesses(releases: Releases) -> Tensor:
    """Guess each held-out secret by majority vote among the nearest known releases."""
    known = releases.known[:16_000]
    guesses = []
    for rows in releases.held_out.split(500):
        nearest = torch.cdist(rows, known).topk(min(NEIGHBOURS, len(known)), largest=False).indices
        guesses.append(releases.secrets[nearest].mode(dim=1).values)
    return torch.cat(guesses)
