"""A local search over whole flips: give up those that help least, and take the most promising.

Every gradient is taken at a real graph, so there is nothing left to round.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rege_bench.compute import progress


@dataclass(frozen=True)
class Slopes:
    """How fast the harm grows with each of the flips `made`, and with each of the `offered`
    pairs."""

    made: np.ndarray
    offered: np.ndarray
    gains: np.ndarray


def exchanged(
    flips: np.ndarray,
    budget: int,
    rounds: int,
    share: float,
    slopes_at: Callable[[np.ndarray], Slopes],
) -> np.ndarray:
    """Flips are pairs i < j. `slopes_at` gives the slopes on the graph with those flips.

    The first round exchanges a `share` of the budget, and the last a single flip.
    """
    for done in progress(range(rounds), "Exchanging flips"):
        count = max(1, round(share * budget * (1 - done / rounds)))
        slopes = slopes_at(flips)
        taken = _best_apart(slopes, flips, count)
        best_first = np.argsort(-slopes.made, kind="stable")
        flips = np.concatenate([flips[best_first[: budget - len(taken)]], taken])
    return flips


def _best_apart(slopes: Slopes, flips: np.ndarray, count: int) -> np.ndarray:
    """New pairs that share no node, since a slope does not foresee two flips at one node."""
    made = set(map(tuple, flips.tolist()))
    taken: list[tuple[int, int]] = []
    used: set[int] = set()
    for k in np.argsort(-slopes.gains, kind="stable"):
        i, j = sorted(slopes.offered[k].tolist())
        if i != j and (i, j) not in made and used.isdisjoint((i, j)):
            taken.append((i, j))
            used.update((i, j))
            if len(taken) == count:
                break
    return np.array(taken, dtype=np.int64).reshape(-1, 2)
