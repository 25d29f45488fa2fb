"""The settings that choose a table and its columns' roles."""

from pydantic import Field

from leaklab.settings import Settings, Several


class DataSpec(Settings):
    """Which table to use, and how. `Study` and `Audit` inherit these fields."""

    data: str = Field("acs-ma-2018", title="Table")
    label: str | None = None
    positive: Several[str] = ()
    sensitive: str | None = None
    protected: Several[str] = ()
    person: str | None = None
    drop: Several[str] = ()
    categorical: Several[str] = ()
    numeric: Several[str] = ()
