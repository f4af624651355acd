"""A residual graph network that reads features and known labels, for what takes several steps.

A node's own state is kept apart from its neighbours' mean, as Platonov et al. (ICLR 2023) advise.
Each update shows the network some of the labels and asks for the others (Shi et al., IJCAI 2021).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, layer_norm

from rege_bench.compute import seeded, tensor
from rege_bench.defenses.auto.linear import Expert, standardising
from rege_bench.defenses.auto.surroundings import Known, Surroundings
from rege_bench.training.loop import Training
from rege_bench.training.selection import BestWeights

WIDTH, LAYERS = 24, 4
TRAINING = Training(epochs=250, lr=0.02, weight_decay=1e-4)
SHOWN = 0.6
EPOCHS_A_CHECK, PATIENCE = 5, 6


class Residual(nn.Module):
    def __init__(self, num_inputs: int, num_classes: int, num_channels: int) -> None:
        super().__init__()
        self.of_inputs = nn.Linear(num_inputs, WIDTH)
        self.of_labels = nn.Linear(num_classes, WIDTH, bias=False)
        for layer in (self.of_inputs, self.of_labels):
            nn.init.normal_(layer.weight, std=0.5)  # Their inputs are rows of length 1.
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Linear(WIDTH * (1 + num_channels), WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
            )
            for _ in range(LAYERS)
        )
        self.last = nn.Linear(WIDTH, num_classes)

    def forward(self, surroundings: Surroundings, inputs: Tensor, labels: Tensor) -> Tensor:
        h = self.of_inputs(inputs) + self.of_labels(labels)
        for layer in self.layers:
            own = layer_norm(h, [WIDTH])
            h = h + layer(torch.cat([own, *(c.mean(own) for c in surroundings.channels)], dim=1))
        logits: Tensor = self.last(layer_norm(h, [WIDTH]))
        return logits


def _inputs(surroundings: Surroundings, centre: Tensor, factor: Tensor) -> Tensor:
    return (torch.cat([surroundings.own, surroundings.role], dim=1) - centre) * factor


@dataclass(frozen=True, eq=False)
class Deep(Expert):
    state: dict[str, Tensor]
    centre: Tensor
    factor: Tensor
    known: Known

    @staticmethod
    def fit(surroundings: Surroundings, known: Known) -> "Deep":
        """A tenth of the labels is never shown or taught, and says when to stop."""
        scales = [standardising(name, getattr(surroundings, name)) for name in ("own", "role")]
        centre, factor = (torch.cat(parts) for parts in zip(*scales, strict=True))
        inputs = _inputs(surroundings, centre, factor)
        network = Residual(inputs.shape[1], known.num_classes, len(surroundings.channels))
        order = torch.randperm(len(known.nodes))
        nodes, answers = tensor(known.nodes)[order], tensor(known.classes)[order]
        stopping = torch.arange(len(nodes)) % 10 == 0
        labels = known.one_hot(surroundings.num_nodes).index_fill(0, nodes[stopping], 0)
        optimizer, best = TRAINING.optimizer(network), BestWeights(network)
        for _ in range(TRAINING.epochs // EPOCHS_A_CHECK):
            for _ in range(EPOCHS_A_CHECK):
                shown = torch.rand(surroundings.num_nodes, 1) < SHOWN
                asked = ~shown[nodes, 0] & ~stopping
                logits = network(surroundings, inputs, labels * shown)
                optimizer.step(cross_entropy(logits[nodes[asked]], answers[asked]))
            with torch.no_grad():
                logits = network(surroundings, inputs, labels)
            best.offer(-cross_entropy(logits[nodes[stopping]], answers[stopping]).item())
            if best.offers_since_best >= PATIENCE:
                break
        best.restore()
        return Deep(dict(network.state_dict()), centre, factor, known)

    def logits(self, surroundings: Surroundings) -> Tensor:
        inputs = _inputs(surroundings, self.centre, self.factor)
        with seeded(0):
            network = Residual(inputs.shape[1], self.known.num_classes, len(surroundings.channels))
        network.requires_grad_(False).load_state_dict(self.state)
        return network.forward(surroundings, inputs, self.known.one_hot(surroundings.num_nodes))
