"""The 85/5/10 split of the edges, over unordered pairs."""

from dataclasses import dataclass

import numpy as np

from rege_bench.errors import require
from rege_bench.graph import Graph, entries_at


@dataclass(frozen=True)
class HeldOutPairs:
    edges: np.ndarray
    non_edges: np.ndarray


@dataclass(frozen=True)
class EdgeSplit:
    """`train` is the only graph that an encoder sees."""

    train: Graph
    validation: HeldOutPairs
    test: HeldOutPairs


def split_edges(graph: Graph, seed: int) -> EdgeSplit:
    n, m, rng = graph.num_nodes, graph.num_edges, np.random.default_rng(seed)
    few, held = m // 20, m // 20 + m // 10
    require(few > 0, f"Holding out 5 % of the edges needs at least 20, and the graph has {m}.")
    require(
        n * (n - 1) // 2 - m >= held, "The graph is nearly complete: too few non-edges to test on."
    )
    edges, keys = rng.permutation(graph.edges)[:held], np.zeros(0, dtype=np.int64)
    while len(keys) < held:
        drawn = np.sort(rng.integers(n, size=(2 * held, 2)), axis=1)
        drawn = drawn[(drawn[:, 0] < drawn[:, 1]) & (entries_at(graph.adjacency, drawn) == 0)]
        keys = np.union1d(keys, drawn[:, 0] * n + drawn[:, 1])
    non_edges = np.stack(np.divmod(rng.permutation(keys)[:held], n), axis=1)
    return EdgeSplit(
        graph.flip(edges),
        HeldOutPairs(edges[:few], non_edges[:few]),
        HeldOutPairs(edges[few:], non_edges[few:]),
    )
