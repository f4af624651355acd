"""What a defense is, and what a fit returns."""

import copy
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
from rege_bench.training.supervised import History, Trained, train_model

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
        trained = self.train(self.preprocess(graph), labels, seed)
        predictor = trained.predictor
        if type(self).preprocess is not Defense.preprocess:
            predictor = Preprocessed(self, predictor)
        return Fit(predictor(graph), predictor=predictor, **history_of(trained))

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
        self.check(graph)
        require_memory(
            BYTES_A_LOGIT * graph.num_nodes * labels.num_classes,
            f"Training on {graph.num_nodes:,} nodes with {labels.num_classes:,} classes",
            "Merge the rarest classes.",
        )
        with seeded(seed):
            fit = self.fit(graph, labels, seed)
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


class Architecture(Model, Defense):
    """A defense that is a network of its own, trained in the usual way."""

    training: Training = Training()

    def train(self, graph: Graph, labels: Labels, seed: int) -> Trained:
        return train_model(self, self.training, graph, labels)

    @property
    def differentiable(self) -> bool:
        return self.has_predictor and super().differentiable
