"""The first screen in Chromium, against an empty Streamlit app with one Plotly chart."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.measuring import report
from benchmarks.serving import serve

_EMPTY = """import plotly.graph_objects as go, streamlit as st
st.plotly_chart(go.Figure(go.Box(y=[1, 2, 3])))"""
_DRAWN = "count => document.querySelectorAll('.js-plotly-plot .boxlayer .box').length >= count"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        (script := Path(folder) / "empty.py").write_text(_EMPTY)
        with serve("--server.port", "streamlit", "run", str(script)) as place:
            empty = [_first_screen(browser, place, 1) for _ in range(4)]
        with serve("--port", "leaklab", "app", f"--cache={folder}") as place:
            ours = [_first_screen(browser, place, 12) for _ in range(4)]
            redraw = _redraw(browser, place)
    for name, part in {
        "a new server's first visitor": slice(1),
        "later visitors": slice(1, 4),
    }.items():
        own, least = statistics.median(ours[part]), statistics.median(empty[part])
        report(
            f"First screen, {name}", f"{own / least:.2f}x ({own:.2f} against {least:.2f} s)", "3x"
        )
    report("Redrawing a saved study", f"{redraw:.2f} s", "under 1 s")


def _first_screen(browser: Browser, place: str, boxes: int) -> float:
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(f"http://{place}")
        page.wait_for_function(_DRAWN, arg=boxes)
        return time.perf_counter() - start


def _redraw(browser: Browser, place: str) -> float:
    """From a click on another setting of a sweep until its four panels are drawn."""
    page, times = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.goto(f"http://{place}/?study=tree-sweep")
    chart = page.locator(".js-plotly-plot").nth(3)
    for choice in (0, 1, 3, 4, 5):
        page.wait_for_timeout(2500)
        before, start = chart.inner_html(), time.perf_counter()
        page.get_by_role("radio").nth(choice).click()
        while chart.inner_html() == before:
            page.wait_for_timeout(20)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
