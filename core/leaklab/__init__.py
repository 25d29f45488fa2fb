"""LeakLab: train on synthetic data, and measure what you lose and what stops leaking.

The names in `__all__` are the public interface. They are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leaklab.api import combine, load, run
    from leaklab.api.result import Result
    from leaklab.api.warning import LeakLabWarning
    from leaklab.audit import Audit
    from leaklab.base.errors import InputError
    from leaklab.generators.plug_ins import register_generator
    from leaklab.study import Study

__all__ = [
    "Audit",
    "InputError",
    "LeakLabWarning",
    "Result",
    "Study",
    "combine",
    "load",
    "register_generator",
    "run",
]
_MODULES = {
    "Audit": "audit",
    "InputError": "base.errors",
    "LeakLabWarning": "api.warning",
    "Result": "api.result",
    "Study": "study",
    "combine": "api",
    "load": "api",
    "register_generator": "generators.plug_ins",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'leaklab' has no attribute '{name}'")
    return getattr(import_module(f"leaklab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
