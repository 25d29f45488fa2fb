"""The flags that say how a file is read. Each has the name of its `DataSpec` field."""

from typing import Annotated

from typer import Option

_PANEL = "Reading a file"


def _flag(text: str, *names: str) -> object:
    return Option(*names, help=text, rich_help_panel=_PANEL, show_default=False)


Task = Annotated[
    str | None, _flag("For census data: employment, income, coverage, mobility or travel.")
]
Dates = Annotated[str | None, _flag("Columns to read as dates.")]
Delimiter = Annotated[str | None, _flag("comma, semicolon, tab, bar, space or any character.")]
Encoding = Annotated[str | None, _flag("The text's encoding, such as cp1251.")]
Header = Annotated[
    bool | None, _flag("Whether the first row names the columns.", "--header/--no-header")
]
SkipRows = Annotated[int | None, _flag("Rows above the table, blank ones included.")]
Sheet = Annotated[str | None, _flag("The sheet of a workbook, or the file inside a zip.")]
Decimal = Annotated[str | None, _flag("point or comma, for numbers such as 1,234.")]
DateOrder = Annotated[str | None, _flag("day-first or month-first, for dates such as 01/02/2024.")]
ExactText = Annotated[bool | None, _flag("Keep Yes and yes apart.", "--exact-text")]
