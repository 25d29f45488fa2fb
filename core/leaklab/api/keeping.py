"""What stays on disk of a user's tables after a run, and how to keep none of it."""

from contextlib import AbstractContextManager, nullcontext

from leaklab.base.home import Home
from leaklab.base.phrases import listed
from leaklab.base.settings import Settings
from leaklab.data.census.survey import Survey
from leaklab.data.imported import kept_tables
from leaklab.runs.cache import tables_of
from leaklab.runs.results import Result
from leaklab.store.kinds import kind_of


def working_home(home: Home, work: Settings, keep_nothing: bool) -> AbstractContextManager[Home]:
    kind_of(work)  # It refuses anything but settings.
    return home.temporary(tables_of(dict(work))) if keep_nothing else nullcontext(home)


def where_kept(result: Result, home: Home, option: str) -> str:
    """Empty for public tables. `option` is how the caller would ask to keep nothing."""
    titles = {table.name: table.title for table in kept_tables(home)}
    read = tables_of(result.manifest.settings)
    if not (own := [name for name in read if name in titles and not Survey.named(name)]):
        return ""
    return (
        f"A copy of {listed(dict.fromkeys(titles[name] for name in own))} is kept in "
        f"{home.tables}, for your account only. To delete it: leaklab tables --delete {own[0]}"
        f"{' --related' if own[1:] else ''}. To keep none next time, add {option}."
    )
