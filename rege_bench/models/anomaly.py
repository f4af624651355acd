"""The autoencoder of Huang et al.'s section 5.3, with a structure and an attribute decoder.

The attribute decoder ends in a wide linear layer on a narrow P = [Â H, 1]. Its errors need only
P and a small Gram matrix, so X̂ is never formed.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from rege_bench.compute import tensor
from rege_bench.graph import Graph
from rege_bench.models.autoencoder import GAE, GAENetwork
from rege_bench.models.edges import TrainingGraph
from rege_bench.models.gcn import Layer
from rege_bench.models.operators import operator

STRUCTURE_WIDTH = 100
BLOCK_ENTRIES = 4_000_000


class AnomalyNetwork(GAENetwork):
    def __init__(self, settings: GAE, graph: TrainingGraph) -> None:
        super().__init__(settings, graph)
        x = graph.graph.x
        self.num_negatives += graph.num_nodes
        self.structure = Layer(settings.latent, STRUCTURE_WIDTH, "glorot")
        self.attribute_hidden = Layer(settings.latent, settings.hidden, "glorot")
        self.attribute_output = Layer(settings.hidden, x.shape[1], "glorot")
        self.x, self.x_squares = operator(x), tensor(x.power(2).sum(axis=1))

    def _factors(self, layer: Layer, h: Tensor) -> tuple[Tensor, Tensor]:
        """P and V, where the layer's output on the clean graph is P V."""
        assert layer.bias is not None
        return pad(self.graph.clean @ h, (0, 1), value=1), torch.cat(
            [layer.weight, layer.bias[None]]
        )

    def decoder(self, z: Tensor) -> tuple[Tensor, Tensor]:
        s = self.structure(self.graph.clean, z).relu()
        return s, s

    def attribute_errors(self, z: Tensor) -> Tensor:
        """‖x̂_i − x_i‖² for each node."""
        p, v = self._factors(
            self.attribute_output, self.attribute_hidden(self.graph.clean, z).relu()
        )
        return ((p @ (v @ v.T) - 2 * (self.x @ v.T)) * p).sum(1) + self.x_squares

    def reconstruction_loss(self, z: Tensor) -> Tensor:
        mean_squared_error = self.attribute_errors(z).mean() / self.attribute_output.weight.shape[1]
        return super().reconstruction_loss(z) + mean_squared_error

    @torch.no_grad()
    def anomaly_scores(self, z: Tensor, whole: Graph) -> Tensor:
        """½ ‖x̂_i − x_i‖ + ½ ‖sigmoid(S s_i) − a_i‖, against the rows of the whole graph."""
        s, step = self.decoder(z)[0], max(1, BLOCK_ENTRIES // whole.num_nodes)
        structure = []
        for start in range(0, len(s), step):
            errors = (s[start : start + step] @ s.T).sigmoid_()
            errors[tuple(map(tensor, whole.adjacency[start : start + step].nonzero()))] -= 1
            structure.append(errors.norm(dim=1))
        return 0.5 * self.attribute_errors(z).clamp(min=0).sqrt() + 0.5 * torch.cat(structure)
