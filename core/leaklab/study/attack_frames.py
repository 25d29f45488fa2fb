"""What attacks found about a table as a whole, as frames of a result."""

from collections import Counter

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import COLUMNS, COORDINATES
from leaklab.attacks.tracing import share_limit
from leaklab.data.schema import Schema
from leaklab.study.plan import Found


def attack_frames(found: Found, schema: Schema) -> dict[str, pd.DataFrame]:
    """Each frame is absent if it would be empty.

    share_limit: for tracing, its free coordinates d, the members N, and the best AUC they allow.
    copied_columns: the columns that the search named, and in how many folds.
    """
    limits, copied = [], []
    for arm, folds in found.items():
        for name, entry in ATTACKS.items():
            outputs = [goals[name] for goals in folds.values() if name in goals]
            if outputs and COORDINATES in outputs[0] and not entry.combines:
                d, members = np.mean([output[COORDINATES] for output in outputs], axis=0)
                sizes = {"coordinates": d, "members": members, "limit": share_limit(d, members)}
                limits.append({"arm": arm.name, "attack": name, **sizes})
        named = Counter(
            position
            for goals in folds.values()
            for position in {int(j) for output in goals.values() for j in output.get(COLUMNS, ())}
        )
        copied += [
            {"arm": arm.name, "column": schema.names[j], "folds": named[j]} for j in sorted(named)
        ]
    frames = {"share_limit": limits, "copied_columns": copied}
    return {name: pd.DataFrame(rows) for name, rows in frames.items() if rows}
