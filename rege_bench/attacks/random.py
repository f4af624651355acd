"""A control: flips of uniformly random pairs. In a sparse graph nearly all are insertions."""

import numpy as np

from rege_bench.attacks.base import Attack
from rege_bench.graph import Graph, TrainingLabels


def pairs_by_number(numbers: np.ndarray) -> np.ndarray:
    """Pairs i < j, numbered j (j − 1) / 2 + i."""
    j = ((1 + np.sqrt(1 + 8 * numbers.astype(float))) / 2).astype(np.int64)
    return np.stack([numbers - j * (j - 1) // 2, j], axis=1)


class RandomFlips(Attack):
    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        num_pairs = graph.num_nodes * (graph.num_nodes - 1) // 2
        return pairs_by_number(
            np.random.default_rng(self.seed).choice(num_pairs, budget, replace=False)
        )
