"""The papers' own scores and rows, and whether a result followed the protocol behind one."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rege_bench.reporting.catalogue import Cell, cell_of, departures
from rege_bench.runs.records import Result

PAPERS = {"rege": "REGE", "gae_at": "Huang et al.", "prognn": "Pro-GNN"}
GRAPHS = ("cora", "citeseer", "cora_ml", "polblogs")
ATTACKS = ("minmax", "meta", "grad")
RATES = (0.01, 0.03, 0.07, 0.1)
BASELINES = (
    "gcn",
    "adv_train",
    "rgcn",
    "gcn_svd",
    "gnnguard",
    "prognn",
    "gadc",
    "graph_reshape",
    "ricci_gnn",
)
ADVERSARIAL = ("gae/adv_l2", "gae/adv_linf", "vgae/adv_l2", "vgae/adv_linf")
SWEPT_METRICS = {"link_prediction": "auc", "clustering": "nmi"}
METHODS = (*BASELINES, "rege_d", "rege_m", "rege_plus")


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
