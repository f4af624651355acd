"""The forward pass of `rege_plus`: each node's own evidence, spread over the trusted edges."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.models.normalization import Normalized
from rege_bench.models.operators import WeightedEdges, personalized_pagerank
from rege_bench.settings import Savable, Settings, Share

LEAST_AGREEMENT = 0.05


@dataclass(frozen=True, eq=False)
class Known(Savable):
    """The training nodes, and their labels as one-hot rows."""

    nodes: Tensor
    labels: Tensor

    def written_into(self, rows: Tensor, weight: float = 1.0) -> Tensor:
        return rows.index_copy(0, self.nodes, weight * self.labels)


def standardized(scores: Tensor) -> Tensor:
    centred = scores - scores.mean(1, keepdim=True)
    return centred / (centred.square().mean() + 1e-12).sqrt()


class Spreading(Settings):
    """Personalised PageRank (Gasteiger et al., ICLR 2019), and the weights of its edges.

    A power of 0 turns that kind of trust off.
    """

    hops: PositiveInt = 10
    restart: Share = 0.12
    label_weight: PositiveFloat = 2.0
    label_power: NonNegativeFloat = 1.0
    agreement_power: NonNegativeFloat = 1.0
    own_sharpness: PositiveFloat = 2.0
    sharpness: PositiveFloat = 2.0
    balancing_steps: NonNegativeInt = 6

    def evidence(self, scores: Tensor) -> Tensor:
        """Class probabilities. They are bounded, so no one neighbour can outweigh many."""
        return (self.own_sharpness * standardized(scores)).softmax(1)

    def trust(
        self, edges: WeightedEdges, known: Known, own: Tensor, beliefs: Tensor | None
    ) -> Tensor:
        """An edge at a training node is trusted as far as its other end seems to share the label,
        and not at all before there are beliefs.

        Elsewhere, each end's own evidence is held against the other's beliefs, since a false edge
        pulls the beliefs of its two ends together.
        """
        labelled = torch.isin(torch.arange(edges.num_nodes), known.nodes)
        at_label = labelled[edges.rows] | labelled[edges.columns]
        if beliefs is None:
            return (~at_label).to(own.dtype)
        crossed = (edges.sampled(own, beliefs) * edges.sampled(beliefs, own) + 1e-12).sqrt()
        same_label = (edges.sampled(beliefs, beliefs) + 1e-12) ** self.label_power
        return torch.where(
            at_label, same_label, (LEAST_AGREEMENT + crossed) ** self.agreement_power
        )

    def spread(
        self, edges: WeightedEdges, known: Known, own: Tensor, beliefs: Tensor | None
    ) -> Tensor:
        """Logits, from each node's `own` evidence and the `beliefs` of the round before."""
        trusted = edges.with_values(edges.values * self.trust(edges, known, own, beliefs))
        a = Normalized.of(trusted, edges.num_nodes)
        start = known.written_into(own, self.label_weight)
        z = personalized_pagerank(a, start, self.restart, self.hops)
        return self.sharpness * standardized(z)

    def balancing(self, logits: Tensor, known: Known) -> Tensor:
        """A shift for each class that brings its share to the training labels'.

        Self-training would otherwise let the large classes swallow the small ones.
        """
        shares = (known.labels.sum(0) + 0.5) / (len(known.nodes) + 0.5 * logits.shape[1])
        shift = torch.zeros_like(shares)
        for _ in range(self.balancing_steps):
            shift = shift + (shares / ((logits + shift).softmax(1).mean(0) + 1e-9)).log()
        return shift
