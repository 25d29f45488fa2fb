"""`leaklab app`: the dashboard."""

import os
import socket
import sys
from typing import Annotated

import typer

from leaklab.base.errors import InputError
from leaklab.base.serving import CLASSROOM, OPEN_TO_ALL, SCHEDULER, is_loopback
from leaklab.cli import options
from leaklab.cli.options import flag
from leaklab.cli.terminal import say

USUAL_PORT = 8501


def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65_535, help=f"The first free one from {USUAL_PORT}.")
    ] = None,
    address: Annotated[str, typer.Option(help="Use 0.0.0.0 to serve your network.")] = "127.0.0.1",
    classroom: Annotated[
        bool, flag(None, "Safe to share: shipped tables only, with limits.", "--classroom")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open a browser tab.")] = True,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
) -> None:
    """Open the dashboard."""
    from leaklab.base.home import app_root

    if classroom and scheduler:
        raise InputError("A classroom cannot use a cluster. Leave out --scheduler.")
    port = _free_port(address, port)
    os.environ |= {CLASSROOM: "1" * classroom, SCHEDULER: scheduler or ""}
    if cache:
        os.environ["LEAKLAB_CACHE"] = str(cache.expanduser().resolve())
    flags = {"server.port": port, "server.address": address}
    if not is_loopback(address):
        flags["server.allowedHosts"] = "*"
        if not classroom:
            say(f"Warning: {OPEN_TO_ALL}", "bold yellow")
    if classroom:
        flags |= {"server.maxUploadSize": 1, "client.showErrorDetails": "none"}
    if browser and sys.stdout.isatty():
        flags["server.headless"] = "false"
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(app_root() / "app.py")]
    os.execv(sys.executable, command + [f"--{name}={value}" for name, value in flags.items()])


def _free_port(address: str, asked: int | None) -> int:
    reason = ""
    for port in [asked] if asked else range(USUAL_PORT, USUAL_PORT + 50):
        try:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            socket.create_server((address, port), family=family).close()
        except OSError as error:
            reason = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
        else:
            return port
    raise InputError(f"Cannot serve at {address}, port {asked or USUAL_PORT}: {reason}.")
