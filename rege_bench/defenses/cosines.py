"""The cosine of the features of any pairs of nodes."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.operators import WeightedEdges

MOST_TABULATED_NODES = 5000


class FeatureCosines:
    """A zero row has the cosine 0 with everything."""

    def __init__(self, x: sp.csr_array) -> None:
        self._unit = unit_rows(x, 2)

    @cached_property
    def _table(self) -> np.ndarray:
        return np.asarray((self._unit @ self._unit.T).toarray())

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        unit, n = self._unit, self._unit.shape[0]
        if n <= MOST_TABULATED_NODES and len(i) > 40 * n:  # An attack, which will ask again.
            return np.asarray(self._table[i, j])
        chunk = max(1, int(2e7 * n / max(unit.nnz, 1)))
        spans = [slice(start, start + chunk) for start in range(0, len(i), chunk)]
        return np.concatenate(
            [np.zeros(0), *((unit[i[s]] * unit[j[s]]).sum(axis=1) for s in spans)]
        )


@shared
def _cosines(graph: Graph) -> FeatureCosines:
    return FeatureCosines(graph.x)


def edge_cosines(graph: Graph, edges: WeightedEdges) -> Tensor:
    """The cosine of the features at the two ends of each of `edges`."""
    return tensor(_cosines(graph)(array(edges.rows), array(edges.columns)))
