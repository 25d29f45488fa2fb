"""The same charts for the dashboard."""

import json

import pytest

from leaklab.plots.chart import Bars, Box, Panel, Series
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


def test_the_legend_names_each_series_once_and_hover_names_each_fold():
    band = Series("Trees", [1, 2], [3, 4], draw="line", low=[2, 3], high=[4, 5])
    figure = drawn(Panel("Lines", [band, Series("Trees", [3], [5]), Series("", [1], [1])]))
    assert figure["layout"]["showlegend"]
    assert [trace["name"] for trace in figure["data"] if trace["showlegend"]] == ["Trees"]
    box = Box("Trees", [0.5, float("nan"), 0.7], labels=["fold 1", "fold 2", "fold 3"])
    figure = drawn(Panel("Boxes", [box]))
    assert not figure["layout"]["showlegend"]
    assert "fold 3: 0.700" in figure["data"][-1]["hovertext"][1]
