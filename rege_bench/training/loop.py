"""The one training loop, and the one rule by which validation picks a checkpoint."""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rege_bench.compute import tensor
from rege_bench.errors import require
from rege_bench.graph import Labels
from rege_bench.settings import Settings

Curves = dict[str, list[float]]
Rule = Literal["accuracy", "loss", "either", "last", "auc"]


class Adam:
    """PyTorch's fused Adam, without `torch.optim.Adam`'s second of imports and cost a step."""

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
    """Adam for some epochs. `select` says which checkpoint is kept; see `Selection`."""

    epochs: PositiveInt = 200
    lr: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 5e-4
    decay_on: Literal["all", "first_weight"] = "all"
    select: Rule = "either"

    def optimizer(self, network: nn.Module) -> Adam:
        return Adam(network, self.lr, self.weight_decay, self.decay_on == "first_weight")

    def run(
        self,
        network: nn.Module,
        loss: Callable[[], Tensor],
        after_epoch: Callable[[], object] | None = None,
    ) -> list[float]:
        """Train with a fresh optimiser, and return each epoch's loss."""
        optimizer = self.optimizer(network)
        losses = []
        network.train()
        for _ in range(self.epochs):
            losses.append(optimizer.step(loss()))
            if after_epoch is not None:
                after_epoch()
        network.eval()
        return losses


class Checkpoint:
    """A copy of a network's weights."""

    def __init__(self, network: nn.Module) -> None:
        self._live = [*network.parameters(), *network.buffers()]
        self._saved: list[Tensor] = []

    def save(self) -> None:
        self._saved = [weight.detach().clone() for weight in self._live]

    @torch.no_grad()
    def restore(self) -> None:
        for weight, saved in zip(self._live, self._saved, strict=False):
            weight.copy_(saved)


class Selection:
    """Keeps the checkpoint with the best validation `accuracy` or `loss`, or the `last` one.

    `either` is DeepRobust's rule: the last checkpoint at which one of the two set a record.
    Without validation nodes every rule keeps the last checkpoint.
    """

    def __init__(self, network: nn.Module, labels: Labels, rule: Rule) -> None:
        require(rule != "auc", "training.select=auc is for autoencoders. Use accuracy or loss.")
        self._network, self._checkpoint = network, Checkpoint(network)
        self._answers = tensor(labels.validation_labels)
        self._rule = rule if len(labels.validation) else "last"
        self._best_accuracy, self._best_loss = (-1.0, -math.inf), math.inf
        self.curves: Curves = {"validation_accuracy": [], "validation_loss": []}
        self.since_best = 0

    def consider(self, validation_inputs: Any) -> bool:
        """Score the network as it is now, and say whether it was kept."""
        if self._rule == "last":
            return True
        was_training = self._network.training
        with torch.no_grad():
            logits = self._network.eval()(validation_inputs)
        self._network.train(was_training)
        accuracy = (logits.argmax(1) == self._answers).sum().item() / len(logits)
        loss = cross_entropy(logits, self._answers).item()
        keep = {
            "accuracy": (accuracy, -loss) > self._best_accuracy,
            "loss": loss < self._best_loss,
            "either": accuracy > self._best_accuracy[0] or loss < self._best_loss,
        }[self._rule]
        self._best_accuracy = max(self._best_accuracy, (accuracy, -loss))
        self._best_loss = min(self._best_loss, loss)
        self.curves["validation_accuracy"].append(accuracy)
        self.curves["validation_loss"].append(loss)
        self.since_best = 0 if keep else self.since_best + 1
        if keep:
            self._checkpoint.save()
        return keep

    def restore(self) -> None:
        self._checkpoint.restore()
        self._network.eval()
