"""Any of SDV's single-table synthesizers, by the name of its class.

Its settings are read from SDV's source, because importing SDV would load torch into the dashboard.
"""

import ast
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from inspect import Parameter
from pathlib import Path
from typing import Any

from leaklab.generators import neural
from leaklab.generators.base import Generator, preparing_seconds
from leaklab.generators.neural import chosen_device, device_notes
from leaklab.plug_ins.base import settings_of
from leaklab.utils.errors import InputError, unknown

ENDING = "Synthesizer"
_SET_BY_THE_STUDY = ("epochs", "enable_gpu", "verbose")


def sdv_entry(name: str) -> Generator:
    if name not in _synthesizers():
        raise InputError(unknown("SDV synthesizer", name, _synthesizers()))
    defaults = _synthesizers()[name]
    own = [
        Parameter(setting, Parameter.KEYWORD_ONLY, default=default)
        for setting, default in defaults.items()
        if setting not in _SET_BY_THE_STUDY
    ]
    in_torch: dict[str, Any] = {
        "axes": ("epochs",),
        "loss_names": neural.GAN_LOSSES if "discriminator_dim" in defaults else ("training_loss",),
        "device": chosen_device,
        "notes": device_notes(name),
    }
    return Generator(
        name=name,
        title=name,
        explanation=f"SDV's {name}.",
        phrase=f"SDV's {name}",
        generate=partial(neural.sdv_generate, name),
        seconds=lambda work: preparing_seconds(work) + neural.training_seconds(work, 0.09),
        memory=neural.sdv_memory,
        settings=settings_of(own),
        libraries=(*neural.SDV_LIBRARIES, "copulas"),
        **(in_torch if "epochs" in defaults else {}),
    )


@cache
def _synthesizers() -> dict[str, dict[str, Any]]:
    """Those that learn from a table, each with the defaults of its constructor."""
    spec = find_spec("sdv")
    assert spec and spec.origin
    found = {}
    for path in sorted(Path(spec.origin).with_name("single_table").glob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and node.bases and node.name.endswith(ENDING):
                found[node.name] = _defaults(node)
    return {name: one for name, one in found.items() if not name.startswith("Base")}


def _defaults(declared: ast.ClassDef) -> dict[str, Any]:
    defaults = {}
    for method in declared.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__":
            names, values = method.args.args, method.args.defaults
            for name, value in zip(names[len(names) - len(values) :], values, strict=True):
                with suppress(ValueError):
                    defaults[name.arg] = ast.literal_eval(value)
    return defaults
