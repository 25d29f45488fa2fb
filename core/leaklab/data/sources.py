"""From a table's name or path to the prepared table."""

from leaklab.data.schema import Table
from leaklab.data.shipped import shipped_table
from leaklab.data.spec import DataSpec
from leaklab.runs.home import Home


def load_table(spec: DataSpec, home: Home) -> Table:
    """The table that `spec` names, ready for a study."""
    return shipped_table(spec.data)
