"""The graph, edge flips, and the labels that attacks and defenses may see."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from rege_bench.fingerprints import digest


def canonical(matrix: Any) -> sp.csr_array:
    """A float32 CSR copy with sorted entries, no repeats and no stored zeros."""
    result = sp.csr_array(matrix, dtype=np.float32, copy=True)
    result.sum_duplicates()
    result.eliminate_zeros()
    return result


def symmetric(pairs: np.ndarray, num_nodes: int, weights: Any = 1.0) -> sp.csr_array:
    """The matrix with `weights` at (i, j) and (j, i), for k × 2 distinct unordered pairs."""
    i, j = pairs.T
    values = np.broadcast_to(np.asarray(weights, dtype=np.float32), len(pairs))
    apart = i != j
    entries = np.r_[values, values[apart]], (np.r_[i, j[apart]], np.r_[j, i[apart]])
    return sp.csr_array(entries, shape=(num_nodes, num_nodes))


def upper_pairs(matrix: sp.csr_array) -> np.ndarray:
    """The non-zero pairs i < j of a matrix, k × 2, in row order."""
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    upper = (rows < matrix.indices) & (matrix.data != 0)
    return np.stack([rows[upper], matrix.indices[upper]], axis=1)


def entries_at(matrix: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[pairs[:, 0], pairs[:, 1]]) if len(pairs) else np.zeros(0, np.float32)


def all_but(nodes: np.ndarray, num_nodes: int) -> np.ndarray:
    return np.setdiff1d(np.arange(num_nodes), nodes)


def unit_rows(matrix: sp.csr_array, order: int) -> sp.csr_array:
    """Rows scaled to an L1 or L2 norm of 1. Zero rows stay zero."""
    norms = abs(matrix).power(order).sum(axis=1) ** (1 / order)
    return canonical(sp.diags_array(1 / np.where(norms > 0, norms, 1)) @ matrix)


class _ComparedByContent:
    @cached_property
    def fingerprint(self) -> str:
        parts = [getattr(self, name) for name in self.__dataclass_fields__]  # type: ignore[attr-defined]
        # An absent `directed` is left out, so that stored records keep their graphs' names.
        parts = parts[:2] + [part for part in parts[2:] if part is not None]
        return digest([_sparse_parts(part) if sp.issparse(part) else part for part in parts])

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.fingerprint == self.fingerprint


def _sparse_parts(matrix: sp.csr_array) -> list[Any]:
    positions = [matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)]
    return [list(map(int, matrix.shape)), *positions, matrix.data]


@dataclass(frozen=True, eq=False)
class Graph(_ComparedByContent):
    """A symmetric n × n `adjacency` without loops, and n × f `features`.

    Where some edges run one way, `directed` has the weight of i → j at (i, j). `adjacency` is then
    the same graph with direction ignored, and most methods read only that.
    """

    adjacency: sp.csr_array
    features: sp.csr_array | None = None
    directed: sp.csr_array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "adjacency", canonical(self.adjacency))
        if self.features is not None:
            object.__setattr__(self, "features", canonical(self.features))
        if self.directed is not None:
            object.__setattr__(self, "directed", canonical(self.directed))

    @property
    def num_nodes(self) -> int:
        return int(self.adjacency.shape[0])

    @property
    def num_edges(self) -> int:
        return int(self.adjacency.nnz // 2)

    @property
    def degree(self) -> np.ndarray:
        """The number of neighbours of each node."""
        return np.diff(self.adjacency.indptr)

    @cached_property
    def edges(self) -> np.ndarray:
        """Each edge once, as m × 2 pairs i < j."""
        return upper_pairs(self.adjacency)

    @cached_property
    def x(self) -> sp.csr_array:
        """What a network reads: the features or, without any, each node's one-hot id."""
        return canonical(sp.eye_array(self.num_nodes)) if self.features is None else self.features

    def with_adjacency(self, adjacency: Any, directed: Any = None) -> "Graph":
        """The same nodes with other edges. The features are shared, and not copied."""
        graph = Graph(adjacency, None, directed)
        object.__setattr__(graph, "features", self.features)
        return graph

    def structure(self) -> "Graph":
        """The edges without the features."""
        return Graph(self.adjacency)

    def without_edges(self) -> "Graph":
        return self.with_adjacency(sp.csr_array(self.adjacency.shape))

    def unweighted(self) -> "Graph":
        plain = (self.adjacency.data == 1).all()
        directed = None if self.directed is None else self.directed != 0
        return self if plain else self.with_adjacency(self.adjacency != 0, directed)

    def flip(self, pairs: np.ndarray) -> "Graph":
        """The graph with those of the pairs removed that are edges, and the others added."""
        weights = entries_at(self.adjacency, pairs)
        change = symmetric(pairs, self.num_nodes, np.where(weights > 0, -weights, 1))
        if self.directed is None:
            return self.with_adjacency(self.adjacency + change)
        # A removed edge goes in both directions, and an added one runs both ways.
        directed = self.directed - self.directed * (change < 0) + (change > 0)
        return self.with_adjacency(self.adjacency + change, directed)


@dataclass(frozen=True, eq=False)
class Split(_ComparedByContent):
    """The nodes of the three parts."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class TrainingLabels(_ComparedByContent):
    """What an attack may know: the training labels, and which nodes serve for validation."""

    num_classes: int
    train: np.ndarray
    train_labels: np.ndarray
    validation: np.ndarray

    def known(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes whose true labels an attack has, and those labels."""
        return self.train, self.train_labels

    def victims(self, num_nodes: int) -> np.ndarray:
        """The nodes that an attack wants misclassified."""
        return all_but(self.train, num_nodes)


@dataclass(frozen=True, eq=False)
class Labels(TrainingLabels):
    """What a defense may know: the validation labels as well."""

    validation_labels: np.ndarray

    def for_attacker(self) -> TrainingLabels:
        return TrainingLabels(self.num_classes, self.train, self.train_labels, self.validation)
