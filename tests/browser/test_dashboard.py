"""What only a real browser can show. One file, so that all of it shares one server and browser."""

import io
import re
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from benchmarks.classroom import Visitor
from leaklab import Audit, Study
from leaklab.report.words import number
from leaklab.storage import precomputed_grid as grid
from leaklab.storage.result_files import result_files
from tests.browser.dashboard import (
    box,
    cancel,
    choose,
    click_twice,
    download,
    enter,
    finished,
    has_in_address,
    lacks,
    panel,
    press,
    settle,
    shows,
    stream,
    top_bar,
    upload,
    visit,
)
from tests.tables import ROLES, compute, mean, people

MIA, MISMATCH = "Membership inference", "The controls no longer match"


def real_mia(n, m):
    return number(mean(grid.read(grid.Place(n, m).name), "mia", generator="identity"))


def overflow(page, side):
    return page.get_by_test_id("stMain").evaluate(f"n => n.scroll{side} - n.client{side}")


def card(page, name):
    return page.locator(f".st-key-study-{name}")


def test_the_dial_fits_a_projector_and_follows_a_drag_before_it_ends(page, address):
    visit(page, address)
    expect(panel(page, MIA)).to_contain_text(real_mia(5000, 100_000))
    assert overflow(page, "Height") == 0
    sizes = "boxes => boxes.map(box => box.getBoundingClientRect().width)"
    assert min(page.locator(".lab-box").evaluate_all(sizes)) > 50
    (point := panel(page, MIA).locator(".lab-track > i").last).hover(force=True)
    assert re.fullmatch(r"fold 5, split 5: 0\.\d{3}", point.get_attribute("data-tip"))

    page.get_by_text("Fit axes").click()
    has_in_address(page, "fit=false")
    settle(page)
    ticks = "ticks => ticks.map(tick => [tick.textContent, tick.style.cssText])"
    axes = page.locator(".lab-tick").evaluate_all(ticks)
    track = page.get_by_role("slider", name="N, distinct").bounding_box()
    page.mouse.move(track["x"] + track["width"] - 8, middle := track["y"] + track["height"] / 2)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] / 2, middle, steps=4)
    expect(panel(page, MIA)).to_contain_text(real_mia(500, 100_000))
    has_in_address(page, "n=500&")
    settle(page)
    page.mouse.move(track["x"], middle, steps=4)  # The server's answer did not end the drag.
    expect(panel(page, MIA)).to_contain_text(real_mia(50, 100_000))
    page.mouse.up()
    assert page.locator(".lab-tick").evaluate_all(ticks) == axes

    page.get_by_role("slider", name="M, rows").press("Home")
    page.get_by_role("slider", name="N, distinct").press("ArrowRight")
    expect(panel(page, MIA)).to_contain_text(real_mia(100, 5000))
    has_in_address(page, "n=100&m=5000")
    press(page, "Map", "tab")
    page.get_by_title("N = 2,000, M = 20,000").first.click()
    has_in_address(page, "n=2000&m=20000")
    top_bar(page, "Attacks")
    shows(page, "The dial at N = 2,000 and M = 20,000")
    top_bar(page, "Compare")
    expect(page.locator("[aria-current=true]").first).to_have_attribute(
        "data-move", '{"n": "2000", "m": "20000"}'
    )


def test_back_forward_and_a_reload_keep_the_view(page, address):
    visit(page, f"{address}/?n=200&m=5000")
    top_bar(page, "Learn")
    press(page, "step by step", "radio")
    press(page, "3. Membership", "tab")
    press(page, "Sequential trees", "radio")
    press(page, "Next step")
    expect(page.get_by_role("radio", name="Real data")).to_be_checked()
    press(page, "Try it", "link")
    shows(page, "Two defences against attribute inference")
    page.go_back()
    shows(page, "Probability threshold")
    settle(page)
    page.go_back()
    expect(panel(page, MIA)).to_contain_text(real_mia(200, 5000))
    has_in_address(page, "/?n=200&m=5000")
    page.go_forward()
    shows(page, "Probability threshold")

    visit(page, f"{address}/?study=tree-sweep")
    choose(page, "Setting", "N = 500")
    has_in_address(page, "setting=")
    page.reload()
    expect(box(page, "Setting")).to_have_value("N = 500")


def test_a_student_guesses_and_then_raises_the_repeats(page, address):
    twenty = grid.read(grid.LESSON).frames["people"]
    visit(page, f"{address}/learn")
    for place in twenty.index[twenty["member"]][:7]:
        page.locator(".lab-card input").nth(place).click()
    press(page, "Reveal the members")
    shows(page, "You were right about 17 of 20")

    press(page, "Repeats", "tab")
    caught = page.locator(".lab-lane.caught")
    expect(page.locator(".lab-lane")).to_have_count(20)
    assert caught.count() < 8
    page.get_by_role("slider", name="Each member appears").press("End")
    expect(caught).to_have_count(10)


def test_a_phone_in_the_dark_never_scrolls_sideways(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    for path, mark in {
        "": ".lab-box",
        "learn?view=A+generator": ".lab-lanes",
        "?view=Map": ".lab-map",
        "attacks?study=first-look": ".js-plotly-plot",
    }.items():
        visit(page, f"{address}/{path}")
        page.locator(mark).first.wait_for()
        assert overflow(page, "Width") == 0


def test_columns_wrap_beside_the_sidebar_of_a_narrow_window(page, address):
    page.set_viewport_size({"width": 800, "height": 800})
    visit(page, f"{address}/wiretap")
    assert page.get_by_test_id("stPlotlyChart").first.bounding_box()["width"] > 350


def test_from_the_dial_to_a_fresh_result_and_back(page, address):
    visit(page, f"{address}/?n=50&m=5000&generators=cart")
    enter(page, "M, rows", "1,000")
    shows(page, "N = 50 with M = 1,000 was not computed")
    shows(page, "Run (about")
    press(page, "More settings")
    expect(page.get_by_role("slider")).to_have_count(0)
    expect(box(page, "M, rows")).to_have_value("1000")
    press(page, "Run")
    has_in_address(page, "study=")
    finished(page)
    expect(panel(page, "Membership")).to_contain_text("Sequential trees")
    lacks(page, MISMATCH)
    enter(page, "M, rows", 800)
    shows(page, MISMATCH)
    enter(page, "M, rows", 1000)
    lacks(page, MISMATCH)
    page.go_back()
    shows(page, "Set up a study")
    shows(page, "Finished")


def test_a_run_shows_its_boxes_on_the_way_and_on_every_page_and_can_be_resumed(page, address):
    def percent():
        expect(line := page.get_by_text(re.compile(r"^\d+% ·"))).to_be_visible()
        return int(line.inner_text().partition("%")[0])

    visit(page, f"{address}/?data=adult&n=100&m=200&attacks=mia&generators=stalling")
    page.get_by_role("button", name="Run", exact=True).click()
    shows(page, "Utility, partial")
    shows(page, "no verdict yet")
    reached = percent()
    assert reached > 0
    top_bar(page, "Data and audits")
    page.get_by_role("link", name=re.compile(r"Running \d+%")).click()
    cancel(page)
    shows(page, "This run was cancelled")
    page.get_by_role("button", name="Resume").click()
    assert percent() >= reached - 1
    cancel(page)
    shows(page, "This run was cancelled")


def test_a_figure_has_what_was_typed_without_enter_and_an_export_shows_its_steps(page, address):
    visit(page, address)
    press(page, "Figure")
    page.get_by_role("textbox", name="Title", exact=True).fill("Typed, not entered")
    assert b"Typed, not entered" in download(page, "SVG")
    page.keyboard.press("Escape")

    visit(page, f"{address}/release?study=release-pair")
    press(page, "Export")
    expect(page.get_by_role("dialog")).to_contain_text("A symmetric pair")
    packed = zipfile.ZipFile(io.BytesIO(download(page, "Download the zip")))
    assert {"study.json", "table.tex"} <= {name.split("/")[-1] for name in packed.namelist()}
    shows(page, "Done: ")


def test_an_audits_rows_download_under_load_and_go_with_its_tables(page, profile, address, served):
    tables = {"data": people(150, 5), "holdout": people(140, 6), "synthetic": people(130, 7)}
    result = served.run(Audit(**tables, **ROLES, attacks="dcr"), jobs=1)
    settings, name = result.manifest.settings, served.entries()[0].id
    visit(page, f"{address}/data?view=Kept+tables&table={settings['holdout']}")
    choose(page, "Label", "hired")
    press(page, "Study this table")
    has_in_address(page, "data=")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_enabled()

    def keep_busy():
        with stream(address) as line:
            visitor = Visitor(line, defaultdict(list), [])
            while not sizes[2:]:
                visitor.ask("", page="data")

    with profile.new_page() as other, ThreadPoolExecutor() as pool:
        visit(other, f"{address}/synthetic?study={name}&view=The+rows")
        shows(other, "The audit's verdict is")
        other.get_by_text("Show the first rows").click()
        expect(other.locator("table")).to_be_visible()
        sizes = []
        pool.submit(keep_busy)
        try:
            for _ in range(3):
                settle(other)
                sizes.append(len(download(other, "CSV").splitlines()))
        finally:
            sizes += [0] * (3 - len(sizes))
        assert sizes == [131] * 3

        visit(page, f"{address}/data?view=Kept+tables&table={settings['data']}")
        press(page, "Delete")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(re.compile("150 rows.*Related.*140 rows", re.DOTALL))
        press(page, "Delete it all")
        expect(dialog).to_have_count(0)
        assert not any(list(served.paths.tables.glob(f"{settings[key]}.*")) for key in tables)
        shows(other, "it was deleted")  # With no click in that tab.
        expect(other.locator("table")).to_have_count(0)

    visit(page, f"{address}/data?view=Your+own+file")
    upload(page, "staff.csv", people(100))
    click_twice(page, "Remove")
    shows(page, "What happens next")
    settle(page)


def test_results_of_one_name_are_told_apart(page, address, served):
    twins = [
        served.add(
            compute(Study(data=people(200), **ROLES, n=50, m=m, attacks="mia"), served.paths).amend(
                name="Twin"
            )
        )
        for m in (50, 1000)
    ]
    visit(page, f"{address}/?study={twins[0]}")
    menu = page.locator(".st-key-head").get_by_role("button", name="Open")
    menu.click()
    shows(page, "Example or saved study")
    page.keyboard.press("Escape")
    shows(page, "Each person appears once")
    settle(page)
    menu.click()
    choose(page, "Example or saved study", f"Twin ({twins[1]})")
    shows(page, "Each person appears 20 times")
    top_bar(page, "Studies")
    card(page, twins[0]).get_by_role("button", name="Delete").click()
    press(page, "Delete it")
    expect(card(page, twins[0])).to_have_count(0)
    assert [served.status(name).state for name in twins] == ["absent", "finished"]


def test_sweep_adds_the_number_typed_and_runs_no_unseen_n(page, address):
    visit(page, f"{address}/sweep?data=adult&n=2000")
    enter(page, "N, distinct", 200)
    expect(page).to_have_url(f"{address}/sweep?data=adult&n=2000&n=200")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear all").first.click()
    shows(page, "Give a value for N")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()


def test_an_import_stays_renamed_and_deleted(page, address, served):
    result, packed = served.result("defence").amend(name="Brought in"), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in result_files(result).items():
            archive.writestr(name, content)
    visit(page, f"{address}/studies?view=Import")
    file = {"name": "export.zip", "mimeType": "application/zip", "buffer": packed.getvalue()}
    page.locator("input[type=file]").set_input_files(file)
    press(page, "Rename")
    enter(page, "Name", " ")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("cannot be empty")
    enter(page, "Name", name := "<b>*50%* $x$ :red[y]")
    expect(page.locator('[class*="st-key-study-"]')).to_contain_text(name)
    press(page, "Delete")
    press(page, "Delete it")
    lacks(page, name)
    assert not {"Brought in", name} & {status.name for status in served.entries()}


def test_controls_that_load_late_show_their_values(chromium, address):
    """Streamlit fetches each kind of widget when it first meets it, and a rerun may come sooner."""
    held = []
    with chromium.new_page() as page:
        page.route(re.compile(r"/(NumberInput|Multiselect|Selectbox)\."), lambda r: held.append(r))
        visit(page, f"{address}/?study=defence")
        press(page, "Explained", "tab")
        assert held
        for request in held:
            request.continue_()
        expect(box(page, "N, distinct")).to_have_value("5000")
        expect(box(page, "Table")).to_have_value(re.compile("Adult"))
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Strongest attack")


def test_500_reloads_and_a_class_of_30_fit_in_256_open_files(address):
    opening = BackMsg()
    opening.rerun_script.page_name = "data"
    for _ in range(500):
        with stream(address) as line:
            line.send(opening.SerializeToString())
            line.recv(timeout=60)

    times, errors = defaultdict(list), []
    with ExitStack() as stack, ThreadPoolExecutor(30) as pool:
        visitors = [Visitor(stack.enter_context(stream(address)), times, errors) for _ in range(30)]
        list(pool.map(lambda visitor: visitor.ask("The dial"), visitors))
    assert (len(times["The dial"]), errors) == (30, [])
