"""GAE and VGAE: Kipf and Welling, "Variational Graph Auto-Encoders" (2016), as Huang, Pei,
Menkovski and Pechenizkiy (ECML-PKDD 2021) train them. Equation numbers are the latter's.

An encoder starts from H = X W, which is computed once for the clean and the perturbed pass.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from rege_bench.compute import require_memory, tensor
from rege_bench.models.edges import TrainingGraph
from rege_bench.models.gcn import Layer
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Settings

MAX_LOG_SIGMA = 10


def sampled_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """The mean cross-entropy of the edges' logits, plus that of the non-edges'."""
    return softplus(-positive).sum() / max(len(positive), 1) + softplus(negative).sum() / max(
        len(negative), 1
    )


@dataclass(frozen=True)
class Posterior:
    """What an encoder gives: Z itself, or a VGAE's Gaussian from which Z is drawn (Eq. 4)."""

    mu: Tensor
    log_sigma: Tensor | None = None

    @cached_property
    def _sigma(self) -> Tensor:
        assert self.log_sigma is not None
        return self.log_sigma.exp()

    def sample(self) -> Tensor:
        if self.log_sigma is None:
            return self.mu
        return torch.addcmul(self.mu, self._sigma, torch.randn_like(self.mu))

    def prior_divergence(self) -> Tensor | float:
        """The KL term of Eq. 6, with PyG's further factor of 1/n."""
        if self.log_sigma is None:
            return 0.0
        mu, sigma = self.mu.ravel(), self._sigma.ravel()
        return ((mu @ mu + sigma @ sigma - len(mu)) / 2 - self.log_sigma.sum()) / len(self.mu) ** 2


class AutoencoderNetwork(nn.Module):
    """What training needs of an autoencoder. `weights` and `a` are this update's clean graph."""

    has_dropout: ClassVar[bool] = False
    first: Layer

    def __init__(self, graph: TrainingGraph) -> None:
        super().__init__()
        self.graph, self.a = graph, graph.clean
        self.weights = torch.ones(len(graph.targets))

    def start_update(self) -> None:
        """A hook for networks that see another graph at every update."""

    def encode(self, a: Sparse, h: Tensor) -> Posterior:
        raise NotImplementedError

    def decoder(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Two factors whose rows' products are the logits of the pairs: Z and Z in Eq. 2."""
        return z, z

    def reconstruction_loss(self, z: Tensor) -> Tensor:
        raise NotImplementedError


class GAENetwork(AutoencoderNetwork):
    def __init__(self, settings: "GAE", graph: TrainingGraph) -> None:
        super().__init__(graph)
        self.settings, self.num_negatives = settings, len(graph.targets)
        self.first = Layer(graph.graph.x.shape[1], settings.hidden, "glorot")
        self.heads = nn.ModuleList(
            Layer(settings.hidden, settings.latent, "glorot")
            for _ in range(1 + settings.variational)
        )
        if settings.loss == "dense":
            require_memory(24 * graph.num_nodes**2, "The dense loss", "Use model.loss=sampled.")
            self.adjacency = tensor(graph.graph.adjacency.toarray())

    def encode(self, a: Sparse, h: Tensor) -> Posterior:
        hidden = self.first.spread(a, h).relu()
        mu = self.heads[0](a, hidden)
        if not (self.settings.variational and self.training):
            return Posterior(mu)
        return Posterior(mu, self.heads[1](a, hidden).clamp(max=MAX_LOG_SIGMA))

    def reconstruction_loss(self, z: Tensor) -> Tensor:
        left, right = self.decoder(z)
        if self.settings.loss == "dense":  # Eq. 3
            return binary_cross_entropy_with_logits(left @ right.T, self.adjacency)
        positive = self.graph.positives.sampled(left, right)
        negative = self.graph.negatives(self.num_negatives).sampled(left, right)
        return sampled_loss(positive, negative)


class Autoencoder(Settings):
    """What the `model` group provides to the autoencoder tasks."""

    def build(self, graph: TrainingGraph) -> AutoencoderNetwork:
        raise NotImplementedError


class GAE(Autoencoder):
    """`sampled` is the loss of the authors' code: the edges, and as many random non-edges."""

    variational: bool = False
    hidden: PositiveInt = 32
    latent: PositiveInt = 16
    loss: Literal["sampled", "dense"] = "sampled"

    def build(self, graph: TrainingGraph) -> AutoencoderNetwork:
        return GAENetwork(self, graph)
