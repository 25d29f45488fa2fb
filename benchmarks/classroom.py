"""Thirty visitors at once in a classroom. Ten of them then press Run on the same study."""

import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.measuring import ROOT, faster, first_release, report
from benchmarks.serving import serve
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths

VISITORS, RUNNERS = 30, 10
OPENING = "Opening Compare"
Times = dict[str, list[float]]


class Visitor:
    """Speaks the browser's side of Streamlit's protocol, so that the server alone is measured."""

    def __init__(self, line: Any, times: Times, errors: list[str]) -> None:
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
    with first_release() as old:
        before, _, _ = lesson(old, only_opening=True)
    times, errors, runs = lesson(ROOT)
    opening = (float(np.median(each[OPENING])) for each in (before, times))
    report("Opening Compare, against the first release", faster(*opening), "3x")
    for step, seconds in times.items():
        report(step, f"median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
    report("Errors", f"{len(errors)} {errors[:1] or ''}", "0")
    report("Computations", f"{len(runs)}, {', '.join(runs)}", "1")


def lesson(source: Path, only_opening: bool = False) -> tuple[Times, list[str], list[str]]:
    """On a new server: each step's seconds, the errors, and how each computation ended."""
    times: Times = defaultdict(list)
    errors: list[str] = []
    together = threading.Barrier(VISITORS, timeout=300)

    def visit(number: int) -> None:
        address = f"ws://{place}/_stcore/stream"
        with connect(address, max_size=None, proxy=None, open_timeout=60) as line:
            visitor = Visitor(line, times, errors)
            together.wait()
            visitor.ask(OPENING)
            together.wait()
            if only_opening:
                return
            visitor.ask("Moving the dial", query="n=1000&m=100000")
            visitor.ask("Choosing an N of one's own", query="n=1500")
            if number < RUNNERS:
                visitor.ask("Pressing Run", query="n=1500&edit=true", press="Run")
            visitor.ask("Opening Learn while it runs", page="learn")

    with (
        tempfile.TemporaryDirectory() as cache,
        serve(
            "--port", "leaklab", "app", "--classroom", f"--cache={cache}", source=source
        ) as place,
        ThreadPoolExecutor(VISITORS) as pool,
    ):
        store = Store(StoragePaths.locate(cache, classroom=True))
        visits = [pool.submit(visit, number) for number in range(VISITORS)]
        errors += [repr(one.exception()) for one in visits if one.exception()]
        while any(one.active for one in store.entries()):
            time.sleep(0.2)
        return times, errors, [entry.state for entry in store.entries()]
