"""Results with made-up scores, so that a test can state the numbers that it is about.

Their intervals, tests and verdicts are worked out by the engine's own code.
"""

import numpy as np
import pandas as pd

from leaklab import Result, Study
from leaklab.attacks import ATTACKS
from leaklab.execution.results import Manifest
from leaklab.metrics.base import Conditions
from leaklab.metrics.registry import describe
from leaklab.study.arms import Arm
from leaklab.study.comparisons import comparison_frames
from leaklab.study.scores import Measure, copies_frame, leaks_frame, score_frames, summary_tests
from leaklab.study.versions import versions_of

WOBBLE = np.array([-0.01, -0.005, 0, 0.005, 0.01])
"""Around each mean. Its standard error is 0.0035, so 0.013 above chance has p = 0.01."""
DATA = {"name": "staff", "title": "staff.csv", "rows": 9000, "people": 9000, "columns": list("abc")}
DATA |= {"label": "hired", "label_kind": "classes", "classes": 2, "positive": "yes"}
DATA |= {"sensitive": "group", "protected": "b", "protected_share": 0.3, "groups": 2}
DATA |= {"training_rows": 7200, "test_rows": 1800}
_CHOICES = {"n", "m", "epochs", "epsilon", "target", "defence", "forest.max_depth"}


def arm(generator, *, folds=5, copies=None, leaf=None, **given):
    """An arm's choices and scores. A score is a mean, or a list of each fold's value.

    copies: how many of 1,000 members, and of 4,000 non-members, have one in each fold.
    """
    choices = {"n": 5000, "m": 100_000} | {k: v for k, v in given.items() if k in _CHOICES}
    choices |= {f"{generator}.leaf": leaf} if leaf else {}
    scores = {name: value for name, value in given.items() if name not in _CHOICES}
    if "mia" in scores:
        scores.setdefault("mia_auc", scores["mia"])
    return Arm(generator, **choices), scores, folds, copies


def made(*arms, chance=(), data=(), settings=(), frames=(), unmeasured=(), **manifest):
    """`chance` holds the fields of `Conditions`, and `unmeasured` (arm, metric, reason)."""
    conditions, measures = Conditions(**{"shuffled": 0.9} | dict(chance)), {}
    for place, (one, scores, folds, copies) in enumerate(arms):
        measures[one] = {
            metric: _measure(value, folds, place, describe(metric).chance(conditions))
            for metric, value in scores.items()
        }
        for who, hits, people in zip(
            ("members", "non_members"), copies or (), (1000, 4000), strict=False
        ):
            counted = _measure([hits / people] * folds, folds, 0, copies[1] / 4000)
            counted.counts = [np.array([hits, people])] * folds
            measures[one][f"copies_{who}"] = counted
    keys = {one: next(iter(own.values())).splits for one, own in measures.items()}
    own = score_frames({a: {key: {} for key in keys[a]} for a in keys}, measures, audit=False)
    own |= comparison_frames(own["scores"], {one.name: one.baseline.name for one in measures})
    totals = {(a.name, n): m.totals for a in measures for n, m in measures[a].items() if m.counts}
    own["copies"] = copies_frame(totals)
    own["leaks"] = leaks_frame(summary_tests(own["summary"], totals, audit=False))
    own["unmeasured"] = pd.DataFrame(unmeasured, columns=["arm", "metric", "reason"])
    ran = {describe(metric).attack for metric in own["summary"]["metric"]}
    default = Study(attacks=[name for name in ATTACKS if name in ran]).model_dump(mode="json")
    about = {"kind": "study", "name": "Made up", "libraries": {"leaklab": "1"}}
    about |= {"versions": versions_of("study", [])}
    about |= {"settings": default | dict(settings), "data": DATA | dict(data)}
    return Result(Manifest(**about | manifest), own | dict(frames))


def _measure(value, folds, place, chance):
    values = value if isinstance(value, list) else value + np.resize(np.roll(WOBBLE, place), folds)
    keys = [divmod(fold, 5) for fold in range(len(values))]
    splits = {key: np.array([one]) for key, one in zip(keys, values, strict=True)}
    return Measure(splits, dict.fromkeys(keys, chance))


def sweep():
    """Trees over three leaves and three N, and a network over epochs, with its losses."""
    arms, losses = [], []
    for n in (500, 5000, 25_000):
        crowd = 1 / np.log10(n)
        arms.append(_scored("identity", 0.8 - crowd / 20, 0.6 + crowd, n=n, quality=[1.0] * 5))
        for leaf in (25, 100, 400):
            leak = 0.5 + 3.5 * crowd / leaf**0.5 - 0.04
            arms.append(_scored("cart", 0.79 - crowd / 20 - leaf / 9000, leak, n=n, leaf=leaf))
    for epochs in (1, 5, 20):
        arms.append(_scored("autoregressive", 0.77, 0.49 + epochs / 80, epochs=epochs))
    for fold, epoch in np.ndindex(5, 20):
        both = 9 + 2 / (epoch + 1) + fold / 30
        losses.append((arms[-1][0].name, fold, epoch + 1, both - epoch / 9, both + epoch / 12))
    columns = ["arm", "fold", "epoch", "members_loss", "non_members_loss"]
    return made(*arms, frames={"training": pd.DataFrame(losses, columns=columns)})


def _scored(generator, utility, leak, quality=0.96, **choices):
    scores = {"utility": utility, "label_fidelity": utility, "quality": quality, "aia_strong": 0.54}
    return arm(generator, mia=(leak + 0.5) / 2, strongest_auc=leak, **scores, **choices)


REAL = arm("identity", utility=0.8, mia=0.8, strongest_auc=0.9, aia_strong=0.6)
CART = "cart n=5000 m=100000"
OVERLAP = "The tables overlap, which hides a leak."
QUIET = {"utility": 0.8, "mia": 0.5, "strongest_auc": 0.5, "aia_strong": 0.5}


def other(generator="cart", **changes):
    """An arm as useful as `REAL`, with no leak, but for `changes`. None leaves a score out."""
    return arm(generator, **{k: v for k, v in (QUIET | changes).items() if v is not None})
