"""Several seeds' networks trained as one, so that they share each pass over the graph.

Every weight gets an axis for the seeds before its last one. Adam works entry by entry, the loss is
the sum of the seeds' losses, and each seed draws from its own generator. So a seed learns what it
would learn alone.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.utils import swap_tensors

from rege_bench.compute import generator_in_its_present_state, seeded, tensor
from rege_bench.graph import Graph, Labels
from rege_bench.models.network import Model, Network
from rege_bench.models.noise import drawing_from
from rege_bench.training.loop import Training
from rege_bench.training.selection import Selection


@dataclass
class Learner:
    """One seed's network. Without a `seed` it trains alone, on PyTorch's own random stream."""

    seed: int | None
    network: Network
    selection: Selection
    generator: torch.Generator | None
    losses: list[float] = field(default_factory=list)

    @staticmethod
    def of(
        model: Model, training: Training, graph: Graph, labels: Labels, seed: int | None
    ) -> "Learner":
        with nullcontext() if seed is None else seeded(seed):
            network = model.build(graph.x.shape[1], labels.num_classes)
            generator = None if seed is None else generator_in_its_present_state()
        return Learner(seed, network, Selection(network, labels, training.select), generator)


class Group:
    """Learners that take their steps together. Their own networks see every step."""

    def __init__(self, learners: Sequence[Learner], labels: Labels) -> None:
        self.learners = list(learners)
        self.network = learners[0].network
        self._answers = tensor(labels.train_labels)
        self._generators = [one.generator for one in learners if one.generator is not None] or None
        if self._generators:
            self.network = copy.deepcopy(self.network)
            own = zip(*(learner.network.parameters() for learner in learners), strict=True)
            for stacked, parts in zip(self.network.parameters(), own, strict=True):
                swap_tensors(stacked, Parameter(torch.stack([part.data for part in parts], dim=-2)))
                for part, view in zip(parts, stacked.data.unbind(-2), strict=True):
                    swap_tensors(part, Parameter(view))

    def train(
        self,
        training: Training,
        inputs: Any,
        noise: Tensor | None = None,
        after_epoch: Callable[[], object] | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> list[list[float]]:
        """Train with a fresh optimiser, and return each learner's loss at each epoch."""
        losses = []

        def loss() -> Tensor:
            each = self.network.loss(inputs, self._answers, noise)
            losses.append(each.detach().reshape(-1))
            return each.sum() if self._generators else each

        with drawing_from(self._generators):
            training.run(self.network, loss, after_epoch, until)
        by_learner: list[list[float]] = torch.stack(losses, dim=1).tolist()
        return by_learner

    def validate(self, inputs: Any, stopped: Callable[[Learner], bool] = lambda _: False) -> None:
        """Show every learner's selection its present scores."""
        scores = self.learners[0].selection.scores(self.network, inputs)
        for learner, score in zip(
            self.learners, scores * (len(self.learners) // len(scores)), strict=True
        ):
            if not stopped(learner):
                learner.selection.judge(score)
