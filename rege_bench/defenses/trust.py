"""Label-free evidence about edges, for `rege_plus`: similar features, and a low-rank view."""

import numpy as np
import scipy.sparse as sp

from rege_bench.compute import array, tensor
from rege_bench.defenses.cosines import FeatureCosines
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.operators import operator
from rege_bench.uncertainty.spectrum import spectrum

CANDIDATES = 5000  # In a larger graph, a node's feature neighbours come from a sample this big.


def weighted_features(x: sp.csr_array) -> sp.csr_array:
    """Unit rows. A binary bag of words gets inverse document frequencies first."""
    if (x.data == 1).all():
        x = x @ sp.diags_array(np.log(x.shape[0] / (1 + x.sum(axis=0))) + 1)
    return unit_rows(x, 2)


def feature_neighbours(x: sp.csr_array, count: int) -> sp.csr_array:
    """The symmetric nearest-neighbour graph by cosine, with a mean weighted degree of 1."""
    n = x.shape[0]
    pool = np.random.default_rng(0).permutation(n)[:CANDIDATES]
    rows = operator(x[pool])
    count, step = min(count + 1, len(pool)), max(1, min(1024, 20_000_000 // x.shape[1]))
    found = [
        (rows @ tensor(x[start : start + step].T.toarray())).T.topk(count)
        for start in range(0, n, step)
    ]
    cosines, others = (np.concatenate([array(part[k]) for part in found]).ravel() for k in (0, 1))
    nodes, others = np.repeat(np.arange(n), count), pool[others]
    nearest = sp.csr_array((cosines.clip(min=0) * (nodes != others), (nodes, others)), shape=(n, n))
    nearest = nearest.maximum(nearest.T)
    return sp.csr_array(nearest * (n / max(nearest.sum(), 1e-9)))


class Plausibility:
    """From 0 to 1 for any pair: 1 if it looks as much like an edge as the median edge does.

    The measure is the cosine of the features or, without any, the pair's entry in REGE's view
    of rank `rank`.
    """

    def __init__(self, graph: Graph, x: sp.csr_array, rank: int) -> None:
        self._cosines, self._factors = FeatureCosines(x), None
        if graph.features is None:
            pairs = spectrum(graph, rank)
            values = pairs.up_to(rank)
            self._factors = pairs.vectors[:, values != 0], values[values != 0]
        self._typical = np.median(self._evidence(*graph.edges.T)) if graph.num_edges else 1.0

    def _evidence(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        if self._factors is None:
            return self._cosines(i, j).clip(min=0) + 1e-2
        q, values = self._factors
        return np.asarray(((q[i] * q[j]) @ values).clip(min=0) + 1e-4)

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return np.asarray(np.minimum(1, self._evidence(i, j) / self._typical))
