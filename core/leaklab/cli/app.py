"""`leaklab app`: the dashboard."""

import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from leaklab.cli import options
from leaklab.cli.options import flag
from leaklab.cli.printing import say
from leaklab.utils.messages import InputError
from leaklab.utils.serving import CLASSROOM, OPEN_TO_ALL, SCHEDULER, is_loopback

DEFAULT_PORT = 8501
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""For each address that means "every network", the loopback address to open in the browser."""


def app(
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65_535, help=f"The port. Default: the first free one from {DEFAULT_PORT}."
        ),
    ] = None,
    address: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets your network connect.")
    ] = "127.0.0.1",
    classroom: Annotated[
        bool,
        flag(None, "Share safely: allow only the shipped tables, and limit jobs.", "--classroom"),
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open a browser tab.")] = True,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    plug_in: options.PlugIns = None,
) -> None:
    """Open the dashboard."""
    from leaklab.utils.paths import app_root

    if classroom and scheduler:
        raise InputError("A classroom cannot use a cluster. Leave out --scheduler.")
    options.load_plug_ins(plug_in)
    port = _free_port(address, port)
    os.environ |= {CLASSROOM: "1" if classroom else "", SCHEDULER: scheduler or ""}
    if cache:
        os.environ["LEAKLAB_CACHE"] = str(cache.expanduser().resolve())
    flags = {
        "server.port": port,
        "server.address": address,
        "server.headless": "true",
        "logger.hideWelcomeMessage": "true",
    }
    if not is_loopback(address):
        flags["server.allowedHosts"] = "*"
        if not classroom:
            say(f"Warning: {OPEN_TO_ALL}", "bold yellow")
    if classroom:
        flags |= {"server.maxUploadSize": 1, "client.showErrorDetails": "none"}
    greeting = address, port, browser and _has_screen()
    threading.Thread(target=_greet, args=greeting, daemon=True).start()
    sys.argv = ["streamlit", "run", str(app_root() / "app.py")]
    sys.argv += [f"--{name}={value}" for name, value in flags.items()]
    runpy.run_module("streamlit", run_name="__main__")


def _has_screen() -> bool:
    """Whether a graphical browser can open. If not, `webbrowser` would start a text browser."""
    desktop = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    return sys.stdout.isatty() and (desktop or sys.platform in ("darwin", "win32"))


def _greet(address: str, port: int, browser: bool) -> None:
    """Once the server answers, say where it is."""
    host = _LOOPBACK_FOR.get(address, address)
    while not _answers(host, port):
        time.sleep(0.1)
    say(f"LeakLab is at {_url(host, port)}  (Ctrl+C stops it)", "bold", stderr=False)
    if address in _LOOPBACK_FOR:
        for other in _network_addresses(_family(address)):
            say(f"On your network: {_url(other, port)}", stderr=False)
    if browser:
        webbrowser.open(_url(host, port))


def _answers(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _network_addresses(family: int) -> list[str]:
    """This machine's network addresses, read from its own interfaces with no outside request."""
    import psutil

    interfaces = psutil.net_if_addrs().values()
    found = [one.address for interface in interfaces for one in interface if one.family == family]
    return [address for address in found if not is_loopback(address) and "%" not in address]


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _free_port(address: str, asked: int | None) -> int:
    reason = ""
    for port in [asked] if asked else range(DEFAULT_PORT, DEFAULT_PORT + 50):
        try:
            socket.create_server((address, port), family=_family(address)).close()
        except OSError as error:
            reason = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
        else:
            return port
    raise InputError(f"Cannot serve at {address}, port {asked or DEFAULT_PORT}: {reason}.")
