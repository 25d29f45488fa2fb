"""Finding plug-ins: in the files named at start-up, in installed packages, and in SDV.

Loading one runs its code. So a study file, a result or an upload can only say which one it needs.
"""

import os
import runpy
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from leaklab.generators import GENERATORS
from leaklab.plug_ins import add_plug_in, renew
from leaklab.plug_ins.fingerprint import Code, code_in
from leaklab.plug_ins.sdv_by_name import ENDING
from leaklab.utils.errors import InputError, raise_if_errors

VARIABLE = "LEAKLAB_PLUG_INS"
"""What was named at start-up. Background processes inherit it."""
GROUP = "leaklab.generators"

_lock = threading.RLock()
_loaded: dict[Path, tuple[Code, list[str]]] = {}
"""For each file, its code as it was loaded, and the generators that it registered."""
_reading: list[Path] = []


class _ReachedStudy(BaseException):
    """A script is read up to its first study, which is then not run."""


def name_plug_ins(sources: Iterable[str]) -> None:
    """Load these files or SDV synthesizers, here and in every process that this one starts."""
    named = [one if _is_sdv(one) else str(Path(one).expanduser().absolute()) for one in sources]
    if named:
        os.environ[VARIABLE] = os.pathsep.join(dict.fromkeys([*_named(), *named]))
    _load_named()


def load_all() -> list[str]:
    """For a page that offers them all. Returns why any installed one could not be loaded."""
    _load_named()
    return list(_load_installed(metadata.entry_points(group=GROUP).names))


def find(names: Iterable[str]) -> None:
    """Register those of these generators that can be found, as their code now is."""
    with _lock:
        if _reading:
            raise _ReachedStudy
        wanted = [name for name in names if name not in GENERATORS or GENERATORS[name].plug_in]
        if not wanted:
            return
        _load_named()
        raise_if_errors(_load_installed(wanted))
        for name in filter(_is_sdv, wanted):
            _load_sdv(name)


def require(origins: Mapping[str, object], used: Iterable[str]) -> None:
    """Say what is needed for each of the `used` generators that `origins` knows, and we do not."""
    needed = [name for name in used if name in origins]
    find(needed)
    raise_if_errors(
        _how_to_get(name, str(origins[name])) for name in needed if name not in GENERATORS
    )


def _how_to_get(name: str, origin: str) -> str:
    if origin.startswith("the file "):
        remedy = f"Add --plug-in {origin.removeprefix('the file ')}"
    elif origin.startswith("the package "):
        remedy = "Install that package"
    else:
        remedy = "Put its code and its register_generator call in a file, and add --plug-in FILE"
    return f"This study needs the generator '{name}', from {origin or 'a script'}. {remedy}."


def _named() -> list[str]:
    return [source for source in os.environ.get(VARIABLE, "").split(os.pathsep) if source]


def _is_sdv(name: str) -> bool:
    return name.isidentifier() and name.endswith(ENDING)


def _load_named() -> None:
    with _lock:
        for source in _named():
            if _is_sdv(source):
                _load_sdv(source)
            else:
                _load_file(Path(source))


def _load_sdv(name: str) -> None:
    if name not in GENERATORS:
        add_plug_in(name, name, "the package sdv")


def _load_installed(names: Iterable[str]) -> Iterator[str]:
    for name in sorted(set(names) - GENERATORS.keys()):
        for point in metadata.entry_points(group=GROUP, name=name):
            origin = f"the package {point.dist.name if point.dist else point.module}"
            try:
                add_plug_in(name, point.load(), origin)
            except (Exception, SystemExit) as error:
                yield f"The generator '{name}', from {origin}, cannot be loaded: {_said(error)}"


def _load_file(path: Path) -> None:
    """Again whenever it, or a module that it imports, has been edited."""
    was, names = _loaded.get(path, (Code(), []))
    if names and GENERATORS.keys() >= set(names) and not was.edited():
        return
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        code = code_in(path)
    except OSError as error:
        raise InputError(f"Cannot read the plug-in '{path}': {error.strerror}.") from None
    _forget_modules(set(was.files))
    before = dict(GENERATORS)
    _run(path)
    registered = [name for name, entry in GENERATORS.items() if before.get(name) is not entry]
    for name in set(names) - set(registered):
        GENERATORS.pop(name, None)
    if not registered:
        raise InputError(
            f"The plug-in '{path}' registers no generator. It must call "
            "leaklab.register_generator when it is imported, and before it makes any study."
        )
    _loaded[path] = code, registered
    renew(registered)


def _run(path: Path) -> None:
    """Under a name that cannot be imported, so that its code travels to the workers by value."""
    _reading.append(path)
    try:
        with suppress(_ReachedStudy):
            runpy.run_path(str(path), run_name="leaklab plug-in")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", at line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(
            f"The plug-in '{path}' cannot be loaded{''.join(lines[-1:])}: {_said(error)}"
        ) from None
    finally:
        _reading.pop()


def _forget_modules(files: set[Path]) -> None:
    for name, module in list(sys.modules.items()):
        if Path(getattr(module, "__dict__", {}).get("__file__") or "") in files:
            del sys.modules[name]


def _said(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
