"""One self-contained HTML page."""

import base64
import html

from rege_bench.reporting.table import Table

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
nav a { margin-right: 1.2rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccd3dc; }
figure { margin: 1.8rem 0; }
figcaption { color: #444e5c; margin-bottom: .4rem; }
img { max-width: 100%; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; border-block: 2px solid #1c2430; }
th, td { padding: .25rem .7rem; text-align: center; white-space: nowrap; }
th:first-child { text-align: left; }
tbody th { font-weight: normal; }
thead { border-bottom: 1px solid #1c2430; }
tbody tr:nth-child(even) { background: #f3f5f8; }
.published { color: #a04b00; font-size: .85em; }
td .published { display: block; }
"""


def page(sections: dict[str, list[Table]], pictures: dict[str, bytes]) -> str:
    """`pictures` maps captions to PNG files."""
    parts = {
        title: "".join(table.html() for table in tables)
        for title, tables in sections.items()
        if tables
    }
    parts["Figures"] = "".join(
        f'<figure><figcaption>{html.escape(caption)}</figcaption><img alt="{html.escape(caption)}" '
        f'src="data:image/png;base64,{base64.b64encode(content).decode()}"></figure>'
        for caption, content in pictures.items()
    )
    links = "".join(f'<a href="#s{k}">{title}</a> ' for k, title in enumerate(parts))
    body = "".join(
        f'<h2 id="s{k}">{title}</h2>{content}' for k, (title, content) in enumerate(parts.items())
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>rege_bench report</title><style>{STYLE}</style><h1>rege_bench report</h1>"
        '<p>A <span class="published">published figure</span> is orange and stands below the'
        " measured one, or is labelled as such. REGE's come from other attacked graphs.</p>"
        f"<nav>{links}</nav>{body}</html>\n"
    )
