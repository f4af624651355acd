"""What the `model` group provides to a node classifier."""

from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rege_bench.graph import Graph
from rege_bench.models.operators import WeightedEdges
from rege_bench.settings import Settings


def mean_cross_entropy(logits: Tensor, answers: Tensor) -> Tensor:
    """For nodes × classes, or one value for each seed of nodes × seeds × classes."""
    if logits.dim() == 2:
        return cross_entropy(logits, answers)
    by_seed = logits.permute(1, 2, 0)  # A softmax vectorises along the nodes, and not the classes.
    return cross_entropy(by_seed, answers.expand(len(by_seed), -1), reduction="none").mean(1)


class Network(nn.Module):
    """A classifier with weights. It reads the inputs that its `Model` prepares."""

    def forward(self, inputs: Any, noise: Tensor | None = None) -> Tensor:
        """Logits. `noise` (n × 1) is the deviation of each node's noise after every layer."""
        raise NotImplementedError

    def embed(self, inputs: Any) -> Tensor:
        """What the last layer receives."""
        raise NotImplementedError

    def loss(self, inputs: Any, answers: Tensor, noise: Tensor | None = None) -> Tensor:
        """What training lowers. `answers` are the classes of the inputs' rows."""
        return mean_cross_entropy(self.forward(inputs, noise), answers)


class Model(Settings):
    """An architecture: it builds networks, and turns a graph into their inputs."""

    def build(self, num_features: int, num_classes: int) -> Network:
        raise NotImplementedError

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> Any:
        """All that a network needs for the logits of `rows`, or of every node."""
        raise NotImplementedError

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> Any:
        """The inputs for every node, if the graph had these edges, with their gradient."""
        raise NotImplementedError

    @property
    def differentiable(self) -> bool:
        """Whether the logits have a gradient in the edge weights."""
        return type(self).relaxed_inputs is not Model.relaxed_inputs

    @property
    def side_by_side(self) -> bool:
        """Whether its networks run with an axis for the seeds; see `training.side_by_side`."""
        return False
