"""Writing the tables, the figures and the report, from the records and nothing else."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rege_bench.errors import require
from rege_bench.papers.claims import summary_tables
from rege_bench.papers.envelope import envelope_tables
from rege_bench.papers.extra_tables import extra_tables
from rege_bench.papers.tables import comparison_csv, paper_tables
from rege_bench.reporting.catalogue import Catalogue
from rege_bench.reporting.custom_tables import custom_tables
from rege_bench.reporting.formats import files_of, write_if_changed
from rege_bench.reporting.table import Table
from rege_bench.runs.records import read_reference, read_runs

Written = Iterator[tuple[Path, str]]


def _write(path: Path, content: str | bytes) -> Path:
    return write_if_changed(path, content.encode() if isinstance(content, str) else content)


def sections(catalogue: Catalogue) -> dict[str, list[Table]]:
    return {
        "Your runs": custom_tables(catalogue),
        "Summary": summary_tables(catalogue),
        "The papers' tables": paper_tables(catalogue),
        "Beyond the papers": extra_tables(catalogue) + envelope_tables(catalogue),
    }


def write_outputs(kind: str, results_dir: Path) -> Written:
    """Write `tables`, `figures` or `report`, and yield the paths worth naming, with a note."""
    catalogue = Catalogue(read_runs(results_dir), read_reference())
    if kind == "tables":
        yield from _tables(catalogue, results_dir / "tables")
        return

    import matplotlib

    from rege_bench.own_graph.pictures import png
    from rege_bench.papers.figures import FIGURES
    from rege_bench.papers.verdicts import verdicts
    from rege_bench.reporting.report import page

    settled = catalogue.settled()
    with matplotlib.rc_context({"text.parse_math": False}):  # A $ in a label is no formula.
        drawn = {name: png(fig) for name, (_, draw) in FIGURES.items() if (fig := draw(settled))}
    if kind == "figures":
        for name in FIGURES:
            path = results_dir / "figures" / f"{name}.png"
            yield (
                (_write(path, drawn[name]), "")
                if name in drawn
                else (path, "not drawn, for lack of records")
            )
        return
    parts = sections(catalogue)
    (top,) = (table for part in parts.values() for table in part if table.name == "leaderboard_top")
    content = page(
        {title: [table for table in part if table is not top] for title, part in parts.items()},
        {FIGURES[name][0]: picture for name, picture in drawn.items()},
        verdicts(settled, top),
        top,
    )
    yield _write(results_dir / "report.html", content), ""
    yield from _tables(catalogue, results_dir / "tables")
    yield _pdf(results_dir / "tables")


def _tables(catalogue: Catalogue, folder: Path) -> Written:
    tables = [table for section in sections(catalogue).values() for table in section]
    for table in tables:
        for name, content in files_of(table).items():
            _write(folder / name, content)
        if own := sum(score.own for score in table.scores()):
            yield (
                folder / f"{table.name}.tex",
                (
                    f"{own} from your runs, {sum(s.runs > 0 and not s.own for s in table.scores())}"
                    " from the reference"
                ),
            )
    _write(folder / "comparison.csv", comparison_csv(catalogue))
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{booktabs}",
        r"\usepackage[a4paper,landscape,margin=1cm]{geometry}",
        r"\pagestyle{empty}",
    ]
    inputs = [
        rf"\input{{{table.name}}}" + r"\clearpage" * (k % 2) for k, table in enumerate(tables)
    ]
    _write(
        folder / "all_tables.tex",
        "\n".join([*preamble, r"\begin{document}", *inputs, r"\end{document}", ""]),
    )
    yield (
        folder,
        f"{len(tables)} tables as .tex, .md and .csv; all_tables.tex is a document of them all",
    )


def _pdf(folder: Path) -> tuple[Path, str]:
    path = folder / "all_tables.pdf"
    if shutil.which("pdflatex") is None:
        return path, "not made, since pdflatex is not installed"
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            "pdflatex",
            "-interaction=nonstopmode",
            "-halt-on-error",
            "-no-shell-escape",
            f"-output-directory={scratch}",
            "all_tables.tex",
        ]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        require(
            run.returncode == 0,
            f"pdflatex failed on {folder / 'all_tables.tex'}:\n{run.stdout[-600:]}",
        )
        return _write(path, Path(scratch, path.name).read_bytes()), ""
