"""Whole audits of small made-up tables."""

import numpy as np
import pandas as pd
import pytest

from leaklab import Audit, InputError
from leaklab.data.stored import shipped_table
from tests.tables import ROLES, any_attacks_suffice, compute, mean, people

TRAIN, HOLDOUT, FRESH = (people(400, seed) for seed in range(3))
DONE = {}
"""The audits share their stages, most of which depend on the real tables alone."""


def audited(paths, **settings):
    default = {"data": TRAIN, "holdout": HOLDOUT, "synthetic": FRESH, "attacks": "dcr"}
    return compute(Audit(**default | settings), paths, DONE)


def outcome(result):
    return result.manifest.verdict["verdict"], result.manifest.verdict["leak_found"]


def made(result, frame):
    rows = result.frames[frame]
    return rows[rows["arm"].str.startswith("synthetic")]


@pytest.mark.parametrize(
    ("tables", "verdict", "limits", "figures"),
    [
        ({}, ("review", False), [0.1, 0.05], [0.473697, 0.0075, 0, 0.849875]),
        (
            {"synthetic": pd.concat([TRAIN[:80], FRESH[80:]])},
            ("fail", True),
            [None, None],
            [0.566122, 0.2025, 0.2, 0.90275],
        ),
    ],
)
def test_verdicts_and_figures_are_those_of_the_second_release(
    paths, tables, verdict, limits, figures
):
    """Recorded from commit 62a82ca."""
    result = audited(paths, **tables)
    assert outcome(result) == verdict
    assert [result.verdict[f"detection_limit{kind}"] for kind in ("", "_exact")] == limits
    metrics = ("linkage_auc", "linkage_tpr_1pct", "copies_members", "quality")
    found = [mean(result, metric, generator="synthetic") for metric in metrics]
    assert found[1:] == pytest.approx(figures[1:], abs=1e-5)
    # Linkage depends a little on the order of the columns, which an audit now sorts.
    assert found[0] == pytest.approx(figures[0], abs=0.002)


@pytest.mark.parametrize(
    ("settings", "left_out"),
    [({}, "the strongest attack"), ({"attacks": "strongest", **ROLES}, "attribute inference")],
)
def test_an_audit_that_leaves_out_a_needed_attack_does_not_pass(paths, settings, left_out):
    loose = {"max_auc": 0.7, "max_detection_limit": 1, "references": 2}
    verdict = audited(paths, **settings, **loose).verdict
    assert verdict["verdict"] == "review"
    assert verdict["reason"] == f"This audit left out {left_out}, so it cannot clear the release."


def test_a_shuffled_copy_fails_on_every_count(paths):
    result = audited(paths, synthetic=TRAIN.sample(frac=1, random_state=0))
    assert outcome(result) == ("fail", True)
    assert "100% of members have a copy, against 0.25% of" in result.manifest.verdict["reason"]
    assert made(result, "copies").iloc[0, 1:5].tolist() == [400, 400, 400, 1]
    risks = result.frames["risks"].set_index(["risk", "column"])
    assert risks.loc[("singling out", ""), ["members", "non_members"]].tolist() == [399 / 400, 0]
    assert risks.loc[("linking", ""), "members"] > 0.9
    age = risks.loc[("inference", "age")]
    assert age["members"] > 0.8 and age["non_members"] < 0.1 and age["p"] < 1e-6


def test_fresh_rows_do_not_leak_and_strangers_teach_the_attribute_as_well(paths):
    result = audited(paths, **ROLES, attacks=("mia", "aia", "strongest"), references=2)
    verdict = result.manifest.verdict
    assert not verdict["leak_found"] and verdict["verdict"] != "fail"
    assert verdict["strongest_auc"] == mean(result, "strongest_auc", generator="synthetic")
    assert 0 < verdict["detection_limit_exact"] <= verdict["detection_limit"] < 0.5
    assert made(result, "leaks")["p_corrected"].min() > 0.01
    attribute = made(result, "summary").query("metric == 'aia_strong'").iloc[0]
    assert attribute["mean"] > 0.58 and attribute["leak_p"] > 0.01
    assert attribute["chance"] == mean(result, "aia_strong", generator="identity")


def test_the_real_table_fails_even_when_its_holdout_is_copied_too(paths):
    result = audited(paths, synthetic=pd.concat([TRAIN, HOLDOUT]))
    assert outcome(result) == ("fail", True)
    assert (
        "100% of the synthetic rows are copies of a real person"
        in result.manifest.verdict["reason"]
    )


def test_one_file_three_times_fails(paths):
    result = audited(paths, holdout=TRAIN, synthetic=TRAIN)
    assert outcome(result) == ("fail", True)
    assert "The tables overlap" in " ".join(result.manifest.voiding)


def test_an_overlapping_holdout_replaces_the_all_clear(paths):
    result = audited(paths, holdout=pd.concat([HOLDOUT, TRAIN[:80]]), max_detection_limit=1)
    assert outcome(result) == ("review", False)
    assert "The tables overlap" in result.manifest.verdict["reason"]


def test_a_holdout_from_elsewhere_is_named_and_is_no_leak(paths):
    result = audited(paths, holdout=HOLDOUT.assign(age=HOLDOUT["age"] + 25))
    assert outcome(result) == ("review", False)
    assert "holdout differs from the training table in 'age'" in result.manifest.verdict["reason"]
    assert mean(result, "dcr_auc", generator="synthetic") > 0.6
    assert made(result, "leaks")["p"].min() > 0.1 and result.summary["leak_p"].isna().all()


@pytest.mark.parametrize(
    ("synthetic", "verdict", "quality"), [(FRESH, "review", 0.85), (TRAIN, "fail", 1)]
)
def test_without_a_holdout_there_is_no_pass(paths, synthetic, verdict, quality):
    result = audited(paths, holdout=None, synthetic=synthetic, **ROLES)
    assert outcome(result)[0] == verdict
    assert list(result.frames["risks"]["risk"]) == ["singling out"]
    assert mean(result, "quality", generator="synthetic") == pytest.approx(quality, abs=0.001)


def test_copied_identifiers_fail(paths):
    def named(frame, start):
        return frame.assign(email=[f"p{start + 7 * k}@example.org" for k in range(len(frame))])

    tables = {"data": named(TRAIN, 0), "holdout": named(HOLDOUT, 1), "synthetic": named(FRESH, 0)}
    result = audited(paths, **tables)
    assert outcome(result) == ("fail", True)
    assert "400 real identifiers from 'email'" in result.manifest.verdict["reason"]


def test_people_are_singled_out_by_the_keys_named(paths):
    result = audited(paths, holdout=None, synthetic=TRAIN, key_columns=("Age", "town"))
    unique = (~TRAIN.duplicated(["age", "town"], keep=False)).sum()
    assert result.frames["risks"]["members_found"].item() == unique
    with pytest.raises(InputError, match="Unknown column 'height'"):
        audited(paths, key_columns="height")


def test_a_small_group_could_not_be_measured(paths):
    rare = {k: f.assign(group=["b"] * 3 + ["a"] * 397) for k, f in enumerate((TRAIN, HOLDOUT))}
    result = audited(paths, data=pd.concat([rare[0]] * 2), holdout=rare[1], **ROLES, attacks="aia")
    assert "aia_strong" not in set(result.summary["metric"])
    assert (
        "two groups" in made(result, "unmeasured").query("metric == 'aia_strong'")["reason"].item()
    )


def test_an_empty_column_is_not_scored_and_hides_no_copy(paths):
    result = audited(paths, synthetic=TRAIN.assign(age=float("nan")))
    assert outcome(result) == ("fail", True) and "'age' is empty" in result.manifest.warnings[0]
    assert mean(result, "quality_shapes", generator="synthetic") == 1
    assert mean(result, "copies_members", generator="synthetic") == 1


def test_a_perfect_attack_still_has_an_interval(paths):
    train = TRAIN.assign(skill=TRAIN["skill"] + 0.001)
    auc = made(audited(paths, data=train, synthetic=train), "summary").query("metric == 'dcr_auc'")
    assert auc[["mean", "ci_low"]].iloc[0].tolist() == pytest.approx([1, 0.025 ** (1 / 400)])


@pytest.mark.parametrize("has_holdout", [True, False])
def test_disguised_copies_fail_though_the_generator_saw_everyone(paths, has_holdout):
    adult = shipped_table("adult")
    real = adult.schema.decode(adult.values[:800])
    numbers = real.select_dtypes("number")
    release = real.assign(**numbers + np.random.default_rng(0).choice([-1, 0, 1], numbers.shape))
    parts = {"data": real[:400], "holdout": real[400:]} if has_holdout else {"data": real}
    result = audited(paths, **{"holdout": None} | parts, synthetic=release)
    assert outcome(result) == ("fail", True)
    assert result.verdict["reason"].startswith("The release holds disguised copies of real people")


@pytest.mark.parametrize("most", [150, 300])
def test_tables_past_the_cap_on_candidates_are_attacked_in_full(paths, monkeypatch, most):
    """Half of the holdout is 200 people, so one cap is below that and one above."""
    monkeypatch.setattr("leaklab.audit.planner.MAX_CANDIDATES", most)
    result = audited(paths, **ROLES, synthetic=TRAIN, attacks="strongest", references=2)
    assert not result.manifest.failures and outcome(result) == ("fail", True)
    rates = made(result, "rates").groupby("attack")[["members", "non_members"]].max()
    assert rates.loc["linkage"].tolist() == [most, most]
    assert rates.loc["strongest"].tolist() == [most, min(most, 200)]
    assert made(result, "copies").iloc[0, 1:5].tolist() == [400, 400, 400, 1]


def careers(players, prefix, seed):
    rng = np.random.default_rng(seed)
    player = np.repeat(np.arange(players), 6)
    return pd.DataFrame(
        {
            "player": [f"{prefix}{k:04d}" for k in player],
            "year": rng.integers(1990, 2010, players)[player] + np.arange(len(player)) % 6,
            "club": rng.choice(list("ABCDEFGHIJKLMNOPQRST"), len(player)),
            "role": rng.choice(["goal", "back", "front"], players)[player],
            "games": rng.poisson(20, len(player)),
        }
    )


def audited_careers(paths, release, **settings):
    real = {"data": careers(300, "t", 0), "holdout": careers(300, "h", 1), "person": "player"}
    return audited(paths, **real, synthetic=release, attacks="linkage", **settings)


def test_copied_histories_fail_and_their_redrawn_column_is_named(paths):
    fresh = careers(300, "s", 2)
    copied = careers(300, "s", 0).assign(games=fresh["games"])
    result = audited_careers(paths, pd.concat([copied[:180], fresh[180:]]))
    assert outcome(result) == ("fail", True)
    assert "10% of the synthetic people" in result.verdict["reason"]
    assert "in every column but 'games'" in result.verdict["reason"]
    whole = result.frames["risks"].query("column == 'whole histories'").set_index("risk")
    assert whole.loc["singling out"].iloc[-4:].tolist() == [30, 300, 0, 300]
    assert whole.loc["linking", "members_found"] >= 28


def test_other_peoples_histories_pass_only_if_the_release_says_whose_its_rows_are(
    paths, monkeypatch
):
    any_attacks_suffice(monkeypatch)
    loose = {"max_auc": 0.6, "max_detection_limit": 0.2}
    result = audited_careers(paths, careers(300, "s", 2), **loose)
    assert outcome(result) == ("pass", False) and result.verdict["detection_limit"] <= 0.1
    result = audited_careers(paths, careers(300, "s", 2).drop(columns="player"), **loose)
    assert outcome(result) == ("review", False)
    assert "whole histories were not attacked" in result.verdict["reason"]


@pytest.mark.parametrize(("release", "leak"), [(FRESH, False), (TRAIN, True)])
def test_rows_that_the_real_tables_repeat_neither_fake_a_leak_nor_hide_one(paths, release, leak):
    twice = {"data": pd.concat([TRAIN[:200]] * 2), "holdout": pd.concat([HOLDOUT[:200]] * 2)}
    result = audited(paths, **twice, synthetic=release, attacks="strongest")
    assert result.verdict["leak_found"] == leak and not result.verdict["holdout_differs"]
    assert made(result, "copies")["members"].item() == 200


def test_a_holdout_that_differs_a_little_does_not_explain_a_large_leak(paths):
    release = TRAIN.assign(age=FRESH["age"], hired=FRESH["hired"]).sample(frac=1, random_state=0)
    result = audited(paths, holdout=HOLDOUT.assign(age=HOLDOUT["age"] + 6), synthetic=release)
    assert outcome(result) == ("fail", True) and result.verdict["holdout_differs"]
    assert "auc beyond blind" in [one["kind"] for one in result.verdict["findings"]]
