"""The codebook against the trivial rival, under every fresh adversary, with three seeds."""

import numpy as np

from benchmarks.measuring import report
from leaklab.adversarial import codebook
from leaklab.adversarial.digits import copy_or_mean
from leaklab.data.digits import as_arrays, shipped_digits

DISTORTIONS = np.linspace(0.165, 0.235, 15)
SHARES = (0.35, 0.22, 0.12, 0.0)


def quiet(done: float, words: str) -> None:
    pass


def main() -> None:
    digits = as_arrays(digits=shipped_digits(), progress=quiet)
    classifier = codebook.guess_digits(digits=digits, progress=quiet)
    for seed in range(3):
        rival = copy_or_mean(
            digits=digits, shares=[1, 0], fresh_steps=500, seed=seed, progress=quiet
        )
        points = [
            codebook.fit_codebook(
                digits=digits,
                classifier=classifier,
                share=share,
                fresh_steps=500,
                seed=seed,
                progress=quiet,
            )
            for share in SHARES
        ]
        distortions = [float(point["distortion"]) for point in points]
        own = np.interp(DISTORTIONS, distortions, [point["leakages"].max() for point in points])
        theirs = np.interp(DISTORTIONS, rival["distortion"], rival["leakages"].max(axis=1))
        margins = 100 * (theirs - own)
        measured = f"{margins.min():.1f} to {margins.max():.1f} points fewer digits read"
        report(f"Seed {seed}, distortion 0.165 to 0.235", measured, "at least 7")
