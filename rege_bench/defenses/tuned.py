"""Settings that no source gives, chosen on validation. In YAML: `rank: {choose: [10, 15, 50]}`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rege_bench.compute import tensor
from rege_bench.defenses.base import Defense, Fit, Fits
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.training.selection import validation_scores


def score_on_validation(logits: np.ndarray, labels: Labels) -> tuple[float, float]:
    """For the logits of every node. Higher is better."""
    return validation_scores(tensor(logits[labels.validation]), tensor(labels.validation_labels))[0]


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

    def seeds_at_once(self, graph: Graph, labels: Labels) -> int:
        return min(defense.seeds_at_once(graph, labels) for _, defense in self.candidates)

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        return next(self.fit_together(graph, labels, [seed]))[1]

    def fit_together(self, graph: Graph, labels: Labels, seeds: Sequence[int]) -> Fits:
        names = ", ".join(self.candidates[0][0])
        require(len(labels.validation), f"No validation nodes to choose {names} on. Give a value.")
        best: dict[int, Fit] = {}
        for chosen, defense in self.candidates:
            for seed, fit in defense.fits(graph, labels, seeds):
                fit = replace(fit, details={**fit.details, "chosen": chosen})
                rivals = best.get(seed, fit), fit
                best[seed] = max(rivals, key=lambda one: score_on_validation(one.logits, labels))
        return ((seed, best[seed]) for seed in seeds)
