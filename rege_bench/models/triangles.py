"""Common neighbours, at a cost that follows the smaller degree of each pair, so hubs are cheap."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from rege_bench.graph import Graph

LOOKUPS_AT_ONCE = 4_000_000


def common_neighbour_sums(graph: Graph, pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For k × 2 pairs and n × d `values`, the k × d sums over each pair's common neighbours."""
    links = sp.csr_array(graph.adjacency != 0)
    smaller, larger = _by_degree(graph, pairs)
    sums = np.zeros((len(pairs), values.shape[1]), dtype=np.float32)
    # SciPy searches a row by bisection only if it is asked for many entries at once.
    for block in blocks(graph.degree[smaller], max(LOOKUPS_AT_ONCE, links.nnz // 4)):
        common = links[smaller[block]]
        if common.nnz:
            common.data = links[np.repeat(larger[block], np.diff(common.indptr)), common.indices]
            common.eliminate_zeros()
            sums[block] = common @ values
    return sums


def blocks(costs: np.ndarray, budget: float) -> Iterator[slice]:
    """Runs of items that cost about the same, and each about `budget` at most."""
    totals = np.cumsum(costs, dtype=float)
    count = int(totals[-1] // budget) + 1 if len(totals) else 0
    cuts = np.searchsorted(totals, np.linspace(0, totals[-1:].sum(), count + 1)[1:-1])
    bounds = np.unique(np.r_[0, cuts, len(costs)])
    return map(slice, bounds[:-1], bounds[1:])


def triangles_at_nodes(graph: Graph) -> np.ndarray:
    """Each edge points to its end of higher degree, so that no product runs through a hub."""
    n = graph.num_nodes
    upward = sp.csr_array(
        (np.ones(graph.num_edges, np.float32), _by_degree(graph, graph.edges)), (n, n)
    )
    downward, out_degree = upward.T.tocsr(), np.diff(upward.indptr).astype(float)
    counts = np.zeros(n)
    for block in blocks(upward @ out_degree + downward @ out_degree, 4 * LOOKUPS_AT_ONCE):
        at_lowest_and_highest = (upward[block] @ upward) * upward[block]
        at_middle = (downward[block] @ upward) * upward[block]
        counts[block] += at_lowest_and_highest.sum(axis=1) + at_middle.sum(axis=1)
        counts += at_lowest_and_highest.sum(axis=0)
    return counts


def _by_degree(graph: Graph, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's end of smaller degree, and its other end."""
    swapped = graph.degree[pairs[:, 0]] > graph.degree[pairs[:, 1]]
    return np.where(swapped, pairs[:, 1], pairs[:, 0]), np.where(swapped, pairs[:, 0], pairs[:, 1])
