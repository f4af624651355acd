"""Projected gradient ascent on fractional flips s ∈ [0, 1], Σ s ≤ ε (Xu et al., IJCAI 2019).

s is stored by its support. A step is still exact over all pairs: the projection's shift μ on any
subset of the pairs is a lower bound of the true one, so pairs below that bound end at zero.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.graph import Graph
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.pair_gradient import PairGradient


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
    for _ in range(6):  # Each round narrows the bracket 64 times.
        grid = np.linspace(low, high, 65)
        first_within = max(1, min(64, int((total(grid) > budget).sum())))
        low, high = grid[first_within - 1], grid[first_within]
    return float(high)


class Relaxation:
    """s on an unweighted graph: `pairs` (k × 2) and their `values`. The edges always come first."""

    def __init__(self, graph: Graph, budget: float) -> None:
        self.graph, self.budget = graph, budget
        self.pairs, self.values = graph.edges, np.zeros(graph.num_edges)

    def edges(self, values: np.ndarray | None = None) -> WeightedEdges:
        """A(s) = A + (1 − 2A) ⊙ S, for s itself or for other values on its pairs."""
        weights = np.array(self.values if values is None else values, dtype=float)
        weights[: self.graph.num_edges] = 1 - weights[: self.graph.num_edges]
        i, j = tensor(self.pairs.T)
        one_way = WeightedEdges(i, j, tensor(weights), self.graph.num_nodes)
        return one_way + one_way.T

    def ascend(self, gradient: PairGradient, step: float) -> None:
        """s ← Π(s + step · (1 − 2A) ⊙ g)."""
        n, m = self.graph.num_nodes, self.graph.num_edges
        slopes = array(gradient.at(tensor(self.pairs)))
        slopes[:m] *= -1
        values = self.values + step * slopes
        keys = self.pairs[:, 0] * n + self.pairs[:, 1]
        known = np.r_[np.sort(keys), n * n]

        shift = projection_shift(values, self.budget)
        for top, band in gradient.bands():
            scores = array(band).ravel()
            found = np.flatnonzero(scores > np.float32(shift / step))
            i, j = (top + index for index in np.divmod(found, band.shape[1]))
            new = (i < j) & (known[np.searchsorted(known, i * n + j)] != i * n + j)
            new_keys, new_values = (i * n + j)[new], step * scores[found[new]]
            if len(new_keys) > len(values):
                shift = projection_shift(np.r_[values, new_values], self.budget)
            above = new_values > shift
            keys = np.concatenate([keys, new_keys[above]])
            values = np.concatenate([values, new_values[above]])
        values = (values - projection_shift(values, self.budget)).clip(0, 1)
        keep = (values > 0) | (np.arange(len(values)) < m)
        self.pairs, self.values = np.stack(np.divmod(keys[keep], n), axis=1), values[keep]

    def sample(self, draws: int, harm: Callable[[WeightedEdges], Tensor]) -> np.ndarray:
        """The most harmful Bernoulli(s) draw within budget or, if none is, the largest of s."""
        masks = array(torch.rand(draws, len(self.values))) < self.values
        masks = masks[masks.sum(axis=1) <= self.budget]
        if len(masks) == 0:
            return self.largest()
        return np.asarray(self.pairs[max(masks, key=lambda mask: harm(self.edges(mask)).item())])

    def largest(self) -> np.ndarray:
        order = np.argsort(-self.values, kind="stable")[: int(self.budget)]
        return np.asarray(self.pairs[order[self.values[order] > 0]])
