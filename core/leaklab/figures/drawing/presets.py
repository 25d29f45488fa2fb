"""The page sizes and file formats that charts are saved in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """Sizes are in inches and the font in points. With no `height`, the content sets it."""

    label: str
    width: float
    font: float
    height: float | None = None


PRESETS = {
    "one-column": Preset("One column (85 mm)", 85 / 25.4, 7),
    "two-columns": Preset("Two columns (178 mm)", 7, 8),
    "slide": Preset("Slide (16:9)", 40 / 3, 15, 7.5),
}
DEFAULT_PRESET = "two-columns"
FORMATS = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
"""Each file format's media type."""
DPI = 300
