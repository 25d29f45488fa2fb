"""The first start: plain words for an unfit Python, and a dashboard that asks nobody anything."""

import os
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from leaklab.utils import files
from scripts import start
from tests.tables import wait_for

ROOT = Path(__file__).parents[2]
HERE = "{}.{}".format(*sys.version_info)
# The real command, but every network's address is bound as loopback, and a call to any other
# machine is written down and refused before it is made.
WATCHED_APP = """
import socket, sys
from leaklab.cli import main

def watch(event, details):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host = details[0] if event == "socket.getaddrinfo" else details[1][0]
        if host not in ("127.0.0.1", "localhost", "0.0.0.0"):
            open("contacted", "a").write(f"{host} ")
            raise OSError("refused")

bind = socket.socket.bind
socket.socket.bind = lambda self, place: bind(self, ("127.0.0.1", place[1]))
sys.addaudithook(watch)
main()
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def checkout(folder, made_by, runs=None, pip="exit 0"):
    """A checkout whose `.venv` has a stand-in for Python, which logs what pip is asked."""
    for name in ("requirements.txt", "pyproject.toml"):
        (folder / name).write_text("numpy==2\ntorch==9.9\n")
    text = f'[ "$1" = -c ] && echo {runs or made_by} && exit\necho "$@" >> {folder}/asked\n{pip}'
    script(folder / ".venv" / "bin" / "python", text)
    (folder / ".venv" / "pyvenv.cfg").write_text(f"home = /usr/bin\nversion = {made_by}.1\n")
    return folder


def test_an_unfit_python_is_named_and_the_range_is_the_packages():
    for version, words in (((3, 10), "3.10 is too old"), ((3, 15), "3.15 is too new")):
        with pytest.raises(SystemExit, match=f"{words}.* needs Python 3.11 to 3.14"):
            start.check_python(version)
    start.check_python((3, 14))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">=3.11,<3.15"


@pytest.mark.parametrize(
    ("made_by", "runs", "words"),
    [("3.9", "3.9", "by Python 3.9"), ("3.12", "3.13", r"another Python \(3.12\)")],
)
def test_a_venv_of_another_python_is_refused_before_installing(tmp_path, made_by, runs, words):
    with pytest.raises(SystemExit, match=f"{words}.* Delete the folder"):
        start.set_up(checkout(tmp_path, made_by, runs))
    assert not (tmp_path / "asked").exists()


def test_windows_looks_in_scripts_so_a_venv_copied_from_linux_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="on another machine"):
        start.set_up(checkout(tmp_path, HERE))
    python = script(tmp_path / ".venv" / "Scripts" / "python.exe", f"echo {HERE}")
    assert start.set_up(tmp_path) == python


def test_it_installs_once_and_again_when_the_requirements_change(tmp_path):
    def installs():
        start.set_up(tmp_path)
        return (tmp_path / "asked").read_text().count("-r requirements.txt")

    checkout(tmp_path, HERE)
    assert (installs(), installs()) == (1, 1)
    (tmp_path / "requirements.txt").write_text("numpy==3\n")
    assert installs() == 2


@pytest.mark.parametrize(
    ("before", "words"), [("", "no build of torch==9.9"), ("Retrying.", "Check the network")]
)
def test_a_missing_torch_is_told_from_a_missing_network(tmp_path, before, words):
    pip = f"echo {before} No matching distribution found >&2; exit 1"
    with pytest.raises(SystemExit, match=words):
        start.set_up(checkout(tmp_path, HERE, pip=pip))


def test_a_file_that_a_reader_has_open_is_waited_for_as_on_windows(tmp_path, monkeypatch):
    def refusing_twice(action):
        refusals = [PermissionError(13, "in use")] * 2

        def attempt(*arguments, **named):
            if refusals:
                raise refusals.pop()
            return action(*arguments, **named)

        return attempt

    monkeypatch.setattr(files, "_PATIENCE", 5.0)
    for name in ("replace", "read_bytes", "unlink"):
        monkeypatch.setattr(Path, name, refusing_twice(getattr(Path, name)))
    (path := tmp_path / "status.json").write_text("{}")
    files.erase_files(tmp_path, [path.name], keep_folder=True)
    assert not path.exists()
    files.write_json(path, {"state": "running"})
    assert files.read_json(path) == {"state": "running"}


def test_the_dashboard_asks_nothing_opens_a_browser_and_contacts_nobody(tmp_path):
    pty = pytest.importorskip("pty")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (paths := tmp_path / "user").mkdir()
    browser = script(tmp_path / "browser", f'echo "$1" > {tmp_path}/opened')
    screen, terminal = pty.openpty()
    server = subprocess.Popen(
        [sys.executable, "-c", WATCHED_APP, "app", "--address=0.0.0.0", f"--port={port}"],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(paths), "BROWSER": str(browser), "NO_COLOR": "1"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    )
    try:
        opened = wait_for(
            lambda: [text for p in tmp_path.glob("opened") if (text := p.read_text())]
        )
        with socket.create_connection(("127.0.0.1", port)) as visitor:
            visitor.sendall(
                b"GET /_stcore/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\n"
                b"Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                b"Sec-WebSocket-Version: 13\r\nOrigin: http://another.invalid\r\n\r\n"
            )
            assert b" 403 " in visitor.recv(100)
        printed = os.read(screen, 10_000).decode()
    finally:
        server.kill()
        server.wait()
        os.close(screen)
        os.close(terminal)
    assert opened == [f"http://127.0.0.1:{port}\n"]
    assert f"LeakLab is at http://127.0.0.1:{port}" in printed and "Email" not in printed
    assert not [path.read_text() for path in tmp_path.glob("contacted")]
    assert not [path for path in paths.glob("*/*") if path.name != "matplotlib"]  # Its fonts' list.
