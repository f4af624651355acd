"""An attack from outside the package: join training nodes to the nodes least like them."""

import numpy as np

from rege_bench import Attack, Graph, TrainingLabels


class Dissimilar(Attack):
    needs_features = True

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        others = np.setdiff1d(np.arange(graph.num_nodes), labels.train)
        overlap = (graph.x[labels.train] @ graph.x[others].T).toarray()
        ties = np.random.default_rng(self.seed).random(overlap.shape)
        rows, columns = np.divmod(np.argsort(overlap + ties, axis=None)[:budget], len(others))
        return np.stack([labels.train[rows], others[columns]], axis=1)
