"""The dashboard does what was asked, to the thing that was meant."""

import io
import re
import zipfile

from playwright.sync_api import expect

from leaklab import Audit, Study
from leaklab.storage.result_files import result_files
from tests.browser.dashboard import (
    box,
    choose,
    click_twice,
    download,
    enter,
    has_in_address,
    lacks,
    press,
    settle,
    shows,
    top_bar,
    upload,
    visit,
)
from tests.tables import ROLES, compute, people


def card(page, name):
    return page.locator(f".st-key-study-{name}")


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


def test_a_title_typed_without_enter_is_in_the_file(page, address):
    visit(page, f"{address}/?study=first-look")
    press(page, "Figure")
    box(page, "Title").fill("Typed, not entered")
    assert b"Typed, not entered" in download(page, "SVG")


def test_export_gives_a_zip_with_the_result_and_its_table(page, address):
    visit(page, f"{address}/release")
    press(page, "Export")
    packed = zipfile.ZipFile(io.BytesIO(download(page, "Download the zip")))
    assert {"study.json", "table.tex"} <= {name.split("/")[-1] for name in packed.namelist()}


def test_sweep_adds_the_number_typed_and_runs_no_unseen_n(page, address):
    visit(page, f"{address}/sweep?data=adult&n=2000")
    enter(page, "N, distinct", 200)
    expect(page).to_have_url(f"{address}/sweep?data=adult&n=2000&n=200")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Clear all").first.click()
    shows(page, "Give a value for N")
    expect(page.get_by_role("button", name="Run")).to_be_disabled()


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


def test_an_audits_tables_can_be_studied_and_deleted_together(page, profile, address, served):
    tables = {"data": people(150, 5), "holdout": people(140, 6), "synthetic": people(130, 7)}
    result = served.run(Audit(**tables, **ROLES, attacks="dcr"), jobs=1)
    settings, name = result.manifest.settings, served.entries()[0].id
    visit(page, f"{address}/data?view=Kept+tables&table={settings['holdout']}")
    choose(page, "Label", "hired")
    press(page, "Study this table")
    has_in_address(page, "data=")
    expect(page.get_by_role("button", name="Run")).to_be_enabled()
    expect(box(page, "N, distinct")).to_have_value("112")

    with profile.new_page() as other:
        visit(other, f"{address}/synthetic?study={name}&view=The+rows")
        assert len(download(other, "CSV").splitlines()) == 131
        visit(page, f"{address}/data?view=Kept+tables&table={settings['data']}")
        press(page, "Delete")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(re.compile("150 rows.*Related.*140 rows", re.DOTALL))
        press(page, "Delete it all")
        expect(dialog).to_have_count(0)
        assert not any(list(served.paths.tables.glob(f"{settings[key]}.*")) for key in tables)
        other.get_by_role("button", name="CSV").click()
        shows(other, "deleted")
        settle(other)


def test_a_file_can_be_removed_with_a_double_click(page, address):
    visit(page, f"{address}/data")
    upload(page, "staff.csv", people(100))
    click_twice(page, "Remove")
    shows(page, "What happens next")
    settle(page)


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
