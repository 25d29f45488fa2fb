"""The dial and the Learn page: controls that answer as they move."""

from playwright.sync_api import expect

from leaklab.report.words import number
from leaklab.storage import precomputed_grid
from tests.browser.dashboard import has_in_address, panel, press, settle, shows, top_bar, visit
from tests.tables import mean

MIA = "Membership inference"


def real_mia(n, m):
    return number(
        mean(precomputed_grid.read(precomputed_grid.Place(n, m).name), "mia", generator="identity")
    )


def overflow(page, side):
    return page.get_by_test_id("stMain").evaluate(f"n => n.scroll{side} - n.client{side}")


def test_the_dial_fits_a_projector_and_follows_a_drag_before_it_ends(page, address):
    visit(page, address)
    shows(page, "Shipped result")
    expect(panel(page, MIA)).to_contain_text(real_mia(5000, 100_000))
    assert overflow(page, "Height") == 0
    ticks = "ticks => ticks.map(tick => [tick.textContent, tick.style.left])"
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
    page.get_by_title("N = 2,000, M = 20,000").click()
    has_in_address(page, "n=2000&m=20000")
    page.reload()
    expect(panel(page, MIA)).to_contain_text(real_mia(2000, 20_000))
    expect(page.locator("[aria-current=true]")).to_have_attribute(
        "data-move", '{"n": "2000", "m": "20000"}'
    )

    top_bar(page, "Attacks")
    shows(page, "The atlas at N = 2,000 and M = 20,000")
    top_bar(page, "Compare")
    expect(panel(page, MIA)).to_contain_text(real_mia(2000, 20_000))


def test_a_student_guesses_and_then_raises_the_repeats(page, address):
    people = precomputed_grid.read(precomputed_grid.LESSON).frames["people"]
    visit(page, f"{address}/learn")
    for place in people.index[people["member"]][:7]:
        page.get_by_role("checkbox").nth(place).click()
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
        "": ".lab-map",
        "learn?view=A+generator": ".lab-lanes",
        "?study=first-look": ".lab-panels",
        "attacks": ".js-plotly-plot",
    }.items():
        visit(page, f"{address}/{path}")
        page.locator(mark).first.wait_for()
        assert overflow(page, "Width") == 0
    page.emulate_media(color_scheme="light")
