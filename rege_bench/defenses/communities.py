"""What `rege_plus` does without features: a start from communities, and a choice among starts."""

import numpy as np
from torch import Tensor

from rege_bench.compute import shared, tensor
from rege_bench.defenses.trusted_spreading import LEAST_AGREEMENT
from rege_bench.graph import Graph, Labels, symmetric
from rege_bench.uncertainty.spectrum import community_coordinates

coordinates = shared(community_coordinates)


def at_labels(graph: Graph, labels: Labels) -> np.ndarray:
    """For each edge, whether it touches a training or a validation node."""
    return np.asarray(np.isin(graph.edges, np.r_[labels.train, labels.validation]).any(axis=1))


def community_scores(graph: Graph, labels: Labels) -> Tensor:
    """How near each node lies to the neighbours of each class's labelled nodes.

    The coordinates are found without those nodes' edges. A class's place is a mean over all of its
    edges, so an attacker has to outnumber them to move it.
    """
    weights = np.where(at_labels(graph, labels), LEAST_AGREEMENT, 1)
    damped = Graph(symmetric(graph.edges, graph.num_nodes, weights))
    points = coordinates(damped, min(labels.num_classes, graph.num_nodes))
    points = points - points.mean(0)
    voters = np.r_[labels.train, labels.validation]
    votes = np.eye(labels.num_classes)[np.r_[labels.train_labels, labels.validation_labels]]
    places = votes.T @ (graph.adjacency[voters] @ points)
    return tensor(points @ places.T / (votes.T @ graph.degree[voters] + 1))


def soundness(logits: np.ndarray, graph: Graph, labels: Labels) -> float:
    """Stands in for validation accuracy, which a few flips can buy.

    It adds two shares: of the validation nodes' neighbours that are given their class, counted by
    degree, and of the edges between unlabelled nodes whose ends are given one class.
    """
    classes, around = logits.argmax(1), graph.adjacency[labels.validation].tocoo()
    votes = graph.degree[around.col]
    right = votes[classes[around.col] == labels.validation_labels[around.row]]
    i, j = graph.edges[~at_labels(graph, labels)].T
    alike = np.count_nonzero(classes[i] == classes[j])
    return float(right.sum() / max(votes.sum(), 1) + alike / max(len(i), 1))
