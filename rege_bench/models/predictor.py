"""A trained classifier that can be run again, on its own graph or on another.

Scores, evasion attacks, saved models and predictions for new nodes all come from this one object.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, seeded, shared, tensor
from rege_bench.errors import RegeError, require
from rege_bench.graph import Graph, Labels, entries_at
from rege_bench.models.network import Model, Network
from rege_bench.models.operators import WeightedEdges
from rege_bench.settings import Savable


class Predictor(Savable):
    """Call it on a graph for n × classes logits. The method's preprocessing happens inside.

    The graph's first nodes are those that it was trained on, in their order. New nodes follow.
    """

    def logits(self, graph: Graph) -> Tensor:
        raise NotImplementedError

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        """The logits if the graph had these fractional edges, with a gradient in their values."""
        raise RegeError(f"{type(self).__name__} has no gradient in the edge weights.")

    def relaxed_training(self, graph: Graph, labels: Labels) -> "Predictor | None":
        """For attackers: a predictor whose `relaxed_logits` follow the edges through training too.

        A network needs none, since `attack=adaptive` unrolls its training.
        """
        return None

    def embed(self, graph: Graph) -> Tensor:
        """A vector for each node. A method without a hidden layer gives its logits."""
        return self.logits(graph)

    def weights(self) -> dict[str, Tensor]:
        """The state dict of the network inside, if there is one."""
        return {}

    @torch.no_grad()
    def __call__(self, graph: Graph) -> np.ndarray:
        return array(self.logits(graph))

    @torch.no_grad()
    def embeddings(self, graph: Graph) -> np.ndarray:
        return array(self.embed(graph))


def with_feature_width(graph: Graph, width: int) -> Graph:
    """The graph as a network of `width` inputs reads it. New nodes have no one-hot id."""
    if graph.features is None and graph.num_nodes > width:
        return replace(graph, features=sp.eye_array(graph.num_nodes, width))
    require(
        graph.x.shape[1] == width,
        f"The model was trained on {width:,} features, and this graph has {graph.x.shape[1]:,}.",
    )
    return graph


def _inputs(model: Model, graph: Graph) -> Any:
    return model.inputs(graph)


whole_graph_inputs = shared(_inputs, keep=1)


@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    """A model, and the weights that training gave it."""

    model: Model
    num_features: int
    num_classes: int
    state: dict[str, Tensor]

    @staticmethod
    def of(model: Model, network: Network, graph: Graph, num_classes: int) -> "NetworkPredictor":
        """For a network that `model` built, and that was trained on `graph`."""
        predictor = NetworkPredictor(model, graph.x.shape[1], num_classes, network.state_dict())
        vars(predictor)["network"] = network.eval()
        return predictor

    @cached_property
    def network(self) -> Network:
        with seeded(0):
            network = self.model.build(self.num_features, self.num_classes)
        network.load_state_dict(self.state)
        return network.eval()

    def _inputs(self, graph: Graph) -> Any:
        return whole_graph_inputs(self.model, with_feature_width(graph, self.num_features))

    def logits(self, graph: Graph) -> Tensor:
        return self.network.forward(self._inputs(graph))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        if not self.model.differentiable:
            raise RegeError(f"{type(self.model).__name__} has no gradient in the edge weights.")
        graph = with_feature_width(graph, self.num_features)
        return self.network.forward(self.model.relaxed_inputs(graph, edges))

    def embed(self, graph: Graph) -> Tensor:
        return self.network.embed(self._inputs(graph))

    def weights(self) -> dict[str, Tensor]:
        return self.state


class Preprocessor(Protocol):
    def preprocess(self, graph: Graph) -> Graph: ...


@dataclass(frozen=True, eq=False)
class Preprocessed(Predictor):
    """A predictor behind a step that changes the graph, as it did before training."""

    step: Preprocessor
    inner: Predictor

    def logits(self, graph: Graph) -> Tensor:
        return self.inner.logits(self.step.preprocess(graph))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        """The step sees each fractional edge as a whole one, and what it keeps is scaled back.

        This is the constant mask of Mujkanovic et al. (NeurIPS 2022). An edge that the step adds
        has no gradient.
        """
        numbers = np.arange(1, len(edges.values) + 1)
        ends = array(edges.rows), array(edges.columns)
        numbered = sp.csr_array((numbers, ends), shape=graph.adjacency.shape)
        kept = self.step.preprocess(graph.with_adjacency(numbered != 0))
        origins = entries_at(numbered, np.stack(kept.adjacency.nonzero(), axis=1))
        presence = torch.cat([edges.values.new_ones(1), edges.values])[tensor(origins).long()]
        result = WeightedEdges.of(kept.adjacency)
        return self.inner.relaxed_logits(
            self.step.preprocess(graph), result.with_values(result.values * presence)
        )

    def embed(self, graph: Graph) -> Tensor:
        return self.inner.embed(self.step.preprocess(graph))

    def weights(self) -> dict[str, Tensor]:
        return self.inner.weights()
