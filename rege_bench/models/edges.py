"""The graph that an autoencoder trains on: its Â for any edge weights, and its pairs to score."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.graph import Graph
from rege_bench.models.normalization import normalized, normalized_values
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.sparse import Sparse


def pattern(rows: np.ndarray, columns: np.ndarray, num_nodes: int) -> Sparse:
    """Pairs as a pattern whose entries keep their order. `rows` must be sorted."""
    starts = np.r_[0, np.bincount(rows, minlength=num_nodes).cumsum()]
    return Sparse(
        sp.csr_array(
            (np.ones(len(rows), np.float32), columns, starts), shape=(num_nodes, num_nodes)
        )
    )


class TrainingGraph:
    """Each direction of an edge has its own weight. Loops always weigh 1."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph = graph.unweighted()
        self.num_nodes = graph.num_nodes
        matrix = normalized(graph.adjacency)
        matrix.sort_indices()
        self.clean = Sparse(matrix)
        self.positives = self._pairs(graph.edges.T)
        rows, columns = self.clean.rows, self.clean.columns
        self._slots = (rows != columns).nonzero()[:, 0]
        self.targets, self.sources = rows[self._slots], columns[self._slots]
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def propagation(self, weights: Tensor) -> Sparse:
        """Â_ij = w_(j→i) / √(d_i d_j), where d_i is 1 plus the weights that arrive at i."""
        rows, columns = self.clean.rows, self.clean.columns
        values = torch.ones_like(self.clean.values).index_copy(0, self._slots, weights)
        entries = WeightedEdges(rows, columns, values, self.num_nodes)
        return self.clean.with_values(normalized_values(entries))

    def _pairs(self, ends: np.ndarray) -> WeightedEdges:
        rows, columns = torch.as_tensor(np.ascontiguousarray(ends))
        return WeightedEdges(rows, columns, rows.new_empty(0, dtype=torch.float32), self.num_nodes)

    def negatives(self, count: int) -> WeightedEdges:
        """About `count` uniform pairs that are not training edges. A held-out edge may be one."""
        from rege_bench.models.edge_kernels import non_edges  # numba is slow to import.

        rows, columns = (self._rng.integers(self.num_nodes, size=count) for _ in range(2))
        adjacency = self.graph.adjacency
        return self._pairs(non_edges(rows, columns, adjacency.indptr, adjacency.indices))

    def edge_of_entry(self) -> Tensor:
        """For each weight, the number of its edge among `positives`."""
        low, high = (
            torch.minimum(self.targets, self.sources),
            torch.maximum(self.targets, self.sources),
        )
        keys = tensor(self.graph.edges[:, 0] * self.num_nodes + self.graph.edges[:, 1])
        return torch.searchsorted(keys, low * self.num_nodes + high)
