"""Remake the pictures in docs/images: `python -m scripts.take_screenshots`."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.serving import serve
from leaklab import load
from leaklab.figures.charts.sweep import sweep_chart
from leaklab.figures.drawing.paper import render

IMAGES = Path(__file__).parents[1] / "docs" / "images"
PAGES = {"compare": "", "learn": "learn?view=3.+Membership"}
SWEEPS = {"original": "epochs", "original-sweep": "n"}


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    for name, axis in SWEEPS.items():
        (IMAGES / f"{name}.png").write_bytes(render(sweep_chart(load(name), axis), "png"))
    with (
        tempfile.TemporaryDirectory() as cache,
        serve("--port", "leaklab", "app", f"--cache={cache}") as place,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        for name, address in PAGES.items():
            page.goto(f"http://{place}/{address}")
            page.locator(".js-plotly-plot").first.wait_for()
            page.locator('[data-test-script-state="notRunning"]').wait_for()
            page.wait_for_timeout(2000)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
