"""HTML from the templates. It has no script and nothing to fetch, and every text is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leaklab.report.export.latex import marks_best
from leaklab.report.text.results_table import ResultsTable

_TEMPLATES = Environment(
    loader=PackageLoader("leaklab.report.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["results_table"] = lambda table: isinstance(table, ResultsTable)
_TEMPLATES.filters["marks_best"] = marks_best


def page(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(**values)
