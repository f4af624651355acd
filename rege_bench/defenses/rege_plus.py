"""REGE+: ours, and in neither paper. Self-training on a graph whose edges have to earn trust.

Poisoning works through the labelled nodes' edges, so the first beliefs come from elsewhere. Each
round then weighs the edges, labels the surest nodes, and fits a linear classifier whose logits
carry REGE's radius noise and spread by personalised PageRank (Gasteiger et al., ICLR 2019).

It runs from up to three starts: the features alone, a plain GCN, and spectral communities, which
get their class names from the validation nodes. Validation picks the start and the round.
"""

import warnings
from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from rege_bench.compute import shared, tensor
from rege_bench.defenses.base import Defense
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.trust import plausibility_of
from rege_bench.defenses.trusted_spreading import (
    LEAST_AGREEMENT,
    Beliefs,
    Spreading,
    Trust,
    TrustedSpreading,
    scaled,
)
from rege_bench.defenses.tuned import score_on_validation
from rege_bench.graph import Graph, Labels, symmetric
from rege_bench.models.gcn import Layer, feature_operator
from rege_bench.models.noise import add_noise
from rege_bench.models.normalization import normalized
from rege_bench.models.operators import Identity, WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Trained
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.spectrum import community_coordinates, require_size

Start = Literal["features", "gcn", "communities"]


class SelfTraining:
    """One seed on one graph."""

    def __init__(self, settings: "REGEPlus", graph: Graph, labels: Labels) -> None:
        self.settings, self.graph, self.labels = settings, graph, labels
        self.trust = Trust(settings, plausibility_of(graph, settings.rank), labels.train)
        self.x = feature_operator(self.trust.plausibility.features(graph))
        self.edges = WeightedEdges.of(graph.adjacency)
        self.train, self.answers = tensor(labels.train), tensor(labels.train_labels)
        self.labelled = torch.isin(torch.arange(graph.num_nodes), self.train)
        self.radii = DataRadii().of(graph).radii if settings.noise else None

    def propagation(self, beliefs: Beliefs | None) -> Sparse:
        return Sparse(normalized(self.trust.weigh(self.graph, self.edges, beliefs).matrix()))

    def beliefs(self, logits: Tensor, own: Tensor) -> Beliefs:
        """The training nodes believe their labels."""
        known = one_hot(self.answers, self.labels.num_classes).to(logits.dtype)
        guessed = Beliefs.of(logits, own)
        return Beliefs(*(p.index_copy(0, self.train, known) for p in (guessed.spread, guessed.own)))

    def classifier(
        self, nodes: Tensor, answers: Tensor, weights: Tensor, a: Sparse | None
    ) -> Layer:
        """A linear classifier, fitted through the spreading over `a` if that is given."""
        layer = Layer(self.graph.x.shape[1], self.labels.num_classes, "glorot")
        layer.weight.data.zero_()
        noise = None if self.radii is None else self.settings.noise * tensor(self.radii)[:, None]

        def loss() -> Tensor:
            z = layer.forward(Identity(), self.x)
            z = z if a is None else self.settings.spread(a, add_noise(z, noise, None))
            return cross_entropy(z[nodes], answers, reduction="none") @ weights / weights.sum()

        Training(
            epochs=60 if a is None else 40, lr=0.2, weight_decay=1e-4 if a is None else 1e-5
        ).run(layer, loss)
        return layer

    def own_logits(self, classifier: Layer) -> Tensor:
        logits: Tensor = classifier(Identity(), self.x)
        return logits.detach()

    def starts(self, seed: int) -> Iterator[tuple[Start, Tensor]]:
        """First logits. Without validation nodes there is only one start."""
        wanted, validated = self.settings.starts, len(self.labels.validation) > 0
        featured = "features" in wanted and self.graph.features is not None
        if featured:
            own = self.own_logits(
                self.classifier(self.train, self.answers, torch.ones(len(self.train)), None)
            )
            yield "features", own - own.mean(0)  # Centred, so that no class wins on its size alone.
        if "communities" in wanted and validated:
            yield "communities", self._communities(seed)
        if ("gcn" in wanted and validated) or not (
            featured or ("communities" in wanted and validated)
        ):
            yield "gcn", tensor(Undefended().fit(self.graph, self.labels, seed).logits)

    def _communities(self, seed: int) -> Tensor:
        from sklearn.cluster import KMeans

        graph, labels, count = self.graph, self.labels, self.labels.num_classes
        weights = np.where(np.isin(graph.edges, labels.train).any(axis=1), LEAST_AGREEMENT, 1)
        points = _coordinates(Graph(symmetric(graph.edges, graph.num_nodes, weights)), count)
        with warnings.catch_warnings(action="ignore"):  # Fewer distinct points than classes.
            community = KMeans(min(count, len(points)), n_init=3, random_state=seed).fit_predict(
                points
            )
        votes = np.ones((count, count))
        np.add.at(votes, (community[labels.validation], labels.validation_labels), 1)
        return tensor(np.log(votes / votes.sum(axis=1, keepdims=True))[community])

    def surest(self, beliefs: Beliefs) -> tuple[Tensor, Tensor]:
        """The most confident `share` of the unlabelled nodes of each guessed class."""
        confidence, guess = beliefs.spread.max(1)
        order = confidence.argsort(descending=True, stable=True)
        groups = [
            order[(guess[order] == c) & ~self.labelled[order]]
            for c in range(self.labels.num_classes)
        ]
        nodes = torch.cat([group[: int(self.settings.share * len(group))] for group in groups])
        return nodes, guess[nodes]

    def rounds(self, start: Start, own: Tensor) -> Iterator[Trained]:
        logits = (
            own if start == "gcn" else scaled(self.settings.spread(self.propagation(None), own), 3)
        )
        for number in range(1, self.settings.rounds + 1):
            beliefs = self.beliefs(logits, own)
            a, (nodes, guesses) = self.propagation(beliefs), self.surest(beliefs)
            guessed, true = torch.ones(len(nodes)), torch.ones(len(self.train))
            weights = torch.cat(
                [guessed / len(guessed), self.settings.label_weight * true / len(true)]
            )
            layer = self.classifier(
                torch.cat([nodes, self.train]), torch.cat([guesses, self.answers]), weights, a
            )
            own = self.own_logits(layer)
            logits = self.settings.spread(a, own)
            assert layer.bias is not None
            predictor = TrustedSpreading(self.trust, beliefs, layer.weight.data, layer.bias.data)
            yield Trained(predictor, radii=self.radii, details={"start": start, "round": number})


_coordinates = shared(community_coordinates)


class REGEPlus(Spreading, Defense):
    """One configuration serves every graph and rate. A power or weight of 0 turns a part off."""

    uses_weights: ClassVar[bool] = False

    starts: list[Start] = ["features", "gcn", "communities"]  # noqa: RUF012  (pydantic copies it)
    rounds: PositiveInt = 3
    share: Share = 0.75
    label_weight: PositiveFloat = 3.0  # The true labels together, against the guessed ones.
    rank: PositiveInt = 5
    noise: NonNegativeFloat = 5.0

    def check(self, graph: Graph) -> None:
        require_size(graph)

    def preprocess(self, graph: Graph) -> Graph:
        return graph.unweighted()

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        run = SelfTraining(self, graph, labels)
        rounds = [trained for start in run.starts(seed) for trained in run.rounds(*start)]
        if len(labels.validation) == 0:
            return rounds[-1]
        return max(rounds, key=lambda one: score_on_validation(one.predictor(graph), labels))
