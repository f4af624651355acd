"""Attacks on a few chosen nodes. Their targets and budgets are set and checked here, outside."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from rege_bench.attacks.base import Perturbation, checked
from rege_bench.compute import seeded
from rege_bench.errors import require
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.settings import Seed, Settings


@dataclass(frozen=True)
class Target:
    """A test node, its true class, and the number of flips that may be spent on it."""

    node: int
    label: int
    budget: int


class TargetedAttack(Settings):
    """Subclass this, and write `flips`. The task scores the defense on the targets alone.

    The targets are the test nodes with at least `min_degree` neighbours, or a random `max_targets`
    of them. Each gets `per_target` flips or, where that is None, as many as it has neighbours.
    """

    per_target: NonNegativeInt | None = 5
    min_degree: NonNegativeInt = 11
    max_targets: PositiveInt | None = None
    seed: Seed = 0

    def flips(
        self, graph: Graph, labels: TrainingLabels, targets: list[Target]
    ) -> Iterable[np.ndarray]:
        """For each target in turn, k × 2 pairs. The graph is unweighted, and PyTorch is seeded."""
        raise NotImplementedError

    def targets(self, graph: Graph, test: np.ndarray) -> np.ndarray:
        """No label has a say in this."""
        eligible = np.sort(test[graph.degree[test] >= self.min_degree])
        require(
            len(eligible),
            f"No test node has attack.min_degree={self.min_degree} neighbours, so there is no "
            f"target. The most that one has is {graph.degree[test].max()}.",
        )
        return np.sort(np.random.default_rng(self.seed).permutation(eligible)[: self.max_targets])

    def __call__(
        self, graph: Graph, labels: TrainingLabels, nodes: np.ndarray, classes: np.ndarray
    ) -> Perturbation:
        """One graph, on which all the `nodes` are attacked. `classes` are their true labels."""
        same = self.per_target
        budgets = graph.degree[nodes] if same is None else np.full(len(nodes), same)
        targets = [Target(*map(int, row)) for row in zip(nodes, classes, budgets, strict=True)]
        with seeded(self.seed):
            found = self.flips(graph.unweighted(), labels, targets)
            parts = [np.reshape(pairs, (-1, 2)) for pairs in found]
        for target, pairs in zip(targets, parts, strict=True):
            if len(pairs) > target.budget:
                raise ValueError(
                    f"The attack returned {len(pairs)} flips for node {target.node}, on a budget "
                    f"of {target.budget}."
                )
        result = Perturbation(np.concatenate(parts), targets=nodes)
        return checked(result, graph, labels, int(budgets.sum()))
