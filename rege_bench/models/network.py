"""What the `model` group provides to a node classifier."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from rege_bench.errors import RegeError
from rege_bench.models.operators import EdgeList
from rege_bench.settings import Settings


class Network(nn.Module):
    """A classifier. It reads the inputs that its `Model` prepares."""

    def forward(self, inputs: Any, noise: Tensor | None = None) -> Tensor:
        """Logits. `noise` (n × 1) is the deviation of each node's noise after every layer."""
        raise NotImplementedError

    def embed(self, inputs: Any) -> Tensor:
        """What the last layer receives."""
        raise NotImplementedError


class Model(Settings):
    """An architecture: it builds networks, and prepares a graph for them."""

    def build(self, num_features: int, num_classes: int) -> Network:
        raise NotImplementedError

    def inputs(
        self, adjacency: sp.csr_array, x: sp.csr_array, rows: np.ndarray | None = None
    ) -> Any:
        """All that a network needs for the logits of `rows`, or of every node."""
        raise NotImplementedError

    def relaxed_inputs(self, edges: EdgeList, x: sp.csr_array) -> Any:
        """Inputs with a gradient in the edge weights, for evasion attacks."""
        raise RegeError("This network takes no edge weights, which evasion needs. Use model=gcn.")


def add_noise(values: Tensor, deviation: Tensor | None, nodes: Tensor | None) -> Tensor:
    """Eq. 2.9 of REGE, for `values` that belong to `nodes`, or to every node."""
    if deviation is None:
        return values
    if nodes is not None:
        deviation = deviation.index_select(0, nodes)
    return torch.addcmul(values, torch.randn_like(values), deviation)
