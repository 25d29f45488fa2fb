"""The same charts for the dashboard."""

import json

import pytest

from leaklab.plots.chart import Bars, Panel
from leaklab.plots.screen import to_plotly
from leaklab.report.outline import outline
from tests.report.made import sweep


def drawn(panel, dark=False):
    return json.loads(to_plotly(panel, dark=dark, width=600).to_json())


@pytest.mark.parametrize("name", ["sweep", "classes", "fresh"])
def test_every_panel_that_has_values_has_traces(real, name):
    charts = outline(sweep() if name == "sweep" else real(name)).charts
    for panel in (panel for chart in charts for panel in chart.panels if not panel.printed_only):
        assert bool(drawn(panel)["data"]) != panel.blank


def test_users_text_is_never_markup_and_zeros_are_said():
    bars = Bars("<b>name</b>", ["<a href='x'>one</a>", "two"], [0, 0])
    text = json.dumps(drawn(Panel("Bars", [bars], horizontal=True), dark=True))
    assert "<a href" not in text and "<b>name" not in text and "All are 0" in text
