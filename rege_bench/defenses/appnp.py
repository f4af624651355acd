"""APPNP: Gasteiger, Bojchevski and Günnemann, "Predict then Propagate: Graph Neural Networks meet
Personalized PageRank", ICLR 2019.

An MLP's logits H are spread by K steps of Z ← (1 − α) Â Z + α H (Eq. 4). That is Σ_k γ_k Â^k H,
where γ_k = α (1 − α)^k and the last is (1 − α)^K.

Departures, as in the version that GPR-GNN's authors compare with: Â gets no dropout, the decay is
5e-4 on all weights, and the validation loss alone picks the epoch.
"""

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from rege_bench.defenses.base import Architecture
from rege_bench.graph import Graph
from rege_bench.models.decoupled import (
    TwoLayers,
    WholeGraph,
    dropped,
    features_of,
    propagation,
    selected,
)
from rege_bench.models.network import Network
from rege_bench.models.operators import WeightedEdges
from rege_bench.settings import Share
from rege_bench.training.loop import Training


class PageRankNetwork(Network):
    def __init__(self, settings: "APPNP", num_features: int, num_classes: int) -> None:
        super().__init__()
        self.mlp = TwoLayers(num_features, settings.hidden, num_classes, settings.dropout, "fan_in")
        alpha, hops = settings.teleport, settings.hops
        self.gamma = torch.tensor(
            [alpha * (1 - alpha) ** k for k in range(hops)] + [(1 - alpha) ** hops]
        )

    def embed(self, inputs: WholeGraph) -> Tensor:
        """The hidden layer, spread as the logits are. Unspread, it would know no edge."""
        return self.spread(inputs, self.mlp.hidden(inputs.x))

    def own_logits(self, inputs: WholeGraph) -> Tensor:
        return self.mlp.output(self.mlp.hidden(dropped(inputs.x, self.mlp.rate, self.training)))

    def spread(self, inputs: WholeGraph, h: Tensor) -> Tensor:
        powers = [h]
        for _ in range(len(self.gamma) - 1):
            powers.append(inputs.a @ powers[-1])
        return torch.tensordot(self.gamma, torch.stack(powers), dims=1)[inputs.rows]

    def forward(self, inputs: WholeGraph, noise: Tensor | None = None) -> Tensor:
        return self.spread(inputs, self.own_logits(inputs))


class APPNP(Architecture):
    training: Training = Training(epochs=1000, select="loss", patience=100)
    hidden: PositiveInt = 64
    dropout: Share = 0.5
    hops: NonNegativeInt = 10  # K
    teleport: float = Field(0.1, ge=0, le=1)  # α
    unit_features: bool = True

    def build(self, num_features: int, num_classes: int) -> Network:
        return PageRankNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> WholeGraph:
        a = propagation(WeightedEdges.of(graph.adjacency))
        return WholeGraph(features_of(graph, self.unit_features), a, selected(rows))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> WholeGraph:
        return WholeGraph(features_of(graph, self.unit_features), propagation(edges), slice(None))
