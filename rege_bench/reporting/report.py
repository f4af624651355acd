"""One self-contained HTML page of tables and figures."""

import base64
from collections.abc import Sequence

import jinja2

from rege_bench.reporting.table import Table


def page(
    sections: dict[str, list[Table]],
    pictures: dict[str, bytes],
    verdicts: Sequence[str] = (),
    headline: Table | None = None,
) -> str:
    """`pictures` maps captions to PNG files. The page opens with the verdicts and the headline."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        verdicts=verdicts,
        headline=headline,
        sections={title: tables for title, tables in sections.items() if tables},
        pictures={caption: base64.b64encode(png).decode() for caption, png in pictures.items()},
    )
