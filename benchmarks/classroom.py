"""Thirty visitors at once in a classroom. Ten run the same study, and all open each page."""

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

from benchmarks.measuring import ROOT, SECOND_RELEASE, faster, first_release, report
from benchmarks.serving import serve
from leaklab.storage.jobs import all_jobs
from leaklab.storage.store import Store
from leaklab.utils.paths import StoragePaths

VISITORS, RUNNERS = 30, 10
FORM = "n=1500&attacks=mia&attacks=strongest&generators=cart&edit=true"
PAGES = ("learn", "sweep", "attacks", "synthetic", "studies", "release", "wiretap")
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
    with first_release(SECOND_RELEASE) as old:
        before, errors, _ = lesson(old, PAGES[:1])
        assert not errors, errors
    times, errors, runs = lesson(ROOT, PAGES)
    learn = (float(np.median(each["Opening learn"])) for each in (before, times))
    report("Learn, against the second release", faster(*learn), "3x, and no page slower; then 1 s")
    for step, seconds in times.items():
        report(step, f"median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
    report("Errors", f"{len(errors)} {errors[:1] or ''}", "0")
    report("Computations", f"{len(runs)}, {', '.join(runs)}", "1")


def lesson(source: Path, pages: tuple[str, ...]) -> tuple[Times, list[str], list[str]]:
    """On a new server: each step's seconds, the errors, and each computation's state."""
    times: Times = defaultdict(list)
    errors: list[str] = []
    together = threading.Barrier(VISITORS, timeout=120)

    def visit(number: int) -> None:
        address = f"ws://{place}/_stcore/stream"
        with connect(address, max_size=None, max_queue=None, proxy=None, open_timeout=60) as line:
            visitor = Visitor(line, times, errors)
            together.wait()
            visitor.ask("Opening Compare")
            together.wait()
            visitor.ask("Moving the dial", query="n=1000&m=100000")
            visitor.ask("Opening the form", query=FORM)
            if number < RUNNERS:
                visitor.ask("Pressing Run", query=FORM, press="Run")
            for page in pages:
                visitor.ask(f"Opening {page}", page=page)
                together.wait()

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
        entries = store.entries()
        for job in all_jobs(store.paths):
            job.cancel()
        return times, errors, [entry.state for entry in entries]
