"""An audit's settings: a synthetic table made by any tool, with the real tables around it."""

from typing import Any

from pydantic import Field, field_validator

from leaklab.attacks import ATTACKS
from leaklab.settings import Several
from leaklab.study import Attacked


class Audit(Attacked):
    """`data` is the table that the generator was trained on."""

    holdout: str = Field(title="Holdout table", description="Real rows that it never saw.")
    synthetic: str = Field(title="Synthetic table", description="The generator's output.")
    attacks: Several[str] = Field(tuple(ATTACKS), title="Attacks")

    @field_validator("holdout", "synthetic", mode="before")
    @classmethod
    def _companion_as_text(cls, value: Any) -> Any:
        return value.__fspath__() if hasattr(value, "__fspath__") else value
