"""Injected anomalies, after Ding et al. (SDM 2019): cliques, and swapped features."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import PCA

from rege_bench.errors import require
from rege_bench.graph import Graph, symmetric
from rege_bench.storage import Arrays, stored


@stored
def _principal_components(graph: Graph, count: int) -> Arrays:
    return {"x": PCA(count, svd_solver="arpack", random_state=0).fit_transform(graph.x)}


def reduced(graph: Graph, components: int) -> Graph:
    """The graph with its features' leading principal components, not rescaled."""
    if components >= min(graph.x.shape):
        return graph
    return replace(graph, features=_principal_components(graph, components)["x"])


def inject(
    graph: Graph, cliques: int, size: int, candidates: int, seed: int
) -> tuple[Graph, np.ndarray]:
    """A graph with anomalies, and which of its nodes are anomalous.

    `cliques` disjoint groups of `size` nodes are fully connected. As many nodes again, drawn
    independently, take the features of the farthest of `candidates` random nodes.
    """
    n, count, rng = graph.num_nodes, cliques * size, np.random.default_rng(seed)
    require(
        2 * count < n,
        f"{cliques} cliques of {size} are too many for {n} nodes. Lower task.cliques or"
        " task.clique_size.",
    )
    members, swapped = rng.choice(n, count, replace=False), rng.choice(n, count, replace=False)
    pairs = members.reshape(cliques, size)[:, np.stack(np.triu_indices(size, k=1), axis=1)]
    adjacency: sp.csr_array = (graph.adjacency + symmetric(pairs.reshape(-1, 2), n)) != 0

    x, squares, donors = graph.x, graph.x.power(2).sum(axis=1), np.arange(n)
    for node in swapped:
        others = rng.choice(n, min(candidates, n), replace=False)
        donors[node] = others[
            (squares[others] - 2 * (x[others] @ x[[node]].T).toarray()[:, 0]).argmax()
        ]
    return Graph(adjacency, x[donors]), np.isin(np.arange(n), np.r_[members, swapped])
