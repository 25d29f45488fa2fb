"""The strongest attack beside the best single one, on our generators and on other tools' tables.

Set LEAKLAB_RELEASES to a folder with the Adult files of `mostly-ai/paper-fidelity-accuracy`.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.in_process import compute
from benchmarks.measuring import report
from leaklab import Audit, Study, load
from leaklab.attacks import ATTACKS, inputs_of

SINGLE = [attack.name for attack in inputs_of(ATTACKS["strongest"])]
RELEASES = {
    "synthpop": 0.934,
    "gretel": 0.611,
    "flip50": 0.916,
    "synthcity-bayesian_network": 0.667,
    "mostly": 0.542,
}
"""The AUC that the strongest attack had at commit 62a82ca. It may lose `SLACK`."""
SLACK = 0.005
SHARES = {"independent": "at least 0.60", "copula": "at least 0.54", "disjoint": "0.50"}
"""The strongest attack's AUC at N = 1,000, where only the columns' shares can leak."""
CLOSE = 0.01


def main() -> None:
    _tracing()
    close = []
    for name, scores in (*_releases(), *_generators()):
        best = max(SINGLE, key=lambda attack: scores[f"{attack}_auc"])
        own, rival = scores["strongest_auc"], scores[f"{best}_auc"]
        close.append(own >= rival - CLOSE)
        report(name, f"{own:.3f} ({scores['strongest_tpr_1pct']:.3f}); {best} {rival:.3f}")
    report(f"Within {CLOSE} of the best single attack", f"{sum(close)} of {len(close)}", "90%")


def _tracing() -> None:
    attacks, seeds = ("tracing", "strongest"), (0, 1, 2)
    for name, target in SHARES.items():
        study = Study(n=1000, generators=name, attacks=attacks, seed=seeds)
        result = compute(study.replace(reference_generator="identity"))
        own = result.summary[result.summary["generator"] == name].set_index("metric")
        limit = result.frames["share_limit"].set_index("arm").loc[own["arm"].iloc[0], "limit"]
        tracing, strongest = (own.loc[f"{attack}_auc", "mean"] for attack in attacks)
        report(name, f"{strongest:.3f}; tracing {tracing:.3f}, its optimum {limit:.3f}", target)


def _releases() -> Iterator[tuple[str, pd.Series]]:
    if not (folder := os.environ.get("LEAKLAB_RELEASES")):
        return
    train, holdout, *made = (Path(folder, f"adult_{n}.csv.gz") for n in ("trn", "val", *RELEASES))
    for name, path in zip(RELEASES, made, strict=True):
        result = compute(Audit(data=train, holdout=holdout, synthetic=path, label="income"))
        scores = result.summary.query("generator == 'synthetic'").set_index("metric")["mean"]
        assert result.verdict
        report(name, f"{scores['strongest_auc']:.3f}", f"at least {RELEASES[name] - SLACK:.3f}")
        yield f"{name} ({result.verdict['verdict']})", scores


def _generators() -> Iterator[tuple[str, pd.Series]]:
    for example in ("census-generators", "adult-generators"):
        means = load(example).summary.pivot(index="generator", columns="metric", values="mean")
        yield from ((f"{example}: {name}", scores) for name, scores in means.iterrows())
