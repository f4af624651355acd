"""Eigenpairs of the adjacency matrix."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveInt
from scipy.sparse.linalg import eigsh

from rege_bench.compute import require_memory, shared
from rege_bench.errors import require
from rege_bench.graph import Graph
from rege_bench.settings import Settings
from rege_bench.storage import Arrays, stored

MAX_NODES, MAX_EDGES = 500_000, 10_000_000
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


def community_coordinates(graph: Graph, count: int) -> np.ndarray:
    """Unit rows of the leading eigenvectors of the degree-regularised adjacency matrix."""
    degree = graph.adjacency.sum(axis=1)
    scale = sp.diags_array((degree + degree.mean() + 1e-9) ** -0.5)
    # The shift makes the most positive eigenvalues, which are the communities', the largest.
    shifted = sp.csr_array(scale @ graph.adjacency @ scale + sp.eye_array(graph.num_nodes))
    vectors = leading_eigenpairs(shifted, count)[1][:, :count]
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
