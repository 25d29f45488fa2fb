"""The files of an export: a saved result, and beside it what a paper needs."""

import io
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from leaklab.base.errors import InputError, refuse, unknown
from leaklab.base.files import atomic_file
from leaklab.base.home import Home
from leaklab.figures.arms import Chosen
from leaklab.figures.drawing.presets import DEFAULT_PRESET, FORMATS, PRESETS
from leaklab.figures.export import latex, sheets
from leaklab.figures.export.contents import Contents, contents
from leaklab.figures.export.people import RECORDS, record_files
from leaklab.figures.export.report import report
from leaklab.runs.results import MANIFEST, Result, frame_file, read_manifest
from leaklab.store.study_file import dump_study

_KEYS = ["arm", "baseline"]  # These join the frames, so they must change in all of them or none.


def export_files(
    result: Result,
    *,
    preset: str = DEFAULT_PRESET,
    arms: Chosen = None,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    home: Home | None = None,
) -> dict[str, bytes]:
    """Every file of the export, by its path.

    `title` heads the main figure, and `labels` replaces texts in all of them. Individuals' records
    are included only if `home` says which cache to take them from.
    """
    from leaklab.figures.drawing.paper import render_all

    shown = contents(result, arms)
    known = dict.fromkeys(text for chart in shown.charts for text in chart.labels())
    problems = [unknown("label", text, known) for text in labels or {} if text not in known]
    refuse(problems + [unknown("preset", preset, PRESETS)] * (preset not in PRESETS))
    files = {} if home is None else record_files(result, home, arms)
    for place, chart in enumerate(shown.charts):
        edited = chart.edit(title=None if place else title, labels=labels)
        drawn = render_all(edited, list(FORMATS), preset)
        files |= {f"figures/{chart.name}.{form}": content for form, content in drawn.items()}
    drawings = {chart.name: files[f"figures/{chart.name}.svg"] for chart in shown.charts}
    study = dump_study(result.manifest.settings)
    texts = _texts(result, shown) | {"study.toml": study}
    texts["report.html"] = report(result, shown, drawings, study)
    return files | {name: text.encode() for name, text in texts.items()} | _saved(result)


def export_zip(result: Result, *, preset: str = DEFAULT_PRESET, home: Home | None = None) -> bytes:
    """The export as a zip, which `archive.read_archive` opens again."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in export_files(result, preset=preset, home=home).items():
            archive.writestr(name, content)
    return file.getvalue()


def check_folder(result: Result, folder: Path, *, records: bool) -> None:
    """Refuse a folder where the export would replace another result or sit beside records."""
    problems = []
    if folder.exists() and not folder.is_dir():
        problems.append(f"'{folder}' is a file. Choose a folder for the export.")
    if (folder / MANIFEST).exists():
        there, own = read_manifest(folder), result.manifest
        same = there.settings | {"name": ""} == own.settings | {"name": ""} and (
            there.data.get("fingerprint") == own.data.get("fingerprint")
        )
        if not same or there.complete > own.complete:
            problems.append(
                f"'{folder}' holds another result, '{there.name}'. Choose a new folder."
            )
    if not records and (folder / RECORDS).exists():
        problems.append(
            f"'{folder / RECORDS}' holds individuals' records from an earlier export. Delete it, "
            "or choose a new folder."
        )
    refuse(problems)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    try:
        for name, content in files.items():
            with atomic_file(folder / name) as file:
                file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write to '{folder}': {error.strerror}.") from None


def _texts(result: Result, shown: Contents) -> dict[str, str]:
    main = shown.charts[0]
    tables = {f"tables/{t.name}.tex": t for section in shown.sections for t in section.tables}
    tables["table.tex"] = shown.table
    return {name: latex.table(t.cells, t.caption, t.name) for name, t in tables.items()} | {
        "captions.txt": "\n".join(f"{chart.name}\n{chart.caption}\n" for chart in shown.charts),
        "methods.txt": shown.methods + "\n",
        "paper.tex": latex.document(result.manifest.name, shown.methods, main.name, main.caption),
    }


def _saved(result: Result) -> dict[str, bytes]:
    """The saved result, its manifest last, and a CSV of each frame that is saved as Parquet."""
    files, frames = {}, {}
    for name, frame in result.frames.items():
        if frame_file(name).endswith(".csv"):
            frames[name] = sheets.inert_frame(frame)
            continue
        keys = frame.columns.intersection(_KEYS)
        frames[name] = frame.assign(**{key: frame[key].map(sheets.inert) for key in keys})
        if _flat(frame):
            files[f"data/{name}.csv"] = sheets.to_csv(frame)
    with tempfile.TemporaryDirectory() as folder:
        replace(result, frames=frames).save(folder)
        names = [*map(frame_file, frames), MANIFEST]
        return files | {name: (Path(folder) / name).read_bytes() for name in names}


def _flat(frame: pd.DataFrame) -> bool:
    """Whether its cells are numbers and text, and not images."""
    first = frame.head(1).to_numpy().ravel()
    return all(pd.api.types.is_scalar(cell) and not isinstance(cell, bytes) for cell in first)
