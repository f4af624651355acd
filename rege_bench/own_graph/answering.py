"""From a user's graph to all the answers. The command and the Python API both end here."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from rege_bench.compute import array, require_memory, seeded
from rege_bench.data.base import Data
from rege_bench.data.reading.options import Reading
from rege_bench.defenses.auto.embedding import Autoencoded
from rege_bench.defenses.auto.method import Auto
from rege_bench.defenses.auto.surroundings import Surroundings, reading_of
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.tuned import Tuned
from rege_bench.graph import Graph, Labels
from rege_bench.own_graph import doubts
from rege_bench.own_graph.classifying import Classified, classified, with_split_for
from rege_bench.own_graph.embedding import Embedding
from rege_bench.own_graph.fitted import Fitted, Origin
from rege_bench.own_graph.links import missing_links
from rege_bench.own_graph.scorecard import metrics_of, scorecard
from rege_bench.training.selection import Curves
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import QUICK, ModelRadii
from rege_bench.uncertainty.rewiring import rewiring_radii
from rege_bench.uncertainty.spectrum import Scale

LISTED_LINKS = 1000
MDR_UP_TO, FEATURELESS_MDR_UP_TO = 100_000, 5000
LARGEST_FEATURE = 10
BYTES_A_NODE, BYTES_AN_EDGE, BYTES_A_PROBABILITY = 5000, 300, 200
Answers = dict[str, Any]  # Some fields of an `Embedding`.


def embed_data(
    data: Data, method: Defense, seed: int, reading: Reading
) -> tuple[Embedding, Curves]:
    """`reading` holds the settings that the data was read with."""
    graph, notes, rng = data.graph, list(data.notes), np.random.default_rng(seed)
    labels = with_split_for(method, data).labels() if len(data.class_names) > 1 else None
    _require_room(graph, len(data.class_names))
    with seeded(seed):
        if labels is None:
            notes.append(
                "With fewer than two classes, the embeddings are those of GAE+, and there are no"
                " predictions or model radii."
            )
            fit, result, calibration = _unsupervised(method, graph), None, None
        else:
            method.check(graph)
            notes += method.ignored(graph)
            result = classified(method, data, seed)
            fit, calibration = result.fit, result.calibration
        if fit.predictor is None:
            answers = _of_logits_alone(method, fit, notes)
        else:
            ignores_weights = method.ignored(graph) != method.ignored(graph.unweighted())
            origin = Origin.of(data, labels, reading, labels is None or not ignores_weights)
            answers = _of_the_model(Fitted(fit.predictor, origin, calibration), data, rng)
        surroundings = Surroundings(reading_of(graph), graph)
        beliefs = None if calibration is None else calibration.probabilities(fit.logits)
        answers |= _about_the_graph(surroundings, beliefs, data.side, rng)
        if result is not None:
            answers |= _of_the_classes(method, result, data, surroundings, rng)
    answers["ddr"] = _data_radii(method, graph, notes)
    if labels is None:
        return Embedding.of(data, notes, "GAE+", **answers), fit.curves
    embedding = Embedding.of(data, notes, repr(method), **answers)
    return _with_model_radii(embedding, method, graph, labels), fit.curves


def _require_room(graph: Graph, classes: int) -> None:
    n = graph.num_nodes
    require_memory(
        (BYTES_A_NODE + BYTES_A_PROBABILITY * classes) * n + BYTES_AN_EDGE * graph.num_edges,
        f"Embedding {n:,} nodes with {graph.num_edges:,} edges and {classes:,} classes",
        "Merge the rarest classes, or take a part of the graph.",
    )


def _unsupervised(method: Defense, graph: Graph) -> Fit:
    width = (method if isinstance(method, Auto) else Auto()).width
    predictor, curves = Autoencoded.fit(graph, width)
    return Fit(predictor(graph), predictor=predictor, curves=curves)


def _of_logits_alone(method: Defense, fit: Fit, notes: list[str]) -> Answers:
    reason = (
        f"{type(method).__name__} writes its own `fit`, which gives only logits, so it cannot run"
        " on another graph. Write `preprocess` or `train` instead."
    )
    notes.append(f"There is no radius. {reason}")
    embeddings = fit.logits if fit.embeddings is None else fit.embeddings
    return {"embeddings": embeddings.copy(), "model": reason}


def _of_the_model(model: Fitted, data: Data, rng: np.random.Generator) -> Answers:
    predictor = model.predictor
    embeddings = predictor.embeddings(data.graph).copy()
    return {
        "model": model,
        "weights": {name: array(value).copy() for name, value in predictor.weights().items()},
        "embeddings": embeddings,
        "radius": rewiring_radii(predictor.embeddings, data.graph, embeddings, data.side, rng),
    }


def _of_the_classes(
    method: Defense,
    result: Classified,
    data: Data,
    surroundings: Surroundings,
    rng: np.random.Generator,
) -> Answers:
    logits, calibration = result.fit.logits, result.calibration
    kind = type(method.candidates[0][1] if isinstance(method, Tuned) else method)
    name = "auto" if kind is Auto else kind.__name__
    scores = scorecard(name, result.judged, data.classes, result.in_set, surroundings, rng)
    metrics = metrics_of(scores)
    if result.validation_accuracy is not None:
        metrics["validation_accuracy"] = result.validation_accuracy
    return {
        "logits": logits.copy(),
        "temperature": calibration.temperature,
        "in_set": calibration.sets(calibration.probabilities(logits)),
        "scores": scores,
        "metrics": metrics,
        "blend": result.fit.details["blend"] if kind is Auto else {},
    }


def _about_the_graph(
    surroundings: Surroundings,
    beliefs: np.ndarray | None,
    sides: np.ndarray | None,
    rng: np.random.Generator,
) -> Answers:
    graph, features = surroundings.graph, surroundings.features
    random = doubts.random_pairs(graph, sides, rng)
    edge_doubts = doubts.edge_doubts(graph, features.summary, beliefs, random, rng)
    links, link_scores = missing_links(graph, features.summary, sides, LISTED_LINKS, rng)
    return {
        "edge_uncertainty": edge_doubts,
        "oddness": doubts.node_oddness(graph, features, edge_doubts, random),
        "links": links,
        "link_scores": link_scores,
    }


def _data_radii(method: Defense, graph: Graph, notes: list[str]) -> np.ndarray | None:
    own, scale = getattr(method, "radii", None), getattr(method, "scale", None)
    scale = scale if isinstance(scale, Scale) else Scale()
    if scale.is_exact(graph):
        return (own if isinstance(own, DataRadii) else DataRadii()).of(graph, scale).radii.copy()
    notes.append(
        f"ddr is empty: it needs every eigenpair, and above {scale.exact_up_to:,} nodes no"
        " estimate ranks the nodes reliably. Use radius."
    )
    return None


def _within_scale(graph: Graph) -> Graph:
    """On raw amounts the teacher does not settle, so a column of large values is shrunk."""
    if graph.features is None or graph.features.nnz == 0:
        return graph
    excess = abs(graph.features).max(axis=0).toarray().ravel() / LARGEST_FEATURE
    return replace(graph, features=graph.features @ sp.diags_array(1 / excess.clip(min=1)))


def _with_model_radii(
    result: Embedding, method: Defense, graph: Graph, labels: Labels
) -> Embedding:
    own, featureless = getattr(method, "radii", None), graph.features is None
    limit = FEATURELESS_MDR_UP_TO if featureless else MDR_UP_TO
    if graph.num_nodes > limit and not isinstance(own, ModelRadii):
        reason = "without features it says little" if featureless else "it would take too long"
        note = f"mdr is empty: above {limit:,} nodes, {reason}. Use radius."
        return replace(result, notes=[*result.notes, note])
    if isinstance(own, ModelRadii):
        model = own.of(graph, labels)
    else:
        model = QUICK.of(_within_scale(graph), labels)
    notes = list(result.notes)
    if not np.isfinite(model.correction).all():
        notes.append("The graph is too small to calibrate intervals, so they are infinite.")
    if featureless:
        notes.append(
            "Without features the student cannot tell nodes apart, so the model radii say little."
        )
    return replace(
        result,
        notes=notes,
        metrics=result.metrics | ({} if model.coverage is None else {"coverage": model.coverage}),
        mdr=model.radii.copy(),
        teacher=model.targets.copy(),
        lower=model.lower,
        upper=model.upper,
    )
