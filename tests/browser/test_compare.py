import zipfile

from playwright.sync_api import expect

from tests.browser.dashboard import choose, enter, plots, press, serve, settle, shows, visit
from tests.tables import people

MISMATCH = "The controls no longer match"


def test_a_deep_link_as_the_servers_first_request(page, tmp_path):
    with serve(tmp_path) as address:
        visit(page, f"{address}/sweep?study=first-look")
        expect(page.locator("h1")).to_have_text("Sweep")
        shows(page, "Look closer")
        shows(page, "Real data, trees and CTGAN")


def test_the_first_screen_shows_four_panels_at_once(page, address):
    visit(page, address)
    shows(page, "Precomputed example")
    expect(plots(page)).to_have_count(4)
    for plot in plots(page).all():
        expect(plot).to_be_in_viewport(ratio=1)
    expect(page.get_by_text(MISMATCH)).to_have_count(0)
    enter(page, "N, distinct people", 60_000)
    shows(page, "N must be between 10 and 56,104")
    enter(page, "N, distinct people", 5000)
    page.get_by_text("ctgan", exact=True).first.click()
    shows(page, "The original's 300 epochs of ctgan would take about")


def test_change_n_run_reload_midway_and_go_back(page, address):
    visit(page, address)
    enter(page, "N, distinct people", 200)
    enter(page, "M, rows after repetition", 2000)
    shows(page, MISMATCH)
    shows(page, "Each person appears 10 times")
    press(page, "Run")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.locator(".lab-badge")).to_have_text("Saved", timeout=240_000)
    settle(page)
    expect(plots(page)).to_have_count(4)
    for plot in plots(page).all():
        expect(plot).to_contain_text("p ")
    shows(page, "N = 200 members")
    expect(page.get_by_text(MISMATCH)).to_have_count(0)
    own = page.url
    page.go_back()
    shows(page, "Precomputed example")
    expect(page.get_by_role("spinbutton", name="N, distinct people")).to_have_value("5000")

    visit(page, own.replace("/?", "/attacks?") + "&view=Who+is+exposed")
    shows(page, "Non-members as high")
    visit(page, own.replace("/?", "/synthetic?") + "&view=The+rows")
    with page.expect_download() as download:
        press(page, "Download all 2,000 rows")
    assert len(download.value.path().read_text().splitlines()) == 2001


def test_cancel_resume_rename_and_delete(page, address):
    visit(page, f"{address}/?generators=ctgan-fast&epochs=5000&n=100&m=1000")
    press(page, "Run")
    press(page, "Cancel")
    shows(page, "This run was cancelled")
    visit(page, f"{address}/studies")
    press(page, "Resume")
    press(page, "Cancel")
    shows(page, "This run was cancelled")
    card = page.locator('[class*="st-key-study-"]', has_text="ctgan-fast")
    card.get_by_role("button", name="Rename").click()
    enter(page, "Name", name := "<b>*50%* $x$ :red[y]")
    press(page, "Save")
    page.locator('[class*="st-key-study-"]', has_text=name).get_by_role(
        "button", name="Delete"
    ).click()
    press(page, "Delete it")
    expect(page.get_by_text(name)).to_have_count(0)


def test_an_own_file_from_upload_to_export_and_back(page, address, tmp_path):
    frame = people(300).rename(columns={"hired": "=hired_<é>%"})
    frame.to_csv(path := tmp_path / "staff.csv", index=False, sep=";", decimal=",")
    visit(page, f"{address}/data")
    page.locator("input[type=file]").set_input_files(path)
    shows(page, "300 rows")
    choose(page, "Label", "=hired_<é>%")
    choose(page, "Sensitive attribute", "group")
    shows(page, "The label is '=hired_<é>%': 'yes'")
    press(page, "Study this table")
    shows(page, "M = N and M = 20 N")
    page.get_by_text("Attribute", exact=True).click()
    settle(page)
    press(page, "Run")
    expect(page.locator(".lab-badge")).to_have_text("Saved", timeout=240_000)
    shows(page, "(stress test)")

    press(page, "Figure")
    enter(page, "Title", "Mine")
    expect(page.get_by_role("dialog").locator("img")).to_be_visible()
    with page.expect_download() as download:
        press(page, "PDF")
    assert download.value.path().read_bytes().startswith(b"%PDF")
    press(page, "Close")
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Download the zip")
    download.value.save_as(archive := tmp_path / "export.zip")

    zipfile.ZipFile(archive).extract("report.html", tmp_path)
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    shows(page, "The label was =hired_<é>%")
    assert page.evaluate(
        "document.images.length > 3 && [...document.images].every(i => i.naturalWidth)"
    )
    page.context.set_offline(False)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    with serve(elsewhere) as other:
        visit(page, f"{other}/studies?view=Import")
        page.locator("input[type=file]").set_input_files(archive)
        press(page, "Open", "link")
        expect(plots(page)).to_have_count(4)

    visit(page, f"{address}/data?view=Kept+tables")
    press(page, "Delete")
    press(page, "Delete it")
    visit(page, f"{address}/studies")
    expect(page.get_by_text("staff")).to_have_count(0)
