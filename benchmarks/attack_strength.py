"""The strongest attack beside the best single one, on our generators and on other tools' tables.

Set LEAKLAB_RELEASES to a folder with the Adult files of `mostly-ai/paper-fidelity-accuracy`.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.in_process import compute
from benchmarks.measuring import report
from leaklab import Audit, load
from leaklab.attacks import ATTACKS, inputs_of

SINGLE = [attack.name for attack in inputs_of(ATTACKS["strongest"])]
RELEASES = ("synthpop", "gretel", "flip50", "synthcity-bayesian_network", "mostly")
CLOSE = 0.01


def main() -> None:
    close = []
    for name, scores in (*_releases(), *_generators()):
        best = max(SINGLE, key=lambda attack: scores[f"{attack}_auc"])
        own, rival = scores["strongest_auc"], scores[f"{best}_auc"]
        close.append(own >= rival - CLOSE)
        report(name, f"{own:.3f} ({scores['strongest_tpr_1pct']:.3f}); {best} {rival:.3f}")
    report(f"Within {CLOSE} of the best single attack", f"{sum(close)} of {len(close)}", "90%")


def _releases() -> Iterator[tuple[str, pd.Series]]:
    if not (folder := os.environ.get("LEAKLAB_RELEASES")):
        return
    train, holdout, *made = (Path(folder, f"adult_{n}.csv.gz") for n in ("trn", "val", *RELEASES))
    for name, path in zip(RELEASES, made, strict=True):
        result = compute(Audit(data=train, holdout=holdout, synthetic=path, label="income"))
        scores = result.summary.query("generator == 'synthetic'").set_index("metric")["mean"]
        assert result.verdict
        yield f"{name} ({result.verdict['verdict']})", scores


def _generators() -> Iterator[tuple[str, pd.Series]]:
    for example in ("census-generators", "adult-generators"):
        means = load(example).summary.pivot(index="generator", columns="metric", values="mean")
        yield from ((f"{example}: {name}", scores) for name, scores in means.iterrows())
