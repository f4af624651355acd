"""What an attack is, and what it yields. Its budget is counted and checked here, outside it."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse as sp
from pydantic import field_validator
from torch import Tensor

from rege_bench.attacks.knowledge import Aim, Knows
from rege_bench.compute import array, require_memory, seeded
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.fingerprints import digest
from rege_bench.graph import Graph, Labels, TrainingLabels, canonical
from rege_bench.settings import Seed, Settings
from rege_bench.storage import Arrays

Spent = Literal["flips", "labels", "features"]


def share_of(rate: float, count: int) -> int:
    """floor(rate · count), in decimal arithmetic: 0.29 of 100 is 29."""
    return math.floor(Fraction(str(rate)) * count)


def budget_of(rate: float, graph: Graph) -> int:
    return share_of(rate, graph.num_edges)


@dataclass(frozen=True, eq=False)
class Perturbation:
    """What an attack changes. All but the `flips` are optional.

    flips          k × 2 pairs. Those that are edges are removed, and the others added.
    features       all n × f features, after the change
    train_labels   the labels of the training nodes, after the change
    targets        the nodes that a targeted attack aims at, on which it is scored
    details        anything for the record, as JSON values
    """

    flips: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), dtype=np.int64))
    features: sp.csr_array | None = None
    train_labels: np.ndarray | None = None
    targets: np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def on_graph(self, graph: Graph) -> Graph:
        flipped = graph.flip(self.flips)
        return flipped if self.features is None else replace(flipped, features=self.features)

    def on_labels(self, labels: Labels) -> Labels:
        changed = self.train_labels
        return labels if changed is None else replace(labels, train_labels=changed)

    def arrays(self) -> Arrays:
        """The parts that are present, as the cache stores them."""
        parts: Arrays = {"flips": self.flips, "train_labels": self.train_labels}
        parts |= {"targets": self.targets, "details": json.dumps(self.details)}
        if (x := self.features) is not None:
            parts |= {"x": x.data, "columns": x.indices, "starts": x.indptr, "shape": x.shape}
        return {name: np.asarray(part) for name, part in parts.items() if part is not None}

    @staticmethod
    def from_arrays(parts: Arrays) -> "Perturbation":
        features = None
        if "x" in parts:
            entries = parts["x"], parts["columns"], parts["starts"]
            features = sp.csr_array(entries, shape=tuple(parts["shape"]))
        return Perturbation(
            parts["flips"],
            features,
            parts.get("train_labels"),
            parts.get("targets"),
            json.loads(str(parts["details"])),
        )

    @property
    def fingerprint(self) -> str:
        others = {
            name: part for name, part in self.arrays().items() if name not in ("flips", "details")
        }
        return digest(np.unique(self.flips, axis=0), *([others] if others else []))


def checked(
    perturbation: Perturbation,
    graph: Graph,
    labels: TrainingLabels,
    budget: int,
    spends: Spent = "flips",
) -> Perturbation:
    """The perturbation with its flips as pairs i < j. A broken rule is a fault of the attack."""
    given = {name: _plain(part) for name, part in vars(perturbation).items() if part is not None}
    pairs = np.sort(np.asarray(given["flips"], dtype=np.int64).reshape(-1, 2), axis=1)
    features = canonical(given["features"]) if "features" in given else None
    classes = np.asarray(given.get("train_labels", labels.train_labels), dtype=np.int64)
    nodes = np.r_[pairs.ravel(), given.get("targets", [])]
    allowed = budget if spends == "flips" else 0
    faults = {
        f"{len(pairs)} flips on a budget of {allowed}": len(pairs) > allowed,
        "a self-loop": (pairs[:, 0] == pairs[:, 1]).any(),
        "one pair twice": len(np.unique(pairs, axis=0)) < len(pairs),
        "a node that does not exist": ((nodes < 0) | (nodes >= graph.num_nodes)).any(),
        "features of another shape": features is not None and features.shape != graph.x.shape,
        "labels that are not one class for each training node": (
            classes.shape != labels.train.shape
            or not np.isin(classes, range(labels.num_classes)).all()
        ),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"The attack returned {fault}.")
    changed = 0
    if spends == "labels":
        changed = int(np.count_nonzero(classes != labels.train_labels))
    elif spends == "features" and features is not None:
        changed = int(np.count_nonzero((features != graph.x).sum(axis=1)))
    if changed > budget:
        raise ValueError(f"The attack changed {changed} nodes' {spends} on a budget of {budget}.")
    targets = np.asarray(given["targets"], dtype=np.int64) if "targets" in given else None
    return Perturbation(
        pairs, features, classes if "train_labels" in given else None, targets, perturbation.details
    )


def _plain(values: Any) -> Any:
    return array(values) if isinstance(values, Tensor) else values


class Attack(Settings):
    """Subclass this, declare the settings as fields, and write `flips` or `perturb`.

    An attack declares its needs: `needs_features`, `max_nodes`, and `bytes_per_pair` if it holds n
    × n arrays. The rate is a share of the edges or, if it `spends` labels or features, of the
    training nodes or of all nodes.

    `knows` names the threat. `aims_at` says which labelled nodes it poisons through: by default
    both kinds with `validation_labels`, and otherwise the training nodes.
    """

    spends: ClassVar[Spent] = "flips"
    needs_features: ClassVar[bool] = False
    max_nodes: ClassVar[float] = math.inf
    bytes_per_pair: ClassVar[int] = 0

    rate: float = 0.1
    seed: Seed = 0
    source: Literal["compute", "reference"] = "compute"
    knows: Knows = "training_labels"
    aims_at: Aim | None = None

    @field_validator("rate")
    @classmethod
    def _rate_is_a_share(cls, rate: float) -> float:
        require(0 <= rate <= 1, "must be a share from 0 to 1, such as 0.1 for 10 %")
        return rate

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        """At most `budget` pairs, k × 2. The graph is unweighted, and PyTorch is seeded."""
        raise NotImplementedError

    def perturb(self, graph: Graph, labels: TrainingLabels, budget: int) -> Perturbation:
        """Write this instead of `flips` to change features or labels too, or to name targets."""
        return Perturbation(self.flips(graph, labels, budget)) if budget else Perturbation()

    def against(self, defense: Defense) -> "Attack":
        """An attack that adapts to the job's defense returns a copy that holds it as `defense`."""
        return self

    def check(self, graph: Graph) -> None:
        name, n = type(self).__name__, graph.num_nodes
        require(
            graph.features is not None or not self.needs_features,
            f"{name} needs node features, and this graph has none.",
        )
        require(
            n <= self.max_nodes,
            f"{name} scores all {n * (n - 1) // 2:,} pairs of {n:,} nodes at every step, and takes "
            f"at most {self.max_nodes:,} nodes. Use attack=prbcd, or attack=none.",
        )
        require_memory(self.bytes_per_pair * n**2, f"{name} on {n:,} nodes", "Use attack=prbcd.")

    def __call__(self, graph: Graph, labels: TrainingLabels) -> Perturbation:
        self.check(graph)
        totals = {
            "flips": graph.num_edges,
            "labels": len(labels.train),
            "features": graph.num_nodes,
        }
        budget = share_of(self.rate, totals[self.spends])
        with seeded(self.seed):
            result = self.perturb(graph.unweighted(), labels, budget)
        return checked(result, graph, labels, budget, self.spends)


class GreedyAttack(Attack):
    """An attack whose sequence does not depend on the budget, so it resumes and has prefixes."""

    def sequence(
        self, graph: Graph, labels: TrainingLabels, done: np.ndarray
    ) -> Iterator[tuple[int, int]]:
        """The flips that follow `done` on the clean, unweighted `graph`."""
        raise NotImplementedError

    def flips(self, graph: Graph, labels: TrainingLabels, budget: int) -> np.ndarray:
        sequence = self.sequence(graph, labels, np.zeros((0, 2), dtype=np.int64))
        return np.array(list(itertools.islice(sequence, budget)))
