"""The papers' own figures, and whether a result followed the protocol behind one."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rege_bench.reporting.records import Result

PAPERS = {"rege": "REGE", "gae_at": "Huang et al.", "prognn": "Pro-GNN"}


class Cell(NamedTuple):
    """A method on a problem, with default settings. Autoencoders have no attack or rate."""

    task: str
    dataset: str
    attack: str
    rate: float | None
    method: str


@dataclass(frozen=True)
class Figure:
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
def figures(file: str = "published.csv") -> list[Figure]:
    with Path(__file__).with_name(file).open(encoding="utf-8") as table:
        return [
            Figure(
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


def cell_of(result: Result) -> Cell:
    config = result.record["config"]
    attack = config.get("attack", {})
    method = result.option("defense") or "/".join(
        filter(None, map(result.option, ("model", "training")))
    )
    return Cell(
        config["task"]["name"],
        config["dataset"]["name"],
        attack.get("name", ""),
        attack.get("rate"),
        method,
    )


def departures(result: Result) -> dict[str, object]:
    """The settings that differ from the papers' protocol, in which GraD attacks whole graphs."""
    changed = dict(result.record["changed"])
    changed.pop("attack.source", None)
    dataset = result.record["config"]["dataset"]
    if result.option("attack") == "grad" and "graph" in dataset:
        changed.pop("dataset.lcc", None)
        if dataset["lcc"]:
            changed["dataset.lcc"] = True
    return changed


def published_figure(result: Result, metric: str) -> Figure | None:
    if departures(result):
        return None
    wanted, known = (cell_of(result), metric), [*figures(), *figures("prognn.csv")]
    return next((figure for figure in known if (figure.cell, figure.metric) == wanted), None)
