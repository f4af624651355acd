"""A table of scores, and its forms in LaTeX, Markdown, HTML and CSV."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rege_bench.data.csv_text import write_csv
from rege_bench.reporting.catalogue import Found

FULL_RUNS = 10


@dataclass(frozen=True)
class Score:
    mean: float | None
    std: float = 0.0
    runs: int = 0
    failed: int = 0
    own: bool = False
    edited: bool = False
    published: float | None = None

    @staticmethod
    def of(found: Found | None, metric: str, published: float | None = None) -> "Score":
        if found is None:
            return Score(None, published=published)
        result = found.result
        runs = len(result.values(metric))
        mean, std = (result.mean(metric), result.std(metric)) if runs else (None, 0.0)
        return Score(mean, std, runs, len(result.failed), found.own, found.edited, published)


@dataclass(frozen=True)
class Shown:
    """A cell as text. `rank` is 1 for the best of its column and 2 for the second."""

    text: str
    remark: str = ""
    rank: int = 0
    published: str = ""


Rows = list[tuple[str, list[Any]]]  # A label, and a `Score` or plain text for each column.


@dataclass
class Table:
    """A row holds a `Score` or plain text for each column. `percent` is Huang et al.'s format."""

    name: str
    caption: str
    columns: list[str]
    rows: Rows
    notes: list[str] = field(default_factory=list)
    percent: bool = False
    corner: str = "Method"
    pooled_own: bool = False  # For a table of plain text: whether the user's runs went into it.

    def scores(self) -> Iterator[Score]:
        return (cell for _, cells in self.rows for cell in cells if isinstance(cell, Score))

    def source(self) -> str:
        own = [score.own for score in self.scores() if score.runs or score.failed]
        if self.pooled_own:
            return "Measured in your runs where there are some, and else in the reference runs."
        if all(own) and own:
            return "Measured in your runs."
        return (
            "Measured in your runs (*) and the reference runs."
            if any(own)
            else "Measured in the reference runs."
        )

    def _number(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.percent else re.sub(r"^(-?)0\.", r"\1.", f"{value:.3f}")

    def shown(self) -> list[tuple[str, list[Shown]]]:
        mixed = "*" in self.source()
        leaders = [
            sorted(
                {
                    round(cell.mean, 3)
                    for cell in column
                    if isinstance(cell, Score) and cell.mean is not None
                },
                reverse=True,
            )
            for column in zip(*(cells for _, cells in self.rows), strict=True)
        ]

        def show(cell: Score | str, best: list[float]) -> Shown:
            if isinstance(cell, str):
                return Shown(cell)
            published = "" if cell.published is None else self._number(cell.published)
            if cell.mean is None:
                return Shown("failed" if cell.failed else "not run", published=published)
            counts = [str(cell.runs)] * (cell.runs < FULL_RUNS or cell.failed > 0) + [
                f"{cell.failed} failed"
            ] * (cell.failed > 0)
            remark = (
                "*" * (mixed and cell.own)
                + "†" * cell.edited
                + (f"({', '.join(counts)})" if counts else "")
            )
            rank = best.index(round(cell.mean, 3)) + 1 if len(self.rows) > 1 else 0
            spread = f" ± {self._number(cell.std)}" if cell.runs > 1 else ""
            return Shown(self._number(cell.mean) + spread, remark, rank, published)

        return [(label, list(map(show, cells, leaders))) for label, cells in self.rows]

    def full_caption(self) -> str:
        parts = [self.caption, self.source()]
        if any(self.scores()):
            parts.append("Mean ± deviation; best bold, second underlined.")
        if any(0 < score.runs < FULL_RUNS for score in self.scores()):
            parts.append(f"(n): only n runs, and not {FULL_RUNS}.")
        if any(score.edited for score in self.scores()):
            parts.append("†: its default settings differ from the reference's.")
        return " ".join(parts + self.notes)

    def _grid(self, escape: Callable[[str], str], forms: dict[str | int, str]) -> list[list[str]]:
        def cell(shown: Shown) -> str:
            text = forms.get(shown.rank, "{}").format(escape(shown.text))
            extras = (("remark", shown.remark), ("published", shown.published))
            return text + "".join(
                forms[kind].format(escape(extra))
                for kind, extra in extras
                if extra and kind in forms
            )

        return [
            list(map(escape, [self.corner, *self.columns])),
            *([escape(label), *map(cell, cells)] for label, cells in self.shown()),
        ]

    def latex(self) -> str:
        header, *rows = self._grid(
            latex_text,
            {1: r"\textbf{{{}}}", 2: r"\underline{{{}}}", "remark": r"\textsuperscript{{{}}}"},
        )
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table*}[ht]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{latex_text(self.full_caption())}}}",
            rf"\label{{tab:{self.name}}}",
            rf"\begin{{tabular}}{{l{'c' * len(self.columns)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def markdown_grid(self) -> str:
        header, *rows = self._grid(
            markdown_text, {1: "**{}**", 2: "<ins>{}</ins>", "remark": " {}"}
        )
        return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])

    def markdown(self) -> str:
        return f"{self.markdown_grid()}\n{markdown_text(self.full_caption())}\n"

    def csv(self) -> str:
        if not any(self.scores()):
            return write_csv(
                pd.DataFrame(
                    [[label, *cells] for label, cells in self.rows],
                    columns=[self.corner, *self.columns],
                )
            )
        rows = [
            (
                label,
                column,
                cell.mean,
                cell.std if cell.runs else None,
                cell.runs,
                cell.failed,
                ("own" if cell.own else "reference") if cell.runs else "",
            )
            for label, cells in self.rows
            for column, cell in zip(self.columns, cells, strict=True)
            if isinstance(cell, Score)
        ]
        return write_csv(
            pd.DataFrame(
                rows, columns=["method", "column", "mean", "std", "runs", "failed", "source"]
            )
        )


_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # Any of these could continue the \\ before it.
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "±": r"$\pm$", "†": r"\dag{}", "∞": r"$\infty$", "\n": " ",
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
