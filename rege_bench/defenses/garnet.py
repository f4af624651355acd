"""GARNET: Deng, Li, Feng and Zhang, "GARNET: Reduced-Rank Topology Learning for Robust and Scalable
Graph Neural Networks", LoG 2022, as its code runs it by default.

1. N is A normalised without loops. Its rank-r SVD gives L = U √S and R = V √S.
2. With `use_features`, append N² X / 2 to both.
3. Join each node to its k nearest in L.
4. Weigh each such pair i > j by L_i · R_j, and keep it if that is above γ. A's edges are discarded.
5. Train a three-layer GCN on the result.

With `heterophilous`, N is A itself, the columns of L and R are standardised, kept pairs weigh 1,
and the network is a GPR-GNN.

Departures. The search for neighbours is exact. The authors use the features on some graphs only
when they are clean, so here validation decides.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import array, require_memory, shared, tensor
from rege_bench.defenses.base import Architecture
from rege_bench.defenses.gpr_gnn import GPRGNN
from rege_bench.defenses.nearest import best_matches, require_searchable
from rege_bench.graph import Graph, symmetric, upper_pairs
from rege_bench.models.decoupled import WholeGraph, features_of, propagation, selected
from rege_bench.models.edges import pattern
from rege_bench.models.gcn import Layer
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.models.normalization import normalized
from rege_bench.models.operators import Sum, WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Settings, Share
from rege_bench.training.loop import Training
from rege_bench.uncertainty.spectrum import leading_eigenpairs

TRACE = 1e-3  # An attack gives every pair that it considers a tiny weight.


class Purification(Settings):
    rank: PositiveInt = 50  # r
    neighbours: PositiveInt = 30  # k
    threshold: NonNegativeFloat = 3e-4  # γ
    use_features: bool = True
    heterophilous: bool = False


def _base(structure: Graph, normalize: bool) -> sp.csr_array:
    return normalized(structure.adjacency, loops=0) if normalize else structure.adjacency


@shared
def _factors(structure: Graph, rank: int, normalize: bool) -> tuple[np.ndarray, np.ndarray]:
    """N is symmetric, so V is U, but for the sign of each negative eigenvalue's column."""
    values, vectors = leading_eigenpairs(_base(structure, normalize), rank)
    left = vectors[:, :rank] * np.sqrt(abs(values[:rank]))
    return left, left * np.sign(values[:rank])


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean(0)) / values.std(0, correction=0).clamp(min=1e-9)


@shared
def purified(graph: Graph, settings: Purification) -> sp.csr_array:
    """Steps 1 to 4."""
    n, structure, normalize = graph.num_nodes, graph.structure(), not settings.heterophilous
    left, right = map(tensor, _factors(structure, settings.rank, normalize))
    if settings.use_features and graph.features is not None:
        base = Sparse(_base(structure, normalize))
        smoothed = base @ (base @ tensor(graph.x.toarray())) / 2
        left, right = torch.cat([left, smoothed], 1), torch.cat([right, smoothed], 1)
    if settings.heterophilous:
        left, right = _standardised(left), _standardised(right)
    # The nearest y to x has the highest x · y − ‖y‖² / 2. The first match is x itself.
    nearest = array(best_matches(left, left, -left.square().sum(1) / 2, settings.neighbours + 1))
    nodes = np.repeat(np.arange(n), nearest.shape[1])
    joined = sp.csr_array((np.ones(len(nodes)), (nodes, nearest.ravel())), shape=(n, n))
    pairs = upper_pairs(joined + joined.T)
    weights = array(pattern(pairs[:, 0], pairs[:, 1], n).sampled(right, left))
    kept = weights > settings.threshold
    return symmetric(pairs[kept], n, 1.0 if settings.heterophilous else weights[kept])


class ThreeLayerGCN(Network):
    def __init__(self, num_features: int, hidden: int, num_classes: int, rate: float) -> None:
        super().__init__()
        self.first = Layer(num_features, hidden, "glorot")
        self.second = Layer(hidden, hidden, "glorot")
        self.third = Layer(hidden, num_classes, "glorot")
        self.rate = rate

    def _hidden(self, inputs: WholeGraph) -> Tensor:
        hidden = dropout(self.first.forward(inputs.a, inputs.x).relu(), self.rate, self.training)
        return self.second.forward(inputs.a, hidden).relu()

    def embed(self, inputs: WholeGraph) -> Tensor:
        return self._hidden(inputs)[inputs.rows]

    def forward(self, inputs: WholeGraph, noise: Tensor | None = None) -> Tensor:
        hidden = dropout(self._hidden(inputs), self.rate, self.training)
        return self.third.forward(inputs.a, hidden)[inputs.rows]


class GARNET(Purification, Architecture):
    training: Training = Training(epochs=50, weight_decay=0, select="accuracy")
    hidden: PositiveInt = 64
    dropout: Share = 0.5

    def check(self, graph: Graph) -> None:
        require_searchable(graph, "GARNET")
        width = graph.x.shape[1] if self.use_features and graph.features is not None else 0
        require_memory(
            24 * graph.num_nodes * width,
            "GARNET's dense features",
            "Use defense.use_features=false.",
        )

    def build(self, num_features: int, num_classes: int) -> Network:
        if not self.heterophilous:
            return ThreeLayerGCN(num_features, self.hidden, num_classes, self.dropout)
        rate = self.dropout
        gpr = GPRGNN(
            hidden=self.hidden, dropout=rate, logit_dropout=rate, teleport=0.9, mlp_decay=0
        )
        return gpr.build(num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> WholeGraph:
        a = Sparse(normalized(purified(graph, self)))
        return WholeGraph(features_of(graph, False), a, selected(rows))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> WholeGraph:
        """The purified graph of these edges, with the gradient of a network on the edges.

        An edge acts by changing who is nearest, which has no gradient. Of the stand-ins that were
        tried, this one led to the strongest attacks.
        """
        whole = self.inputs(graph.with_adjacency(edges.only(edges.values > TRACE).matrix()))
        a = propagation(edges)
        return replace(whole, a=Sum(whole.a, a.with_values(a.values - a.values.detach())))
