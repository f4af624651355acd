"""Adversarial training of autoencoders: Huang, Pei, Menkovski and Pechenizkiy, "On Generalization
of Graph Autoencoders with Adversarial Training", ECML-PKDD 2021.

An epoch is two updates on Eq. 8: one against perturbed edge weights, then one against perturbed
features. Each perturbation raises the reconstruction loss by projected gradient ascent.

As in the authors' code, and unlike the printed equations: the divergence is KL(clean ‖ perturbed),
and a VGAE's attack leaves out the prior's term. Unlike that code, each step is projected.
"""

import math
from collections.abc import Callable
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import require_memory, tensor
from rege_bench.models.autoencoder import AutoencoderNetwork, Posterior
from rege_bench.models.dense import matmul
from rege_bench.models.operators import operator, times
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training

TINY = 1e-20


def embedding_divergence(clean: Tensor, perturbed: Tensor) -> Tensor:
    """The mean over nodes of KL(softmax(z) ‖ softmax(z′))."""
    log_p, log_q = clean.T.log_softmax(0), perturbed.T.log_softmax(0)
    return (log_p.exp() * (log_p - log_q)).sum() / len(clean)


class Features:
    """X, with the norms of its rows."""

    def __init__(self, network: AutoencoderNetwork) -> None:
        x = network.graph.graph.x
        self.x: Sparse | Tensor = operator(x)
        self.norms = tensor(x.power(2).sum(axis=1) ** 0.5)[:, None]

    def __matmul__(self, weight: Tensor) -> Tensor:
        return times(self.x, weight)


class AdversarialTraining(Training):
    """ε is `feature_epsilon` and `edge_epsilon`, T is `steps`, α is `step_scale` · ε / T, and λ is
    `strength`.

    An L2 ball around v has the radius ε ‖v‖ under the `paper` rule (Eq. 10 and 17), and ε ‖v‖²
    under the `code` rule. `edge_range` clips the perturbed weights.
    """

    epochs: PositiveInt = 600
    weight_decay: NonNegativeFloat = 0.0
    select: Literal["last", "auc"] = "last"
    norm: Literal["l2", "linf"] = "l2"
    radius_rule: Literal["paper", "code"] = "paper"
    feature_epsilon: NonNegativeFloat = 0.3
    edge_epsilon: NonNegativeFloat = 1e-3
    edge_range: Literal["non_negative", "unit", "free"] = "non_negative"
    steps: PositiveInt = 1
    step_scale: PositiveFloat = 1.0
    strength: NonNegativeFloat = 4.0

    def ascend(
        self,
        gradient: Callable[[Tensor | None], Tensor],
        epsilon: float,
        size: Tensor,
        length: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """δ after T projected steps from zero (Eq. 10 to 13, and 16 to 21).

        `size` is the L2 norm of what is perturbed, and `length` measures that of a step.
        """
        radius = epsilon * size ** (1 if self.radius_rule == "paper" else 2)
        share, delta = self.step_scale / self.steps, None
        for t in range(1, self.steps + 1):
            g = gradient(delta)
            if self.norm == "l2":
                step = g * (share * radius / (length(g) + TINY))
            else:
                step = (
                    g.sign_()
                    if math.isclose(share * epsilon, 1)
                    else g.sign_().mul_(share * epsilon)
                )
            delta = step if delta is None else delta.add_(step)
            if t * share > 1:  # Before that, the steps cannot have left the ball.
                if self.norm == "linf":
                    delta.clamp_(-epsilon, epsilon)
                else:
                    delta *= (radius / (length(delta) + TINY)).clamp(max=1)
        assert delta is not None
        return delta

    def _slope(self, network: AutoencoderNetwork, posterior: Posterior, of: Tensor) -> Tensor:
        """The reconstruction loss's gradient. The clean pass is kept, since the update needs it."""
        loss = network.reconstruction_loss(posterior.sample())
        return torch.autograd.grad(loss, of, retain_graph=True)[0]

    def perturbed_weights(
        self, network: AutoencoderNetwork, h: Tensor, clean: Posterior, weights: Tensor
    ) -> Tensor:
        """M′ of Eq. 14, for each direction of each edge. `clean` was computed from `weights`."""
        low = -torch.inf if self.edge_range == "free" else 0
        high = 1 if self.edge_range == "unit" else torch.inf

        def moved(delta: Tensor) -> Tensor:
            return network.weights * (1 + delta).clamp(low, high)

        def gradient(delta: Tensor | None) -> Tensor:
            if delta is None:
                return self._slope(network, clean, weights) * network.weights
            w = moved(delta).requires_grad_()
            posterior = network.encode(network.graph.propagation(w), h.detach())
            return self._slope(network, posterior, w) * network.weights

        return moved(self.ascend(gradient, self.edge_epsilon, network.weights.norm(), Tensor.norm))

    def feature_shift(
        self, network: AutoencoderNetwork, features: Features, h: Tensor, clean: Posterior
    ) -> Callable[[Tensor], Tensor]:
        """The map W ↦ δ_X W. `clean` was computed from H = X W.

        With G = ∂L/∂H and V a frozen copy of W, ∂L/∂X = G Vᵀ. So an L2 perturbation is C Vᵀ for a
        thin C, and is never formed.
        """
        v, thin = network.first.weight.detach().clone(), self.norm == "l2"
        size = 0 if thin else 12 * len(h) * len(v)
        require_memory(size, "An L∞ perturbation", "Use training=adv_l2.")
        gram = v.T @ v

        def shift(direction: Tensor, w: Tensor) -> Tensor:
            return direction @ (v.T @ w) if thin else matmul(direction, w)

        def gradient(delta: Tensor | None) -> Tensor:
            if delta is None:
                g = self._slope(network, clean, h)
            else:
                moved = (h.detach() + shift(delta, unit * v)).requires_grad_()
                g = self._slope(network, network.encode(network.a, moved), moved)
            return g if thin else matmul(g, v.T)

        def length(c: Tensor) -> Tensor:
            return ((c @ gram) * c).sum(1, keepdim=True).clamp(min=0).sqrt()

        # δ is kept in units of one L∞ step, which spares a pass over its n × f entries.
        unit = self.feature_epsilon * self.step_scale / self.steps
        delta = self.ascend(gradient, self.steps / self.step_scale, features.norms, length)
        return lambda w: shift(delta, unit * w)

    def _objective(
        self, network: AutoencoderNetwork, clean: Posterior, perturbed: Posterior
    ) -> Tensor:
        """Eq. 8, without the prior."""
        z = clean.sample()
        divergence = embedding_divergence(z, perturbed.sample())
        return network.reconstruction_loss(z) + self.strength * divergence

    def edge_loss(self, network: AutoencoderNetwork, features: Features) -> Tensor:
        h = features @ network.first.weight
        weights = network.weights.clone().requires_grad_()
        clean = network.encode(network.graph.propagation(weights), h)
        a = network.graph.propagation(self.perturbed_weights(network, h, clean, weights))
        clean = network.encode(network.a, h) if network.has_dropout else clean
        perturbed = network.encode(a, h)
        return self._objective(network, clean, perturbed) + perturbed.prior_divergence()

    def feature_loss(self, network: AutoencoderNetwork, features: Features) -> Tensor:
        h = features @ network.first.weight
        clean = network.encode(network.a, h)
        shift = self.feature_shift(network, features, h, clean)(network.first.weight)
        clean = network.encode(network.a, h) if network.has_dropout else clean
        perturbed = network.encode(network.a, h + shift)
        return self._objective(network, clean, perturbed) + clean.prior_divergence()
