"""A Streamlit server on loopback, for as long as a benchmark, a test or a picture needs it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

_PATIENCE = 180


@contextmanager
def serve(
    port_flag: str,
    *arguments: str,
    python: str | Path = sys.executable,
    cwd: Path | None = None,
    source: Path | None = None,
    open_files: int | None = None,
) -> Iterator[str]:
    """Runs `python -m ARGUMENTS PORT_FLAG=PORT`, and gives its host and port.

    source: another checkout, whose LeakLab it should import.
    open_files: the most that it may have, as after `ulimit -n`.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = probe.getsockname()
    command = [str(python), "-m", *arguments, f"{port_flag}={place[1]}"]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files}; exec "$@"', "sh", *command]
    environment = os.environ | ({"PYTHONPATH": str(source / "core")} if source else {})
    server = subprocess.Popen(
        command, cwd=source or cwd, env=environment, stdout=subprocess.DEVNULL
    )
    try:
        deadline = time.monotonic() + _PATIENCE
        while not _listening(place):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start: {' '.join(command)}")
            time.sleep(0.05)
        yield f"127.0.0.1:{place[1]}"
    finally:
        server.kill()
        server.wait()


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser that can reach nothing but loopback."""
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def _listening(place: tuple[str, int]) -> bool:
    with socket.socket() as caller:
        return caller.connect_ex(place) == 0
