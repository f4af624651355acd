"""Doubtful edges and odd nodes. Neither needs examples of what is wrong."""

import numpy as np
import torch
from torch import Tensor

from rege_bench.compute import array, tensor
from rege_bench.defenses.auto.inputs import Features
from rege_bench.graph import Graph, entries_at
from rege_bench.models.sparse import Sparse
from rege_bench.models.triangles import triangles_at_nodes
from rege_bench.own_graph.pairs import Contexts, by_pair, cosines, overlaps, squares

FEWEST_EXAMPLES, MOST_EXAMPLES = 2000, 50_000
EXTREME = 2.5
TELLING = 0.05  # Features count as related to the edges above this effect size.


def random_pairs(graph: Graph, sides: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Pairs that are no edges, whose ends are drawn as often as the edges' ends are."""
    if graph.num_edges == 0:
        return graph.edges
    count = int(np.clip(graph.num_edges, FEWEST_EXAMPLES, MOST_EXAMPLES))
    ends = graph.edges.ravel()
    groups = [ends] * 2 if sides is None else [ends[sides[ends] == side] for side in (0, 1)]
    pairs = np.stack([rng.choice(group, count) for group in groups], axis=1)
    return pairs[(pairs[:, 0] != pairs[:, 1]) & (entries_at(graph.adjacency, pairs) == 0)]


def effect_sizes(of_edges: np.ndarray, of_random: np.ndarray) -> np.ndarray:
    """By how many standard deviations each trait is higher on the edges than on random pairs."""
    gap = of_edges.mean(axis=0, dtype=float) - of_random.mean(axis=0, dtype=float)
    return np.asarray(gap / np.sqrt(of_edges.var(axis=0) + of_random.var(axis=0) + 1e-6))


def _affinities(graph: Graph, beliefs: Tensor) -> Tensor:
    """For each two classes, how many times as often as by chance an edge joins them."""
    counts = beliefs.T @ (Sparse(graph.unweighted().adjacency) @ beliefs)
    expected = torch.outer(counts.sum(0), counts.sum(0)) / counts.sum()
    return (counts + 1) / (expected + 1)


def edge_doubts(
    graph: Graph,
    features: Tensor,
    beliefs: np.ndarray | None,
    random: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each edge, how much more it looks like one of the `random` pairs than the usual edge
    does, in standard deviations.

    Each trait counts by how far it sets the two apart, with its sign, so neighbours need not be
    alike. The traits are the paths of two and three edges between the ends, the ends' features
    and their neighbours', and the `beliefs` about their classes.
    """
    if len(random) == 0:
        return np.zeros(graph.num_edges, dtype=np.float32)
    contexts = Contexts(graph, features) if features.shape[1] else None
    p = None if beliefs is None else tensor(beliefs)
    welcome = None if p is None else p @ _affinities(graph, p)

    def traits(pairs: np.ndarray, are_edges: bool) -> np.ndarray:
        columns = [
            overlaps(graph, pairs, are_edges=are_edges)[:, [0, 3]],
            squares(graph, pairs, rng),
        ]
        if contexts is not None:
            columns += [cosines(features, pairs), contexts.cosines(pairs, are_edges=are_edges)]
        if p is not None and welcome is not None:
            columns.append(by_pair(pairs, lambda i, j: (welcome[i] * p[j]).sum(1).log()))
        return np.column_stack(columns)

    of_edges, of_random = traits(graph.edges, True), traits(random, False)
    spread = np.sqrt(of_edges.var(axis=0) + of_random.var(axis=0) + 1e-6)
    return _standardised(of_edges @ (-effect_sizes(of_edges, of_random) / spread))


def _standardised(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / (values.std() + 1e-4), dtype=np.float32)


def node_oddness(
    graph: Graph, features: Features, doubts: np.ndarray, random: np.ndarray
) -> np.ndarray:
    """How unlike its neighbours each node is, in standard deviations.

    Where there are no features, or neighbours do not resemble each other in them, that is how
    doubtful its edges are. A node is odder still if its features are extreme, or if its neighbours
    are far closer to a clique than is usual at its degree (Akoglu et al., PAKDD 2010).
    """
    of_edges = doubts
    if features.summary.shape[1] and len(random):
        alike = cosines(features.summary, graph.edges)
        if effect_sizes(alike, cosines(features.summary, random)) > TELLING:
            of_edges = -alike
    oddness = _excess_over_edges(graph, of_edges)
    sizes = array(features.measurements.norm(dim=1))
    if features.words.shape[1]:
        sizes = np.log1p(np.diff(features.words.indptr))
    powers = np.vander(np.log1p(graph.degree), 3)
    triangles = np.log1p(triangles_at_nodes(graph))
    cliquishness = triangles - powers @ np.linalg.lstsq(powers, triangles, rcond=None)[0]
    for extremes in map(_standardised, (sizes, cliquishness)):
        oddness = np.where(extremes > EXTREME, np.maximum(oddness, extremes - 1), oddness)
    return oddness


def _excess_over_edges(graph: Graph, of_edges: np.ndarray) -> np.ndarray:
    """By how many standard deviations each node's mean over its edges exceeds the usual one.

    The variance has a part between nodes, and a part between one node's edges that more edges
    average out. So one odd neighbour says little, and a hub is not odd for its size alone.
    """
    ends, values, degree = graph.edges.ravel(), of_edges.astype(float).repeat(2), graph.degree
    linked = degree > 0
    if not linked.any():
        return np.zeros(graph.num_nodes)
    means = np.bincount(ends, values, graph.num_nodes) / degree.clip(min=1)
    within = ((values - means[ends]) ** 2).sum() / max(len(ends) - linked.sum(), 1)
    between = max(means[linked].var() - within * (1 / degree[linked]).mean(), 0)
    deviation = np.sqrt(between + within / degree.clip(min=1)) + 1e-4
    return np.where(linked, (means - means[linked].mean()) / deviation, 0)
