"""The one place that talks to SDV: its table dictionaries, metadata, seeds, device and progress."""

import math
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
import pandas as pd
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from leaklab.data.schema import Column
from leaklab.generators.base import Training
from leaklab.generators.common_values import CommonValueCodes
from leaklab.generators.torch_fit import torch_device
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.messages import unknown
from leaklab.utils.settings import Settings

TABLE = "members"
STEPS_PER_REPORT = 20


@contextmanager
def _temporary_data_folder() -> Iterator[None]:
    """Point the user's data folder elsewhere, through the variables that platformdirs reads."""
    names = "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"
    before = {name: os.environ[name] for name in names if name in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(dict.fromkeys(names, folder))
        try:
            yield
        finally:
            for name in names:
                del os.environ[name]
            os.environ.update(before)


with _temporary_data_folder():  # Importing SDV writes its logging settings there.
    from sdv import single_table
    from sdv.metadata import Metadata


def generate(
    kind: str,
    training: Training,
    settings: Settings,
    seed: int,
    progress: Progress,
    device: str | None = None,
    **axes: Any,
) -> Output:
    """Fit SDV's class called `kind` on the repeated table, and sample as many rows."""
    if not hasattr(single_table, kind):
        raise ValueError(unknown("SDV synthesizer", kind, dict.fromkeys(single_table.__all__)))
    arguments = dict(settings) | axes
    if device:
        arguments["enable_gpu"] = torch_device(device).type != "cpu"
    coding, rng = _Coding(training), np.random.default_rng(seed)
    frame = to_frame(coding.columns, coding.encode(training.repeated(rng), rng))
    np.random.seed(seed)  # noqa: NPY002 - SDV fits from the global state.
    torch.manual_seed(seed)
    # CTGAN would start a process pool of its own inside this worker.
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="sequential"):
        synthesizer = getattr(single_table, kind)(metadata(coding.columns), **arguments)
        with _reporting(synthesizer.get_parameters(), len(frame), progress):
            synthesizer.fit({TABLE: frame})
        progress(0.95, "sampling")
        # SDV has no public way to seed its sampling, and would use one seed for every fold.
        synthesizer._set_random_state(seed)
        rows = synthesizer.sample(num_rows=training.size)[TABLE]
    made = {"rows": coding.decode(rows[frame.columns].astype(float).to_numpy())}
    if hasattr(synthesizer, "get_loss_values"):
        losses = synthesizer.get_loss_values().drop(columns="Batch", errors="ignore")
        made["losses"] = losses.astype(float).groupby("Epoch").mean().to_numpy()
    return made


class _Coding:
    """Converts rows to and from the table that SDV is given.

    A numeric column's common values go into an extra categorical column, and random ordinary values
    take their place. A column with an extreme scale or offset is standardised, because SDV's
    tolerances are absolute. Any other table is unchanged, so its results are SDV's own.
    """

    def __init__(self, training: Training) -> None:
        self._own, members = training.schema.columns, training.members
        self._common = CommonValueCodes(training.schema, members)
        codes = dict(zip(self._common.values, self._common.encode(members).T, strict=True))
        self._ordinary = {
            i: members[~np.isnan(members[:, i]) & (codes.get(i, 0) == 0), i]
            for i, column in enumerate(self._own)
            if not column.categorical
        }
        self._kept = [i for i in range(len(self._own)) if i not in codes or len(self._ordinary[i])]
        self.columns = [self._own[i] for i in self._kept] + [Column("", "categorical")] * len(codes)
        self._units = {}
        for i, values in self._ordinary.items():
            centre, spread = (values.mean(), values.std()) if len(values) else (0, 0)
            if spread and not (0.01 < spread < 1e6 and abs(centre) < 1e3 * spread):
                self._units[i] = centre, spread

    def encode(self, rows: Array, rng: np.random.Generator) -> Array:
        rows, codes = rows.copy(), self._common.encode(rows)
        for i, code in zip(self._common.values, codes.T, strict=True):
            if i in self._kept:
                rows[code > 0, i] = rng.choice(self._ordinary[i], np.count_nonzero(code))
        for i, (centre, spread) in self._units.items():
            rows[:, i] = (rows[:, i] - centre) / spread
        return np.column_stack([rows[:, self._kept], codes])

    def decode(self, made: Array) -> Array:
        rows = np.zeros((len(made), len(self._own)))
        rows[:, self._kept], codes = np.split(made, [len(self._kept)], axis=1)
        for i, (centre, spread) in self._units.items():
            seen = self._ordinary[i]
            values = (centre + spread * rows[:, i]).clip(seen.min(), seen.max())
            rows[:, i] = values.round() if self._own[i].integer else values
        return self._common.restore(rows, codes)


def to_frame(columns: Sequence[Column], rows: Array) -> pd.DataFrame:
    """The rows as a data frame for SDV, with columns named c0, c1 and so on.

    The user's own names are not used, because they could mean something to SDV.
    """
    frame = pd.DataFrame(rows, columns=[f"c{i}" for i in range(rows.shape[1])])
    categorical = [f"c{i}" for i, column in enumerate(columns) if column.categorical]
    return frame.astype(dict.fromkeys(categorical, int)).astype(dict.fromkeys(categorical, str))


def metadata(columns: Sequence[Column]) -> Metadata:
    """Build SDV's metadata from the schema, because SDV's guesses change with the row count."""
    types = {
        f"c{i}": {"sdtype": "categorical" if column.categorical else "numerical"}
        for i, column in enumerate(columns)
    }
    return Metadata.load_from_dict({"tables": {TABLE: {"columns": types}}})


@contextmanager
def _reporting(parameters: dict[str, Any], rows: int, progress: Progress) -> Iterator[None]:
    """Report the progress of an SDV fit through torch's optimiser hook, as SDV has no callback.

    The hook runs in the training thread, so `progress` can cancel the fit by raising an exception.
    """
    epochs, batches, steps = parameters.get("epochs", 1), rows / parameters.get("batch_size", 1), 0
    if critic_steps := parameters.get("discriminator_steps"):  # A GAN drops the last, short batch.
        per_epoch = max(1, int(batches)) * (critic_steps + 1)
    else:
        per_epoch = math.ceil(batches)

    def report(*_: Any) -> None:
        nonlocal steps
        steps += 1
        if steps % STEPS_PER_REPORT == 0:
            done = min(steps / per_epoch, epochs)
            progress(0.05 + 0.9 * done / epochs, f"epoch {math.ceil(done)}")

    progress(0, "preparing columns")
    with register_optimizer_step_post_hook(report):
        yield
