"""Real results of every kind, small enough to compute in this process, and shared by all tests."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import leaklab
from leaklab import Audit, Study
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, compute, people

TRAIN, HOLDOUT, FRESH = (people(400, seed) for seed in range(3))
LONG = "Income last year, before tax & benefits (in $; 100% of it)"


def _mailed(frame, start):
    return frame.assign(email=[f"person{start + k}@example.org" for k in range(len(frame))])


def _audit(**settings):
    default = {"data": TRAIN, "holdout": HOLDOUT, "synthetic": FRESH, "attacks": ("dcr", "linkage")}
    return Audit(**default | settings)


def _awkward():
    """Three classes, four groups, and names that are long or mean something to LaTeX."""
    frame = people(400).rename(columns={"age": LONG}).drop(columns="hired")
    return frame.assign(grade=pd.qcut(frame["skill"] + people(400, 1)["skill"], 3, list("abc")))


_SMALL = {"n": 100, "m": 1000}
_WORK = {
    "copied": lambda: _audit(
        synthetic=TRAIN.sample(frac=1, random_state=0), attacks=("mia", "aia", "linkage"), **ROLES
    ),
    "fresh": lambda: _audit(
        attacks=("mia", "aia", "strongest"), references=2, max_detection_limit=0.5, **ROLES
    ),
    "no holdout": lambda: _audit(holdout=None),
    "shifted": lambda: _audit(holdout=HOLDOUT.assign(age=HOLDOUT["age"] + 25)),
    "one file": lambda: _audit(holdout=TRAIN, synthetic=TRAIN),
    "identifiers": lambda: _audit(
        data=_mailed(TRAIN, 0), holdout=_mailed(HOLDOUT, 400), synthetic=_mailed(FRESH, 0)
    ),
    "classes": lambda: Study(
        data=_awkward(), label="grade", sensitive="town", attacks=("mia", "aia", "dcr"), **_SMALL
    ),
    "number": lambda: Study(
        data=people(400), label="skill", label_kind="number", attacks="mia", **_SMALL
    ),
    "rare group": lambda: Study(
        data=people(600).assign(group=np.where(np.arange(600) < 6, "b", "a")), **ROLES, **_SMALL
    ),
}


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """The result of that name, computed once."""
    paths = StoragePaths.locate(tmp_path_factory.mktemp("figures"))

    @cache
    def result(name):
        found = compute(_WORK[name](), paths)
        return leaklab.Result(found.manifest, found.frames, paths)

    return result
