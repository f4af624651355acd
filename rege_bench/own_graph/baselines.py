"""The simple models that a result has to beat, and a quick attack on them all."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch

from rege_bench.compute import array
from rege_bench.defenses.auto.experts import RECIPES
from rege_bench.defenses.auto.inputs import sample_of
from rege_bench.defenses.auto.surroundings import Known, Surroundings
from rege_bench.defenses.gcn import Undefended
from rege_bench.graph import Graph, Labels, entries_at, symmetric

MAJORITY, FEATURES, PROPAGATION, GCN = (
    "majority class",
    "features alone",
    "label propagation",
    "GCN",
)
LARGE_GRAPH, GCN_LABELS = 500_000, 5000  # Past so many edges, the GCN learns from a sample.
MOST_ATTACKED = 2000
Model = Callable[[Graph], np.ndarray]


def baselines(
    surroundings: Surroundings, labels: Labels, nodes: np.ndarray
) -> list[tuple[str, Model]]:
    """Each gives the logits of `nodes` in a graph. The features have two models on a table."""
    known = Known(labels.train, labels.train_labels, labels.num_classes)
    prior = np.tile(array(known.prior().log()), (len(nodes), 1))
    models: list[tuple[str, Model]] = [(MAJORITY, lambda _: prior)]
    for name in ("features", "feature_boosting"):
        if RECIPES[name].suits(surroundings, known):
            logits = array(RECIPES[name].fit(surroundings, known).logits(surroundings))[nodes]
            models.append((FEATURES, lambda _, logits=logits: logits))  # type: ignore[misc]
    propagation = RECIPES["propagation"].fit(surroundings, known)

    def propagated(graph: Graph) -> np.ndarray:
        return array(propagation.logits(Surroundings(surroundings.reading, graph)))[nodes]

    return [*models, (PROPAGATION, propagated), (GCN, _gcn(surroundings, labels, nodes))]


def _gcn(surroundings: Surroundings, labels: Labels, nodes: np.ndarray) -> Model:
    """It gets features and weights on a scale near 1, as its user would see to."""
    graph, features = surroundings.graph, None
    if surroundings.own.shape[1]:
        measurements, words = array(surroundings.measurements), surroundings.words
        scaled = measurements * measurements.shape[1] ** 0.5
        features = sp.hstack([sp.csr_array(scaled), words * (words.nnz / words.shape[0]) ** 0.5])
    unit = surroundings.reading.weight_unit
    plain = Graph(graph.without_edges().adjacency, features)

    def prepared(other: Graph) -> Graph:
        return plain.with_adjacency(other.adjacency / unit if unit else other.adjacency != 0)

    if graph.num_edges > LARGE_GRAPH:
        rows = sample_of(len(labels.train), GCN_LABELS)
        labels = Known(labels.train, labels.train_labels, labels.num_classes).only(rows).as_labels()
    predictor = Undefended()(prepared(graph), labels, int(torch.randint(2**31, ()))).predictor
    assert predictor is not None
    return lambda other: predictor(prepared(other))[nodes]


def quick_attack(
    graph: Graph,
    nodes: np.ndarray,
    answers: np.ndarray,
    logits: np.ndarray,
    labels: Labels,
    rng: np.random.Generator,
) -> tuple[Graph, np.ndarray]:
    """A graph in which some of the `nodes` pose as members of another class, and which do.

    Each gains a false edge for every two that it has, to neighbours of labelled nodes of the wrong
    class that its `logits` like best. That misleads whether neighbours are alike or not. At most a
    tenth of the graph's nodes take part. It needs no gradient, and a real attacker would do better.
    """
    chosen = np.sort(rng.permutation(len(nodes))[: min(MOST_ATTACKED, 1 + graph.num_nodes // 10)])
    wrong = np.where(np.arange(logits.shape[1]) == answers[:, None], -np.inf, logits)
    rival = wrong.argmax(axis=1)[chosen]
    flips = [graph.edges[:0]]
    for label in np.unique(rival):
        targets = graph.adjacency[labels.train[labels.train_labels == label]].indices
        posers = nodes[chosen][rival == label]
        sources = posers.repeat((graph.degree[posers] + 1) // 2)
        if len(targets):
            flips.append(np.c_[sources, rng.choice(targets, len(sources))])
    pairs = np.unique(np.sort(np.concatenate(flips), axis=1), axis=0)
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (entries_at(graph.adjacency, pairs) == 0)]
    usual_weight = np.median(graph.adjacency.data) if graph.num_edges else 1
    added = symmetric(pairs, graph.num_nodes, usual_weight)
    directed = None if graph.directed is None else graph.directed + added
    return graph.with_adjacency(graph.adjacency + added, directed), chosen
