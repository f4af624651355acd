"""Envelopes and their relative area (RAUC), as in Mujkanovic, Geisler, Günnemann and Bojchevski,
"Are Defenses for Graph Neural Networks Robust?", NeurIPS 2022.

Departures. They take the lowest accuracy over attacks on all of their defenses, at eight budgets
or more. Each of our four budgets has one attack, which is aimed at the defense.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np
import pandas as pd

from rege_bench.papers.extra_tables import entries_for
from rege_bench.papers.published import in_order, layouts
from rege_bench.reporting.catalogue import Catalogue, Found
from rege_bench.reporting.table import Rows, Score, Table

Key = tuple[str, str, str]  # Scenario, graph and method.


def rates() -> np.ndarray:
    return np.array([0, *layouts()["envelope"]["rates"]])


def rauc(budgets: np.ndarray, accuracies: np.ndarray, floor: float) -> float:
    """The mean over all budgets of max(0, accuracy − floor) / (1 − floor), on straight lines."""
    edges = np.linspace(0, budgets[-1], 3001)
    between = np.interp((edges[1:] + edges[:-1]) / 2, budgets, accuracies)
    return float(np.maximum(between - floor, 0).mean() / (1 - floor))


@cache
def published_envelopes() -> pd.DataFrame:
    """Their RAUC and their mean accuracy at each rate, over five splits."""
    return pd.read_csv(Path(__file__).with_name("envelopes.csv"), index_col=[0, 1, 2]).sort_index()


@dataclass
class Envelope:
    """A curve for each split that has every budget, and the results behind them."""

    curves: list[np.ndarray] = field(default_factory=list)
    results: list[Found] = field(default_factory=list)

    def add(self, results: list[Found]) -> None:
        # An attacker need not spend its budget, so more of it never helps the defense.
        self.curves.append(np.minimum.accumulate([r.result.mean("accuracy") for r in results]))
        self.results += results

    def score(self, values: list[float]) -> Score:
        marked = Score.over(self.results, "accuracy")
        return replace(marked, mean=fmean(values), std=pstdev(values), runs=len(values))


def envelopes(catalogue: Catalogue) -> dict[Key, Envelope]:
    protocol = layouts()["envelope"]
    result: dict[Key, Envelope] = defaultdict(Envelope)
    for scenario, attack in protocol["scenarios"].items():
        points = [{"attack": "none"}, *({**attack, "attack.rate": r} for r in protocol["rates"])]
        for graph in protocol["floors"]:
            for seed in protocol["splits"]:
                split = {
                    "dataset": graph,
                    "dataset.splitter": "sklearn",
                    "dataset.split_seed": seed,
                }
                by_method = defaultdict(list)
                for entry in entries_for(catalogue, [split | point for point in points]):
                    if entry.found and entry.found.result.runs:
                        by_method[entry.keys["defense"]].append(entry.found)
                for method, results in by_method.items():
                    if len(results) == len(points):
                        result[scenario, graph, method].add(results)
    return dict(result)


def envelope_tables(catalogue: Catalogue) -> list[Table]:
    protocol, names, measured = layouts()["envelope"], catalogue.names, envelopes(catalogue)
    columns = [
        (scenario, graph) for graph in protocol["floors"] for scenario in protocol["scenarios"]
    ]
    methods = in_order({method for *_, method in measured})
    published = published_envelopes()

    def score(key: Key, measure: str) -> Score:
        if key not in measured:
            return Score(None)
        curves, floor = measured[key].curves, protocol["floors"][key[1]]
        if measure == "rauc":
            return measured[key].score([rauc(rates(), curve, floor) for curve in curves])
        return measured[key].score([np.interp(float(measure), rates(), c) for c in curves])

    def table(name: str, caption: str, measure: str) -> Table:
        rows: Rows = [
            (names.method(method), [score((*column, method), measure) for column in columns])
            for method in methods
        ]
        rows += [
            (
                f"{names.method(method)}, published",
                [f"{published[measure][*column, method]:.3f}"[1:] for column in columns],
            )
            for method in published.index.unique("method")
        ]
        note = (
            "A run is one of Mujkanovic et al.'s splits. The published rows are theirs, over five"
            " splits. The attacker knows every label, the test nodes' included."
        )
        headings = [f"{names.dataset(graph)}, {scenario}" for scenario, graph in columns]
        return Table(name, caption, headings, rows, [note], enough_runs=3)

    tables = [
        table("envelope", "RAUC: the envelope's area above an MLP, from 0 to 15%.", "rauc"),
        table("envelope_10", "Accuracy on the envelope at 10%.", "0.1"),
    ]
    return tables if methods else []
