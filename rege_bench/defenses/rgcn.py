"""RGCN: Zhu, Zhang, Cui and Zhu, "Robust Graph Convolutional Networks Against Adversarial
Attacks", KDD 2019, with the settings of DeepRobust's example.

Each node carries a mean and a variance, and neighbours with a high variance count for less.

Departure: the selected epoch's weights are restored and predict with the mean. Both public codes
sample at evaluation too, which makes their predictions random.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, elu

from rege_bench.defenses.base import Architecture
from rege_bench.graph import Graph
from rege_bench.models.gcn import initial_weight
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.models.normalization import Normalized, normalized
from rege_bench.models.operators import Operator, WeightedEdges, reach
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share
from rege_bench.training.loop import Training


@dataclass(frozen=True)
class GaussianInputs:
    """For each layer, Â for the means and Â₂ = D⁻¹ (A + I) D⁻¹ for the variances."""

    x: Sparse
    first: tuple[Operator, Operator]
    second: tuple[Operator, Operator]


def propagate(
    mean: Tensor, variance: Tensor, operators: tuple[Operator, Operator], gamma: float
) -> tuple[Tensor, Tensor]:
    attention = (-gamma / math.log(2) * variance).exp2()  # Four times as fast as exp on an AMD CPU.
    return operators[0] @ (mean * attention), operators[1] @ (variance * attention * attention)


def divergence(mean: Tensor, variance: Tensor) -> Tensor:
    """KL from the standard normal: summed over the nodes, averaged over the units."""
    total = mean.ravel() @ mean.ravel() + variance.sum() - (variance + 1e-8).log().sum()
    return (total - mean.numel()) / (2 * mean.shape[1])


class GaussianNetwork(Network):
    def __init__(self, settings: "RGCN", num_features: int, num_classes: int) -> None:
        super().__init__()
        self.settings, h = settings, settings.hidden
        # Layer 1's W_μ and W_σ lie side by side, so that one sparse product serves both.
        self.first = nn.Parameter(
            torch.cat([initial_weight(num_features, h, "glorot") for _ in range(2)], dim=1)
        )
        self.mean = nn.Parameter(initial_weight(h, num_classes, "glorot"))
        self.variance = nn.Parameter(initial_weight(h, num_classes, "glorot"))

    def _dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout, self.training)

    def input_gaussians(self, inputs: GaussianInputs) -> tuple[Tensor, Tensor]:
        x = inputs.x.with_values(self._dropped(inputs.x.values))
        mean, variance = (x @ self.first).chunk(2, dim=1)
        return elu(mean.contiguous()), variance.relu()

    def logits(self, inputs: GaussianInputs, mean: Tensor, variance: Tensor) -> Tensor:
        mean, variance = propagate(mean, variance, inputs.first, self.settings.gamma)
        mean = elu(self._dropped(mean) @ self.mean)
        variance = (self._dropped(variance) @ self.variance).relu()
        mean, variance = propagate(mean, variance, inputs.second, self.settings.gamma)
        return mean + torch.randn_like(mean) * (variance + 1e-8).sqrt() if self.training else mean

    def forward(self, inputs: GaussianInputs, noise: Tensor | None = None) -> Tensor:
        return self.logits(inputs, *self.input_gaussians(inputs))

    def embed(self, inputs: GaussianInputs) -> Tensor:
        return propagate(*self.input_gaussians(inputs), inputs.first, self.settings.gamma)[0]

    def loss(self, inputs: GaussianInputs, answers: Tensor, noise: Tensor | None = None) -> Tensor:
        gaussians = self.input_gaussians(inputs)
        return (
            cross_entropy(self.logits(inputs, *gaussians), answers)
            + self.settings.kl_weight * divergence(*gaussians)
            + self.settings.l2_weight * (self.first.ravel() @ self.first.ravel())
        )


class RGCN(Architecture):
    uses_weights: ClassVar[bool] = False

    training: Training = Training(weight_decay=0)
    hidden: PositiveInt = 32
    dropout: Share = 0.6
    gamma: NonNegativeFloat = 1.0
    kl_weight: NonNegativeFloat = 5e-4
    l2_weight: NonNegativeFloat = 5e-4

    def build(self, num_features: int, num_classes: int) -> Network:
        return GaussianNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GaussianInputs:
        # The KL term is over all nodes, so X stays whole. Without weights, Â₂ is Â ⊙ Â.
        a = normalized(graph.unweighted().adjacency)
        second, hidden_nodes = reach(a, np.arange(graph.num_nodes) if rows is None else rows)
        first, second = ((Sparse(part), Sparse(part * part)) for part in (a[hidden_nodes], second))
        return GaussianInputs(Sparse(graph.x), first, second)

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GaussianInputs:
        a = Normalized.of(edges, graph.num_nodes)
        both = a, replace(a, scale=a.scale**2)
        return GaussianInputs(Sparse(graph.x), both, both)
