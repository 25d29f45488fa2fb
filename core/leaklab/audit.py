"""An audit's settings: a synthetic table made by any tool, with the real tables around it."""

from pydantic import Field

from leaklab.attacks import ATTACKS
from leaklab.base.settings import Several
from leaklab.data.spec import TableName
from leaklab.study import Attacked


class Audit(Attacked):
    """`data` is the table that the generator was trained on."""

    holdout: TableName = Field(title="Holdout table", description="Real rows that it never saw.")
    synthetic: TableName = Field(title="Synthetic table", description="The generator's output.")
    attacks: Several[str] = Field(default=tuple(ATTACKS), title="Attacks")
