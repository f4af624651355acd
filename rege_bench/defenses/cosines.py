"""The cosine of the features of any pairs of nodes."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from rege_bench.graph import unit_rows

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
