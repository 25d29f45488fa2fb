"""Train and measure a PPAN mechanism for two correlated unit Gaussians, with squared error."""

import math

import numpy as np
import torch
from sklearn.feature_selection import mutual_info_regression
from torch import Generator, Tensor

from leaklab.adversarial import fresh_adversaries
from leaklab.adversarial.networks import mlp, seeded
from leaklab.adversarial.trainer import Adversary, Batch, objective, part, train
from leaklab.utils.arrays import Output, Progress

_BATCH, _ROWS, _WIDTH = 512, 50_000, 16


def learn_gaussian(
    *,
    correlation: float,
    sees: str,
    weight: float | None,
    budget: float | None,
    steps: int,
    adversary_steps: int,
    fresh_steps: int,
    seed: int,
    progress: Progress,
) -> Output:
    rng = seeded(seed)
    mechanism = mlp(3 if sees == "both" else 2, _WIDTH, 1, rng=rng)

    def draw(rows: int = _BATCH) -> Batch:
        useful, other, noise = torch.randn(3, rows, 1, generator=rng)
        secret = correlation * useful + math.sqrt(1 - correlation**2) * other
        observed = [useful, secret] if sees == "both" else [useful]
        released = mechanism(torch.cat([*observed, noise], dim=1))
        return Batch(released, secret[:, 0], lambda: (released - useful).square().mean())

    adversary = Adversary(
        mlp(1, _WIDTH, 2, rng=rng), rate=0.01, steps=adversary_steps, log_loss=_gaussian_log_loss
    )
    goal = objective(weight, budget, scale=1)
    train(
        mechanism, draw, [adversary], goal, steps=steps, rate=0.01, progress=part(progress, 0, 0.7)
    )

    progress(0.7, "estimating the leakage")
    with torch.no_grad():
        known, held_out = draw(_ROWS), draw(_ROWS)
        co_trained = _gain(adversary.network(held_out.signal), held_out.secret)
    leakages = estimate_leakage(known, held_out, rng, fresh_steps)
    return {
        "weight": np.array(goal.weight),
        "distortion": np.array(held_out.distortion().item()),
        "adversaries": np.array(list(leakages)),
        "leakages": np.array(list(leakages.values())),
        "co_trained": np.array(co_trained),
    }


def estimate_leakage(known: Batch, held_out: Batch, rng: Generator, steps: int) -> dict[str, float]:
    """Estimate the mutual information between the secret and the release in three ways, in nats.

    The estimate from correlation sees only a linear leak. The other two see a leak of any shape.
    """
    centre, spread = known.signal.mean(), known.signal.std() + 1e-12
    releases = fresh_adversaries.Releases(known.signal, known.secret, held_out.signal)
    releases = releases.through(lambda released: (released - centre) / spread)
    network = mlp(1, 32, 32, 2, rng=rng)
    output = fresh_adversaries.fit(
        network, releases, rng, steps=steps, rate=0.01, log_loss=_gaussian_log_loss
    )
    released, secret = releases.held_out.double(), held_out.secret.double()
    linear = torch.stack([released[:, 0], secret]).corrcoef()[0, 1].nan_to_num().item()
    neighbours = mutual_info_regression(
        released.numpy(), secret.numpy(), n_neighbors=10, random_state=0
    )
    return {
        "correlation": -math.log(max(1 - linear**2, 1e-12)) / 2,
        "network": max(0.0, _gain(output, held_out.secret)),
        "nearest neighbours": float(neighbours[0]),
    }


def _gaussian_log_loss(output: Tensor, secret: Tensor) -> Tensor:
    """Gaussian negative log-likelihood, less constants. `output` is the mean and log variance."""
    mean, log_variance = output.unbind(dim=1)
    return (log_variance + (secret - mean).square() * (-log_variance).exp()) / 2


def _gain(output: Tensor, secret: Tensor) -> float:
    """How much `output` raises the secret's mean log-likelihood over its prior's, in nats."""
    return (secret.square() / 2 - _gaussian_log_loss(output, secret)).mean().item()
