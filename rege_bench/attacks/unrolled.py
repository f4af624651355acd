"""Meta-gradients through a defense's own network, as in Mujkanovic et al. (NeurIPS 2022).

Departures. They unroll the whole training. A dozen large steps, without dropout or the defense's
own loss terms, gave more harmful flips here than 25 or 50 did. The steps are Adam's, but its
denominator is damped and carries no gradient, which would be mostly noise.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import cross_entropy

from rege_bench.attacks.exchange import Slopes, exchanged
from rege_bench.attacks.meta_pgd import MetaGradients
from rege_bench.attacks.surrogate import InnerTraining
from rege_bench.compute import array, tensor
from rege_bench.graph import Graph, TrainingLabels, entries_at
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.predictor import NetworkPredictor, Predictor, Preprocessed

STEPS, LR, MOMENTUM, DAMPING, WEIGHT_DECAY = 12, 0.04, 0.7, 0.3, 5e-4
EXCHANGED_SHARE = 0.2
# Each labelled node offers a random quarter of the partners that Meta's surrogate likes best.
SHORTLIST, OFFERS_A_NODE = 120, 30
ABSENT = 1e-7  # The weight of a pair that is no edge. At 0, a sparse matrix would drop it.


@dataclass(frozen=True, eq=False)
class Unrolled(Predictor):
    """The logits of a network that is trained afresh on the edges that it is given."""

    trained: NetworkPredictor
    labels: TrainingLabels

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        model, train = self.trained.model, tensor(self.labels.train)
        network = model.build(self.trained.num_features, self.trained.num_classes).eval()
        inputs = (model.relaxed_inputs(graph, edges),)
        weights: dict[str, Tensor] = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        velocity = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        squares = dict(velocity)
        for t in range(1, STEPS + 1):
            logits = functional_call(network, weights, inputs)
            loss = cross_entropy(logits[train], tensor(self.labels.train_labels))
            gradients = torch.autograd.grad(
                loss, [*weights.values()], create_graph=True, materialize_grads=True
            )
            for name, gradient in zip(weights, gradients, strict=True):
                gradient = gradient + WEIGHT_DECAY * weights[name]
                velocity[name] = torch.lerp(gradient, velocity[name], MOMENTUM)
                squares[name] = squares[name] + gradient.detach() ** 2
                mean = squares[name] / t
                denominator = mean.sqrt() + DAMPING * mean.mean().sqrt() + 1e-12
                weights[name] = (
                    weights[name] - LR / (1 - MOMENTUM**t) * velocity[name] / denominator
                )
        result: Tensor = functional_call(network, weights, inputs)
        return result


def unrolled(predictor: Predictor, labels: TrainingLabels) -> Predictor | None:
    """The same predictor with its network untrained, if it has one that can be reached."""
    if isinstance(predictor, Preprocessed):
        inner = unrolled(predictor.inner, labels)
        return inner and Preprocessed(predictor.step, inner)
    return Unrolled(predictor, labels) if isinstance(predictor, NetworkPredictor) else None


def refined(
    flips: np.ndarray,
    training: Predictor,
    graph: Graph,
    labels: TrainingLabels,
    budget: int,
    rounds: int,
    seed: int,
) -> np.ndarray:
    """Exchange flips along the gradient of a `training`, whose logits follow from its edges."""
    n, surrogate = graph.num_nodes, MetaGradients(InnerTraining(), graph, labels, seed)
    rng = np.random.default_rng(seed)

    def slopes_at(flips: np.ndarray) -> Slopes:
        liked = surrogate(graph.structure().flip(flips).adjacency).rows(labels.train)
        partners = rng.permuted(array(liked.topk(min(SHORTLIST, n)).indices), axis=1)
        offers = np.stack(np.broadcast_arrays(labels.train[:, None], partners[:, :OFFERS_A_NODE]))
        offers = np.sort(offers.reshape(2, -1).T[np.not_equal(*offers).ravel()], axis=1)
        keys = np.unique(np.concatenate([offers, graph.edges, flips]) @ [n, 1])
        pairs, made = np.stack(np.divmod(keys, n), axis=1), np.searchsorted(keys, flips @ [n, 1])
        was_edge = entries_at(graph.adjacency, pairs) > 0
        is_edge = was_edge ^ np.isin(keys, keys[made])
        i, j = tensor(pairs.T)
        edges = WeightedEdges(i, j, tensor(np.where(is_edge, 1, ABSENT)).requires_grad_(), n)
        loss = surrogate.loss(training.relaxed_logits(graph, edges + edges.T))
        (gradient,) = torch.autograd.grad(loss, edges.values, materialize_grads=True)
        gains = np.nan_to_num(array(gradient)) * (1 - 2 * was_edge)
        return Slopes(gains[made], pairs, gains)

    return exchanged(flips, budget, rounds, EXCHANGED_SHARE, slopes_at)
