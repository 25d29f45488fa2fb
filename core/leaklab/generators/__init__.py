"""Generators, behind one registry. Their libraries are imported only in the workers."""

import re
from dataclasses import replace
from functools import partial

from leaklab.base.errors import InputError
from leaklab.base.registry import Registry, entries_of
from leaklab.generators import plug_in
from leaklab.generators.base import Generator
from leaklab.generators.plug_in import PlugIn, Sampler

_MODULES = [
    "identity",
    "cart",
    "smote",
    "autoregressive",
    "diffusion",
    "ctgan",
    "ctgan_fast",
    "tvae",
    "copula",
    "dp",
    "mst",
    "aim",
    "disjoint",
    "independent",
]
GENERATORS: Registry[Generator] = Registry("generator", entries_of(__name__, _MODULES))

BASELINE = GENERATORS["identity"]
"""What every generator is compared with."""
USUAL = GENERATORS["cart"]
"""What a study runs by default, and what reference models use in place of a slow generator."""
ORIGINAL_GENERATOR = GENERATORS["ctgan"]
"""The original study's."""
FLOOR = GENERATORS["independent"]
"""Its quality is the chance level of quality."""
AUDITED = replace(
    BASELINE,
    name="synthetic",
    title="The synthetic table",
    explanation="The table that an audit examines, which another tool made.",
    phrase="",
    role="generator",
    colour="orange",
    real_rows=False,
)
"""It names an audit's arm, and cannot be run."""


def describe_generator(name: str) -> Generator:
    """The entry of a result's generator, even if it is a plug-in that is not registered here."""
    if name == AUDITED.name:
        return AUDITED
    absent = replace(AUDITED, name=name, title=name, explanation="A plug-in.", colour="")
    return GENERATORS.get(name, absent)


def register_generator(
    name: str, function: Sampler, *, version: int | str = 1, cheap: bool = False
) -> None:
    """Offer your own generator to studies run from this process.

    `function(real, rows, seed)` gets the repeated table as a data frame, and returns one with the
    same columns and about `rows` rows. Editing the function renews its cached outputs; raise
    `version` when something that it imports changes. With `cheap`, reference models use it too.
    """
    if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name):
        raise InputError("A generator's name is up to 40 letters, digits, - and _.")
    if name == AUDITED.name or (name in GENERATORS and not GENERATORS[name].plug_in):
        raise InputError(f"'{name}' is a built-in generator. Choose another name.")
    if not callable(function):
        raise InputError(f"The generator '{name}' must be a function.")
    own = PlugIn(function)
    GENERATORS[name] = Generator(
        name=name,
        title=name,
        explanation="A generator of your own.",
        generate=partial(plug_in.generate, plug_in=own),
        slow=not cheap,
        version=f"{version}/{own.fingerprint}",
        origin="a script",
    )
