"""Graphs that need no download."""

from typing import Annotated

import numpy as np
import scipy.sparse as sp
from pydantic import Field, PositiveInt

from rege_bench.data.base import Data, Dataset, undirected
from rege_bench.data.cleaning import MAX_NODES
from rege_bench.errors import require
from rege_bench.graph import Graph
from rege_bench.settings import Seed

Probability = Annotated[float, Field(ge=0, le=1)]
COMMUNITY_SIZE = 30

# For each member, the later members that they met, and in how many kinds of setting.
KARATE_TIES = {
    0: {1: 4, 2: 5, 3: 3, 4: 3, 5: 3, 6: 3, 7: 2, 8: 2, 10: 2, 11: 3, 12: 1, 13: 3, 17: 2,
        19: 2, 21: 2, 31: 2},
    1: {2: 6, 3: 3, 7: 4, 13: 5, 17: 1, 19: 2, 21: 2, 30: 2},
    2: {3: 3, 7: 4, 8: 5, 9: 1, 13: 3, 27: 2, 28: 2, 32: 2},
    3: {7: 3, 12: 3, 13: 3},
    4: {6: 2, 10: 3},
    5: {6: 5, 10: 3, 16: 3},
    6: {16: 3},
    8: {30: 3, 32: 3, 33: 4},
    9: {33: 2},
    13: {33: 3},
    14: {32: 3, 33: 2},
    15: {32: 3, 33: 4},
    18: {32: 1, 33: 2},
    19: {33: 1},
    20: {32: 3, 33: 1},
    22: {32: 2, 33: 3},
    23: {25: 5, 27: 4, 29: 3, 32: 5, 33: 4},
    24: {25: 2, 27: 3, 31: 2},
    25: {31: 7},
    26: {29: 4, 33: 2},
    27: {33: 4},
    28: {31: 2, 33: 2},
    29: {32: 4, 33: 2},
    30: {32: 3, 33: 3},
    31: {32: 4, 33: 4},
    32: {33: 5},
}  # fmt: skip
KARATE_OFFICERS = (9, 14, 15, 18, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33)


class Karate(Dataset):
    """Zachary's karate club (1977), with the edge weights that networkx ships."""

    def read(self) -> Data:
        ties = np.array([(i, *tie) for i, ties in KARATE_TIES.items() for tie in ties.items()])
        adjacency, _ = undirected(ties[:, :2], 34, ties[:, 2])
        return Data.numbered(Graph(adjacency), np.isin(range(34), KARATE_OFFICERS) * 1, [])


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
