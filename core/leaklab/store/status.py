"""Where a piece of work stands, from its job if it has one and from its saved result."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklab.base.errors import InputError
from leaklab.base.home import Home, examples_dir
from leaklab.store.formats import outdated, todays_settings
from leaklab.store.jobs import Job, Status, gate
from leaklab.store.saved import check_id, listed_manifest, result_folder, sound_manifest

_ENDED = ("failed", "cancelled", "interrupted")


def status_of(home: Home, name: str, *, checked: bool = True) -> Status:
    """Unless `checked`, only the manifest of a saved result is looked at, which is quicker."""
    job, alive, ahead = Job(home, check_id(name)), False, 0
    request: dict[str, Any] = {}
    if job.folder.exists():  # Finished work has no job, so its readers never wait at the gate.
        with gate(home):
            alive, request, report = job.alive(), job.request, job.report
            if alive and report.get("state") == "queued":
                ahead = job.ahead()
    saved, complete = saved_status(result_folder(home, name), checked=checked and not alive)
    if not request or (complete and not alive):
        return saved
    if not alive and report.get("state") not in _ENDED:
        report = {"state": "interrupted", "fraction": report.get("fraction", 0.0)}
    return Status(
        name,
        ("queued" if ahead else "running") if alive else report["state"],
        kind=request["kind"],
        name=request["name"] or (saved.name if saved.kind else request["title"]),
        settings=todays_settings(
            request["kind"], request["settings"], request.get("format_version", 1)
        ),
        created=request["created"],
        fraction=report.get("fraction", 0.0),
        seconds_left=report.get("seconds_left"),
        activities=tuple(report.get("activities", ())),
        reason=saved.reason or report.get("reason", ""),
        ahead=ahead,
        owners=tuple(request["owners"]),
        stopping=alive and job.cancelled,
        damaged=saved.damaged,
        outdated=saved.outdated,
    )


def saved_status(folder: Path, *, checked: bool = False) -> tuple[Status, bool]:
    """The status of the result in a folder, and whether it is sound and complete."""
    status = Status(folder.name, "absent", example=folder.parent == examples_dir())
    try:
        if (manifest := listed_manifest(folder)) is None:
            return status, False
        facts = manifest.model_dump(include={"kind", "name", "created", "settings"})
        facts["settings"] = todays_settings(
            manifest.kind, facts["settings"], manifest.format_version
        )
        status = replace(
            status, state="finished", fraction=1.0, outdated=tuple(outdated(manifest)), **facts
        )
        if checked:
            sound_manifest(folder)
    except InputError as error:
        name = status.name or folder.name
        return replace(status, state="failed", name=name, reason=str(error), damaged=True), False
    return status, manifest.complete
