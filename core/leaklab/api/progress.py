"""Running work in the foreground, with its progress in a terminal, a notebook or a log."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from leaklab.data.census.survey import Survey
from leaklab.data.sources import pin
from leaklab.data.spec import DataSpec
from leaklab.data.stored import kept_tables
from leaklab.execution.cache import tables_of
from leaklab.execution.processes import IDLE_WORKERS, clean_exit_on_signals
from leaklab.execution.results import Result
from leaklab.report.words import duration
from leaklab.storage.jobs import Status
from leaklab.storage.kinds import kind_of
from leaklab.storage.store import Estimate, Store
from leaklab.utils.memo import clear_memos
from leaklab.utils.messages import listed, printable
from leaklab.utils.paths import StoragePaths
from leaklab.utils.settings import Settings

Show = Callable[[float, str], None]
_LOG_EVERY = 15.0  # Seconds between lines, when standard error is not a terminal.
_LONG = 60  # The estimated time is printed only if it is more than this many seconds.


@contextmanager
def working_paths(
    paths: StoragePaths, work: Settings, keep_nothing: bool
) -> Iterator[StoragePaths]:
    """Yield `paths`, or with `keep_nothing` temporary paths that are always erased afterwards."""
    kind_of(work)  # Raises an error unless `work` is a known kind of settings.
    if not keep_nothing:
        yield paths
        return
    with clean_exit_on_signals(), paths.temporary(tables_of(dict(work))) as temporary:
        try:
            yield temporary
        finally:
            IDLE_WORKERS.close()
            clear_memos()


def where_kept(result: Result, paths: StoragePaths, option: str) -> str:
    """A message on where copies of the user's tables are stored, or "" if there are none.

    `option` is the flag or argument that the message suggests for keeping no copy.
    """
    titles = {table.name: table.title for table in kept_tables(paths)}
    read = tables_of(result.manifest.settings)
    if not (own := [name for name in read if name in titles and not Survey.named(name)]):
        return ""
    return (
        f"A copy of {listed(dict.fromkeys(titles[name] for name in own))} is kept in "
        f"{paths.tables}, for your account only. To delete it: leaklab tables --delete {own[0]}"
        f"{' --related' if own[1:] else ''}. To keep none next time, add {option}."
    )


def run_with_progress(
    paths: StoragePaths,
    work: Settings,
    jobs: int | None,
    scheduler: str | None,
    *,
    shown: bool = True,
    again: bool = False,
) -> Result:
    """Call `Store.run`, with a progress display that suits where this program is running."""
    store = Store(paths)
    if not shown:
        return store.run(work, jobs, scheduler, again=again)
    screen = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    display = _in_notebook if screen.is_jupyter else _in_terminal if screen.is_terminal else _in_log

    def announce(estimate: Estimate) -> None:
        if estimate.seconds > _LONG and not scheduler:
            for note in estimate.notes:
                screen.print(printable(f"Note: {note}"))
            screen.print(f"This should take about {duration(estimate.seconds)}.")

    with display(screen) as show:
        if isinstance(work, DataSpec):
            work = pin(work, paths, show)
        return store.run(
            work, jobs, scheduler, lambda now: show(now.fraction, _words(now)), again, announce
        )


def _words(status: Status) -> str:
    left = f"about {duration(status.seconds_left)} left" if status.seconds_left else ""
    waiting = f"Queued behind {status.ahead}" if status.ahead else ""
    return " | ".join(filter(None, [waiting, left, *status.activities[:1]]))


@contextmanager
def _in_terminal(screen: Console) -> Iterator[Show]:
    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=screen, transient=True) as bar:
        line = bar.add_task("Preparing", total=1)
        yield lambda done, text: bar.update(line, completed=done, description=printable(text))


@contextmanager
def _in_notebook(screen: Console) -> Iterator[Show]:
    from IPython.display import HTML, display

    def bar(done: float, text: str) -> HTML:
        return HTML(f'<progress value="{done:.3f}"></progress> {done:.0%} {html.escape(text)}')

    line = display(bar(0, "Preparing"), display_id=True)
    try:
        yield lambda done, text: line.update(bar(done, text))
    finally:
        line.update(HTML(""))


@contextmanager
def _in_log(screen: Console) -> Iterator[Show]:
    next_line = time.monotonic() + 1

    def show(done: float, text: str) -> None:
        nonlocal next_line
        if time.monotonic() > next_line:
            screen.print(printable(f"{done:4.0%} {text}"))
            next_line = time.monotonic() + _LOG_EVERY

    yield show
