"""The answers for another graph, from a fitted model and with no training."""

from typing import Any

import numpy as np

from rege_bench.compute import require_memory
from rege_bench.data.base import Data
from rege_bench.defenses.auto.method import Blended
from rege_bench.errors import require
from rege_bench.graph import Graph
from rege_bench.own_graph.answering import BYTES_A_NODE, BYTES_A_PROBABILITY
from rege_bench.own_graph.baselines import MAJORITY
from rege_bench.own_graph.embedding import Embedding
from rege_bench.own_graph.scorecard import Row, metrics_of, row_of
from rege_bench.uncertainty.rewiring import rewiring_radii


def predict_data(source: Embedding, data: Data, same_nodes: bool | None, seed: int) -> Embedding:
    """`data` was read with the model's encoding. Its labels are only scored."""
    fitted = source.fitted()
    origin, predictor, classes = fitted.origin, fitted.predictor, source.classes
    notes = [*data.notes, *origin.check(data.graph)]
    positions, about_nodes = origin.positions(data, same_nodes)
    require(
        origin.num_features or isinstance(predictor, Blended) or positions.min() < len(origin.ids),
        "Without features this model knows nodes only by their ids, and this graph has none of"
        " them. Fit it again with task=embed or, if they are the same nodes, set same_nodes=true.",
    )
    count = max(len(origin.ids), positions.max() + 1)
    require_memory(
        (BYTES_A_NODE + BYTES_A_PROBABILITY * len(classes)) * count,
        f"Predicting {len(classes):,} classes for {count:,} nodes",
        "Take a part of the graph.",
    )

    arranged = origin.arranged(data.graph, positions)

    def embed(graph: Graph) -> np.ndarray:
        edges = origin.edges_of(graph, positions)
        return predictor.embeddings(arranged.with_adjacency(*edges))[positions]

    answers: dict[str, Any] = {
        "model": fitted,
        "classes": list(classes),
        "blend": dict(source.blend),
    }
    if fitted.calibration is not None:
        logits = predictor(arranged)
        probabilities = fitted.calibration.probabilities(logits)
        in_set = fitted.sets(arranged, probabilities)[positions]
        unseen = ~np.isin(positions, origin.taught)
        truth = _in_the_models_classes(data, classes, notes)
        scores = _scores(truth, unseen, probabilities[positions], in_set)
        answers |= {"logits": logits[positions], "temperature": fitted.calibration.temperature}
        answers |= {"in_set": in_set, "scores": scores, "metrics": metrics_of(scores)}
    if isinstance(predictor, Blended) and (far := predictor.strangers(arranged).sum()):
        about_nodes.append(
            f"{far:,} nodes are more than two hops from any known one, so only their features and"
            " surroundings speak for them."
        )
    embeddings = embed(data.graph)
    radius = rewiring_radii(embed, data.graph, embeddings, data.side, np.random.default_rng(seed))
    return Embedding.of(
        data, [*notes, *about_nodes], source.method, embeddings=embeddings, radius=radius, **answers
    )


def _in_the_models_classes(data: Data, classes: list[Any], notes: list[str]) -> np.ndarray:
    number = {str(name): k for k, name in enumerate(classes)}
    renumbered = np.array([*(number.get(str(name), -1) for name in data.class_names), -1])
    if unknown := [name for name in data.class_names if str(name) not in number]:
        notes.append(
            f"The model has no class {unknown[0]!r}. Nodes of {len(unknown):,} such classes are"
            " left out of the scores."
        )
    return np.asarray(renumbered[data.classes])


def _scores(
    truth: np.ndarray,
    unseen: np.ndarray,
    probabilities: np.ndarray,
    in_set: np.ndarray,
) -> list[Row]:
    """On the labelled nodes whose labels the fit did not have."""
    nodes = np.flatnonzero(unseen & (truth >= 0))
    if len(nodes) == 0:
        return []
    shares = np.bincount(truth[nodes], minlength=probabilities.shape[1]) / len(nodes)
    return [
        row_of("saved model", probabilities[nodes], truth[nodes], in_set[nodes]),
        row_of(MAJORITY, np.tile(shares, (len(nodes), 1)), truth[nodes]),
    ]
