"""Results written by hand, so that a test can state the numbers that it is about."""

import numpy as np
import pandas as pd

from leaklab.runs.results import Manifest, Result

NAN = float("nan")


def arm(generator, mean, *, metric="mia", leak_p=NAN, folds=5, test=None, **settings):
    """One arm's measure. `test` holds its comparison with identity at the same N and M."""
    row = {"generator": generator, "n": 5000, "m": 100_000, "rows": 100_000, "epochs": None}
    row |= {"epsilon": None, "target": "forest", "defence": "none"} | settings
    tail = f"n{row['n']} m{row['m']}"
    row["arm"] = f"{generator} {row['defence']} {row['epochs']} {row['epsilon']} {tail}"
    row |= {"metric": metric, "mean": mean, "ci_low": mean - 0.01, "ci_high": mean + 0.01}
    row |= {"leak_p": leak_p, "folds": folds}
    if test is not None:
        gap = test["difference"]
        usual = {"baseline": f"identity none None None {tail}", "note": ""}
        usual |= {"ci_low": gap - 0.01, "ci_high": gap + 0.01}
        usual |= {f"{key}_holm": test[key] for key in ("anova_p", "paired_p")}
        test = {"arm": row["arm"], "metric": metric} | usual | test
    return row, test


def against(difference, anova_p, paired_p=None, **more):
    paired_p = anova_p if paired_p is None else paired_p
    return {"difference": difference, "anova_p": anova_p, "paired_p": paired_p} | more


def made(*arms, complete=True, frames=None, **manifest):
    scores = [
        {"arm": row["arm"], "metric": row["metric"], "fold": fold, "value": row["mean"] + shift}
        for row, _ in arms
        for fold, shift in enumerate(np.linspace(-0.01, 0.01, row["folds"]))
    ]
    own = {
        "scores": pd.DataFrame(scores),
        "summary": pd.DataFrame([row for row, _ in arms]),
        "tests": pd.DataFrame([test for _, test in arms if test]),
    }
    usual = {"kind": "study", "name": "By hand", "settings": {}, "data": {"title": "a table"}}
    return Result(Manifest(complete=complete, **usual | manifest), own | (frames or {}))
