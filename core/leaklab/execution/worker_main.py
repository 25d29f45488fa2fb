"""What runs inside a child process: its pipes to the parent, and a worker's main loop."""

import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leaklab.utils.arrays import Output, Progress

PROTOCOL = 4
"""The pickle protocol. Protocol 5 would keep arrays read-only, unlike those from the cache."""


@dataclass(frozen=True)
class Outcome:
    """A task's output and the seconds that it took, or the reason that it failed."""

    output: "Output | None" = None
    seconds: float = 0.0
    failure: str = ""


class ParentPipe:
    """A child process's end of its pipes to a `ChildProcess`. Messages are pickled objects.

    It takes over standard input and output, so that `input` and `print` cannot disturb them.
    """

    def __init__(self) -> None:
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()  # Several threads may send.
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(2, 1)
        # If a forked child kept the pipe open, the parent would not notice when this process dies.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: os.dup2(null, self._outgoing.fileno()))

    def send(self, message: object) -> None:
        with self._lock, suppress(OSError):  # If the parent has gone, `listen` notices.
            self._outgoing.write(pickle.dumps(message, PROTOCOL))
            self._outgoing.flush()

    def listen(self, on_message: Callable[[Any], None], on_close: Callable[[], None]) -> None:
        """In a new thread, pass on each message until the pipe closes, for whatever reason."""

        def loop() -> None:
            try:
                with suppress(EOFError):
                    while True:
                        on_message(pickle.load(self._incoming))
            finally:
                on_close()

        threading.Thread(target=loop, daemon=True).start()


def serve() -> None:
    """The main function of a worker. It exits at once, even in a task, if its parent goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl+C.
    gc.set_threshold(50_000)  # Collect rarely: imports make many objects, and arrays no cycles.
    parent = ParentPipe()
    requests: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    parent.listen(requests.put, on_close=lambda: os._exit(1))

    def progress(done: float, text: str) -> None:
        parent.send((float(done), text))

    tables: dict[int, Any] = {}
    while True:
        match requests.get():
            case "call", (call, new_tables):
                outcome = _run(call, new_tables, tables, progress)
                sys.stdout.flush()
                parent.send(outcome)
            case "import", modules:
                for module in modules:
                    with suppress(Exception):  # The task that needs it will say what is wrong.
                        import_module(module)
            case "forget", _:
                tables.clear()
                resolve_name("leaklab.utils.memo:clear_memos")()


def _run(
    call: bytes, new_tables: dict[int, bytes], tables: dict[int, Any], progress: "Progress"
) -> Outcome:
    """Run a pickled call. `tables` keeps the tables that were sent so far, for later calls."""
    import numpy as np

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return tables[number]

    try:
        tables |= {number: pickle.loads(table) for number, table in new_tables.items()}
        function, arguments = Unpacker(io.BytesIO(call)).load()
        run = resolve_name(function)
        start = time.perf_counter()
        output = {k: np.asarray(v) for k, v in run(progress=progress, **arguments).items()}
        return Outcome(output, time.perf_counter() - start)
    except MemoryError:
        return Outcome(failure="It ran out of memory.")
    except SystemExit as error:
        code = "" if error.code is None else repr(error.code)
        return Outcome(failure=f"It called sys.exit({code[:500]}) instead of returning a result.")
    except BaseException as error:  # Whatever a task raises, it must not take other tasks with it.
        return Outcome(failure=f"{type(error).__name__}: {error}"[:600])
