"""Adversarial training: Xu et al., "Topology Attack and Defense for Graph Neural Networks: An
Optimization Perspective", IJCAI 2019, in the authors' revised version of December 2020.

A GCN learns a teacher's labels ŷ on all nodes, while CE-PGD keeps attacking it with a budget of
`epsilon` · m. That budget is the defender's own setting. Validation labels are not used.

The published schedule attacks from scratch after every weight step: `attack_every=1`,
`attack_steps=20`, `draws=20`, `warm_start=false`. The fast one carries s along and moves it less.
"""

from dataclasses import replace

import scipy.sparse as sp
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy

from rege_bench.attacks.gradient import FrozenGCN, Propagation
from rege_bench.attacks.minmax import SURROGATE, Target
from rege_bench.attacks.pgd import Relaxation
from rege_bench.defenses.base import Defense, Fit, fit_of
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import Field
from rege_bench.progress import progress
from rege_bench.settings import Share
from rege_bench.training.loop import Training

MAX_NODES = 50_000
WARM_STEP = 20  # A warm-started step is as long as the last step of an attack from scratch.


class AdvTrain(Defense):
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

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        graph = graph.unweighted()
        teacher = Target(graph, labels.for_attacker())
        model = SURROGATE.model_copy(update={"dropout": 0.0})
        network = model.build(graph.x.shape[1], labels.num_classes)
        optimizer, budget = self.training.optimizer(network), self.epsilon * graph.num_edges
        a = Propagation(graph.adjacency).operator
        field = given = Field(teacher.x, a, a)
        s, losses = Relaxation(graph, budget), []
        for epoch in progress(range(1, self.training.epochs + 1), "Adv-Train"):
            losses.append(optimizer.step(cross_entropy(network(field), teacher.guesses)))
            if epoch % self.attack_every == 0 and budget >= 1:
                s = s if self.warm_start else Relaxation(graph, budget)
                a = Propagation(self._attack(FrozenGCN(network, teacher.x), teacher, s)).operator
                field = replace(given, first=a, second=a)
        return fit_of(network, given, {"loss": losses})

    def _attack(self, frozen: FrozenGCN, teacher: Target, s: Relaxation) -> sp.csr_array:
        for t in range(1, self.attack_steps + 1):
            step = self.step_size / (WARM_STEP if self.warm_start else t) ** 0.5
            s.ascend(frozen.gradient(s.adjacency(), teacher.loss), step)

        def errors(adjacency: sp.csr_array) -> Tensor:
            logits = frozen.layers(Propagation(adjacency).operator)[2]
            return (logits.argmax(1) != teacher.guesses)[teacher.nodes].sum()

        return s.graph.structure().flip(s.sample(self.draws, errors)).adjacency
