"""Auto: ours, and in neither paper. One configuration for any graph.

No one model wins everywhere: neighbours may be alike or unlike, the features may say everything
or be missing, and the edges may be poisoned. So a dozen cheap experts learn from the training
labels, each in its own way (`experts.py`), and labels that they have not seen weigh them
(`blend.py`). This is stacking (Wolpert, 1992).

The held-out labels are the validation nodes'. Where those are few or missing, folds of the
training labels are held out in turn, and the experts that earn a weight then learn from them all.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, field_validator
from torch import Tensor

from rege_bench.compute import array, progress, require_memory, tensor
from rege_bench.defenses.auto.blend import Blend
from rege_bench.defenses.auto.embedding import Projection
from rege_bench.defenses.auto.experts import RECIPES, Robust
from rege_bench.defenses.auto.linear import Expert
from rege_bench.defenses.auto.surroundings import (
    Known,
    Reading,
    Surroundings,
    reading_of,
    surroundings_of,
)
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.predictor import Predictor
from rege_bench.training.supervised import Trained

ENOUGH_VALIDATION = 100
ENOUGH_HELD_OUT, ENOUGH_OF_A_CLASS, MOST_HELD_OUT = 500, 30, 20_000
Opinions = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Blended(Predictor):
    """The experts, with a blend for the fitted graph, one for `strangers` to it, and one whose
    logits go into the embedding. Its trees are flat, so they add nothing to a gradient."""

    reading: Reading
    experts: dict[str, Expert]
    blend: Blend
    portable: Blend
    embedded: Blend
    projection: Projection

    def strangers(self, graph: Graph) -> np.ndarray:
        """Which nodes are more than two hops from the fitted ones, and so from their labels."""
        near = (np.arange(graph.num_nodes) < self.reading.num_nodes).astype(np.float32)
        for _ in range(0 if near.all() else 2):
            near = np.sign(near + graph.adjacency @ near)
        return np.asarray(near == 0)

    def _blended(self, surroundings: Surroundings) -> Tensor:
        n, strangers = surroundings.num_nodes, self.strangers(surroundings.graph)
        if not strangers.any():
            return self.blend(_opinions(self.experts, self.blend.weights, surroundings), n)
        opinions = _opinions(self.experts, self.blend.weights | self.portable.weights, surroundings)
        far = tensor(strangers)[:, None] > 0
        return torch.where(far, self.portable(opinions, n), self.blend(opinions, n))

    def logits(self, graph: Graph) -> Tensor:
        return self._blended(surroundings_of(self.reading, graph))

    def relaxed_logits(self, graph: Graph, edges: WeightedEdges) -> Tensor:
        return self._blended(Surroundings(self.reading, graph, edges))

    def embed(self, graph: Graph) -> Tensor:
        surroundings = surroundings_of(self.reading, graph)
        opinions = _opinions(self.experts, self.embedded.weights, surroundings)
        return self.projection(surroundings, self.embedded(opinions, graph.num_nodes))


def _opinions(
    experts: dict[str, Expert], names: Iterable[str], surroundings: Surroundings
) -> Opinions:
    return {name: experts[name].logits(surroundings) for name in names}


@dataclass(frozen=True)
class Fold:
    """Experts that learnt from `taught`, and their `opinions` of the `held` nodes."""

    taught: Known
    held: Known
    experts: dict[str, Expert]
    opinions: Opinions


@dataclass(frozen=True)
class HeldOut:
    """Labelled `nodes`, with `logits` from a model that saw only the `labels` of other nodes.

    `rerun` gives their logits in another graph, and `portable_logits` are those that they would
    get as strangers.
    """

    labels: Labels
    nodes: np.ndarray
    logits: np.ndarray
    rerun: Callable[[Graph], np.ndarray] | None
    portable_logits: np.ndarray | None = None


class Stacking:
    """One seed on one graph."""

    def __init__(self, settings: "Auto", graph: Graph, labels: Labels, seed: int) -> None:
        self.settings, self.seed = settings, seed
        self.surroundings = surroundings_of(reading_of(graph), graph)
        self.known = Known(labels.train, labels.train_labels, labels.num_classes)
        self.validation = Known(labels.validation, labels.validation_labels, labels.num_classes)
        self._is_featureless = graph.features is None
        self.names = [name for name in settings.experts if self._suits(name)]
        require(self.names, f"None of the experts {settings.experts} suits this graph.")
        self.portable = [name for name in self.names if RECIPES[name].portable]
        if self._is_featureless and "rege_plus" in self.portable:
            self.portable.remove("rege_plus")  # It then knows the nodes by their ids.
        self.folds = [self._fold(*pair) for pair in progress(self._partitions(), "folds")]
        self.answers = np.concatenate([fold.held.classes for fold in self.folds])

    def _suits(self, name: str) -> bool:
        recipe, graph = RECIPES[name], self.surroundings.graph
        large = max(graph.num_nodes, graph.num_edges / 20) > self.settings.slow_experts_up_to
        return recipe.suits(self.surroundings, self.known) and not (recipe.slow and large)

    def _partitions(self) -> list[tuple[Known, Known]]:
        """What the experts learn from and what is held out, for as few folds as will do."""
        known, given = self.known, len(self.validation.nodes)
        partitions = [(known, self.validation)] if given else []
        if given >= min(ENOUGH_VALIDATION, len(known.nodes) / 2):
            return partitions
        held = np.zeros(known.num_classes)
        for rows in known.folds(max(self.settings.folds, len(known.nodes) // MOST_HELD_OUT)):
            partitions.append((known.without(rows), known.only(rows)))
            held += np.bincount(known.classes[rows], minlength=len(held))
            rare = held.min() < ENOUGH_OF_A_CLASS and held.sum() < 2 * ENOUGH_HELD_OUT
            if held.sum() >= ENOUGH_HELD_OUT and not rare:
                break
        return partitions or [(known, self.validation)]

    def _fit(self, name: str, known: Known) -> Expert:
        if name == "rege_plus":
            return Robust.fit(self.surroundings, known, self.validation, self.seed)
        return RECIPES[name].fit(self.surroundings, known)

    def _fold(self, taught: Known, held: Known) -> Fold:
        experts = {name: self._fit(name, taught) for name in self.names}
        opinions = {
            name: expert.logits_at(self.surroundings, tensor(held.nodes))
            for name, expert in experts.items()
        }
        if held is self.validation and "rege_plus" in self.names and self._is_featureless:
            # It reads the validation labels, so each half is judged by a run on the other half.
            for rows in held.folds(2):
                expert = Robust.fit(self.surroundings, taught, held.without(rows), self.seed)
                unseen = expert.logits_at(self.surroundings, tensor(held.nodes[rows]))
                opinions["rege_plus"][tensor(rows)] = unseen
        return Fold(taught, held, experts, opinions)

    def blend_of(self, names: list[str], rows: np.ndarray | slice = slice(None)) -> Blend:
        prior = array(self.known.prior()).astype(float)
        opinions = {
            name: array(torch.cat([fold.opinions[name] for fold in self.folds]))[rows]
            for name in names
        }
        return Blend.fit(opinions, self.answers[rows], prior) if names else Blend({}, np.log(prior))

    def trained(self) -> Trained:
        blend, portable = self.blend_of(self.names), self.blend_of(self.portable)
        embedded = self.blend_of([name for name in self.names if RECIPES[name].embedded])
        ready = self.folds[0].experts if self.folds[0].taught is self.known else {}
        experts = {
            name: ready.get(name) or self._fit(name, self.known)
            for name in blend.weights | portable.weights | embedded.weights
        }
        surroundings = self.surroundings
        opinions = _opinions(experts, embedded.weights, surroundings)
        evidence = embedded(opinions, surroundings.num_nodes)
        projection = Projection.of(surroundings, evidence, self.settings.width)
        predictor = Blended(surroundings.reading, experts, blend, portable, embedded, projection)
        weights = {name: round(weight, 3) for name, weight in blend.weights.items()}
        return Trained(predictor, details={"blend": weights})

    def held_out(self) -> list[HeldOut]:
        """The blend has seen the held-out labels, so it is fitted again without each fifth."""
        fifth = np.random.default_rng(self.seed).permutation(len(self.answers)) % 5
        blends, portables = (
            [self.blend_of(names, fifth != k) for k in range(5)]
            for names in (self.names, self.portable)
        )
        starts = np.cumsum([len(fold.held.nodes) for fold in self.folds])[:-1]
        return [
            HeldOut(
                fold.taught.as_labels(),
                fold.held.nodes,
                _by_fifths(blends, part, fold.opinions),
                partial(_rerun, self.surroundings.reading, fold, blends, part),
                _by_fifths(portables, part, fold.opinions),
            )
            for fold, part in zip(self.folds, np.split(fifth, starts), strict=True)
            if len(part)
        ]


def _by_fifths(blends: list[Blend], fifth: np.ndarray, opinions: Opinions) -> np.ndarray:
    logits = np.stack([array(blend(opinions, len(fifth))) for blend in blends])
    return np.asarray(logits[fifth, np.arange(len(fifth))])


def _rerun(
    reading: Reading, fold: Fold, blends: list[Blend], fifth: np.ndarray, graph: Graph
) -> np.ndarray:
    surroundings, nodes = Surroundings(reading, graph), tensor(fold.held.nodes)
    names = {name for blend in blends for name in blend.weights}
    opinions = {name: fold.experts[name].logits_at(surroundings, nodes) for name in names}
    return _by_fifths(blends, fifth, opinions)


class Auto(Defense):
    """`width` is the embedding's. `network` and `rege_plus` are slow, and are left out past
    `slow_experts_up_to` nodes or twenty times as many edges."""

    uses_direction: ClassVar[bool] = True

    experts: list[str] = list(RECIPES)  # noqa: RUF012  (pydantic copies it)
    folds: Annotated[int, Field(ge=2)] = 5
    width: Annotated[int, Field(ge=2, le=256)] = 64
    slow_experts_up_to: NonNegativeInt = 50_000

    @field_validator("experts")
    @classmethod
    def _known_experts(cls, names: list[str]) -> list[str]:
        require(names and {*names} <= {*RECIPES}, f"should be some of {', '.join(RECIPES)}")
        return list(dict.fromkeys(names))

    def stack(self, graph: Graph, labels: Labels, seed: int) -> Stacking:
        n, classes = graph.num_nodes, labels.num_classes
        width = 0 if graph.features is None else graph.features.shape[1]
        require_memory(
            4000 * n + 200 * graph.num_edges + (100 * n + 160 * width) * classes,
            f"Auto on {n:,} nodes and {classes:,} classes",
            "Merge rare classes, or try defense=gcn.",
        )
        return Stacking(self, graph, labels, seed)

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        return self.stack(graph, labels, seed).trained()
