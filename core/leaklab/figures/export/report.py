"""One HTML file that holds the whole result, with no script and nothing to fetch."""

import base64
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from leaklab.figures.export.contents import Contents
from leaklab.runs.results import Result


def report(result: Result, contents: Contents, drawings: Mapping[str, bytes], study: str) -> str:
    """`drawings` holds each chart's SVG by its name, and `study` is the study file."""
    loader = PackageLoader("leaklab.figures.export", ".")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template("report.html.jinja").render(
        manifest=result.manifest,
        contents=contents,
        images={name: base64.b64encode(svg).decode() for name, svg in drawings.items()},
        study=study,
    )
