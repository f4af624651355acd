"""Parts of the networks that keep their weights in an MLP, and spread over many hops beside it."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from rege_bench.compute import array, shared, tensor
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.edges import pattern
from rege_bench.models.gcn import Init, Layer
from rege_bench.models.noise import dropout
from rege_bench.models.normalization import normalized_values
from rege_bench.models.operators import Identity, Operator, WeightedEdges, operator
from rege_bench.models.sparse import Sparse


@dataclass(frozen=True)
class WholeGraph:
    """Every node's features, Â, and the rows whose logits are wanted.

    After many hops a receptive field is the whole graph, so nothing is cut away.
    """

    x: Sparse | Tensor
    a: Operator
    rows: Tensor | slice


def selected(rows: np.ndarray | None) -> Tensor | slice:
    return slice(None) if rows is None else tensor(rows)


def compressed(edges: WeightedEdges) -> Sparse:
    """The same entries and gradient in CSR form, whose products are several times as fast."""
    order = edges.rows.argsort(stable=True)
    matrix = pattern(array(edges.rows[order]), array(edges.columns[order]), edges.num_nodes)
    return matrix.with_values(edges.values.index_select(0, order))


def propagation(edges: WeightedEdges) -> Sparse:
    """Â, with a gradient in the edges' values."""
    looped = edges.with_loops()
    return compressed(looped.with_values(normalized_values(looped)))


@shared
def features_of(graph: Graph, unit: bool) -> Sparse | Tensor:
    """X, with rows of L1 norm 1 if `unit`."""
    return operator(unit_rows(graph.x, 1) if unit else graph.x)


def dropped(x: Sparse | Tensor, rate: float, training: bool) -> Sparse | Tensor:
    """Dropout on features in either form. A zero stays a zero, so it needs no draw."""
    if isinstance(x, Tensor):
        return dropout(x, rate, training)
    return x.with_values(dropout(x.values, rate, training)) if training and rate else x


class TwoLayers(nn.Module):
    """An MLP with dropout on its hidden layer."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rate: float, init: Init) -> None:
        super().__init__()
        self.first = Layer(inputs, hidden, init)
        self.second = Layer(hidden, outputs, init)
        self.rate = rate

    def hidden(self, x: Operator) -> Tensor:
        return self.first.forward(Identity(), x).relu()

    def output(self, hidden: Tensor) -> Tensor:
        return self.second.forward(Identity(), dropout(hidden, self.rate, self.training))
