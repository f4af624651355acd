"""The gradient of a loss in every pair of nodes, from thin factors and with no n × n array.

Let G = ∂Loss/∂Â, with the entries of Â taken as independent, and d = 1 + the row sums of A.
Moving A_ij and A_ji together changes the loss by

    g_ij = (G_ij + G_ji) / √(d_i d_j) − c_i − c_j,    c_i = Σ_k (G_ik Â_ik + G_ki Â_ki) / (2 d_i).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.models.gcn import GCNNetwork
from rege_bench.models.normalization import Normalized, normalized
from rege_bench.models.operators import Operator
from rege_bench.models.sparse import Sparse

TILE = 640  # Rows and columns of scores that stay in a CPU's cache.
GATHERED = 1024  # Pairs whose factors stay there.


class Propagation:
    """Â in both forms, with d."""

    def __init__(self, adjacency: sp.csr_array) -> None:
        self.matrix = normalized(adjacency)
        self.operator = Sparse(self.matrix)
        self.degree = tensor(1 / self.matrix.diagonal())


@dataclass
class Tile:
    """g for the pairs (top + r, left + c). Pairs that are not i < j stand at −∞."""

    top: int
    left: int
    values: Tensor

    def locate(self, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """The positions in `values` of those pairs i < j that lie in this tile."""
        r, c = pairs[:, 0] - self.top, pairs[:, 1] - self.left
        inside = (r >= 0) & (r < self.values.shape[0]) & (c >= 0) & (c < self.values.shape[1])
        return r[inside], c[inside]


def by_tile(pairs: np.ndarray) -> dict[tuple[int, int], Tensor]:
    """Pairs i < j, under the top left corner of their tile."""
    corners = pairs // TILE * TILE
    keys = corners[:, 0] << 32 | corners[:, 1]
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {tuple(corners[group[0]]): tensor(pairs[group]) for group in groups if len(group)}


class PairGradient:
    """g for G = left · rightᵀ, plus S · Rᵀ if a `sparse` term (S, R) is given."""

    def __init__(
        self,
        propagation: Propagation,
        left: Tensor,
        right: Tensor,
        sparse: tuple[sp.csr_array, Tensor] | None = None,
    ) -> None:
        a, self.scale = propagation.operator, propagation.degree.rsqrt()[:, None]
        self.left, self.right = left, right
        through_degree = (left * (a @ right) + right * (a @ left)).sum(1)
        self._sparse: list[tuple[Sparse, Tensor]] = []
        if sparse is not None:
            s, r = sparse
            for factor, other in ((s, a @ r), (propagation.matrix @ s, r)):
                entries = Sparse(factor)
                products = entries.values * other[entries.rows, entries.columns]
                through_degree.index_add_(0, entries.rows, products)
            s, r = sp.diags_array(propagation.matrix.diagonal() ** 0.5) @ s, r * self.scale
            for start in range(0, len(r), TILE):
                self._sparse.append(
                    (Sparse(s[start : start + TILE]), r[start : start + TILE].T.contiguous())
                )
        self.c = (through_degree / (2 * propagation.degree))[:, None]
        ones = torch.ones_like(self.c)
        self._u = torch.cat([left * self.scale, right * self.scale, -self.c, ones], dim=1)
        self._v = torch.cat([right * self.scale, left * self.scale, ones, -self.c], dim=1)

    def at(self, pairs: Tensor) -> Tensor:
        """g for k × 2 pairs."""
        if self._sparse:
            raise NotImplementedError("With a sparse term, read the pairs from the tiles.")
        return torch.cat(
            [
                self._u.index_select(0, part[:, 0]).mul_(self._v.index_select(0, part[:, 1])).sum(1)
                for part in pairs.split(GATHERED)
            ]
        )

    def tiles(self) -> Iterator[Tile]:
        n = len(self._u)
        for i, top in enumerate(range(0, n, TILE)):
            for j, left in enumerate(range(top, n, TILE), start=i):
                u, v = self._u[top : top + TILE], self._v[left : left + TILE]
                if self._sparse:
                    (s_i, r_i), (s_j, r_j) = self._sparse[i], self._sparse[j]
                    values = (s_i @ r_j).add_((s_j @ r_i).T).addmm_(u, v.T)
                else:
                    values = u @ v.T
                if i == j:
                    values.masked_fill_(
                        torch.ones_like(values, dtype=torch.bool).tril_(), -torch.inf
                    )
                yield Tile(top, left, values)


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

    def factors(
        self, a: Sparse | Normalized, loss: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """G = Δ2 (H W2)ᵀ + Δ1 (X W1)ᵀ as (left, right). A sparse Â must be symmetric."""
        hidden, messages, logits = self.layers(a)
        (delta_2,) = torch.autograd.grad(loss(logits.requires_grad_()), logits)
        back = a @ delta_2 if isinstance(a, Sparse) else a.T @ delta_2
        delta_1 = back @ self._network.second.weight.detach().T
        if self._network.shape.relu:
            delta_1 *= hidden > 0
        return torch.cat([delta_2, delta_1], dim=1), torch.cat([messages, self._projected], dim=1)

    def gradient(self, adjacency: sp.csr_array, loss: Callable[[Tensor], Tensor]) -> PairGradient:
        propagation = Propagation(adjacency)
        return PairGradient(propagation, *self.factors(propagation.operator, loss))
