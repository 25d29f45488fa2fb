"""The networks that hide or read a digit, and the images as tensors."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Generator, Tensor, nn

from leaklab.utils.arrays import Array, Output

NOISE, WIDTH = 20, 1000
"""The paper's number of noise inputs, and the width of its hidden layers."""
SHOWN_DRAWS = 8
_KNOWN_DRAWS, _KNOWN_ROWS = 8, 32_000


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
    """Draw `count` random row numbers below `rows`, with replacement."""
    return torch.randint(rows, (count,), generator=rng)


class FreeMechanism(nn.Module):
    """The paper's network, in which every weight trains freely. It tends to ignore its noise."""

    def __init__(self, centre: Tensor, mean_image: Tensor, rng: Generator) -> None:
        super().__init__()
        self.centre = centre
        self.layers = mlp(
            len(centre) + NOISE, WIDTH, WIDTH, len(mean_image), rng=rng, activation=nn.Tanh
        )
        self.decode = Shift(mean_image.logit())

    def forward(self, observed: Tensor, noise: Tensor) -> Tensor:
        return self.layers(torch.cat([observed - self.centre, noise], dim=1))


class BottleneckMechanism(nn.Module):
    """`FreeMechanism`'s layers, constrained so that all information passes through a noisy code.

    Twenty units of the first layer each carry one noise value, and the other 980 read the input.
    The second layer's matrix has rank 20: it reads only a code, which is the sum of a projection of
    the 980 units and the 20 noise units. A faint trace of the secret is then lost in the noise,
    which hides it from every adversary and not only from the current one.
    """

    def __init__(self, centre: Tensor, mean_image: Tensor, rng: Generator) -> None:
        super().__init__()
        self.centre = centre
        self.read = dense(len(centre), WIDTH - NOISE, rng)
        self.project = dense(WIDTH - NOISE, NOISE, rng)
        self.decode = nn.Sequential(
            *mlp(NOISE, WIDTH, len(mean_image), rng=rng, activation=nn.Tanh),
            Shift(mean_image.logit()),
        )

    def forward(self, observed: Tensor, noise: Tensor) -> Tensor:
        """Return the noisy bottleneck code, which `decode` turns into the release's logits."""
        return self.project(self.read(observed - self.centre).tanh()) + noise.tanh()


class Images:
    """The digits as tensors. `known` and `held_out` are the rows used to measure leakage.

    Both may list an image several times, because a mechanism's output is random. `shown` holds
    positions in `held_out`: `SHOWN_DRAWS` rows, each with the first held-out image of every digit.
    """

    def __init__(self, digits: Output) -> None:
        self.pixels = torch.tensor(digits["pixels"]).float().div_(255)
        self.labels = torch.tensor(digits["labels"]).long()
        self.training = int(digits["training"])
        self.mean = self.pixels[: self.training].mean(dim=0).clamp(1e-4, 1 - 1e-4)

        tests = len(self.labels) - self.training
        known_draws = min(_KNOWN_DRAWS, math.ceil(_KNOWN_ROWS / self.training))
        self.known = torch.arange(self.training).repeat(known_draws)
        self.held_out = self.training + torch.arange(tests).repeat(SHOWN_DRAWS)
        self.truth = self.labels[self.held_out]
        first = torch.stack([(self.truth == digit).int().argmax() for digit in range(10)])
        self.shown = first + tests * torch.arange(SHOWN_DRAWS)[:, None]

    def observed(self, sees: str) -> Tensor:
        """The mechanism's input: each image, and its digit too if it `sees` "both"."""
        secret = [nn.functional.one_hot(self.labels, 10)] if sees == "both" else []
        return torch.cat([self.pixels, *secret], dim=1)

    def pictures(self, releases: Tensor, guesses: Tensor) -> Output:
        """Pick images to display: originals, their `releases`, and an adversary's guesses."""
        return {
            "originals": _grey(self.pixels[self.held_out[self.shown[0]]]),
            "pictures": _grey(releases[self.shown]),
            "guesses": guesses[self.shown].numpy(),
        }


def _grey(pixels: Tensor) -> Array:
    return (pixels * 255).round().to(torch.uint8).numpy()
