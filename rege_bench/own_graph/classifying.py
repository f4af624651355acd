"""Training a method on a user's labels so that some of them can still judge it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from rege_bench.data.base import DEFAULT_SPLIT_SEED, Data, stratified_split
from rege_bench.defenses.auto.method import Auto, HeldOut
from rege_bench.defenses.base import Defense, Fit
from rege_bench.graph import Graph, Split
from rege_bench.own_graph.fitted import Calibration
from rege_bench.uncertainty.prediction_sets import PredictionSets, temperature_of


def cross_validates(method: Defense) -> bool:
    """A subclass of `Auto` may train in its own way, and is then treated like any defense."""
    return type(method) is Auto


def with_split_for(method: Defense, data: Data) -> Data:
    """The user's split or, without one, a split that suits the method.

    `auto` holds labels out by itself. Any other method needs test nodes to be judged on.
    """
    labelled, split = np.flatnonzero(data.classes >= 0), data.split
    if cross_validates(method):
        return replace(data, split=split or Split(labelled, labelled[:0], labelled[:0]))
    if split is None:
        split = stratified_split(data.classes, DEFAULT_SPLIT_SEED, train=0.7, validation=0.1)
    elif len(split.test) == 0:
        by_class = split.validation[np.argsort(data.classes[split.validation], kind="stable")]
        split = Split(split.train, np.sort(by_class[::2]), np.sort(by_class[1::2]))
    return replace(data, split=split)


@dataclass(frozen=True)
class Classified:
    """A fit, and the unseen labels that it is `judged` on, with their sets in `in_set`."""

    fit: Fit
    calibration: Calibration
    judged: list[HeldOut]
    in_set: np.ndarray
    validation_accuracy: float | None


def classified(method: Defense, given: Data, seed: int) -> Classified:
    """A test split of the user's is only scored. Other unseen labels also calibrate the sets."""
    data = with_split_for(method, given)
    assert data.split is not None
    graph, labels, classes, temperature = data.graph, data.labels(), data.classes, 1.0

    def held_out(nodes: np.ndarray) -> list[HeldOut]:
        def rerun(other: Graph) -> np.ndarray:
            assert fit.predictor is not None
            return fit.predictor(other)[nodes]

        logits = fit.logits[nodes] / np.float32(temperature)
        return [HeldOut(labels, nodes, logits, fit.predictor and rerun)] if len(nodes) else []

    if isinstance(method, Auto) and cross_validates(method):
        stacking = method.stack(graph, labels, seed)
        trained, validation = stacking.trained(), stacking.held_out()
        fit = Fit(trained.predictor(graph), predictor=trained.predictor, details=trained.details)
    else:
        fit = method(graph, labels, seed)
        temperature = temperature_of(fit.logits[labels.validation], labels.validation_labels)
        validation = held_out(labels.validation)
    test = held_out(data.split.test)
    has_own_test = given.split is not None and len(given.split.test) > 0
    calibrating = validation if has_own_test else test or validation

    everyone = softmax(fit.logits / np.float32(temperature), axis=1)
    probabilities, answers = _joined(calibrating, classes, labels.num_classes)
    sets, stranger_sets = PredictionSets.of(probabilities, answers, everyone), None
    if portable := [
        part.portable_logits for part in calibrating if part.portable_logits is not None
    ]:
        as_strangers = softmax(np.concatenate(portable), axis=1)
        stranger_sets = PredictionSets.of(as_strangers, answers, as_strangers)
    if has_own_test:
        in_set = sets(everyone[data.split.test])
    else:
        in_set = _cross_validated_sets(probabilities, answers, everyone)
    probabilities, answers = _joined(validation, classes, labels.num_classes)
    return Classified(
        fit,
        Calibration(temperature, sets, stranger_sets),
        test if test or not cross_validates(method) else validation,
        in_set,
        float((probabilities.argmax(axis=1) == answers).mean()) if validation else None,
    )


def _joined(parts: list[HeldOut], classes: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and the true classes of all the parts' nodes."""
    logits = np.concatenate([np.zeros((0, width), np.float32), *(part.logits for part in parts)])
    answers = np.concatenate([classes[:0], *(classes[part.nodes] for part in parts)])
    return softmax(logits, axis=1), answers


def _cross_validated_sets(
    probabilities: np.ndarray, answers: np.ndarray, everyone: np.ndarray
) -> np.ndarray:
    """Each tenth of the nodes gets its sets from the others, so that their coverage is honest."""
    in_set, tenth = np.zeros(probabilities.shape, dtype=bool), np.arange(len(answers)) % 10
    for k in np.unique(tenth):
        sets = PredictionSets.of(probabilities[tenth != k], answers[tenth != k], everyone)
        in_set[tenth == k] = sets(probabilities[tenth == k])
    return in_set
