"""Printed figures: nothing is cut off or overprinted, and each fits its page."""

import io
import shutil
import subprocess
import warnings
from itertools import combinations

import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

import leaklab
from leaklab.plots import batch, fonts, paper
from leaklab.plots.chart import Axis, Bars, Box, Chart, Panel, Rule, Series
from leaklab.plots.presets import PRESETS
from leaklab.report.outline import outline
from leaklab.report.selection import select
from leaklab.utils.paths import examples_dir
from tests.report.made import arm, made, sweep

TITLE = "A title that goes on for far longer than any one column of a journal could ever hold"


def example(name):
    with warnings.catch_warnings(action="ignore", category=leaklab.LeakLabWarning):
        return leaklab.load(name)


def drawn_texts(figure):
    """Every text that is drawn, with its box. Matplotlib also keeps ticks that are not."""
    renderer, boxes, draw = FigureCanvasAgg(figure).get_renderer(), {}, Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer)

    Text.draw = record
    try:
        figure.set_layout_engine(None)
        with rc_context({"text.hinting": "none"}), renderer._draw_disabled():
            figure.draw(renderer)
    finally:
        Text.draw = draw
    return boxes


def faults(chart, preset):
    figure = paper.to_figure(chart, preset)
    boxes, page = drawn_texts(figure), figure.bbox.padded(0.5)
    width, height = figure.get_size_inches()
    if width != pytest.approx(PRESETS[preset].width) or height > PRESETS[preset].height + 1e-9:
        yield f"it measures {width} by {height} inches"
    for text, box in boxes.items():
        if text.get_fontsize() < 6:
            yield f"'{text.get_text()}' is {text.get_fontsize()} pt"
        if not (page.contains(*box.min) and page.contains(*box.max)):
            yield f"'{text.get_text()}' is cut off"
    level = {text: box.padded(-1.5) for text, box in boxes.items() if text.get_rotation() % 90 == 0}
    for (first, one), (second, other) in combinations(level.items(), 2):
        if one.overlaps(other):
            yield f"'{first.get_text()}' overprints '{second.get_text()}'"
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>" and min(axes.bbox.size) < 0.3 * figure.dpi:
            yield "a panel has collapsed"


def one_of_each(charts):
    """The columns of one generator are drawn as those of another."""
    return list({chart.name.split("-")[0]: chart for chart in reversed(charts)}.values())


SHOWN = {
    "a sweep": lambda real: sweep(),
    "awkward names": lambda real: real("classes"),
    "a leak": lambda real: real("copied"),
    "no leak": lambda real: real("fresh"),
    "two tables": lambda real: [real("classes"), real("number")],
}
CASES = [(name, "one-column") for name in SHOWN]
CASES += [("a sweep", "slide"), ("two tables", "two-columns")]


@pytest.mark.parametrize(("name", "preset"), CASES)
def test_every_exported_figure_fits_its_page_whole(real, name, preset):
    first, *rest = one_of_each(outline(select(SHOWN[name](real))).charts)
    found = {c.name: list(faults(c, preset)) for c in (first.edit(title=TITLE), *rest)}
    assert {name: problems for name, problems in found.items() if problems} == {}


EXAMPLES = sorted(folder.parent.name for folder in examples_dir().glob("[!.]*/study.json"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_figure_of_a_shipped_result_fits_one_column_whole(name):
    """One column is the tightest page. The first figure is tried on the others too."""
    charts = outline(select(example(name))).charts
    cases = [(chart, "one-column") for chart in charts]
    cases += [(charts[0], "two-columns"), (charts[0], "slide")]
    found = {(chart.name, preset): list(faults(chart, preset)) for chart, preset in cases}
    assert {case: problems for case, problems in found.items() if problems} == {}


@pytest.mark.parametrize(("second", "level"), [(10, True), (0.2, False)])
def test_the_labels_of_reference_lines_avoid_each_other_and_the_lines(second, level):
    rules = [Rule(0, "first", "x"), Rule(second, "second", "x"), Rule(1, "low"), Rule(2, "high")]
    chart = Chart("rules", [Panel("Rules", [Series("", [0, 10], [0, 3])], rules=rules)])
    figure = paper.to_figure(chart)
    at = {text.get_text(): box for text, box in drawn_texts(figure).items()}
    assert (abs(at["first"].y0 - at["second"].y0) < 1) == level
    lines = figure.axes[0].transData.transform([(0, 0), (second, 0)])[:, 0]
    assert not any(at[name].containsx(x) for name in ("low", "high") for x in lines)


def boxes(count, **panel):
    marks = [Box(f"Generator {k}", [k, k + 1, k + 3], note=f"0.0{k}") for k in range(count)]
    return Panel("Boxes", marks, y=Axis("Score"), notes_title="ANOVA p", horizontal=True, **panel)


@pytest.mark.parametrize("count", [3, 9])
def test_boxes_stand_upright_with_their_p_values(count):
    chart = Chart("c", [boxes(count), boxes(count)]).edit(upright=True)
    assert not list(faults(chart, "one-column"))
    assert {"(a) Boxes", "(b) Boxes", "Above each box: ANOVA p", "0.02"} <= set(texts(chart))
    assert paper.to_figure(chart).axes[0].get_ylabel() == "Score"


def test_an_axis_takes_the_range_that_is_asked_for():
    chart = Chart("c", [boxes(2), boxes(2)])
    first, second = paper.to_figure(chart.edit(limits={1: (0.5, 2)})).axes
    assert second.get_xlim() == (0.5, 2) and first.get_xlim() == pytest.approx((-0.24, 4.24))
    with pytest.raises(leaklab.InputError, match=r"(?s)cannot run from 2 to 1.*no panel 5"):
        chart.edit(limits={0: (2, 1), 5: (0, 1)})


def test_the_editor_is_told_what_each_text_is():
    assert Chart("c", [bars(1, 2), boxes(1)]).fields() == {
        "Bars": "Title of panel (a)",
        "Boxes": "Title of panel (b)",
        "Score": "Horizontal axis of panel (b)",
        "Generator 0": "Name of a box",
    }


def test_workers_draw_the_same_files(monkeypatch):
    monkeypatch.setattr(batch, "worker_count", lambda *_: 2)
    charts = [Chart(f"c{k}", [bars(1, k)]) for k in range(8)]
    drawn = {c.name: files for c, files in batch.render_many(charts, ["svg"], "one-column")}
    assert sorted(drawn) == [chart.name for chart in charts]
    assert drawn["c3"] == paper.render_all(charts[3], ["svg"], "one-column")


def bars(*values, names="ab"):
    return Panel("Bars", [Bars("", list(names), values)], horizontal=True)


def texts(chart):
    return [text.get_text() for text in drawn_texts(paper.to_figure(chart))]


def test_the_check_sees_a_text_that_is_cut_off(monkeypatch):
    monkeypatch.setattr("leaklab.plots.paper_layout.fitted", lambda text, *_, **__: text)
    assert f"'{TITLE}' is cut off" in faults(Chart("c", [bars(1, 2)], TITLE), "one-column")


def test_a_panel_of_zeros_says_so_and_one_with_nothing_is_left_out():
    nothing = Panel("Absent", empty="Not measured")
    assert "All are 0" in texts(Chart("c", [bars(0, 0)]))
    assert not {"All are 0", "Absent"} & set(texts(Chart("c", [bars(0, 1), nothing])))
    assert "Not measured" in texts(Chart("c", [nothing]))
    quiet = made(arm("identity", copies=(0, 0)), arm("cart", copies=(0, 0)))
    assert "Nobody has an exact copy" in texts(outline(quiet).charts[0])


def test_characters_that_the_font_lacks_are_named():
    assert fonts.font_warning(Chart("c", [bars(1, 2, names="éΩ")])) == ""
    assert "lacks '𓀀'" in fonts.font_warning(Chart("c", [bars(1, 2, names="a𓀀")]))
    with pytest.warns(leaklab.LeakLabWarning, match="drawn as boxes"):
        made(arm("identity", mia=0.8)).plot(title="𓀀")


def test_text_is_never_read_as_mathematics():
    assert r"$\frac$ & 5%" in texts(Chart("c", [bars(1, 2)], r"$\frac$ & 5%"))


def test_a_png_has_the_presets_width_at_300_dpi():
    image = Image.open(io.BytesIO(paper.render(Chart("c", [bars(1, 2)]), "png", "one-column")))
    assert image.width == int(85 / 25.4 * 300)


@pytest.mark.skipif(not shutil.which("pdffonts"), reason="needs poppler")
def test_a_figure_that_the_user_saves_embeds_its_fonts(tmp_path):
    figure = made(arm("identity", mia=0.8)).plot()
    figure.axes[0].set_ylabel("Mine")
    figure.savefig(tmp_path / "own.pdf")
    fonts = subprocess.check_output(["pdffonts", tmp_path / "own.pdf"], text=True).splitlines()[2:]
    assert fonts and all("TrueType" in line and " yes " in line for line in fonts)
