"""What an attacker believes each node's class to be."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from rege_bench.compute import seeded, shared, tensor
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.gcn import GCN
from rege_bench.training.loop import Training
from rege_bench.training.supervised import train_without_validation

GUESSERS = 3


@shared
def class_beliefs(graph: Graph, labels: TrainingLabels, seed: int) -> Tensor:
    """n × classes: certainty where the label is known, and elsewhere the mean of a few GCNs."""
    nodes, classes = labels.known()
    taught = TrainingLabels(labels.num_classes, nodes, classes, nodes[:0])
    beliefs = torch.zeros(graph.num_nodes, labels.num_classes)
    if len(nodes) < graph.num_nodes:
        with seeded(seed), torch.enable_grad():
            for _ in range(GUESSERS):
                gcn = train_without_validation(GCN(hidden=32), Training(), graph, taught)
                beliefs += gcn.logits(graph).detach().softmax(1) / GUESSERS
    return with_known_labels(beliefs, labels)


def with_known_labels(beliefs: Tensor, labels: TrainingLabels) -> Tensor:
    nodes, classes = map(tensor, labels.known())
    return beliefs.index_copy(0, nodes, one_hot(classes, labels.num_classes).to(beliefs.dtype))
