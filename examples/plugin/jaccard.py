"""A defense from outside the package: drop the edges whose ends share too few words."""

from rege_bench import Graph, Undefended


class Jaccard(Undefended):
    needs_features = True

    threshold: float

    def preprocess(self, graph: Graph) -> Graph:
        left, right = ((graph.x != 0)[ends] for ends in graph.edges.T)
        similarity = (left * right).sum(axis=1) / (left + right).sum(axis=1).clip(min=1)
        return graph.flip(graph.edges[similarity < self.threshold])
