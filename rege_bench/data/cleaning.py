"""From edges and features as they were given to the matrices that methods can rely on."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from rege_bench.errors import require
from rege_bench.graph import canonical

MAX_NODES = 2_000_000


class CleanEdges(NamedTuple):
    """`one_way` says that some edges were given in one direction only, which was ignored."""

    adjacency: sp.csr_array
    directed: sp.csr_array | None
    one_way: bool
    notes: list[str]


def require_nodes(count: int) -> None:
    require(count <= MAX_NODES, f"The graph has {count:,} nodes; the limit is {MAX_NODES:,}.")


def clean_edges(
    pairs: np.ndarray, num_nodes: int, weights: np.ndarray | None, directed: bool | None
) -> CleanEdges:
    """Loops and zero weights are dropped, and a repeated edge keeps its largest weight.

    With `directed=None`, direction is kept if over 1 % of the edges are given both ways and the
    graph is still not symmetric. Undirected graphs are usually written with each edge once.
    """
    require(num_nodes > 0, "The graph has no nodes.")
    require_nodes(num_nodes)
    sources, targets = np.asarray(pairs).reshape(-1, 2).T
    weights = np.ones(len(sources), np.float32) if weights is None else np.asarray(weights)
    require(
        ((weights >= 0) & (weights < 1e18)).all(),
        "Edge weights must be finite and not negative. To go without them, add"
        " dataset.weight_column=none.",
    )
    loops, zero = sources == targets, weights == 0
    kept = ~loops & ~zero
    # Sorted by this key, an edge's rows lie together, with those from its lower end first.
    keys = np.minimum(sources, targets).astype(np.int64) * num_nodes + np.maximum(
        sources, targets
    ).astype(np.int64)
    keys = (2 * keys + (sources > targets))[kept]
    order = np.argsort(keys)
    keys, weights = keys[order], weights[kept][order].astype(np.float32)
    del order
    arcs, edges = _starts(keys), _starts(keys // 2)
    largest = np.maximum.reduceat(weights, edges)
    upper = _matrix(keys[edges] // 2, largest, num_nodes)
    both_ways = len(arcs) - len(edges)

    arrows = None
    if directed or (directed is None and 100 * both_ways > len(edges)):
        strongest, forward = np.maximum.reduceat(weights, arcs), keys[arcs] % 2 == 0
        along, against = (
            _matrix(keys[arcs][side] // 2, strongest[side], num_nodes)
            for side in (forward, ~forward)
        )
        arrows = along + against.T if (along != against).nnz else None
    groups = edges if arrows is None else arcs
    several = np.minimum.reduceat(weights, groups) < np.maximum.reduceat(weights, groups)
    ignored = arrows is None and both_ways < len(edges)
    counts = {
        "Dropped {:,} self-loops.": loops.sum(),
        "Dropped {:,} edges of weight 0.": (zero & ~loops).sum(),
        "Merged {:,} repeated edges.": len(keys) - len(arcs),
        "Ignored direction: {:,} edges were given both ways.": both_ways * ignored,
        "Kept the largest weight of {:,} edges that had several.": several.sum(),
    }
    notes = [note.format(count) for note, count in counts.items() if count]
    del keys, arcs, edges, groups
    return CleanEdges(upper + upper.T, arrows, ignored, notes)


def _starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys starts."""
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])


def _matrix(keys: np.ndarray, weights: np.ndarray, n: int) -> sp.csr_array:
    """From distinct sorted keys i · n + j."""
    starts = np.searchsorted(keys, np.arange(n + 1) * n)
    return sp.csr_array((weights, keys % n, starts), shape=(n, n))


def checked_features(features: Any) -> sp.csr_array:
    if not sp.issparse(features):
        features = np.asarray(features, dtype=np.float32)
        require(
            features.ndim in (1, 2), f"The features have the shape {features.shape}, not n × f."
        )
        features = features[:, None] if features.ndim == 1 else features
    matrix = canonical(features)
    require(matrix.shape[1], "The features have no columns.")
    bad = matrix.tocoo().row[~np.isfinite(matrix.data)]
    require(len(bad) == 0, f"The features hold NaN or infinity, first in row {bad[:1].sum()}.")
    return matrix
