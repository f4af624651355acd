"""GRAND: Feng et al., "Graph Random Neural Networks for Semi-Supervised Learning on Graphs",
NeurIPS 2020, with the settings that Mujkanovic et al. (NeurIPS 2022) tuned for these graphs.

Each of S samples drops whole nodes' features, averages what is left over 0 to K hops, and gives it
to an MLP. The loss is the samples' cross-entropy, plus λ times their squared distance from their
sharpened mean prediction, on all nodes.

Departures. Weights are uniform; the code's shifted normal looks like a slip. With `shared_mask`,
the MLP's input dropout drops the same features at every node of a sample. Each node's draws, and so
the expected loss and gradient, stay as they were. The mask then applies to the first weights, and
only the hidden width is spread over the graph, where the authors spread every feature.
"""

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy

from rege_bench.compute import require_memory
from rege_bench.defenses.base import Architecture
from rege_bench.graph import Graph
from rege_bench.models.decoupled import TwoLayers, WholeGraph, features_of, propagation, selected
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.settings import Share
from rege_bench.training.loop import Training


def mean_over_hops(a: Operator, values: Tensor, hops: int) -> Tensor:
    """Σ_k Â^k values / (K + 1), by Horner's rule."""
    total = values
    for _ in range(hops):
        total = values + a @ total
    return total / (hops + 1)


def consistency(logits: Tensor, temperature: float) -> Tensor:
    """For logits of shape samples × classes × n. The sharpened mean is a fixed target."""
    probabilities = logits.softmax(1)
    target = (probabilities.detach().mean(0).log() / temperature).softmax(0)
    return (probabilities - target).square().sum(1).mean()


class RandomPropagationNetwork(Network):
    def __init__(self, settings: "GRAND", num_features: int, num_classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.mlp = TwoLayers(
            num_features, settings.hidden, num_classes, settings.dropout, "fan_out"
        )

    def embed(self, inputs: WholeGraph) -> Tensor:
        """In place of the drop, the features shrink to their expectation under it."""
        projected = inputs.x @ self.mlp.first.weight * (1 - self.settings.node_dropout)
        spread = mean_over_hops(inputs.a, projected, self.settings.hops)
        return self._activated(spread[inputs.rows])

    def _activated(self, spread: Tensor) -> Tensor:
        assert self.mlp.first.bias is not None
        return (spread + self.mlp.first.bias).relu()

    def sampled_logits(self, inputs: WholeGraph) -> Tensor:
        """One random propagation's logits, for every node."""
        settings, weight = self.settings, self.mlp.first.weight
        kept = dropout(weight.new_ones(inputs.x.shape[0], 1), settings.node_dropout, True)
        kept = kept * (1 - settings.node_dropout)
        if settings.shared_mask:
            mask = dropout(weight.new_ones(len(weight), 1), settings.input_dropout, True)
            spread = mean_over_hops(inputs.a, kept * (inputs.x @ (mask * weight)), settings.hops)
        else:
            x = kept * (inputs.x @ torch.eye(len(weight)))
            x = mean_over_hops(inputs.a, x, settings.hops)
            spread = dropout(x, settings.input_dropout, True) @ weight
        return self.mlp.output(self._activated(spread))

    def forward(self, inputs: WholeGraph, noise: Tensor | None = None) -> Tensor:
        return self.mlp.output(self.embed(inputs))

    def loss(self, inputs: WholeGraph, answers: Tensor, noise: Tensor | None = None) -> Tensor:
        settings = self.settings
        logits = torch.stack([self.sampled_logits(inputs).T for _ in range(settings.samples)])
        supervised = cross_entropy(logits[:, :, inputs.rows], answers.expand(len(logits), -1))
        return supervised + settings.consistency * consistency(logits, settings.temperature)


class GRAND(Architecture):
    training: Training = Training(
        epochs=3000, lr=0.05, weight_decay=1e-4, select="loss", patience=50
    )
    hidden: PositiveInt = 32
    dropout: Share = 0.5
    input_dropout: Share = 0.5
    node_dropout: Share = 0.5  # δ
    hops: NonNegativeInt = 8  # K
    samples: PositiveInt = 4  # S
    consistency: NonNegativeFloat = 1.0  # λ
    temperature: PositiveFloat = 0.5  # T
    shared_mask: bool = True

    def check(self, graph: Graph) -> None:
        n, f = graph.x.shape
        dense = 0 if self.shared_mask else 4 * f * ((self.samples + 4) * n + f)
        require_memory(dense, "GRAND's dense features", "Use defense.shared_mask=true.")

    def build(self, num_features: int, num_classes: int) -> Network:
        return RandomPropagationNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> WholeGraph:
        a = propagation(WeightedEdges.of(graph.adjacency))
        return WholeGraph(features_of(graph, True), a, selected(rows))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> WholeGraph:
        return WholeGraph(features_of(graph, True), propagation(edges), slice(None))
