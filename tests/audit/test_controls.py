"""An audit's own steps: planting leaks, the blind control, the carriers and the risks."""

from dataclasses import replace

import numpy as np
import pytest

from leaklab.attacks import ATTACKS
from leaklab.audit import blind_control, detection_limit, leak_attribution, risks
from leaklab.data.folds import Fold
from leaklab.data.schema import distinct
from leaklab.metrics.candidates import Candidates
from leaklab.study.steps import GivenRows, run_attack, take
from tests.tables import coded, people, quiet

COLUMNS = list(range(5))


def candidates_of(frame, members=500):
    table = coded(frame)
    return Candidates(Fold(table, np.arange(members), np.arange(members, 1000), members), 0)


def linked(candidates, rows):
    synthetic = dict(zip(("rows", "counts"), distinct(rows), strict=True))
    found = run_attack(ATTACKS["linkage"], candidates, quiet, columns=COLUMNS, synthetic=synthetic)
    return {"synthetic": synthetic, "linked": found, "progress": quiet}


def test_a_fifth_of_the_cells_are_changed():
    rng = np.random.default_rng(0)
    changed = detection_limit.change_cells(np.zeros((2000, 12)), np.ones((5, 12)), rng).sum(axis=1)
    assert set(changed) == {2, 3} and changed.mean() == pytest.approx(2.4, abs=0.03)


def test_the_limit_is_the_least_share_caught_nine_times_in_ten():
    curve = [[0, 0.01, 95, 100], [1, 0.01, 3, 20], [1, 0.02, 89, 100], [1, 0.03, 90, 100]]
    found = {"curve": np.array(curve)}
    assert (detection_limit.limit(found), detection_limit.limit(found, changed=False)) == (
        0.03,
        0.01,
    )
    assert detection_limit.limit({"curve": np.array(curve[:3])}) is None


def test_planting_gives_the_scores_of_attacking_the_planted_table():
    candidates = candidates_of(people(1500))
    values = candidates.fold.table.values
    found = linked(candidates, values[1000:])
    simulator = detection_limit.LeakSimulator(
        candidates, COLUMNS, found["synthetic"], found["linked"]["scores"]
    )
    everyone_copied = linked(candidates, values[:500])["linked"]["scores"]
    assert next(simulator.trials(500, False)) == pytest.approx(everyone_copied, abs=1e-3)


def test_planting_whole_people_gives_the_scores_of_attacking_their_histories():
    table = replace(coded(people(1500)), people=np.arange(1500) // 5)
    candidates = Candidates(Fold(table, np.arange(500), np.arange(500, 1000), 100), 0)

    def attacked(rows):
        synthetic = take(GivenRows(rows, "", np.arange(500) // 5), quiet)
        inputs = {"columns": COLUMNS, "synthetic": synthetic}
        return synthetic, run_attack(ATTACKS["histories"], candidates, quiet, **inputs)["scores"]

    simulator = detection_limit.LeakSimulator(
        candidates, COLUMNS, *attacked(table.values[1000:]), True
    )
    everyone_copied = attacked(table.values[:500])[1]
    assert next(simulator.trials(100, False)) == pytest.approx(everyone_copied, abs=0.1)


@pytest.mark.parametrize("members", [100, 500, 900])
def test_the_linking_test_keeps_its_false_alarm_rate(members):
    candidates, rng = candidates_of(people(1000), members), np.random.default_rng(0)
    p = [detection_limit.linking_test(candidates, rng.random(1000)).p for _ in range(500)]
    assert 0.02 < np.mean(np.less(p, 0.05)) < 0.065 and np.mean(np.less(p, 0.006)) <= 0.012
    assert detection_limit.linking_test(candidates, np.zeros(1000)).p > 0.05


def test_changed_copies_are_harder_to_catch_and_a_leak_has_no_limit():
    candidates = candidates_of(people(1500))
    values = candidates.fold.table.values
    clean, leaking = (
        detection_limit.measure(candidates, COLUMNS, 0.004, **linked(candidates, rows))
        for rows in (values[1000:], values[:500])
    )
    assert (detection_limit.limit(clean, changed=False), detection_limit.limit(clean)) == (
        0.03,
        0.05,
    )
    assert detection_limit.frame(leaking).empty


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda f: f, None),
        (lambda f: f.assign(age=f["age"] + 6), ["age"]),
        (lambda f: f.assign(town=f["town"].mask(f.index % 8 == 0, "abroad")), ["town"]),
        (lambda f: f.assign(skill=f["skill"].mask(f.index % 10 == 0)), ["skill"]),
        (lambda f: f.assign(hired=np.random.default_rng(0).permutation(f["hired"])), []),
    ],
)
def test_the_blind_control_names_how_a_holdout_differs(change, columns):
    frame = people(1000)
    frame[500:] = change(frame[500:])
    candidates = candidates_of(frame)
    found = blind_control.blind_score(
        blind_control.control(candidates, quiet), candidates.fold.table.schema
    )
    assert (found and found.columns) == columns


def test_rows_that_the_real_tables_repeat_do_not_make_the_holdout_differ():
    frame = people(200).iloc[np.arange(1000) // 5].reset_index(drop=True)
    candidates = candidates_of(frame)
    assert blind_control.control(candidates, quiet)["p"] > 0.05


def test_every_column_of_a_wide_table_is_inferred():
    noise = np.random.default_rng(0).integers(9, size=(1000, 45))
    candidates = candidates_of(people(1000).assign(**{f"c{j}": v for j, v in enumerate(noise.T)}))
    synthetic = {"rows": candidates.fold.table.values[:500]}
    counts = risks.infer_columns(candidates, list(range(50)), synthetic, quiet)["counts"]
    assert counts[:, 0].tolist() == [500] * 50 and counts[4:49, 2].max() < 90


def test_the_leak_is_traced_to_the_columns_that_were_copied():
    candidates = candidates_of(people(1500))
    table = candidates.fold.table
    copied = np.isin(table.schema.names, ["age", "skill"])
    rows = np.where(copied, table.values[:500], table.values[1000:])
    found = leak_attribution.frame(
        leak_attribution.trace(candidates, COLUMNS, **linked(candidates, rows)), table.schema
    )
    whole = found[found["value"] == ""]
    assert list(whole["column"][:2]) == ["skill", "age"] and whole["share"][:2].sum() > 0.75
    assert whole["share"].sum() == pytest.approx(1)


def test_singling_out_on_paper():
    table = coded(people(50))
    table.values[:, 0] = [1, 2, 2, 3, 4, 5, *range(10, 54)]
    fold = Fold(table, np.arange(5), np.arange(5, 50), 5)
    synthetic = {"rows": table.values[[0, 1, 3, 5]], "counts": np.array([1, 1, 2, 1])}
    assert risks.single_out(fold, [0], synthetic, quiet)["counts"].tolist() == [[1, 5, 1, 45]]


def test_the_holdouts_quality_is_for_as_many_rows_as_the_release_has():
    table = coded(people(2000))
    fold, columns = Fold(table, np.arange(1000), np.arange(1000, 2000), 1000), [0, 1, 2]

    def quality(counts):
        made = {"rows": table.values[: len(counts)], "counts": np.array(counts)}
        return blind_control.holdout_quality(fold, columns, made, quiet)["quality"]

    assert quality([100] * 10) == quality([1] * 1000) > quality([1] * 10)
