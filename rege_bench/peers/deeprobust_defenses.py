"""DeepRobust's own defenses (Li, Jin, Xu and Tang, 2020), on the CPU and blind to test labels."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from rege_bench.compute import array, seeded, tensor
from rege_bench.defenses.base import Defense
from rege_bench.defenses.prognn import LearnedStructure
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.predictor import NetworkPredictor, Predictor, with_feature_width
from rege_bench.peers import deeprobust
from rege_bench.training.supervised import Trained

PROGNN_FIXED = {
    "debug": False,
    "only_gcn": False,
    "outer_steps": 1,
    "phi": 0,
    "symmetric": False,
    "dataset": "",
}


class DeepRobustPredictor(Predictor):
    """A trained model of DeepRobust's, run by its own code."""

    def __init__(self, method: str, model: Any, graph: Graph, seed: int) -> None:
        self.method, self.model, self.seed = method, model, seed
        self.num_nodes, self.num_features = graph.x.shape

    def logits(self, graph: Graph) -> Tensor:
        require(
            graph.num_nodes == self.num_nodes or self.method not in ("RGCN", "SimPGCN"),
            f"DeepRobust's {self.method} is built for a fixed number of nodes.",
        )
        x, a = deeprobust.matrices(with_feature_width(graph, self.num_features))
        with deeprobust.sandbox(self.seed), seeded(self.seed):  # RGCN samples its output.
            if self.method == "RGCN":
                dense = torch.tensor(a.toarray())
                self.model.features = torch.tensor(x.toarray())
                self.model.adj_norm1 = self.model._normalize_adj(dense, power=-1 / 2)
                self.model.adj_norm2 = self.model._normalize_adj(dense, power=-1)
                logits = self.model.predict()
            elif self.method == "SimPGCN":
                logits = self.model.predict(*deeprobust.load("utils").to_tensor(a, x)[::-1])
            else:
                logits = self.model.predict(x, a)
        return tensor(array(logits))


def _watched(kind: type, attribute: str, callback: Callable[[Any], object]) -> Any:
    """A subclass that calls back whenever its training marks a best epoch by setting `attribute`.

    RGCN and ProGNN keep only what that epoch put out, and a predictor needs what produced it.
    """

    def assign(model: Any, name: str, value: Any) -> None:
        kind.__setattr__(model, name, value)  # type: ignore[call-arg]
        if name == attribute and value is not None:
            callback(model)

    return type(kind.__name__, (kind,), {"__setattr__": assign})


class DeepRobustDefense(Defense):
    """`options` go to the method's `fit` or, for ProGNN, into its arguments."""

    bytes_per_pair: ClassVar[int] = 80
    uses_weights: ClassVar[bool] = False

    method: Literal["GCN", "RGCN", "GCNSVD", "GCNJaccard", "SimPGCN", "ProGNN"]
    hidden: PositiveInt = 16
    epochs: PositiveInt = 200
    options: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies it)

    @property
    def differentiable(self) -> bool:
        return self.method == "ProGNN"

    def check(self, graph: Graph) -> None:
        deeprobust.require_installed()
        super().check(graph)

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        shape = {
            "nfeat": graph.x.shape[1],
            "nhid": self.hidden,
            "nclass": labels.num_classes,
            "device": "cpu",
        }
        if self.method == "ProGNN":
            return Trained(self._prognn(shape, graph, labels, seed))
        kind = getattr(deeprobust.load("defense"), self.method)
        best: dict[str, Tensor] = {}
        x, a = deeprobust.matrices(graph)
        if self.method in ("RGCN", "SimPGCN"):
            shape["nnodes"] = graph.num_nodes
        if self.method == "GCNJaccard":
            shape["binary_feature"] = bool((x.data == 1).all())
        if self.method == "RGCN":
            kind = _watched(kind, "output", lambda m: best.update(copy.deepcopy(m.state_dict())))
        with deeprobust.sandbox(seed):
            model = kind(**shape)
            y = deeprobust.label_vector(graph, labels)
            settings = {"train_iters": self.epochs, "verbose": False, **self.options}
            model.fit(x, a, y, labels.train, labels.validation, **settings)
        model.load_state_dict(best, strict=False)
        return Trained(DeepRobustPredictor(self.method, model, graph, seed))

    def _prognn(self, shape: dict[str, Any], graph: Graph, labels: Labels, seed: int) -> Predictor:
        library = deeprobust.load("defense")
        best: dict[str, Tensor] = {}
        kind = _watched(
            library.ProGNN, "best_graph", lambda m: best.update(s=m.estimator.estimated_adj.clone())
        )
        arguments = SimpleNamespace(epochs=self.epochs, **PROGNN_FIXED, **self.options)
        with deeprobust.sandbox(seed):
            model = kind(library.GCN(**shape), arguments, "cpu")
            x, a = (torch.tensor(matrix.toarray()) for matrix in deeprobust.matrices(graph))
            y = torch.tensor(deeprobust.label_vector(graph, labels))
            model.fit(x, a, y, labels.train, labels.validation)
        state = {
            name.replace("gc1", "first").replace("gc2", "second"): tensor(array(weight))
            for name, weight in model.model.state_dict().items()
        }
        gcn = NetworkPredictor(GCN(hidden=self.hidden), x.shape[1], labels.num_classes, state)
        return LearnedStructure(gcn, tensor(array(best["s"])), graph.unweighted().adjacency)
