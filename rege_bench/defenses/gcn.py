"""No defense: a network trained on the graph as it is, and the MLP that ignores the graph."""

from typing import ClassVar

from rege_bench.defenses.base import NetworkDefense
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.network import Model
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Finished, Seeds, train_models


class Undefended(NetworkDefense):
    model: Model = GCN()
    training: Training = Training()

    def trained_model(self) -> Model:
        return self.model

    def train_seeds(self, graph: Graph, labels: Labels, seeds: Seeds) -> Finished:
        return train_models(self.model, self.training, graph, labels, seeds)


class MLP(Undefended):
    """The same network with no edges: the floor, which no attack on structure can move."""

    uses_weights: ClassVar[bool] = False

    @property
    def blind_without_features(self) -> bool:
        return True

    def preprocess(self, graph: Graph) -> Graph:
        return graph.without_edges()
