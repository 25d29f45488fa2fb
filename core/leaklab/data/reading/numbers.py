"""Numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaklab.base.arrays import Array

_EXPONENT = r"([eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}(MARK\d{2,3})*MARK\d{3}"
_PLAIN = rf"^-?(\d+\.?\d*|\.\d+){_EXPONENT}$"
_REWRITES = (
    (r"[−–]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^([+-]?)[$€£¥₹] ?", r"\1"),
    (r" ?[$€£¥₹%]$", ""),
    (r"^\+", ""),
)


def read_numbers(texts: pa.Array) -> dict[str, Array]:
    """The values with a decimal "point" and with a decimal "comma"; NaN where one does not fit."""
    if not pc.all(pc.match_substring_regex(texts, _PLAIN)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        for pattern, replacement in _REWRITES:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return {"point": _read(texts, ".", ","), "comma": _read(texts, ",", ".")}


def _read(texts: pa.Array, decimal: str, thousands: str) -> Array:
    marks = f"[{thousands} '’]"
    whole = rf"(\d+|{_GROUPED.replace('MARK', marks)})"
    fits = pc.match_substring_regex(
        texts, rf"^-?({whole}([{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}$"
    )
    digits = pc.replace_substring_regex(texts.filter(fits), marks, "")
    values = np.full(len(texts), np.nan)
    values[fits.to_numpy(zero_copy_only=False)] = pc.replace_substring(digits, decimal, ".").cast(
        pa.float64()
    )
    return np.where(np.isfinite(values), values, np.nan)
