"""What a task is: it prepares a trial once, and the trial scores one seed a call."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rege_bench.data.base import Data, Dataset
from rege_bench.fingerprints import digest
from rege_bench.settings import Settings


@dataclass(frozen=True)
class Outcome:
    """One seed's result. `metrics` are fractions; `details` are other JSON values to record."""

    metrics: dict[str, float]
    details: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    radii: np.ndarray | None = None


@dataclass
class Conditions:
    """What all seeds of a job have in common: the graph, the split and the attack."""

    fingerprints: dict[str, str] = field(default_factory=dict)
    graph: dict[str, int] = field(default_factory=dict)
    flips: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: {"load": 0.0, "attack": 0.0})

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - start, 3)

    def describe(self, data: Data) -> None:
        self.fingerprints["graph"] = digest(data.graph, data.classes)
        self.graph = {"nodes": data.graph.num_nodes, "edges": data.graph.num_edges}
        self.notes += data.notes


Trial = Callable[[int], Outcome]
Outcomes = Iterator[tuple[int, Outcome]]


@dataclass(frozen=True)
class GroupTrial:
    """A trial that is quicker for up to `size` seeds at once. `run` yields each as it finishes."""

    run: Callable[[Sequence[int]], Outcomes]
    size: int

    @staticmethod
    def of(trial: Trial) -> "GroupTrial":
        if isinstance(trial, GroupTrial):
            return trial
        return GroupTrial(lambda seeds: ((seed, trial(seed)) for seed in seeds), 1)

    def __call__(self, seed: int) -> Outcome:
        return next(self.run([seed]))[1]


class Task(Settings):
    dataset: Dataset

    def prepare(self, conditions: Conditions) -> Trial:
        raise NotImplementedError

    def load(self, conditions: Conditions, *, split: bool) -> Data:
        with conditions.timing("load"):
            data = self.dataset.load(split=split)
        conditions.describe(data)
        return data
