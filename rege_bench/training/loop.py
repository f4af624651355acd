"""The training loop and its optimiser."""

from collections.abc import Callable
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rege_bench.settings import Settings
from rege_bench.training.selection import Rule


class Adam:
    """PyTorch's fused Adam kernel, called directly.

    The class `torch.optim.Adam` takes a second to import, and its overhead would be a large part
    of each step on a small graph.
    """

    def __init__(self, network: nn.Module, lr: float, decay: float, first_only: bool) -> None:
        self._parameters: list[Tensor] = list(network.parameters())
        self._lr, self._decay, self._first_only = lr, decay, first_only
        self._state = [
            (
                torch.zeros_like(parameter),
                torch.zeros_like(parameter),
                torch.zeros((), dtype=torch.float32),
            )
            for parameter in self._parameters
        ]

    def step(self, loss: Tensor) -> float:
        """Take one step down `loss`, and return its value."""
        from torch.optim.adam import adam

        learning = [k for k, parameter in enumerate(self._parameters) if parameter.requires_grad]
        parameters = [self._parameters[k] for k in learning]
        found = torch.autograd.grad(loss, parameters, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]
        means, squares, steps = map(list, zip(*(self._state[k] for k in learning), strict=True))
        with torch.no_grad():
            if self._first_only:
                gradients[0] = gradients[0].add(parameters[0], alpha=self._decay)
            adam(
                parameters, gradients, means, squares, [], steps,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=self._lr, eps=1e-8,
                weight_decay=0 if self._first_only else self._decay, maximize=False,
            )  # fmt: skip
        return loss.item()


class Training(Settings):
    """Adam for some epochs. `select` says which checkpoint is kept; see `Selection`.

    With a `patience`, `train_model` stops after that many epochs without a new checkpoint.
    """

    epochs: PositiveInt = 200
    lr: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 5e-4
    decay_on: Literal["all", "first_weight"] = "all"
    select: Rule = "either"
    patience: PositiveInt | None = None

    def optimizer(self, network: nn.Module) -> Adam:
        return Adam(network, self.lr, self.weight_decay, self.decay_on == "first_weight")

    def run(
        self,
        network: nn.Module,
        loss: Callable[[], Tensor],
        after_epoch: Callable[[], object] | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> list[float]:
        """Train with a fresh optimiser, and return each epoch's loss."""
        optimizer = self.optimizer(network)
        losses = []
        network.train()
        for _ in range(self.epochs):
            losses.append(optimizer.step(loss()))
            if after_epoch is not None:
                after_epoch()
            if until():
                break
        network.eval()
        return losses
