"""What the files of an export are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from leaklab.report.arms import ShownArm


def slug(text: str) -> str:
    """`text` as part of a file's name."""
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=\d),(?=\d)", "", text.lower())))[:80]


def unique(stems: Iterable[str]) -> list[str]:
    """Each repeat gets a number."""
    seen: Counter[str] = Counter()
    numbered = []
    for stem in stems:
        seen[stem] += 1
        numbered.append(stem if seen[stem] == 1 else f"{stem}-{seen[stem]}")
    return numbered


def file_stems(arms: Sequence[ShownArm]) -> list[str]:
    """For example "cart", or "cart-n-500" where N varies."""
    return unique(slug(arm.code_label) for arm in arms)
