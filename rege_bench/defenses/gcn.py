"""No defense: a network trained on the graph as it is, and the MLP that ignores the graph."""

from dataclasses import replace
from typing import Any

import scipy.sparse as sp

from rege_bench.compute import shared, tensor
from rege_bench.defenses.base import Defense, Fit, Victim, fit_on_graph
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.network import Model
from rege_bench.training.loop import Training
from rege_bench.training.supervised import label_loss, train_and_select


@shared
def labelled_inputs(model: Model, graph: Graph, labels: Labels) -> tuple[Any, Any]:
    """What a network needs for the training nodes, and for the validation nodes."""
    train, validation = labels.train, labels.validation
    return model.inputs(graph.adjacency, graph.x, train), model.inputs(
        graph.adjacency, graph.x, validation
    )


class Undefended(Defense):
    model: Model = GCN()
    training: Training = Training()

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        network = self.model.build(graph.x.shape[1], labels.num_classes)
        train, validation = labelled_inputs(self.model, graph, labels)
        loss = label_loss(network, train, labels.train_labels)
        curves = train_and_select(network, loss, validation, labels, self.training)
        return fit_on_graph(self.model, network, graph, curves)


class MLP(Undefended):
    """The same network with no edges: the floor, which no attack on structure can move."""

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        edgeless = replace(graph, adjacency=sp.csr_array(graph.adjacency.shape))
        fit = super().fit(edgeless, labels, seed)
        logits = tensor(fit.logits)
        return replace(
            fit, victim=Victim(lambda _: logits, lambda edges: logits + 0 * edges.values.sum())
        )
