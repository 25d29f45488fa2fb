"""The methods figures quote the study's own numbers."""

from leaklab.report.charts import diagrams
from leaklab.report.outline import chart_named
from leaklab.report.selection import select
from tests.report.made import REAL, made, other


def texts(chart):
    return {node.title: node.detail for node in chart.panels[0].diagram.nodes.values()}


def test_overfitting_control_is_drawn_with_the_studys_sizes(real):
    shown = texts(diagrams.overfitting_control_chart(real("classes")))
    first_lines = [detail.splitlines()[0] for detail in shown.values()]
    assert first_lines == ["320 rows", "N = 100 members", "10 times", "1,000 rows"]


def test_the_data_flow_shows_where_5_and_25_values_come_from(real):
    shown = texts(diagrams.data_flow_chart(real("classes")))
    assert shown["Non-members"] == "The test part: 80 rows"
    assert shown["Utility"] == "One in each fold: 5 values"
    assert shown["Membership inference"] == "5 folds × 5 splits = 25 values"
    assert "Attribute inference" in shown
    assert "Attribute inference" not in texts(diagrams.data_flow_chart(real("number")))


def test_the_data_flow_has_the_users_names_and_the_control_of_the_output():
    result = made(REAL, other(), settings={"control_output": True})
    shown = texts(chart_named(select(result, labels={"cart": "Ours"}), "data-flow"))
    assert shown["Generator"] == "Real data or Ours"
    assert shown["Synthetic table"].startswith("100,000 rows, drawn and repeated likewise.")
