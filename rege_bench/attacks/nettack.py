"""Nettack: Zügner, Akbarnejad and Günnemann, "Adversarial Attacks on Neural Networks for Graph
Data", KDD 2018. This is its direct attack on edges.

The surrogate is a GCN without ReLU, whose logits are Â² H for a fixed H = X W₁ W₂. For a target u,
each step flips the pair (u, v) that leaves u the smallest margin. The margins are exact. A flip may
not isolate a node, or visibly change the power law of the degrees.

Departures. As for Pro-GNN's published graphs, the targets are attacked one after another on one
graph, where the paper poisons a graph for each. No pair is flipped twice.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from rege_bench.attacks.targeted import Target, TargetedAttack
from rege_bench.compute import array, progress
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.models.gcn import GCN
from rege_bench.training.loop import Training
from rege_bench.training.supervised import train_without_validation

LEAST_DEGREE = 2  # The power law is fitted to the degrees from this one on.


def neighbours_of(graph: Graph, u: int) -> np.ndarray:
    """1 at each neighbour of u, and 0 elsewhere."""
    return np.asarray(graph.adjacency[[u]].toarray()[0], dtype=float)


def logits_after_flips(graph: Graph, h: np.ndarray, u: int) -> np.ndarray:
    """Row v is row u of Â² H, once the pair (u, v) is flipped. Row u itself means nothing.

    With degrees d that count the loop, let g_j = h_j / √d_j, and let s_k be the sum of g over k and
    its neighbours. The logits are then the sum of s_k / d_k over u and its neighbours, over √d_u. A
    flip changes g and d only at its two ends.
    """
    a, linked = graph.adjacency, neighbours_of(graph, u)[:, None]
    d = graph.degree[:, None] + 1.0
    g = h / np.sqrt(d)
    s = a @ g + g
    step = 1 - 2 * linked
    d_u, d_v = d[u] + step, d + step
    g_u, g_v = h[u] / np.sqrt(d_u), h / np.sqrt(d_v)

    own = (s[u] - g[u] + g_u + np.where(linked, -g, g_v)) / d_u
    partner = (1 - linked) * (s - g + g_v + g_u) / d_v
    # The other neighbours all see u's new g, and those that are also v's see v's.
    shares = linked / d
    others = shares.T @ s - shares * s
    others += (shares.sum() - shares) * (g_u - g[u]) + (a @ shares) * (g_v - g)
    return np.asarray((own + partner + others) / np.sqrt(d_u))


def _summands(degree: np.ndarray) -> np.ndarray:
    """Each degree's part in the two sums that fit a power law: the count, and the logarithms."""
    counted = degree >= LEAST_DEGREE
    return np.stack([counted, counted * np.log(degree.clip(min=1))])


def _log_likelihood(sums: np.ndarray) -> np.ndarray:
    """Of the degrees, under their best power law. No degrees at all have the likelihood 1."""
    count, logs = sums
    alpha = 1 + count / np.maximum(logs - count * np.log(LEAST_DEGREE - 0.5), 1e-9)
    return np.asarray(count * (np.log(alpha) + alpha * np.log(LEAST_DEGREE)) - (alpha + 1) * logs)


def likelihood_ratios(before: Graph, graph: Graph, u: int) -> np.ndarray:
    """For each flip (u, v), the test of whether the degrees still follow the law of `before`."""
    degree, step = graph.degree, 1 - 2 * neighbours_of(graph, u)
    first, present = _summands(before.degree).sum(axis=1, keepdims=True), _summands(degree)
    flipped = present.sum(axis=1, keepdims=True) - present - present[:, [u]]
    flipped += _summands(degree + step) + _summands(degree[u] + step)
    apart = _log_likelihood(first) + _log_likelihood(flipped)
    return np.asarray(2 * (apart - _log_likelihood(first + flipped)))


class Nettack(TargetedAttack):
    hidden: PositiveInt = 16
    cutoff: PositiveFloat = 0.004  # Of the likelihood ratio.

    def flips(
        self, graph: Graph, labels: TrainingLabels, targets: list[Target]
    ) -> Iterator[np.ndarray]:
        linear = GCN(hidden=self.hidden, dropout=0, relu=False, bias=False)
        weights = train_without_validation(linear, Training(), graph, labels).weights()
        h = graph.x @ array(weights["first.weight"] @ weights["second.weight"])
        clean = attacked = graph.structure()
        for target in progress(targets, "Nettack"):
            pairs = self.flips_at(target, h, attacked, clean)
            attacked = attacked.flip(pairs)
            yield pairs

    def flips_at(self, target: Target, h: np.ndarray, start: Graph, clean: Graph) -> np.ndarray:
        """One target's flips, in order. They end early if no flip is allowed."""
        u, graph, pairs = target.node, start, np.zeros((0, 2), dtype=np.int64)
        originally = neighbours_of(clean, u)
        for _ in range(target.budget):
            linked = neighbours_of(graph, u)
            isolating = (linked > 0) & (np.minimum(graph.degree, graph.degree[u]) == 1)
            allowed = ~isolating & (linked == originally)
            allowed &= likelihood_ratios(start, graph, u) < self.cutoff
            allowed[u] = False
            if not allowed.any():
                break
            logits = logits_after_flips(graph, h, u)
            margins = logits[:, target.label] - np.delete(logits, target.label, axis=1).max(axis=1)
            pairs = np.r_[pairs, [[u, np.where(allowed, margins, np.inf).argmin()]]]
            graph = graph.flip(pairs[-1:])
        return pairs
