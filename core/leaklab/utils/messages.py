"""The one error that means "the input is wrong", and helpers that word messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[object], last: str = "and", most: int | None = None) -> str:
    """Join items as "a, b and c". With more than `most` items, the list ends like "and 5 more"."""
    texts = [f"{item:,}" if isinstance(item, int) else str(item) for item in items]
    if most and len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names in quotes, as in "'a', 'b' and 'c'". A long list ends in "and 5 more"."""
    return listing((f"'{name}'" for name in names), most=most)


def share(value: float) -> str:
    """Write a fraction as a percentage, such as "2.5%". Only 0 and 1 give "0%" and "100%"."""
    if 0.999 < value < 1:
        return "over 99.9%"
    places = 2 if value < 0.1 else 3
    return "under 0.01%" if 0 < value < 0.0001 else f"{100 * value:.{places}g}%"


def printable(text: str) -> str:
    """Replace unprintable characters with "?", so that text cannot send commands to a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


class InputError(ValueError):
    """Bad settings, data or files.

    Attributes:
        problems: every cause that was found, each a sentence in the user's terms.

    Example:
        try:
            leaklab.Study(n="lots", generators="cert")
        except leaklab.InputError as error:
            print(len(error.problems))  # 2
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def raise_if_errors(problems: Iterable[str]) -> None:
    """Raise one `InputError` for all the problems, if there are any."""
    if found := list(dict.fromkeys(problems)):
        raise InputError(*found)


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Add the problems of an `InputError` in the block to the list, in place of raising it."""
    try:
        yield
    except InputError as error:
        problems += error.problems


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """Return a message that `name` is not a known `what`, with a suggestion and the choices."""
    names = list(choices)
    by_lower = {choice.lower(): choice for choice in names}
    nearest = get_close_matches(name.lower(), by_lower, n=1)
    hint = f" Did you mean '{by_lower[nearest[0]]}'?" if nearest else ""
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"Unknown {what} '{name}'.{hint} Choose from: {listed}."
