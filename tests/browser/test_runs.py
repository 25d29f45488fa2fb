"""Real runs: partial boxes, Cancel and Resume, and a classroom's limits."""

import re

from playwright.sync_api import expect

from tests.browser.dashboard import (
    cancel,
    enter,
    finished,
    has_in_address,
    lacks,
    panel,
    press,
    serve,
    shows,
    visit,
)

MISMATCH = "The controls no longer match"
LONG = "data=adult&n=300&m=6000&attacks=mia&" + "&".join(f"seed={k}" for k in range(30))


def percent(page):
    expect(line := page.get_by_text(re.compile(r"^\d+% ·"))).to_be_visible()
    return int(line.inner_text().partition("%")[0])


def test_from_the_dial_to_a_fresh_result_and_back(page, address):
    visit(page, f"{address}/?n=200&m=5000&generators=cart")
    expect(page.get_by_role("button", name="Run")).to_have_count(0)
    press(page, "Your own settings")
    enter(page, "M, rows", 600)
    shows(page, "the nearest shipped result")
    press(page, "Run")
    has_in_address(page, "study=")
    page.reload()
    finished(page)
    expect(panel(page, "Membership inference")).to_contain_text("Sequential trees")
    lacks(page, MISMATCH)
    enter(page, "M, rows", 800)
    shows(page, MISMATCH)
    enter(page, "M, rows", 600)
    lacks(page, MISMATCH)
    page.go_back()
    shows(page, "Shipped result")
    lacks(page, MISMATCH)


def test_boxes_arrive_marked_as_partial_and_resume_keeps_the_progress(page, address):
    visit(page, f"{address}/?{LONG}")
    press(page, "Run")
    expect(panel(page, "Utility, partial").locator(".lab-track > *").first).to_be_visible()
    expect(page.locator(".lab-badge")).to_have_text("Running")
    shows(page, re.compile(r"^([2-9]|\d\d)% ·"))
    reached = percent(page)
    cancel(page)
    shows(page, "This run was cancelled")
    press(page, "Resume")
    assert percent(page) >= reached - 1
    cancel(page)
    shows(page, "This run was cancelled")


def test_a_classrooms_limits_and_its_shared_run(page, chromium, store):
    private = store.add(store.result("defence").amend(name="The owner's study"))
    with serve(store.paths.kept, "--classroom") as address, chromium.new_page() as other:
        visit(page, f"{address}/data")
        shows(page, "only the shipped tables")
        expect(page.locator("input[type=file]")).to_have_count(0)
        visit(page, f"{address}/?study={private}&generators=ctgan&epochs=300")
        shows(page, "This study is not here")
        shows(page, "the classroom allows")
        for visitor in (other, page):
            visit(visitor, f"{address}/?{LONG}")
        for visitor in (other, page):
            press(visitor, "Run")
        page.reload()
        cancel(page)
        shows(page, "it goes on for another visitor")
        lacks(page, "Stopping")
        cancel(other)
        shows(other, "This run was cancelled")
