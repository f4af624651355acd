"""REGE's data-dependent radii (section 2.1, Algorithm 1): how much a node's views disagree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.graph import Graph, Labels
from rege_bench.settings import Settings
from rege_bench.storage import Arrays, stored
from rege_bench.uncertainty.large_consensus import EstimatedConsensus
from rege_bench.uncertainty.reconstruction import Reconstruction
from rege_bench.uncertainty.spectrum import SMALL_GRAPH, Scale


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
    step = min(settings.step, 5) if n < SMALL_GRAPH else settings.step
    ranks = np.arange(settings.first_rank, n, step) if settings.first_rank < n else np.array([n])
    w: Consensus | EstimatedConsensus
    if scale.is_exact(graph):
        w = Consensus(graph, ranks, settings.cut)
    else:
        w = EstimatedConsensus(graph, ranks, settings.cut, scale)
    radii = array(_row_measure(w, settings.measure, n))
    on_edges = w.at(graph.edges)
    return {
        "radii": rescaled(radii, 1e-4 / n + 1e-8) if settings.rescale else radii,
        "edge_consensus": array(on_edges),
        "edge_uncertainty": array(binary_deviation(on_edges)),
    }


class Consensus:
    """Steps 1 to 3 of Algorithm 1: W, the mean of the views (Eq. 2.3)."""

    def __init__(self, graph: Graph, ranks: np.ndarray, cut: bool) -> None:
        view = Reconstruction(graph)  # Step 1: the eigendecomposition.
        total = torch.zeros_like(view.matrix)
        offset = 0.0
        for _ in view.at_ranks(ranks):  # Step 2: A_k, scaled to [0, 1].
            low, high = view.extremes()
            if cut:
                total += view.matrix > (low + high) / 2 + 1e-6
            elif high - low > 1e-6:
                total.add_(view.matrix, alpha=1 / (high - low))
                offset += low / (high - low)
        self._w = total.sub_(offset).div_(len(ranks)).clamp_(0, 1)  # Step 3.

    def row_means(self, term: Callable[[Tensor], Tensor]) -> Tensor:
        """(1/n) Σ_j term(W_ij) for each node i."""
        return term(self._w).mean(1, dtype=torch.float64)

    def at(self, edges: np.ndarray) -> Tensor:
        return self._w[*tensor(edges).T]


def _row_measure(w: Consensus | EstimatedConsensus, measure: str, n: int) -> Tensor:
    """Step 4: a radius from each row of W. Figure 2 compares Eq. 2.4 with two other measures."""
    if measure == "binary_deviation":
        return w.row_means(binary_deviation)
    mean = w.row_means(torch.positive)
    if measure == "standard_deviation":
        return (w.row_means(torch.square) - mean**2).clamp(min=0).sqrt()
    # The entropy of the row as a distribution, as a share of its largest value ln n.
    mean = mean.clamp(min=1e-12 / n)
    entropy = w.row_means(torch.special.entr) / mean + (n * mean).log()
    return entropy.clamp(min=0) / np.log(max(n, 2))
