"""REGE's data-dependent radii (section 2.1, Algorithm 1): how much a node's views disagree."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.graph import Graph, Labels, entries_at
from rege_bench.settings import Settings
from rege_bench.storage import Arrays, stored
from rege_bench.uncertainty.spectrum import SMALL_GRAPH, Reconstruction, Scale


def rescaled(radii: np.ndarray, tolerance: float) -> np.ndarray:
    """Radii stretched to span [0, 1], plus 1e-4. If none stands out, all get the minimum."""
    spread = np.ptp(radii)
    return (radii - radii.min()) / (spread if spread > tolerance else np.inf) + 1e-4


def binary_deviation(consensus: Tensor) -> Tensor:
    """Eq. 2.2: 0 where the views agree, and 1 where they are evenly split."""
    return 1 - (2 * consensus - 1).abs()


@dataclass(frozen=True)
class DataUncertainty:
    """A radius for each node, and Eq. 2.3 and 2.2 for each of `graph.edges`."""

    radii: np.ndarray
    edge_consensus: np.ndarray
    edge_uncertainty: np.ndarray


class DataRadii(Settings):
    """Radii from the consensus W of the views of ranks `first_rank`, `first_rank + step`, ...

    The paper cuts each view at 0.5 (`cut`) and uses Eq. 2.4 as it is. The authors' code leaves
    the views uncut and stretches the radii (`rescale`); only that gives their Figure 3b.
    Graphs of fewer than 1,000 nodes step by at most 5.
    """

    measure: Literal["binary_deviation", "standard_deviation", "entropy"] = "binary_deviation"
    first_rank: PositiveInt = 10
    step: PositiveInt = 25
    cut: bool = False
    rescale: bool = True

    def of(self, graph: Graph, scale: Scale | None = None) -> DataUncertainty:
        return _remembered(graph, self, scale or Scale())

    def radii(self, graph: Graph, labels: Labels, scale: Scale) -> np.ndarray:
        return self.of(graph, scale).radii


@shared
def _remembered(graph: Graph, settings: DataRadii, scale: Scale) -> DataUncertainty:
    return DataUncertainty(**_data_radii(graph.structure(), settings, scale))


@stored
def _data_radii(graph: Graph, settings: DataRadii, scale: Scale) -> Arrays:
    n = graph.num_nodes
    rebuilt = Reconstruction(graph, scale)
    step = min(settings.step, 5) if n < SMALL_GRAPH else settings.step
    shares = _view_shares(rebuilt, settings.first_rank, step)
    block, outside, row_sums = (_cut_consensus if settings.cut else _consensus)(rebuilt, shares)

    # In an approximated graph, the other entries of a row stand at their exact mean.
    others = n - rebuilt.row_totals(torch.ones(1, 1).expand_as(block), torch.ones_like(outside))
    rest = ((row_sums - rebuilt.row_totals(block, outside)) / others.clamp(min=1)).clamp(0, 1)
    term = {
        "binary_deviation": binary_deviation,
        "standard_deviation": torch.square,
        "entropy": torch.special.entr,
    }[settings.measure]
    totals = rebuilt.row_totals(term(block), term(outside)) + others * term(rest)
    if settings.measure == "standard_deviation":
        radii = (totals / n - (row_sums / n) ** 2).clamp(min=0).sqrt()
    elif settings.measure == "entropy":  # Of the row as a distribution, as a share of ln n.
        mass = row_sums.clamp(min=1e-12)
        radii = (totals / mass + mass.log()).clamp(min=0) / np.log(max(n, 2))
    else:
        radii = totals / n  # Eq. 2.4

    on_edges = tensor(_on_edges(graph, rebuilt, block, outside))
    return {
        "radii": rescaled(array(radii), 1e-4 / n + 1e-8) if settings.rescale else array(radii),
        "edge_consensus": array(on_edges),
        "edge_uncertainty": array(binary_deviation(on_edges)),
    }


def _view_shares(rebuilt: Reconstruction, first: int, step: int) -> dict[int, float]:
    """The views' ranks, and their shares of W. A few views stand for all that are not computed."""
    ranks = np.arange(first, len(rebuilt.vectors), step)
    groups = [[rank] for rank in ranks[ranks < rebuilt.max_rank]]
    groups += [list(group) for group in np.array_split(ranks[ranks >= rebuilt.max_rank], 8)]
    shares = {int(np.median(group)): len(group) / len(ranks) for group in groups if group}
    return shares or {rebuilt.max_rank: 1.0}


def _consensus(rebuilt: Reconstruction, shares: dict[int, float]) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 2.3 on the candidate pairs, and its row sums. Uncut, W is one filter plus a constant."""
    weights, fill, offset = np.zeros_like(rebuilt.weights), 0.0, 0.0
    for rank in rebuilt.at_ranks(shares):
        low, high = rebuilt.extremes()
        if high - low > 1e-6:
            factor = shares[rank] / (high - low)
            weights += factor * rebuilt.weights
            fill, offset = fill + factor * rebuilt.fill, offset - factor * low
    rebuilt.move_to(weights, fill)
    block, outside = (rebuilt.block + offset).clamp_(0, 1), (rebuilt.outside + offset).clamp_(0, 1)
    if rebuilt.exact:
        return block, outside, rebuilt.row_totals(block, outside)
    vectors = rebuilt.vectors.double()
    row_sums = vectors @ (tensor(weights) * vectors.sum(0)) + offset * len(vectors)
    return block, outside, row_sums + fill * tensor(rebuilt.adjacency.sum(axis=1))


def _cut_consensus(
    rebuilt: Reconstruction, shares: dict[int, float]
) -> tuple[Tensor, Tensor, Tensor]:
    block, outside = torch.zeros_like(rebuilt.block), torch.zeros_like(rebuilt.outside)
    for rank in rebuilt.at_ranks(shares):
        middle = sum(rebuilt.extremes()) / 2 + 1e-6
        block.add_(rebuilt.block > middle, alpha=shares[rank])
        outside.add_(rebuilt.outside > middle, alpha=shares[rank])
    block, outside = block.clamp_(max=1), outside.clamp_(max=1)  # Rounded shares can pass 1.
    return block, outside, rebuilt.row_totals(block, outside)


def _on_edges(graph: Graph, rebuilt: Reconstruction, block: Tensor, outside: Tensor) -> np.ndarray:
    pairs = rebuilt.outside_pairs
    entries = array(outside), (array(pairs.rows), array(pairs.columns))
    values = entries_at(sp.csr_array(entries, shape=graph.adjacency.shape), graph.edges)
    inside = np.isin(graph.edges, rebuilt.anchors).all(axis=1)
    i, j = np.searchsorted(rebuilt.anchors, graph.edges[inside]).T
    values[inside] = array(block)[i, j]
    return values
