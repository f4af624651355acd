"""RUNG: Hou, Feng, Derr and Liu, "Robust Graph Neural Networks via Unbiased Aggregation",
NeurIPS 2024, as its code was first released.

An MLP's logits F⁰ are smoothed by K steps of Eq. 8. Each step weighs an edge by the minimax concave
penalty, w = max(0, 1/(2z) − 1/(2γ)), of the distance y = ‖f_i/√d_i − f_j/√d_j‖ between its ends:

    f_i ← (Σ_j w_ij Â_ij f_j + λ f_i⁰) / (Σ_j w_ij A_ij / d_i + λ).

That code takes the root twice, z = √(y + 0.01), so γ = 6 cuts an edge at y ≈ 36. A later revision
has the paper's z = √(y² + 0.01) with γ = 36, which is `root_twice=false gamma=36`.

Training holds the weights w constant, as the authors do. The trained network's gradient passes
through them, so that an attacker sees which edges would be cut.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.defenses.base import Architecture
from rege_bench.graph import Graph
from rege_bench.models.decoupled import TwoLayers, compressed, features_of, selected
from rege_bench.models.network import Network
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share
from rege_bench.training.loop import Training

SMOOTHING = 0.01


@dataclass(frozen=True)
class RUNGInputs:
    x: Operator
    adjacency: Sparse  # A, without loops
    degree: Tensor  # n × 1, with loops
    rows: Tensor | slice


class UnbiasedNetwork(Network):
    def __init__(self, settings: "RUNG", num_features: int, num_classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.mlp = TwoLayers(num_features, settings.hidden, num_classes, settings.dropout, "fan_in")

    def weighted(self, a: Sparse, scaled: Tensor) -> Sparse:
        """w ⊙ A, for the rows f_i / √d_i."""
        scaled = scaled.detach() if self.training else scaled
        differences = scaled.index_select(0, a.rows) - scaled.index_select(0, a.columns)
        y = torch.linalg.vector_norm(differences, dim=1)
        z = ((y if self.settings.root_twice else y * y) + SMOOTHING).sqrt()
        return a.with_values(a.values * (0.5 / z - 0.5 / self.settings.gamma).relu())

    def smoothed(self, inputs: RUNGInputs, first: Tensor) -> Tensor:
        scale, anchor = inputs.degree.rsqrt(), self.settings.anchor
        # Eq. 8 in the variable f / √d, where Â's two scalings become one.
        scaled = first * scale
        pull = anchor * inputs.degree * scaled
        for _ in range(self.settings.steps):
            w = self.weighted(inputs.adjacency, scaled)
            totals = torch.zeros_like(scale).index_add(0, w.rows, w.values[:, None])
            scaled = (w @ scaled + pull) / (totals + anchor * inputs.degree)
        return (scaled / scale)[inputs.rows]

    def forward(self, inputs: RUNGInputs, noise: Tensor | None = None) -> Tensor:
        return self.smoothed(inputs, self.mlp.output(self.mlp.hidden(inputs.x)))

    def embed(self, inputs: RUNGInputs) -> Tensor:
        """The logits, since the hidden layer knows no edge."""
        return self.forward(inputs)


class RUNG(Architecture):
    training: Training = Training(epochs=300, lr=0.05, select="last")
    hidden: PositiveInt = 64
    dropout: Share = 0.5
    steps: NonNegativeInt = 10  # K
    gamma: PositiveFloat = 6.0
    anchor: PositiveFloat = 0.1111  # λ = 1/0.9 − 1
    root_twice: bool = True

    def build(self, num_features: int, num_classes: int) -> Network:
        return UnbiasedNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> RUNGInputs:
        whole = self.relaxed_inputs(graph, WeightedEdges.of(graph.adjacency))
        return replace(whole, rows=selected(rows))

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> RUNGInputs:
        degree = 1 + edges.row_sums()[:, None]
        return RUNGInputs(features_of(graph, False), compressed(edges), degree, slice(None))
