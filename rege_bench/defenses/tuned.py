"""Settings that no source gives, chosen on validation. In YAML: `rank: {choose: [10, 15, 50]}`."""

from dataclasses import replace
from typing import Any

import numpy as np

from rege_bench.compute import tensor
from rege_bench.defenses.base import Defense, Fit
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.training.selection import validation_score


def score_on_validation(logits: np.ndarray, labels: Labels) -> tuple[float, float]:
    """For the logits of every node. Higher is better."""
    return validation_score(tensor(logits[labels.validation]), tensor(labels.validation_labels))


class Tuned(Defense):
    """Fits every candidate and keeps the best. Each seed chooses alone, to stay independent."""

    candidates: list[tuple[dict[str, Any], Defense]]

    @property
    def has_predictor(self) -> bool:
        return all(defense.has_predictor for _, defense in self.candidates)

    @property
    def differentiable(self) -> bool:
        return all(defense.differentiable for _, defense in self.candidates)

    def require_predictor(self, purpose: str, advice: str) -> None:
        for _, defense in self.candidates:
            defense.require_predictor(purpose, advice)

    def ignored(self, graph: Graph) -> list[str]:
        return self.candidates[0][1].ignored(graph)

    def check(self, graph: Graph) -> None:
        for _, defense in self.candidates:
            defense.check(graph)

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        names = ", ".join(self.candidates[0][0])
        require(len(labels.validation), f"No validation nodes to choose {names} on. Give a value.")
        fits = ((chosen, defense(graph, labels, seed)) for chosen, defense in self.candidates)
        chosen, fit = max(fits, key=lambda pair: score_on_validation(pair[1].logits, labels))
        return replace(fit, details={**fit.details, "chosen": chosen})
