"""STRG: Li, Liu, Ao and He, "Revisiting Graph Adversarial Attack and Defense From a Data
Distribution Perspective", ICLR 2023.

Gradient attacks crowd round the training nodes, so the GCN does not learn from those. An MLP learns
their labels from the features alone, and labels the k unlabelled nodes of each class for which its
logit is highest. The GCN trains on the graph as it is, with only those guesses.

As in the authors' code, all seeds share the guesses, and the MLP's last epoch is kept. That code
also leaves the MLP in evaluation mode after its first epoch, with no dropout and a fixed batch
normalisation. So does this, since validation on Citeseer is 5 points lower otherwise.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rege_bench.compute import array, progress, shared, tensor
from rege_bench.defenses.gcn import Undefended
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels, TrainingLabels, all_but
from rege_bench.models.gcn import Layer
from rege_bench.models.noise import dropout
from rege_bench.models.operators import Identity, Operator, operator
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained

BATCH = 64


class Labeller(nn.Module):
    def __init__(self, num_features: int, width: int, num_classes: int) -> None:
        super().__init__()
        self.first = Layer(num_features, width, "fan_in")
        self.norm = nn.BatchNorm1d(width)
        self.second = Layer(width, num_classes, "fan_in")

    def forward(self, x: Operator) -> Tensor:
        hidden = self.norm(self.first.forward(Identity(), x)).relu()
        return self.second.forward(Identity(), dropout(hidden, 0.5, self.training))


@shared
def feature_logits(nodes: Graph, labels: TrainingLabels, width: int, epochs: int) -> np.ndarray:
    """The MLP's logits for every node. Each epoch leaves out the nodes that fill no batch."""
    mlp = Labeller(nodes.x.shape[1], width, labels.num_classes)
    optimizer = Training().optimizer(mlp)
    x, answers = nodes.x[labels.train], tensor(labels.train_labels)
    size = min(BATCH, len(answers))
    for _ in progress(range(epochs), "MLP"):
        for batch in torch.randperm(len(answers)).split(size)[: len(answers) // size]:
            optimizer.step(cross_entropy(mlp(operator(x[array(batch)])), answers[batch]))
        mlp.eval()
    with torch.no_grad():
        return array(mlp(operator(nodes.x)))


def surest(logits: np.ndarray, nodes: np.ndarray, count: int) -> np.ndarray:
    """For each class, those `count` of the nodes predicted as it that have the highest logit."""
    ranked = nodes[np.argsort(-logits[nodes].max(axis=1), kind="stable")]
    guesses = logits[ranked].argmax(axis=1)
    return np.concatenate([ranked[guesses == c][:count] for c in range(logits.shape[1])])


class STRG(Undefended):
    needs_features: ClassVar[bool] = True

    guesses: PositiveInt = 80  # k
    width: PositiveInt = 1024
    mlp_epochs: PositiveInt = 200

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        unlabelled = all_but(np.r_[labels.train, labels.validation], graph.num_nodes)
        require(
            len(unlabelled) and len(labels.train) > 1,
            "STRG needs two training nodes, and nodes without a label, whose labels it guesses.",
        )
        logits = feature_logits(
            graph.without_edges(), labels.for_attacker(), self.width, self.mlp_epochs
        )
        nodes = surest(logits, unlabelled, self.guesses)
        guessed = replace(labels, train=nodes, train_labels=logits[nodes].argmax(axis=1))
        return super().train(graph, guessed, seed)
