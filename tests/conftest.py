import gc
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import leaklab
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths
from tests.tables import ROLES, people

gc.set_threshold(50_000)  # As in a worker. Each full collection walks every imported library.


@pytest.fixture(scope="session", autouse=True)
def web(tmp_path_factory):
    """A loopback server in place of the Census Bureau and OpenML, and a home of the tests' own.

    It answers each path in the dictionary with (status, body, declared length), and others 404.
    """
    answers = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = answers.get(self.path, (404, b"", 0))
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LEAKLAB_CENSUS_URL", "LEAKLAB_OPENML_URL"):
            patch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        patch.setenv("LEAKLAB_CACHE", str(tmp_path_factory.mktemp("home")))
        yield answers
    server.shutdown()


@pytest.fixture
def paths(tmp_path):
    return StoragePaths.locate(tmp_path / "home")


@pytest.fixture
def store(paths):
    return Store(paths)


@pytest.fixture(scope="session")
def broad():
    """One study with the controls and every attack, computed by real workers."""
    study = leaklab.Study(
        data=people(2500),
        **ROLES,
        n=400,
        m=8000,
        generators=("cart", "disjoint", "independent"),
        attacks=("mia", "aia", "lira", "rmia", "dcr", "domias"),
        references=2,
    )
    return leaklab.run(study)
