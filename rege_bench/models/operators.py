"""Matrices in the forms that graph layers multiply by. Each is used as `operator @ dense`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.models.dense import matmul
from rege_bench.models.products import Entries, as_arrays
from rege_bench.models.sparse import Sparse


class Operator(Protocol):
    def __matmul__(self, dense: Tensor, /) -> Tensor: ...


class Identity:
    def __matmul__(self, dense: Tensor) -> Tensor:
        return dense


@dataclass(frozen=True)
class WeightedEdges(Entries):
    """An n × n matrix given entry by entry. Its `values` may carry a gradient.

    Node `rows[k]` receives from node `columns[k]`. An undirected edge has an entry each way.
    Unlike `Sparse` it needs no sorting, which suits patterns that change at every step.
    """

    rows: Tensor
    columns: Tensor
    values: Tensor
    num_nodes: int

    @staticmethod
    def of(matrix: sp.csr_array) -> "WeightedEdges":
        entries = matrix.tocoo()
        rows, columns = tensor(entries.row), tensor(entries.col)
        return WeightedEdges(rows, columns, tensor(entries.data), matrix.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.num_nodes, self.num_nodes

    def product(self, dense: Tensor) -> Tensor:
        if dense.is_cpu:
            from rege_bench.models.edge_kernels import weighted_sums  # numba is slow to import.

            parts = as_arrays(self.rows, self.columns, self.values, dense)
            return torch.from_numpy(weighted_sums(*parts))
        messages = dense.detach().index_select(0, self.columns) * self.values.detach()[:, None]
        return torch.zeros_like(dense).index_add_(0, self.rows, messages)

    def __add__(self, other: "WeightedEdges") -> "WeightedEdges":
        return WeightedEdges(
            torch.cat([self.rows, other.rows]),
            torch.cat([self.columns, other.columns]),
            torch.cat([self.values, other.values]),
            self.num_nodes,
        )

    @property
    def T(self) -> "WeightedEdges":
        return WeightedEdges(self.columns, self.rows, self.values, self.num_nodes)

    def with_values(self, values: Tensor) -> "WeightedEdges":
        return WeightedEdges(self.rows, self.columns, values, self.num_nodes)

    def with_loops(self, weights: Tensor | None = None) -> "WeightedEdges":
        """A + I, or A plus the diagonal `weights`."""
        nodes = torch.arange(self.num_nodes, device=self.rows.device)
        weights = self.values.new_ones(self.num_nodes) if weights is None else weights
        return self + WeightedEdges(nodes, nodes, weights, self.num_nodes)

    def only(self, keep: Tensor) -> "WeightedEdges":
        return WeightedEdges(self.rows[keep], self.columns[keep], self.values[keep], self.num_nodes)

    def row_sums(self) -> Tensor:
        return self.values.new_zeros(self.num_nodes).index_add(0, self.rows, self.values)

    def matrix(self) -> sp.csr_array:
        """The present values, without their gradient. Repeated entries are summed."""
        entries = array(self.values), (array(self.rows), array(self.columns))
        return sp.csr_array(entries, shape=(self.num_nodes, self.num_nodes))


@dataclass(frozen=True)
class LowRank:
    """left · rightᵀ, which is never formed."""

    left: Tensor
    right: Tensor

    def __matmul__(self, dense: Tensor) -> Tensor:
        return matmul(self.left, matmul(self.right.T, dense))

    def __getitem__(self, rows: Tensor) -> "LowRank":
        return LowRank(self.left[rows], self.right)


@dataclass(frozen=True)
class Sum:
    first: Operator
    second: Operator

    def __matmul__(self, dense: Tensor) -> Tensor:
        return times(self.first, dense) + times(self.second, dense)


def times(matrix: Operator, dense: Tensor) -> Tensor:
    """`matrix @ dense`, where `dense` may have an axis for the seeds before its last one."""
    if dense.dim() == 3:
        if isinstance(matrix, Tensor) and matrix.dim() == 3:
            return torch.bmm(matrix.transpose(0, 1), dense.transpose(0, 1)).transpose(0, 1)
        return times(matrix, dense.flatten(1)).unflatten(1, dense.shape[1:])
    return matmul(matrix, dense) if isinstance(matrix, Tensor) else matrix @ dense


def personalized_pagerank(a: Operator, start: Tensor, restart: float, hops: int) -> Tensor:
    """Some steps of the power iteration Z ← (1 − α) Â Z + α Z⁰ (Gasteiger et al., ICLR 2019)."""
    z = start
    for _ in range(hops):
        z = torch.lerp(a @ z, start, restart)
    return z


def operator(matrix: sp.csr_array) -> Sparse | Tensor:
    """The faster of the sparse and the dense form."""
    full = matrix.nnz > 0.3 * matrix.shape[0] * matrix.shape[1]
    return tensor(matrix.toarray()) if full else Sparse(matrix)


def reach(matrix: sp.csr_array, rows: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
    """Some rows of a matrix, cut down to the columns that they use, and those columns."""
    part = matrix[rows]
    used = np.zeros(matrix.shape[1], dtype=bool)
    used[part.indices] = True
    entries = part.data, (used.cumsum() - 1)[part.indices], part.indptr
    return sp.csr_array(entries, shape=(len(rows), used.sum())), np.flatnonzero(used)
