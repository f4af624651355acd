"""A table as LaTeX, Markdown and CSV. Users' text stays text in each."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from rege_bench.data.csv_text import write_csv
from rege_bench.reporting.table import Score, Shown, Table
from rege_bench.storage import atomically

# In points, for a two-column article: a column, and the page. The rest are generous estimates for
# \small type, so that no table needs a package to scale it.
COLUMN_WIDTH, PAGE_WIDTH = 229, 465
GAP, WIDEST_LABEL, WIDEST_HEADING = 8, 150, 62
_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # Any of these could continue the \\ before it.
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "±": r"$\pm$", "†": r"$\dagger$", "‡": r"$\ddagger$", "§": r"$\mathsection$",
    "¶": r"$\mathparagraph$", "≈": r"$\approx$", "∞": r"$\infty$", "\n": " ",
}  # fmt: skip


def latex_text(text: str) -> str:
    """Characters that pdflatex's default fonts lack are written as their code points."""

    def character(c: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", c))
        settable = base.isascii() and base.isprintable() and (not marks or ord(c) < 0x100)
        return _LATEX.get(c) or (c if settable or c in "ßæøÆØ" else f"U+{ord(c):04X}")

    return "".join(map(character, text))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|\[\]<>&~$]|\b_|_\b)", r"\\\1", text).replace("\n", " ")


def _cell(shown: Shown, escape: Callable[[str], str], best: str, second: str, remark: str) -> str:
    text = {1: best, 2: second}.get(shown.rank, "{}").format(escape(shown.text))
    return text + (remark.format(escape(shown.remark)) if shown.remark else "")


def _width(text: str) -> float:
    def character(c: str) -> float:
        if latex_text(c).startswith("U+"):
            return 35
        return (
            3.5
            if c in " .,:()il"
            else 9.5
            if c in "MWm%"
            else 7.5
            if c.isupper() or c in "±=+"
            else 5.3
        )

    return sum(map(character, text))


def _lines(text: str, width: float) -> list[str]:
    """The text broken, at spaces and after = signs, into lines of about this width."""
    lines = [""]
    for word in re.findall(r"[^ =]{1,22}[ =]*|[ =]+", text):
        if lines[-1] and _width((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _stacked(lines: list[str], side: str) -> str:
    text = r"\\".join(map(latex_text, lines))
    return text if len(lines) == 1 else rf"\shortstack[{side}]{{{text}}}"


def latex(table: Table) -> str:
    """One column wide where that fits. A table wider than the page is set in several parts."""
    shown = table.shown()
    labels = [_lines(label, WIDEST_LABEL) for label in (table.corner, *(row[0] for row in shown))]
    label_width = GAP + max(_width(line) for lines in labels for line in lines)
    headings = [_lines(heading, WIDEST_HEADING) for heading in table.columns]
    parts: list[list[int]] = [[]]
    used = label_width
    for k, heading in enumerate(headings):
        cells = (_width(row[k].text) + 0.8 * _width(row[k].remark) for _, row in shown)
        width = GAP + max([*cells, *map(_width, heading)])
        if parts[-1] and used + width > PAGE_WIDTH:
            parts.append([])
            used = label_width
        parts[-1].append(k)
        used += width

    def tabular(columns: list[int]) -> str:
        forms = r"\textbf{{{}}}", r"\underline{{{}}}", r"\textsuperscript{{{}}}"
        grid = [[_stacked(headings[k], "c") for k in columns]]
        grid += [[_cell(row[k], latex_text, *forms) for k in columns] for _, row in shown]
        header, *rows = (
            " & ".join([_stacked(label, "l"), *cells]) + r" \\"
            for label, cells in zip(labels, grid, strict=True)
        )
        start = rf"\begin{{tabular}}{{l{'c' * len(columns)}}}"
        return "\n".join(
            [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        )

    kind = "table" if len(parts) == 1 and used <= COLUMN_WIDTH else "table*"
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{{kind}}}[ht]",
        r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\emergencystretch}{6em}",
        rf"\caption{{{latex_text(table.full_caption())}}}",
        rf"\label{{tab:{table.name}}}",
        "\n\\par\\medskip\n".join(map(tabular, parts)),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def markdown_grid(table: Table) -> str:
    header = list(map(markdown_text, [table.corner, *table.columns]))
    forms = "**{}**", "<ins>{}</ins>", " {}"
    rows = [
        [markdown_text(label), *(_cell(cell, markdown_text, *forms) for cell in cells)]
        for label, cells in table.shown()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def markdown(table: Table) -> str:
    return f"{markdown_grid(table)}\n{markdown_text(table.full_caption())}\n"


def plain_text(table: Table) -> str:
    rows = {
        label: [f"{c.text} {c.remark}".strip() for c in cells] for label, cells in table.shown()
    }
    return str(pd.DataFrame(rows.values(), list(rows), table.columns).to_string())


def csv(table: Table) -> str:
    if table.frame is not None:
        return write_csv(table.frame)
    if not any(table.scores()):
        rows = [[label, *cells] for label, cells in table.rows]
        return write_csv(pd.DataFrame(rows, columns=[table.corner, *table.columns]))
    scores = [
        {
            "method": label,
            "column": column,
            "mean": cell.mean,
            "std": cell.std if cell.runs else None,
            "runs": cell.runs,
            "failed": cell.failed,
            "source": ("own" if cell.own else "reference") if cell.runs else "",
            "marks": re.sub(r"\*|\(.*", "", shown.remark),
        }
        for (label, cells), (_, row) in zip(table.rows, table.shown(), strict=True)
        for column, cell, shown in zip(table.columns, cells, row, strict=True)
        if isinstance(cell, Score)
    ]
    return write_csv(pd.DataFrame(scores))


def files_of(table: Table) -> dict[str, bytes]:
    forms = {"tex": latex, "md": markdown, "csv": csv}
    return {f"{table.name}.{suffix}": form(table).encode() for suffix, form in forms.items()}


def write_if_changed(path: Path, content: bytes) -> Path:
    if not path.is_file() or path.read_bytes() != content:
        with atomically(path) as scratch:
            scratch.write_bytes(content)
    return path
