"""The conditional generator and the PacGAN critic, with their gradients written out.

Without autograd a step allocates little, and computes no gradient that nothing uses. The tests
check each gradient against autograd.

With its leaky-ReLU and dropout gates held fixed, the critic is linear in its input. So its slope
(the score's gradient) takes one backward pass, and the gradient penalty's own gradient takes one
more forward pass through the same gates. No second-order autograd is needed.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from leaklab.generators.torch_fit import Weights, add_to_rows

INVERSE_TEMPERATURE = 5
"""The Gumbel-softmax's temperature is 0.2, as in the paper."""
MAX_LOGIT = 60.0
BATCH_NORM_EPSILON = 1e-5
NEGATIVE_SLOPE = 0.2
GRADIENT_PENALTY = 10.0
LANES = 8
"""The output width is padded to a multiple of this, which speeds up SIMD matrix products."""


class Layer(NamedTuple):
    """What a hidden layer computed for one batch."""

    inputs: Tensor
    sums: Tensor
    outputs: Tensor
    mean: Tensor
    inverse_deviation: Tensor


class ForwardPass(NamedTuple):
    """What the generator computed for one batch. `inputs` are those of its output layer."""

    conditions: Tensor
    layers: list[Layer]
    inputs: Tensor
    logits: Tensor


class RowGenerator:
    """CTGAN's generator network, which turns noise and a condition into a row.

    Each hidden layer is dense, with batch norm and ReLU, and takes the noise and all earlier
    layers' outputs. A layer has three matrices: an embedding with a row for each condition; the
    weights of its other inputs; and batch norm's scale and shift, or for the output layer the bias.
    """

    def __init__(
        self,
        conditions: int,
        noise_size: int,
        hidden: Sequence[int],
        width: int,
        rng: torch.Generator,
        dtype: torch.dtype,
    ) -> None:
        self.noise_size, self.width, self.dtype = noise_size, width, dtype
        self.padding = -width % LANES
        sizes = zip(accumulate([noise_size, *hidden]), [*hidden, width + self.padding], strict=True)
        shapes = [
            (rows, outputs, conditions + inputs)
            for k, (inputs, outputs) in enumerate(sizes)
            for rows in (conditions, inputs, 2 if k < len(hidden) else 1)
        ]
        self.weights = Weights(shapes, rng, dtype)
        for scale, shift in self.weights.split(self.weights.values)[2:-1:3]:
            scale.fill_(1)
            shift.zero_()
        self.weights.use(self.weights.values)
        self._matrices, self._gradients = (
            [matrices[k : k + 3] for k in range(0, len(shapes), 3)]
            for matrices in (self.weights.matrices, self.weights.gradients)
        )

    def forward(
        self, noise: Tensor, conditions: Tensor, statistics_of: ForwardPass | None = None
    ) -> ForwardPass:
        """Run the network. Batch norm uses this batch's statistics, or those of an earlier pass."""
        inputs, layers = noise.to(self.dtype), []
        for k, (embedding, weight, (scale, shift)) in enumerate(self._matrices[:-1]):
            sums = embedding.index_select(0, conditions).addmm_(inputs, weight)
            variance = mean = None
            if statistics_of:
                variance, mean = torch.var_mean(statistics_of.layers[k].sums, 0)
            outputs, *statistics = torch.native_batch_norm(
                sums, scale, shift, mean, variance, mean is None, 0.0, BATCH_NORM_EPSILON
            )
            layers.append(Layer(inputs, sums, outputs.relu_(), *statistics))
            inputs = torch.cat([inputs, outputs], dim=1)
        embedding, weight, bias = self._matrices[-1]
        logits = (embedding + bias).index_select(0, conditions).addmm_(inputs, weight)
        exact = logits[:, : self.width].to(self.weights.values.dtype)
        return ForwardPass(conditions, layers, inputs, exact)

    def set_gradients(self, forward: ForwardPass, error: Tensor) -> None:
        """Backpropagate `error`, the loss's gradient with respect to the logits."""
        error = torch.nn.functional.pad(error.to(self.dtype), (0, self.padding))
        self._dense_gradients(-1, forward.conditions, forward.inputs, error)
        torch.sum(error, 0, keepdim=True, out=self._gradients[-1][2])
        back = error @ self._matrices[-1][1][self.noise_size :].T
        for k, layer in reversed(list(enumerate(forward.layers))):
            _, weight, (scale, _) = self._matrices[k]
            back, own = back.tensor_split([len(weight) - self.noise_size], dim=1)
            error, *scale_and_shift = torch.ops.aten.native_batch_norm_backward(
                torch.ops.aten.threshold_backward(own, layer.outputs, 0),
                layer.sums,
                scale,
                running_mean=None,
                running_var=None,
                save_mean=layer.mean,
                save_invstd=layer.inverse_deviation,
                train=True,
                eps=BATCH_NORM_EPSILON,
                output_mask=[True] * 3,
            )
            self._gradients[k][2].copy_(torch.stack(scale_and_shift))
            self._dense_gradients(k, forward.conditions, layer.inputs, error)
            if k:
                back.addmm_(error, weight[self.noise_size :].T)

    def _dense_gradients(self, k: int, conditions: Tensor, inputs: Tensor, error: Tensor) -> None:
        embedding, weight, _ = self._gradients[k]
        add_to_rows(embedding.zero_(), conditions, error)
        torch.mm(inputs.T, error, out=weight)


class Activation:
    """A tanh for each of a row's scalars, and a Gumbel-softmax within each of its segments.

    A segment is one column's one-hot block. `segments` has a row for each, with 1s over its block.
    """

    def __init__(self, scalars: int, segments: Tensor) -> None:
        self.scalars, self.segments = scalars, segments

    def odds(self, logits: Tensor) -> Tensor:
        """exp(logit) for the segments: probabilities that are not yet normalised."""
        return logits[:, self.scalars :].clamp(-MAX_LOGIT, MAX_LOGIT).exp_()

    def gumbel_odds(self, logits: Tensor, uniform: Tensor) -> Tensor:
        """exp(logit + Gumbel noise). The largest in each segment is the sampled category."""
        return self.odds(logits).div_(uniform.clamp(min=1e-20).log_().neg_())

    def rows(self, logits: Tensor, uniform: Tensor) -> Tensor:
        # Normalise before raising to the fifth power (the inverse temperature), to avoid overflow.
        # The clamp avoids denormal numbers, which are slow.
        shares = self._normalised(self.gumbel_odds(logits, uniform)).clamp_(min=1e-5)
        powers = shares.square().square_().mul_(shares)
        return torch.cat([logits[:, : self.scalars].tanh(), self._normalised(powers)], dim=1)

    def backward(self, rows: Tensor, gradient: Tensor) -> Tensor:
        """Turn a gradient with respect to the rows into one with respect to the logits."""
        scalars, soft = rows.tensor_split([self.scalars], 1)
        first, rest = gradient.tensor_split([self.scalars], 1)
        rest = (rest - self._segment_totals(rest * soft)).mul_(soft).mul_(INVERSE_TEMPERATURE)
        return torch.cat([first * (1 - scalars.square()), rest], dim=1)

    def condition_loss(
        self, logits: Tensor, segment: Tensor, position: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The mean cross-entropy of each row's condition, and its gradient for the segments."""
        probabilities = self.odds(logits).mul_(self.segments.index_select(0, segment))
        probabilities /= probabilities.sum(1, keepdim=True)
        right = probabilities.gather(1, position[:, None])
        error = probabilities.scatter_(1, position[:, None], right - 1).div_(len(logits))
        return -right.clamp_(min=1e-30).log_().mean(), error

    def _normalised(self, values: Tensor) -> Tensor:
        return values.div_(self._segment_totals(values))

    def _segment_totals(self, values: Tensor) -> Tensor:
        """Replace each value by the sum of the values in its segment."""
        return values @ self.segments.T @ self.segments


class Critic:
    """The critic network, which scores packs of `pac` rows with their one-hot conditions.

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
        shapes = [(rows, b, a) for a, b in pairwise(sizes) for rows in (a, 1)]
        self.weights = Weights(shapes[:-1], rng, dtype)
        self.matrices, self.biases = self.weights.matrices[::2], self.weights.matrices[1::2]
        # Row b holds the bits of the byte b, doubled to make up for the dropped units.
        bytes_, bits = (torch.arange(size, device=rng.device) for size in (256, 8))
        self._bits = (2 * (bytes_[:, None] >> bits & 1)).to(dtype)

    def dropout_masks(self, packs: int, rng: torch.Generator) -> list[Tensor]:
        """Draw each hidden layer's dropout mask, at a rate of 0.5, from one random bit per unit."""
        masks = []
        for bias in self.biases:
            units = packs * bias.shape[1]
            drawn = torch.randint(256, (units // 8 + 1,), generator=rng, device=rng.device)
            masks.append(self._bits.index_select(0, drawn).view(-1)[:units].view(packs, -1))
        return masks

    def score_and_gradient(
        self, rows: Tensor, conditions: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The mean score of the rows' packs, and its gradient with respect to the rows."""
        packs = rows.to(self.dtype).view(-1, self.row_inputs)
        sums = self._first_layer(packs, self._positions(conditions))
        scores, _, _, slopes = self._forward_backward(sums, masks)
        slope = slopes[0] / len(scores) @ self.matrices[0][: self.row_inputs].T
        return scores.to(rows.dtype).mean(), slope.view_as(rows).to(rows.dtype)

    def set_gradients(
        self, rows: Tensor, conditions: Tensor, mix: Tensor, masks: list[Tensor]
    ) -> Tensor:
        """Set the gradients of the WGAN-GP loss, and return that loss without its penalty.

        `rows` are real ones and then as many fake ones, each with its condition. `mix` is each
        real pack's share in its mixture. `masks` cover the real, the fake and the mixed packs.
        """
        packs, seen = len(mix), 2 * len(mix)
        both, positions = rows.to(self.dtype).view(seen, -1), self._positions(conditions)
        sums = self._first_layer(both, positions)
        # The first layer is linear, so mixing its outputs equals mixing its inputs.
        sums = torch.cat([sums, sums[packs:].lerp(sums[:packs], mix.to(self.dtype))])
        scores, outputs, gates, slopes = self._forward_backward(sums, masks)

        sign = torch.full_like(scores[:seen], 1 / packs)
        sign[:packs].neg_()
        # The penalty's gradient with respect to the slope at each layer's input, in turn.
        penalty_gradient = slopes[0][seen:] @ self.matrices[0].T
        length = penalty_gradient.norm(dim=1, keepdim=True, dtype=rows.dtype).clamp_(min=1e-12)
        penalty_gradient *= (2 * GRADIENT_PENALTY / packs * (length - 1) / length).to(self.dtype)
        gradients = self.weights.gradients
        for k, matrix in enumerate(self.matrices):
            error = slopes[k][:seen] * sign
            gradient = torch.mm(penalty_gradient.T, slopes[k][seen:], out=gradients[2 * k])
            if k == 0:
                gradient[: self.row_inputs].addmm_(both.T, error)
                for_each_row = error[:, None].expand(-1, self.pac, -1).flatten(0, 1)
                add_to_rows(gradient[self.row_inputs :], positions.view(-1), for_each_row)
            else:
                gradient.addmm_(outputs[k - 1][:seen].T, error)
            if k < len(gates):
                torch.sum(error, 0, keepdim=True, out=gradients[2 * k + 1])
                penalty_gradient = (penalty_gradient @ matrix).mul_(gates[k][seen:])
        return (scores[:seen] * sign).sum(dtype=rows.dtype)

    def _positions(self, conditions: Tensor) -> Tensor:
        """For each pack, the indices of the 1s in its concatenated one-hot conditions."""
        return conditions.view(-1, self.pac) + self._offsets

    def _first_layer(self, packs: Tensor, positions: Tensor) -> Tensor:
        """The first layer's pre-activations, from the packed rows and their conditions."""
        of_rows, of_conditions = self.matrices[0].tensor_split([self.row_inputs])
        sums = torch.nn.functional.embedding_bag(positions, of_conditions, mode="sum")
        return sums.add_(self.biases[0]).addmm_(packs, of_rows)

    def _forward_backward(
        self, value: Tensor, masks: list[Tensor]
    ) -> tuple[Tensor, list[Tensor], list[Tensor], list[Tensor]]:
        """Run the critic forwards and backwards, from the first layer's pre-activations `value`.

        Returns the scores, the hidden outputs, the gates, and the score's gradient with respect to
        each layer's pre-activations.
        """
        outputs, gates = [], []
        for k, mask in enumerate(masks, start=1):
            gates.append(value.sign().clamp_(min=NEGATIVE_SLOPE).mul_(mask))
            outputs.append(value * gates[-1])
            value = outputs[-1] @ self.matrices[k]
            if k < len(masks):
                value += self.biases[k]
        slopes = [gates[-1] * self.matrices[-1].T, torch.ones_like(value)]
        for k in range(len(masks) - 1, 0, -1):
            slopes.insert(0, (slopes[0] @ self.matrices[k].T).mul_(gates[k - 1]))
        return value, outputs, gates, slopes
