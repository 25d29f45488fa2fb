"""One outline behind the terminal, the notebook and the report."""

import gc
import weakref
from html import unescape

from leaklab.cli.printing import print_result
from leaklab.plots.chart import Box, Chart, Panel
from leaklab.report import figures
from leaklab.report.export.html import ethics_page, page
from leaklab.report.outline import outline
from tests.report.made import REAL, made, other


def test_the_terminal_and_the_report_say_the_same(capsys):
    result = made(REAL, other(utility=0.75, strongest_auc=0.7, copies=(200, 0)))
    print_result(result)
    terminal, brief, whole = capsys.readouterr().out, outline(result, brief=True), outline(result)
    images = dict.fromkeys((chart.name for chart in whole.charts), "")
    report = unescape(page("report", outline=whole, images=images, studies=[]))
    texts = [text for tile in brief.answers[0].tiles for text in (tile.after, tile.meaning)]
    texts += [text for section in brief.sections for text in section.sentences]
    assert len(texts) == 11 and not brief.charts
    assert [text for text in texts if text not in terminal or text not in report] == []
    assert "less, but it still leaks" in result._repr_html_()


def test_a_new_figure_is_one_line_of_the_registry(monkeypatch):
    def draw(view):
        return Chart("mine", [Panel("Mine", [Box(name, [1, 2]) for name in view.arms])])

    monkeypatch.setattr(figures, "FIGURES", [*figures.FIGURES, ("attacks", draw)])
    result = made(REAL, other())
    assert "mine" in result.figures
    assert result.plot("mine").axes[0].get_title("left") == "Mine"


def test_an_audit_lists_each_column_and_what_was_done_with_it(real):
    result = real("identifiers")
    ledger = next(part for part in outline(result, brief=True).sections if part.key == "columns")
    statuses = ledger.tables[0].cells.set_index("Column")["Status"]
    assert set(statuses.index) == {*result.manifest.data["columns"], "email"}
    assert statuses["age"] == "compared" and "Compared: " in ethics_page(result)


def test_showing_a_result_does_not_keep_it_in_memory():
    result = made(REAL, other())
    outline(result)
    gone = weakref.ref(result)
    del result
    gc.collect()
    assert gone() is None


def test_the_next_step_keeps_the_roles_and_the_dropped_columns(capsys):
    roles = {"drop": ["notes", "home town"], "person": "who"}
    print_result(made(REAL, other(utility=0.75, strongest_auc=0.7), settings=roles))
    flags = "--label hired --sensitive group --drop 'notes,home town' --person who --out safe"
    assert f"leaklab synthesize YOUR_FILE {flags}" in " ".join(capsys.readouterr().out.split())
