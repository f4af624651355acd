"""GPR-GNN: Chien, Peng, Li and Milenkovic, "Adaptive Universal Generalized PageRank Graph Neural
Network", ICLR 2021.

APPNP whose coefficients γ_k are learned (Eq. 1). They start at APPNP's and may turn negative, which
suits a graph whose neighbours tend to differ. H gets dropout before it is spread.

The γ get no weight decay, so the MLP's decay is a term of the loss, which to Adam is the same.

Departure: training stops after 200 epochs without a lower validation loss. The authors stop once
that loss is above its mean over the last 200 epochs.
"""

from pydantic import NonNegativeFloat
from torch import Tensor, nn

from rege_bench.defenses.appnp import APPNP, PageRankNetwork
from rege_bench.models.decoupled import WholeGraph
from rege_bench.models.network import Network
from rege_bench.models.noise import dropout
from rege_bench.settings import Share
from rege_bench.training.loop import Training


class LearnedPageRankNetwork(PageRankNetwork):
    def __init__(self, settings: "GPRGNN", num_features: int, num_classes: int) -> None:
        super().__init__(settings, num_features, num_classes)
        self.settings = settings
        self.gamma = nn.Parameter(self.gamma)

    def own_logits(self, inputs: WholeGraph) -> Tensor:
        return dropout(super().own_logits(inputs), self.settings.logit_dropout, self.training)

    def loss(self, inputs: WholeGraph, answers: Tensor, noise: Tensor | None = None) -> Tensor:
        squares = sum(weight.ravel() @ weight.ravel() for weight in self.mlp.parameters())
        return super().loss(inputs, answers) + self.settings.mlp_decay / 2 * squares


class GPRGNN(APPNP):
    training: Training = Training(epochs=1000, weight_decay=0, select="loss", patience=200)
    logit_dropout: Share = 0.5
    mlp_decay: NonNegativeFloat = 5e-4

    def build(self, num_features: int, num_classes: int) -> Network:
        return LearnedPageRankNetwork(self, num_features, num_classes)
