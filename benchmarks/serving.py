"""A Streamlit server on loopback, for as long as a benchmark needs it."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def serve(port_flag: str, *arguments: str) -> Iterator[str]:
    """Runs `python -m ARGUMENTS PORT_FLAG=PORT`, and gives its host and port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = probe.getsockname()
    command = [sys.executable, "-m", *arguments, f"{port_flag}={place[1]}"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as caller:
                if caller.connect_ex(place) == 0:
                    break
            time.sleep(0.05)
        yield f"127.0.0.1:{place[1]}"
    finally:
        server.kill()
        server.wait()
