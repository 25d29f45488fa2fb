"""What a visitor chose stays chosen: through a wrong value, another page, Back and a reload."""

from playwright.sync_api import expect

from tests.browser.dashboard import (
    box,
    choose,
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
from tests.tables import people


def test_a_wrong_value_hides_nothing_and_resets_nothing(page, address):
    visit(page, f"{address}/?data=adult&n=200")
    lacks(page, "no longer match")
    choose(page, "Attacks", "LiRA")
    page.keyboard.press("Escape")
    enter(page, "M, rows", 100)
    shows(page, "M = 100 is below N = 200")
    enter(page, "M, rows", 1000)
    shows(page, "Each person appears 5 times")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("LiRA")


def test_the_top_bar_keeps_the_study_and_back_keeps_the_step(page, address):
    visit(page, f"{address}/?study=defence")
    top_bar(page, "Learn")
    press(page, "step by step", "radio")
    press(page, "3. Membership", "tab")
    press(page, "Sequential trees", "radio")
    press(page, "Next step")
    expect(page.get_by_role("radio", name="Real data")).to_be_checked()
    top_bar(page, "Compare")
    shows(page, "Two defences against attribute inference")
    top_bar(page, "Learn")
    press(page, "Try it", "link")
    expect(page.locator("h1")).to_have_text("Compare")
    page.go_back()
    shows(page, "Probability threshold")


def test_a_reload_keeps_the_setting_and_the_studies_side_by_side(page, address):
    visit(page, f"{address}/?study=tree-sweep")
    choose(page, "Setting", "N = 500")
    has_in_address(page, "setting=")
    page.reload()
    expect(box(page, "Setting")).to_have_value("N = 500")
    top_bar(page, "Studies")
    press(page, "Side by side", "tab")
    for name in ("Real data, trees", "Two defences"):
        choose(page, "Studies", name)
    has_in_address(page, "studies=defence")
    page.reload()
    shows(page, "Where their settings differ")


def test_wiretaps_weight_outlasts_a_change_of_loss(page, address):
    visit(page, f"{address}/wiretap?weight=0.2")
    press(page, "Equalise", "radio")
    shows(page, "At weight 0.2 (equalise)")


def test_data_keeps_the_upload_and_its_roles(page, address):
    visit(page, f"{address}/data")
    upload(page, "staff.csv", people(120))
    choose(page, "Label", "hired")
    choose(page, "Sensitive attribute", "group")
    page.get_by_text("Correct the columns' kinds").click()
    choose(page, "Categor", "age")
    page.keyboard.press("Escape")
    press(page, "Audit", "tab")
    upload(page, "first.csv", people(120))
    choose(page, "Label", "town")
    upload(page, "second.csv", people(130))
    shows(page, "130 rows")
    shows(page, "The label is 'town'")
    press(page, "Your own file", "tab")
    shows(page, "The label is 'hired'")
    shows(page, "The sensitive attribute is 'group'")
    press(page, "Study this table")
    shows(page, "Set up a study of staff.csv")
    lacks(page, "no longer match")

    top_bar(page, "Data")
    press(page, "Kept tables", "tab")
    choose(page, "Table", "staff.csv")
    choose(page, "Label", "skill")
    press(page, "Remember these roles")
    page.goto(f"{address}/data?view=Kept+tables&table={page.url.split('table=')[1].split('&')[0]}")
    settle(page)
    shows(page, "The label is 'skill'")
