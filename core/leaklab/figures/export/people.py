"""The part of an export that is about individuals, and is left out unless it is asked for."""

from leaklab.base.errors import InputError
from leaklab.base.home import Home
from leaklab.figures.arms import Chosen, arms_of
from leaklab.figures.charts.synthetic import synthetic_arms
from leaklab.figures.export.contents import slug
from leaklab.figures.export.sheets import to_csv
from leaklab.figures.measures import sharpest_attack
from leaklab.runs.results import Result
from leaklab.store import records

RECORDS = "records"


def record_files(result: Result, home: Home, arms: Chosen = None) -> dict[str, bytes]:
    """Each arm's most exposed records and each synthetic table, as CSV, by path."""
    if result.manifest.kind not in ("study", "audit"):
        return {}
    tables = {
        f"exposed-{attack}-{slug(arm.label)}": records.most_exposed(result, home, arm.name, attack)
        for arm in arms_of(result, arms)
        if (attack := sharpest_attack(result, [arm.name]))
    }
    for arm in synthetic_arms(result, arms):
        tables[f"synthetic-{slug(arm.label)}"] = records.synthetic_table(result, home, arm.name)
    found = {name: table for name, table in tables.items() if table is not None}
    if len(found) < len(tables):
        raise InputError(
            "The cache does not hold this result's individual records. Run its study again to "
            "recompute them, or export without records."
        )
    return {f"{RECORDS}/{name}.csv": to_csv(table) for name, table in found.items()}
