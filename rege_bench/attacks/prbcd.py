"""PR-BCD: Geisler et al., "Robustness of Graph Neural Networks at Scale", NeurIPS 2021, through
PyTorch Geometric's implementation.

Projected gradient ascent on a block of candidate pairs that is drawn again and again, so that
memory follows the block and not n². Its labels are the victim's own clean predictions.

An evasion attack also tries the flips that transfer from a GCN, and keeps whichever changes more
of the victim's predictions: a defense can mask its gradients, but not that.
"""

import warnings
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from rege_bench.attacks.evasion import Evasion
from rege_bench.attacks.guesses import with_known_labels
from rege_bench.compute import array, shared, tensor
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.gcn import GCN
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.predictor import Predictor
from rege_bench.settings import Settings
from rege_bench.training.loop import Training
from rege_bench.training.supervised import guess_labels, train_without_validation


class _AsPyg(nn.Module):
    def __init__(self, victim: Predictor, graph: Graph) -> None:
        super().__init__()
        self.victim, self.graph = victim, graph

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        edges = WeightedEdges(edge_index[0], edge_index[1], edge_weight, len(x))
        return self.victim.relaxed_logits(self.graph, edges)


class BlockAscent(Settings):
    """A `block_size` of None takes 100,000 pairs, or 20 for each flip if that is more."""

    block_size: PositiveInt | None = None
    steps: PositiveInt = 125
    lr: PositiveFloat = 1000.0
    loss: Literal["masked", "margin", "prob_margin", "tanh_margin"] = "prob_margin"

    def ascend(
        self,
        victim: Predictor,
        graph: Graph,
        labels: TrainingLabels,
        budget: int,
        guesses: np.ndarray | None = None,
    ) -> np.ndarray:
        """Without `guesses` of the classes, the victim's own predictions stand in for them."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Experimental"
            from torch_geometric.contrib.nn import PRBCDAttack

        attack = PRBCDAttack(
            _AsPyg(victim, graph),
            block_size=self.block_size or max(min(100_000, graph.num_nodes**2), 20 * budget),
            epochs=self.steps,
            epochs_resampling=int(0.8 * self.steps),
            loss=self.loss,
            lr=self.lr,
            log=False,
        )
        _, flipped = attack.attack(
            torch.zeros(graph.num_nodes, 1),
            tensor(np.stack(graph.adjacency.nonzero())),
            guess_labels(victim.logits(graph), labels) if guesses is None else tensor(guesses),
            budget,
            tensor(labels.victims(graph.num_nodes)),
        )
        return array(flipped).T


class PRBCD(BlockAscent, Evasion):
    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        surrogate = train_without_validation(GCN(), Training(), graph, labels)
        return self.ascend(surrogate, graph, labels, budget)

    def flips_against(
        self, victim: Predictor, graph: Graph, labels: TrainingLabels, budget: int
    ) -> np.ndarray:
        confidence = with_known_labels(victim.logits(graph).detach().softmax(1), labels)
        nodes = tensor(labels.victims(graph.num_nodes))

        def harm(pairs: np.ndarray) -> float:
            """The accuracy lost, if the victim's clean confidence were the truth where none is
            known."""
            predicted = victim.logits(graph.flip(pairs)).argmax(1, keepdim=True)
            return -confidence.gather(1, predicted)[nodes].sum().item()

        return max(
            [self.ascend(victim, graph, labels, budget), _transferred(self, graph, labels)],
            key=harm,
        )


@shared
def _transferred(attack: PRBCD, graph: Graph, labels: TrainingLabels) -> np.ndarray:
    return attack(graph, labels).flips
