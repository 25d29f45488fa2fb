"""`leaklab release` and `leaklab wiretap`: mechanisms that are trained against an adversary."""

from typing import Annotated, Any, get_args

import typer

from leaklab.cli.running import Running, run_and_report, with_running
from leaklab.cli.settings import with_settings
from leaklab.release.settings import Release, Source, Wiretap


@with_settings(Release, without=["source"])
@with_running
def release(
    source: Annotated[str, typer.Argument(metavar="|".join(get_args(Source)))],
    *,
    settings: dict[str, Any],
    running: Running,
) -> None:
    """Train adversarial release mechanisms (PPAN), and measure leakage against distortion."""
    run_and_report(Release(source=source, **settings), running)


@with_settings(Wiretap)
@with_running
def wiretap(*, settings: dict[str, Any], running: Running) -> None:
    """Train codes that carry a digit to Bob and hide its label from Eve."""
    run_and_report(Wiretap(**settings), running)
