"""CE-PGD and MinMax: Xu, Chen, Liu, Chen, Weng, Hong and Lin, "Topology Attack and Defense for
Graph Neural Networks: An Optimization Perspective", IJCAI 2019.

The default is CE-PGD against a fixed surrogate, which is what REGE calls MinMax.
`retrain_steps` > 0 lets the surrogate adapt before each step, which is MinMax proper.
`MinMaxOnTraining` raises the loss of the training nodes alone, as DeepRobust's example does.

Departures. The final draw is chosen by the attack's own loss, where the authors' script reads
the test labels. The surrogate trains for all its epochs, since an attack has no validation labels.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy

from rege_bench.attacks.base import Attack
from rege_bench.attacks.gradient import FrozenGCN, Propagation, all_but
from rege_bench.attacks.pgd import Relaxation
from rege_bench.compute import tensor
from rege_bench.graph import Graph, TrainingLabels, unit_rows
from rege_bench.models.gcn import GCN, Field, GCNNetwork
from rege_bench.models.operators import operator
from rege_bench.progress import progress
from rege_bench.training.loop import Training
from rege_bench.training.supervised import guess_labels, train_blind

SURROGATE = GCN(hidden=32, bias=False, init="glorot")


class Target:
    """The authors' surrogate, its labels ŷ, and the loss against them on `nodes`.

    By default those are all but the validation nodes.
    """

    def __init__(
        self, graph: Graph, labels: TrainingLabels, nodes: np.ndarray | None = None
    ) -> None:
        graph = replace(graph, features=unit_rows(graph.x, 1))
        network = train_blind(SURROGATE, Training(decay_on="first_weight"), graph, labels)
        assert isinstance(network, GCNNetwork)
        self.network, self.x = network, operator(graph.x)
        self.guesses = guess_labels(network(SURROGATE.inputs(graph.adjacency, graph.x)), labels)
        self.nodes = tensor(all_but(labels.validation, graph.num_nodes) if nodes is None else nodes)

    def loss(self, logits: Tensor) -> Tensor:
        return cross_entropy(logits[self.nodes], self.guesses[self.nodes])


class MinMax(Attack):
    max_nodes: ClassVar[float] = 50_000

    steps: PositiveInt = 100
    step_size: PositiveFloat = 200.0
    draws: PositiveInt = 10
    retrain_steps: NonNegativeInt = 0

    def target(self, graph: Graph, labels: TrainingLabels) -> Target:
        return Target(graph, labels)

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        target, s = self.target(graph, labels), Relaxation(graph, budget)
        optimizer = Training(weight_decay=0).optimizer(target.network)
        frozen = FrozenGCN(target.network, target.x)
        for t in progress(range(1, self.steps + 1), "MinMax"):
            adjacency = s.adjacency()
            if self.retrain_steps:
                a = Propagation(adjacency).operator
                for _ in range(self.retrain_steps):
                    optimizer.step(target.loss(target.network.train()(Field(target.x, a, a))))
                frozen = FrozenGCN(target.network, target.x)
            s.ascend(frozen.gradient(adjacency, target.loss), self.step_size / t**0.5)
        return s.sample(
            self.draws, lambda a: target.loss(frozen.layers(Propagation(a).operator)[2])
        )


class MinMaxOnTraining(MinMax):
    def target(self, graph: Graph, labels: TrainingLabels) -> Target:
        return Target(graph, labels, labels.train)
