"""Starting a real dashboard, and using it as a visitor would."""

import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from benchmarks import serving
from leaklab.base.home import Home
from leaklab.store.jobs import all_jobs


@contextmanager
def serve(cache, *flags, python=sys.executable):
    command = ["leaklab", "app", f"--cache={cache}", *flags]
    try:
        with serving.serve("--port", *command, python=python, cwd=cache) as place:
            yield f"http://{place}"
    finally:
        for classroom in (False, True):
            for job in all_jobs(Home.locate(cache, classroom=classroom)):
                job.cancel()


def settle(page):
    expect(page.locator("h1")).to_be_visible()
    page.wait_for_timeout(400)
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    assert not page.get_by_test_id("stException").all_inner_texts()


def visit(page, address):
    page.goto(address)
    settle(page)


def enter(page, label, value):
    box = page.get_by_role("spinbutton", name=label).or_(page.get_by_role("textbox", name=label))
    box.fill(str(value))
    box.press("Enter")
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name).last.click()
    settle(page)


def shows(page, words):
    expect(page.get_by_text(words).first).to_be_visible()


def plots(page):
    return page.locator(".js-plotly-plot")
