"""A logarithmic opinion pool, fitted by log loss on held-out labels. That also calibrates it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from rege_bench.compute import tensor
from rege_bench.settings import Savable

RIDGE = 3.0
LASSO = 1.5  # An expert must earn its place, since one of a dozen will look good by chance.


@dataclass(frozen=True, eq=False)
class Blend(Savable):
    """The logits are `bias` plus each named expert's logits times its positive weight."""

    weights: dict[str, float]
    bias: np.ndarray

    @staticmethod
    def fit(opinions: dict[str, np.ndarray], answers: np.ndarray, prior: np.ndarray) -> "Blend":
        """`opinions` are logits for nodes whose `answers` their experts have not seen.

        What is weighed is how far each expert departs from the classes' `prior`. With no answers
        to go by, the experts count alike.
        """
        log_prior, count = np.log(prior), len(opinions)
        departures = np.stack(list(opinions.values())).astype(float) - log_prior
        departures = departures.reshape(count, -1)
        truth = np.eye(len(prior))[answers]
        start = np.r_[np.full(count, 1 / count), np.zeros(len(prior))]
        lasso = np.r_[np.full(count, LASSO * min(1, len(answers) / 30)), np.zeros(len(prior))]

        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            logits = (x[:count] @ departures).reshape(truth.shape) + x[count:] + log_prior
            log_p = log_softmax(logits, axis=1)
            error = np.exp(log_p) - truth
            loss = -(truth * log_p).sum() + RIDGE / 2 * ((x - start) ** 2).sum() + lasso @ x
            gradient = np.r_[departures @ error.ravel(), error.sum(axis=0)]
            return loss, gradient + RIDGE * (x - start) + lasso

        bounds = [(0, None)] * count + [(None, None)] * len(prior)
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
        weights = {name: float(w) for name, w in zip(opinions, found, strict=False) if w > 0}
        return Blend(weights, found[count:] + (1 - sum(weights.values())) * log_prior)

    def __call__(self, opinions: dict[str, Tensor], count: int) -> Tensor:
        """The blended logits of `count` nodes, centred so that each row sums to 0."""
        total = torch.zeros(count, 1) + tensor(self.bias)
        for name, weight in self.weights.items():
            total = total + weight * opinions[name]
        return total - total.mean(1, keepdim=True)
