"""Meta-PGD: Mujkanovic, Geisler, Günnemann and Bojchevski, "Are Defenses for Graph Neural Networks
Robust?", NeurIPS 2022.

Projected ascent on fractional flips, along the meta-gradient of the tanh margin.

Departures. The authors unroll Adam on the defense itself. This unrolls Meta's linear surrogate,
on features that weigh rare words up, as Adam's scaling does. And they round by the best of 100
draws, which here loses most of the harm, since the fractions spread over tens of thousands of
pairs. So one draw only starts a search among whole flips at the labelled nodes.
"""

from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor

from rege_bench.attacks.base import Attack
from rege_bench.attacks.exchange import Slopes, exchanged
from rege_bench.attacks.guesses import class_beliefs
from rege_bench.attacks.surrogate import InnerTraining, Surrogate, tanh_margin
from rege_bench.compute import array, progress, tensor
from rege_bench.graph import Graph, TrainingLabels, entries_at, symmetric
from rege_bench.models.pair_gradient import PairGradient
from rege_bench.models.pgd import Relaxation
from rege_bench.models.sparse import Sparse

SQUARED_ROW_LENGTH = 16  # About that of Cora's features, for which Meta's learning rate was set.
OFFERS_A_NODE = 3
EXCHANGED_SHARE = 0.1
MOST_ROUNDS_A_FLIP = 3


def as_adam_sees(x: sp.csr_array) -> sp.csr_array:
    """Each feature over the cube root of its energy, and all at a scale that the surrogate
    learns."""
    squares = x.power(2)
    weighted = x @ sp.diags_array(
        (squares.sum(axis=0) + squares.sum() / max(x.nnz, 1) + 1e-12) ** (-1 / 3)
    )
    energy = max(weighted.power(2).sum() / x.shape[0], 1e-12)
    return sp.csr_array(weighted * (SQUARED_ROW_LENGTH / energy) ** 0.5, dtype=np.float32)


def slopes_at_nodes(
    gradient: PairGradient, graph: Graph, nodes: np.ndarray, flips: np.ndarray
) -> Slopes:
    """Each of the `nodes` offers its best few partners. `graph` is the clean one."""
    gains = gradient.rows(nodes)
    i, j = tensor(np.stack(graph.adjacency[nodes].nonzero()))
    gains[i, j] *= -1
    gains[torch.arange(len(nodes)), tensor(nodes)] = -torch.inf
    i, j = tensor(np.stack(symmetric(flips, graph.num_nodes)[nodes].nonzero()))
    gains[i, j] = -torch.inf
    best, partners = gains.topk(min(OFFERS_A_NODE, graph.num_nodes))
    offered = np.stack([np.repeat(nodes, best.shape[1]), array(partners).ravel()], axis=1)
    made = array(gradient.at(tensor(flips))) * (1 - 2 * entries_at(graph.adjacency, flips))
    return Slopes(made, offered, array(best).ravel())


class MetaGradients:
    """The meta-gradient of the attacker's loss on any edges, from new initial weights each time."""

    def __init__(
        self, inner: InnerTraining, graph: Graph, labels: TrainingLabels, seed: int
    ) -> None:
        self._inner, self._labels, self._x = inner, labels, Sparse(as_adam_sees(graph.x))
        self._victims = tensor(labels.victims(graph.num_nodes))
        self._guesses = class_beliefs(graph, labels, seed).argmax(1)[self._victims]

    def loss(self, logits: Tensor) -> Tensor:
        return tanh_margin(logits[self._victims], self._guesses)

    def __call__(self, adjacency: sp.csr_array) -> PairGradient:
        weights = self._inner.first_weights(self._x.shape[1], self._labels.num_classes, "fan_out")
        surrogate = Surrogate(self._inner, adjacency, self._x, self._labels, weights)
        if not surrogate.logits.isfinite().all():
            raise FloatingPointError("The surrogate diverged. Lower attack.lr.")
        return surrogate.meta_gradient(self.loss)


class MetaPGD(InnerTraining, Attack):
    """Step t of the ascent has the length `step_size` · budget / √t. A small budget gets fewer
    `exchanges`."""

    max_nodes: ClassVar[float] = 20_000

    ascent_steps: NonNegativeInt = 40
    step_size: PositiveFloat = 0.04
    exchanges: NonNegativeInt = 600

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        meta_gradient, s = MetaGradients(self, graph, labels, self.seed), Relaxation(graph, budget)
        for t in progress(range(1, self.ascent_steps + 1), "Meta-PGD"):
            gradient = meta_gradient(s.edges().matrix())
            length = gradient.rows(labels.train).norm().item()  # Nearly all of it is in these rows.
            s.ascend(gradient, self.step_size * budget / t**0.5 / max(length, 1e-12))

        def slopes_at(flips: np.ndarray) -> Slopes:
            gradient = meta_gradient(graph.structure().flip(flips).adjacency)
            return slopes_at_nodes(gradient, graph, labels.train, flips)

        drawn = s.pairs[array(torch.rand(len(s.values))) < s.values][:budget]
        rounds = min(self.exchanges, MOST_ROUNDS_A_FLIP * budget)
        return exchanged(drawn, budget, rounds, EXCHANGED_SHARE, slopes_at)
