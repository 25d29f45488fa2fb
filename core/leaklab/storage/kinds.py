"""The kinds of work, such as studies and audits. Each one's settings and planner load lazily."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from leaklab.execution.results import Manifest
from leaklab.execution.tasks import Plan
from leaklab.plug_ins import entry_named, refresh_versions
from leaklab.plug_ins.loading import require
from leaklab.study.settings import entries_named
from leaklab.utils.messages import InputError, unknown
from leaklab.utils.paths import StoragePaths
from leaklab.utils.settings import Settings


class Kind(NamedTuple):
    """A kind of work's settings class and planning function, each as "module:name"."""

    settings: str
    planner: str


KINDS = {
    "study": Kind("leaklab.study.settings:Study", "leaklab.study.planner:plan_study"),
    "audit": Kind("leaklab.audit.settings:Audit", "leaklab.audit.planner:plan_audit"),
    "search": Kind("leaklab.search.settings:Search", "leaklab.search.planner:plan_search"),
    "release": Kind(
        "leaklab.adversarial.settings:Release", "leaklab.adversarial.plan:plan_release"
    ),
    "wiretap": Kind(
        "leaklab.adversarial.settings:Wiretap", "leaklab.adversarial.plan:plan_wiretap"
    ),
}


def kind_of(work: Settings) -> str:
    """The key in `KINDS` for these settings. Anything else raises an `InputError`."""
    for name, kind in KINDS.items():
        if isinstance(work, resolve_name(kind.settings)):
            return name
    raise InputError(f"Expected a Study or an Audit, but got {type(work).__name__}.")


def kind_in(settings: dict[str, Any]) -> str:
    """The kind of work that a study file describes, from a setting that only that kind has."""
    signs = {"synthetic": "audit", "source": "release", "uses": "wiretap", "minutes": "search"}
    return next((kind for key, kind in signs.items() if key in settings), "study")


def work_from(kind: str, settings: dict[str, Any]) -> Settings:
    """Build the settings object, such as a `Study`, from a job's or a result's stored settings."""
    if kind not in KINDS:
        raise InputError(unknown("kind of work", kind, KINDS))
    return resolve_name(KINDS[kind].settings)(**settings)


def work_of(manifest: Manifest) -> Settings:
    """Build the settings that would repeat a result.

    If a plug-in is missing, raises an `InputError` that names it and says where it came from.
    """
    require(manifest.plug_ins, manifest.plug_ins)
    return work_from(manifest.kind, manifest.settings)


def plan_work(work: Settings, paths: StoragePaths) -> Plan:
    """Plan the work, with its plug-ins' versions updated in case they have been edited."""
    refresh_versions(plug_ins_of(work))
    return resolve_name(KINDS[kind_of(work)].planner)(work, paths)


def plug_ins_of(work: Settings) -> dict[str, str]:
    """The plug-ins that the work uses, each with the file or package that it came from."""
    entries = map(entry_named, entries_named(dict(work)))
    return {entry.name: entry.origin for entry in entries if entry and entry.plug_in}
