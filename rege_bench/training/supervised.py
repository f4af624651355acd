"""Fitting a classifier on one graph, or on a curriculum of views of it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rege_bench.compute import tensor
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.network import Model, Network
from rege_bench.progress import progress
from rege_bench.training.loop import Curves, Selection, Training


def label_loss(
    network: nn.Module, inputs: Any, answers: np.ndarray, noise: Tensor | None = None
) -> Callable[[], Tensor]:
    targets = tensor(answers)
    return lambda: cross_entropy(network.forward(inputs, noise), targets)


def train_and_select(
    network: nn.Module,
    loss: Callable[[], Tensor],
    validation_inputs: Any,
    labels: Labels,
    training: Training,
) -> Curves:
    """Train, and leave the network at the epoch that validation prefers."""
    selection = Selection(network, labels, training.select)
    losses = training.run(network, loss, lambda: selection.consider(validation_inputs))
    selection.restore()
    return {"loss": losses, **selection.curves}


def train_blind(model: Model, training: Training, graph: Graph, labels: TrainingLabels) -> Network:
    """A network trained to its last epoch on the training labels alone."""
    network = model.build(graph.x.shape[1], labels.num_classes)
    inputs = model.inputs(graph.adjacency, graph.x, labels.train)
    training.run(network, label_loss(network, inputs, labels.train_labels))
    return network


def guess_labels(logits: Tensor, labels: TrainingLabels) -> Tensor:
    """ŷ: the true label on the training nodes, and the prediction elsewhere."""
    guesses = logits.argmax(1)
    guesses[tensor(labels.train)] = tensor(labels.train_labels)
    return guesses


def train_on_views(
    network: Network,
    views: Iterable[Any],
    validation_inputs: Any,
    labels: Labels,
    training: Training,
    *,
    patience: int,
    noise: Tensor | None = None,
    after_view: Callable[[], object] = lambda: None,
) -> Curves:
    """Algorithm 2 of REGE: train on each view in turn, restarting Adam and keeping the weights.

    Stops after `patience` views with no new best on validation, and restores the best view.
    """
    selection = Selection(network, labels, training.select)
    losses = []
    for view in progress(views, "views"):
        losses.append(
            training.run(network, label_loss(network, view, labels.train_labels, noise))[-1]
        )
        selection.consider(validation_inputs)
        with torch.no_grad():
            after_view()
        if selection.since_best >= patience:
            break
    selection.restore()
    return {"loss": losses, **selection.curves}
