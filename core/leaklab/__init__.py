"""LeakLab: train on synthetic data, and measure what you lose and what stops leaking.

The names in `__all__` are the public interface. They are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leaklab.api import combine, load, run, synthesize
    from leaklab.api.result import LeakLabWarning, Result
    from leaklab.audit.settings import Audit
    from leaklab.plug_ins.attack import register_attack
    from leaklab.plug_ins.generator import register_generator
    from leaklab.plug_ins.target import register_target
    from leaklab.study.settings import Study
    from leaklab.utils.messages import InputError

__all__ = [
    "Audit",
    "InputError",
    "LeakLabWarning",
    "Result",
    "Study",
    "combine",
    "load",
    "register_attack",
    "register_generator",
    "register_target",
    "run",
    "synthesize",
]
_MODULES = {
    "Audit": "audit.settings",
    "InputError": "utils.messages",
    "LeakLabWarning": "api.result",
    "Result": "api.result",
    "Study": "study.settings",
    "combine": "api",
    "load": "api",
    "register_attack": "plug_ins.attack",
    "register_generator": "plug_ins.generator",
    "register_target": "plug_ins.target",
    "run": "api",
    "synthesize": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'leaklab' has no attribute '{name}'")
    return getattr(import_module(f"leaklab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
