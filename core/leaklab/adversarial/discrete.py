"""Mechanisms on a finite alphabet. Every outcome is listed, so nothing has to be sampled."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from leaklab.adversarial.optima import mutual_information, pair_distribution
from leaklab.adversarial.trainer import Adversary, Budget, Draw, Weighted, objective, train
from leaklab.utils.arrays import Array, Output, Progress


@dataclass(frozen=True)
class Table:
    """A learned P(X | U, S), indexed [u, s, x], and the co-trained adversary's ln P(S | X)."""

    channel: Array
    beliefs: Array


def learn_table(
    joint: Array,
    cost: Array,
    goal: Weighted | Budget,
    *,
    sees: str,
    steps: int,
    adversary_steps: int,
    progress: Progress | None = None,
) -> Table:
    """`joint[u, s]` is a probability, and `cost[u, s, x]` that outcome's share of the distortion
    if it is always released as x. Both players are one softmax layer on a one-hot input.
    """
    inputs, secrets, outputs = cost.shape
    mass, costs = torch.tensor(joint)[..., None], torch.tensor(cost)
    shape = (inputs, secrets if sees == "both" else 1, outputs)
    mechanism = nn.ParameterList([torch.zeros(shape, dtype=torch.double)])
    beliefs = nn.Embedding.from_pretrained(torch.zeros(outputs, secrets).double(), freeze=False)
    secret, signal = torch.cartesian_prod(torch.arange(secrets), torch.arange(outputs)).T

    def draw() -> Draw:
        channel = mechanism[0].softmax(dim=2)
        outcomes = (mass * channel).sum(dim=0).flatten()
        return Draw(signal, secret, lambda: (costs * channel).sum(), outcomes)

    adversary = Adversary(beliefs, rate=0.03, steps=adversary_steps)
    train(mechanism, draw, [adversary], goal, steps=steps, rate=0.04, progress=progress)
    with torch.no_grad():
        channel = mechanism[0].softmax(dim=2).expand(cost.shape)
        return Table(channel.numpy(), beliefs.weight.log_softmax(dim=1).numpy())


def learn_pair(
    *,
    symbols: int,
    mismatch: float,
    sees: str,
    weight: float | None,
    budget: float | None,
    steps: int,
    adversary_steps: int,
    progress: Progress,
) -> Output:
    """One point for the symmetric pair. Its distortion and leakage are exact."""
    joint = pair_distribution(symbols, mismatch)
    cost = joint[..., None] * (1 - np.eye(symbols))[:, None, :]
    goal = objective(weight, budget, scale=1 - 1 / symbols)
    table = learn_table(
        joint,
        cost,
        goal,
        sees=sees,
        steps=steps,
        adversary_steps=adversary_steps,
        progress=progress,
    )
    secret_and_release = np.einsum("us,usx->sx", joint, table.channel)
    return {
        "weight": np.array(goal.weight),
        "distortion": np.array((cost * table.channel).sum()),
        "adversaries": np.array(["exact"]),
        "leakages": np.array([mutual_information(secret_and_release)]),
        "co_trained": np.array(np.log(symbols) + (secret_and_release * table.beliefs.T).sum()),
    }
