"""PyTorch Geometric networks as models: GAT and GraphSAGE."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from rege_bench.compute import tensor
from rege_bench.graph import Graph
from rege_bench.models.gcn import Layer
from rege_bench.models.network import Model, Network
from rege_bench.models.noise import add_noise, dropout
from rege_bench.models.operators import Identity, Operator, operator, reach
from rege_bench.settings import Share


@dataclass(frozen=True)
class Subgraph:
    """`nodes` are the subgraph's nodes, and `rows` the wanted positions among them."""

    x: Operator
    edge_index: Tensor
    nodes: Tensor
    rows: Tensor


def _subgraph(
    adjacency: sp.csr_array, x: Operator, nodes: np.ndarray, rows: np.ndarray | None
) -> Subgraph:
    targets, sources = adjacency[nodes][:, nodes].nonzero()
    wanted = np.arange(len(nodes)) if rows is None else np.searchsorted(nodes, rows)
    return Subgraph(x, tensor(np.stack([sources, targets])), tensor(nodes), tensor(wanted))


class _TwoLayers(Network):
    """A first layer that reads sparse features, then a stock PyG layer."""

    def __init__(self, first: nn.Module, second: nn.Module, rate: float) -> None:
        super().__init__()
        self.first, self.second, self.rate = first, second, rate

    def embed(self, inputs: Subgraph) -> Tensor:
        return torch.relu(self.first(inputs.x, inputs.edge_index))

    def forward(self, inputs: Subgraph, noise: Tensor | None = None) -> Tensor:
        hidden = add_noise(self.embed(inputs), noise, inputs.nodes)
        logits = self.second(dropout(hidden, self.rate, self.training), inputs.edge_index)
        return add_noise(logits, noise, inputs.nodes)[inputs.rows]


class _TwoHops(Model):
    uses_weights: ClassVar[bool] = False

    hidden: PositiveInt = 16
    dropout: Share = 0.5

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> Subgraph:
        adjacency, x = graph.adjacency, graph.x
        nodes = np.arange(x.shape[0])
        if rows is not None:
            nodes = rows
            for _ in range(2):
                nodes = np.union1d(nodes, reach(adjacency, nodes)[1])
        return _subgraph(adjacency, operator(x[nodes]), nodes, rows)


class ProjectFirst(nn.Module):
    """A PyG layer whose linear maps are taken out and applied first, to sparse features.

    This is exact for GAT and for mean-aggregating SAGE, since both are linear in their messages.
    """

    def __init__(self, layer: Any, maps: list[str], num_features: int, hidden: int) -> None:
        super().__init__()
        self.maps = nn.ModuleList(Layer(num_features, hidden, "glorot", bias=False) for _ in maps)
        for name in maps:
            setattr(layer, name, nn.Identity())
        self.layer = layer
        self.bias = nn.Parameter(torch.zeros(hidden))

    def forward(self, x: Operator, edge_index: Tensor) -> Tensor:
        projected = tuple(linear(Identity(), x) for linear in self.maps)
        result: Tensor = self.layer(projected if len(projected) > 1 else projected[0], edge_index)
        return result + self.bias


class GAT(_TwoHops):
    """Veličković et al. (ICLR 2018). `hidden` is the width of one head."""

    hidden: PositiveInt = 8
    heads: PositiveInt = 2

    def build(self, num_features: int, num_classes: int) -> Network:
        from torch_geometric.nn import GATConv

        width = self.hidden * self.heads
        attention = GATConv(width, self.hidden, self.heads, bias=False)
        first = ProjectFirst(attention, ["lin"], num_features, width)
        return _TwoLayers(first, GATConv(width, num_classes), self.dropout)


class SAGE(_TwoHops):
    """Hamilton, Ying and Leskovec (NeurIPS 2017), with the mean aggregator."""

    def build(self, num_features: int, num_classes: int) -> Network:
        from torch_geometric.nn import SAGEConv

        mean = SAGEConv(self.hidden, self.hidden, bias=False)
        first = ProjectFirst(mean, ["lin_l", "lin_r"], num_features, self.hidden)
        return _TwoLayers(first, SAGEConv(self.hidden, num_classes), self.dropout)
