"""DeepRobust's own attacks (Li, Jin, Xu and Tang, 2020), on the CPU and blind to test labels."""

from typing import ClassVar, Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt

from rege_bench.attacks.base import Attack
from rege_bench.compute import array
from rege_bench.graph import Graph, TrainingLabels, all_but, upper_pairs
from rege_bench.peers import deeprobust


class DeepRobustAttack(Attack):
    """Outside the training nodes, the labels are a surrogate's. Only PGD takes `steps`."""

    bytes_per_pair: ClassVar[int] = 500

    method: Literal["Metattack", "PGDAttack", "MinMax", "DICE"]
    steps: PositiveInt = 200

    def check(self, graph: Graph) -> None:
        deeprobust.require_installed()
        super().check(graph)

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        gcn = deeprobust.load("defense").GCN
        method = getattr(deeprobust.load("global_attack"), self.method)
        x, a = deeprobust.matrices(graph)
        y = deeprobust.label_vector(graph, labels)
        n = graph.num_nodes
        meta = self.method == "Metattack"
        unlabelled = all_but(labels.train, n)
        with deeprobust.sandbox(self.seed):
            surrogate = gcn(x.shape[1], 16, labels.num_classes, with_relu=not meta, device="cpu")
            surrogate.fit(x, a, y, labels.train)
            y[unlabelled] = array(surrogate.predict().argmax(1))[unlabelled]
            dense = torch.tensor(x.toarray()), torch.tensor(a.toarray()), torch.tensor(y)
            if self.method == "DICE":
                attack = method()
                attack.attack(a, y, budget)
            elif meta:  # λ = 0 is Meta-Self. The degree test crashes under today's PyTorch.
                attack = method(surrogate, n, x.shape, device="cpu", lambda_=0)
                attack.attack(*dense, labels.train, unlabelled, budget, ll_constraint=False)
            else:
                attack = method(surrogate, n, loss_type="CE", device="cpu")
                attack.attack(*dense, all_but(labels.validation, n), budget, epochs=self.steps)
        result = attack.modified_adj
        return upper_pairs(
            sp.csr_array(result if sp.issparse(result) else array(result)) != graph.adjacency
        )
