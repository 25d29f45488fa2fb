"""`leaklab audit`: a verdict on a synthetic table that any tool made."""

from typing import Annotated, Any

from leaklab.audit import Audit
from leaklab.cli.options import flag
from leaklab.cli.running import Running, run_and_report, with_running
from leaklab.cli.settings import with_settings


@with_settings(Audit, without=["data"])
@with_running
def audit(
    train: Annotated[str, flag(None, "The real rows that the generator saw.", metavar="FILE")],
    *,
    settings: dict[str, Any],
    running: Running,
) -> None:
    """Attack a synthetic table made by any tool, and give a verdict: pass, review or fail."""
    run_and_report(Audit(data=train, **settings), running)
