"""GNNGuard: Zhang and Zitnik, "GNNGuard: Defending Graph Neural Networks against Adversarial
Attacks", NeurIPS 2020, as its code was released.

Before each layer, edges are weighted by the cosine of their ends, and pruned below a threshold.
The released code has neither the paper's learned pruning nor its memory between layers.

Without features every cosine is 0, so every edge is pruned and the method scores chance.
`guard_without_features=false` then trains a plain GCN instead.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from rege_bench.compute import tensor
from rege_bench.defenses.base import Architecture
from rege_bench.defenses.cosines import edge_cosines
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN, Layer, feature_operator
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.models.normalization import normalized_values
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained, train_model


def guard(
    edges: WeightedEdges, cosines: Tensor, threshold: float
) -> tuple[WeightedEdges, WeightedEdges]:
    """A layer's operator, and the surviving edges. An edge's value is its presence."""
    keep = (cosines >= threshold) & (cosines > 0)
    survivors, s = edges.only(keep), cosines[keep]
    present = survivors.values
    # An edge counts whole in its own denominator, so that α ≤ 1 at fractional presence too.
    totals = survivors.with_values(present * s).row_sums()
    alpha = s / (totals[survivors.rows] + (1 - present) * s)
    own = (1 / (survivors.row_sums() + 1)).exp()
    omega = survivors.with_values(present * alpha.exp()).with_loops(own)
    # ω is not symmetric, and a message carries the weight from its sender's row.
    return omega.with_values(normalized_values(omega)).T, survivors


@dataclass(frozen=True)
class GuardedInputs:
    """The first layer's operator depends on the features alone, so it is computed once."""

    x: Operator
    first: WeightedEdges
    survivors: WeightedEdges
    rows: Tensor | slice


class GuardedNetwork(Network):
    def __init__(self, settings: "GNNGuard", num_features: int, num_classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.first = Layer(num_features, settings.hidden, "glorot")
        self.second = Layer(settings.hidden, num_classes, "glorot")

    def embed(self, inputs: GuardedInputs) -> Tensor:
        return self.first.forward(inputs.first, inputs.x).relu()

    def forward(self, inputs: GuardedInputs, noise: Tensor | None = None) -> Tensor:
        hidden, edges = self.embed(inputs), inputs.survivors
        unit = normalize(hidden.detach(), dim=1)
        cosines = edges.sampled(unit, unit)
        second, _ = guard(edges, cosines, self.settings.threshold)
        hidden = dropout(hidden, self.settings.dropout, self.training)
        return self.second.forward(second, hidden)[inputs.rows]


class GNNGuard(Architecture):
    uses_weights: ClassVar[bool] = False

    training: Training = Training(weight_decay=0)
    hidden: PositiveInt = 16
    dropout: Share = 0.5
    threshold: Share = 0.1
    guard_without_features: bool = True

    @property
    def blind_without_features(self) -> bool:
        return self.guard_without_features

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        if graph.features is None and not self.guard_without_features:
            model = GCN(hidden=self.hidden, dropout=self.dropout, init="glorot")
            return train_model(model, self.training, graph, labels)
        return super().train(graph, labels, seed)

    def build(self, num_features: int, num_classes: int) -> Network:
        return GuardedNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GuardedInputs:
        whole = self.relaxed_inputs(graph, WeightedEdges.of(graph.unweighted().adjacency))
        return whole if rows is None else replace(whole, rows=tensor(rows))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GuardedInputs:
        first, survivors = guard(edges, edge_cosines(graph, edges), self.threshold)
        return GuardedInputs(feature_operator(graph), first, survivors, slice(None))
