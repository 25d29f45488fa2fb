import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.dashboard import serve

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visitor(chromium):
    """Opens a page in a browser of its own. No page may ask for anything beyond loopback."""
    contexts, asked = [], []

    def arrive(width=1440, **settings):
        contexts.append(chromium.new_context(viewport={"width": width, "height": 900}, **settings))
        contexts[-1].on("request", lambda request: asked.append(request.url))
        contexts[-1].set_default_timeout(60_000)
        return contexts[-1].new_page()

    yield arrive
    for context in contexts:
        context.close()
    assert not [url for url in asked if url.startswith("http") and "//127.0.0.1:" not in url]


@pytest.fixture
def page(visitor):
    return visitor()


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("dashboard")) as found:
        yield found
