"""Fresh adversaries: trained from scratch against a frozen mechanism, scored on held-out rows.

The co-trained adversary is no measure of leakage, because the mechanism learned to fool that
one network. Fresh adversaries know the mechanism and the labelled training images, and no more.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from leaklab.adversarial.trainer import LogLoss, Shift, class_log_loss, mlp, random_rows, train

CLASSES = 10
BATCH = 128
NEIGHBOURS = 25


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
