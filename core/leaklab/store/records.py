"""Per-person data. It stays in the cache and out of saved results, so it may need recomputing."""

import numpy as np
import pandas as pd

from leaklab.audit import Audit
from leaklab.base.errors import InputError
from leaklab.base.home import Home
from leaklab.protocol.layout import Cell
from leaklab.protocol.planning.audit import lay_out_audit
from leaklab.protocol.planning.study import lay_out_study
from leaklab.runs.cache import StageCache
from leaklab.runs.results import Result
from leaklab.study import Study


def most_exposed(result: Result, home: Home, arm: str, attack: str) -> pd.DataFrame | None:
    """The first fold's members whom the attack is surest of, or None if they are not cached."""
    cell, cache = _first_fold(result, home, arm), StageCache.of(home, result.manifest.settings)
    if cell is None or (found := cache.load(cell.goals[attack])) is None:
        return None
    table = cell.fold.table
    ranks = {"Attack score": found["top_scores"], "Non-members as high": found["top_rivals"]}
    values = table.schema.decode(table.values[found["top_rows"]])
    return pd.concat(
        [pd.DataFrame(ranks), values.rename(columns={k: f"{k} " for k in ranks})], axis=1
    )


def synthetic_table(result: Result, home: Home, arm: str) -> pd.DataFrame | None:
    """The first fold's synthetic table, shuffled, or None if it is not cached."""
    cell, cache = _first_fold(result, home, arm), StageCache.of(home, result.manifest.settings)
    if cell is None or (found := cache.load(cell.synthetic)) is None:
        return None
    rows = np.repeat(found["rows"], found["counts"], axis=0)
    return cell.fold.table.schema.decode(np.random.default_rng(0).permutation(rows).astype(float))


def _first_fold(result: Result, home: Home, arm: str) -> Cell | None:
    """None if this machine lacks the result's table or generator."""
    manifest = result.manifest
    try:
        if manifest.kind == "audit":
            layout = lay_out_audit(Audit(**manifest.settings), home)
        else:
            layout = lay_out_study(Study(**manifest.settings), home)
    except InputError:
        return None
    if layout.table.fingerprint != manifest.data.get("fingerprint"):
        return None
    return next((cell for cell in layout.cells if cell.arm.name == arm), None)
