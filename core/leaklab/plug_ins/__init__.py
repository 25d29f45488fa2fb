"""Generators of the user's own, and SDV's by name: how they get into the registry."""

import inspect
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from leaklab.generators import AUDITED, GENERATORS
from leaklab.generators.base import Generator
from leaklab.plug_ins.generator import PlugIn
from leaklab.plug_ins.sdv_by_name import sdv_entry
from leaklab.utils.errors import InputError


def register_generator(
    name: str, function: Any, *, version: int | str = 1, cheap: bool = False
) -> None:
    """Offer your own generator to studies run from this process.

    It is `function(real, rows, seed)`, a class or object with `fit(real)` and `sample(rows)`, or
    an SDV synthesizer or its name. It gets the repeated table as a data frame, and returns one
    with the same columns and about `rows` rows. Its parameters with defaults are its settings.
    One called `columns`, `epochs` or `epsilon` and with no default is filled in by the study.

    Editing it, or a module that it imports, renews its cached outputs. Raise `version` when a
    data file that it reads changes. With `cheap`, reference models use it too.
    """
    caller = inspect.stack(context=0)[1].frame.f_globals.get("__file__")
    origin = file_origin(Path(caller)) if caller else "a notebook or an interactive session"
    add_plug_in(name, function, origin, version, cheap)


def add_plug_in(
    name: str, given: Any, origin: str, version: int | str = 1, cheap: bool = False
) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name):
        raise InputError("A generator's name is up to 40 letters, digits, - and _.")
    if name == AUDITED.name or (name in GENERATORS and not GENERATORS[name].plug_in):
        raise InputError(f"'{name}' is a built-in generator. Choose another name.")
    if isinstance(given, type) and given.__module__.startswith("sdv."):
        given = given.__name__
    if isinstance(given, str):
        entry = replace(sdv_entry(given), version=f"{version}/{given}")
    else:
        own = PlugIn(name, given, version)
        entry = Generator(
            name=name,
            title=name,
            explanation=own.explanation,
            generate=own,
            settings=own.settings,
            axes=own.axes,
            renew=partial(_renewed, own),
        )
    GENERATORS[name] = replace(entry, name=name, title=name, slow=not cheap, origin=origin)
    renew([name])


def renew(names: Iterable[str]) -> None:
    """Bring these generators' versions up to date with their code, as it is now."""
    for name in names:
        GENERATORS[name] = GENERATORS[name].renew(GENERATORS[name])


def file_origin(path: Path) -> str:
    """It goes into results that are shared, so it says nothing of folders outside this one."""
    path, here = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100 - links keep their names.
    return f"the file {path.relative_to(here).as_posix() if here in path.parents else path.name}"


def _renewed(own: PlugIn, entry: Generator) -> Generator:
    now = own.as_it_is_now()
    return replace(entry, generate=now, version=f"{now.version}/{now.code.fingerprint}")
