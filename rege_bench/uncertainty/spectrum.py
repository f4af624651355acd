"""Eigenpairs of the adjacency matrix, and its reconstructions of growing rank."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from scipy.sparse.linalg import eigsh
from torch import Tensor

from rege_bench.compute import array, require_memory, shared, tensor
from rege_bench.errors import require
from rege_bench.graph import Graph, entries_at
from rege_bench.models.operators import Sparse, whole_vectors
from rege_bench.settings import Settings
from rege_bench.storage import Arrays, stored

MAX_NODES, MAX_EDGES = 500_000, 10_000_000
NEAR_PAIRS_A_NODE = 100
SMALL_GRAPH = 1000  # REGE's constants are made for a few thousand nodes; below this they adapt.


@dataclass(frozen=True)
class Spectrum:
    """Eigenpairs by falling magnitude: `values` (k) and `vectors` (n × k). `total` is ‖A‖²."""

    values: np.ndarray
    vectors: np.ndarray
    total: float

    def up_to(self, rank: int) -> np.ndarray:
        """The eigenvalues of the rank-`rank` reconstruction, and 0 for the others.

        Where the rank cuts through equal magnitudes, each gets its share. No basis of that
        eigenspace is then preferred, so the result does not depend on the order of the nodes.
        """
        size = abs(self.values)
        rank = min(rank, len(size))
        tied = abs(size - size[rank - 1]) <= 1e-9 * size[0]
        share = (np.arange(len(size)) < rank).astype(float)
        share[tied] = share[tied].mean()
        result: np.ndarray = share * self.values
        return result

    def energy(self, rank: int) -> float:
        """Eq. 2.1: the share of Σλ² in the leading `rank` components."""
        return float((self.values[:rank] ** 2).sum() / self.total) if self.total else 1.0


def leading_eigenpairs(matrix: sp.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At least `count` eigenpairs of a symmetric matrix, by falling magnitude."""
    n = matrix.shape[0]
    if count > n / 5 or n <= 200:
        require_memory(32 * n**2, f"Decomposing {n:,} nodes", "Ask for fewer components.")
        values, vectors = np.linalg.eigh(matrix.astype(float).toarray())
    elif matrix.nnz == 0:
        values, vectors = np.zeros(count), np.eye(n, count)
    else:
        require_memory(40 * n * count, f"{count} eigenpairs of {n:,} nodes", "Ask for fewer.")
        start = np.random.default_rng(0).standard_normal(n)
        values, vectors = eigsh(matrix.astype(float), count, v0=start, tol=1e-6)
    order = np.argsort(-abs(values), kind="stable")
    return values[order], vectors[:, order].astype(np.float32)


@stored
def _eigenpairs(structure: Graph, count: int) -> Arrays:
    values, vectors = leading_eigenpairs(structure.adjacency, count)
    return {"values": values, "vectors": vectors}


@shared
def spectrum(graph: Graph, count: int) -> Spectrum:
    """The leading `count` eigenpairs of a graph or more, computed once and cached."""
    total = float((graph.adjacency.data.astype(float) ** 2).sum())
    return Spectrum(**_eigenpairs(graph.structure(), min(count, graph.num_nodes)), total=total)


def require_size(graph: Graph) -> None:
    require(
        graph.num_nodes <= MAX_NODES and graph.num_edges <= MAX_EDGES,
        f"Spectral views take at most {MAX_NODES:,} nodes and {MAX_EDGES:,} edges, and this graph "
        f"has {graph.num_nodes:,} and {graph.num_edges:,}. defense=gcn has no such limit.",
    )


class Scale(Settings):
    """How a graph of more than `exact_up_to` nodes is approximated, so that nothing is n × n.

    It gets `components` eigenpairs. Its reconstructions are evaluated where their large entries
    lie: on pairs within two hops, and among the `anchors` nodes with most spectral mass.
    """

    exact_up_to: PositiveInt = 5000
    components: PositiveInt = 300
    anchors: PositiveInt = 4000

    def is_exact(self, graph: Graph) -> bool:
        return graph.num_nodes <= self.exact_up_to


def _near_pairs(graph: Graph, budget: int) -> sp.csr_array:
    """The diagonal, the edges, and up to `budget` pairs that share a neighbour, rarest first."""
    order = np.argsort(graph.degree, kind="stable")
    middles = graph.adjacency[order[(graph.degree[order].astype(float) ** 2).cumsum() <= budget]]
    return sp.csr_array(graph.adjacency + sp.eye_array(graph.num_nodes) + middles.T @ middles)


class Reconstruction:
    """Q diag(w) Qᵀ + t A on the candidate pairs: a `block` among the anchors, and `outside`."""

    def __init__(self, graph: Graph, scale: Scale) -> None:
        n = graph.num_nodes
        require_size(graph)
        self.exact = scale.is_exact(graph)
        self.max_rank = n if self.exact else min(n, scale.components)
        self.spectrum = spectrum(graph, self.max_rank)
        self.vectors = tensor(self.spectrum.vectors[:, : None if self.exact else self.max_rank])
        self.anchors = np.arange(n)
        if not self.exact:
            mass = self.spectrum.vectors[:, : self.max_rank] ** 2 @ abs(
                self.spectrum.values[: self.max_rank]
            )
            self.anchors = np.sort(np.argsort(-mass, kind="stable")[: scale.anchors])
        self._anchor_vectors = self.vectors if self.exact else self.vectors[tensor(self.anchors)]
        rows, columns = _near_pairs(graph, 0 if self.exact else NEAR_PAIRS_A_NODE * n).nonzero()
        apart = ~(np.isin(rows, self.anchors) & np.isin(columns, self.anchors))
        pattern = np.ones(apart.sum()), (rows[apart], columns[apart])
        self.outside_pairs = Sparse(sp.csr_array(pattern, shape=(n, n)))
        self.block = torch.zeros(len(self.anchors), len(self.anchors))
        self.outside = torch.zeros_like(self.outside_pairs.values)
        self.weights, self.fill = np.zeros(self.vectors.shape[1]), 0.0
        self.adjacency = graph.adjacency

    def move_to(self, weights: np.ndarray, fill: float = 0.0) -> None:
        """Change w and t. Only the components that differ are multiplied out."""
        if fill != self.fill:
            pairs = array(torch.stack([self.outside_pairs.rows, self.outside_pairs.columns], dim=1))
            among_anchors = self.adjacency[self.anchors][:, self.anchors].toarray()
            self.block.add_(tensor(among_anchors), alpha=fill - self.fill)
            self.outside.add_(tensor(entries_at(self.adjacency, pairs)), alpha=fill - self.fill)
        weights = weights[: len(self.weights)]
        changed = np.flatnonzero(weights != self.weights)
        if len(changed):
            span = slice(changed[0], changed[-1] + 1)
            step = tensor((weights - self.weights)[span])
            thin = self._anchor_vectors[:, span]
            self.block.addmm_(thin * step, thin.T)
            if len(self.outside):
                thin = self.vectors[:, span].contiguous()
                self.outside += self.outside_pairs.sampled(
                    whole_vectors(thin * step), whole_vectors(thin)
                )
        self.weights, self.fill = weights, fill

    def at_ranks(self, ranks: Iterable[int]) -> Iterator[int]:
        """Move to each rank in turn.

        Past the computed eigenpairs, the rest of A returns as its energy would if the remaining
        magnitudes fell off evenly.
        """
        for rank in ranks:
            beyond = max(0, rank - self.max_rank) / max(1, len(self.vectors) - self.max_rank)
            fill = 1 - (1 - beyond) ** 3
            self.move_to((1 - fill) * self.spectrum.up_to(min(rank, self.max_rank)), fill)
            yield rank

    def extremes(self) -> tuple[float, float]:
        low, high = torch.aminmax(torch.cat([torch.stack([*self.block.aminmax()]), self.outside]))
        return low.item(), high.item()

    def row_totals(self, block: Tensor, outside: Tensor) -> Tensor:
        """For values on the candidate pairs, each node's sum, in float64."""
        totals = torch.zeros(len(self.vectors), dtype=torch.float64)
        totals.index_add_(0, tensor(self.anchors), block.sum(1, dtype=torch.float64))
        return totals.index_add_(0, self.outside_pairs.rows, outside.double())


def community_coordinates(graph: Graph, count: int) -> np.ndarray:
    """Unit rows of the leading eigenvectors of the degree-regularised adjacency matrix."""
    degree = graph.adjacency.sum(axis=1)
    scale = sp.diags_array((degree + degree.mean() + 1e-9) ** -0.5)
    # The shift makes the most positive eigenvalues, which are the communities', the largest.
    shifted = sp.csr_array(scale @ graph.adjacency @ scale + sp.eye_array(graph.num_nodes))
    vectors = leading_eigenpairs(shifted, count)[1][:, :count]
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
