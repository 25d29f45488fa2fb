"""Writing an export (the result, its report, figures and tables), and reading its zip back."""

import base64
import io
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leaklab.execution.results import MANIFEST, Result
from leaklab.plots.batch import render_many
from leaklab.plots.chart import Chart
from leaklab.plots.presets import DEFAULT_PRESET, FORMATS, preset_named
from leaklab.report.export.html import ETHICS_PAGE, ethics_page, page
from leaklab.report.export.latex import document, table_latex
from leaklab.report.export.people import RECORDS, exposed_section, record_files
from leaklab.report.outline import Outline, outline
from leaklab.report.selection import Selection
from leaklab.report.sentences import result_names
from leaklab.report.words import slugs
from leaklab.storage.folders import check_folder, result_in, untouched_files, write_folder
from leaklab.storage.migrations import open_result
from leaklab.storage.result_files import content_id, frame_file, read_manifest, result_files
from leaklab.storage.study_file import dump_study
from leaklab.utils.arrays import Progress
from leaklab.utils.csv_files import escape_formula, escape_formulas, to_csv
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths

REPORT = "report.html"
_KEYS = ["arm", "baseline"]  # Frames are joined on these, so every frame must escape them alike.
_ALSO_IN_PAPER = ("tradeoff", "risks")  # The figures that `paper.tex` has after the main one.
MAX_BYTES = 200_000_000
"""The limit on a result's size once it is unpacked. A large sweep needs about 5 MB."""
_MAX_CELLS = 50_000_000
_TOO_LARGE = f"This result unpacks to more than {MAX_BYTES // 10**6} MB, so it was not opened."


def _silent(fraction: float, step: str) -> None:
    """Report no progress."""


@dataclass(frozen=True, eq=False)
class Export:
    """An export that is ready to write.

    `texts` holds every file except the report and the figures, which `files` renders.
    """

    shown: Outline
    results: Sequence[Result]
    charts: Sequence[Chart]
    preset: str
    texts: Mapping[str, bytes]

    @property
    def names(self) -> list[str]:
        drawn = (_figure_file(chart, form) for chart in self.charts for form in FORMATS)
        return [REPORT, *drawn, *self.texts]

    @property
    def warning(self) -> str:
        from leaklab.plots.fonts import font_warning

        return font_warning(*self.charts)

    def files(self, progress: Progress = _silent) -> dict[str, bytes]:
        """Render the figures and the report, and return every file's bytes by its path.

        `progress` is called after each figure with the fraction done and a description.
        """
        files: dict[str, bytes] = {}
        images = {}
        for chart, drawn in render_many(self.charts, list(FORMATS), self.preset):
            files |= {_figure_file(chart, form): content for form, content in drawn.items()}
            images[chart.name] = base64.b64encode(drawn["svg"]).decode()
            progress(len(images) / len(self.charts), f"Figure {len(images)} of {len(self.charts)}")
        studies = [(result.manifest, _study_file(result)) for result in self.results]
        report = page("report", outline=self.shown, images=images, studies=studies)
        return {REPORT: report.encode(), **dict(sorted(files.items())), **self.texts}

    def zipped(self, progress: Progress = _silent) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files(progress).items():
                compressed = name.endswith((".png", ".parquet"))
                archive.writestr(name, content, zipfile.ZIP_STORED if compressed else None)
        return file.getvalue()

    def write(self, folder: Path, *, force: bool = False) -> None:
        """Write all files or none. A folder where files could be lost is refused before drawing."""
        if not force:
            _check_same_result(self.results, folder)
        _check_no_stray_records(self.names, folder)
        check_folder(folder, self.names, force=force)
        write_folder(folder, self.files(), force=force)


def prepare(
    selection: Selection,
    *,
    preset: str = DEFAULT_PRESET,
    title: str | None = None,
    all_paths: Sequence[StoragePaths] = (),
) -> Export:
    """Build the export of a selection. `title` heads the main figure.

    Individuals' records are included only if `all_paths` is given, with one cache for each result.
    """
    preset_named(preset)
    shown, results = outline(selection), selection.originals
    charts = [c.edit(title=None if place else title) for place, c in enumerate(shown.charts)]
    texts = {name: text.encode() for name, text in _texts(shown).items()}
    texts["table.csv"] = to_csv(shown.table.frame())
    stems = slugs(result_names(results)) if len(results) > 1 else []
    for place, result in enumerate(results):
        own = record_files(result, all_paths[place], selection.arms[place]) if all_paths else {}
        own |= {"study.toml": _study_file(result).encode(), **_saved(result)}
        inside = f"results/{stems[place]}/" if stems else ""
        texts |= {inside + name: content for name, content in own.items()}
    if all_paths and len(results) == 1:
        people = exposed_section(results[0], all_paths[0], selection.arms[0])
        shown = replace(shown, sections=[*shown.sections, people]) if people else shown
    return Export(shown, results, charts, preset, texts)


def export_zip(
    selection: Selection,
    *,
    preset: str = DEFAULT_PRESET,
    paths: StoragePaths | None = None,
    progress: Progress = _silent,
) -> bytes:
    """Return the export as a zip. `read_archive` can reopen the zip of a single result."""
    all_paths = [paths] * len(selection.results) if paths else []
    return prepare(selection, preset=preset, all_paths=all_paths).zipped(progress)


def _figure_file(chart: Chart, form: str) -> str:
    return f"figures/{chart.name}.{form}"


def _study_file(result: Result) -> str:
    return dump_study(result.manifest.settings, result.manifest.plug_ins)


def _check_same_result(results: Sequence[Result], folder: Path) -> None:
    """Refuse a folder with another saved result, which may be the only copy of a long run."""
    there = None if (folder / REPORT).exists() else result_in(folder)
    if there and (len(results) > 1 or content_id(there) != content_id(results[0])):
        raise InputError(
            f"'{folder}' holds another result, '{there.manifest.name}'. Choose another folder, "
            "or replace it with --force (force=True in Python)."
        )


def _check_no_stray_records(names: Iterable[str], folder: Path) -> None:
    """Refuse to leave edited files of individuals' records inside an export that has none."""
    if not (folder / REPORT).exists() or any(f"/{RECORDS}/" in f"/{name}" for name in names):
        return
    found = (folder.glob(f"{inside}{RECORDS}/*-*.csv") for inside in ("", "results/*/"))
    there = {path.relative_to(folder).as_posix() for paths in found for path in paths}
    if stray := there - untouched_files(folder):
        raise InputError(
            f"'{(folder / min(stray)).parent}' holds individuals' records from an earlier export. "
            "Delete it, or choose another folder."
        )


def _texts(shown: Outline) -> dict[str, str]:
    tables = {f"tables/{t.name}.tex": t for section in shown.sections for t in section.tables}
    charts = shown.charts
    in_paper = [*charts[:1], *(chart for chart in charts[1:] if chart.name in _ALSO_IN_PAPER)]
    captions = {chart.name: chart.caption for chart in in_paper}
    return {name: table_latex(table) for name, table in tables.items()} | {
        "table.tex": table_latex(shown.table),
        "captions.txt": "\n".join(f"{chart.name}\n{chart.caption}\n" for chart in charts),
        "methods.txt": shown.methods + "\n",
        "paper.tex": document(shown.name, shown.methods, captions),
    }


def _saved(result: Result) -> dict[str, bytes]:
    """The saved result, and a CSV of each frame that is saved as Parquet."""
    files, frames = {}, {}
    for name, frame in result.frames.items():
        if frame_file(name).endswith(".csv"):
            frames[name] = escape_formulas(frame)
            continue
        keys = frame.columns.intersection(_KEYS)
        frames[name] = frame.assign(**{key: frame[key].map(escape_formula) for key in keys})
        if _flat(frame):
            files[f"data/{name}.csv"] = to_csv(frame)
    if result.verdict:
        files[ETHICS_PAGE] = ethics_page(result).encode()
    return files | result_files(replace(result, frames=frames))


def _flat(frame: pd.DataFrame) -> bool:
    """Whether the frame holds only numbers and text (no images), judging by its first row."""
    first = frame.head(1).to_numpy().ravel()
    return all(pd.api.types.is_scalar(cell) and not isinstance(cell, bytes) for cell in first)


def read_archive(content: bytes) -> Result:
    """The result in an exported zip. Only its manifest and the tables named there are unpacked."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary) / "the zip"
        folder.mkdir()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _unpack(archive, folder)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise InputError("This is not a zip file, or it is damaged or encrypted.") from None
        result = open_result(folder)
    try:
        outline(result)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        raise InputError("The result in this zip is incomplete or damaged.") from None
    return result


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist()}
    roots = [path.parent for path in entries if path.name == MANIFEST]
    if len(roots) != 1:
        raise InputError(
            f"This zip holds {len(roots)} results. Unpack it, and zip the folder of one."
            if roots
            else f"This zip holds no {MANIFEST}. Choose one that LeakLab exported."
        )
    room = MAX_BYTES

    def take(name: str) -> None:
        nonlocal room
        if (entry := entries.get(roots[0] / name)) is None:
            raise InputError(f"This zip lacks {name}.")
        if (room := room - entry.file_size) < 0:
            raise InputError(_TOO_LARGE)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("This zip uses an unusual compression. Zip the folder again.")
        with archive.open(entry) as file:
            (folder / name).write_bytes(file.read(entry.file_size))

    take(MANIFEST)
    names = [frame_file(name) for name in read_manifest(folder).frames]
    for name in names:
        take(name)
    sizes = [_parquet_size(folder / name) for name in names if name.endswith(".parquet")]
    if sum(size for size, _ in sizes) > MAX_BYTES or sum(c for _, c in sizes) > _MAX_CELLS:
        raise InputError(_TOO_LARGE)


def _parquet_size(path: Path) -> tuple[int, int]:
    """The uncompressed bytes and the number of cells that a Parquet file's metadata declares.

    Parquet is itself compressed, so the size in the zip does not bound these.
    """
    try:
        about = pq.read_metadata(path)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path.name} in the zip is damaged.") from None
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    return sum(group.total_byte_size for group in groups), cells
