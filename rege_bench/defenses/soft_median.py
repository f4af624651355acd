"""Soft Median GDC: Geisler et al., "Robustness of Graph Neural Networks at Scale", NeurIPS 2021,
with the settings of Mujkanovic et al. (NeurIPS 2022).

A GCN in which a node's neighbours are the k largest entries of its row of personalised PageRank, P.
Each layer finds their weighted median m_i, column by column, and averages the h_j with weights in
proportion to P_ij exp(−‖m_i − h_j‖ / (T √c)), where c is the width (Eq. 7).

Departure: the validation loss is taken without dropout, as for every method here.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import array, require_memory, tensor
from rege_bench.defenses.base import Architecture
from rege_bench.defenses.diffusion import largest_pageranks, relaxed_pageranks
from rege_bench.errors import require
from rege_bench.graph import Graph
from rege_bench.models.decoupled import propagation
from rege_bench.models.gcn import GCN, GCNInputs, feature_operator, receptive_field
from rege_bench.models.network import Network
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share
from rege_bench.training.loop import Training

MOST_NODES = 50_000  # The diffusion's time grows with nodes times edges.


def by_row(p: Sparse, entries: Tensor) -> Tensor:
    return entries.view(p.shape[0], -1)


def weighted_medians(p: Sparse, h: Tensor) -> Tensor:
    """Which node gives a median has no gradient, but its value does."""
    from rege_bench.defenses.medians import median_nodes  # numba is slow to import.

    order = np.argsort(array(h.T.contiguous()))
    starts = np.r_[0, np.bincount(array(p.columns), minlength=len(h)).cumsum()]
    halves = array(by_row(p, p.values).sum(1) / 2)
    transposed = p.T
    found = median_nodes(order, starts, array(transposed.columns), array(transposed.values), halves)
    return h.gather(0, tensor(found.T))


class _Distances(torch.autograd.Function):
    """‖m_i − h_j‖ for the entries of P, without the n × k × c differences."""

    @staticmethod
    def forward(ctx: Any, p: Sparse, centres: Tensor, h: Tensor) -> Tensor:
        from rege_bench.defenses.medians import distances

        result = tensor(distances(array(centres), array(h), array(by_row(p, p.columns))))
        ctx.p = p
        ctx.save_for_backward(centres, h, result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        centres, h, distances = ctx.saved_tensors
        # A node that outweighs all its neighbours is its own median, where the norm has a kink.
        pulls = gradient / distances.where(distances > 1e-6, torch.inf)
        matrix = ctx.p.with_values(pulls.ravel())
        received = h.new_zeros(len(h)).index_add(0, matrix.columns, matrix.values)
        return (
            None,
            pulls.sum(1, keepdim=True) * centres - matrix @ h,
            received[:, None] * h - matrix.T @ centres,
        )


@dataclass(frozen=True)
class SoftMedians:
    """The aggregation, in the place of a GCN's Â. Every row of `p` has k entries, of any sum."""

    p: Sparse
    temperature: float

    def __matmul__(self, h: Tensor) -> Tensor:
        p, softness = self.p, self.temperature * math.sqrt(h.shape[1])
        centres = weighted_medians(p, h)
        distances = _Distances.apply(p, centres, h)
        scores = by_row(p, p.values).clamp(min=1e-30).log() - distances / softness
        return p.with_values(scores.softmax(1).ravel()) @ h


class SoftMedianGDC(Architecture):
    training: Training = Training(epochs=3000, weight_decay=1e-3, select="loss", patience=50)
    hidden: PositiveInt = 64
    dropout: Share = 0.5
    teleport: float = Field(0.15, ge=0.01, lt=1)  # α
    neighbours: PositiveInt = 64  # k
    temperature: PositiveFloat = 0.5  # T

    def check(self, graph: Graph) -> None:
        require(
            graph.num_nodes <= MOST_NODES,
            f"Soft Median diffuses from every node, and takes at most {MOST_NODES:,} nodes. "
            f"This graph has {graph.num_nodes:,}. Try defense=rung.",
        )

    def build(self, num_features: int, num_classes: int) -> Network:
        gcn = GCN(hidden=self.hidden, dropout=self.dropout, init="glorot")
        return gcn.build(num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GCNInputs:
        p = largest_pageranks(graph.structure(), self.teleport, self.neighbours)
        field = receptive_field(p, graph.x, rows)
        return replace(field, first=self._over(field.first), second=self._over(field.second))

    def _over(self, p: Operator) -> SoftMedians:
        assert isinstance(p, Sparse)
        return SoftMedians(p, self.temperature)

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        n = graph.num_nodes
        require_memory(
            20 * n**2, f"Soft Median's gradient on {n:,} nodes", "Use attack.threat=transfer."
        )
        p = relaxed_pageranks(propagation(edges), self.teleport, self.neighbours)
        medians = SoftMedians(p, self.temperature)
        return GCNInputs(feature_operator(graph), medians, medians)
