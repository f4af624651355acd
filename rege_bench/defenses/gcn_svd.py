"""GCN-SVD: Entezari, Al-Sayouri, Darvishzadeh and Papalexakis, "All You Need Is Low (Rank)",
WSDM 2020, in DeepRobust's version.

A GCN on the best rank-k approximation A_k of the adjacency matrix, with its negative entries and
its diagonal. A_k is never formed: each layer multiplies by its thin factors.

Departure: a degree of A_k + I that is not positive gives NaN in DeepRobust, and counts as 1 here.
"""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.defenses.base import Architecture
from rege_bench.graph import Graph
from rege_bench.models.gcn import GCN, GCNInputs, feature_operator
from rege_bench.models.network import Network
from rege_bench.models.normalization import Normalized
from rege_bench.models.operators import LowRank, WeightedEdges
from rege_bench.uncertainty.spectrum import spectrum


class GCNSVD(Architecture):
    model: GCN = GCN()
    rank: PositiveInt = 15

    @property
    def side_by_side(self) -> bool:
        return self.model.side_by_side

    def build(self, num_features: int, num_classes: int) -> Network:
        return self.model.build(num_features, num_classes)

    def _eigenpairs(self, graph: Graph) -> tuple[Tensor, Tensor]:
        pairs = spectrum(graph, self.rank)
        values = pairs.up_to(self.rank)
        return tensor(values[values != 0]), tensor(pairs.vectors[:, values != 0])

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GCNInputs:
        values, q = self._eigenpairs(graph)
        a = Normalized.of(LowRank(q * values, q), graph.num_nodes)
        return GCNInputs(feature_operator(graph), a, a if rows is None else a.only(tensor(rows)))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        """To first order, with P = Q Qᵀ of the graph, the edges' A_k is P A + A P − P A P."""
        _, q = self._eigenpairs(graph)
        b = edges @ q
        low_rank = LowRank(torch.cat([q, b - q @ (q.T @ b)], 1), torch.cat([b, q], 1))
        a = Normalized.of(low_rank, graph.num_nodes)
        return GCNInputs(feature_operator(graph), a, a)
