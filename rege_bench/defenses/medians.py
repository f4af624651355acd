"""The two inner loops of Soft Median, compiled."""

import numpy as np
from numba import njit


@njit(cache=True)
def median_nodes(
    order: np.ndarray, starts: np.ndarray, rows: np.ndarray, weights: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """For each column of h and each row of P, the node at which the row reaches half its weight.

    `order` lists the nodes by rising value, for each column of h. `starts`, `rows` and `weights`
    are P by columns. One pass over the nodes serves all rows, so no neighbourhood is sorted.
    """
    # Rows that are done write to a spare last place, which is faster than a branch.
    spare = np.uint32(len(halves))
    found = np.zeros((len(order), spare + 1), dtype=np.int64)
    for c in range(len(order)):
        missing, nodes = halves.copy(), found[c]
        for node in order[c]:
            entries = slice(starts[node], starts[node + 1])
            its_rows, its_weights = rows[entries], weights[entries]
            for k in range(len(its_rows)):
                row = np.uint32(its_rows[k])
                before = missing[row]
                missing[row] = before - its_weights[k]
                nodes[row if before > 0 else spare] = node
    return found[:, :spare]


@njit(cache=True, fastmath={"reassoc", "contract"})
def distances(centres: np.ndarray, h: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """From each row's centre to each of its k `neighbours` among the rows of h."""
    result = np.zeros(neighbours.shape, dtype=h.dtype)
    for i in range(len(neighbours)):
        centre = centres[i]
        for k in range(neighbours.shape[1]):
            other, total = h[neighbours[i, k]], result[i, k]
            for c in range(len(centre)):
                total += (centre[c] - other[c]) ** 2
            result[i, k] = total
    return np.sqrt(result)
