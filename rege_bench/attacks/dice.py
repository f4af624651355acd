"""DICE, "disconnect internally, connect externally": Waniek, Michalak, Wooldridge and Rahwan,
"Hiding Individuals and Communities in a Social Network", Nature Human Behaviour 2018.

Departure: the usual version reads every true label. This one has the training labels, and a
GCN's predictions for the other nodes.
"""

import numpy as np

from rege_bench.attacks.base import Attack
from rege_bench.compute import array
from rege_bench.graph import Graph, TrainingLabels, entries_at
from rege_bench.models.gcn import GCN
from rege_bench.training.loop import Training
from rege_bench.training.supervised import guess_labels, train_without_validation


class DICE(Attack):
    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        gcn = train_without_validation(GCN(), Training(), graph, labels)
        guesses = array(guess_labels(gcn.logits(graph), labels))
        internal = graph.edges[np.equal(*guesses[graph.edges].T)]
        removed = rng.permutation(internal)[: rng.binomial(budget, 0.5)]

        drawn = np.sort(rng.integers(graph.num_nodes, size=(50 * budget, 2)), axis=1)
        drawn = drawn[np.not_equal(*guesses[drawn].T) & (entries_at(graph.adjacency, drawn) == 0)]
        added = rng.permutation(np.unique(drawn, axis=0))[: budget - len(removed)]
        return np.concatenate([removed, added])
