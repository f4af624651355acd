"""GADC: Liu, Chen, Fu, Lin, Zitnik and Wu, "Graph Adversarial Diffusion Convolution", ICML 2024,
with the cosine transition matrix that its code uses against attacks on structure.

An MLP on F = 1/(1+λ) Σ_k (λ/(1+λ))^k T^k X̄, where T holds the cosines of the edges' ends, with
no degree normalisation. Without features T = I, so the graph vanishes and it scores chance.

Departures. Weights are uniform; the code's shifted normal looks like a slip. K is 6 at every
rate, since a defender does not know the rate.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from rege_bench.compute import require_memory, shared, tensor
from rege_bench.defenses.base import Architecture
from rege_bench.defenses.cosines import edge_cosines
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.gcn import Layer
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.models.operators import Identity, Operator, WeightedEdges, operator
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share
from rege_bench.training.loop import Training


@dataclass(frozen=True)
class Diffusion:
    """F as an operator. F W = 1/(1+λ) Σ_k (λ/(1+λ))^k T^k (X̄ W) needs only narrow products."""

    transition: Operator
    x: Operator
    weight: float
    hops: int

    def spread(self, values: Tensor) -> Tensor:
        term = total = values / (1 + self.weight)
        for _ in range(self.hops):
            term = self.weight / (1 + self.weight) * (self.transition @ term)
            total = total + term
        return total

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.spread(self.x @ dense)


def transition(graph: Graph, edges: WeightedEdges) -> WeightedEdges:
    return edges.with_values(edges.values * edge_cosines(graph, edges)).with_loops()


@shared
def diffused(graph: Graph, weight: float, hops: int) -> Tensor:
    """F itself, which training needs for its dropout."""
    t = Sparse(transition(graph, WeightedEdges.of(graph.unweighted().adjacency)).matrix())
    x = tensor(unit_rows(graph.x, 1).toarray())
    return Diffusion(t, x, weight, hops).spread(x)


class Perceptron(Network):
    def __init__(self, inputs: int, hidden: int, outputs: int, rate: float) -> None:
        super().__init__()
        self.first = Layer(inputs, hidden, "fan_out")
        self.second = Layer(hidden, outputs, "fan_out")
        self.rate = rate

    def embed(self, inputs: Tensor) -> Tensor:
        return self.first.forward(Identity(), dropout(inputs, self.rate, self.training)).relu()

    def forward(self, inputs: Tensor, noise: Tensor | None = None) -> Tensor:
        return self.second.forward(
            Identity(), dropout(self.embed(inputs), self.rate, self.training)
        )


class GADC(Architecture):
    uses_weights: ClassVar[bool] = False

    training: Training = Training(epochs=100, lr=0.02, weight_decay=1e-5, select="loss")
    hidden: PositiveInt = 32
    dropout: Share = 0.5
    diffusion: NonNegativeFloat = 1.0  # λ
    hops: NonNegativeInt = 6  # K

    @property
    def blind_without_features(self) -> bool:
        return True

    def check(self, graph: Graph) -> None:
        require_memory(
            16 * graph.num_nodes * graph.x.shape[1], "GADC's dense features", "Try defense=rege_d."
        )

    def build(self, num_features: int, num_classes: int) -> Network:
        return Perceptron(num_features, self.hidden, num_classes, self.dropout)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> Tensor:
        f = diffused(graph, self.diffusion, self.hops)
        return f if rows is None else f[tensor(rows)]

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> Diffusion:
        x = operator(unit_rows(graph.x, 1))
        return Diffusion(transition(graph, edges), x, self.diffusion, self.hops)
