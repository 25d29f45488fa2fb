"""Remake the pictures in docs/images: `python -m scripts.take_screenshots`."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from benchmarks.serving import chromium, serve
from leaklab import load
from leaklab.plots.paper import render
from leaklab.report.charts.sweep import sweep_chart

IMAGES = Path(__file__).parents[1] / "docs" / "images"
LESSON = "learn?view=Repeats&repeats.repeats=10"
SWEEPS = {"original": "epochs", "original-sweep": "n"}
DRAGS = [("N, distinct", "ArrowLeft", 5)]
"""The animation: fewer and fewer people."""


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    for name, axis in SWEEPS.items():
        (IMAGES / f"{name}.png").write_bytes(render(sweep_chart(load(name), axis), "png"))
    with (
        tempfile.TemporaryDirectory() as cache,
        serve("--port", "leaklab", "app", f"--cache={cache}") as place,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
        page.goto(f"http://{place}/{LESSON}")
        picture(page).save(IMAGES / "learn.png", optimize=True)
        page.goto(f"http://{place}/")
        first, *rest = (frame.quantize(255, dither=Image.Dither.NONE) for frame in dragging(page))
    pauses = [1800, *[900] * (len(rest) - 1), 2400]
    first.save(IMAGES / "dial.gif", save_all=True, append_images=rest, duration=pauses, loop=0)


def dragging(page: Page) -> Iterator[Image.Image]:
    yield picture(page)
    for label, key, steps in DRAGS:
        for _ in range(steps):
            (slider := page.get_by_role("slider", name=label)).press(key)
            slider.blur()
            yield picture(page)


def picture(page: Page) -> Image.Image:
    page.locator(".lab-sliders").wait_for()
    page.wait_for_timeout(1500)
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


if __name__ == "__main__":
    main()
