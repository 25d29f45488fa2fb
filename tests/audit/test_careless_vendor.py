"""Releases with a known verdict, and changes that must never improve one.

The tables are small, so the tolerances are wide. Each kind meets the cheap attacks, either with or
without a label and an attribute. `benchmarks.careless_vendor` runs both, with all defaults.
"""

from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab.data.sources import pin
from leaklab.utils.paths import StoragePaths
from tests.audit import vendor
from tests.audit.vendor import KINDS, ROLES, Population, Release, audit_of, is_right, release
from tests.tables import any_attacks_suffice, compute

PEOPLE = Population(300)
SMALL = {
    "max_auc": 0.62,
    "max_tpr": 0.08,
    "max_detection_limit": 0.3,
    "max_attribute_excess": 0.15,
}
GRAVITY = {"pass": 0, "review": 1, "fail": 2}
PLAIN = ["other people", "one member", "noise on every number"]
few = settings(max_examples=4, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """The verdict of a release, or of a kind. All of them share the stages that they can."""
    paths, done = StoragePaths.locate(tmp_path_factory.mktemp("vendor")), {}
    kept = pin(audit_of(Release(PEOPLE.fresh), PEOPLE, with_roles=False), paths)

    @cache
    def audit(made, with_roles=False):
        made = release(made, PEOPLE) if isinstance(made, str) else made
        special = made.synthetic.shape[1] > 20 or "person" in made.settings
        attacks = "strongest" if special else ("linkage", "marginals", "mia", "aia")
        made = replace(made, real=made.real or (kept.data, kept.holdout))
        work = audit_of(made, PEOPLE, with_roles, attacks=attacks, references=2, **SMALL)
        return compute(work, paths, done).manifest.verdict

    with pytest.MonkeyPatch.context() as patch:
        any_attacks_suffice(patch)
        patch.setattr("leaklab.audit.planner.RESAMPLES", 50)
        patch.setattr("leaklab.audit.detection_limit.TRIALS", 20)
        yield audit


def gravity(verdict):
    return GRAVITY[verdict["verdict"]]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_release_gets_its_verdict(audit, kind):
    about_roles = "label" in kind or "attribute" in kind
    verdict = audit(kind, True) if about_roles or list(KINDS).index(kind) % 5 == 4 else audit(kind)
    assert is_right(kind, verdict["verdict"]), verdict["reason"]
    assert KINDS[kind][0] != "pass" or not verdict["leak_found"], verdict["reason"]


def test_a_label_that_gives_the_attribute_away_does_not_pass(audit):
    verdict = audit(vendor.telling_label(PEOPLE), True)
    assert (verdict["verdict"], verdict["findings"][0]["kind"]) == ("review", "attribute")


def test_a_copy_that_differs_in_one_column_names_it(audit):
    assert "in every column but 'bmi'" in audit("gaps filled with the median")["reason"]
    assert "but 'income' and 'start'" in audit("dates shifted and incomes inflated")["reason"]


@few
@given(st.sampled_from(PLAIN), st.sampled_from([1, 3, 30, 200]))
def test_replacing_synthetic_rows_with_members_never_improves_the_verdict(audit, kind, count):
    rows = pd.concat([release(kind, PEOPLE).synthetic[count:], PEOPLE.train[-count:]])
    assert gravity(audit(Release(rows))) >= max(1, gravity(audit(kind)))


@few
@given(
    st.sampled_from(["one member", "a label that is made binary", "copies with no label"]),
    st.sampled_from([ROLES, {"label": "bmi"}, {"label": "income", "positive": ">=30000"}]),
    st.sampled_from([{}, {"sensitive": "job", "protected": "cook"}]),
)
def test_naming_a_label_or_an_attribute_never_improves_the_verdict(audit, kind, label, attribute):
    named = replace(release(kind, PEOPLE), roles=label | attribute)
    assert gravity(audit(named, True)) >= gravity(audit(kind))


@few
@given(st.sampled_from(PLAIN), st.integers(0, 99), st.permutations(list(PEOPLE.train)))
def test_order_and_spelling_never_change_the_verdict(audit, kind, seed, columns):
    made = release(kind, PEOPLE).synthetic
    made = made.assign(
        job=" " + made["job"].str.title(),
        outcome=made["outcome"] == "yes",
        start=made["start"].dt.strftime("%d %B %Y"),
    )
    rows, *real = (vendor.shuffled(f, seed)[columns] for f in (made, PEOPLE.train, PEOPLE.holdout))
    changed, plain = audit(Release(rows, tuple(real))), audit(kind)
    for key in ("verdict", "reason", "strongest_auc", "detection_limit"):
        assert changed[key] == plain[key]


@few
@given(
    st.sampled_from(["cards as floats", "phone numbers with a country code", "one real address"]),
    st.sampled_from(["c{}", "field_{}"]),
)
def test_neutral_column_names_never_turn_a_fail_into_a_pass(audit, kind, form):
    made = release(kind, PEOPLE)
    names = {name: form.format(k) for k, name in enumerate(made.real[0])}
    rows, *real = (frame.rename(columns=names) for frame in (made.synthetic, *made.real))
    assert audit(kind)["verdict"] == "fail"
    assert audit(Release(rows, tuple(real)))["verdict"] != "pass"
