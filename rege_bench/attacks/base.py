"""What an attack is. It proposes flips; the budget is counted and checked here, outside it."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import ClassVar, Literal

import numpy as np
from pydantic import field_validator

from rege_bench.compute import require_memory, seeded
from rege_bench.errors import require
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.settings import Seed, Settings


def budget_of(rate: float, graph: Graph) -> int:
    """floor(rate · m), in decimal arithmetic: 0.29 of 100 edges is 29."""
    return math.floor(Fraction(str(rate)) * graph.num_edges)


def checked(pairs: np.ndarray, graph: Graph, budget: int) -> np.ndarray:
    """Flips as k × 2 pairs i < j. An attack that breaks the rules is a faulty program."""
    pairs = np.sort(np.asarray(pairs, dtype=np.int64).reshape(-1, 2), axis=1)
    faults = {
        f"{len(pairs)} flips on a budget of {budget}": len(pairs) > budget,
        "a self-loop": (pairs[:, 0] == pairs[:, 1]).any(),
        "one pair twice": len(np.unique(pairs, axis=0)) < len(pairs),
        "a node that does not exist": ((pairs < 0) | (pairs >= graph.num_nodes)).any(),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"The attack returned {fault}.")
    return pairs


class Attack(Settings):
    """Subclass this, declare the settings as fields, and write `flips`.

    An attack declares its needs: `max_nodes`, and `bytes_per_pair` if it holds n × n arrays.
    """

    max_nodes: ClassVar[float] = math.inf
    bytes_per_pair: ClassVar[int] = 0

    rate: float = 0.1
    seed: Seed = 0
    source: Literal["compute", "reference"] = "compute"

    @field_validator("rate")
    @classmethod
    def _rate_is_a_share(cls, rate: float) -> float:
        require(0 <= rate <= 1, "must be a share of the edges from 0 to 1, such as 0.1 for 10 %")
        return rate

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        """At most `budget` pairs, k × 2. The graph is unweighted, and PyTorch is seeded."""
        raise NotImplementedError

    def check(self, graph: Graph) -> None:
        name, n = type(self).__name__, graph.num_nodes
        require(
            n <= self.max_nodes,
            f"{name} scores all {n * (n - 1) // 2:,} pairs of {n:,} nodes at every step, and takes "
            f"at most {self.max_nodes:,} nodes. Use attack=prbcd, or attack=none.",
        )
        require_memory(self.bytes_per_pair * n**2, f"{name} on {n:,} nodes", "Use attack=prbcd.")

    def __call__(self, graph: Graph, labels: TrainingLabels) -> np.ndarray:
        self.check(graph)
        budget = budget_of(self.rate, graph)
        with seeded(self.seed):
            pairs = self.flips(graph.unweighted(), labels, budget) if budget else np.zeros((0, 2))
        return checked(pairs, graph, budget)


class GreedyAttack(Attack):
    """An attack whose sequence does not depend on the budget, so it resumes and has prefixes."""

    def sequence(
        self, graph: Graph, labels: TrainingLabels, done: np.ndarray
    ) -> Iterator[tuple[int, int]]:
        """The flips that follow `done` on the clean, unweighted `graph`."""
        raise NotImplementedError

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        sequence = self.sequence(graph, labels, np.zeros((0, 2), dtype=np.int64))
        return np.array(list(itertools.islice(sequence, budget)))
