"""Rendering the HTML pages. They have no scripts or external files, and all text is escaped."""

import math
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leaklab.execution.results import Result
from leaklab.report.answer import answer
from leaklab.report.charts.audit import columns_sentences
from leaklab.report.figures import View
from leaklab.report.outline import build_section
from leaklab.report.tables import ResultsTable
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.messages import InputError

ETHICS_PAGE = "ethics.html"
_FILES = {"train": "Training", "holdout": "Holdout", "synthetic": "Synthetic"}
_MAX_CHARACTERS, _MAX_ITEMS = 420, 6  # For each text and each list of the ethics page.
_FONT_SIZES = [tenths / 10 for tenths in range(100, 49, -1)]
_WIDTH, _HEIGHT = 485, 700  # The text area in points. It fits both A4 and Letter paper.
# A character's width and a line's height, in font sizes, for Arial's wider fallback, DejaVu Sans.
_CHARACTER, _LINE = 0.55, 1.38
_FIXED_LINES = 28  # Lines taken by the headings, the list of files and the gaps between them.
_TEMPLATES = Environment(
    loader=PackageLoader("leaklab.report.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["results_table"] = lambda table: isinstance(table, ResultsTable)


def page(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(**values)


def table_rows(table: ResultsTable) -> str:
    """The rows of the main table, as the report has them, for the dashboard."""
    macros: Any = _TEMPLATES.get_template("parts.html.jinja").module
    return macros.results(table)


def ethics_page(result: Result) -> str:
    """Render an audit as a one-page HTML summary for an ethics board.

    To fit the page, long texts are cut and the font shrinks.
    """
    result = pool_small_cells(result)
    if not (verdict := result.verdict):
        raise InputError(
            "Only an audit with a verdict has a page for an ethics board. Run the audit again."
        )
    top, manifest = answer(result), result.manifest
    view = View(result, [], brief=True)
    lists = {
        "caveats": _shortened(top.caveats, 4),
        "evidence": _shortened(top.evidence),
        "columns": _shortened(columns_sentences(result)),
        **{
            key: _shortened(build_section(key, view).sentences)
            for key in ("risks", "fidelity", "untested")
        },
    }
    reason, advice = _shortened([top.text, top.advice])
    texts = [reason, advice, *(text for items in lists.values() for text in items)]
    files = manifest.data.get("files", {})
    return page(
        "ethics",
        name=_cut(manifest.name, 120),
        day=manifest.created[:10],
        top=top,
        reason=reason,
        advice=advice,
        files={title: files.get(part) for part, title in _FILES.items()},
        tolerances=verdict["tolerances"],
        seed=manifest.settings.get("seed"),
        size=next((size for size in _FONT_SIZES if _fits(texts, size)), _FONT_SIZES[-1]),
        cut=_cut,
        **lists,
    )


def _fits(texts: Sequence[str], size: float) -> bool:
    lines = sum(math.ceil(len(text) * _CHARACTER * size / _WIDTH) + 0.2 for text in texts)
    return (lines + _FIXED_LINES) * _LINE * size <= _HEIGHT


def _shortened(texts: Sequence[str], most: int = _MAX_ITEMS) -> list[str]:
    """At most `most` texts, each cut in the middle if it is long."""
    kept = [_cut(text, _MAX_CHARACTERS) for text in texts]
    if len(kept) > most:
        kept[most - 1 :] = [f"And {len(kept) - most + 1} more, which the full report lists."]
    return kept


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 :]}"
