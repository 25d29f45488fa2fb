"""The registry of generators. Their libraries are imported only in the worker processes."""

from dataclasses import replace

from leaklab.generators.base import Generator
from leaklab.utils.settings import Registry, entries_of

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
"""The real rows with no generator: the baseline that every generator is compared with."""
DEFAULT = GENERATORS["cart"]
"""The default generator. An attack's reference models also use it in place of a slow one."""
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
"""A placeholder entry for the audited table in an audit's result. It cannot be run."""


def describe_generator(name: str) -> Generator:
    """The registry entry for `name`, or a placeholder if it is a plug-in that is not loaded."""
    if name == AUDITED.name:
        return AUDITED
    absent = replace(AUDITED, name=name, title=name, explanation="A plug-in.", colour="")
    return GENERATORS.get(name, absent)
