"""An estimate of the consensus W of `data_radii.py`, for a graph too large for n × n arrays.

W is computed on the pairs of a `PartialReconstruction`. The other entries of a row all stand at
their exact mean.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.graph import Graph, entries_at
from rege_bench.uncertainty.reconstruction import PartialReconstruction
from rege_bench.uncertainty.spectrum import Scale

MODELLED_VIEWS = 8  # These stand for all the views beyond the computed eigenpairs.


class EstimatedConsensus:
    def __init__(self, graph: Graph, ranks: np.ndarray, cut: bool, scale: Scale) -> None:
        self._view = view = PartialReconstruction(graph, scale)
        groups = [[rank] for rank in ranks[ranks < view.max_rank]]
        groups += map(list, np.array_split(ranks[ranks >= view.max_rank], MODELLED_VIEWS))
        shares = {int(np.median(group)): len(group) / len(ranks) for group in groups if group}
        self._among_anchors, self._on_near_pairs, sums = (self._cut if cut else self._uncut)(shares)

        ones = torch.ones(1, 1).expand_as(self._among_anchors), torch.ones_like(self._on_near_pairs)
        self._others = graph.num_nodes - view.row_sums(*ones)
        rest = sums - view.row_sums(self._among_anchors, self._on_near_pairs)
        self._mean_of_others = (rest / self._others.clamp(min=1)).clamp(0, 1)

    def _uncut(self, shares: dict[int, float]) -> tuple[Tensor, Tensor, Tensor]:
        """Uncut, W is one spectral filter plus a constant, so its row sums are known."""
        view = self._view
        values, share_of_graph, offset = np.zeros_like(view.values), 0.0, 0.0
        for rank in view.at_ranks(shares):
            low, high = view.extremes()
            if high - low > 1e-6:
                factor = shares[rank] / (high - low)
                values += factor * view.values
                share_of_graph += factor * view.share_of_graph
                offset -= factor * low
        view.move_to(values, share_of_graph)
        q = view.vectors.double()
        sums = q @ (tensor(values) * q.sum(0)) + offset * len(q)
        sums += share_of_graph * tensor(view.adjacency.sum(axis=1))
        block, near = view.among_anchors + offset, view.on_near_pairs + offset
        return block.clamp_(0, 1), near.clamp_(0, 1), sums

    def _cut(self, shares: dict[int, float]) -> tuple[Tensor, Tensor, Tensor]:
        view = self._view
        block, near = torch.zeros_like(view.among_anchors), torch.zeros_like(view.on_near_pairs)
        for rank in view.at_ranks(shares):
            middle = sum(view.extremes()) / 2 + 1e-6
            block.add_(view.among_anchors > middle, alpha=shares[rank])
            near.add_(view.on_near_pairs > middle, alpha=shares[rank])
        block, near = block.clamp_(max=1), near.clamp_(max=1)  # Rounded shares can pass 1.
        return block, near, view.row_sums(block, near)

    def row_means(self, term: Callable[[Tensor], Tensor]) -> Tensor:
        known = self._view.row_sums(term(self._among_anchors), term(self._on_near_pairs))
        return (known + self._others * term(self._mean_of_others)) / len(known)

    def at(self, edges: np.ndarray) -> Tensor:
        view = self._view
        ends = array(view.near_pairs.rows), array(view.near_pairs.columns)
        near = sp.csr_array((array(self._on_near_pairs), ends), shape=view.adjacency.shape)
        values = entries_at(near, edges)
        anchored = np.isin(edges, view.anchors).all(axis=1)
        i, j = np.searchsorted(view.anchors, edges[anchored]).T
        values[anchored] = array(self._among_anchors)[i, j]
        return tensor(values)
