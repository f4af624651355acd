"""A table of scores, with the marks that keep unlike scores apart."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rege_bench.reporting.catalogue import Found, problem_of

FULL_RUNS = 10
MARKS = {
    "†": "its default settings differ from the reference's, or from another run of yours",
    "‡": "its code has changed since it ran",
    "§": "it met another graph, split or flips than the rest of its column, and is not ranked",
    "≈": "this attack did no more harm than as many random flips",
}


@dataclass(frozen=True)
class Score:
    """A cell. `conditions` holds, for each of its problems, the graph that it met."""

    mean: float | None
    std: float = 0.0
    runs: int = 0
    failed: int = 0
    own: bool = False
    marks: str = ""
    published: float | None = None
    set_aside: int = 0
    caveat: str = ""
    conditions: tuple[tuple[object, str], ...] = ()

    @staticmethod
    def of(found: Found | None, metric: str, published: float | None = None) -> "Score":
        return Score.over([found], metric, published)

    @staticmethod
    def over(parts: Sequence[Found | None], metric: str, published: float | None = None) -> "Score":
        """One score for the runs of several results, such as splits. If one is missing, all are."""
        present = [found for found in parts if found]
        results = [found.result for found in present]
        whole = len(present) == len(parts) and all(result.values(metric) for result in results)
        values = [value for result in results for value in result.values(metric)] * whole
        flags = {
            "†": any(found.edited for found in present),
            "‡": any(found.outdated for found in present),
            "¶": any(found.suspect for found in present),
            "≈": bool(present) and all(found.harmless for found in present),
        }
        return Score(
            statistics.fmean(values) if values else None,
            statistics.pstdev(values) if values else 0.0,
            len(values),
            sum(len(result.failed) for result in results),
            any(found.own for found in present),
            "".join(mark for mark, flagged in flags.items() if flagged),
            published,
            sum(len(result.set_aside) for result in results),
            present[0].caveat if present else "",
            tuple((problem_of(result), result.graph) for result in results if whole),
        )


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
    """`percent` is Huang et al.'s format. A table of plain text says in `source` where its figures
    come from, and may have more exact ones for its CSV file in `frame`."""

    name: str
    caption: str
    columns: list[str]
    rows: Rows
    notes: list[str] = field(default_factory=list)
    percent: bool = False
    corner: str = "Method"
    source: str = ""
    frame: pd.DataFrame | None = None
    enough_runs: int = FULL_RUNS

    def scores(self) -> Iterator[Score]:
        return (cell for _, cells in self.rows for cell in cells if isinstance(cell, Score))

    def _origins(self) -> set[bool]:
        return {score.own for score in self.scores() if score.runs or score.failed}

    def _usual_runs(self) -> int:
        """The number of runs that needs no remark: the one that all cells share, or else enough."""
        counts = {score.runs for score in self.scores() if score.runs}
        return counts.pop() if len(counts) == 1 else self.enough_runs

    def _number(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.percent else re.sub(r"^(-?)0\.", r"\1.", f"{value:.3f}")

    def _column(self, cells: Sequence[Score | str]) -> list[Shown]:
        scores = [cell for cell in cells if isinstance(cell, Score) and cell.mean is not None]
        # Ties go to the graph of the reference, whose cells are counted first.
        met = Counter(pair for s in sorted(scores, key=lambda s: s.own) for pair in s.conditions)
        usual = dict(reversed([pair for pair, _ in met.most_common()]))
        apart = [s for s in scores if any(usual[key] != graph for key, graph in s.conditions)]
        best = sorted({round(s.mean or 0, 3) for s in scores if s not in apart}, reverse=True)
        mixed, usual_runs = len(self._origins()) > 1, self._usual_runs()

        def show(cell: Score | str) -> Shown:
            if isinstance(cell, str):
                return Shown(cell)
            published = "" if cell.published is None else self._number(cell.published)
            if cell.mean is None:
                return Shown("failed" if cell.failed else "not run", published=published)
            lacking = {"failed": cell.failed, "set aside": cell.set_aside}
            counts = [f"{count} {why}" for why, count in lacking.items() if count]
            if counts or cell.runs < usual_runs:
                counts.insert(0, str(cell.runs))
            remark = "*" * (mixed and cell.own) + cell.marks + "§" * (cell in apart)
            remark += f"({', '.join(counts)})" if counts else ""
            ranked = len(self.rows) > 1 and cell not in apart
            rank = best.index(round(cell.mean, 3)) + 1 if ranked else 0
            spread = f" ± {self._number(cell.std)}" if cell.runs > 1 else ""
            return Shown(self._number(cell.mean) + spread, remark, rank, published)

        return list(map(show, cells))

    def shown(self) -> list[tuple[str, list[Shown]]]:
        columns = [self._column(c) for c in zip(*(cells for _, cells in self.rows), strict=True)]
        return [
            (label + " ¶" * any(getattr(cell, "caveat", "") for cell in cells), list(row))
            for (label, cells), row in zip(self.rows, zip(*columns, strict=True), strict=True)
        ]

    def legend(self) -> list[str]:
        """A sentence for each kind of mark in the table."""
        remarks = "".join(cell.remark for _, cells in self.shown() for cell in cells)
        parts = [f"{mark}: {meaning}." for mark, meaning in MARKS.items() if mark in remarks]
        if any(0 < score.runs < self._usual_runs() for score in self.scores()):
            parts.insert(0, f"(n): only n runs, and not {self.enough_runs}.")
        if "set aside" in remarks:
            parts.append("Seeds that met other flips, or ran on another device, are set aside.")
        caveats = dict.fromkeys(score.caveat for score in self.scores() if score.caveat)
        return parts + [f"¶: {caveat}" for caveat in caveats]

    def full_caption(self) -> str:
        origins = [("the reference runs", "your runs")[own] for own in self._origins()]
        if len(origins) > 1:
            origins = ["your runs (*) and the reference runs"]
        parts = [
            self.caption,
            self.source or f"Measured in {(origins or ['the reference runs'])[0]}.",
        ]
        if any(self.scores()):
            runs = self._usual_runs()
            over = "" if runs == FULL_RUNS else f" over {runs} runs"
            over += " or more" * (bool(over) and any(s.runs > runs for s in self.scores()))
            spread = "One run a cell" if runs == 1 else f"Mean ± deviation{over}"
            parts.append(f"{spread}; best bold, second underlined.")
        return " ".join(parts + self.legend() + self.notes)
