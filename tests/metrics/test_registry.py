"""A new metric is its own file and a line in the registry."""

import math

from leaklab import Audit, Study
from leaklab.metrics.base import Metric
from leaklab.metrics.registry import METRICS, describe
from tests.tables import ROLES, compute, mean, people

REPEATS = Metric(
    name="repeats",
    title="Rows for each member",
    explanation="How many synthetic rows there are for each member.",
    unit="Rows",
    range=(0, math.inf),
    measure=lambda given: len(given.synthetic) / len(given.members),
)


def test_a_registered_metric_is_measured_and_compared_in_studies_and_audits(paths, monkeypatch):
    monkeypatch.setitem(METRICS, REPEATS.name, REPEATS)
    settings = {"n": 20, "m": 60, "generators": "independent", "attacks": ()}
    result = compute(Study(data=people(100), **ROLES, **settings), paths)
    assert mean(result, "repeats", generator="independent") == 3
    assert "repeats" in set(result.frames["tests"]["metric"])
    assert result.manifest.versions["repeats metric"] == 1
    audited = compute(Audit(data=people(30), synthetic=people(60, 1)), paths).summary
    assert sorted(audited[audited["metric"] == "repeats"]["mean"]) == [1, 2]


def test_the_metrics_of_an_attack_that_is_not_registered_here_keep_their_meaning():
    rate = describe("own_attack_tpr_01pct")
    assert (rate.attack, rate.limit, rate.threat) == ("own_attack", 0.001, "membership")
    assert describe("something").title == "something"
