"""The digits as tensors, and the few of them that a result keeps as pictures."""

import math

import torch
from torch import Tensor

from leaklab.base.arrays import Array, Output

SHOWN_DRAWS = 4
_KNOWN_DRAWS, _KNOWN_ROWS = 8, 32_000


class Images:
    """`known` and `held_out` are the row numbers to release when leakage is measured.

    Both repeat their images, since each release of one is different. `shown` holds positions in
    `held_out`: `SHOWN_DRAWS` rows, each with the first held-out image of every digit.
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

    def pictures(self, releases: Tensor, guesses: Tensor) -> Output:
        """What a page shows of the held-out `releases`, with an adversary's guess for each."""
        return {
            "originals": _grey(self.pixels[self.held_out[self.shown[0]]]),
            "pictures": _grey(releases[self.shown]),
            "guesses": guesses[self.shown].numpy(),
        }


def _grey(pixels: Tensor) -> Array:
    return (pixels * 255).round().to(torch.uint8).numpy()
