"""docs/teaching.md says what the shipped results show."""

import re
from pathlib import Path

import pytest

from leaklab.report.arms import arms_of
from leaklab.storage import precomputed_grid as grid

LESSON = " ".join((Path(__file__).parents[2] / "docs" / "teaching.md").read_text("utf-8").split())
REAL, TREES = "identity n=5000 m=100000", "cart n=5000 m=100000"
CTGAN, NETWORK = (f"{name} n=5000 m=100000 epochs=" for name in ("ctgan-fast", "autoregressive"))
ONCE, TEN = "identity n=500 m=500", "identity n=500 m=5000"
PRIVATE = ["dp n=5000 m=100000 epsilon=1", "dp n=500 m=100000 epsilon=1"]
AUC = "strongest_auc"


def arm_named(name, study=None):
    study = study or grid.Place(*map(int, re.findall(r" [nm]=(\d+)", name))).name
    return arms_of(grid.read(study), [name])[0]


@pytest.mark.parametrize(
    ("words", "study", "metric", "arms"),
    [
        ("From # to # with CTGAN", None, "utility", [REAL, f"{CTGAN}50"]),
        ("the gap falls from # to #", None, "gap", [REAL, TREES]),
        ("the loss attack falls from # to #", None, "mia", [REAL, TREES]),
        ("# with trees, and a trace with CTGAN: #", None, AUC, [TREES, f"{CTGAN}50"]),
        ("where it reaches #", None, AUC, ["ctgan-fast n=100 m=100000 epochs=50"]),
        ("1. The attack goes from # to #", grid.LESSON, "mia", [ONCE, TEN]),
        ("its utility goes from # to #", grid.LESSON, "utility", [ONCE, TEN]),
        (
            "2. The attack goes from # to #",
            grid.LESSON,
            "mia",
            [f"{a} target=logistic" for a in (ONCE, TEN)],
        ),
        ("an AUC of # to #", None, AUC, [TREES, "cart n=5000 m=5000"]),
        ("Real data stays at #", None, AUC, ["identity n=5000 m=5000"]),
        ("strongest attack goes from # to #", None, AUC, [f"{NETWORK}1", f"{NETWORK}20"]),
        (
            "about # at N = 5,000, where real data has #, and about #",
            None,
            "utility",
            [PRIVATE[0], REAL, PRIVATE[1]],
        ),
        ("and # for utility", grid.SHUFFLED, "utility", ["independent n=5000 m=100000"]),
    ],
)
def test_each_figure_is_a_shipped_one(words, study, metric, arms):
    quoted = re.search(re.escape(words).replace(r"\#", r"(0\.\d+)"), LESSON).groups()
    scores = [arm_named(name, study).mean(metric) for name in arms]
    noise = 0.02 if words.startswith("about") else 0.0051  # Private noise is never seeded.
    assert list(map(float, quoted)) == pytest.approx(scores, abs=noise)


def test_its_verdicts_are_the_screens():
    states = [arm_named(name).findings.membership.state for name in (f"{CTGAN}50", *PRIVATE)]
    assert states == ["trace", "none found", "none found"]
    assert all(arm_named(name).findings.attribute.found for name in PRIVATE)


@pytest.mark.parametrize("address", sorted(set(re.findall(r"`/(\w*\?[^`]+)`", LESSON))))
def test_each_address_of_the_demo_opens_with_nothing_to_compute(visit, address):
    page, _, query = address.partition("?")
    choices = dict(pair.split("=") for pair in query.split("&"))
    visitor = visit(page or "compare", **choices)
    assert not visitor.errors and not visitor.starting("Run (")
    assert "view" not in choices or choices["view"] in visitor.views
