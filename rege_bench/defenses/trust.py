"""What can be said of an edge without labels, for `rege_plus`: its ends' features, or its place
in a low-rank view."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.defenses.cosines import edge_cosines
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.operators import WeightedEdges, operator
from rege_bench.settings import Savable
from rege_bench.uncertainty.spectrum import spectrum

CANDIDATES = 5000  # In a larger graph, a node's feature neighbours come from a sample this big.


def word_weights(x: sp.csr_array) -> np.ndarray:
    """Inverse document frequencies for a binary bag of words, and ones for any other features."""
    if (x.data == 1).all():
        return np.asarray(np.log(x.shape[0] / (1 + x.sum(axis=0))) + 1)
    return np.ones(x.shape[1], dtype=np.float32)


@shared
def feature_neighbours(graph: Graph, count: int) -> WeightedEdges:
    """The symmetric nearest-neighbour graph by cosine, with a mean weighted degree of 1."""
    x, n = graph.x, graph.num_nodes
    pool = np.random.default_rng(0).permutation(n)[:CANDIDATES]
    rows = operator(x[pool])
    count = min(count + 1, len(pool))
    step = max(1, min(1024, 20_000_000 // x.shape[1]))
    found = [
        (rows @ tensor(x[start : start + step].T.toarray())).T.topk(count)
        for start in range(0, n, step)
    ]
    cosines, others = (np.concatenate([array(part[k]) for part in found]).ravel() for k in (0, 1))
    nodes, others = np.repeat(np.arange(n), count), pool[others]
    nearest = sp.csr_array((cosines.clip(min=0) * (nodes != others), (nodes, others)), shape=(n, n))
    nearest = nearest.maximum(nearest.T)
    return WeightedEdges.of(sp.csr_array(nearest * (n / max(nearest.sum(), 1e-9))))


@dataclass(frozen=True, eq=False)
class Plausibility(Savable):
    """From 0 to 1 for any pair: 1 if it looks as much like an edge as the `typical` edge does.

    The measure is the cosine of the weighted features or, without features, the pair's entry in
    REGE's view from the eigenpairs `values` and `vectors`.
    """

    word_weights: np.ndarray
    values: np.ndarray | None = None
    vectors: np.ndarray | None = None
    typical: float = 1.0

    def features(self, graph: Graph) -> Graph:
        """The graph's nodes with weighted features of length 1, and no edges."""
        return _weighted(self, graph.without_edges())

    def evidence(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        if self.values is None or self.vectors is None:
            return edge_cosines(self.features(graph), edges).clamp(min=0) + 1e-2
        # A new node's row follows from its neighbours' rows, since A q = λ q.
        known = len(self.vectors)
        q = tensor(
            np.r_[self.vectors, graph.adjacency[known:, :known] @ self.vectors / self.values]
        )
        return ((q[edges.rows] * q[edges.columns]) @ tensor(self.values)).clamp(min=0) + 1e-4

    def __call__(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        return (self.evidence(graph, edges) / self.typical).clamp(max=1)


@shared
def _weighted(plausibility: Plausibility, nodes: Graph) -> Graph:
    weighted = nodes.x @ sp.diags_array(plausibility.word_weights)
    return replace(nodes, features=unit_rows(weighted, 2))


@shared
def plausibility_of(graph: Graph, rank: int) -> Plausibility:
    result = Plausibility(word_weights(graph.x))
    if graph.features is None:
        pairs = spectrum(graph, rank)
        values = pairs.up_to(rank)
        used = abs(values) > 1e-9
        result = replace(result, values=values[used], vectors=pairs.vectors[:, used])
    evidence = array(result.evidence(graph, WeightedEdges.of(graph.adjacency)))
    return replace(result, typical=float(np.median(evidence)) if graph.num_edges else 1.0)
