"""`leaklab audit`: a verdict on a synthetic table that any tool made."""

from typing import Annotated, Any

from leaklab.audit import Audit
from leaklab.base.errors import InputError
from leaklab.cli.options import VERDICT, flag
from leaklab.cli.running import Running, run_and_report, with_running
from leaklab.cli.settings import with_settings


@with_settings(Audit, without=["data"])
@with_running
def audit(
    train: Annotated[str, flag(None, "The real rows that the generator saw.", metavar="FILE")],
    *,
    settings: dict[str, Any],
    gate: Annotated[
        bool, flag(VERDICT, "Exit with status 3 unless the verdict is pass.", "--gate")
    ] = False,
    as_json: Annotated[bool, flag(VERDICT, "Print only the verdict, as JSON.", "--json")] = False,
    records: Annotated[
        bool, flag(VERDICT, "Save the most exposed people and their twins in --out.", "--records")
    ] = False,
    running: Running,
) -> None:
    """Attack a synthetic table made by any tool, and give a verdict: pass, review or fail."""
    if records and not running.out:
        raise InputError("--records needs --out, the folder to save them in.")
    work = Audit(data=train, **settings)
    run_and_report(work, running, as_json=as_json, gate=gate, records=records)
