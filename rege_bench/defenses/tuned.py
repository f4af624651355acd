"""Settings that no source gives, chosen on validation. In YAML: `rank: {choose: [10, 15, 50]}`."""

from dataclasses import replace
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from rege_bench.compute import tensor
from rege_bench.defenses.base import Defense, Fit
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels


def validation_score(logits: torch.Tensor, labels: Labels) -> tuple[float, float]:
    """Higher is better: the accuracy, with ties broken by the loss."""
    logits, answers = logits[tensor(labels.validation)], tensor(labels.validation_labels)
    return (logits.argmax(1) == answers).sum().item() / len(answers), -cross_entropy(
        logits, answers
    ).item()


class Tuned(Defense):
    """Fits every candidate and keeps the best. Each seed chooses alone, to stay independent."""

    candidates: list[tuple[dict[str, Any], Defense]]

    def check(self, graph: Graph) -> None:
        for _, defense in self.candidates:
            defense.check(graph)

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        names = ", ".join(self.candidates[0][0])
        require(len(labels.validation), f"No validation nodes to choose {names} on. Give a value.")
        fits = ((chosen, defense(graph, labels, seed)) for chosen, defense in self.candidates)
        chosen, fit = max(fits, key=lambda pair: validation_score(tensor(pair[1].logits), labels))
        return replace(fit, details={**fit.details, "chosen": chosen})
