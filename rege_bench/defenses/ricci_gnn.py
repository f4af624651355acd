"""Ricci-GNN: Ye et al., "Ricci-GNN: Defending Against Structural Attacks Through a Geometric
Approach" (2021). Its authors published no code, so this reconstructs REGE's version.

An Ollivier-Ricci flow stretches the edges between communities. Graphs are then drawn in which
nearby nodes are joined, with probability falling in the flow's distance, and one GCN is trained
on each in turn. No source gives σ, so the configuration chooses it on validation.

Departures. The stage is selected on validation, where REGE's code reads the test labels. Each
component flows on its own, where GraphRicciCurvature keeps only the largest.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveFloat, PositiveInt
from scipy.sparse.csgraph import connected_components

from rege_bench.compute import progress, shared
from rege_bench.defenses.base import Defense
from rege_bench.defenses.transport import Transport, shortest_paths
from rege_bench.graph import Graph, Labels, symmetric, upper_pairs
from rege_bench.models.gcn import GCN
from rege_bench.models.network import Model
from rege_bench.storage import Arrays, stored
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained, train_on_views


def distances_under(graph: Graph, lengths: np.ndarray) -> np.ndarray:
    return shortest_paths(symmetric(graph.edges, graph.num_nodes, lengths))


def ricci_flow(graph: Graph, updates: int) -> np.ndarray:
    """The length of each edge after w ← w (1 − κ), where κ = 1 − W/w, with a mean of 1."""
    component = connected_components(graph.adjacency, directed=False)[1][graph.edges[:, 0]]
    size = np.bincount(component)[component]
    transport, lengths = Transport(graph.adjacency, graph.edges), np.ones(graph.num_edges)
    for _ in progress(range(updates if graph.num_edges else 0), "Ricci flow"):
        moved = transport.costs(distances_under(graph, lengths))
        curvature = np.where((lengths < 1e-7) | (size == 1), 0, 1 - moved / lengths.clip(min=1e-7))
        lengths = lengths * (1 - curvature)
        lengths *= size / np.bincount(component, lengths)[component]
        if np.ptp(curvature) < 1e-4:
            break
    return lengths


@shared
@stored
def nearby_pairs(graph: Graph, updates: int, hops: int) -> Arrays:
    """The pairs within `hops` of each other, and their distances after the flow."""
    pairs = upper_pairs(
        sp.linalg.matrix_power(graph.adjacency + sp.eye_array(graph.num_nodes), hops)
    )
    distances = distances_under(graph, ricci_flow(graph, updates))
    return {"pairs": pairs.astype(np.int32), "distances": distances[*pairs.T].astype(np.float32)}


class RicciGNN(Defense):
    bytes_per_pair: ClassVar[int] = 24

    model: Model = GCN(relu=False)
    training: Training = Training(epochs=100, lr=1e-3, weight_decay=0, select="accuracy")
    sigma: PositiveFloat = 0.4
    hops: PositiveInt = 2
    updates: PositiveInt = 50
    graphs: PositiveInt = 20

    def samples(self, graph: Graph, seed: int) -> Iterator[sp.csr_array]:
        nearby = nearby_pairs(graph.structure().unweighted(), self.updates, self.hops)
        p = np.exp(-(nearby["distances"] ** 2) / (2 * self.sigma**2))
        rng = np.random.default_rng(seed)
        for _ in range(self.graphs):
            joined = rng.random(len(p)) < 1 - (1 - p) ** 2  # Either direction suffices.
            yield symmetric(nearby["pairs"][joined], graph.num_nodes)

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        views = (
            self.model.inputs(graph.with_adjacency(drawn), labels.train)
            for drawn in self.samples(graph, seed)
        )
        finished = train_on_views(
            self.model, self.training, graph, labels, None, views, patience=self.graphs
        )
        return replace(next(finished)[1], stage_predictions=[])
