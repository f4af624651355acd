"""The two-layer GCN of Kipf and Welling (ICLR 2017): Z = Â σ(Â X W1 + b1) W2 + b2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from rege_bench.compute import shared, tensor
from rege_bench.graph import Graph
from rege_bench.models.network import Model, Network
from rege_bench.models.noise import add_noise, dropout
from rege_bench.models.normalization import Normalized, normalized
from rege_bench.models.operators import Operator, WeightedEdges, operator, reach, times
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Settings, Share

Init = Literal["fan_out", "fan_in", "glorot"]


def initial_weight(inputs: int, outputs: int, init: Init) -> Tensor:
    bound = {"fan_out": outputs, "fan_in": inputs, "glorot": (inputs + outputs) / 6}[init] ** -0.5
    return torch.empty(inputs, outputs).uniform_(-bound, bound)


class Layer(nn.Module):
    """Â H W + b, for H and Â in any operator form."""

    def __init__(self, inputs: int, outputs: int, init: Init, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(initial_weight(inputs, outputs, init))
        bound = {"fan_out": outputs**-0.5, "fan_in": inputs**-0.5, "glorot": 0}[init]
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound)) if bias else None

    def forward(self, propagation: Operator, h: Operator) -> Tensor:
        return self.spread(propagation, times(h, self.weight))

    def spread(self, propagation: Operator, projected: Tensor) -> Tensor:
        return self._biased(times(propagation, projected))

    def spread_first(self, propagation: Operator, h: Tensor) -> Tensor:
        """The same as `forward` for a linear Â, and cheaper where Â has few rows."""
        return self._biased(times(times(propagation, h), self.weight))

    def _biased(self, result: Tensor) -> Tensor:
        return result if self.bias is None else result + self.bias


@dataclass(frozen=True)
class GCNInputs:
    """The features and both layers' operators, perhaps cut down to what some rows can see."""

    x: Operator
    first: Operator
    second: Operator
    hidden_nodes: Tensor | None = None
    output_nodes: Tensor | None = None


@shared
def feature_operator(graph: Graph) -> Operator:
    """X, ready to multiply by. An attack asks for it at every step."""
    return operator(graph.x)


def receptive_field(
    propagation: sp.csr_array, x: sp.csr_array, rows: np.ndarray | None
) -> GCNInputs:
    """Only those rows of Â and X that the logits of `rows` depend on."""
    if rows is None:
        whole = Sparse(propagation)
        return GCNInputs(operator(x), whole, whole)
    second, hidden_nodes = reach(propagation, rows)
    first, input_nodes = reach(propagation, hidden_nodes)
    return GCNInputs(
        operator(x[input_nodes]), Sparse(first), Sparse(second), tensor(hidden_nodes), tensor(rows)
    )


class GCNShape(Settings):
    hidden: PositiveInt = 16
    dropout: Share = 0.5
    relu: bool = True
    bias: bool = True
    init: Init = "fan_out"


class GCNNetwork(Network):
    def __init__(self, shape: GCNShape, num_features: int, num_classes: int) -> None:
        super().__init__()
        self.shape = shape
        self.first = Layer(num_features, shape.hidden, shape.init, shape.bias)
        self.second = Layer(shape.hidden, num_classes, shape.init, shape.bias)

    def embed(self, inputs: GCNInputs) -> Tensor:
        hidden = self.first.forward(inputs.first, inputs.x)
        return hidden.relu() if self.shape.relu else hidden

    def forward(self, inputs: GCNInputs, noise: Tensor | None = None) -> Tensor:
        hidden = add_noise(self.embed(inputs), noise, inputs.hidden_nodes)
        hidden = dropout(hidden, self.shape.dropout, self.training)
        few_rows = inputs.output_nodes is not None and isinstance(inputs.second, Sparse)
        logits = (self.second.spread_first if few_rows else self.second.forward)(
            inputs.second, hidden
        )
        return add_noise(logits, noise, inputs.output_nodes)


class GCN(GCNShape, Model):
    """The defaults are DeepRobust's, on which the published figures rest."""

    @property
    def side_by_side(self) -> bool:
        return type(self) is GCN

    def build(self, num_features: int, num_classes: int) -> GCNNetwork:
        return GCNNetwork(self, num_features, num_classes)

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> GCNInputs:
        return receptive_field(normalized(graph.adjacency), graph.x, rows)

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> GCNInputs:
        propagation = Normalized.of(edges, graph.num_nodes)
        return GCNInputs(feature_operator(graph), propagation, propagation)
