"""A table or a record that is served under a result is the one that the result scored."""

import secrets

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import leaklab
from leaklab import InputError, Study
from leaklab.generators import GENERATORS
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, people

pytestmark = pytest.mark.filterwarnings("ignore::leaklab.LeakLabWarning")
SOURCE = people(300)
SMALL = {"data": SOURCE, **ROLES, "n": 60, "m": 120, "targets": "logistic"}


def run(study, paths):
    return leaklab.run(study, cache=paths.kept, jobs=1, progress=False)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    paths = StoragePaths.locate(tmp_path_factory.mktemp("seeded"))
    return run(Study(**SMALL, attacks=("mia", "dcr", "strongest_model"), references=2), paths)


@pytest.fixture
def unseeded(request):
    """A study of a generator that ignores its seed."""

    def fresh(real, rows, seed):
        return real.sample(rows, replace=True, random_state=secrets.randbits(32))

    leaklab.register_generator("fresh", fresh)
    request.addfinalizer(lambda: GENERATORS.pop("fresh"))
    return Study(**SMALL, generators="fresh", attacks="dcr")


def test_a_fold_gives_the_rows_and_scores_behind_its_figures(seeded):
    fold = seeded.fold("cart", 3)
    assert [len(frame) for frame in fold] == [60, 60, 120, 120]
    for rows in (fold.members, fold.non_members):
        pd.testing.assert_frame_equal(rows, SOURCE.loc[rows.index], check_dtype=False)
    assert set(fold.scores.index[fold.scores["member"]]) == set(fold.members.index)
    saved = seeded.scores.query("generator == 'cart' and fold == 3").set_index("metric")["value"]
    for attack in ("mia", "dcr", "strongest_model"):
        auc = roc_auc_score(fold.scores["member"], fold.scores[attack])
        assert auc == pytest.approx(saved[f"{attack}_auc"], abs=1e-3)
    pd.testing.assert_frame_equal(seeded.fold().synthetic, seeded.synthetic())
    assert len(seeded.fold("identity", 3).synthetic.merge(fold.members)) == 120
    with pytest.raises(InputError, match="It has fold 0, 1, 2, 3 and 4"):
        seeded.fold("cart", 5)


def test_a_seeded_fold_is_computed_again_and_recomputing_makes_no_second_result(seeded):
    before, store = seeded.fold("cart", 1), Store(seeded.paths)
    store.clear_cache()
    for was, now in zip(before, seeded.fold("cart", 1), strict=True):
        pd.testing.assert_frame_equal(was, now)
    seeded.recompute(jobs=1, progress=False)
    assert len(seeded.most_exposed()) == 20 and len(store.entries()) == 1


def test_an_unseeded_generators_second_table_makes_a_new_result(unseeded, store):
    old = run(unseeded, store.paths)
    scored = old.synthetic()
    store.clear_cache()
    new = old.recompute(jobs=1, progress=False)
    assert not new.scores.equals(old.scores) and not new.synthetic().equals(scored)
    for ask in (old.synthetic, old.most_exposed, old.fold):
        with pytest.raises(InputError, match="recompute"):
            ask()
    kept = [store.result(entry.id).scores["value"].sum() for entry in store.entries()]
    assert sorted(kept) == sorted(one.scores["value"].sum() for one in (old, new))


def test_a_related_study_that_refills_a_table_mixes_no_scores_of_two_tables(unseeded, store):
    old = run(unseeded, store.paths)
    for path in store.paths.stages.glob("*/*.npz"):
        if {"rows", "counts"} <= set(np.load(path)):
            path.unlink()
    related = run(unseeded.replace(attacks=("dcr", "mia")), store.paths)
    fold = related.fold()
    copied = fold.members.merge(fold.synthetic.drop_duplicates())
    saved = related.scores.query("generator == 'fresh' and metric == 'copies_members'")["value"]
    assert saved.iloc[0] == len(copied) / 60
    assert list(saved) != list(old.scores.query("metric == 'copies_members'")["value"][5:])
    with pytest.raises(InputError, match="recompute"):
        old.synthetic()


def test_an_audits_rows_are_indexed_by_their_place_in_its_files(paths):
    tables = {"data": SOURCE[:60], "holdout": SOURCE[60:120], "synthetic": SOURCE[120:180]}
    fold = run(leaklab.Audit(**tables, attacks="linkage"), paths).fold()
    for rows in (fold.members, fold.non_members):
        pd.testing.assert_frame_equal(rows, SOURCE.loc[rows.index], check_dtype=False)
    assert set(fold.scores.index[fold.scores["member"]]) == set(range(60))
