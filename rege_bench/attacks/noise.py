"""Controls that leave the edges alone: wrong training labels, and wrong features."""

from typing import ClassVar

import numpy as np

from rege_bench.attacks.base import Attack, Perturbation, Spent
from rege_bench.graph import Graph, TrainingLabels


class LabelNoise(Attack):
    """A random `rate` of the training nodes get another class, uniformly. Validation stays true."""

    spends: ClassVar[Spent] = "labels"

    def perturb(self, graph: Graph, labels: TrainingLabels, budget: int) -> Perturbation:
        return Perturbation(
            train_labels=others_at_random(
                labels.train_labels, labels.num_classes, budget, self.seed
            )
        )


class FeatureNoise(Attack):
    """A random `rate` of all nodes get the features of another random node.

    That suits any kind of feature, and leaves no value that looks odd by itself.
    """

    spends: ClassVar[Spent] = "features"
    needs_features: ClassVar[bool] = True

    def perturb(self, graph: Graph, labels: TrainingLabels, budget: int) -> Perturbation:
        n = graph.num_nodes
        return Perturbation(features=graph.x[others_at_random(np.arange(n), n, budget, self.seed)])


def others_at_random(values: np.ndarray, kinds: int, count: int, seed: int) -> np.ndarray:
    """`values` from 0 to `kinds` − 1, with `count` of them changed. A higher count changes more
    of them, and the same ones in the same way."""
    rng = np.random.default_rng(seed)
    changed = rng.permutation(len(values)) < count
    return np.asarray((values + changed * rng.integers(1, kinds, len(values))) % kinds)
