"""Fresh adversaries: trained from scratch against a frozen mechanism, scored on held-out rows.

The co-trained adversary is no measure of leakage, because the mechanism learned to fool that
one network. Fresh adversaries know the mechanism and the labelled training images, and no more.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Generator, Tensor, nn

from leaklab.adversarial.networks import Shift, mlp, pick
from leaklab.adversarial.trainer import Batch, LogLoss, Weighted, class_log_loss, train
from leaklab.utils.arrays import Output

CLASSES = 10
BATCH = 128


@dataclass(frozen=True)
class Releases:
    """Releases with known secrets to learn from, and held-out releases to guess."""

    known: Tensor
    secrets: Tensor
    held_out: Tensor

    def through(self, view: Callable[[Tensor], Tensor]) -> "Releases":
        with torch.no_grad():
            known, held_out = (
                torch.cat([view(chunk) for chunk in rows.split(2000)])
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
        return self.through(lambda rows: (rows - centre) @ basis)


def fit(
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

    def draw() -> Batch:
        rows = pick(len(releases.known), batch, rng)
        seen, secret = noise(releases.known[rows]), releases.secrets[rows]
        return Batch(seen, secret, lambda: log_loss(network(seen), secret).mean())

    train(network, draw, [], Weighted(1), steps=steps, rate=rate)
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
    network = nn.Sequential(
        Shift(-releases.known.mean(dim=0)), small_network(releases.known.shape[1], rng)
    )
    output = fit(network, releases, rng, steps=steps, rate=0.01, batch=2 * BATCH, noise=noise)
    return output.argmax(dim=1)


def likelihood_guesses(releases: Releases, deviation: float) -> Tensor:
    """Guess secrets by Bayes' rule, taking a held-out row to be a known row plus Gaussian noise."""
    members = nn.functional.one_hot(releases.secrets, CLASSES).float()
    votes = []
    for rows in releases.held_out.split(500):
        closeness = -torch.cdist(rows, releases.known).square() / (2 * deviation**2)
        votes.append((closeness.softmax(dim=1) @ members).argmax(dim=1))
    return torch.cat(votes)


def neighbour_guesses(releases: Releases, neighbours: int = 25) -> Tensor:
    """Guess each held-out secret by majority vote among the nearest known releases."""
    known = releases.known[:16_000]
    votes = []
    for rows in releases.held_out.split(500):
        nearest = torch.cdist(rows, known).topk(min(neighbours, len(known)), largest=False).indices
        votes.append(releases.secrets[nearest].mode(dim=1).values)
    return torch.cat(votes)


def accuracy(guesses: Tensor, truth: Tensor) -> float:
    return (guesses == truth).double().mean().item()


def evaluate(guesses: dict[str, Tensor], truth: Tensor) -> tuple[Output, Tensor]:
    """Return (every adversary's accuracy and the best one's confusion matrix, its guesses)."""
    scores = [accuracy(guess, truth) for guess in guesses.values()]
    best = list(guesses.values())[int(np.argmax(scores))]
    counts = torch.bincount(truth * CLASSES + best, minlength=CLASSES**2)
    return {
        "adversaries": np.array(list(guesses)),
        "leakages": np.array(scores),
        "confusion": counts.reshape(CLASSES, CLASSES).numpy(),
    }, best
