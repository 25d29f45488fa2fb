"""Whole commands, beside the second release. They take turns, and the quickest run counts.

`python -m benchmarks.commands export` runs only the lines that hold that word.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import (
    ROOT,
    SECOND_RELEASE,
    compile_forests,
    faster,
    first_release,
    python,
    report,
)

SMALL = "run --seed=1 --n=200 --m=400 --cache={new}"
MISTYPED = "run --epoch=3"
COMMANDS = {
    "--help": ("--help", "3x"),
    "A mistyped flag": (MISTYPED, "3x"),
    "A study of N = 200, M = 400": (SMALL, "1.5x, then 3x"),
    "That study, cached": (SMALL.replace("{new}", "{kept}"), "1.5x, then 3x"),
    "The default study": ("run --seed=1 --cache={new}", "1x, then 2x"),
    "The default study with strongest": (
        "run --seed=1 --attacks=mia,aia,strongest --cache={new}",
        "2x, then 4x",
    ),
    "export first-look": ("export first-look --out={new}", "3x, then 6x"),
    "export census-generators": ("export census-generators --out={new}", "3x, then 6x"),
}
REPEATED_UNDER = 12
"""A command is run three times if the second release takes fewer seconds than this."""


def main(word: str = "") -> None:
    compile_forests()
    with first_release(SECOND_RELEASE) as old, tempfile.TemporaryDirectory() as folder:
        kept = {source: Path(folder, source.name) for source in (old, ROOT)}

        def run(command: str, source: Path) -> tuple[float, float]:
            filled = command.format(new=tempfile.mkdtemp(dir=folder), kept=kept[source])
            status = 2 if command == MISTYPED else 0
            return python("-m", "leaklab", *filled.split(), source=source, allowed=(status,))[:2]

        for source in kept:  # This also compiles each one's kernels.
            run(SMALL.replace("{new}", "{kept}"), source)
            if word in "The default study with strongest":
                run(f"{SMALL} --attacks=strongest", source)
        for title, (command, target) in COMMANDS.items():
            if word in title:
                turns = [[run(command, source) for source in kept]]
                while len(turns) < 3 and turns[0][0][0] < REPEATED_UNDER:
                    turns.append([run(command, source) for source in kept])
                (before, _), (now, memory) = map(min, zip(*turns, strict=True))
                report(title, f"{faster(before, now)}, {memory:,.0f} MB", target)


if __name__ == "__main__":
    main(*sys.argv[1:])
