"""A defense from outside the package: drop the edges whose ends share too few words."""

from rege_bench.defenses.base import Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.graph import Graph, Labels


class Jaccard(Undefended):
    needs_features = True

    threshold: float

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        left, right = ((graph.x != 0)[ends] for ends in graph.edges.T)
        similarity = (left * right).sum(axis=1) / (left + right).sum(axis=1).clip(min=1)
        return super().fit(graph.flip(graph.edges[similarity < self.threshold]), labels, seed)
