"""What each way of departing from SDV's CTGAN does to the employed share (15 minutes)."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.measuring import report
from leaklab.data.folds import outer_folds
from leaklab.data.stored import shipped_table
from leaklab.generators.base import BFLOAT16
from leaklab.generators.ctgan import CtganSettings
from leaklab.generators.ctgan_fast.model import Model, fit_modes
from leaklab.metrics.similarity import similarity
from leaklab.study.steps import training_data

FOLDS, EPOCHS, ROWS = 2, range(11, 21), 5_000


class Unshuffled(Model):
    def shuffled(self, conditions: Tensor) -> Tensor:
        return conditions


class RoundedProducts(TorchDispatchMode):
    """The arithmetic of a processor that has bfloat16, at the speed of one that does not."""

    def __torch_dispatch__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, aten = kwargs or {}, torch.ops.aten
        if call.overloadpacket not in (aten.mm, aten.addmm_) or args[0].dtype != torch.bfloat16:
            return call(*args, **kwargs)
        product = args[-2].float() @ args[-1].float()
        if call.overloadpacket is aten.addmm_:
            return args[0].copy_(product + args[0])
        return kwargs["out"].copy_(product) if "out" in kwargs else product.bfloat16()


def watch(model: Model, fold: int, name: str, *, and_frozen: bool = False) -> None:
    """A GAN swings from epoch to epoch, so the share is measured after each of the last ten."""
    training, draw = model.coding.training, model.conditions.for_training
    found: dict[str, list[tuple[float, float]]] = {}
    for epoch in EPOCHS:
        model.train(epoch, lambda *_: None)
        frozen = {"frozen normalisation": model.forward(draw(model.uniform(10_000)))}
        for how, like in {name: None, **(frozen if and_frozen else {})}.items():
            rows = model.sample(ROWS, draw, like)
            quality = similarity(training.schema, training.members, rows, np.ones(ROWS)).overall
            found.setdefault(how, []).append((rows[:, -1].mean(), quality))
    for how, values in found.items():
        shares, qualities = np.array(values).T
        swing = f"{shares.mean():.3f} (SD {shares.std(ddof=1):.3f}, last {shares[-1]:.3f})"
        report(f"Fold {fold + 1}, {how}", f"{swing}, quality {qualities.mean():.3f}")


def main() -> None:
    torch.set_num_threads(1)
    for k, fold in enumerate(outer_folds(shipped_table("acs-ma-2018"), 5_000, 0)[:FOLDS]):
        training, rest = training_data(fold, 20), (CtganSettings(), k, "cpu")
        modes, of_fewer = fit_modes(training, k), fit_modes(replace(training, repeats=4), k)
        watch(Model(training, modes, *rest), k, "as SDV", and_frozen=True)
        watch(Unshuffled(training, modes, *rest), k, "unshuffled conditions")
        watch(Model(training, of_fewer, *rest), k, "mixtures of 20,000 rows")
        with RoundedProducts():
            watch(Model(training, modes, CtganSettings(), k, BFLOAT16), k, "bfloat16")
