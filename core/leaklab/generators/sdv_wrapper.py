"""The one place that talks to SDV: its table dictionaries, metadata, seeds, device and progress."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from leaklab.data.schema import Schema
from leaklab.generators.base import Training
from leaklab.generators.torch_fit import torch_device
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.errors import unknown
from leaklab.utils.settings import Settings

# Importing SDV writes its logging settings to the user's data folder, unless it is given another.
with (
    tempfile.TemporaryDirectory() as _folder,
    patch("platformdirs.user_data_dir", return_value=_folder),
):
    from sdv import single_table
    from sdv.metadata import Metadata

TABLE = "members"
STEPS_PER_REPORT = 20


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
    frame = to_frame(training.schema, training.repeated(np.random.default_rng(seed)))
    np.random.seed(seed)  # noqa: NPY002 - SDV fits from the global state.
    torch.manual_seed(seed)
    # CTGAN would start a process pool of its own inside this worker.
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="sequential"):
        synthesizer = getattr(single_table, kind)(metadata(training.schema), **arguments)
        with _reporting(synthesizer, axes.get("epochs", 1), progress):
            synthesizer.fit({TABLE: frame})
        progress(0.95, "sampling")
        synthesizer._set_random_state(seed)  # Otherwise every fit samples with one constant seed.
        rows = synthesizer.sample(num_rows=training.size)[TABLE]
    made = {"rows": rows[frame.columns].astype(float).to_numpy()}
    if (log := _log(synthesizer)) is not None:
        by_epoch = log.drop(columns="Batch", errors="ignore").astype(float).groupby("Epoch")
        made["losses"] = by_epoch.mean().to_numpy()
    return made


def to_frame(schema: Schema, rows: Array) -> pd.DataFrame:
    """Columns go by position, so that no name of the user's can mean something to SDV."""
    frame = pd.DataFrame(rows, columns=[f"c{i}" for i in range(rows.shape[1])])
    categorical = [f"c{i}" for i, column in enumerate(schema.columns) if column.categorical]
    return frame.astype(dict.fromkeys(categorical, int)).astype(dict.fromkeys(categorical, str))


def metadata(schema: Schema) -> Metadata:
    """Column types come from the schema, because SDV's guesses change with the row count."""
    columns = {
        f"c{i}": {"sdtype": "categorical" if column.categorical else "numerical"}
        for i, column in enumerate(schema.columns)
    }
    return Metadata.load_from_dict({"tables": {TABLE: {"columns": columns}}})


def _log(synthesizer: Any) -> pd.DataFrame | None:
    """A neural synthesizer's losses so far."""
    return getattr(getattr(synthesizer, "_model", None), "loss_values", None)


@contextmanager
def _reporting(synthesizer: Any, epochs: int, progress: Progress) -> Iterator[None]:
    """SDV has no callback, so its optimisers' steps report, and its losses give the epoch.

    They do so in the training thread, where a report that raises ends a cancelled fit.
    """
    steps = 0

    def report(*_: Any) -> None:
        nonlocal steps
        steps += 1
        if steps % STEPS_PER_REPORT == 0 and (log := _log(synthesizer)) is not None:
            done = int(log["Epoch"].iloc[-1]) + 1 if len(log) else 0
            progress(0.05 + 0.9 * done / epochs, f"epoch {min(done + 1, epochs)}")

    progress(0, "preparing columns")
    with register_optimizer_step_post_hook(report):
        yield
