"""The one place that talks to SDV: its table dictionaries, metadata, seeds and progress."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
import pandas as pd
import torch
from sdv.metadata import Metadata

from leaklab.base.arrays import Array, Progress
from leaklab.data.schema import Schema
from leaklab.generators.base import Training

TABLE = "members"


def synthesise(
    kind: type, training: Training, seed: int, progress: Progress, **settings: Any
) -> tuple[Array, Any]:
    """Fit a synthesizer of class `kind` on the repeated table. Returns its rows, and itself."""
    frame = to_frame(training.schema, training.repeated(np.random.default_rng(seed)))
    np.random.seed(seed)  # noqa: NPY002 - SDV fits from the global state.
    torch.manual_seed(seed)
    # CTGAN would start a process pool of its own inside this worker.
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="sequential"):
        synthesizer = kind(metadata(training.schema), **settings)
        with _watching(synthesizer, settings.get("epochs"), progress):
            synthesizer.fit({TABLE: frame})
        progress(0.95, "sampling")
        synthesizer._set_random_state(seed)  # Otherwise every fit samples with one constant seed.
        rows = synthesizer.sample(num_rows=training.size)[TABLE]
    return rows[frame.columns].astype(float).to_numpy(), synthesizer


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


@contextmanager
def _watching(synthesizer: Any, epochs: int | None, progress: Progress) -> Iterator[None]:
    """SDV has no callback, so a thread reads the epoch off its growing table of losses."""
    finished = threading.Event()

    def watch() -> None:
        while epochs and not finished.wait(1):
            losses = getattr(getattr(synthesizer, "_model", None), "loss_values", None)
            if losses is not None:
                done = losses["Epoch"].nunique()
                progress(0.05 + 0.9 * done / epochs, f"epoch {min(done + 1, epochs)}")

    progress(0, "preparing columns")
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
