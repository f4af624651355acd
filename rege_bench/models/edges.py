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

HASH_BITS = 22


def pattern(rows: np.ndarray, columns: np.ndarray, num_nodes: int) -> Sparse:
    """Pairs as a pattern whose entries keep their order. `rows` must be sorted."""
    starts = np.r_[0, np.bincount(rows, minlength=num_nodes).cumsum()]
    return Sparse(
        sp.csr_array(
            (np.ones(len(rows), np.float32), columns, starts), shape=(num_nodes, num_nodes)
        )
    )


class EdgeSet:
    """Answers "is this pair an edge or a loop?" quickly: a hash table rules most pairs out."""

    def __init__(self, graph: Graph) -> None:
        self._num_nodes = n = graph.num_nodes
        rows, columns = (graph.adjacency + sp.eye_array(n)).nonzero()
        self._keys = np.sort(rows.astype(np.int64) * n + columns)
        self._maybe = np.zeros(2**HASH_BITS, dtype=bool)
        self._maybe[self._keys & (2**HASH_BITS - 1)] = True

    def lacks(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        keys = rows * self._num_nodes + columns
        suspects = np.flatnonzero(self._maybe[keys & (2**HASH_BITS - 1)])
        absent = np.ones(len(keys), dtype=bool)
        absent[suspects] = self._keys[np.searchsorted(self._keys, keys[suspects])] != keys[suspects]
        return absent


class TrainingGraph:
    """Each direction of an edge has its own weight. Loops always weigh 1."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph = graph.unweighted()
        self.num_nodes = n = graph.num_nodes
        matrix = normalized(graph.adjacency)
        matrix.sort_indices()
        self.clean = Sparse(matrix)
        self.positives = pattern(graph.edges[:, 0], graph.edges[:, 1], n)
        rows, columns = self.clean.rows, self.clean.columns
        self._slots = (rows != columns).nonzero()[:, 0]
        self.targets, self.sources = rows[self._slots], columns[self._slots]
        self._edge_set = EdgeSet(graph)
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def propagation(self, weights: Tensor) -> Sparse:
        """Â_ij = w_(j→i) / √(d_i d_j), where d_i is 1 plus the weights that arrive at i."""
        rows, columns = self.clean.rows, self.clean.columns
        values = torch.ones_like(self.clean.values).index_copy(0, self._slots, weights)
        entries = WeightedEdges(rows, columns, values, self.num_nodes)
        return self.clean.with_values(normalized_values(entries))

    def negatives(self, count: int) -> Sparse:
        """About `count` uniform pairs that are not training edges. A held-out edge may be one."""
        n = self.num_nodes
        rows = np.repeat(np.arange(n), np.bincount(self._rng.integers(n, size=count), minlength=n))
        columns = self._rng.integers(n, size=count)
        absent = self._edge_set.lacks(rows, columns)
        return pattern(rows[absent], columns[absent], n)

    def edge_of_entry(self) -> Tensor:
        """For each weight, the number of its edge among `positives`."""
        low, high = (
            torch.minimum(self.targets, self.sources),
            torch.maximum(self.targets, self.sources),
        )
        keys = tensor(self.graph.edges[:, 0] * self.num_nodes + self.graph.edges[:, 1])
        return torch.searchsorted(keys, low * self.num_nodes + high)
