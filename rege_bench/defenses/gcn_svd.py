"""GCN-SVD: Entezari, Al-Sayouri, Darvishzadeh and Papalexakis, "All You Need Is Low (Rank)",
WSDM 2020, in DeepRobust's version.

A GCN on the best rank-k approximation A_k of the adjacency matrix, with its negative entries and
its diagonal. A_k is never formed: each layer multiplies by its thin factors.

Departure: a degree of A_k + I that is not positive gives NaN in DeepRobust, and counts as 1 here.
"""

from dataclasses import dataclass, replace

import torch
from pydantic import PositiveInt
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.defenses.base import Defense, Fit, Victim, fit_of
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN, Field
from rege_bench.models.operators import EdgeList, Operator, operator
from rege_bench.training.loop import Training
from rege_bench.training.supervised import label_loss, train_and_select
from rege_bench.uncertainty.spectrum import leading_eigenpairs, spectrum


@dataclass(frozen=True)
class LowRank:
    """Some `rows` of D^(-1/2) (U Vᵀ + I) D^(-1/2)."""

    left: Tensor
    right: Tensor
    diagonal: Tensor
    rows: Tensor | slice

    @staticmethod
    def normalized(u: Tensor, v: Tensor) -> "LowRank":
        degree = 1 + u @ v.sum(0)
        scale = torch.where(degree > 1e-6, degree, 1).rsqrt()[:, None]
        return LowRank(u * scale, v * scale, scale**2, slice(None))

    def only(self, rows: Tensor) -> "LowRank":
        return LowRank(self.left[rows], self.right, self.diagonal[rows], rows)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return torch.addmm(self.diagonal * dense[self.rows], self.left, self.right.T @ dense)


class GCNSVD(Defense):
    model: GCN = GCN()
    training: Training = Training()
    rank: PositiveInt = 15

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        pairs = spectrum(graph, self.rank)
        values = pairs.up_to(self.rank)
        q, x = tensor(pairs.vectors[:, values != 0]), operator(graph.x)
        a = LowRank.normalized(q * tensor(values[values != 0]), q)
        train, validation = (
            Field(x, a, a.only(tensor(rows))) for rows in (labels.train, labels.validation)
        )
        network = self.model.build(graph.x.shape[1], labels.num_classes)
        loss = label_loss(network, train, labels.train_labels)
        curves = train_and_select(network, loss, validation, labels, self.training)

        def forward(propagation: Operator) -> Tensor:
            return network.forward(Field(x, propagation, propagation))

        def predict(other: Graph) -> Tensor:
            values, vectors = (
                tensor(part[..., : self.rank])
                for part in leading_eigenpairs(other.adjacency, self.rank)
            )
            return forward(LowRank.normalized(vectors * values, vectors))

        def relaxed(edges: EdgeList) -> Tensor:
            # To first order, with P = Q Qᵀ, the new A_k is P A + A P − P A P.
            b = edges @ q
            return forward(
                LowRank.normalized(torch.cat([q, b - q @ (q.T @ b)], 1), torch.cat([b, q], 1))
            )

        return replace(fit_of(network, Field(x, a, a), curves), victim=Victim(predict, relaxed))
