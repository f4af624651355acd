"""Calibrated probabilities, and conformal sets that hold the true class nine times in ten.

Each class has its own bar, so a rare class is covered as often as a common one (Sadinle, Lei and
Wasserman, JASA 2019). A class with too few labels for that shares the bar of all the classes. To
make one bar fair to them, a probability is first turned into the share of its class's members
that the model expects below it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rege_bench.settings import Savable

LEVEL = 0.9
FEWEST_OF_A_CLASS = 50
MOST_NODES = 50_000


def temperature_of(logits: np.ndarray, answers: np.ndarray) -> float:
    """Temperature scaling (Guo et al., ICML 2017), drawn a little towards 1 for a few answers."""

    def loss(log_temperature: float) -> float:
        log_p = log_softmax(logits.astype(float) / np.exp(log_temperature), axis=1)
        return float(log_temperature**2 - log_p[np.arange(len(answers)), answers].sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 5), method="bounded").x))


def calibration_error(probabilities: np.ndarray, answers: np.ndarray, bins: int = 10) -> float:
    """ECE: the mean gap between confidence and accuracy, over bins of equal width."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == answers
    place = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(abs(np.bincount(place, confidence - right)).sum() / len(answers))


def _lower_quantile(scores: np.ndarray) -> float:
    """The value that a fresh score falls below one time in ten, or 0 if the scores are too few."""
    if (len(scores) + 1) * (1 - LEVEL) < 1 - 1e-9:
        return 0.0
    return float(np.quantile(scores, 1 - LEVEL, method="weibull"))


@dataclass(frozen=True, eq=False)
class PredictionSets(Savable):
    """A set holds the likeliest class, and each class whose probability reaches its bar."""

    bars: np.ndarray

    @staticmethod
    def of(held_out: np.ndarray, answers: np.ndarray, everyone: np.ndarray) -> "PredictionSets":
        """From the probabilities of nodes whose `answers` the model has not seen, and of all."""
        ordered = np.sort(everyone[:: 1 + len(everyone) // MOST_NODES].T, axis=1).astype(float)
        shares = ordered.cumsum(axis=1) / (ordered.sum(axis=1, keepdims=True) + 1e-300)
        by_class = [held_out[answers == k, k] for k in range(len(ordered))]
        scores = [np.interp(p, ordered[k], shares[k]) for k, p in enumerate(by_class)]
        common = _lower_quantile(np.concatenate(scores))
        # The likeliest class is in the set whatever the bar, so it cannot be missed.
        likeliest = held_out.argmax(axis=1)
        bars = [
            _lower_quantile(np.where(likeliest[answers == k] == k, 1, p))
            if len(p) >= FEWEST_OF_A_CLASS
            else np.interp(common, np.r_[0, shares[k]], np.r_[0, ordered[k]])
            for k, p in enumerate(by_class)
        ]
        return PredictionSets(np.array(bars))

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """nodes × classes: whether the class is in the node's set."""
        likeliest = probabilities == probabilities.max(axis=1, keepdims=True)
        return np.asarray(likeliest | (probabilities >= self.bars))
