"""The dashboard in Chromium: its first screen against an empty app's, and the dial's answer."""

import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from benchmarks.measuring import report
from benchmarks.serving import chromium, serve

_EMPTY = """import plotly.graph_objects as go, streamlit as st
st.plotly_chart(go.Figure(go.Box(y=[1, 2, 3])))"""
_WATCH = """() => {
  const panels = () =>
    [...document.querySelectorAll(".lab-tiles, .lab-panels, .js-plotly-plot")]
      .map((part) => part.textContent).join();
  const before = panels();
  window.answered = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The panels did not change.")), 30000);
    const begin = ({ timeStamp }) => {
      const painted = () => setTimeout(() => resolve(performance.now() - timeStamp));
      const look = () => (panels() === before ? requestAnimationFrame(look) : painted());
      requestAnimationFrame(look);
    };
    for (const kind of ["keydown", "pointerdown"]) {
      document.addEventListener(kind, begin, { once: true, capture: true });
    }
  });
}"""
"""It times, in the browser, from a key or a click until other panels have been painted."""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (script := Path(folder) / "empty.py").write_text(_EMPTY)
        with serve("--server.port", "streamlit", "run", str(script)) as place:
            empty = [_first_screen(browser, place, ".boxlayer .box") for _ in range(4)]
        with serve("--port", "leaklab", "app", f"--cache={folder}") as place:
            ours = [_first_screen(browser, place, ".lab-box") for _ in range(4)]
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(f"http://{place}")
            sliders, cells = _slide(page), _jump(page)
            page.goto(f"http://{place}/?study=census-generators")
            redraws = _add_attacks(page)
    for name, part in {"a new server's first": slice(1), "a later": slice(1, 4)}.items():
        own, least = statistics.median(ours[part]), statistics.median(empty[part])
        measured = f"{own / least:.2f}x ({own:.2f} against {least:.2f} s)"
        report(f"First screen, {name} visitor", measured, "3x at most")
    for what, seconds, target in [
        ("A step of one of the dial's sliders", sliders, "0.3 s"),
        ("A click on the dial's map", cells, "0.3 s"),
        ("Redrawing a saved study", redraws, "1 s"),
    ]:
        measured = f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
        report(what, measured, target)


def _first_screen(browser: Browser, place: str, box: str) -> float:
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(f"http://{place}")
        page.locator(box).first.wait_for(state="attached")
        return time.perf_counter() - start


def _seconds(page: Page, control: Locator, key: str = "") -> float:
    """Of a click on the control, or of a key pressed in it, after a pause as a reader makes."""
    page.wait_for_timeout(700)
    page.evaluate(_WATCH)
    control.press(key) if key else control.click()
    return float(page.evaluate("window.answered")) / 1000


def _slide(page: Page) -> list[float]:
    """Each slider from its last value to its first. No position has been seen before."""
    page.locator(".lab-panels").wait_for()
    return [
        _seconds(page, slider, "ArrowLeft")
        for slider in reversed(page.get_by_role("slider").all())
        for _ in range(int(slider.input_value()))
    ]


def _jump(page: Page) -> list[float]:
    page.get_by_role("tab", name="Map").click()
    (first := page.locator(".lab-map").first).wait_for()
    return [_seconds(page, cell) for cell in first.locator("button").all()[1::4]]


def _add_attacks(page: Page) -> list[float]:
    page.get_by_role("button", name="Add an attack").click()
    attacks = page.get_by_test_id("stPopoverBody").get_by_test_id("stButtonGroup").locator("button")
    return [_seconds(page, attacks.nth(choice)) for choice in range(1, 5)]
