"""Graphs that need no download."""

from typing import Annotated

import numpy as np
import scipy.sparse as sp
from pydantic import Field, PositiveInt

from rege_bench.data.base import MAX_NODES, Data, Dataset, from_matrices, undirected
from rege_bench.errors import require
from rege_bench.graph import Graph
from rege_bench.settings import Seed

Probability = Annotated[float, Field(ge=0, le=1)]
COMMUNITY_SIZE = 30


class Karate(Dataset):
    """Zachary's karate club (1977), with the edge weights that networkx ships."""

    def read(self) -> Data:
        import networkx as nx

        club = nx.karate_club_graph()
        officer = np.array([club.nodes[node]["club"] == "Officer" for node in club], dtype=int)
        return from_matrices(nx.to_scipy_sparse_array(club), None, officer, weighted=True)


class Synthetic(Dataset):
    """A citation-like graph: skewed degrees, small communities inside each class, bags of words.

    An edge stays in its class with probability `homophily`, and then mostly in its community.
    A word comes from the topic of its node's class with probability `signal`.
    """

    nodes: Annotated[int, Field(ge=3, le=MAX_NODES)] = 600
    classes: PositiveInt = 4
    degree: Annotated[float, Field(gt=0, le=200)] = 5.0
    features: PositiveInt = 400
    words: Annotated[int, Field(gt=0, le=500)] = 18
    homophily: Probability = 0.85
    signal: Probability = 0.3
    seed: Seed = 0

    def read(self) -> Data:
        require(
            self.classes <= min(self.nodes, self.features), "More classes than nodes or features."
        )
        rng, n = np.random.default_rng(self.seed), self.nodes
        classes = np.arange(n) * self.classes // n
        shuffle = rng.permutation(n)
        adjacency, _ = undirected(shuffle[self._edges(rng, classes)], n)
        classes = classes[np.argsort(shuffle)]

        rows = np.repeat(np.arange(n), self.words)
        topic_size = self.features // self.classes
        topical = classes[rows] * topic_size + rng.integers(topic_size, size=len(rows))
        common = rng.integers(self.features, size=len(rows))
        words = np.where(rng.random(len(rows)) < self.signal, topical, common)
        counts = sp.csr_array((np.ones(len(rows)), (rows, words)), shape=(n, self.features))
        return Data.numbered(Graph(adjacency, counts > 0), classes, [])

    def _edges(self, rng: np.random.Generator, classes: np.ndarray) -> np.ndarray:
        """Pairs among nodes that are sorted by class, with targets drawn by popularity."""
        n, count = self.nodes, max(self.nodes, round(self.nodes * self.degree * 0.54))
        sources = np.r_[np.arange(n), rng.integers(n, size=count - n)]
        first = np.searchsorted(classes, classes[sources])
        last = np.searchsorted(classes, classes[sources], side="right")
        size = max(COMMUNITY_SIZE, round(6 * self.degree))
        community = first + (sources - first) // size * size
        local, away = rng.random(count) < 0.8, rng.random(count) > self.homophily
        low = np.where(away, 0, np.where(local, community, first))
        high = np.where(away, n, np.where(local, np.minimum(community + size, last), last))
        popularity = np.r_[0, np.minimum(1 + rng.pareto(1.8, n), 50).cumsum()]
        targets = (
            np.searchsorted(
                popularity, rng.uniform(popularity[low], popularity[high]), side="right"
            )
            - 1
        )
        return np.stack([sources, targets.clip(max=n - 1)], axis=1)
