"""Poisoning that knows `rege_plus`: ours, and in neither paper.

The attacker trains its own copy of the defense on the clean graph, from the training labels
alone. PR-BCD then climbs the loss through all that the edges decide in that training: the first
beliefs, the trust in each edge, and the spreading. So its flips are those that would be trusted
and would mislead the self-training. Only the linear classifiers are held fixed.
"""

import numpy as np
from torch import Tensor

from rege_bench.attacks.base import Attack
from rege_bench.attacks.prbcd import BlockAscent
from rege_bench.compute import array, tensor
from rege_bench.defenses.base import Victim
from rege_bench.defenses.rege_plus import REGEPlus, SelfTraining, scaled
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.operators import EdgeList


class AgainstSelfTraining(BlockAscent, Attack):
    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        nothing = labels.train[:0]
        known = Labels(labels.num_classes, labels.train, labels.train_labels, nothing, nothing)
        copy = SelfTraining(REGEPlus(), graph, known)
        start, first_own = next(copy.starts(self.seed))
        *_, last = copy.rounds(start, first_own)
        last_own = copy.own_logits(last.network)

        def relaxed(edges: EdgeList) -> Tensor:
            plausibility = tensor(
                copy.evidence.plausibility(array(edges.rows), array(edges.columns))
            )
            first = copy.trusted(edges, plausibility, None).normalized(graph.num_nodes)
            beliefs = copy.beliefs(scaled(copy.spread(first, first_own), 3), first_own)
            return copy.spread(
                copy.trusted(edges, plausibility, beliefs).normalized(graph.num_nodes), last_own
            )

        victim = Victim(lambda other: relaxed(EdgeList.of(other.adjacency)), relaxed)
        return self.ascend(victim, graph, labels, budget)
