"""Thirty visitors at once in a classroom. Ten of them press Run on the same study."""

import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.measuring import report
from benchmarks.serving import serve
from leaklab.base.home import Home
from leaklab.store.store import Store

VISITORS, RUNNERS = 30, 10


class Visitor:
    """Speaks the browser's side of Streamlit's protocol, so that the server alone is measured."""

    def __init__(self, line: Any, times: dict[str, list[float]], errors: list[str]) -> None:
        self.line, self.times, self.errors = line, times, errors
        self.buttons: dict[str, str] = {}

    def ask(self, step: str, page: str = "", query: str = "", press: str = "") -> None:
        message, start = BackMsg(), time.perf_counter()
        message.rerun_script.page_name, message.rerun_script.query_string = page, query
        if press:
            message.rerun_script.widget_states.widgets.add(
                id=self.buttons[press], trigger_value=True
            )
        self.line.send(message.SerializeToString())
        while True:
            answer = ForwardMsg.FromString(self.line.recv(timeout=300))
            element = answer.delta.new_element
            self.buttons[element.button.label] = element.button.id
            if element.HasField("exception") or 'role="alert"' in element.html.body:
                self.errors.append(str(element))
            if answer.HasField("script_finished") and not answer.script_finished:
                return self.times[step].append(time.perf_counter() - start)


def main() -> None:
    times: dict[str, list[float]] = defaultdict(list)
    errors: list[str] = []
    together, runners = threading.Barrier(VISITORS), set[int]()

    def visit(number: int) -> None:
        with connect(
            f"ws://{place}/_stcore/stream", max_size=None, proxy=None, open_timeout=60
        ) as line:
            visitor = Visitor(line, times, errors)
            together.wait()
            visitor.ask("Opening Compare")
            visitor.ask("Changing N", query="n=1000")
            if number < RUNNERS:
                visitor.ask("Pressing Run", query="n=1000", press="Run")
            visitor.ask("Opening Learn while it runs", page="learn")

    with (
        tempfile.TemporaryDirectory() as cache,
        serve("--port", "leaklab", "app", "--classroom", f"--cache={cache}") as place,
        ThreadPoolExecutor(VISITORS) as pool,
    ):
        store = Store(Home.locate(cache, classroom=True))
        visits = [pool.submit(visit, number) for number in range(VISITORS)]
        while not all(one.done() for one in visits) or any(one.active for one in store.entries()):
            runners |= {r.pid for server in psutil.Process().children() for r in server.children()}
            time.sleep(0.2)
        errors += [repr(one.exception()) for one in visits if one.exception()]
        saved = [entry.state for entry in store.entries()]
    for step, seconds in times.items():
        report(step, f"median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
    report("Errors", f"{len(errors)} {errors[:1] or ''}", "0")
    report("Computations", f"{len(runners)}, {', '.join(saved)}", "1")
