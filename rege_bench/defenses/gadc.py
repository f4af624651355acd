"""GADC: Liu, Chen, Fu, Lin, Zitnik and Wu, "Graph Adversarial Diffusion Convolution", ICML 2024,
with the cosine transition matrix that its code uses against attacks on structure.

An MLP on F = 1/(1+λ) Σ_k (λ/(1+λ))^k T^k X̄, where T holds the cosines of the edges' ends, with
no degree normalisation. Without features T = I, so the graph vanishes and it scores chance.

Departures. Weights are uniform; the code's shifted normal looks like a slip. K is 6 at every
rate, since a defender does not know the rate.
"""

import numpy as np
import scipy.sparse as sp
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from rege_bench.compute import require_memory, shared, tensor
from rege_bench.defenses.base import Defense, Fit, fit_of
from rege_bench.defenses.cosines import FeatureCosines
from rege_bench.graph import Graph, Labels, symmetric, unit_rows
from rege_bench.models.gcn import Layer
from rege_bench.models.network import Network
from rege_bench.models.operators import Identity, Sparse, dropout
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.training.supervised import label_loss, train_and_select


@shared
def diffused(graph: Graph, weight: float, hops: int) -> Tensor:
    n = graph.num_nodes
    cosines = symmetric(graph.edges, n, FeatureCosines(graph.x)(*graph.edges.T))
    transition = Sparse(sp.csr_array(cosines + sp.eye_array(n, dtype=np.float32)))
    term = total = tensor(unit_rows(graph.x, 1).toarray()) / (1 + weight)
    for _ in range(hops):
        term = weight / (1 + weight) * (transition @ term)
        total = total + term
    return total


class Perceptron(Network):
    def __init__(self, inputs: int, hidden: int, outputs: int, rate: float) -> None:
        super().__init__()
        self.first, self.second = (
            Layer(inputs, hidden, "fan_out"),
            Layer(hidden, outputs, "fan_out"),
        )
        self.rate = rate

    def embed(self, inputs: Tensor) -> Tensor:
        return self.first.forward(Identity(), dropout(inputs, self.rate, self.training)).relu()

    def forward(self, inputs: Tensor, noise: Tensor | None = None) -> Tensor:
        return self.second.forward(
            Identity(), dropout(self.embed(inputs), self.rate, self.training)
        )


class GADC(Defense):
    training: Training = Training(epochs=100, lr=0.02, weight_decay=1e-5, select="loss")
    hidden: PositiveInt = 32
    dropout: Share = 0.5
    diffusion: NonNegativeFloat = 1.0  # λ
    hops: NonNegativeInt = 6  # K

    def check(self, graph: Graph) -> None:
        require_memory(
            16 * graph.num_nodes * graph.x.shape[1], "GADC's dense features", "Try defense=rege_d."
        )

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        f = diffused(graph, self.diffusion, self.hops)
        network = Perceptron(f.shape[1], self.hidden, labels.num_classes, self.dropout)
        loss = label_loss(network, f[tensor(labels.train)], labels.train_labels)
        curves = train_and_select(
            network, loss, f[tensor(labels.validation)], labels, self.training
        )
        return fit_of(network, f, curves)
