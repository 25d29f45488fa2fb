"""The conditional generator, and the Gumbel-softmax over all of a row's segments at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

TEMPERATURE = 0.2


def initial(rows: int, columns: int, fan_in: int, rng: torch.Generator) -> Tensor:
    """Weights drawn as a dense layer with `fan_in` inputs draws them."""
    return (torch.rand(rows, columns, generator=rng, device=rng.device) * 2 - 1) / fan_in**0.5


class _Dense(nn.Module):
    """A dense layer over the concatenation of a one-hot condition and several feature blocks.

    The condition is a row lookup and each block a product of its own, so nothing is concatenated.
    """

    def __init__(self, conditions: int, blocks: list[int], width: int, rng: torch.Generator):
        super().__init__()
        fan_in = conditions + sum(blocks)
        self.embedding = nn.Parameter(initial(conditions, width, fan_in, rng))
        self.weights = nn.ParameterList(initial(size, width, fan_in, rng) for size in blocks)

    def forward(self, conditions: Tensor, blocks: list[Tensor]) -> Tensor:
        total = self.embedding.index_select(0, conditions)
        for block, weight in zip(blocks, self.weights, strict=True):
            total.addmm_(block, weight)
        return total


class RowGenerator(nn.Module):
    """Each hidden layer is dense, batch-normalised and rectified, and sees all before it."""

    def __init__(
        self, conditions: int, noise: int, hidden: Sequence[int], width: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        sizes = [noise, *hidden]
        self.layers = nn.ModuleList(
            _Dense(conditions, sizes[: k + 1], size, rng) for k, size in enumerate(hidden)
        )
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(size, momentum=1.0, device=rng.device) for size in hidden
        )
        # Matrix products run a quarter faster on whole vector lanes; the padding is never used.
        self.width, padded = width, width + -width % 8
        self.output = _Dense(conditions, sizes, padded, rng)
        self.bias = nn.Parameter(initial(1, padded, conditions + sum(sizes), rng))

    def forward(self, noise: Tensor, conditions: Tensor) -> Tensor:
        blocks = [noise]
        for layer, norm in zip(self.layers, self.norms, strict=True):
            blocks.append(norm(layer(conditions, blocks)).relu_())
        return self.output(conditions, blocks).add_(self.bias)[:, : self.width]


class SegmentSoftmax(torch.autograd.Function):
    """A softmax within each segment of each row. `segment` gives every entry's segment number."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, segment: Tensor, segments: int) -> Tensor:
        index = segment.expand_as(logits)
        peak = logits.new_full((len(logits), segments), -torch.inf)
        peak.scatter_reduce_(1, index, logits, "amax")
        # The floor keeps results out of the denormal range, where some processors crawl.
        soft = (logits - peak.gather(1, index)).clamp_(min=-40).exp_()
        membership = nn.functional.one_hot(segment, segments).to(logits.dtype)
        soft /= soft @ membership @ membership.T
        ctx.save_for_backward(soft, membership)
        return soft

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        soft, membership = ctx.saved_tensors
        return soft * (gradient - (gradient * soft) @ membership @ membership.T), None, None


def gumbel_like(logits: Tensor, rng: np.random.Generator) -> Tensor:
    uniform = torch.from_numpy(rng.random(logits.shape, dtype=np.float32)).to(logits.device)
    return uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()
