"""The page sizes and file formats that charts are saved in."""

from dataclasses import dataclass

from leaklab.utils.messages import InputError, unknown


@dataclass(frozen=True)
class Preset:
    """A figure size to save charts in. Sizes are in inches, and fonts in points.

    A figure is as tall as its content, up to `height`. If `fixed` is set, it fills that height. It
    uses the first size in `fonts` at which it fits. If it fits at none, it grows taller, because
    text never shrinks below `MIN_FONT`.
    """

    label: str
    width: float
    fonts: tuple[float, ...]
    height: float = 210 / 25.4  # 210 mm leaves room for a caption on A4 and on Letter paper.
    fixed: bool = False


PRESETS = {
    "one-column": Preset("One column (85 mm)", 85 / 25.4, (7, 6.5)),
    "two-columns": Preset("Two columns (178 mm)", 7, (8, 7)),
    "slide": Preset("Slide (16:9)", 40 / 3, (16, 14, 12, 10, 8), 7.5, fixed=True),
}
DEFAULT_PRESET = "two-columns"
FORMATS = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
"""Each file format's media type."""
DPI = 300
MIN_FONT = 6.0


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(unknown("preset", name, PRESETS))
    return PRESETS[name]
