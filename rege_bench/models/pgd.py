"""Projected gradient ascent on fractional flips s ∈ [0, 1], Σ s ≤ ε (Xu et al., IJCAI 2019).

s is stored by its support. A step is still exact over all pairs: the projection's shift μ on any
subset of the pairs is a lower bound of the true one, so pairs below that bound end at zero.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.graph import Graph, entries_at, symmetric
from rege_bench.models.pair_gradient import PairGradient, by_tile


def projection_shift(values: np.ndarray, budget: float) -> float:
    """The least μ ≥ 0 with Σ clip(values − μ, 0, 1) ≤ budget."""
    values = np.sort(values[values > 0]).astype(float)
    tails = np.r_[values[::-1].cumsum()[::-1], 0]

    def total(shift: np.ndarray) -> np.ndarray:
        low, high = np.searchsorted(values, shift), np.searchsorted(values, shift + 1)
        return np.asarray(tails[low] - tails[high] - shift * (high - low) + len(values) - high)

    if total(np.zeros(1))[0] <= budget:
        return 0.0
    low, high = 0.0, values[-1]
    for _ in range(8):  # Each round narrows the bracket 64 times.
        grid = np.linspace(low, high, 65)
        first_within = max(1, min(64, int((total(grid) > budget).sum())))
        low, high = grid[first_within - 1], grid[first_within]
    return float(high)


class Relaxation:
    """s on an unweighted graph: `pairs` (k × 2) and their `values`."""

    def __init__(self, graph: Graph, budget: float) -> None:
        self.graph, self.budget = graph, budget
        self.pairs, self.values = np.zeros((0, 2), dtype=np.int64), np.zeros(0)
        self._signs = np.zeros(0)

    def adjacency(self, values: np.ndarray | None = None) -> sp.csr_array:
        """A(s) = A + (1 − 2A) ⊙ S, for s itself or for other values on its support."""
        values = self.values if values is None else values
        used = values > 0
        change = symmetric(self.pairs[used], self.graph.num_nodes, (self._signs * values)[used])
        return self.graph.adjacency + change

    def ascend(self, gradient: PairGradient, step: float) -> None:
        """s ← Π(s + step · (1 − 2A) ⊙ g)."""
        edges = self.graph.edges
        inserted = self._signs > 0
        removed = symmetric(self.pairs[~inserted], self.graph.num_nodes, self.values[~inserted])
        pairs = np.concatenate([edges, self.pairs[inserted]])
        signs = np.r_[-np.ones(len(edges)), np.ones(inserted.sum())]
        values = np.r_[entries_at(removed, edges), self.values[inserted]]
        values += step * signs * array(gradient.at(tensor(pairs)))
        known = by_tile(pairs)

        shift = projection_shift(values, self.budget)
        for tile in gradient.tiles():
            if (corner := (tile.top, tile.left)) in known:
                tile.values[tile.locate(known[corner])] = -torch.inf
            scores = array(tile.values).ravel()
            found = np.flatnonzero(scores > shift / step)
            if len(found) > len(values):
                shift = projection_shift(np.r_[values, step * scores[found]], self.budget)
                found = found[scores[found] > shift / step]
            rows, columns = np.divmod(found, tile.values.shape[1])
            pairs = np.concatenate(
                [pairs, np.stack([rows + tile.top, columns + tile.left], axis=1)]
            )
            values, signs = np.r_[values, step * scores[found]], np.r_[signs, np.ones(len(found))]
        values = (values - projection_shift(values, self.budget)).clip(0, 1)
        keep = values > 0
        self.pairs, self.values, self._signs = pairs[keep], values[keep], signs[keep]

    def sample(self, draws: int, harm: Callable[[sp.csr_array], Tensor]) -> np.ndarray:
        """The most harmful Bernoulli(s) draw within budget or, if none is, the largest of s."""
        masks = array(torch.rand(draws, len(self.values))) < self.values
        masks = masks[masks.sum(axis=1) <= self.budget]
        if len(masks) == 0:
            return np.asarray(self.pairs[np.argsort(-self.values)[: int(self.budget)]])
        return np.asarray(
            self.pairs[max(masks, key=lambda mask: harm(self.adjacency(mask)).item())]
        )
