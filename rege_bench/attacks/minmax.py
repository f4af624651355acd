"""CE-PGD and MinMax: Xu, Chen, Liu, Chen, Weng, Hong and Lin, "Topology Attack and Defense for
Graph Neural Networks: An Optimization Perspective", IJCAI 2019.

The default is CE-PGD against a fixed surrogate, which is what REGE calls MinMax.
`retrain_steps` > 0 lets the surrogate adapt before each step, which is MinMax proper.
`MinMaxOnTraining` raises the loss of the training nodes alone, as DeepRobust's example does.

Departures. The final draw is chosen by the attack's own loss, where the authors' script reads
the test labels. The surrogate trains for all its epochs, since an attack has no validation labels.
"""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from rege_bench.attacks.base import Attack
from rege_bench.compute import progress
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.gcn import GCNInputs
from rege_bench.models.normalization import Normalized
from rege_bench.models.pair_gradient import FrozenGCN
from rege_bench.models.pgd import Relaxation
from rege_bench.training.loop import Training
from rege_bench.training.self_labelled import SelfLabelledGCN, with_unit_features


class MinMax(Attack):
    max_nodes: ClassVar[float] = 50_000

    steps: PositiveInt = 100
    step_size: PositiveFloat = 200.0
    draws: PositiveInt = 10
    retrain_steps: NonNegativeInt = 0

    def target(self, graph: Graph, labels: TrainingLabels) -> SelfLabelledGCN:
        return SelfLabelledGCN(graph, labels)

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        target = self.target(with_unit_features(graph), labels)
        s = Relaxation(graph, budget)
        optimizer = Training(weight_decay=0).optimizer(target.network)
        frozen = FrozenGCN(target.network, target.x)
        for t in progress(range(1, self.steps + 1), "MinMax"):
            edges = s.edges()
            if self.retrain_steps:
                a = Normalized.of(edges, graph.num_nodes)
                for _ in range(self.retrain_steps):
                    optimizer.step(target.loss(target.network.train()(GCNInputs(target.x, a, a))))
                frozen = FrozenGCN(target.network, target.x)
            s.ascend(frozen.gradient(edges, target.loss), self.step_size / t**0.5)
        return s.sample(self.draws, lambda edges: target.loss(frozen.logits(edges)))


class MinMaxOnTraining(MinMax):
    def target(self, graph: Graph, labels: TrainingLabels) -> SelfLabelledGCN:
        return SelfLabelledGCN(graph, labels, labels.train)
