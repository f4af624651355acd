"""Adversarial training of autoencoders: Huang, Pei, Menkovski and Pechenizkiy, "On Generalization
of Graph Autoencoders with Adversarial Training", ECML-PKDD 2021.

An epoch is two updates on Eq. 8: one against perturbed edge weights, then one against perturbed
features. Each perturbation raises the reconstruction loss by projected gradient ascent.

As in the authors' code, and unlike the printed equations: the divergence is KL(clean ‖ perturbed),
and a VGAE's attack leaves out the prior's term. Unlike that code, each step is projected.
"""

from collections.abc import Callable
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import require_memory, tensor
from rege_bench.models.autoencoder import AutoencoderNetwork
from rege_bench.models.operators import operator
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training

TINY = 1e-20


def embedding_divergence(clean: Tensor, perturbed: Tensor) -> Tensor:
    """The mean over nodes of KL(softmax(z) ‖ softmax(z′))."""
    log_p, log_q = clean.T.log_softmax(0), perturbed.T.log_softmax(0)
    return (log_p.exp() * (log_p - log_q)).sum() / len(clean)


class Features:
    """X, with what perturbing it needs."""

    def __init__(self, network: AutoencoderNetwork) -> None:
        x = network.graph.graph.x
        self.x: Sparse | Tensor = operator(x)
        self.norms = tensor(x.power(2).sum(axis=1) ** 0.5)[:, None]
        self._shape = x.shape
        self._scratch: Tensor | None = None

    def scratch(self) -> Tensor:
        """One n × f array for all epochs; allocating it anew costs more than filling it."""
        if self._scratch is None:
            require_memory(
                12 * self._shape[0] * self._shape[1], "An L∞ perturbation", "Use training=adv_l2."
            )
            self._scratch = torch.empty(self._shape)
        return self._scratch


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
            step = (
                g.sign_().mul_(share * epsilon)
                if self.norm == "linf"
                else g * (share * radius / (length(g) + TINY))
            )
            delta = step if delta is None else delta.add_(step)
            if t * share > 1:  # Before that, the steps cannot have left the ball.
                if self.norm == "linf":
                    delta.clamp_(-epsilon, epsilon)
                else:
                    delta *= (radius / (length(delta) + TINY)).clamp(max=1)
        assert delta is not None
        return delta

    def perturbed_weights(self, network: AutoencoderNetwork, h: Tensor) -> Tensor:
        """M′ of Eq. 14, for each direction of each edge."""
        low, high = {
            "non_negative": (0, torch.inf),
            "unit": (0, 1),
            "free": (-torch.inf, torch.inf),
        }[self.edge_range]

        def weights(delta: Tensor | None) -> Tensor:
            return (
                network.weights.clone()
                if delta is None
                else network.weights * (1 + delta).clamp(low, high)
            )

        def gradient(delta: Tensor | None) -> Tensor:
            w = weights(delta).requires_grad_()
            loss = network.reconstruction_loss(network.encode(network.graph.propagation(w), h)[0])
            return torch.autograd.grad(loss, w)[0] * network.weights

        return weights(
            self.ascend(gradient, self.edge_epsilon, network.weights.norm(), Tensor.norm)
        )

    def feature_shift(
        self, network: AutoencoderNetwork, features: Features, h: Tensor
    ) -> Callable[[Tensor], Tensor]:
        """The map W ↦ δ_X W.

        With G = ∂L/∂H and V a frozen copy of W, ∂L/∂X = G Vᵀ. So an L2 perturbation is C Vᵀ for a
        thin C, and is never formed.
        """
        v, thin = network.first.weight.detach().clone(), self.norm == "l2"
        gram = v.T @ v

        def shift(delta: Tensor, w: Tensor) -> Tensor:
            return delta @ (v.T @ w if thin else w)

        def gradient(delta: Tensor | None) -> Tensor:
            moved = (h.clone() if delta is None else h + shift(delta, v)).requires_grad_()
            (g,) = torch.autograd.grad(
                network.reconstruction_loss(network.encode(network.a, moved)[0]), moved
            )
            return (
                g if thin else torch.mm(g, v.T, out=features.scratch() if delta is None else None)
            )

        def length(c: Tensor) -> Tensor:
            return ((c @ gram) * c).sum(1, keepdim=True).clamp(min=0).sqrt()

        delta = self.ascend(gradient, self.feature_epsilon, features.norms, length)
        return lambda w: shift(delta, w)

    def edge_loss(self, network: AutoencoderNetwork, features: Features) -> Tensor:
        h = features.x @ network.first.weight
        a = network.graph.propagation(self.perturbed_weights(network, h.detach()))
        z, _ = network.encode(network.a, h)
        z_perturbed, prior = network.encode(a, h)
        return (
            network.reconstruction_loss(z)
            + self.strength * embedding_divergence(z, z_perturbed)
            + prior
        )

    def feature_loss(self, network: AutoencoderNetwork, features: Features) -> Tensor:
        h = features.x @ network.first.weight
        shift = self.feature_shift(network, features, h.detach())(network.first.weight)
        z, prior = network.encode(network.a, h)
        z_perturbed, _ = network.encode(network.a, h + shift)
        return (
            network.reconstruction_loss(z)
            + self.strength * embedding_divergence(z, z_perturbed)
            + prior
        )
