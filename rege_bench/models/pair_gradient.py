"""The gradient of a loss in every pair of nodes, from thin factors and with no n × n array.

Let G = ∂Loss/∂Â, with the entries of Â taken as independent, and d = 1 + the row sums of A.
Moving A_ij and A_ji together changes the loss by

    g_ij = (G_ij + G_ji) / √(d_i d_j) − c_i − c_j,    c_i = Σ_k (G_ik Â_ik + G_ki Â_ki) / (2 d_i).
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.models.dense import matmul
from rege_bench.models.gcn import GCNNetwork
from rege_bench.models.normalization import Normalized, normalized, normalized_values
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.models.products import Entries
from rege_bench.models.sparse import Sparse

BAND_ENTRIES = 250_000  # This many scores stay in a CPU's cache.
FEWEST_BAND_ROWS = 64


class Propagation:
    """Â as a sparse `matrix` and as an `operator`, with d."""

    def __init__(self, adjacency: sp.csr_array) -> None:
        self.matrix = normalized(adjacency)
        self.operator = Sparse(self.matrix)
        self.degree = tensor(1 / self.matrix.diagonal())


class PairGradient:
    """g for G = left · rightᵀ, plus S · Rᵀ if a `sparse` term (S, R) is given, with S ≥ 0.

    `a` is Â, which must be symmetric. S and R are scaled in place.
    Write g_ij = h_ij + h_ji, with h_ij = G_ij / √(d_i d_j) −
    c_i.
    """

    def __init__(
        self,
        a: Entries,
        degree: Tensor,
        left: Tensor,
        right: Tensor,
        sparse: tuple[sp.csr_array, Tensor] | None = None,
    ) -> None:
        self.num_nodes = len(degree)
        self._s: sp.csr_array | None = None if sparse is None else sparse[0]
        self._r: Tensor | None = None if sparse is None else sparse[1]
        on_entries = a.values * (a.sampled(left, right) + self._sparse_term(a.rows, a.columns))
        through_degree = torch.zeros_like(degree).index_add_(0, a.rows, on_entries)
        self.c = (through_degree.index_add_(0, a.columns, on_entries) / (2 * degree))[:, None]

        scale = degree.rsqrt()[:, None]
        self.left, self.right = left * scale, right * scale
        ones = torch.ones_like(self.c)
        self._u = torch.cat([self.left, self.right, -self.c, ones], dim=1)
        self._v = torch.cat([self.right, self.left, ones, -self.c], dim=1)
        if self._s is not None and self._r is not None:
            self._r.mul_(scale)
            self._s.data *= np.repeat(array(scale[:, 0]), np.diff(self._s.indptr))

    def _sparse_term(self, i: Tensor, j: Tensor) -> Tensor | float:
        """S_i · R_j for each pair."""
        if self._s is None or self._r is None:
            return 0.0
        picked = Sparse(self._s[array(i)])
        places = j[picked.rows] * self._r.shape[1] + picked.columns
        products = picked.values * self._r.view(-1).index_select(0, places)
        return products.new_zeros(len(i)).index_add_(0, picked.rows, products)

    @cached_property
    def _s_operator(self) -> Sparse:
        return Sparse(self._s)

    def at(self, pairs: Tensor) -> Tensor:
        """g for k × 2 pairs."""
        i, j = pairs.T.contiguous()
        thin = WeightedEdges(i, j, self.c[:0], self.num_nodes).sampled(self._u, self._v)
        return thin + self._sparse_term(i, j) + self._sparse_term(j, i)

    def rows(self, nodes: np.ndarray, first_column: int = 0) -> Tensor:
        """g between each of `nodes` and every node from `first_column` on."""
        chosen = tensor(nodes)
        values = matmul(self._u[chosen], self._v[first_column:].T)
        if self._s is not None and self._r is not None:
            values += matmul(tensor(self._s[nodes].toarray()), self._r[first_column:].T)
            values += (self._s_operator @ self._r[chosen].T)[first_column:].T
        return values

    def bands(self) -> Iterator[tuple[int, Tensor]]:
        """g for all pairs i < j, and some others. A band's entry (0, 0) is the pair (top, top)."""
        top = 0
        while top < self.num_nodes:
            height = max(FEWEST_BAND_ROWS, BAND_ENTRIES // (self.num_nodes - top))
            yield top, self.rows(np.arange(top, min(top + height, self.num_nodes)), top)
            top += height

    def row_bounds(self) -> Tensor:
        """For each node i, a number that no h_ij exceeds. So g_ij ≤ bound_i + bound_j."""
        low, high = self.right.aminmax(dim=0)
        bounds = torch.maximum(self.left * low, self.left * high).sum(1, keepdim=True) - self.c
        if self._r is not None:
            bounds += self._s_operator @ self._r.amax(0)[:, None]
        return bounds[:, 0]


class FrozenGCN:
    """A GCN with fixed weights and no dropout, on graphs that change. X W1 is computed once."""

    def __init__(self, network: GCNNetwork, x: Operator) -> None:
        self._network = network
        with torch.no_grad():
            self._projected = x @ network.first.weight

    @torch.no_grad()
    def layers(self, a: Operator) -> tuple[Tensor, Tensor, Tensor]:
        """H, H W2 and the logits."""
        hidden = self._network.first.spread(a, self._projected)
        hidden = hidden.relu() if self._network.shape.relu else hidden
        messages = hidden @ self._network.second.weight
        return hidden, messages, self._network.second.spread(a, messages)

    def logits(self, edges: WeightedEdges) -> Tensor:
        return self.layers(Normalized.of(edges, edges.num_nodes))[2]

    def factors(
        self, a: Entries | Normalized, loss: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """G = Δ2 (H W2)ᵀ + Δ1 (X W1)ᵀ as (left, right). A sparse Â must be symmetric."""
        hidden, messages, logits = self.layers(a)
        (delta_2,) = torch.autograd.grad(loss(logits.requires_grad_()), logits)
        back = a @ delta_2 if isinstance(a, Entries) else a.T @ delta_2
        delta_1 = back @ self._network.second.weight.detach().T
        if self._network.shape.relu:
            delta_1 *= hidden > 0
        return torch.cat([delta_2, delta_1], dim=1), torch.cat([messages, self._projected], dim=1)

    def gradient(self, edges: WeightedEdges, loss: Callable[[Tensor], Tensor]) -> PairGradient:
        looped = edges.with_loops()
        a = looped.with_values(normalized_values(looped))
        return PairGradient(a, looped.row_sums(), *self.factors(a, loss))
