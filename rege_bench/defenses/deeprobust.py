"""DeepRobust's own defenses (Li, Jin, Xu and Tang, 2020), on the CPU and blind to test labels."""

from types import SimpleNamespace
from typing import Any, ClassVar, Literal

import torch
from pydantic import PositiveInt

from rege_bench import peer
from rege_bench.compute import array
from rege_bench.defenses.base import Defense, Fit
from rege_bench.graph import Graph, Labels


class DeepRobustDefense(Defense):
    """`options` go to the method's `fit` or, for ProGNN, into its arguments."""

    bytes_per_pair: ClassVar[int] = 80

    method: Literal["GCN", "RGCN", "GCNSVD", "GCNJaccard", "SimPGCN", "ProGNN"]
    hidden: PositiveInt = 16
    epochs: PositiveInt = 200
    options: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies it)

    def check(self, graph: Graph) -> None:
        peer.require_deeprobust()
        super().check(graph)

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        library = peer.deeprobust("defense")
        x, a, y = peer.matrices(graph, labels)
        shape = {
            "nfeat": x.shape[1],
            "nhid": self.hidden,
            "nclass": labels.num_classes,
            "device": "cpu",
        }
        with peer.sandbox(seed):
            if self.method == "ProGNN":
                return self._prognn(library, shape, x, a, y, labels)
            if self.method in ("RGCN", "SimPGCN"):
                shape["nnodes"] = graph.num_nodes
            if self.method == "GCNJaccard":
                shape["binary_feature"] = bool((x.data == 1).all())
            model = getattr(library, self.method)(**shape)
            model.fit(
                x,
                a,
                y,
                labels.train,
                labels.validation,
                train_iters=self.epochs,
                verbose=False,
                **self.options,
            )
            return Fit(array(model.output if self.method == "RGCN" else model.predict()))

    def _prognn(
        self, library: Any, shape: dict[str, Any], x: Any, a: Any, y: Any, labels: Labels
    ) -> Fit:
        fixed = {
            "debug": False,
            "only_gcn": False,
            "outer_steps": 1,
            "phi": 0,
            "symmetric": False,
            "dataset": "",
        }
        model = library.ProGNN(
            library.GCN(**shape),
            SimpleNamespace(epochs=self.epochs, **fixed, **self.options),
            "cpu",
        )
        x, a = torch.tensor(x.toarray()), torch.tensor(a.toarray())
        model.fit(x, a, torch.tensor(y), labels.train, labels.validation)
        return Fit(array(model.model.eval()(x, model.best_graph)))
