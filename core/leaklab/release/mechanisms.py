"""The image mechanism: W and 20 noise values, two tanh layers of 1,000 units, 784 logits."""

import torch
from torch import Generator, Tensor, nn

from leaklab.release.networks import Shift, dense, mlp

NOISE, WIDTH = 20, 1000


class FreeMechanism(nn.Module):
    """Every weight trains freely. It can ignore its noise, and tends to."""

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
    """The same layers, with weights tied so that nothing can get past the noise.

    Twenty units of the first layer each carry one noise value, and the other 980 read W. The
    second layer's matrix has rank 20: it reads only a code, which is the sum of a projection of
    the 980 units and the 20 noise units. Making a trace of the secret faint then hides it from
    every adversary, and not only from the current one.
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
        """The code, which `decode` turns into the release's logits."""
        return self.project(self.read(observed - self.centre).tanh()) + noise.tanh()
