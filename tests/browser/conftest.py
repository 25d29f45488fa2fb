import pytest
from playwright.sync_api import expect

from benchmarks import serving
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.browser.dashboard import serve

expect.set_options(timeout=60_000)
_NO_MOTION = """addEventListener("DOMContentLoaded", () => document.head.insertAdjacentHTML(
    "beforeend", "<style>* { animation: none !important; transition: none !important }</style>"))"""
_STALLING = """
import pathlib, time
import leaklab

def stalling(real, rows, seed):
    'It makes two tables and then waits for ever, so a run stays unfinished at no cost.'
    made = pathlib.Path(__file__).with_name("made")
    made.mkdir(exist_ok=True)
    (made / str(seed)).touch()
    while len(list(made.iterdir())) > 2:
        time.sleep(1)
    return real.sample(rows, replace=True, random_state=seed)

leaklab.register_generator("stalling", stalling)
"""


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
    (plug_in := served.paths.kept / "stalling.py").write_text(_STALLING)
    with serve(served.paths.kept, f"--plug-in={plug_in}") as found:
        yield found


@pytest.fixture(scope="session")
def profile(chromium):
    """One browser profile for all, so that Streamlit's scripts are fetched and compiled once."""
    with chromium.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(_NO_MOTION)  # With no GPU, animations take most of the time.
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
