"""The one error that means "the input is wrong", and helpers to word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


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
