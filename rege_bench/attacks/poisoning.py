"""An attack's flips: computed once and cached, resumed, or taken from the committed reference."""

import itertools
import time
from pathlib import Path

import numpy as np

from rege_bench.attacks.base import Attack, GreedyAttack, Perturbation, budget_of, checked
from rege_bench.compute import progress
from rege_bench.errors import require
from rege_bench.fingerprints import digest
from rege_bench.graph import Graph, TrainingLabels, entries_at
from rege_bench.storage import REFERENCE, Entry

CHECKPOINT_SECONDS = 2


def _at_any_rate(attack: Attack) -> Attack:
    """A greedy attack is the same at every rate, since the lower ones are its prefixes."""
    return attack.model_copy(update={"rate": 1.0}) if isinstance(attack, GreedyAttack) else attack


def reference_file(attack: Attack, graph: Graph, labels: TrainingLabels) -> Path:
    """Only settings off their defaults name the file, so that a new setting orphans none."""
    same_flips = {"source", "threat", "defense"}
    settings = _at_any_rate(attack).model_dump(
        mode="json", exclude=same_flips, exclude_defaults=True
    )
    if victim := getattr(attack, "defense", None):
        settings["defense"] = victim
    name = f"{type(attack).__name__.lower()}-{digest(settings, graph, labels)}.txt"
    return REFERENCE / "flips" / name


def poison(attack: Attack, graph: Graph, labels: TrainingLabels) -> Perturbation:
    budget = budget_of(attack.rate, graph)
    if attack.source == "reference":
        result = Perturbation(_from_reference(attack, graph, labels, budget))
        return checked(result, graph, labels, budget)
    attack.check(graph)
    with Entry("flips", [_at_any_rate(attack), graph, labels], type(attack).__module__) as entry:
        cached = entry.read()
        if isinstance(attack, GreedyAttack):
            done = [] if cached is None else cached["flips"].tolist()
            result = Perturbation(_extend(attack, graph, labels, budget, done, entry))
        elif cached is None:
            result = attack(graph, labels)
            entry.write(result.arrays())
        else:
            result = Perturbation.from_arrays(cached)
    return checked(result, graph, labels, budget)


def _extend(
    attack: GreedyAttack,
    graph: Graph,
    labels: TrainingLabels,
    budget: int,
    done: list[tuple[int, int]],
    entry: Entry,
) -> np.ndarray:
    def pairs() -> np.ndarray:
        return np.array(done, dtype=np.int64).reshape(-1, 2)

    if len(done) < budget:
        sequence = itertools.islice(
            attack.sequence(graph.unweighted(), labels, pairs()), budget - len(done)
        )
        saved_at = time.monotonic()
        try:
            for pair in progress(sequence, type(attack).__name__, total=budget, done=len(done)):
                done.append(pair)
                if time.monotonic() > saved_at + CHECKPOINT_SECONDS:
                    entry.write({"flips": pairs()})
                    saved_at = time.monotonic()
        finally:
            entry.write({"flips": pairs()})
    return pairs()[:budget]


def _from_reference(
    attack: Attack, graph: Graph, labels: TrainingLabels, budget: int
) -> np.ndarray:
    path = reference_file(attack, graph, labels)
    missing = (
        "The reference holds no flips for this graph, split, rate and attack settings. "
        "Use attack.source=compute. (Its GraD flips are for dataset.lcc=false.)"
    )
    require(path.is_file(), missing)
    pairs = np.loadtxt(path, dtype=np.int64, ndmin=2)
    require(len(pairs) >= budget or not isinstance(attack, GreedyAttack), missing)
    return pairs[:budget]


def flip_summary(pairs: np.ndarray, graph: Graph, train: np.ndarray) -> dict[str, float]:
    removed = int((entries_at(graph.adjacency, pairs) != 0).sum())
    touching = float(np.isin(pairs, train).any(axis=1).mean()) if len(pairs) else 0.0
    return {
        "added": len(pairs) - removed,
        "removed": removed,
        "touching_training": round(touching, 4),
    }
