"""A study's answer, from results whose scores are written by hand and from stored ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leaklab.execution.results import Manifest, Result
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import Estimate
from leaklab.storage.migrations import open_result
from leaklab.study.arms import ARM_COLUMNS
from leaklab.study.comparisons import comparison_frames
from leaklab.study.findings import findings, metric_state
from leaklab.study.scores import leaks_frame, summary_tests

REAL = {"utility": 0.79, "quality": 1.0, "strongest_auc": 0.977, "aia_strong": 0.547}
MADE = {"utility": 0.74, "quality": 0.95, "strongest_auc": 0.5, "aia_strong": 0.547}
SPREAD = np.array([-1, -0.5, 0, 0.5, 1])


def study(real=None, noise=0.004, manifest=None, **made):
    """A mean stands for five folds around it. A pair is a mean and its own noise."""
    scores, summary = [], []
    for arm, own, turn in (("identity", REAL | (real or {}), 0), ("cart", MADE | made, 2)):
        for metric, given in own.items():
            mean, width = given if isinstance(given, tuple) else (given, noise)
            values = mean + width * np.roll(SPREAD, turn)
            estimate, chance = Estimate.from_folds(values), 0.91 if metric == "quality" else 0.5
            key = dict.fromkeys(ARM_COLUMNS) | {"arm": arm, "generator": arm, "defence": "none"}
            key |= {"metric": metric, "chance": chance}
            scores += [key | {"fold": k, "value": value} for k, value in enumerate(values)]
            p = estimate.p_above(chance) if describe(metric).threat else np.nan
            low, high = estimate.interval()
            figures = {"mean": mean, "ci_low": low, "ci_high": high, "leak_p": p, "folds": 5}
            summary.append(key | figures)
    frames = {"scores": pd.DataFrame(scores), "summary": pd.DataFrame(summary)}
    frames |= comparison_frames(frames["scores"], {"identity": "identity", "cart": "identity"})
    frames["leaks"] = leaks_frame(summary_tests(frames["summary"], {}, audit=False))
    fields = {"settings": {"attacks": ["strongest", "aia"]}, "data": {"sensitive": "sex"}}
    return Result(Manifest(kind="study", name="", **fields, **manifest or {}), frames)


@pytest.mark.parametrize(
    ("auc", "state"), [(0.5, "none found"), (0.517, "trace"), (0.552, "trace"), (0.6, "leak")]
)
def test_size_comes_before_significance(auc, state):
    result = study(strongest_auc=auc)
    part = findings(result)["cart"].membership
    assert (part.state, part.real_state, part.change) == (state, "leak", "lower")
    assert (part.real.value, part.own.value) == (0.977, auc)
    assert metric_state(result, "cart", "strongest_auc") == state


def test_significant_here_and_not_there_is_no_change():
    part = findings(study(aia_strong=(0.539, 0.06)))["cart"].attribute
    assert (part.real_state, part.state, part.change) == ("trace", "none found", "same")
    assert findings(study(utility=(0.65, 0.3)))["cart"].utility.change == "unclear"


@pytest.mark.parametrize(
    ("real", "own", "nothing"),
    [
        (0.79, 0.502, True),
        (0.79, (0.54, 0.08), True),
        (0.79, (0.65, 0.3), False),
        (0.79, 0.55, False),
        (0.505, 0.502, False),
    ],
)
def test_a_generator_at_chance_has_learnt_nothing_if_there_was_something(real, own, nothing):
    assert findings(study({"utility": real}, utility=own))["cart"].learnt_nothing == nothing


@pytest.mark.parametrize(
    ("quality", "state"), [(0.755, "below floor"), (0.911, "at floor"), (0.95, "above floor")]
)
def test_quality_is_read_against_its_floor(quality, state):
    assert findings(study(quality=quality))["cart"].quality.state == state


def test_a_running_study_gives_no_verdict():
    found = findings(study(strongest_auc=0.9, manifest={"complete": False}))["cart"]
    assert found.running and not found.findings
    assert (found.membership.state, found.membership.change) == ("running", "untested")


@pytest.mark.parametrize(
    ("manifest", "state"),
    [
        ({"voiding": ["People repeat."]}, "inconclusive"),
        ({"complete": False, "failures": {"cart": "No memory."}}, "failed"),
    ],
)
def test_a_doubt_replaces_the_all_clear_but_never_a_leak(manifest, state):
    assert findings(study(manifest=manifest))["cart"].membership.state == state
    assert findings(study(strongest_auc=0.9, manifest=manifest))["cart"].membership.state == "leak"


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ("version-1/results/study", "auc"),
        ("version-2/results/study", "auc"),
        ("version-1/audit/results/13fd279c4ac0", "copies"),
        ("version-2/audit/results/e1ebda0031ed", "earlier verdict"),
    ],
)
def test_results_of_earlier_formats_have_findings(stored, kind):
    *_, made = findings(open_result(Path(__file__).parents[1] / "formats" / stored)).values()
    assert (made.membership.state, made.findings[0].kind) == ("leak", kind)
