"""What a defense is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from rege_bench.compute import array, require_memory, seeded
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.network import Model, Network
from rege_bench.models.operators import EdgeList
from rege_bench.settings import Settings
from rege_bench.training.loop import Curves


@dataclass(frozen=True)
class Victim:
    """A trained defense as an evasion attack meets it, on a graph with other edges.

    `predict` is exact. `relaxed` takes fractional edge weights and has a gradient in them.
    """

    predict: Callable[[Graph], Tensor]
    relaxed: Callable[[EdgeList], Tensor]


@dataclass(frozen=True)
class Fit:
    """The result of one seed. Only `logits` (n × classes) is required.

    `details` are JSON values for the record. `stage_predictions` are the classes predicted
    after each stage of a curriculum.
    """

    logits: np.ndarray
    embeddings: np.ndarray | None = None
    radii: np.ndarray | None = None
    curves: Curves = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    stage_predictions: list[np.ndarray] = field(default_factory=list)
    network: torch.nn.Module | None = None
    victim: Victim | None = None


class Defense(Settings):
    """Subclass this, declare the settings as fields, and write `fit`.

    A defense declares its needs: `needs_features`, and `bytes_per_pair` if it holds n × n arrays.
    """

    needs_features: ClassVar[bool] = False
    bytes_per_pair: ClassVar[int] = 0

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        """Fit one seed. PyTorch is already seeded; `seed` is for any other generator."""
        raise NotImplementedError

    def check(self, graph: Graph) -> None:
        """Refuse a graph that this defense cannot handle, before any work is done."""
        name, n = type(self).__name__, graph.num_nodes
        require(
            graph.features is not None or not self.needs_features,
            f"{name} needs node features, and this graph has none. Try defense=rege_d.",
        )
        require_memory(self.bytes_per_pair * n**2, f"{name} on {n:,} nodes", "Try defense=rege_d.")

    def __call__(self, graph: Graph, labels: Labels, seed: int = 0) -> Fit:
        self.check(graph)
        with seeded(seed):
            fit = self.fit(graph, labels, seed)
        name, shape = type(self).__name__, (graph.num_nodes, labels.num_classes)
        if fit.logits.shape != shape:
            raise ValueError(f"{name} returned logits of shape {fit.logits.shape}, not {shape}.")
        if not np.isfinite(fit.logits).all():
            raise FloatingPointError(f"{name} returned logits that are NaN or infinite.")
        return fit


@torch.no_grad()
def fit_of(network: Network, inputs: Any, curves: Curves) -> Fit:
    """The outputs of a trained network on inputs that cover every node."""
    network.eval()
    return Fit(array(network(inputs)), array(network.embed(inputs)), curves=curves, network=network)


def victim_of(model: Model, network: Network, graph: Graph) -> Victim:
    return Victim(
        lambda other: network(model.inputs(other.adjacency, other.x)),
        lambda edges: network(model.relaxed_inputs(edges, graph.x)),
    )


def fit_on_graph(model: Model, network: Network, graph: Graph, curves: Curves) -> Fit:
    """As `fit_of`, for a network that predicts on the graph as it is given."""
    fit = fit_of(network, model.inputs(graph.adjacency, graph.x), curves)
    return replace(fit, victim=victim_of(model, network, graph))
