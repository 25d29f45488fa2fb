"""Starting a real dashboard, and using it as a visitor would."""

import re
import sys
from contextlib import contextmanager

from playwright.sync_api import expect
from websockets.sync.client import connect

from benchmarks import serving
from leaklab.storage.jobs import all_jobs
from leaklab.utils.paths import StoragePaths

_GO = """(address) => {
    History.prototype.pushState.call(history, {}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""
_AT_REST = """async (states) => {
    const pause = (time) => new Promise((go) => setTimeout(go, time));
    const app = document.querySelector("[data-test-script-state]");
    // A widget may wait a moment before it tells the server, so one look is not enough.
    for (let quiet = 0; quiet < 4; await pause(25)) {
        quiet = states.includes(app.dataset.testScriptState) ? quiet + 1 : 0;
    }
    return [...document.querySelectorAll("[data-testid=stException]")].map((one) => one.innerText);
}"""
_STILL = """() => [...document.querySelectorAll("details")].every(
    (drawer) => drawer.getAnimations().every((one) => one.playState !== "running"))"""


@contextmanager
def serve(cache, *flags, python=sys.executable):
    command = ["leaklab", "app", f"--cache={cache}", *flags]
    try:
        with serving.serve("--port", *command, python=python, cwd=cache, open_files=256) as place:
            yield f"http://{place}"
    finally:
        for classroom in (False, True):
            for job in all_jobs(StoragePaths.locate(cache, classroom=classroom)):
                job.cancel()


def stream(address):
    """A connection as a browser's tab makes it, for visitors who need no screen.

    Its queue has no limit: once full, it would stop reading, and closing would wait ten seconds.
    """
    place = f"ws{address[4:]}/_stcore/stream"
    return connect(place, max_size=None, max_queue=None, proxy=None, open_timeout=60)


def settle(page, at_rest=("notRunning",)):
    page.locator("h1").wait_for()
    assert not page.evaluate(_AT_REST, list(at_rest))


def settle_after_run(page):
    """Streamlit never answers a poll that arrives just after its fragment has gone."""
    settle(page, ("notRunning", "rerunRequested"))


def visit(page, address):
    """A tab that is on the dashboard already goes there as Back would, with no costly reload."""
    if page.url.split("/")[:3] == address.split("/")[:3]:
        page.evaluate(_GO, address)
    else:
        page.goto(address)
    settle(page)


def box(page, label):
    roles = ("spinbutton", "textbox", "combobox")
    first, second, third = (page.get_by_role(role, name=label) for role in roles)
    return first.or_(second).or_(third).last


def enter(page, label, value):
    box(page, label).fill(str(value))
    box(page, label).press("Enter")
    settle(page)


def choose(page, label, option):
    """A list closes if the page scrolls, so the box must have come to rest in view first."""
    box(page, label).scroll_into_view_if_needed()
    page.wait_for_function(_STILL)
    settle(page)
    box(page, label).click()
    box(page, label).fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name).last.click()
    settle(page)


def top_bar(page, name):
    page.get_by_test_id("stHeader").get_by_role("link", name=name, exact=True).last.click()
    expect(page.locator("h1")).to_have_text(name)
    settle(page)


def upload(page, name, frame, place=0):
    file = {"name": name, "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}
    page.locator("input[type=file]").nth(place).set_input_files(file)
    shows(page, f"In use{name}")
    settle(page)


def download(page, button):
    with page.expect_download() as coming:
        page.get_by_role("button", name=button).last.click()
    return coming.value.path().read_bytes()


def shows(page, words):
    expect(page.get_by_text(words).filter(visible=True).first).to_be_visible()


def lacks(page, words):
    expect(page.get_by_text(words)).to_have_count(0)


def has_in_address(page, words):
    expect(page).to_have_url(re.compile(re.escape(words)))


def panel(page, title):
    return page.locator(f'section[aria-label^="{title}"]')


def finished(page):
    expect(page.locator(".lab-badge")).to_have_text("Fresh result", timeout=240_000)
    settle_after_run(page)


def click_twice(page, name):
    """Streamlit may deliver even a single click twice, if a poll leaves just before it."""
    button = page.get_by_role("button", name=name).last
    button.evaluate("button => { button.click(); setTimeout(() => button.click(), 20); }")


def cancel(page):
    click_twice(page, "Cancel")
    settle_after_run(page)
