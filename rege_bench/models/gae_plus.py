"""GAE+: ours, and in neither paper. A wide linear encoder that learns to restore hidden edges.

It takes two published ideas: unit-length embeddings from GNAE (Ahn and Kim, CIKM 2021), and
edge masking from MaskGAE (Li et al., KDD 2023). Each update hides a share of the training edges
from the encoder and predicts only those, which is the problem that it meets at test time. It adds
a learned mix of hops, and a length and an offset for each node, learned from its degree.
"""

from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import normalize

from rege_bench.models.autoencoder import Autoencoder, AutoencoderNetwork, Posterior, sampled_loss
from rege_bench.models.edges import TrainingGraph
from rege_bench.models.gcn import Layer
from rege_bench.models.noise import dropout
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Share

START_LENGTH, START_OFFSET = 4.0, -1.5


class MaskedNetwork(AutoencoderNetwork):
    """Z holds each node's direction times its length and, in the last column, its offset."""

    has_dropout: ClassVar[bool] = True

    def __init__(self, settings: "GAEPlus", graph: TrainingGraph) -> None:
        super().__init__(graph)
        self.settings = settings
        self.first = Layer(graph.graph.x.shape[1], settings.hidden, "glorot", bias=False)
        self.first.weight.data *= 6  # Only directions count, so this just slows their turning.
        self.hop_mix = nn.Parameter(torch.zeros(settings.hops + 1))
        last = nn.Linear(16, 2)
        last.weight.data *= 0.1
        self.by_degree = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), last)
        self._loops = (graph.clean.rows == graph.clean.columns).nonzero()[:, 0]
        self._edge_of_entry = graph.edge_of_entry()
        self._hidden_edges = torch.ones(graph.graph.num_edges, dtype=torch.bool)

    def start_update(self) -> None:
        if self.settings.mask:
            self._hidden_edges = torch.rand(len(self._hidden_edges)) < self.settings.mask
            self.weights = (~self._hidden_edges)[self._edge_of_entry].to(self.weights.dtype)
            self.a = self.graph.propagation(self.weights)

    def encode(self, a: Sparse, h: Tensor) -> Posterior:
        hop = normalize(dropout(h, self.settings.dropout, self.training), dim=1, eps=1e-6)
        mix = self.hop_mix.softmax(0)
        z = mix[0] * hop
        for share in mix[1:]:
            hop = a @ hop
            z = torch.addcmul(z, hop, share)
        degrees = torch.cat([a.values[self._loops, None], a @ torch.ones(len(h), 1)], dim=1).log()
        length, offset = self.by_degree(degrees).split(1, dim=1)
        scale = START_LENGTH * (0.3 * length).exp() / (z.norm(dim=1, keepdim=True) + 1e-6)
        return Posterior(torch.cat([z * scale, START_OFFSET + 3 * offset], dim=1))

    def decoder(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of a pair is the product of its directions, plus both offsets."""
        ones = torch.ones_like(z[:, -1:])
        return torch.cat([z, ones], dim=1), torch.cat([z[:, :-1], ones, z[:, -1:]], dim=1)

    def reconstruction_loss(self, z: Tensor) -> Tensor:
        left, right = self.decoder(z)
        positive = self.graph.positives.sampled(left, right)[self._hidden_edges]
        negative = self.graph.negatives(len(self.weights)).sampled(left, right)
        return sampled_loss(positive, negative)


class GAEPlus(Autoencoder):
    hidden: PositiveInt = 510  # With the two offset columns, a whole number of CPU vectors.
    hops: PositiveInt = 2
    mask: Share = 0.5
    dropout: Share = 0.5

    def build(self, graph: TrainingGraph) -> AutoencoderNetwork:
        return MaskedNetwork(self, graph)
