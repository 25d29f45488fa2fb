"""Studies as TOML files, and the presets. A file's keys are the fields of `Study`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from leaklab.execution.cache import TABLE_SETTINGS
from leaklab.execution.results import FORMAT_VERSION
from leaklab.plug_ins import loading
from leaklab.storage.kinds import kind_in
from leaklab.storage.migrations import upgrade_settings
from leaklab.study.settings import entries_named
from leaklab.utils.messages import InputError, unknown

_PAPER = {
    "data": "acs-al-2018",
    "generators": ["identity", "ctgan"],
    "epochs": 300,
    "m": 100_000,
    "forest": "scikit-learn",
}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": _PAPER | {"name": "The original study", "n": 5_000},
    "paper-sweep": _PAPER
    | {"name": "The original sweep", "n": [100, 500, 1_000, 5_000, 10_000, 25_000]},
}


def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise InputError(unknown("preset", name, PRESETS))
    return dict(PRESETS[name])


def dump_study(settings: Mapping[str, Any], plug_ins: Mapping[str, str] | None = None) -> str:
    """Return the settings as the text of a TOML study file.

    Unset settings are left out, because TOML has no null.

    `plug_ins` says where each plug-in came from, as in a result's manifest.
    """
    given = {key: value for key, value in settings.items() if value not in (None, "", [], (), {})}
    if "attacks" in settings:
        given["attacks"] = list(settings["attacks"])
    if "options" in given:
        given["options"] = _without_nulls(given["options"])
    if plug_ins:
        given["plug_ins"] = dict(plug_ins)
    return tomli_w.dumps({"format_version": FORMAT_VERSION, **given})


def _without_nulls(value: Any) -> Any:
    """The value with each None replaced by "none", because TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    return "none" if value is None else value


def read_study(path: Path) -> dict[str, Any]:
    """Read a study file's settings. Table paths are looked for relative to that file first."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file '{path}': {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        hint = "" if path.suffix == ".toml" else " To study a table, pass it as --data."
        raise InputError(f"'{path}' is not a TOML study file: {error}.{hint}") from None
    version = settings.pop("format_version", 1)
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"'{path}' has format {version}, and this LeakLab reads up to {FORMAT_VERSION}."
        )
    if isinstance(origins := settings.pop("plug_ins", None), dict):
        loading.require(origins, entries_named(settings))
    for key in TABLE_SETTINGS:
        if isinstance(name := settings.get(key), str) and (path.parent / name).is_file():
            settings[key] = str(path.parent / name)
    return upgrade_settings(kind_in(settings), settings, version)
