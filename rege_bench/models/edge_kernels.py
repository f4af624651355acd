"""Compiled loops over pairs of nodes, for the CPU.

PyTorch gathers a row for each pair and then reduces, which takes seven times as long and memory
for every pair. These loops check no bounds, so their callers check the shapes.
"""

import numpy as np
from numba import njit

_compiled = njit(cache=True, fastmath={"reassoc", "contract"})


@_compiled
def pair_products(
    rows: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    result = np.zeros(len(rows), left.dtype)
    for entry in range(len(rows)):
        a, b, total = left[rows[entry]], right[columns[entry]], result[entry]
        for k in range(len(a)):
            total += a[k] * b[k]
        result[entry] = total
    return result


@_compiled
def weighted_sums(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray
) -> np.ndarray:
    result = np.zeros_like(dense)
    for entry in range(len(rows)):
        total, sent, weight = result[rows[entry]], dense[columns[entry]], values[entry]
        for k in range(len(total)):
            total[k] += weight * sent[k]
    return result


@_compiled
def non_edges(
    rows: np.ndarray, columns: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """The rows in sorted order beside the columns, without loops and edges, as 2 × k."""
    result = np.empty((2, len(rows)), np.int64)
    drawn = kept = 0
    for i, count in enumerate(np.bincount(rows)):
        of_i = neighbours[starts[i] : starts[i + 1]]
        for j in columns[drawn : drawn + count]:
            found = 0
            for neighbour in of_i:
                found += neighbour == j
            result[0, kept], result[1, kept] = i, j
            kept += found == 0 and i != j
        drawn += count
    return result[:, :kept].copy()
