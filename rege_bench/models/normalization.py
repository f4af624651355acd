"""The symmetric normalisation D^(-1/2) M D^(-1/2), where D holds the row sums of M.

For M = A + I this is Â of Kipf and Welling (ICLR 2017).
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.models.operators import LowRank, Operator, WeightedEdges, times

Values = TypeVar("Values", Tensor, np.ndarray)


def inverse_root(degree: Values) -> Values:
    """The diagonal of D^(-1/2). A degree that is not positive counts as 1."""
    library: Any = torch if isinstance(degree, Tensor) else np
    return library.where(degree > 1e-6, degree, 1) ** -0.5


def normalized_values(edges: WeightedEdges) -> Tensor:
    """The entries of D^(-1/2) M D^(-1/2), with gradients through the degrees too."""
    scale = inverse_root(edges.row_sums())
    return edges.values * scale.index_select(0, edges.rows) * scale.index_select(0, edges.columns)


@lru_cache(maxsize=2)
def _loops(num_nodes: int, weight: float) -> sp.csr_array:
    return weight * sp.eye_array(num_nodes, format="csr")


def normalized(adjacency: sp.csr_array, loops: float = 1.0) -> sp.csr_array:
    """Â as a sparse matrix, for a graph that needs no gradient. Each loop weighs `loops`."""
    looped = sp.csr_array(adjacency + _loops(adjacency.shape[0], loops))
    scale = inverse_root(looped.sum(axis=1))
    looped.data *= np.repeat(scale, np.diff(looped.indptr)) * scale[looped.indices]
    return looped


@dataclass(frozen=True)
class Normalized:
    """Â, or some `rows` of it, for an A in any form. It scales before and after multiplying."""

    adjacency: Operator
    scale: Tensor  # n × 1
    rows: Tensor | slice

    @staticmethod
    def of(adjacency: Operator, num_nodes: int) -> "Normalized":
        degree = 1 + adjacency @ torch.ones(num_nodes, 1)
        return Normalized(adjacency, inverse_root(degree), slice(None))

    def only(self, rows: Tensor) -> "Normalized":
        assert isinstance(self.adjacency, Tensor | LowRank)
        return Normalized(self.adjacency[rows], self.scale, rows)

    @property
    def T(self) -> "Normalized":
        assert isinstance(self.adjacency, Tensor)
        return Normalized(self.adjacency.T, self.scale, self.rows)

    def __matmul__(self, dense: Tensor) -> Tensor:
        scaled = self.scale * dense
        return self.scale[self.rows] * (times(self.adjacency, scaled) + scaled[self.rows])
