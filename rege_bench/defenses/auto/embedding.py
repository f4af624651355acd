"""The embedding of `auto`: evidence for the classes beside a summary of the surroundings or,
without labels, GAE+."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rege_bench.compute import array, tensor
from rege_bench.defenses.auto.inputs import SAMPLED_ROWS, principal_axes, sample_of
from rege_bench.defenses.auto.linear import Linear, standardising
from rege_bench.defenses.auto.surroundings import Reading, Surroundings, reading_of, surroundings_of
from rege_bench.graph import Graph
from rege_bench.models.edges import TrainingGraph
from rege_bench.models.gae_plus import GAEPlus, MaskedNetwork
from rege_bench.models.normalization import Normalized
from rege_bench.models.predictor import Predictor
from rege_bench.settings import Savable
from rege_bench.training.loop import Training
from rege_bench.training.selection import Curves
from rege_bench.training.unsupervised import fit_autoencoder

# The length of each block before the summary, where the evidence has a length of 1.
LENGTHS = {"own": 0.35, "smoothed": 0.6, "place": 0.5, "role": 0.25}
PLACE_BESIDE_FEATURES = 0.25
MOST_ENTRIES = 600_000  # GAE+ learns from a part of a graph that is larger than this.


@dataclass(frozen=True, eq=False)
class Projection(Savable):
    """Principal components, first of the class evidence and then of the surroundings."""

    evidence_centre: Tensor
    evidence_axes: Tensor
    summary: Linear

    @staticmethod
    def of(surroundings: Surroundings, evidence: Tensor, width: int) -> "Projection":
        nodes = tensor(sample_of(surroundings.num_nodes, SAMPLED_ROWS))
        centre, factor = standardising("evidence", evidence)
        count = min(evidence.shape[1] - 1, width // 2)
        evidence_axes = factor[:, None] * principal_axes(evidence[nodes] - centre, count)

        blocks = {name: getattr(surroundings, name)[nodes] for name in LENGTHS}
        scales = {name: standardising(name, block) for name, block in blocks.items()}
        means = torch.cat([mean for mean, _ in scales.values()])
        factors = torch.cat([LENGTHS[name] * scale for name, (_, scale) in scales.items()])
        rows = (torch.cat(list(blocks.values()), dim=1) - means) * factors
        axes = factors[:, None] * principal_axes(rows, width - evidence_axes.shape[1])
        weights = dict(zip(blocks, axes.split([b.shape[1] for b in blocks.values()]), strict=True))
        return Projection(centre, evidence_axes, Linear(weights, -means @ axes, None))

    def __call__(self, surroundings: Surroundings, evidence: Tensor) -> Tensor:
        of_classes = (evidence - self.evidence_centre) @ self.evidence_axes
        return torch.cat([of_classes, self.summary.logits(surroundings)], dim=1)


def _encoder_inputs(surroundings: Surroundings) -> Tensor:
    own = surroundings.own
    return torch.cat([own, surroundings.place * (PLACE_BESIDE_FEATURES if own.shape[1] else 1)], 1)


@dataclass(frozen=True, eq=False)
class Autoencoded(Predictor):
    """The directions of GAE+, without the lengths and offsets that only its decoder uses.

    It reads the features' summary and the places, so its weights serve new nodes too.
    """

    reading: Reading
    weight: Tensor
    hop_mix: Tensor

    @staticmethod
    def fit(graph: Graph, width: int) -> tuple["Autoencoded", Curves]:
        reading = reading_of(graph)
        nodes = _connected_sample(graph)
        inputs = _encoder_inputs(surroundings_of(reading, graph))[tensor(nodes)]
        part = Graph(graph.adjacency[nodes][:, nodes], array(inputs))
        network = MaskedNetwork(GAEPlus(hidden=width), TrainingGraph(part))
        training = Training(epochs=50, lr=0.03, weight_decay=0, select="last")
        _, curves = fit_autoencoder(network, training)
        weight, hop_mix = network.first.weight.detach(), network.hop_mix.detach().softmax(0)
        return Autoencoded(reading, weight, hop_mix), curves

    def logits(self, graph: Graph) -> Tensor:
        return torch.zeros(graph.num_nodes, 0)

    def embed(self, graph: Graph) -> Tensor:
        surroundings = surroundings_of(self.reading, graph)
        a = Normalized.of(surroundings.near.adjacency, graph.num_nodes)
        hop = normalize(_encoder_inputs(surroundings) @ self.weight, eps=1e-6)
        z = self.hop_mix[0] * hop
        for share in self.hop_mix[1:]:
            hop = a @ hop
            z = torch.addcmul(z, hop, share)
        return normalize(z, eps=1e-6)

    def weights(self) -> dict[str, Tensor]:
        return {"weight": self.weight, "hop_mix": self.hop_mix}


def _connected_sample(graph: Graph) -> np.ndarray:
    """Every node or, of a large graph, some drawn at random with all their neighbours."""
    share = MOST_ENTRIES / (graph.adjacency.nnz + 10 * graph.num_nodes)
    if share >= 1:
        return np.arange(graph.num_nodes)
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    wanted = share * graph.num_nodes
    seeds = order[: 1 + np.searchsorted(np.cumsum(1 + graph.degree[order]), wanted)]
    return np.union1d(seeds, graph.adjacency[seeds].indices[: int(2 * wanted)])
