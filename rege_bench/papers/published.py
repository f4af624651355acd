"""The papers' own scores and rows, and whether a result followed the protocol behind one."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rege_bench.reporting.catalogue import Cell, cell_of, departures
from rege_bench.runs.records import Result

PAPERS = {"rege": "REGE", "gae_at": "Huang et al.", "prognn": "Pro-GNN"}
SWEPT_METRICS = {"link_prediction": "auc", "clustering": "nmi"}
ABLATIONS = (4, 10)  # REGE's tables that leave out the curriculum.


@dataclass(frozen=True)
class PublishedScore:
    paper: str
    table: int
    cell: Cell
    metric: str
    mean: float
    std: float | None

    def __str__(self) -> str:
        spread = "" if self.std is None else f" ± {self.std:.3f}"
        graph = ", on its own attacked graph" if self.paper == "rege" else ""
        return f"{self.mean:.3f}{spread} ({PAPERS[self.paper]}, Table {self.table}{graph})"


@cache
def published_scores(file: str = "published.csv") -> list[PublishedScore]:
    with Path(__file__).with_name(file).open(encoding="utf-8") as table:
        return [
            PublishedScore(
                row["paper"],
                int(row["table"]),
                Cell(
                    row["task"],
                    row["dataset"],
                    row["attack"],
                    float(row["rate"]) if row["rate"] else None,
                    row["method"],
                ),
                row["metric"],
                float(row["mean"]),
                float(row["std"]) if row["std"] else None,
            )
            for row in csv.DictReader(table)
        ]


def protocol(cell: Cell) -> dict[str, Any]:
    """How a paper's cell departs from our defaults: REGE runs GraD on whole graphs."""
    return {"dataset.lcc": False} if cell.attack == "grad" else {}


def published_score(result: Result, metric: str) -> PublishedScore | None:
    cell = cell_of(result)
    if departures(result) != protocol(cell):
        return None
    known = [*published_scores(), *published_scores("prognn.csv")]
    return next((score for score in known if (score.cell, score.metric) == (cell, metric)), None)


@dataclass(frozen=True)
class Grid:
    """The values of each axis of some published tables, in the order in which they appear."""

    datasets: list[str]
    attacks: list[str]
    rates: list[float]
    methods: list[str]


@cache
def grid(paper: str) -> Grid:
    """A paper's main tables, without its ablations."""
    cells = [
        score.cell
        for score in published_scores()
        if score.paper == paper and not (paper == "rege" and score.table in ABLATIONS)
    ]
    _, datasets, attacks, rates, methods = (
        list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True)
    )
    return Grid(datasets, attacks, sorted(filter(None, rates)), methods)


def ablated_methods() -> set[str]:
    """The variants of REGE that appear only in its ablations."""
    return {s.cell.method for s in published_scores() if s.paper == "rege"} - {
        *grid("rege").methods
    }


def adversarial_methods() -> list[str]:
    return [method for method in grid("gae_at").methods if not method.endswith("/standard")]


def in_order(methods: Iterable[str]) -> list[str]:
    """REGE's rows in the paper's order, and then the others by name."""
    known = grid("rege").methods
    return sorted(
        methods, key=lambda name: (known.index(name) if name in known else len(known), name)
    )


@cache
def layouts() -> dict[str, Any]:
    """What `extra_tables.yaml` says."""
    return dict(yaml.safe_load(Path(__file__).with_name("extra_tables.yaml").read_bytes()))
