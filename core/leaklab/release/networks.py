"""Small building blocks. Each takes its own random generator, so tasks may share a process."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Generator, Tensor, nn


def seeded(seed: int) -> Generator:
    return Generator().manual_seed(seed)


def dense(inputs: int, outputs: int, rng: Generator) -> nn.Linear:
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


def pick(rows: int, count: int, rng: Generator) -> Tensor:
    """`count` row numbers below `rows`, with replacement."""
    return torch.randint(rows, (count,), generator=rng)
