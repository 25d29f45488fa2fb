"""Whole histories are linked, however their rows were disguised."""

from dataclasses import replace

import numpy as np
import pytest

from leaklab import Audit, Study, run
from leaklab.attacks.histories import HistoryLinker, closest_histories
from leaklab.data.schema import Schema, Table
from leaklab.report.export.people import twins
from leaklab.utils.messages import InputError
from tests.attacks.inputs import CAREER, careers, output
from tests.tables import ROLES, compute, people

REAL, WHO = careers(400, seed=0)
FRESH, FRESH_WHO = careers(180, seed=1)
COPIED = WHO < 20


def scores(copies, who=WHO[COPIED], real=REAL, fresh=FRESH):
    """By real person, with these copies in a release of fresh careers."""
    release = {
        "histories": np.vstack([fresh, copies]),
        "history_people": np.append(FRESH_WHO, 900 - who),
    }
    found = output("histories", CAREER, real, people=WHO, **release)["scores"]
    return found[np.unique(WHO, return_index=True)[1]]


def redrawn(rows, columns):
    rows = rows.copy()
    rows[:, columns] = FRESH[: len(rows), columns]
    return rows


DISGUISES = {
    "none": lambda rows, rng: rows,
    "counts redrawn": lambda rows, rng: redrawn(rows, [3, 4]),
    "numbers shifted": lambda rows, rng: (
        rows * np.where(np.arange(5) > 2, rng.normal(1, 0.04, rows.shape), 1)
    ),
    "categories redrawn": lambda rows, rng: redrawn(rows, [1, 2]),
    "years moved": lambda rows, rng: rows + np.array([30, 0, 0, 0, 0]),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_copied_careers_stand_above_all_but_one_in_a_hundred_others(disguise):
    found = scores(DISGUISES[disguise](REAL[COPIED], np.random.default_rng(0)))
    assert (found[:20] > np.quantile(found[20:], 0.99)).sum() >= 17


def test_careers_with_a_third_of_their_rows_dropped_are_found():
    kept = COPIED & (np.arange(len(WHO)) % 3 > 0)
    found = scores(REAL[kept], WHO[kept])
    assert (found[:20] > np.quantile(found[20:], 0.99)).sum() >= 18


def test_no_unit_or_origin_changes_a_score():
    unit, origin = np.array([1, 1, 1, 2.0**-27, 1]), np.array([3e9, 0, 0, 0, 0])
    real, fresh = REAL * unit + origin, FRESH * unit + origin
    assert scores(real[COPIED], real=real, fresh=fresh) == pytest.approx(scores(REAL[COPIED]))


def test_each_synthetic_person_is_linked_alone_and_in_any_order():
    linker, order = HistoryLinker(CAREER, REAL, WHO), np.random.default_rng(0).permutation(len(WHO))
    shuffled = HistoryLinker(CAREER, REAL[order], WHO[order])

    def total(linker, rows):
        real, evidence = linker.link(FRESH[rows], FRESH_WHO[rows])
        return np.bincount(real.ravel(), evidence.ravel(), 400)

    parts = total(linker, FRESH_WHO < 50) + total(linker, FRESH_WHO >= 50)
    # Rounding may break a tie for the last place of a shortlist either way.
    assert np.isclose(total(shuffled, slice(None, None, -1)), parts, atol=1e-4).mean() > 0.97


def test_a_persons_history_is_shown_beside_its_copy_in_order_of_time():
    table = Table("", "", "own", Schema(tuple(CAREER), None), REAL[::-1], WHO[::-1])
    release = np.vstack([FRESH, REAL[WHO == 7][::-1]])
    who = np.append(FRESH_WHO, np.full((WHO == 7).sum(), 500))
    [(own, twin)] = closest_histories(table, np.flatnonzero(table.people == 7)[:1], release, who)
    assert table.values[own].tolist() == twin.tolist() == REAL[WHO == 7].tolist()


def test_a_study_says_that_only_an_audit_attacks_histories(paths):
    with pytest.raises(InputError, match="Only an audit can run histories"):
        compute(Study(data=people(100), **ROLES, attacks="histories"), paths)


def test_an_audits_twins_are_whole_histories(tmp_path):
    def frame(rows, who, prefix):
        table = Schema(
            tuple(replace(c, name=n) for c, n in zip(CAREER, "yabgp", strict=True)), None
        )
        return table.decode(rows).assign(player=[f"{prefix}{k}" for k in who])

    sides = (WHO < 40, (WHO >= 40) & (WHO < 80))
    train, holdout = (frame(REAL[side], WHO[side], "t") for side in sides)
    release = frame(redrawn(REAL[sides[0]], [3]), WHO[sides[0]], "s")
    audit = Audit(
        data=train, holdout=holdout, synthetic=release, person="player", attacks="histories"
    )
    result = run(audit, cache=tmp_path, jobs=1)
    lines = twins(result, result.paths, None, "histories", 1)
    member, twin = (own[list("yabp")].to_numpy() for _, own in lines.groupby("Who"))
    assert len(member) >= 5 and member.tolist() == twin.tolist()
