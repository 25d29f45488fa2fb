"""PPAN on a finite alphabet, for the "pair" source and as a defence of a target's probabilities.

U is the useful data, S the secret and X the release. Every outcome is listed, so nothing is
sampled. In the defence, U is the target's probability and S the sensitive attribute. Probabilities
are binned into bands, and the mechanism learns the probability of releasing each band as each other
band. Both groups share the released values, so no fine detail can tell them apart.
"""

from functools import partial

import numpy as np
import torch
from torch import nn

from leaklab.adversarial.defences import Mechanism
from leaklab.adversarial.optima import mutual_information, pair_distribution
from leaklab.adversarial.settings import Goal, Release
from leaklab.adversarial.training import Adversary, Batch, DistortionPenalty, play_round, train
from leaklab.utils.arrays import Array, Output, Progress

_DEFENCE_WEIGHT = 0.1
"""In a defence, the nats of leakage that one unit of distortion is worth."""


def learn_table(
    joint: Array,
    cost: Array,
    penalty: DistortionPenalty,
    sees: str,
    steps: int,
    adversary_steps: int,
    progress: Progress | None = None,
) -> tuple[Array, Array]:
    """Train a mechanism against an adversary. Each is one softmax layer on a one-hot input.

    `joint[u, s]` is a probability, and `cost[u, s, x]` is that outcome's share of the distortion if
    it is always released as x. Returns P(X | U, S), indexed [u, s, x], and the adversary's
    ln P(S | X), indexed [x, s].
    """
    inputs, secrets, outputs = cost.shape
    mass, costs = torch.tensor(joint)[..., None], torch.tensor(cost)
    shape = (inputs, secrets if sees == "both" else 1, outputs)
    mechanism = nn.ParameterList([torch.zeros(shape, dtype=torch.double)])
    beliefs = nn.Embedding.from_pretrained(torch.zeros(outputs, secrets).double(), freeze=False)
    secret, signal = torch.cartesian_prod(torch.arange(secrets), torch.arange(outputs)).T

    def draw() -> Batch:
        channel = mechanism[0].softmax(dim=2)
        outcomes = (mass * channel).sum(dim=0).flatten()
        return Batch(signal, secret, lambda: (costs * channel).sum(), outcomes)

    adversary = Adversary(beliefs, rate=0.03, steps=adversary_steps)
    train(mechanism, partial(play_round, draw, [adversary], penalty), steps, 0.04, progress)
    with torch.no_grad():
        channel = mechanism[0].softmax(dim=2).expand(cost.shape)
        return channel.numpy(), beliefs.weight.log_softmax(dim=1).numpy()


def learn_pair(settings: Release, goal: Goal, progress: Progress) -> Output:
    """Train a mechanism for the "pair" source, and compute its distortion and leakage exactly."""
    symbols, steps = settings.symbols, settings.training_steps
    joint = pair_distribution(symbols, settings.mismatch)
    cost = joint[..., None] * (1 - np.eye(symbols))[:, None, :]
    penalty = DistortionPenalty(goal.weight, goal.budget, scale=1 - 1 / symbols)
    channel, beliefs = learn_table(
        joint, cost, penalty, goal.sees, steps, settings.adversary_steps, progress
    )
    secret_and_release = np.einsum("us,usx->sx", joint, channel)
    return {
        "weight": np.array(penalty.weight),
        "distortion": np.array((cost * channel).sum()),
        "adversaries": np.array(["exact"]),
        "leakages": np.array([mutual_information(secret_and_release)]),
        "co_trained": np.array(np.log(symbols) + (secret_and_release * beliefs.T).sum()),
    }


def fit_defence(scores: Array, sensitive: Array, labels: Array, sees: str) -> Mechanism:
    """Train a PPAN defence on the target's probabilities, and return the function that applies it.

    Distortion is the squared error, plus the class-balanced share of correct decisions that are
    flipped. Fixing a wrong decision earns nothing, so the mechanism has no incentive to become a
    new classifier.
    """
    groups, labels = sensitive.astype(int), labels.astype(int)
    edges = _band_edges(scores, smallest_group=np.bincount(groups, minlength=2).min())
    bands = np.searchsorted(edges, scores)
    sizes = np.bincount(bands, minlength=len(edges) + 1)
    middles = np.convolve([0, *edges, 1], [0.5, 0.5], mode="valid")
    means = np.bincount(bands, scores, len(sizes)) / np.maximum(sizes, 1)
    levels = np.where(sizes > 0, means, middles)

    def total(values: Array) -> Array:
        """The sum of the people's `values` in each band and group."""
        return np.bincount(2 * bands + groups, values, 2 * len(levels)).reshape(-1, 2)

    def balanced(classes: Array) -> Array:
        """A weight for each person that gives every class the same total."""
        return 1 / np.bincount(classes)[classes] / len(np.unique(classes))

    # A pseudo-count of one per group, spread over the bands, keeps unseen cases near their score.
    share = total(np.full(len(scores), 1 / len(scores))) + 1 / (len(scores) * len(levels))
    right = total(balanced(labels) * ((scores > 0.5) == labels))
    error = (levels[:, None, None] - levels) ** 2
    flipped = (levels[:, None, None] > 0.5) != (levels > 0.5)
    cost = share[..., None] * error + right[..., None] * flipped
    # The groups count equally, as they do in the attack's balanced accuracy.
    joint = total(balanced(groups))
    penalty = DistortionPenalty(_DEFENCE_WEIGHT)
    channel, _ = learn_table(joint, cost, penalty, sees, steps=600, adversary_steps=3)
    cumulative = channel.cumsum(axis=2)[..., :-1]

    def release(scores: Array, sensitive: Array, rng: np.random.Generator) -> Array:
        group = sensitive.astype(int) if sees == "both" else 0
        limits = cumulative[np.searchsorted(edges, scores), group]
        return levels[(limits < rng.random((len(scores), 1))).sum(axis=1)]

    return release


def _band_edges(scores: Array, smallest_group: int) -> Array:
    """The upper edges of the score bands: evenly spaced ones, including 0.5, plus score quantiles.

    If a group is small, there are few bands, or the mechanism would overfit that group's sample.
    """
    halves = int(np.clip(np.sqrt(smallest_group) / 6, 1, 10))
    steps = np.arange(1, 2 * halves) / (2 * halves)
    edges = np.union1d(steps, np.quantile(scores, steps, method="lower"))
    return edges[edges < 1]
