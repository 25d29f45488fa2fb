"""The settings that choose a table, how it is read, and its columns' roles."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, WrapValidator, field_validator

from leaklab.utils.messages import InputError
from leaklab.utils.settings import Settings, Several

CensusTask = Literal["employment", "income", "coverage", "mobility", "travel", "dollars"]
LAYOUT = ("delimiter", "encoding", "header", "skip_rows", "sheet", "exact_text")
"""The settings that apply only while a file is being parsed."""
READING = (
    *LAYOUT,
    *("task", "decimal", "date_order", "categorical", "numeric", "dates", "table_title"),
)
"""The settings that decide a table's values and kinds, and so are part of a kept copy."""
ROLES = (
    *("label", "positive", "label_kind", "sensitive", "protected", "merge_rare"),
    *("person", "drop", "domains"),
)
NONE = "(none)"
"""The value of `label` or `sensitive` that means no column, even if the table has a default.

Plain "none" works too.
"""
ALL = "(all)"
"""The value of `protected` that makes each value its own group, even if the column has a default.

Plain "all" works too.
"""
IDENTICAL_ROWS = "identical-rows"
"""The value of `person` that treats rows that are equal in every used column as one person."""
EACH_ROW = "each-row"
"""The value of `person` that treats every row as a different person, however alike rows are."""
NO_PERSON_COLUMN = (None, IDENTICAL_ROWS, EACH_ROW)
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


class InMemory(str):
    """The name of a table that is not on disk. `source` is its data frame or upload."""

    source: Any

    @classmethod
    def of(cls, source: Any, name: str) -> "InMemory":
        named = cls(name)
        named.source = source
        return named


def _table_name(value: Any, as_text: Callable[[Any], str]) -> str:
    if hasattr(value, "columns") and hasattr(value, "iloc"):
        return InMemory.of(value, "data frame")
    if isinstance(value, InMemory):
        return value
    return as_text(value.__fspath__() if hasattr(value, "__fspath__") else value)


TableName = Annotated[str, WrapValidator(_table_name)]
"""A table's name. A path or a pandas data frame is accepted in its place."""


class DataSpec(Settings):
    """Which table to use, and how. `Study` and `Audit` inherit these fields."""

    needs_label: ClassVar[bool] = True

    data: TableName = Field(
        default="acs-ma-2018",
        title="Table",
        description="A shipped or kept table, a census name such as acs-al-2018, or a file.",
    )
    table_title: str | None = Field(
        default=None,
        title="Table's title",
        description="The name that captions use for a table read from a file or a data frame.",
    )
    task: CensusTask | None = Field(
        default=None, title="Census task", description="What to predict from a raw census file."
    )
    label: str | None = Field(default=None, title="Label", description="The column to predict.")
    positive: Several[str] = Field(
        default=(),
        title="Positive values",
        description="Give the values that count as positive, or a threshold such as >=10, to make "
        "the label binary. Otherwise the label is used as it is.",
    )
    label_kind: Literal["classes", "number"] | None = Field(
        default=None,
        title="Kind of label",
        description="Whether a label's numbers name classes or measure an amount.",
    )
    sensitive: str | None = Field(
        default=None,
        title="Sensitive attribute",
        description="The column that an attacker tries to infer, or 'none' for no attribute.",
    )
    protected: Several[str] = Field(
        default=(),
        title="Protected values",
        description="Give the values of the protected group, or a threshold such as <25, to make "
        "the attribute binary. Otherwise, or if you give 'all', each value is its own group.",
    )
    merge_rare: bool = Field(
        default=False,
        title="Merge rare classes",
        description="Merge the label's classes, and the attribute's groups, that have too few rows "
        "for five-fold cross-validation.",
    )
    person: str | None = Field(
        default=None,
        title="Person",
        description="The column that says which rows are the same person. Give identical-rows "
        "if equal rows are one person, or each-row if every row is a different person.",
    )
    drop: Several[str] = Field(
        default=(), title="Columns left out", description="The columns to hide from every model."
    )
    categorical: Several[str] = Field(
        default=(),
        title="Read as categories",
        description="Columns to read as categories, such as postcodes or other numeric codes.",
    )
    numeric: Several[str] = Field(
        default=(),
        title="Read as numbers",
        description="Columns to read as numbers. Any text in them counts as missing.",
    )
    dates: Several[str] = Field(
        default=(),
        title="Read as dates",
        description="Columns to read as dates, such as those that hold numbers like 20240131.",
    )
    domains: dict[str, Several[str]] = Field(
        default_factory=dict,
        title="Declared domains",
        description="State what a column can hold, without looking at the data: list all its "
        "categories, or give its lowest and highest possible value. For whole numbers, add the "
        "word 'whole' after those two.",
    )
    delimiter: str | None = Field(
        default=None,
        title="Separator",
        description="What separates the columns: comma, semicolon, tab, bar, space or a character.",
    )
    encoding: str | None = Field(
        default=None, title="Encoding", description="The file's text encoding, such as cp1251."
    )
    header: bool | None = Field(
        default=None, title="Header", description="Whether the table's first row names the columns."
    )
    skip_rows: int | None = Field(
        default=None,
        ge=0,
        title="Rows above the table",
        description="The number of rows to skip at the top of the file, such as titles.",
    )
    sheet: str | None = Field(
        default=None,
        title="Sheet",
        description="The sheet of a workbook, or the file inside a zip.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None,
        title="Decimal mark",
        description="Whether the point or the comma marks decimals, in numbers such as 1,234 and "
        "1.234.",
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        default=None,
        title="Date order",
        description="Whether the day or the month comes first in dates such as 01/02/2024.",
    )
    exact_text: bool = Field(
        default=False,
        title="Keep spellings apart",
        description="Treat Yes and yes as different values.",
    )

    @field_validator("positive", "protected", mode="before")
    @classmethod
    def _flags_as_text(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [cls._flags_as_text(item) for item in value]
        return str(value) if isinstance(value, bool) else value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = "tab" if value == "\\t" else value
        if value is None or value in DELIMITERS:
            return value
        if len(value) == 1 and value.isascii() and value not in '"\r\n\0':
            return value
        raise InputError(f"The separator must be one character, or {', '.join(DELIMITERS)}.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(value or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"Unknown encoding '{value}'. Try utf-8, utf-16 or cp1252.") from None
        return value


def given(spec: DataSpec, names: Iterable[str] = DataSpec.model_fields) -> dict[str, Any]:
    """Return the named settings that differ from their defaults, as a dictionary."""
    return spec.model_dump(mode="json", include=set(names), exclude_defaults=True)
