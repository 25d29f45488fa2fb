"""LeakLab's own quality score, held to the library that defines it."""

import numpy as np
import pytest

from leaklab.data.folds import outer_folds
from leaklab.data.schema import Schema, distinct
from leaklab.data.stored import shipped_table
from leaklab.generators import cart
from leaklab.generators.cart import CartSettings
from leaklab.metrics.similarity import MAX_PAIRS, similarity, wide_table_notes
from leaklab.study.steps import training_data
from tests.attacks.inputs import LETTER
from tests.tables import coded, messy, quiet


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["acs-ma-2018", "adult", "messy"])
def test_quality_equals_the_sdmetrics_report(name):
    from sdmetrics.reports.single_table import QualityReport

    from leaklab.generators.sdv_wrapper import TABLE, metadata, to_frame

    table = coded(messy(900)) if name == "messy" else shipped_table(name)
    training = training_data(outer_folds(table, 600, 0)[0], 2)
    rows = cart.generate(training, CartSettings(), 0, quiet)["rows"]
    report = QualityReport()
    frames = (to_frame(table.schema.columns, part) for part in (training.members, rows))
    report.generate(
        *frames, metadata(table.schema.columns).to_dict()["tables"][TABLE], verbose=False
    )
    own = similarity(table.schema, training.members, *distinct(rows))
    assert [own.shapes, own.trends] == pytest.approx(
        list(report.get_properties()["Score"]), nan_ok=True
    )
    assert own.overall == pytest.approx(report.get_score())


def test_a_wide_table_is_scored_on_its_few_related_pairs():
    rng = np.random.default_rng(0)
    real = rng.integers(8, size=(2000, 200))
    real[:, [150, 199]] = rng.permutation(8)[real[:, [3, 70]]]
    release = np.column_stack([real[:, :199], np.roll(real[:, 199], 1)])
    found = similarity(Schema((LETTER,) * 200, None), real, release, np.ones(2000))
    assert len(found.pairs) == MAX_PAIRS and found.shapes == 1
    assert found.positions[found.related].tolist() == [[3, 150], [70, 199]]
    assert found.trends == pytest.approx((1 + 1 / 8) / 2, abs=0.01)
    assert "19,900 pairs" in wide_table_notes(200)[0] and not wide_table_notes(64)
