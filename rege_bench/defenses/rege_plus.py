"""REGE+: ours, and in neither paper. Self-training on a graph whose edges have to earn trust.

Poisoning works through the labelled nodes' edges, so the first beliefs come from elsewhere. Each
round then weighs the edges, labels the surest nodes, and fits a linear classifier whose logits
carry REGE's radius noise and spread by personalised PageRank (Gasteiger et al., ICLR 2019).

It runs from up to three starts: the features alone, a plain GCN, and spectral communities, which
get their class names from the validation nodes. Validation picks the start and the round.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from rege_bench.compute import array, shared, tensor
from rege_bench.defenses.base import Defense, Fit, Victim
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.trust import Plausibility, feature_neighbours, weighted_features
from rege_bench.defenses.tuned import validation_score
from rege_bench.graph import Graph, Labels, symmetric
from rege_bench.models.gcn import Layer
from rege_bench.models.network import add_noise
from rege_bench.models.operators import EdgeList, Identity, Operator, Sparse, normalized, operator
from rege_bench.settings import Share
from rege_bench.training.loop import Training
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.spectrum import community_coordinates, require_size

Start = Literal["features", "gcn", "communities"]
LEAST_AGREEMENT = 0.05


class Evidence:
    """What does not depend on the labels or the seed."""

    def __init__(self, graph: Graph, neighbours: int, rank: int) -> None:
        x = weighted_features(graph.x)
        self.x, self.plausibility = operator(x), Plausibility(graph, x, rank)
        self.edges = EdgeList.of(graph.adjacency)
        self.edge_plausibility = tensor(
            self.plausibility(array(self.edges.rows), array(self.edges.columns))
        )
        empty = sp.csr_array(graph.adjacency.shape)
        self.neighbours = EdgeList.of(
            empty if graph.features is None else feature_neighbours(x, neighbours)
        )


_evidence = shared(Evidence)


@dataclass(frozen=True)
class Beliefs:
    """Class probabilities: `spread` from the whole graph, and `own` from the node alone."""

    spread: Tensor
    own: Tensor


class SelfTraining:
    """One seed on one graph."""

    def __init__(self, settings: "REGEPlus", graph: Graph, labels: Labels) -> None:
        self.settings, self.graph, self.labels = settings, graph, labels
        self.evidence = _evidence(graph, settings.neighbours, settings.rank)
        self.train, self.answers = tensor(labels.train), tensor(labels.train_labels)
        self.labelled = torch.isin(torch.arange(graph.num_nodes), self.train)
        self.radii = DataRadii().of(graph).radii if settings.noise else None

    def spread(self, a: Operator, own: Tensor) -> Tensor:
        z = own
        for _ in range(self.settings.hops):
            z = torch.lerp(a @ z, own, self.settings.restart)
        return z

    def trusted(self, edges: EdgeList, plausibility: Tensor, beliefs: Beliefs | None) -> EdgeList:
        """The edges times their trust, and the feature neighbours.

        An edge at a training node is trusted as far as its other end seems to share the label,
        and not at all before there are beliefs. Elsewhere, each end's own evidence is held against
        the other's beliefs, since a false edge pulls the beliefs of its two ends together.
        """
        i, j, settings = edges.rows, edges.columns, self.settings
        at_label = self.labelled[i] | self.labelled[j]
        agreement = (~at_label).to(plausibility.dtype)
        if beliefs is not None:
            p, own = beliefs.spread, beliefs.own
            crossed = ((own[i] * p[j]).sum(1) * (p[i] * own[j]).sum(1) + 1e-12).sqrt()
            elsewhere = (LEAST_AGREEMENT + crossed) ** settings.agreement_power
            agreement = torch.where(
                at_label, (p[i] * p[j]).sum(1) ** settings.label_power, elsewhere
            )
        power = (
            settings.similarity_power if self.graph.features is not None else settings.view_power
        )
        near = self.evidence.neighbours
        values = (
            edges.values * plausibility**power * agreement,
            settings.neighbour_weight * near.values,
        )
        return EdgeList(torch.cat([i, near.rows]), torch.cat([j, near.columns]), torch.cat(values))

    def propagation(self, beliefs: Beliefs | None) -> Sparse:
        edges = self.trusted(self.evidence.edges, self.evidence.edge_plausibility, beliefs)
        entries = array(edges.values), (array(edges.rows), array(edges.columns))
        return Sparse(normalized(sp.csr_array(entries, shape=self.graph.adjacency.shape)))

    def beliefs(self, logits: Tensor, own: Tensor) -> Beliefs:
        known = one_hot(self.answers, self.labels.num_classes).to(logits.dtype)
        spread, alone = (
            z.softmax(1).index_copy(0, self.train, known) for z in (logits, scaled(own, 2))
        )
        return Beliefs(spread, alone)

    def classifier(
        self, nodes: Tensor, answers: Tensor, weights: Tensor, a: Sparse | None
    ) -> Layer:
        """A linear classifier, fitted through the spreading over `a` if that is given."""
        layer = Layer(self.graph.x.shape[1], self.labels.num_classes, "glorot")
        layer.weight.data.zero_()
        noise = None if self.radii is None else self.settings.noise * tensor(self.radii)[:, None]

        def loss() -> Tensor:
            z = layer.forward(Identity(), self.evidence.x)
            z = z if a is None else self.spread(a, add_noise(z, noise, None))
            return cross_entropy(z[nodes], answers, reduction="none") @ weights / weights.sum()

        Training(
            epochs=60 if a is None else 40, lr=0.2, weight_decay=1e-4 if a is None else 1e-5
        ).run(layer, loss)
        return layer

    def own_logits(self, classifier: Any) -> Tensor:
        logits: Tensor = classifier(Identity(), self.evidence.x)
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

    def rounds(self, start: Start, own: Tensor) -> Iterator[Fit]:
        logits = own if start == "gcn" else scaled(self.spread(self.propagation(None), own), 3)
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
            logits, victim = self.spread(a, own), self.victim(own, beliefs)
            details = {"start": start, "round": number}
            yield Fit(
                array(logits), radii=self.radii, details=details, network=layer, victim=victim
            )

    def victim(self, own: Tensor, beliefs: Beliefs) -> Victim:
        def relaxed(edges: EdgeList) -> Tensor:
            plausibility = tensor(
                self.evidence.plausibility(array(edges.rows), array(edges.columns))
            )
            return self.spread(self.trusted(edges, plausibility, beliefs).normalized(len(own)), own)

        return Victim(lambda other: relaxed(EdgeList.of(other.unweighted().adjacency)), relaxed)


_coordinates = shared(community_coordinates)


def scaled(logits: Tensor, deviation: float) -> Tensor:
    centred = logits - logits.mean(1, keepdim=True)
    return centred * (deviation / (centred.std() + 1e-9))


class REGEPlus(Defense):
    """One configuration serves every graph and rate. A power or weight of 0 turns a part off."""

    starts: list[Start] = ["features", "gcn", "communities"]  # noqa: RUF012  (pydantic copies it)
    rounds: PositiveInt = 3
    share: Share = 0.75
    label_weight: PositiveFloat = 3.0  # The true labels together, against the guessed ones.
    hops: PositiveInt = 6
    restart: Share = 0.15
    label_power: NonNegativeFloat = 1.0
    agreement_power: NonNegativeFloat = 0.5
    similarity_power: NonNegativeFloat = 0.5
    view_power: NonNegativeFloat = 2.0
    rank: PositiveInt = 5
    neighbours: PositiveInt = 10
    neighbour_weight: NonNegativeFloat = 0.5
    noise: NonNegativeFloat = 5.0

    def check(self, graph: Graph) -> None:
        require_size(graph)

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        run = SelfTraining(self, graph.unweighted(), labels)
        fits = [fit for start in run.starts(seed) for fit in run.rounds(*start)]
        if len(labels.validation) == 0:
            return fits[-1]
        return max(fits, key=lambda fit: validation_score(tensor(fit.logits), labels))
