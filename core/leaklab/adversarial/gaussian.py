"""Train and measure a PPAN mechanism for two correlated unit Gaussians, with squared error."""

import math
from functools import partial

import numpy as np
import torch
from sklearn.feature_selection import mutual_info_regression
from torch import Generator, Tensor

from leaklab.adversarial.settings import Goal, Release
from leaklab.adversarial.training import (
    Adversary,
    Batch,
    DistortionPenalty,
    Releases,
    fit_predict,
    mlp,
    play_round,
    seeded,
    train,
    up_to,
)
from leaklab.utils.arrays import Output, Progress

_BATCH, _ROWS, _WIDTH = 512, 50_000, 16


def learn_gaussian(settings: Release, goal: Goal, progress: Progress) -> Output:
    rng, correlation = seeded(settings.seed), settings.correlation
    mechanism = mlp(3 if goal.sees == "both" else 2, _WIDTH, 1, rng=rng)

    def draw(rows: int = _BATCH) -> Batch:
        useful, other, noise = torch.randn(3, rows, 1, generator=rng)
        secret = correlation * useful + math.sqrt(1 - correlation**2) * other
        observed = [useful, secret] if goal.sees == "both" else [useful]
        released = mechanism(torch.cat([*observed, noise], dim=1))
        return Batch(released, secret[:, 0], lambda: (released - useful).square().mean())

    network, steps = mlp(1, _WIDTH, 2, rng=rng), settings.adversary_steps
    adversary = Adversary(network, rate=0.01, steps=steps, log_loss=_gaussian_log_loss)
    penalty = DistortionPenalty(goal.weight, goal.budget)
    next_loss = partial(play_round, draw, [adversary], penalty)
    train(mechanism, next_loss, settings.training_steps, 0.01, up_to(0.7, progress))

    progress(0.7, "estimating the leakage")
    with torch.no_grad():
        known, held_out = draw(_ROWS), draw(_ROWS)
        co_trained = _log_likelihood_gain(network(held_out.signal), held_out.secret)
    leakages = estimate_leakage(known, held_out, rng, settings.fresh_steps)
    return {
        "weight": np.array(penalty.weight),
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
    releases = Releases(known.signal, known.secret, held_out.signal)
    releases = releases.map(lambda released: (released - centre) / spread)
    network = mlp(1, 32, 32, 2, rng=rng)
    output = fit_predict(
        network, releases, rng, steps=steps, rate=0.01, log_loss=_gaussian_log_loss
    )
    released, secret = releases.held_out.double(), held_out.secret.double()
    linear = torch.stack([released[:, 0], secret]).corrcoef()[0, 1].nan_to_num().item()
    neighbours = mutual_info_regression(
        released.numpy(), secret.numpy(), n_neighbors=10, random_state=0
    )
    return {
        "correlation": -math.log(max(1 - linear**2, 1e-12)) / 2,
        "network": max(0.0, _log_likelihood_gain(output, held_out.secret)),
        "nearest neighbours": float(neighbours[0]),
    }


def _gaussian_log_loss(output: Tensor, secret: Tensor) -> Tensor:
    """Gaussian negative log-likelihood, less constants. `output` is the mean and log variance."""
    mean, log_variance = output.unbind(dim=1)
    return (log_variance + (secret - mean).square() * (-log_variance).exp()) / 2


def _log_likelihood_gain(output: Tensor, secret: Tensor) -> float:
    """How much `output` raises the secret's mean log-likelihood over its prior's, in nats."""
    return (secret.square() / 2 - _gaussian_log_loss(output, secret)).mean().item()
