"""Hashes all the code that a plug-in can run, so that an edit invalidates its cached outputs.

Whatever cloudpickle sends to a worker by value is hashed in its pickled form. Whatever it sends by
name is traced to its modules. The user's own modules are hashed by their source files, and
installed ones by their modification time. When in doubt, the hash changes.
"""

import ast
import hashlib
import io
import re
import site
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import invalidate_caches, machinery, util
from pathlib import Path
from typing import Any

import cloudpickle

IMPORTERS = {"import_module", "__import__"}
"""The dynamic import functions. In code that calls one, every string is a possible module name."""
_INSTALLED = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
_own_files: set[Path] = set()
"""The user's modules that `_SourceOnly` imports."""


@dataclass(frozen=True)
class Fingerprint:
    """`digest` hashes all the code that a plug-in can run, and `files` each of the user's modules.

    From the moment that one is made or unpickled, this process imports those modules from their
    source, so that what runs is what was hashed.
    """

    digest: str = ""
    files: dict[Path, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.files and _SourceOnly not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder), _SourceOnly)
        _own_files.update(self.files)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fingerprint, (self.digest, self.files)  # So that unpickling runs `__post_init__`.

    def edited(self) -> list[Path]:
        """The files that have changed since they were hashed. On a cluster they may be absent."""
        return [path for path, old in self.files.items() if path.exists() and _hash(path) != old]


class _SourceOnly(machinery.SourceFileLoader):
    """An import hook that loads the user's modules from their source, never from a .pyc file.

    Python's cached .pyc file misses an edit that keeps the length and falls in the same second.
    """

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        spec = machinery.PathFinder.find_spec(name, path, target)
        if spec and spec.origin and spec.origin.endswith(".py") and Path(spec.origin) in _own_files:
            spec.loader = cls(name, spec.origin)
            return spec
        return None

    def path_stats(self, path: str) -> Any:
        raise OSError("Without the file's date, importlib neither reads nor writes a .pyc file.")


def fingerprint_of(value: Any) -> Fingerprint:
    """Hash a function, class or object, and every module that it may import."""
    invalidate_caches()
    hasher = _Hasher()
    try:
        hasher.dump(value)
    except Exception:  # It cannot be pickled. Sending it to a worker will fail, and say why.
        return Fingerprint(uuid.uuid4().hex)
    files, modified = _follow_imports(hasher.modules)
    hasher.dump([sorted(files.values()), sorted(modified)])
    return Fingerprint(hasher.digest(), files)


def fingerprint_of_file(path: Path) -> Fingerprint:
    """Hash a file, and the user's own modules that it imports."""
    invalidate_caches()
    return Fingerprint(files={path: _hash(path), **_follow_imports(set(_imported_in(path)))[0]})


class _Hasher(cloudpickle.Pickler):
    """A pickler that leaves out whatever differs between two processes with the same code.

    `modules` collects the names of the modules that the pickled value may import.
    """

    def __init__(self) -> None:
        self._pickled, self._texts = io.BytesIO(), hashlib.sha256()
        super().__init__(self._pickled)
        self.modules: set[str] = set()

    def digest(self) -> str:
        return hashlib.sha256(self._pickled.getvalue() + self._texts.digest()).hexdigest()[:24]

    def persistent_id(self, value: Any) -> int | None:
        """Hash texts and sets by value, since identity and set order differ between processes."""
        if type(value) in (set, frozenset) and all(type(one) in (str, int) for one in value):
            value = repr(sorted(map(repr, value)))
        if type(value) is not str:
            return None
        self._texts.update(ascii(value).encode())
        return 0

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):
            self.modules.update(_names_in(value))
            # Moving a function within its file, or to another, is no edit.
            unplaced = value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            return self.dispatch_table[types.CodeType](unplaced)
        reduced = super().reducer_override(value)
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
        elif reduced is NotImplemented:
            self.modules.add(str(getattr(value, "__module__", "")))
        elif isinstance(value, type):  # Leave out the random id that cloudpickle gives a class.
            parts = (p for p in reduced[1] if not re.fullmatch(r"'[0-9a-f]{32}'", repr(p)))
            return reduced[0], tuple(parts), *reduced[2:]
        return reduced


def _names_in(code: types.CodeType) -> Iterator[str]:
    """The names that a function mentions, since any may be a module that it imports."""
    yield from code.co_names
    if IMPORTERS.intersection(code.co_names):
        yield from (constant for constant in code.co_consts if isinstance(constant, str))


def _imported_in(path: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # The worker that imports it will report the error.
        source = path.read_bytes()
        by_name = any(name.encode() in source for name in IMPORTERS)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
            elif by_name and isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def _follow_imports(modules: set[str]) -> tuple[dict[Path, str], set[int]]:
    """Follow the imports of these modules through the user's own code.

    Returns the hash of each of the user's files, and the modification times of the installed
    packages that were reached.
    """
    files: dict[Path, str] = {}
    modified: set[int] = set()
    waiting, seen = list(modules), {"leaklab", "__main__", *sys.stdlib_module_names}
    while waiting:
        name = waiting.pop().partition(".")[0]
        if name in seen or not name.isidentifier():
            continue
        seen.add(name)
        for location in _locations(name):
            sources = sorted(location.rglob("*.py")) if location.is_dir() else [location]
            if any(location.is_relative_to(folder) for folder in _INSTALLED):
                modified.add(max((path.stat().st_mtime_ns for path in sources), default=0))
                continue
            for path in filter(Path.is_file, sources):
                files[path] = _hash(path)
                waiting += _imported_in(path)
    return files, modified


def _locations(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Nothing is imported."""
    try:
        spec = util.find_spec(name)
    except ValueError:  # The module was made in memory, so it is pickled by value.
        return []
    locations = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(location) for location in locations if location and Path(location).exists()]


def _hash(path: Path) -> str:
    return hashlib.sha256(path.name.encode() + path.read_bytes()).hexdigest()
