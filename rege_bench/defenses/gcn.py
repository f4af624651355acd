"""No defense: a network trained on the graph as it is, and the MLP that ignores the graph."""

from typing import ClassVar

from rege_bench.defenses.base import Defense
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.network import Model
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained, train_model


class Undefended(Defense):
    model: Model = GCN()
    training: Training = Training()

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        return train_model(self.model, self.training, graph, labels)


class MLP(Undefended):
    """The same network with no edges: the floor, which no attack on structure can move."""

    uses_weights: ClassVar[bool] = False

    @property
    def blind_without_features(self) -> bool:
        return True

    def preprocess(self, graph: Graph) -> Graph:
        return graph.without_edges()
