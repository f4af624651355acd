"""A_k, the adjacency matrix rebuilt from its leading k eigenpairs, for one k after another.

Each A_k is the one before it plus a thin product, so only one matrix is ever held.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.graph import Graph, entries_at
from rege_bench.models.sparse import Sparse
from rege_bench.uncertainty.spectrum import Scale, require_size, spectrum

NEAR_PAIRS_A_NODE = 100


def _changed(old: np.ndarray, new: np.ndarray) -> slice:
    """The span of the components whose eigenvalues differ."""
    changed = np.flatnonzero(old != new)
    return slice(changed[0], changed[-1] + 1) if len(changed) else slice(0)


class Reconstruction:
    """A_k = Q diag(λ) Qᵀ as a dense `matrix`, with λ set to 0 beyond rank k."""

    def __init__(self, graph: Graph) -> None:
        self.max_rank = n = graph.num_nodes
        self._spectrum = spectrum(graph, n)
        self._vectors = tensor(self._spectrum.vectors)
        self.matrix = torch.zeros(n, n)
        self._values = np.zeros(n)

    def at_ranks(self, ranks: Iterable[int]) -> Iterator[int]:
        """Move to each rank in turn."""
        for rank in ranks:
            values = self._spectrum.up_to(rank)
            span = _changed(self._values, values)
            thin = self._vectors[:, span]
            self.matrix.addmm_(thin * tensor((values - self._values)[span]), thin.T)
            self._values = values
            yield rank

    def extremes(self) -> tuple[float, float]:
        low, high = self.matrix.aminmax()
        return low.item(), high.item()

    def entries_above(self, bar: float) -> tuple[np.ndarray, np.ndarray]:
        """Their places i · n + j, and their values."""
        values = array(self.matrix).ravel()
        found = np.flatnonzero(values > bar)
        return found, values[found]


def _near_pairs(graph: Graph, budget: int) -> sp.csr_array:
    """The diagonal, the edges, and up to `budget` pairs that share a neighbour, rarest first."""
    order = np.argsort(graph.degree, kind="stable")
    middles = graph.adjacency[order[(graph.degree[order].astype(float) ** 2).cumsum() <= budget]]
    return sp.csr_array(graph.adjacency + sp.eye_array(graph.num_nodes) + middles.T @ middles)


class PartialReconstruction:
    """A_k for a large graph, on only those pairs where its large entries lie.

    These are all pairs among the `anchors`, the nodes with most spectral mass, and the other
    `near_pairs` within two hops. Past the computed eigenpairs, a share of A itself is blended in.
    """

    def __init__(self, graph: Graph, scale: Scale) -> None:
        require_size(graph)
        n = graph.num_nodes
        self.max_rank = k = min(n, scale.components)
        self._spectrum = spectrum(graph, k)
        self.adjacency = graph.adjacency
        self.vectors = tensor(self._spectrum.vectors[:, :k])
        mass = self._spectrum.vectors[:, :k] ** 2 @ abs(self._spectrum.values[:k])
        self.anchors = np.sort(np.argsort(-mass, kind="stable")[: scale.anchors])
        rows, columns = _near_pairs(graph, NEAR_PAIRS_A_NODE * n).nonzero()
        apart = ~(np.isin(rows, self.anchors) & np.isin(columns, self.anchors))
        pattern = np.ones(apart.sum()), (rows[apart], columns[apart])
        self.near_pairs = Sparse(sp.csr_array(pattern, shape=(n, n)))
        self.among_anchors = torch.zeros(len(self.anchors), len(self.anchors))
        self.on_near_pairs = torch.zeros_like(self.near_pairs.values)
        self.values = np.zeros(k)
        self.share_of_graph = 0.0

    def move_to(self, values: np.ndarray, share_of_graph: float) -> None:
        """Become Q diag(values) Qᵀ + share_of_graph · A."""
        if added := share_of_graph - self.share_of_graph:
            pairs = array(torch.stack([self.near_pairs.rows, self.near_pairs.columns], dim=1))
            block = self.adjacency[self.anchors][:, self.anchors].toarray()
            self.among_anchors.add_(tensor(block), alpha=added)
            self.on_near_pairs.add_(tensor(entries_at(self.adjacency, pairs)), alpha=added)
        span = _changed(self.values, values)
        step, thin = tensor((values - self.values)[span]), self.vectors[:, span].contiguous()
        anchored = thin[tensor(self.anchors)]
        self.among_anchors.addmm_(anchored * step, anchored.T)
        if len(self.on_near_pairs) and len(step):
            self.on_near_pairs += self.near_pairs.sampled(thin * step, thin)
        self.values, self.share_of_graph = values, share_of_graph

    def at_ranks(self, ranks: Iterable[int]) -> Iterator[int]:
        """The rest of A returns as its energy would if the remaining magnitudes fell evenly."""
        for rank in ranks:
            beyond = max(0, rank - self.max_rank) / max(1, len(self.vectors) - self.max_rank)
            share = 1 - (1 - beyond) ** 3
            values = self._spectrum.up_to(min(rank, self.max_rank))[: self.max_rank]
            self.move_to((1 - share) * values, share)
            yield rank

    def extremes(self) -> tuple[float, float]:
        candidates = torch.cat([torch.stack([*self.among_anchors.aminmax()]), self.on_near_pairs])
        return candidates.min().item(), candidates.max().item()

    def entries_above(self, bar: float) -> tuple[np.ndarray, np.ndarray]:
        block, near = array(self.among_anchors).ravel(), array(self.on_near_pairs)
        in_block, in_near = np.flatnonzero(block > bar), np.flatnonzero(near > bar)
        i, j = np.divmod(in_block, len(self.anchors))
        rows = np.r_[self.anchors[i], array(self.near_pairs.rows)[in_near]]
        columns = np.r_[self.anchors[j], array(self.near_pairs.columns)[in_near]]
        return rows * len(self.vectors) + columns, np.r_[block[in_block], near[in_near]]

    def row_sums(self, among_anchors: Tensor, on_near_pairs: Tensor) -> Tensor:
        """For any values on these pairs, each node's sum, in float64."""
        totals = torch.zeros(len(self.vectors), dtype=torch.float64)
        totals.index_add_(0, tensor(self.anchors), among_anchors.sum(1, dtype=torch.float64))
        return totals.index_add_(0, self.near_pairs.rows, on_near_pairs.double())
