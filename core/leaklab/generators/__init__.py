"""Generators, behind one registry. Their libraries are imported only in the workers."""

from dataclasses import replace

from leaklab.generators.base import Generator
from leaklab.utils.registry import Registry, entries_of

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
    "dp_supervised",
    "disjoint",
    "independent",
]
GENERATORS: Registry[Generator] = Registry("generator", entries_of(__name__, _MODULES))

BASELINE = GENERATORS["identity"]
"""What every generator is compared with."""
DEFAULT = GENERATORS["cart"]
"""What a study runs by default, and what reference models use in place of a slow generator."""
ORIGINAL_GENERATOR = GENERATORS["ctgan"]
"""The generator of the original study."""
FLOOR = GENERATORS["independent"]
"""The generator that shuffles each column. Its quality score is the chance level of quality."""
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
"""Stands for the audited table in an audit's result. It cannot be run."""


def describe_generator(name: str) -> Generator:
    """The entry of a result's generator, even if it is a plug-in that is not registered here."""
    if name == AUDITED.name:
        return AUDITED
    absent = replace(AUDITED, name=name, title=name, explanation="A plug-in.", colour="")
    return GENERATORS.get(name, absent)
