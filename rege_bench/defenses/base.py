"""What a defense is, and what a fit returns."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from rege_bench.compute import array, require_memory, seeded
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels
from rege_bench.models.network import Model
from rege_bench.models.predictor import Predictor, Preprocessed
from rege_bench.settings import Settings
from rege_bench.training.loop import Training
from rege_bench.training.supervised import (
    Finished,
    History,
    Seeds,
    Trained,
    train_models,
)

MOST_SEEDS_AT_ONCE = 10
# Seeds share a pass while their hidden layers together have at most this many entries. That bounds
# the memory, and the work that a kill can lose.
MOST_HIDDEN_ENTRIES = 2_000_000
BYTES_A_LOGIT = 48  # A training step holds about a dozen arrays of nodes × classes.


@dataclass(frozen=True)
class Fit(History):
    """The result of one seed: n × classes `logits`, and the `predictor` that gave them, if any."""

    logits: np.ndarray
    embeddings: np.ndarray | None = None
    predictor: Predictor | None = None

    def __post_init__(self) -> None:
        for name in ("logits", "embeddings", "radii"):
            if isinstance(values := getattr(self, name), Tensor):
                object.__setattr__(self, name, array(values))


Fits = Iterator[tuple[int, Fit]]


class Defense(Settings):
    """Subclass this, declare the settings as fields, and write `train`, or `preprocess`, or both.

    A class that writes `fit` instead gives only logits. It is scored like any other, but it cannot
    be evaded, and it cannot predict on another graph.

    A defense declares its needs: `needs_features`, and `bytes_per_pair` if it holds n × n arrays.
    It also says whether it `uses_weights` and `uses_direction`, so that the summary can.
    """

    needs_features: ClassVar[bool] = False
    bytes_per_pair: ClassVar[int] = 0
    uses_weights: ClassVar[bool] = True
    uses_direction: ClassVar[bool] = False

    def preprocess(self, graph: Graph) -> Graph:
        """The graph to train on. The predictor does the same to every graph that it is given."""
        return graph

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        """Train one seed. PyTorch is already seeded, and `seed` is for any other generator."""
        raise NotImplementedError

    def fit(self, graph: Graph, labels: Labels, seed: int) -> Fit:
        return self._fit_of(self.train(self.preprocess(graph), labels, seed), graph)

    def _fit_of(self, trained: Trained, graph: Graph) -> Fit:
        predictor = trained.predictor
        if type(self).preprocess is not Defense.preprocess:
            predictor = Preprocessed(self, predictor)
        return Fit(predictor(graph), predictor=predictor, **history_of(trained))

    def fit_together(self, graph: Graph, labels: Labels, seeds: Sequence[int]) -> Fits:
        """Fit several seeds at once. It is used only where `seeds_at_once` is more than 1."""
        raise NotImplementedError

    def seeds_at_once(self, graph: Graph, labels: Labels) -> int:
        return 1

    @property
    def has_predictor(self) -> bool:
        """Whatever a subclass does in a `fit` of its own would be missing from the predictor."""
        return type(self).fit is Defense.fit

    @property
    def differentiable(self) -> bool:
        """Whether the predictor has a gradient in the edge weights."""
        model = getattr(self, "model", None)
        return self.has_predictor and (not isinstance(model, Model) or model.differentiable)

    def require_predictor(self, purpose: str, advice: str) -> None:
        require(
            self.has_predictor,
            f"{purpose} runs the trained model again, and {type(self).__name__} writes its own"
            f" `fit`, which gives only logits. Write `preprocess` or `train` instead, or {advice}.",
        )

    def ignored(self, graph: Graph) -> list[str]:
        """Notes on what the graph has and this defense does not read."""
        model = getattr(self, "model", self)
        unread = {
            "edge weights": graph.unweighted() is not graph
            and not (self.uses_weights and getattr(model, "uses_weights", True)),
            "the edges' direction": graph.directed is not None and not self.uses_direction,
        }
        notes = [f"The defense ignores {what}." for what, so in unread.items() if so]
        if graph.features is None and self.blind_without_features:
            notes.append("Without features this defense uses no edge, so it scores at chance.")
        return notes

    @property
    def blind_without_features(self) -> bool:
        return False

    def check(self, graph: Graph) -> None:
        """Refuse a graph that this defense cannot handle, before any work is done."""
        name, n = type(self).__name__, graph.num_nodes
        require(
            graph.features is not None or not self.needs_features,
            f"{name} needs node features, and this graph has none. Try defense=rege_d.",
        )
        require_memory(self.bytes_per_pair * n**2, f"{name} on {n:,} nodes", "Try defense=rege_d.")

    def __call__(self, graph: Graph, labels: Labels, seed: int = 0) -> Fit:
        return next(self.fits(graph, labels, [seed]))[1]

    def fits(self, graph: Graph, labels: Labels, seeds: Sequence[int]) -> Fits:
        """Each seed with its fit, as it finishes."""
        self.check(graph)
        require_memory(
            BYTES_A_LOGIT * graph.num_nodes * labels.num_classes,
            f"Training on {graph.num_nodes:,} nodes with {labels.num_classes:,} classes",
            "Merge the rarest classes.",
        )
        size = self.seeds_at_once(graph, labels)
        for start in range(0, len(seeds), size):
            group = seeds[start : start + size]
            if size > 1:
                fits = self.fit_together(graph, labels, group)
            else:
                with seeded(group[0]):
                    fits = iter([(group[0], self.fit(graph, labels, group[0]))])
            yield from ((seed, self._checked(fit, graph, labels)) for seed, fit in fits)

    def _checked(self, fit: Fit, graph: Graph, labels: Labels) -> Fit:
        name, shape = type(self).__name__, (graph.num_nodes, labels.num_classes)
        if fit.logits.shape != shape:
            raise ValueError(f"{name} returned logits of shape {fit.logits.shape}, not {shape}.")
        if not np.isfinite(fit.logits).all():
            raise FloatingPointError(f"{name} returned logits that are NaN or infinite.")
        return replace(
            fit,
            predictor=fit.predictor if self.has_predictor else None,
            radii=copy.copy(fit.radii),  # The seeds share one array.
        )


def history_of(result: History) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(History)}


class NetworkDefense(Defense):
    """A defense that trains one network a seed, and several side by side if its model can."""

    def trained_model(self) -> Model:
        raise NotImplementedError

    def train_seeds(self, graph: Graph, labels: Labels, seeds: Seeds) -> Finished:
        raise NotImplementedError

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        return next(self.train_seeds(graph, labels, None))[1]

    def seeds_at_once(self, graph: Graph, labels: Labels) -> int:
        """A subclass with steps of its own still gets one seed a call, with PyTorch seeded."""
        model, steps = self.trained_model(), ("preprocess", "train", "fit")
        is_plain = all(getattr(type(self), step) is getattr(NetworkDefense, step) for step in steps)
        if not (model.side_by_side and is_plain):
            return 1
        width = max(getattr(model, "hidden", 16), labels.num_classes)
        return min(MOST_SEEDS_AT_ONCE, max(1, MOST_HIDDEN_ENTRIES // (graph.num_nodes * width)))

    def fit_together(self, graph: Graph, labels: Labels, seeds: Sequence[int]) -> Fits:
        for place, trained in self.train_seeds(graph, labels, seeds):
            yield seeds[place], self._fit_of(trained, graph)


class Architecture(Model, NetworkDefense):
    """A defense that is a network of its own, trained in the usual way."""

    training: Training = Training()

    def trained_model(self) -> Model:
        return self

    def train_seeds(self, graph: Graph, labels: Labels, seeds: Seeds) -> Finished:
        return train_models(self, self.training, graph, labels, seeds)

    @property
    def differentiable(self) -> bool:
        return self.has_predictor and super().differentiable
