"""The GCN of Xu et al. (IJCAI 2019), which MinMax attacks and from which Adv-Train learns."""

from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy

from rege_bench.compute import tensor
from rege_bench.graph import Graph, TrainingLabels, all_but, unit_rows
from rege_bench.models.gcn import GCN, GCNNetwork
from rege_bench.models.operators import operator
from rege_bench.training.loop import Training
from rege_bench.training.supervised import guess_labels, train_without_validation

XU_GCN = GCN(hidden=32, bias=False, init="glorot")


def with_unit_features(graph: Graph) -> Graph:
    """The graph with each row of features scaled to sum to 1."""
    return graph if graph.features is None else replace(graph, features=unit_rows(graph.x, 1))


class SelfLabelledGCN:
    """A trained network, its own labels ŷ, and the loss against those on `nodes`.

    By default the nodes are all but the validation nodes.
    """

    def __init__(
        self, graph: Graph, labels: TrainingLabels, nodes: np.ndarray | None = None
    ) -> None:
        training = Training(decay_on="first_weight")
        predictor = train_without_validation(XU_GCN, training, graph, labels)
        assert isinstance(predictor.network, GCNNetwork)
        self.network = predictor.network
        self.x = operator(graph.x)
        self.guesses = guess_labels(predictor.logits(graph), labels)
        self.nodes = tensor(all_but(labels.validation, graph.num_nodes) if nodes is None else nodes)

    def loss(self, logits: Tensor) -> Tensor:
        return cross_entropy(logits[self.nodes], self.guesses[self.nodes])
