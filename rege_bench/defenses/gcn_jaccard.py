"""GCN-Jaccard: Wu, Wang, Tyshetskiy, Docherty, Lu and Zhu, "Adversarial Examples for Graph Data:
Deep Insights into Attack and Defense", IJCAI 2019, in DeepRobust's version.

A GCN on the edges whose ends have features at least `threshold` alike. The measure is the Jaccard
similarity for binary features, and the cosine for any others.
"""

from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.defenses.base import Architecture
from rege_bench.defenses.cosines import FeatureCosines, edge_cosines
from rege_bench.graph import Graph, canonical
from rege_bench.models.gcn import GCN, GCNInputs
from rege_bench.models.network import Network
from rege_bench.models.operators import WeightedEdges
from rege_bench.settings import Share


@shared
def _words(graph: Graph) -> tuple[FeatureCosines, np.ndarray]:
    present: sp.csr_array = canonical(graph.x != 0)
    return FeatureCosines(present), np.diff(present.indptr).astype(float)


def edge_jaccards(graph: Graph, edges: WeightedEdges) -> Tensor:
    """Of the features that either end of an edge has, the share that both have."""
    cosines, counts = _words(graph)
    i, j = array(edges.rows), array(edges.columns)
    both = np.rint(cosines(i, j) * np.sqrt(counts[i] * counts[j]))
    return tensor(both / np.maximum(counts[i] + counts[j] - both, 1))


class GCNJaccard(Architecture):
    needs_features: ClassVar[bool] = True

    model: GCN = GCN()
    threshold: Share = 0.01

    def kept(self, graph: Graph, edges: WeightedEdges) -> WeightedEdges:
        similarity = edge_jaccards if (graph.x.data == 1).all() else edge_cosines
        return edges.only(similarity(graph, edges) >= self.threshold)

    @property
    def side_by_side(self) -> bool:
        return self.model.side_by_side

    def build(self, num_features: int, num_classes: int) -> Network:
        return self.model.build(num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GCNInputs:
        kept = self.kept(graph, WeightedEdges.of(graph.adjacency))
        return self.model.inputs(graph.with_adjacency(kept.matrix()), rows)

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        return self.model.relaxed_inputs(graph, self.kept(graph, edges))
