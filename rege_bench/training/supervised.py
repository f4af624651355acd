"""Fitting a classifier on one graph, or on a curriculum of views of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rege_bench.compute import progress, shared, tensor
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.network import Model, Network
from rege_bench.models.predictor import NetworkPredictor, Predictor
from rege_bench.training.loop import Training
from rege_bench.training.selection import Curves, Selection


@dataclass(frozen=True, kw_only=True)
class History:
    """What a method may report about its training.

    `details` are JSON values for the record. `stage_predictions` are the classes predicted after
    each stage of a curriculum.
    """

    curves: Curves = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    radii: np.ndarray | None = None
    stage_predictions: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True)
class Trained(History):
    predictor: Predictor


def label_loss(
    network: Network, inputs: Any, answers: np.ndarray, noise: Tensor | None = None
) -> Callable[[], Tensor]:
    targets = tensor(answers)
    return lambda: network.loss(inputs, targets, noise)


@shared
def labelled_inputs(model: Model, graph: Graph, labels: Labels) -> tuple[Any, Any]:
    """What a network needs for the training nodes, and for the validation nodes."""
    return model.inputs(graph, labels.train), model.inputs(graph, labels.validation)


def train_model(model: Model, training: Training, graph: Graph, labels: Labels) -> Trained:
    """Train a new network, and keep the epoch that validation prefers."""
    network = model.build(graph.x.shape[1], labels.num_classes)
    train, validation = labelled_inputs(model, graph, labels)
    selection = Selection(network, labels, training.select)
    loss = label_loss(network, train, labels.train_labels)
    losses = training.run(
        network,
        loss,
        after_epoch=lambda: selection.consider(validation),
        until=lambda: selection.offers_since_best == training.patience,
    )
    selection.restore()
    return Trained(
        NetworkPredictor.of(model, network, graph, labels.num_classes),
        curves={"loss": losses, **selection.curves},
        details={"epoch": selection.kept},
    )


def train_without_validation(
    model: Model, training: Training, graph: Graph, labels: TrainingLabels
) -> NetworkPredictor:
    """Train a new network to its last epoch, as an attacker without validation labels must."""
    network = model.build(graph.x.shape[1], labels.num_classes)
    inputs = model.inputs(graph, labels.train)
    training.run(network, label_loss(network, inputs, labels.train_labels))
    return NetworkPredictor.of(model, network, graph, labels.num_classes)


def guess_labels(logits: Tensor, labels: TrainingLabels) -> Tensor:
    """ŷ: the true label on the training nodes, and the prediction elsewhere."""
    guesses = logits.argmax(1)
    guesses[tensor(labels.train)] = tensor(labels.train_labels)
    return guesses


def train_on_views(
    model: Model,
    training: Training,
    graph: Graph,
    labels: Labels,
    views: Iterable[Any],
    *,
    patience: int,
    noise: Tensor | None = None,
    after_view: Callable[[Network], object] = lambda _: None,
) -> Trained:
    """Algorithm 2 of REGE: train on each view in turn, restarting Adam and keeping the weights.

    A view is the model's inputs for the training nodes. Validation is on the graph itself. The
    training stops after `patience` views with no new best, and the best view's weights are kept.
    """
    network = model.build(graph.x.shape[1], labels.num_classes)
    validation = labelled_inputs(model, graph, labels)[1]
    selection = Selection(network, labels, training.select)
    losses = []
    for view in progress(views, "views"):
        loss = label_loss(network, view, labels.train_labels, noise)
        losses.append(training.run(network, loss)[-1])
        selection.consider(validation)
        with torch.no_grad():
            after_view(network)
        if selection.offers_since_best >= patience:
            break
    selection.restore()
    return Trained(
        NetworkPredictor.of(model, network, graph, labels.num_classes),
        curves={"loss": losses, **selection.curves},
        details={"views": selection.offers, "view": selection.kept},
    )
