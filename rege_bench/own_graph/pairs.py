"""What can be said of a pair of nodes without looking at whether an edge joins them."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from rege_bench.compute import array, tensor
from rege_bench.graph import Graph, entries_at
from rege_bench.models.sparse import Sparse
from rege_bench.models.triangles import LOOKUPS_AT_ONCE, blocks, common_neighbour_sums

PAIRS_AT_ONCE = 8192
SQUARES_TRIED = 5_000_000


def by_pair(pairs: np.ndarray, value: Callable[[Tensor, Tensor], Tensor]) -> np.ndarray:
    """`value` of the pairs' first and second ends, a few pairs at a time to stay in the cache."""
    return array(torch.cat([value(*some.T) for some in tensor(pairs).split(PAIRS_AT_ONCE)]))


def cosines(rows: Tensor, pairs: np.ndarray) -> np.ndarray:
    unit = normalize(rows, eps=1e-6)
    return by_pair(pairs, lambda i, j: torch.linalg.vecdot(unit[i], unit[j]))


class Contexts:
    """Each node's row plus its neighbours' rows."""

    def __init__(self, graph: Graph, rows: Tensor) -> None:
        self.rows = rows
        self.sums = rows + Sparse(graph.unweighted().adjacency) @ rows

    def cosines(self, pairs: np.ndarray, *, are_edges: bool) -> np.ndarray:
        """The two ends of an edge are left out of each other's context."""
        if not are_edges:
            return cosines(self.sums, pairs)
        rows, sums = self.rows, self.sums
        return by_pair(pairs, lambda i, j: cosine_similarity(sums[i] - rows[j], sums[j] - rows[i]))


def overlaps(graph: Graph, pairs: np.ndarray, *, are_edges: bool) -> np.ndarray:
    """k × 4: the logarithms of one plus the common neighbours, their Adamic-Adar and resource
    allocation scores, and their share of the two ends' other neighbours."""
    degree = graph.degree.clip(min=2).astype(np.float32)
    values = np.c_[np.ones_like(degree), 1 / np.log(degree), 10 / degree]
    sums = common_neighbour_sums(graph, pairs, values)
    others = (graph.degree[pairs] - are_edges).clip(min=1).astype(np.float32)
    return np.log1p(np.c_[sums, 10 * sums[:, 0] / np.sqrt(others.prod(axis=1))])


def squares(graph: Graph, pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The root of how often an edge joins other neighbours of the two ends, from a sample.

    A graph with two sides has no common neighbours, and only this.
    """
    a, links = graph.adjacency, sp.csr_array(graph.adjacency != 0)
    tries = int(np.clip(SQUARES_TRIED / max(graph.num_edges, 1), 2, 64))
    starts, degrees = a.indptr[pairs], graph.degree[pairs]
    shares = []
    for block in blocks(np.full(len(pairs), tries), max(LOOKUPS_AT_ONCE, a.nnz // 4)):
        draws = rng.random((tries, *degrees[block].shape), dtype=np.float32)
        offsets = np.minimum(draws * degrees[block], degrees[block] - 1).astype(np.int64)
        others = a.indices[starts[block] + offsets]
        fair = (others != pairs[block, ::-1]).all(axis=2)
        joined = entries_at(links, others.reshape(-1, 2)).reshape(fair.shape) & fair
        shares.append(joined.sum(axis=0) / (fair.sum(axis=0) + 1))
    return np.sqrt(np.concatenate(shares), dtype=np.float32)
