import pytest
from playwright.sync_api import expect

from benchmarks import serving
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.browser.dashboard import serve

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def chromium():
    with serving.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The store behind the one dashboard that these tests share."""
    return Store(StoragePaths.locate(tmp_path_factory.mktemp("dashboard")))


@pytest.fixture(scope="session")
def address(served):
    with serve(served.paths.kept) as found:
        yield found


@pytest.fixture(scope="session")
def profile(chromium):
    """One browser profile for all, so that Streamlit's scripts are fetched and compiled once."""
    with chromium.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture
def page(profile):
    """A new tab. It may ask for nothing beyond loopback, and its scripts may not fail."""
    asked, errors = [], []
    with profile.new_page() as tab:
        tab.on("request", lambda request: asked.append(request.url))
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors
    assert not [url for url in asked if url.startswith("http") and "//127.0.0.1:" not in url]
