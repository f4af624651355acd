"""Fitting a classifier on one graph, or on a curriculum of views of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rege_bench.compute import array, progress, shared, tensor
from rege_bench.graph import Graph, Labels, TrainingLabels
from rege_bench.models.network import Model, Network
from rege_bench.models.predictor import NetworkPredictor, Predictor, whole_graph_inputs
from rege_bench.training.loop import Training
from rege_bench.training.selection import Curves
from rege_bench.training.side_by_side import Group, Learner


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


Seeds = Sequence[int] | None
Finished = Iterator[tuple[int, Trained]]  # Each seed's place among the seeds, and its result.


def _learners(
    model: Model, training: Training, graph: Graph, labels: Labels, seeds: Seeds
) -> list[Learner]:
    each: Sequence[int | None] = [None] if seeds is None else seeds
    return [Learner.of(model, training, graph, labels, seed) for seed in each]


def _trained(
    learner: Learner, model: Model, graph: Graph, labels: Labels, **details: int
) -> Trained:
    for weight in learner.network.parameters():
        weight.data = weight.data.clone(memory_format=torch.contiguous_format)
    learner.selection.restore()
    return Trained(
        NetworkPredictor.of(model, learner.network, graph, labels.num_classes),
        curves={"loss": learner.losses, **learner.selection.curves},
        details=details,
    )


def train_models(
    model: Model, training: Training, graph: Graph, labels: Labels, seeds: Seeds
) -> Finished:
    """Train a new network for each seed, and keep the epoch that validation prefers.

    Without seeds there is one network, which draws from PyTorch's own random stream.
    """
    train, validation = labelled_inputs(model, graph, labels)
    group = Group(_learners(model, training, graph, labels, seeds), labels)

    def stopped(learner: Learner) -> bool:
        return learner.selection.offers_since_best == training.patience

    losses = group.train(
        training,
        train,
        after_epoch=lambda: group.validate(validation, stopped),
        until=lambda: all(map(stopped, group.learners)),
    )
    for place, learner in enumerate(group.learners):
        learner.losses = losses[place][: learner.selection.offers]
        yield place, _trained(learner, model, graph, labels, epoch=learner.selection.kept)


def train_model(model: Model, training: Training, graph: Graph, labels: Labels) -> Trained:
    return next(train_models(model, training, graph, labels, None))[1]


def train_without_validation(
    model: Model, training: Training, graph: Graph, labels: TrainingLabels
) -> NetworkPredictor:
    """Train a new network to its last epoch, as an attacker without validation labels must."""
    network = model.build(graph.x.shape[1], labels.num_classes)
    inputs = model.inputs(graph, labels.train)
    training.run(network, label_loss(network, inputs, labels.train_labels))
    return NetworkPredictor.of(model, network, graph, labels.num_classes)


def guess_labels(logits: Tensor, labels: TrainingLabels) -> Tensor:
    """ŷ: the true label where it is known, and the prediction elsewhere."""
    guesses, (nodes, classes) = logits.argmax(1), labels.known()
    guesses[tensor(nodes)] = tensor(classes)
    return guesses


def train_on_views(
    model: Model,
    training: Training,
    graph: Graph,
    labels: Labels,
    seeds: Seeds,
    views: Iterable[Any],
    *,
    patience: int,
    noise: Tensor | None = None,
) -> Finished:
    """Algorithm 2 of REGE: train on each view in turn, restarting Adam and keeping the weights.

    A view is the model's inputs for the training nodes. Validation is on the graph itself. A seed
    stops after `patience` views with no new best, and keeps the weights of its best view.
    """
    learners = dict(enumerate(_learners(model, training, graph, labels, seeds)))
    validation = labelled_inputs(model, graph, labels)[1]
    whole = whole_graph_inputs(model, graph)
    predictions: dict[int, list[np.ndarray]] = defaultdict(list)

    def finish(place: int) -> tuple[int, Trained]:
        learner = learners.pop(place)
        counts = {"views": learner.selection.offers, "view": learner.selection.kept}
        trained = _trained(learner, model, graph, labels, **counts)
        return place, replace(trained, stage_predictions=predictions.pop(place, []))

    for view in progress(views, "views"):
        group = Group(list(learners.values()), labels)
        losses = group.train(training, view, noise)
        group.validate(validation)
        with torch.no_grad():
            classes = array(group.network(whole).argmax(-1).reshape(graph.num_nodes, -1))
        for column, (place, learner) in enumerate(list(learners.items())):
            learner.losses.append(losses[column][-1])
            predictions[place].append(classes[:, column].astype(np.int16))
            if learner.selection.offers_since_best >= patience:
                yield finish(place)
        if not learners:
            return
    yield from map(finish, list(learners))
