"""Inside a worker process: take calls from standard input, and answer on standard output."""

import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any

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


def resolve(path: str) -> Any:
    """The object named by "module:name"."""
    module, _, name = path.partition(":")
    return getattr(import_module(module), name)


def private_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Reserve standard input and output for messages, away from `input` and `print`."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    # If a forked child kept the pipe open, the parent would not notice when this process dies.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, streams[1].fileno()))
    return streams


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl+C.
    gc.set_threshold(50_000)  # Collect rarely: imports make many objects, and arrays no cycles.
    requests, answers = private_streams()
    waiting: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    one_at_a_time = threading.Lock()  # A task may report from a thread of its own.

    def answer(message: Outcome | tuple[float, str]) -> None:
        with one_at_a_time:
            answers.write(pickle.dumps(message, PROTOCOL))
            answers.flush()

    tables: dict[int, Any] = {}
    while True:
        match waiting.get():
            case "call", (call, new_tables):
                outcome = _run(call, new_tables, tables, lambda f, text: answer((float(f), text)))
                sys.stdout.flush()
                answer(outcome)
            case "import", modules:
                for module in modules:
                    with suppress(Exception):  # The task that needs it will say what is wrong.
                        import_module(module)
            case "forget", _:
                tables.clear()
                resolve("leaklab.utils.memo:clear_memos")()


def _listen(requests: IO[bytes], waiting: SimpleQueue[tuple[str, Any]]) -> None:
    """Queue the parent's requests, and exit as soon as its pipe closes, for whatever reason."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(1)


def _run(
    call: bytes, new_tables: dict[int, bytes], tables: dict[int, Any], progress: "Progress"
) -> Outcome:
    import numpy as np

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return tables[number]

    try:
        tables |= {number: pickle.loads(table) for number, table in new_tables.items()}
        function, arguments = Unpacker(io.BytesIO(call)).load()
        run = resolve(function)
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
