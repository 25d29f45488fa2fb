"""LeakLab's own quality score, held to the library that defines it."""

import pytest

from leaklab.data.folds import outer_folds
from leaklab.data.schema import distinct
from leaklab.data.shipped import shipped_table
from leaklab.generators import cart
from leaklab.generators.cart import CartSettings
from leaklab.metrics.similarity import similarity
from leaklab.study.steps import training_data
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
