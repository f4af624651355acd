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
from rege_bench.defenses.rege_plus import REGEPlus, SelfTraining
from rege_bench.defenses.trusted_spreading import TrustedSpreading, scaled
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.predictor import Predictor


class FrozenSelfTraining(Predictor):
    """A run of REGE+ as a function of the edges, with its first and last classifiers held fixed."""

    def __init__(self, run: SelfTraining, first_own: Tensor, last_own: Tensor) -> None:
        self.run, self.first_own, self.last_own = run, first_own, last_own

    def logits(self, graph: Graph) -> Tensor:
        return self.relaxed_logits(graph, WeightedEdges.of(graph.adjacency))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        first = self.run.trust.spread(graph, edges, None, self.first_own)
        beliefs = self.run.beliefs(scaled(first, 3), self.first_own)
        return self.run.trust.spread(graph, edges, beliefs, self.last_own)


class AgainstSelfTraining(BlockAscent, Attack):
    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        nothing = labels.train[:0]
        known = Labels(labels.num_classes, labels.train, labels.train_labels, nothing, nothing)
        run = SelfTraining(REGEPlus(), graph, known)
        start, first_own = next(run.starts(self.seed))
        *_, last = run.rounds(start, first_own)
        assert isinstance(last.predictor, TrustedSpreading)
        frozen = FrozenSelfTraining(run, first_own, last.predictor.own_logits(graph))
        return self.ascend(frozen, graph, labels, budget)
