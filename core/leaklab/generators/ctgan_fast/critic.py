"""The PacGAN critic, with its gradients in closed form.

With its leaky-ReLU and dropout gates held fixed, the critic is linear in its input. So its slope
is one backward sweep, and the gradient penalty's own gradient is one more forward sweep through
the same gates. No second-order autograd is needed. The tests check all of it against autograd.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from leaklab.generators.torch_fit import Weights, add_to_rows

LEAK = 0.2
PENALTY = 10.0


class Critic:
    """Scores packs of `pac` rows. Its input is the pack's rows, then their one-hot conditions.

    The output has no bias, which would cancel in every loss.
    """

    def __init__(
        self,
        width: int,
        conditions: int,
        pac: int,
        hidden: Sequence[int],
        rng: torch.Generator,
        dtype: torch.dtype,
    ) -> None:
        self.pac, self.dtype, self.row_inputs = pac, dtype, pac * width
        self._offsets = conditions * torch.arange(pac, device=rng.device)
        sizes = [pac * (width + conditions), *hidden, 1]
        shapes = [(lines, b, a) for a, b in pairwise(sizes) for lines in (a, 1)]
        self.weights = Weights(shapes[:-1], rng, dtype)
        self.matrices, self.biases = self.weights.parts[::2], self.weights.parts[1::2]
        bytes_, bits = (torch.arange(size, device=rng.device) for size in (256, 8))
        self._bits = (2 * (bytes_[:, None] >> bits & 1)).to(dtype)

    def dropout_masks(self, packs: int, rng: torch.Generator) -> list[Tensor]:
        """Dropout of one half needs just one random bit for each unit."""
        masks = []
        for bias in self.biases:
            units = packs * bias.shape[1]
            drawn = torch.randint(256, (units // 8 + 1,), generator=rng, device=rng.device)
            masks.append(self._bits.index_select(0, drawn).view(-1)[:units].view(packs, -1))
        return masks

    def score_and_slope(
        self, rows: Tensor, conditions: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The mean score of the rows' packs, and its gradient with respect to the rows."""
        packs = rows.to(self.dtype).view(-1, self.row_inputs)
        scores, _, _, slopes = self._sweep(self._entry(packs, self._places(conditions)), masks)
        slope = slopes[0] / len(scores) @ self.matrices[0][: self.row_inputs].T
        return scores.to(rows.dtype).mean(), slope.view_as(rows).to(rows.dtype)

    def set_gradients(
        self, rows: Tensor, conditions: Tensor, mix: Tensor, masks: list[Tensor]
    ) -> Tensor:
        """For the WGAN-GP loss. Returns that loss without its penalty.

        `rows` are real ones and then as many fake ones, each with its condition. `mix` is each
        real pack's share in its mixture. `masks` cover the real, the fake and the mixed packs.
        """
        packs, seen = len(mix), 2 * len(mix)
        both, places = rows.to(self.dtype).view(seen, -1), self._places(conditions)
        entry = self._entry(both, places)
        # The first layer is linear, so mixing its outputs equals mixing its inputs.
        entry = torch.cat([entry, entry[packs:].lerp(entry[:packs], mix.to(self.dtype))])
        scores, outputs, gates, slopes = self._sweep(entry, masks)

        sign = torch.full_like(scores[:seen], 1 / packs)
        sign[:packs].neg_()
        # `pull` is the penalty's gradient with respect to the slope at each layer's input.
        pull = slopes[0][seen:] @ self.matrices[0].T
        length = pull.norm(dim=1, keepdim=True, dtype=rows.dtype).clamp_(min=1e-12)
        pull *= (2 * PENALTY / packs * (length - 1) / length).to(self.dtype)
        gradients = self.weights.gradients
        for k, matrix in enumerate(self.matrices):
            error = slopes[k][:seen] * sign
            gradient = torch.mm(pull.T, slopes[k][seen:], out=gradients[2 * k])
            if k == 0:
                gradient[: self.row_inputs].addmm_(both.T, error)
                for_each_row = error[:, None].expand(-1, self.pac, -1).flatten(0, 1)
                add_to_rows(gradient[self.row_inputs :], places.view(-1), for_each_row)
            else:
                gradient.addmm_(outputs[k - 1][:seen].T, error)
            if k < len(gates):
                torch.sum(error, 0, keepdim=True, out=gradients[2 * k + 1])
                pull = (pull @ matrix).mul_(gates[k][seen:])
        return (scores[:seen] * sign).sum(dtype=rows.dtype)

    def _places(self, conditions: Tensor) -> Tensor:
        """For each pack, which of the conditions' inputs are 1."""
        return conditions.view(-1, self.pac) + self._offsets

    def _entry(self, packs: Tensor, places: Tensor) -> Tensor:
        """The first layer's sums."""
        of_rows, of_conditions = self.matrices[0].tensor_split([self.row_inputs])
        sums = torch.nn.functional.embedding_bag(places, of_conditions, mode="sum")
        return sums.add_(self.biases[0]).addmm_(packs, of_rows)

    def _sweep(
        self, value: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, list[Tensor], list[Tensor], list[Tensor]]:
        """From the first layer's sums: scores, hidden outputs, gates, and the score's slope with
        respect to each layer's sums."""
        outputs, gates = [], []
        for k, mask in enumerate(masks, start=1):
            gates.append(value.sign().clamp_(min=LEAK).mul_(mask))
            outputs.append(value * gates[-1])
            value = outputs[-1] @ self.matrices[k]
            if k < len(masks):
                value += self.biases[k]
        slopes = [gates[-1] * self.matrices[-1].T, torch.ones_like(value)]
        for k in range(len(masks) - 1, 0, -1):
            slopes.insert(0, (slopes[0] @ self.matrices[k].T).mul_(gates[k - 1]))
        return value, outputs, gates, slopes
