"""The forward pass of `rege_plus`: each node's own logits, spread over the trusted edges."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.defenses.trust import Plausibility, feature_neighbours
from rege_bench.graph import Graph
from rege_bench.models.gcn import feature_operator
from rege_bench.models.normalization import Normalized
from rege_bench.models.operators import Operator, WeightedEdges
from rege_bench.models.predictor import Predictor, with_feature_width
from rege_bench.settings import Savable, Settings, Share

LEAST_AGREEMENT = 0.05


class Spreading(Settings):
    """Personalised PageRank, and the weights of its edges. A power of 0 turns a part off."""

    hops: PositiveInt = 6
    restart: Share = 0.15
    label_power: NonNegativeFloat = 1.0
    agreement_power: NonNegativeFloat = 0.5
    similarity_power: NonNegativeFloat = 0.5
    view_power: NonNegativeFloat = 2.0
    neighbours: PositiveInt = 10
    neighbour_weight: NonNegativeFloat = 0.5

    def spread(self, a: Operator, own: Tensor) -> Tensor:
        z = own
        for _ in range(self.hops):
            z = torch.lerp(a @ z, own, self.restart)
        return z


def scaled(logits: Tensor, deviation: float) -> Tensor:
    centred = logits - logits.mean(1, keepdim=True)
    return centred * (deviation / (centred.std() + 1e-9))


@dataclass(frozen=True, eq=False)
class Beliefs(Savable):
    """Class probabilities: `spread` from the whole graph, and `own` from the node alone."""

    spread: Tensor
    own: Tensor

    @staticmethod
    def of(logits: Tensor, own_logits: Tensor) -> "Beliefs":
        return Beliefs(logits.softmax(1), scaled(own_logits, 2).softmax(1))


@dataclass(frozen=True, eq=False)
class Trust(Savable):
    settings: Spreading
    plausibility: Plausibility
    labelled: np.ndarray

    def weigh(self, graph: Graph, edges: WeightedEdges, beliefs: Beliefs | None) -> WeightedEdges:
        """The edges times their trust, and the feature neighbours.

        An edge at a training node is trusted as far as its other end seems to share the label,
        and not at all before there are beliefs. Elsewhere, each end's own evidence is held against
        the other's beliefs, since a false edge pulls the beliefs of its two ends together.
        """
        i, j, settings = edges.rows, edges.columns, self.settings
        labelled = torch.isin(torch.arange(graph.num_nodes), tensor(self.labelled))
        at_label = labelled[i] | labelled[j]
        agreement = (~at_label).to(edges.values.dtype)
        if beliefs is not None:
            p, own = beliefs.spread, beliefs.own
            crossed = (edges.sampled(own, p) * edges.sampled(p, own) + 1e-12).sqrt()
            elsewhere = (LEAST_AGREEMENT + crossed) ** settings.agreement_power
            shared_label = edges.sampled(p, p) ** settings.label_power
            agreement = torch.where(at_label, shared_label, elsewhere)
        featureless = self.plausibility.vectors is not None
        power = settings.view_power if featureless else settings.similarity_power
        trust = self.plausibility(graph, edges) ** power * agreement
        trusted = edges.with_values(edges.values * trust)
        if featureless:
            return trusted
        near = feature_neighbours(self.plausibility.features(graph), settings.neighbours)
        return trusted + near.with_values(settings.neighbour_weight * near.values)

    def spread(
        self, graph: Graph, edges: WeightedEdges, beliefs: Beliefs | None, own: Tensor
    ) -> Tensor:
        a = Normalized.of(self.weigh(graph, edges, beliefs), graph.num_nodes)
        return self.settings.spread(a, own)


@dataclass(frozen=True, eq=False)
class TrustedSpreading(Predictor):
    """A trained REGE+. It keeps its beliefs, and weighs any graph's edges by them."""

    trust: Trust
    beliefs: Beliefs
    weight: Tensor
    bias: Tensor

    def own_logits(self, graph: Graph) -> Tensor:
        return feature_operator(self.trust.plausibility.features(graph)) @ self.weight + self.bias

    def logits(self, graph: Graph) -> Tensor:
        return self.relaxed_logits(graph, WeightedEdges.of(graph.adjacency))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        graph = with_feature_width(graph, len(self.weight))
        own, beliefs = self.own_logits(graph), self.beliefs
        if graph.num_nodes > (known := len(beliefs.own)):
            first = Beliefs.of(scaled(self.trust.spread(graph, edges, None, own), 3), own)
            beliefs = Beliefs(
                torch.cat([beliefs.spread, first.spread[known:]]),
                torch.cat([beliefs.own, first.own[known:]]),
            )
        return self.trust.spread(graph, edges, beliefs, own)

    def weights(self) -> dict[str, Tensor]:
        return {"weight": self.weight, "bias": self.bias}
