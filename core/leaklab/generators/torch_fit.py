"""A torch training loop that gives the same result however often it is paused and resumed.

Each epoch is seeded from its own number, and a checkpoint holds everything else. A step never
leaves its device, so on CUDA it is recorded once as a graph, and then replayed in a single call.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.seeds import derive_seed

AVERAGING = 0.999
"""The decay of the exponential moving average of the weights."""


def torch_device(name: str) -> torch.device:
    """The torch device for a name that `chosen_device` gave."""
    device = torch.device(name.partition("-")[0])
    if not torch.get_device_module(device).is_available():
        raise ValueError(f"LEAKLAB_DEVICE is {name}, but torch finds no such device here")
    return device


def add_to_rows(matrix: Tensor, rows: Tensor, values: Tensor) -> None:
    """`matrix[rows] += values`, where rows may repeat."""
    if matrix.is_cuda:  # On CUDA, `index_add_` is not deterministic.
        hot = torch.arange(len(matrix), device=matrix.device)[:, None] == rows
        matrix.addmm_(hot.to(values.dtype), values)
    elif matrix.dtype == torch.bfloat16:  # bfloat16 is too coarse for a running sum.
        matrix.copy_(matrix.float().index_add_(0, rows, values.float()))
    else:
        matrix.index_add_(0, rows, values)


class Weights:
    """A network's weights in one vector, with Adam's state, so that an update is one operation.

    shapes: each matrix's rows, columns and fan-in. Each is initialised like `torch.nn.Linear`.
    values: the vector, in at least float32.
    matrices, gradients: views of the working copy of it and of `gradient`, both in `dtype`.
    """

    def __init__(
        self,
        shapes: Sequence[tuple[int, int, int]],
        rng: torch.Generator,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self._shapes = [shape[:2] for shape in shapes]
        drawn = [
            (torch.rand(rows * columns, generator=rng, device=rng.device) * 2 - 1) / fan_in**0.5
            for rows, columns, fan_in in shapes
        ]
        self.values = torch.cat(drawn).to(torch.promote_types(dtype, torch.float32))
        self.state = {
            "values": self.values,
            "mean": torch.zeros_like(self.values),
            "square": torch.zeros_like(self.values),
            "steps": self.values.new_zeros(()),
        }
        self._working = self.values.to(dtype)
        self.gradient = torch.zeros_like(self._working)
        self._exact_gradient = self.gradient.to(self.values.dtype)
        self.matrices, self.gradients = self.split(self._working), self.split(self.gradient)

    def split(self, vector: Tensor) -> list[Tensor]:
        pieces = vector.split([math.prod(shape) for shape in self._shapes])
        return [piece.view(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def use(self, values: Tensor) -> None:
        """Make `matrices` hold these weights, such as their moving average."""
        self._working.copy_(values)

    def update(self, rate: float, betas: tuple[float, float], decay: float = 0.0) -> None:
        # Making a `torch.optim.Adam` imports torch's compiler, which costs each worker 0.8 s.
        mean, square, steps = ([self.state[name]] for name in ("mean", "square", "steps"))
        adam(
            [self.values],
            [self._exact_gradient.copy_(self.gradient)],
            mean,
            square,
            [],
            steps,
            fused=True,
            capturable=self.values.is_cuda,
            amsgrad=False,
            beta1=betas[0],
            beta2=betas[1],
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
        self.use(self.values)


class Trainer(ABC):
    """A resumable training loop, which a model subclasses.

    A checkpoint holds the `networks` by name, and `average`: a moving average of the first one.
    The subclass makes its networks, and then passes them to `start`.
    """

    networks: dict[str, Weights]
    average: Tensor

    def __init__(self, seed: int, device: str) -> None:
        self.seed, self.device = seed, torch_device(device)
        self.torch_rng = torch.Generator(self.device)
        self.losses: list[list[float]] = []
        self.reseed("start")

    def start(self, checkpoint: Output | None, **networks: Weights) -> None:
        self.networks = networks
        self._averaged = next(iter(networks.values()))
        self.average = self._averaged.values.clone()
        if checkpoint:
            self.losses = checkpoint["losses"].tolist()
            self._restore(checkpoint)

    @abstractmethod
    def step(self) -> None:
        """Make one training update. It must work in place, and copy nothing from the device."""

    @abstractmethod
    def train_epoch(self, step: Callable[[], None]) -> list[float]:
        """Call `step` for each batch. Returns the losses to record."""

    def train(self, epochs: int, progress: Progress) -> Output:
        """Train until `epochs` are done in total, and return the checkpoint."""
        first = len(self.losses)
        step = self._graph.replay if self.device.type == "cuda" else self.step
        for epoch in range(first, epochs):
            progress((epoch - first) / (epochs - first), f"epoch {epoch + 1}")
            self.reseed("epoch", epoch)
            self.losses.append(self.train_epoch(step))
        return self._saved() | {"losses": np.array(self.losses)}

    def update_average(self) -> None:
        """Update the moving average of the weights, with a shorter memory in the first steps."""
        share = (9 / (9 + self._averaged.state["steps"])).clamp_(min=1 - AVERAGING)
        self.average.lerp_(self._averaged.values, share)

    def reseed(self, *stage: str | int) -> None:
        seed = derive_seed(self.seed, *stage)
        self.torch_rng.manual_seed(seed)
        self.rng = np.random.default_rng(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.torch_rng, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.torch_rng, device=self.device)

    def tensor(self, array: Array) -> Tensor:
        """The array as a tensor on the device, in float32 or int64."""
        kind = torch.float32 if array.dtype.kind == "f" else torch.int64
        return torch.tensor(array, dtype=kind, device=self.device)

    @cached_property
    def _graph(self) -> torch.cuda.CUDAGraph:
        """Record one training step as a CUDA graph.

        CUDA must run a step before it can record one, so the state is restored afterwards.
        """
        before, graph = self._saved(), torch.cuda.CUDAGraph()
        self.step()
        graph.register_generator_state(self.torch_rng)
        with torch.cuda.graph(graph):
            self.step()
        self._restore(before)
        return graph

    def _saved(self) -> Output:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._state().items()}

    def _restore(self, saved: Output) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(torch.tensor(saved[name]))
        for weights in self.networks.values():
            weights.use(weights.values)

    def _state(self) -> dict[str, Tensor]:
        return {"average": self.average} | {
            f"{network}.{name}": tensor
            for network, weights in self.networks.items()
            for name, tensor in weights.state.items()
        }
