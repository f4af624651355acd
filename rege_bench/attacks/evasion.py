"""Attacks that can also be aimed at a trained defense."""

from typing import Literal

import numpy as np

from rege_bench.attacks.base import Attack, Perturbation, budget_of, checked
from rege_bench.compute import seeded
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.predictor import Predictor


class Evasion(Attack):
    """`threat` says when the flips are made, and against what.

    poisoning: against a surrogate, before the defense trains.
    transfer: the same flips, after the defense has trained on the clean graph.
    evasion: after that training, against the defense's own predictor.
    """

    threat: Literal["poisoning", "transfer", "evasion"] = "poisoning"

    def flips_against(
        self, victim: Predictor, graph: Graph, labels: TrainingLabels, budget: int
    ) -> np.ndarray:
        raise NotImplementedError

    def evade(
        self, victim: Predictor, graph: Graph, labels: TrainingLabels, seed: int
    ) -> Perturbation:
        budget = budget_of(self.rate, graph)
        if budget == 0:
            return Perturbation()
        with seeded(self.seed, seed):
            flips = self.flips_against(victim, graph.unweighted(), labels, budget)
        return checked(Perturbation(flips), graph, labels, budget)
