"""The PacGAN critic, with its gradients in closed form.

With its leaky-ReLU and dropout gates held fixed, the critic is linear in its input. So its slope
is one backward sweep, and the gradient penalty's own gradient is one more forward sweep through
the same gates. No second-order autograd is needed. The tests check all of it against autograd.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from leaklab.generators.ctgan_fast.network import initial

LEAK = 0.2
PENALTY = 10.0


class Critic(nn.Module):
    """Scores packs of `pac` rows. Its input is the pack's rows, then their one-hot conditions.

    The output has no bias, which would cancel in every loss.
    """

    def __init__(
        self, width: int, conditions: int, pac: int, hidden: Sequence[int], rng: torch.Generator
    ) -> None:
        super().__init__()
        self.pac = pac
        self.row_inputs = pac * width
        self.offsets = self.row_inputs + conditions * torch.arange(pac, device=rng.device)
        sizes = [pac * (width + conditions), *hidden, 1]
        self.weights = nn.ParameterList(initial(a, b, a, rng) for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(initial(1, b, a, rng) for a, b in pairwise(sizes[:-1]))
        self.requires_grad_(False)
        for weight in self.weights:  # Reused in every step: fresh megabytes cost page faults.
            weight.grad = torch.zeros_like(weight)

    def dropout_masks(self, packs: int, rng: np.random.Generator) -> list[Tensor]:
        """Dropout of one half needs just one random bit for each unit."""
        masks = []
        for bias in self.biases:
            units = packs * bias.shape[1]
            bits = np.unpackbits(np.frombuffer(rng.bytes(units // 8 + 1), np.uint8), count=units)
            masks.append(torch.from_numpy(bits * 2).to(bias).view(packs, -1))
        return masks

    def score_and_slope(
        self, rows: Tensor, conditions: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The mean score of the rows' packs, and its gradient with respect to the rows."""
        first = self.weights[0][: self.row_inputs]
        entry = self._condition_term(conditions).addmm_(rows.view(-1, self.row_inputs), first)
        scores, _, _, slopes = self._sweep(entry, masks)
        return scores.mean(), (slopes[0] / len(scores) @ first.T).view_as(rows)

    def set_gradients(
        self, real: Tensor, fake: Tensor, conditions: Tensor, mix: Tensor, masks: list[Tensor]
    ) -> Tensor:
        """Set each `.grad` for the WGAN-GP loss, and return that loss without its penalty.

        `mix` is each pack's share of the real pack in its mixture. `masks` cover the real, the
        fake and the mixed packs, in that order.
        """
        packs, first = len(mix), self.weights[0]
        seen = 2 * packs
        both = torch.cat([real, fake]).view(seen, self.row_inputs)
        entry = self._condition_term(conditions).repeat(2, 1).addmm_(both, first[: self.row_inputs])
        # The first layer is linear, so mixing its outputs equals mixing its inputs.
        entry = torch.cat([entry, entry[packs:].lerp(entry[:packs], mix)])
        scores, outputs, gates, slopes = self._sweep(entry, masks)

        sign = torch.full_like(scores[:seen], 1 / packs)
        sign[:packs] *= -1
        errors = [slope[:seen] * sign for slope in slopes]

        # `pull` is the penalty's gradient with respect to the slope at each layer's input.
        pull = slopes[0][seen:] @ first.T
        length = pull.norm(dim=1, keepdim=True).clamp_(min=1e-12)
        pull *= 2 * PENALTY / packs * (length - 1) / length
        for k, weight in enumerate(self.weights):
            gradient = torch.mm(pull.T, slopes[k][seen:], out=weight.grad)
            if k == 0:
                gradient[: self.row_inputs].addmm_(both.T, errors[0])
                shared = (errors[0][:packs] + errors[0][packs:]).repeat_interleave(self.pac, 0)
                gradient.index_add_(0, self._condition_inputs(conditions).view(-1), shared)
            else:
                gradient.addmm_(outputs[k - 1][:seen].T, errors[k])
            if k < len(gates):
                self.biases[k].grad = errors[k].sum(0, keepdim=True)
                pull = (pull @ weight).mul_(gates[k][seen:])
        return (scores[:seen] * sign).sum()

    def _condition_inputs(self, conditions: Tensor) -> Tensor:
        return conditions.view(-1, self.pac) + self.offsets

    def _condition_term(self, conditions: Tensor) -> Tensor:
        inputs = self._condition_inputs(conditions)
        return nn.functional.embedding_bag(inputs, self.weights[0], mode="sum").add_(self.biases[0])

    def _sweep(
        self, value: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, list[Tensor], list[Tensor], list[Tensor]]:
        """From the first layer's sums: scores, hidden outputs, gates, and the score's slope with
        respect to each layer's sums."""
        outputs, gates = [], []
        for k, mask in enumerate(masks, start=1):
            gates.append(value.sign().clamp_(min=LEAK).mul_(mask))
            outputs.append(value * gates[-1])
            value = outputs[-1] @ self.weights[k]
            if k < len(masks):
                value += self.biases[k]
        slopes = [torch.ones_like(value)]
        for k in range(len(masks), 0, -1):
            slopes.insert(0, (slopes[0] @ self.weights[k].T).mul_(gates[k - 1]))
        return value, outputs, gates, slopes
