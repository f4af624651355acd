"""Intervals and corrections for paired comparisons."""

import numpy as np
from scipy import stats


def confidence_interval(values: np.ndarray) -> tuple[float, float]:
    """The 95 % t interval of the mean."""
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(values.mean() - half), float(values.mean() + half)


def holm(p_values: list[float]) -> np.ndarray:
    """p-values corrected for their number, by Holm's step-down rule."""
    order = np.argsort(p_values)
    steps = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.asarray(steps.clip(max=1)[np.argsort(order)])


def paired_p(differences: np.ndarray) -> float:
    """The two-sided p-value of the paired t-test, or NaN where there is no spread to test by."""
    if len(differences) < 2 or np.ptp(differences) < 1e-9:
        return np.nan
    return float(stats.ttest_1samp(differences, 0).pvalue)
