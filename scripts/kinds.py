"""Generated graphs of the kinds that users bring. Each function takes a seed and a size."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from rege_bench.data.base import Data
from rege_bench.data.embedded import Synthetic
from rege_bench.graph import Graph


def data_of(
    pairs: np.ndarray,
    classes: np.ndarray,
    features: np.ndarray | sp.csr_array | None = None,
    weights: np.ndarray | None = None,
    directed: bool = False,
) -> Data:
    n = len(classes)
    _, first = np.unique(pairs[:, 0] * n + pairs[:, 1], return_index=True)
    first = first[pairs[first, 0] != pairs[first, 1]]
    values = np.ones(len(first)) if weights is None else weights[first]
    arcs = sp.csr_array((values, tuple(pairs[first].T)), shape=(n, n))
    graph = Graph(arcs.maximum(arcs.T), features, arcs if directed else None)
    return Data.numbered(graph, classes, [])


def pairs_by_class(
    rng: np.random.Generator, classes: np.ndarray, affinity: np.ndarray, degree: float
) -> np.ndarray:
    """Pairs with skewed degrees, which join two classes in proportion to their `affinity`."""
    activity = np.minimum(1 + rng.pareto(2.0, len(classes)), 30)
    count = int(len(classes) * degree / 2)
    drawn = rng.choice(len(classes), (40 * count, 2), p=activity / activity.sum())
    chance = affinity[classes[drawn[:, 0]], classes[drawn[:, 1]]] / affinity.max()
    return drawn[rng.random(len(drawn)) < chance][:count]


def noisy_means(
    rng: np.random.Generator, classes: np.ndarray, width: int, gap: float
) -> np.ndarray:
    centres = rng.normal(size=(classes.max() + 1, width)) * gap / width**0.5
    return centres[classes] + rng.normal(size=(len(classes), width))


def alike(seed: int, n: int = 2000) -> Data:
    return Synthetic(nodes=n, classes=6, homophily=0.75, signal=0.12, seed=seed).read()


def unlike(seed: int, n: int = 250) -> Data:
    """Small, with telling words, and neighbours that are mostly of other classes."""
    rng = np.random.default_rng(seed)
    words = Synthetic(nodes=n, classes=5, features=1500, words=60, signal=0.2, seed=seed).read()
    pairs = pairs_by_class(rng, words.classes, rng.random((5, 5)) ** 2 * (1.1 - np.eye(5)), 3.5)
    return data_of(pairs, words.classes, words.graph.features)


def communities(seed: int, n: int = 1000) -> Data:
    """No features, and twenty communities of unequal size."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(20, n, p=rng.dirichlet(np.full(20, 3)))
    return data_of(pairs_by_class(rng, classes, 1 + 14 * np.eye(20), 14), classes)


def hubs(seed: int, n: int = 600) -> Data:
    """No features. The class is the quartile of a node's traffic, which its degree reflects."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 1.1, n)
    traffic = size * rng.lognormal(0, 0.45, n)
    classes = np.searchsorted(np.quantile(traffic, [0.25, 0.5, 0.75]), traffic)
    return data_of(rng.choice(n, (7 * n, 2), p=size / size.sum()), classes)


def customers(seed: int, n: int = 2000) -> Data:
    """Raw ages and incomes, a rule with thresholds, and friends who are somewhat alike."""
    rng = np.random.default_rng(seed)
    age, income = rng.uniform(18, 80, n), rng.lognormal(10.5, 0.8, n)
    visits, plan = rng.poisson(3, n), rng.integers(3, size=n)
    rule = ((age < 35) != (income > 45_000)).astype(int) + ((visits > 3) & (plan > 0))
    classes = np.where(rng.random(n) < 0.12, rng.integers(3, size=n), rule)
    others = rng.lognormal(0, 2, (n, 6))
    features = np.c_[age, income, visits, np.eye(3)[plan], others]
    return data_of(pairs_by_class(rng, classes, 1 + np.eye(3), 6), classes, features)


def fraud(seed: int, n: int = 3000) -> Data:
    """Three nodes in a hundred are frauds, in loose rings of six, with slightly odd amounts."""
    rng = np.random.default_rng(seed)
    rings = rng.permutation(n)[: n * 3 // 600 * 6].reshape(-1, 6)
    classes = np.isin(np.arange(n), rings).astype(int)
    inside = rings[:, np.transpose(np.triu_indices(6, k=1))].reshape(-1, 2)
    inside = inside[rng.random(len(inside)) < 0.45]
    pairs = np.r_[pairs_by_class(rng, classes, np.ones((2, 2)), 6), inside]
    return data_of(pairs, classes, 100 * np.exp(noisy_means(rng, classes, 8, 1.2)))


def direction(seed: int, n: int = 1500) -> Data:
    """Edges mostly run from one class to the next, round a circle of three."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=n)
    pairs = pairs_by_class(rng, classes, 1 + 8 * np.roll(np.eye(3), 1, axis=1), 8)
    return data_of(pairs, classes, noisy_means(rng, classes, 8, 0.7), directed=True)


def weights(seed: int, n: int = 1500) -> Data:
    """Anyone is linked to anyone, and ties inside a class are heavier."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=n)
    pairs = pairs_by_class(rng, classes, np.ones((4, 4)), 16)
    heavy = np.where(np.equal(*classes[pairs].T), 8, 1) * rng.lognormal(0, 0.7, len(pairs))
    return data_of(pairs, classes, noisy_means(rng, classes, 8, 0.7), heavy)


def two_sides(seed: int, n: int = 1500) -> Data:
    """Users and items of four tastes, without features. Only the users have classes."""
    rng = np.random.default_rng(seed)
    taste, item = rng.integers(4, size=n), np.arange(n) >= 2 * n // 3
    affinity = np.kron(1 - np.eye(2), 1 + 7 * np.eye(4))
    return data_of(pairs_by_class(rng, taste + 4 * item, affinity, 10), np.where(item, -1, taste))


def idle_graph(seed: int, n: int = 2000) -> Data:
    """The features tell the class, and the edges are noise."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(4, n, p=[0.5, 0.3, 0.15, 0.05])
    pairs = pairs_by_class(rng, classes, np.ones((4, 4)), 8)
    return data_of(pairs, classes, noisy_means(rng, classes, 30, 1.8))


def wide_table(seed: int, n: int = 1500) -> Data:
    """Thresholds on three of 200 measurements tell the class."""
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(n, 200))
    classes = (x[:, 7] > 1.2).astype(int) + ((x[:, 90] > 0.7) & (x[:, 150] < 2))
    classes = np.where(rng.random(n) < 0.1, rng.integers(3, size=n), classes)
    return data_of(pairs_by_class(rng, classes, 1 + np.eye(3), 6), classes, x)


def flags(seed: int, n: int = 1500) -> Data:
    """Four of 600 rare flags tell the class."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 600)) < np.r_[np.full(4, 0.25), rng.uniform(0.01, 0.2, 596)]
    classes = np.where(x[:, 0] & ~x[:, 1], 2, x[:, 2] | x[:, 3])
    classes = np.where(rng.random(n) < 0.1, rng.integers(3, size=n), classes)
    return data_of(pairs_by_class(rng, classes, 1 + np.eye(3), 6), classes, x)


KINDS: dict[str, Callable[..., Data]] = {
    kind.__name__: kind
    for kind in (
        *(alike, unlike, communities, hubs, customers),
        *(fraud, direction, weights, two_sides, idle_graph, wide_table, flags),
    )
}


if __name__ == "__main__":
    # The example of docs/own-graph.md: accounts, of which the last 300 join a month later.
    import pandas as pd

    data, old = fraud(0), 2700
    ids = np.array([f"a{k}" for k in range(len(data.classes))])
    accounts = pd.DataFrame(data.graph.x.toarray().round(2)).add_prefix("amount_")
    accounts.insert(0, "account", ids)
    checked = np.arange(len(ids)) < old // 2
    accounts["status"] = np.where(checked, np.where(data.classes, "fraud", "ok"), "")
    transfers = pd.DataFrame(ids[data.graph.edges], columns=["source", "target"])
    transfers[data.graph.edges.max(axis=1) < old].to_csv("e.csv", index=False)
    accounts[:old].to_csv("x.csv", index=False)
    transfers.to_csv("e2.csv", index=False)
    accounts.to_csv("x2.csv", index=False)
