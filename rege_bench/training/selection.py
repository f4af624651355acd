"""Keeping a network's best weights, and the rule by which validation picks them."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from rege_bench.compute import tensor
from rege_bench.errors import require
from rege_bench.graph import Labels
from rege_bench.models.network import mean_cross_entropy

Curves = dict[str, list[float]]
Rule = Literal["accuracy", "loss", "either", "last", "auc"]


class BestWeights:
    """Keeps a copy of a network's weights whenever they set a record.

    `offers` counts the offers so far, and `kept` is the number of the last one that was kept.
    """

    def __init__(self, network: nn.Module) -> None:
        self._live = [*network.parameters(), *network.buffers()]
        self._saved: list[Tensor] = []
        self._records: dict[int, Any] = {}
        self.offers = self.kept = 0

    def offer(self, *scores: Any) -> bool:
        """Keep the present weights if any of the scores is higher than it has ever been."""
        self.offers += 1
        for kind, score in enumerate(scores):
            if kind not in self._records or score > self._records[kind]:
                self._records[kind] = score
                self.kept = self.offers
        if self.kept == self.offers:
            self._saved = [weight.detach().clone() for weight in self._live]
        return self.kept == self.offers

    @property
    def offers_since_best(self) -> int:
        return self.offers - self.kept

    @torch.no_grad()
    def restore(self) -> None:
        for weight, saved in zip(self._live, self._saved, strict=False):
            weight.copy_(saved)


Score = tuple[float, float]  # The accuracy and minus the loss, so that higher is better.


def validation_scores(logits: Tensor, answers: Tensor) -> list[Score]:
    """For nodes × classes, or one score for each seed of nodes × seeds × classes."""
    guesses = logits.argmax(-1).reshape(len(answers), -1)
    right = (guesses == answers[:, None]).sum(0).tolist()
    losses = mean_cross_entropy(logits, answers).reshape(-1).tolist()
    return [(count / len(answers), -loss) for count, loss in zip(right, losses, strict=True)]


class Selection(BestWeights):
    """Keeps the weights with the best validation `accuracy` or `loss`, or the `last` ones.

    `accuracy` breaks ties by the loss. `either` is DeepRobust's rule: the last weights at which
    the accuracy or the loss set a record. Without validation nodes, every rule is `last`.
    """

    def __init__(self, network: nn.Module, labels: Labels, rule: Rule) -> None:
        require(rule != "auc", "training.select=auc is for autoencoders. Use accuracy or loss.")
        super().__init__(network)
        self._network = network
        self._answers = tensor(labels.validation_labels)
        self._rule = rule if len(labels.validation) else "last"
        self.curves: Curves = {"validation_accuracy": [], "validation_loss": []}

    def consider(self, validation_inputs: Any) -> bool:
        """Score the network as it is now, and say whether it was kept."""
        return self.judge(self.scores(self._network, validation_inputs)[0])

    def scores(self, network: nn.Module, validation_inputs: Any) -> list[Score | None]:
        if self._rule == "last":
            return [None]
        was_training = network.training
        with torch.no_grad():
            scores = validation_scores(network.eval()(validation_inputs), self._answers)
        network.train(was_training)
        return [*scores]

    def judge(self, score: Score | None) -> bool:
        if score is None:
            self.kept = self.offers = self.offers + 1
            return True
        accuracy, fit = score
        self.curves["validation_accuracy"].append(accuracy)
        self.curves["validation_loss"].append(-fit)
        scores: dict[str, list[Any]] = {
            "accuracy": [(accuracy, fit)],
            "loss": [fit],
            "either": [accuracy, fit],
        }
        return self.offer(*scores[self._rule])

    def restore(self) -> None:
        super().restore()
        self._network.eval()
