"""Adversarial training: Xu et al., "Topology Attack and Defense for Graph Neural Networks: An
Optimization Perspective", IJCAI 2019, in the authors' revised version of December 2020.

A GCN learns a teacher's labels ŷ on all nodes, while CE-PGD keeps attacking it with a budget of
`epsilon` · m. That budget is the defender's own setting. Validation labels are not used.

The published schedule attacks from scratch after every weight step: `attack_every=1`,
`attack_steps=20`, `draws=20`, `warm_start=false`. The fast one carries s along and moves it less.
"""

from typing import ClassVar

import scipy.sparse as sp
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import progress
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCNInputs
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.pair_gradient import FrozenGCN, Propagation
from rege_bench.models.pgd import Relaxation
from rege_bench.models.predictor import NetworkPredictor
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.training.self_labelled import XU_GCN, SelfLabelledGCN, with_unit_features
from rege_bench.training.supervised import Trained

MAX_NODES = 50_000
WARM_STEP = 20  # A warm-started step is as long as the last step of an attack from scratch.


class AdvTrain(Defense):
    uses_weights: ClassVar[bool] = False

    training: Training = Training(epochs=800, decay_on="first_weight", select="last")
    epsilon: Share = 0.05
    step_size: PositiveFloat = 200.0
    attack_every: PositiveInt = 4
    attack_steps: PositiveInt = 1
    draws: PositiveInt = 4
    warm_start: bool = True

    def check(self, graph: Graph) -> None:
        require(
            self.training.select == "last",
            "Adv-Train keeps its last epoch. Use training.select=last.",
        )
        require(
            graph.num_nodes <= MAX_NODES,
            f"Adv-Train scores all pairs, and takes at most {MAX_NODES:,} nodes. Try"
            " defense=rege_d.",
        )

    def preprocess(self, graph: Graph) -> Graph:
        return with_unit_features(graph.unweighted())

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        teacher = SelfLabelledGCN(graph, labels.for_attacker())
        model = XU_GCN.model_copy(update={"dropout": 0.0})
        network = model.build(graph.x.shape[1], labels.num_classes)
        optimizer = self.training.optimizer(network)
        budget = self.epsilon * graph.num_edges
        s = Relaxation(graph, budget)
        a = Propagation(graph.adjacency).operator
        losses = []
        for epoch in progress(range(1, self.training.epochs + 1), "Adv-Train"):
            losses.append(optimizer.step(network.loss(GCNInputs(teacher.x, a, a), teacher.guesses)))
            if epoch % self.attack_every == 0 and budget >= 1:
                s = s if self.warm_start else Relaxation(graph, budget)
                a = Propagation(self._attack(FrozenGCN(network, teacher.x), teacher, s)).operator
        predictor = NetworkPredictor.of(model, network, graph, labels.num_classes)
        return Trained(predictor, curves={"loss": losses})

    def _attack(self, frozen: FrozenGCN, teacher: SelfLabelledGCN, s: Relaxation) -> sp.csr_array:
        for t in range(1, self.attack_steps + 1):
            step = self.step_size / (WARM_STEP if self.warm_start else t) ** 0.5
            s.ascend(frozen.gradient(s.edges(), teacher.loss), step)

        def errors(edges: WeightedEdges) -> Tensor:
            return (frozen.logits(edges).argmax(1) != teacher.guesses)[teacher.nodes].sum()

        return s.graph.structure().flip(s.sample(self.draws, errors)).adjacency
