"""REGE+: ours, and in neither paper. Self-training on a graph whose edges have to earn trust.

Poisoning works through the labelled nodes' edges, so the first evidence comes from the features
alone. Each round weighs the edges, spreads the evidence over them, and fits a ridge regression to
the resulting beliefs. A node's new evidence is its leave-one-out prediction, so that a node that
was misled by its edges cannot confirm itself. Nothing is drawn at random.

A graph without features gets spectral coordinates in their place. It also starts from its
communities, which both kinds of labelled node name, and keeps the sounder of the two results.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import one_hot, pad

from rege_bench.compute import shared, tensor
from rege_bench.defenses.base import Defense
from rege_bench.defenses.communities import community_scores, coordinates, soundness
from rege_bench.defenses.ridge import LinearMap, Ridge, word_weights
from rege_bench.defenses.trusted_spreading import Known, Spreading
from rege_bench.graph import Graph, Labels, unit_rows
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.predictor import Predictor, with_feature_width
from rege_bench.training.supervised import Trained
from rege_bench.uncertainty.spectrum import require_size


def weighted_features(graph: Graph, weights: np.ndarray) -> sp.csr_array:
    used = np.flatnonzero(weights)
    x = with_feature_width(graph, len(weights)).x
    return unit_rows(x[:, used] @ sp.diags_array(weights[used]), 2)


@shared
def _ridge_on_features(nodes: Graph, penalty: float) -> Ridge:
    return Ridge(nodes.x, penalty)


@dataclass(frozen=True, eq=False)
class Start:
    """What the nodes look like, and the first scores of their classes."""

    name: str
    nodes: Graph
    scores: Tensor

    @staticmethod
    def by_ridge(name: str, x: sp.csr_array, labels: Labels, penalty: float) -> "Start":
        scores = Ridge(x[labels.train], penalty).fit(known_of(labels).labels)(x)
        # Centred, so that no class wins on its size alone.
        return Start(name, Graph(sp.csr_array((x.shape[0],) * 2), x), scores - scores.mean(0))


def known_of(labels: Labels) -> Known:
    rows = one_hot(tensor(labels.train_labels), labels.num_classes)
    return Known(tensor(labels.train), rows.to(torch.get_default_dtype()))


@dataclass(frozen=True, eq=False)
class Round:
    """What the last spreading was given, and the logits that came of it."""

    classifier: LinearMap
    scores: Tensor
    beliefs: Tensor
    shift: Tensor
    logits: Tensor


@dataclass(frozen=True, eq=False)
class SelfTraining(Predictor):
    """The whole training as a function of the edges, with a gradient in them."""

    settings: "REGEPlus"
    start: Start
    known: Known

    def last_round(self, edges: WeightedEdges) -> Round:
        settings, known = self.settings, self.known
        ridge = _ridge_on_features(self.start.nodes, settings.penalty)
        logits = settings.spread(edges, known, settings.evidence(self.start.scores), None)
        shift = settings.balancing(logits, known)
        for _ in range(settings.rounds):
            beliefs = known.written_into((logits + shift).softmax(1))
            centred = beliefs - beliefs.mean(0)
            classifier = ridge.fit(centred)
            scores = ridge.left_out(classifier, centred)
            logits = settings.spread(edges, known, settings.evidence(scores), beliefs)
            shift = settings.balancing(logits, known)
        return Round(classifier, scores, beliefs, shift, logits + shift)

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        return self.last_round(edges).logits

    def logits(self, graph: Graph) -> Tensor:
        return self.relaxed_logits(graph, WeightedEdges.of(graph.unweighted().adjacency))


@dataclass(frozen=True, eq=False)
class TrustedSpreading(Predictor):
    """A trained REGE+. It keeps its beliefs, and weighs any graph's edges by them.

    A node's scores are the `classifier`'s, if there are features, plus its row of `offsets`. New
    nodes have no such row.
    """

    settings: "REGEPlus"
    start: str
    known: Known
    word_weights: np.ndarray | None
    classifier: LinearMap | None
    offsets: Tensor
    beliefs: Tensor
    shift: Tensor

    def logits(self, graph: Graph) -> Tensor:
        return self.relaxed_logits(graph, WeightedEdges.of(graph.unweighted().adjacency))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        settings, fitted = self.settings, len(self.beliefs)
        scores = pad(self.offsets, (0, 0, 0, graph.num_nodes - fitted))
        if self.classifier is not None and self.word_weights is not None:
            scores = scores + self.classifier(weighted_features(graph, self.word_weights))
        own, beliefs = settings.evidence(scores), self.beliefs
        if graph.num_nodes > fitted:
            first = settings.spread(edges, self.known, own, None) + self.shift
            beliefs = torch.cat([beliefs, first.softmax(1)[fitted:]])
        return settings.spread(edges, self.known, own, beliefs) + self.shift

    def relaxed_training(self, graph: Graph, labels: Labels) -> Predictor:
        starts = {start.name: start for start in self.settings.starts(graph, labels)}
        return SelfTraining(self.settings, starts[self.start], self.known)

    def weights(self) -> dict[str, Tensor]:
        return dict(vars(self.classifier)) if self.classifier else {}


class REGEPlus(Spreading, Defense):
    """One configuration serves every graph and rate."""

    uses_weights: ClassVar[bool] = False

    rounds: PositiveInt = 3
    first_penalty: PositiveFloat = 0.5
    penalty: PositiveFloat = 1.5
    most_features: PositiveInt = 5000
    rank: PositiveInt = 64

    def check(self, graph: Graph) -> None:
        require_size(graph)

    def starts(self, graph: Graph, labels: Labels) -> Iterator[Start]:
        if graph.features is not None:
            x = weighted_features(graph, word_weights(graph.x, self.most_features))
            yield Start.by_ridge("features", x, labels, self.first_penalty)
            return
        x = sp.csr_array(coordinates(graph, min(self.rank, graph.num_nodes)))
        spectrum = Start.by_ridge("spectrum", x, labels, self.first_penalty)
        yield spectrum
        if len(labels.validation):
            yield Start("communities", spectrum.nodes, community_scores(graph, labels))

    def _predictor(self, graph: Graph, start: Start, known: Known) -> TrustedSpreading:
        last = SelfTraining(self, start, known).last_round(WeightedEdges.of(graph.adjacency))
        weights, classifier, offsets = None, None, last.scores
        if graph.features is not None:
            weights = word_weights(graph.x, self.most_features)
            classifier, offsets = last.classifier, offsets - last.classifier(start.nodes.x)
        return TrustedSpreading(
            self, start.name, known, weights, classifier, offsets, last.beliefs, last.shift
        )

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        graph, known = graph.unweighted(), known_of(labels)
        best, *others = (self._predictor(graph, s, known) for s in self.starts(graph, labels))
        if others:
            best = max(best, *others, key=lambda one: soundness(one(graph), graph, labels))
        return Trained(best, details={"start": best.start})
