"""What counts as a leak in a study: chance levels, tests on counts, and the correction."""

import numpy as np
import pytest
from scipy import stats

from leaklab import Study, load
from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack
from leaklab.data.folds import outer_folds
from leaklab.metrics.candidates import Candidates
from leaklab.study.scores import leaks_frame
from leaklab.study.steps import count_copies, run_attack
from tests.tables import ROLES, coded, compute, people, quiet


def row(result, generator, metric):
    return result.summary.query("generator == @generator and metric == @metric").iloc[0]


def test_every_score_has_its_chance_level(broad):
    levels = {"utility": 0.5, "mia": 0.5, "aia_strong": 0.5, "dcr_auc": 0.5, "dcr_epsilon": 0}
    levels |= {"dcr_tpr_1pct": 6 / 501, "quality": row(broad, "cart", "quality_shuffled")["mean"]}
    for metric, level in levels.items():
        assert row(broad, "cart", metric)["chance"] == pytest.approx(level)
        scores = broad.scores.query("generator == 'cart' and metric == @metric")
        assert scores["chance"].mean() == pytest.approx(level)


def test_a_share_of_nought_has_an_interval_and_epsilon_is_one_bound(broad):
    none = row(broad, "identity", "mia_tpr_1pct")
    assert (none["mean"], none.ci_low, none.ci_high) == pytest.approx((0, 0, 1 - 0.025**0.0005))
    bound = row(broad, "identity", "dcr_epsilon")
    folds = broad.scores.query("generator == 'identity' and metric == 'dcr_epsilon'")["value"]
    assert 3 < bound["mean"] < folds.max() and np.isnan(bound.ci_low)


def test_copies_are_tested_on_their_counts(broad):
    for copies in broad.frames["copies"].itertuples():
        assert (copies.members, copies.non_members) == (2000, 2500)
        table = [
            [copies.members_copied, 2000 - copies.members_copied],
            [copies.non_members_copied, 2500 - copies.non_members_copied],
        ]
        assert copies.p == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)


def test_a_verdict_rests_on_every_attack_and_on_copies(broad):
    leaks = broad.frames["leaks"].query("kind == 'membership'")
    least = leaks.groupby(leaks["arm"].str.split().str[0])["p_corrected"].min()
    assert least["identity"] < 0.01 and least["cart"] < 0.01 and least["disjoint"] > 0.01
    assert set(leaks["attack"]) == {"", "mia", "lira", "rmia", "dcr", "domias"}


def test_the_false_alarm_rate_is_shared_out_on_paper():
    attacks = ["linkage", "linkage", "strongest", "strongest", "dcr", "dcr", ""]
    tests = [{"arm": "a", "kind": "membership", "attack": name, "p": 0.001} for name in attacks]
    tests[0]["metric"] = "linkage_top"
    tests.append({"arm": "a", "kind": "attribute", "attack": "aia", "p": 0.001})

    def shares(rows, audit):
        return pytest.approx(list(0.001 / leaks_frame(rows, audit=audit)["p_corrected"]))

    assert shares(tests, audit=True) == [0.6, 0.05, 0.1, 0.1, 0.05, 0.05, 0.05, 1]
    assert shares(tests, audit=False) == [0.1, 0.1, 0.25, 0.25, 0.1, 0.1, 0.1, 1]
    assert shares(tests[4:7], audit=False) == [1 / 3] * 3


def test_the_shipped_tvae_leaks_though_the_loss_attack_finds_nothing():
    leaks = load("every-generator").frames["leaks"]
    tvae = leaks[leaks["arm"].str.startswith("tvae") & (leaks["kind"] == "membership")]
    assert tvae.query("attack == 'mia'")["p"].min() > 0.01 > tvae["p_corrected"].min()


@pytest.mark.parametrize(("rows", "protected"), [(600, 6), (16, 8)])
def test_too_few_people_for_the_attribute_attack_is_said(paths, rows, protected):
    frame = people(rows).assign(
        group=["b"] * protected + ["a"] * (rows - protected), hired=["yes", "no"] * (rows // 2)
    )
    result = compute(Study(data=frame, **ROLES, n=10, m=10, generators=(), attacks="aia"), paths)
    assert "aia_strong" not in set(result.summary["metric"])
    assert "aia_strong" in set(result.frames["unmeasured"]["metric"])


def test_an_attack_cannot_tell_members_by_their_place():
    def by_place(evidence, progress):
        return {"scores": -np.arange(len(evidence.candidates)), "first": evidence.candidates[:, 0]}

    entry = Attack(name="place", title="", explanation="", score=by_place)
    candidates = Candidates(outer_folds(coded(people(2000)), 400, 0)[0], 0)
    output = run_attack(entry, candidates, quiet, columns=[0])
    assert abs(np.corrcoef(output["scores"], candidates.is_member)[0, 1]) < 0.1
    assert list(output["first"]) == list(candidates.fold.table.values[candidates.rows, 0])
    assert "place" not in ATTACKS


def test_copies_on_paper():
    table = coded(people(50))
    fold = outer_folds(table, 10, 0)[0]
    table.values[fold.members[1]] = table.values[fold.members[0]]
    new = table.values[fold.spare[:4]]
    rows = np.vstack([table.values[fold.members[1:4]], table.values[fold.test[:1]], new])
    output = count_copies(fold, list(range(5)), {"rows": rows}, quiet)
    assert list(output["counts:copies_members"]) == [4, 10]
    assert list(output["counts:copies_non_members"]) == [1, 10]
