"""`radius`: how far a node's embedding moves when the graph is a little wrong.

Move one edge in twenty to a random pair, embed again with the same weights, and repeat. Of 39
such displacements, a fresh one is below the 36th smallest nine times in ten, whatever the model.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from rege_bench.compute import progress
from rege_bench.graph import Graph, entries_at, symmetric

MOVED_SHARE = 0.05
# By nodes plus edges. Fewer rewirings cover as often, and make each node's radius rougher.
REWIRINGS = ((30_000, 39), (300_000, 19), (np.inf, 9))


def rewired(graph: Graph, sides: np.ndarray | None, rng: np.random.Generator) -> Graph:
    """A moved edge keeps its weight, and in a graph with two `sides` it still joins them."""
    n, count = graph.num_nodes, max(1, round(MOVED_SHARE * graph.num_edges))
    old = graph.edges[rng.choice(graph.num_edges, count, replace=False)]
    ends = [np.arange(n)] * 2 if sides is None else [np.flatnonzero(sides == k) for k in (0, 1)]
    new = np.stack([rng.choice(nodes, 2 * count + 20) for nodes in ends], axis=1)
    new = new[(new[:, 0] != new[:, 1]) & (entries_at(graph.adjacency, new) == 0)]
    _, first = np.unique(new.min(axis=1) * n + new.max(axis=1), return_index=True)
    new = new[np.sort(first)[:count]]
    weights = entries_at(graph.adjacency, old)
    removed = symmetric(old, n, weights)
    added = sp.csr_array((weights[: len(new)], tuple(new.T)), shape=(n, n))
    directed = graph.directed
    if directed is not None:
        directed = directed - directed * (removed != 0) + added
    return graph.with_adjacency(graph.adjacency - removed + added + added.T, directed)


def rewiring_radii(
    embed: Callable[[Graph], np.ndarray],
    graph: Graph,
    embeddings: np.ndarray,
    sides: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """`embeddings` are those that `embed` gives the graph itself."""
    if graph.num_edges == 0:
        return np.zeros(graph.num_nodes, dtype=np.float32)
    count = next(count for size, count in REWIRINGS if graph.num_nodes + graph.num_edges <= size)
    moves = [
        np.linalg.norm(embed(rewired(graph, sides, rng)) - embeddings, axis=1)
        for _ in progress(range(count), "rewirings")
    ]
    return np.asarray(np.sort(moves, axis=0)[(count + 1) * 9 // 10 - 1])
