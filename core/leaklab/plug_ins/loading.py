"""Finding plug-ins: in the files named at start-up, in installed packages, and in SDV.

Loading a plug-in runs its code. So for safety a study file, a result or an upload can only name the
plug-ins that it needs. It cannot point to a file to run.
"""

import os
import runpy
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from leaklab.generators import GENERATORS
from leaklab.plug_ins import REGISTRIES, all_entries, refresh_versions
from leaklab.plug_ins.attack import register_attack
from leaklab.plug_ins.fingerprint import Fingerprint, fingerprint_of_file
from leaklab.plug_ins.generator import SDV_ENDING, register_generator
from leaklab.plug_ins.target import register_target
from leaklab.utils.messages import InputError, raise_if_errors
from leaklab.utils.settings import Registry

VARIABLE = "LEAKLAB_PLUG_INS"
"""The environment variable that lists the plug-ins named at start-up, for child processes."""
_REGISTER: dict[str, Callable[[str, Any], None]] = {
    "generator": register_generator,
    "target": register_target,
    "attack": register_attack,
}

_lock = threading.RLock()
_loaded: dict[Path, tuple[Fingerprint, list[str]]] = {}
"""For each file, its fingerprint when it was loaded, and the names that it registered."""
_running: list[Path] = []
"""The plug-in files that are being run right now."""


class _ReachedStudy(BaseException):
    """Stops a plug-in script at its first study, so that loading it does not run that study."""


def load_sources(sources: Iterable[str]) -> None:
    """Load these files or SDV synthesizers, here and in every process that this one starts."""
    named = [one if _is_sdv(one) else str(Path(one).expanduser().absolute()) for one in sources]
    if named:
        os.environ[VARIABLE] = os.pathsep.join(dict.fromkeys([*_named(), *named]))
    _load_named()


def load_all() -> list[str]:
    """Load every plug-in, and return an error message for each installed one that fails to load."""
    _load_named()
    return list(_load_installed(None))


def find(names: Iterable[str]) -> None:
    """Load any of these names that are plug-ins, and reload files that have been edited."""
    with _lock:
        if _running:
            raise _ReachedStudy
        known = all_entries()
        wanted = [name for name in names if name not in known or known[name].plug_in]
        if not wanted:
            return
        _load_named()
        raise_if_errors(_load_installed(wanted))
        for name in filter(_is_sdv, wanted):
            _load_sdv(name)


def require(origins: Mapping[str, object], used: Iterable[str]) -> None:
    """Raise an `InputError` that says how to get each `used` plug-in that is missing."""
    needed = [name for name in used if name in origins]
    find(needed)
    raise_if_errors(
        _how_to_get(name, str(origins[name])) for name in needed if name not in all_entries()
    )


def _how_to_get(name: str, origin: str) -> str:
    if origin.startswith("the file "):
        remedy = f"Add --plug-in {origin.removeprefix('the file ')}"
    elif origin.startswith("the package "):
        remedy = "Install that package"
    else:
        remedy = "Put its code and the call that registers it in a file, and add --plug-in FILE"
    return f"This study needs the plug-in '{name}', from {origin or 'a script'}. {remedy}."


def _named() -> list[str]:
    return [source for source in os.environ.get(VARIABLE, "").split(os.pathsep) if source]


def _is_sdv(name: str) -> bool:
    return name.isidentifier() and name.endswith(SDV_ENDING)


def _load_named() -> None:
    with _lock:
        for source in _named():
            if _is_sdv(source):
                _load_sdv(source)
            else:
                _load_file(Path(source))


def _load_sdv(name: str) -> None:
    if name not in GENERATORS:
        _register_from("the package sdv", GENERATORS, name, name)


def _register_from(origin: str, registry: Registry[Any], name: str, plug_in: Any) -> None:
    _REGISTER[registry.noun](name, plug_in)
    registry[name] = replace(registry[name], origin=origin)


def _load_installed(names: Sequence[str] | None) -> Iterator[str]:
    """Load these entry points, or all if `names` is None. Yield a message for each that fails.

    The groups are `leaklab.generators`, `leaklab.targets` and `leaklab.attacks`.
    """
    for registry in REGISTRIES:
        for point in metadata.entry_points(group=f"leaklab.{registry.noun}s"):
            if point.name in all_entries() or not (names is None or point.name in names):
                continue
            origin = f"the package {point.dist.name if point.dist else point.module}"
            try:
                _register_from(origin, registry, point.name, point.load())
            except (Exception, SystemExit) as error:
                whose = f"The {registry.noun} '{point.name}', from {origin}"
                yield f"{whose}, cannot be loaded: {_reason(error)}"


def _load_file(path: Path) -> None:
    """Load a plug-in file, unless neither it nor a module that it imports has changed."""
    earlier, names = _loaded.get(path, (Fingerprint(), []))
    if names and all_entries().keys() >= set(names) and not earlier.edited():
        return
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        fingerprint = fingerprint_of_file(path)
    except OSError as error:
        raise InputError(f"Cannot read the plug-in '{path}': {error.strerror}.") from None
    _forget_modules(set(earlier.files))
    before = all_entries()
    _run(path)
    registered = [name for name, entry in all_entries().items() if before.get(name) is not entry]
    for name in set(names) - set(registered):
        for registry in REGISTRIES:
            registry.pop(name, None)
    if not registered:
        raise InputError(
            f"The plug-in '{path}' registers nothing. It must call register_generator, "
            "register_target or register_attack when it is imported, before it makes any study."
        )
    _loaded[path] = fingerprint, registered
    refresh_versions(registered)


def _run(path: Path) -> None:
    """Run the file under a name that cannot be imported, so that its code is pickled by value."""
    _running.append(path)
    try:
        with suppress(_ReachedStudy):
            runpy.run_path(str(path), run_name="leaklab plug-in")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", at line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(
            f"The plug-in '{path}' cannot be loaded{''.join(lines[-1:])}: {_reason(error)}"
        ) from None
    finally:
        _running.pop()


def _forget_modules(files: set[Path]) -> None:
    """Drop these files' modules from `sys.modules`, so that they are imported afresh."""
    for name, module in list(sys.modules.items()):
        if Path(getattr(module, "__dict__", {}).get("__file__") or "") in files:
            del sys.modules[name]


def _reason(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
