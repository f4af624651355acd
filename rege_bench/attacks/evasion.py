"""Attacks that can also be aimed at a trained defense."""

from typing import Literal

import numpy as np

from rege_bench.attacks.base import Attack, budget_of, checked
from rege_bench.compute import seeded
from rege_bench.defenses.base import Victim
from rege_bench.graph import Graph, TrainingLabels


class Evasion(Attack):
    """`threat` says when the flips are made, and against what.

    poisoning: against a surrogate, before the defense trains.
    transfer: the same flips, after the defense has trained on the clean graph.
    evasion: after that training, against the defense's own forward pass.
    """

    threat: Literal["poisoning", "transfer", "evasion"] = "poisoning"

    def flips_against(
        self, victim: Victim, graph: Graph, labels: TrainingLabels, budget: int
    ) -> np.ndarray:
        raise NotImplementedError

    def evade(self, victim: Victim, graph: Graph, labels: TrainingLabels, seed: int) -> np.ndarray:
        budget = budget_of(self.rate, graph)
        with seeded(self.seed, seed):
            pairs = (
                self.flips_against(victim, graph.unweighted(), labels, budget)
                if budget
                else np.zeros((0, 2))
            )
        return checked(pairs, graph, budget)
