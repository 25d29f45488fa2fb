"""What there is to say about an audit's tables, gathered while they are matched."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Findings:
    """As in `Table`."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    voiding: list[str] = field(default_factory=list)

    def note(self, part: str, notes: Iterable[str]) -> None:
        self.notes += in_table(part, notes)

    def void(self, warning: str) -> None:
        self.warnings.append(warning)
        self.voiding.append(warning)


def in_table(part: str, sentences: Iterable[str]) -> list[str]:
    return [f"In the {part} table: {sentence}" for sentence in sentences]
