"""Rebuild the figures' font from Liberation Sans 2.1.5 (Debian's package fonts-liberation2).

    python scripts/build_fonts.py FOLDER_WITH_THE_TTF_FILES

Matplotlib reads a font's layout tables again for every PDF, which took half of an export's time.
This subset has none, and the Open Font License asks that a changed font gets another name.
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

from leaklab.plots.fonts import FAMILY, FOLDER

# Latin, Greek, Cyrillic, punctuation, currencies, arrows and mathematics.
CHARACTERS = "20-17F,218-21B,370-3FF,400-45F,1EA0-1EF9,2010-203A,20A0-20BF,2190-2195,2200-22FF"
FAMILY_ID, UNIQUE_ID, FULL_NAME_ID, POSTSCRIPT_ID = 1, 3, 4, 6


def build(source: Path, weight: str) -> None:
    font = TTFont(source / f"LiberationSans-{weight}.ttf", recalcTimestamp=False)
    options = subset.Options(hinting=False, name_IDs=[0, 1, 2, 3, 4, 5, 6, 13, 14])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "FFTM", "kern"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=subset.parse_unicodes(CHARACTERS))
    subsetter.subset(font)
    stem = f"{FAMILY.replace(' ', '')}-{weight}"
    names = {FAMILY_ID: FAMILY, UNIQUE_ID: stem, FULL_NAME_ID: stem, POSTSCRIPT_ID: stem}
    for record in font["name"].names:
        record.string = names.get(record.nameID, record.string)
    font.save(FOLDER / f"{stem}.ttf")


if __name__ == "__main__":
    for weight in ("Regular", "Bold"):
        build(Path(sys.argv[1]), weight)
