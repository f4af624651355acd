"""Conformalised quantile regression (Romano, Patterson and Candès, NeurIPS 2019)."""

import math

import numpy as np


def scores(lower: np.ndarray, upper: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Eq. 2.5 of REGE: how far each target lies outside its interval; negative inside."""
    result: np.ndarray = np.maximum(lower - targets, targets - upper)
    return result


def correction(calibration: np.ndarray, alpha: float, per_dimension: bool = True) -> np.ndarray:
    """Eq. 2.7: q̂ for each dimension, from scores of nodes × dimensions.

    It is infinite where the nodes are too few for the level, as they are below 19 at α = 0.05.
    """
    count, width = calibration.shape
    rank = math.ceil(round((count + 1) * (1 - alpha), 9))
    if rank > count:
        return np.full(width, np.inf)
    if per_dimension:
        return np.asarray(np.sort(calibration, axis=0)[rank - 1])
    return np.full(width, np.sort(calibration, axis=None)[rank * width - 1])
