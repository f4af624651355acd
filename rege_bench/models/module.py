"""A user's own `nn.Module` as a model."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rege_bench.compute import require_memory, seeded, shared, tensor
from rege_bench.errors import RegeError, require
from rege_bench.graph import Graph
from rege_bench.models.network import Model, Network
from rege_bench.models.noise import add_noise
from rege_bench.models.operators import WeightedEdges

# What constructors call their input and output widths, without underscores.
FEATURE_NAMES = {"inchannels", "infeatures", "infeats", "indim", "inputdim", "numfeatures", "nfeat"}
CLASS_NAMES = {"outchannels", "outfeatures", "outfeats", "outdim", "outputdim", "numclasses"}
CLASS_NAMES |= {"nclass", "nclasses"}


@dataclass(frozen=True)
class ModuleInputs:
    x: Tensor
    edges: WeightedEdges
    rows: Tensor | slice


class ModuleNetwork(Network):
    """Noise follows each of the module's PyG layers or, if it has none, its logits."""

    def __init__(self, module: nn.Module) -> None:
        from torch_geometric.nn import MessagePassing

        super().__init__()
        self.module = module
        self._layers = [part for part in module.modules() if isinstance(part, MessagePassing)]
        parameters = inspect.signature(module.forward).parameters
        self._takes_weights = len(parameters) > 2
        self._weights_by_name = "edge_weight" in parameters

    def _run(self, inputs: ModuleInputs) -> Tensor:
        edges = inputs.edges
        arguments = [inputs.x, torch.stack([edges.columns, edges.rows])]
        if self._weights_by_name:
            return self.module(*arguments, edge_weight=edges.values)
        return self.module(*arguments, *[edges.values] * self._takes_weights)

    @contextmanager
    def _after_each_layer(self, hook: Callable[..., Tensor | None]) -> Iterator[None]:
        handles = [layer.register_forward_hook(hook, with_kwargs=True) for layer in self._layers]
        try:
            yield
        finally:
            for handle in handles:
                handle.remove()

    def forward(self, inputs: ModuleInputs, noise: Tensor | None = None) -> Tensor:
        with self._after_each_layer(lambda *call: add_noise(call[-1], noise, None)):
            logits = self._run(inputs)
        return add_noise(logits, None if self._layers else noise, None)[inputs.rows]

    def embed(self, inputs: ModuleInputs) -> Tensor:
        received: list[Tensor] = []
        with self._after_each_layer(
            lambda _, args, kwargs, __: received.append(args[0] if args else kwargs["x"])
        ):
            logits = self._run(inputs)
        return (received[-1] if received else logits)[inputs.rows]


@shared
def _dense_features(graph: Graph) -> Tensor:
    size = graph.x.shape[0] * graph.x.shape[1]
    require_memory(8 * size, "Your module's dense input", "Use model=gcn.")
    return tensor(graph.x.toarray())


class ModuleModel(Model):
    """`network` builds a module with `forward(x, edge_index)`, and perhaps `edge_weight` too.

    It gets `arguments`, and the numbers of features and classes. Those two go to parameters with
    the usual names, such as `in_channels`, or else to the first two that `arguments` leaves open.
    """

    network: Callable[..., nn.Module]
    arguments: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies it)

    def build(self, num_features: int, num_classes: int) -> Network:
        signature, name = inspect.signature(self.network), getattr(self.network, "__name__", "It")
        free = [
            parameter.name
            for parameter in signature.parameters.values()
            if parameter.name not in self.arguments
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        require(len(free) > 1, f"{name} must take the numbers of features and of classes.")
        arguments = dict(self.arguments)
        for usual, size in ((FEATURE_NAMES, num_features), (CLASS_NAMES, num_classes)):
            chosen = next((word for word in free if word.replace("_", "") in usual), free[0])
            arguments[chosen] = size
            free.remove(chosen)
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise RegeError(f"Cannot build {name} from {', '.join(arguments)}: {error}.") from None
        return ModuleNetwork(self.network(**arguments))

    def inputs(self, graph: Graph, rows: np.ndarray | None = None) -> ModuleInputs:
        wanted = slice(None) if rows is None else tensor(rows)
        x = _dense_features(graph.without_edges())
        return ModuleInputs(x, WeightedEdges.of(graph.adjacency), wanted)

    def relaxed_inputs(self, graph: Graph, edges: WeightedEdges) -> ModuleInputs:
        return ModuleInputs(_dense_features(graph.without_edges()), edges, slice(None))

    @property
    def differentiable(self) -> bool:
        """Found by a trial on a triangle, since many modules take weights and ignore them."""
        triangle = Graph(1 - np.eye(3), np.eye(3))
        edges = WeightedEdges.of(triangle.adjacency)
        edges.values.requires_grad_()
        with seeded(0), torch.enable_grad():
            logits = self.build(3, 2).eval()(self.relaxed_inputs(triangle, edges))
            gradient = torch.autograd.grad(logits.sum(), edges.values, allow_unused=True)[0]
        return gradient is not None
