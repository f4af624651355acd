"""Embeddings and radii for a practitioner's graph. The command and the API both end here."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from rege_bench.compute import array, seeded
from rege_bench.data.base import DEFAULT_SPLIT_SEED, Data, stratified_split
from rege_bench.data.convert import node_keys
from rege_bench.defenses.base import Defense, Fit
from rege_bench.graph import Graph, Split, unit_rows
from rege_bench.models.autoencoder import GAE
from rege_bench.models.edges import TrainingGraph
from rege_bench.own_graph.embedding import Embedding, require_free
from rege_bench.tasks.base import Conditions, Outcome, Task, Trial
from rege_bench.training.loop import Training
from rege_bench.training.selection import Curves
from rege_bench.training.unsupervised import fit_autoencoder
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii


def with_working_split(data: Data) -> Data:
    """Unless the user gave a split, four fifths of each class train and the rest validate."""
    if data.split is not None or not (data.classes >= 0).any():
        return data
    split = stratified_split(data.classes, DEFAULT_SPLIT_SEED, train=0.8, validation=0.2)
    return replace(
        data, split=Split(split.train, np.union1d(split.validation, split.test), split.test[:0])
    )


def _unsupervised(graph: Graph, seed: int) -> tuple[Fit, dict[str, Tensor]]:
    with seeded(seed):
        network = GAE().build(TrainingGraph(replace(graph, features=unit_rows(graph.x, 1))))
        z, curves = fit_autoencoder(network, Training(weight_decay=0, select="last"))
    return Fit(np.zeros((len(z), 0)), array(z), curves=curves), network.state_dict()


def _supervised(data: Data, method: Defense, seed: int) -> tuple[Fit, dict[str, Tensor]]:
    fit = method(data.graph, data.labels(), seed)
    if fit.predictor is None:
        return fit, {}
    return replace(fit, embeddings=fit.predictor.embeddings(data.graph)), fit.predictor.weights()


def embed_data(data: Data, method: Defense, seed: int) -> tuple[Embedding, Curves]:
    data, graph, own_radii = with_working_split(data), data.graph, getattr(method, "radii", None)
    supervised, notes = len(data.class_names) > 1, list(data.notes)
    method.check(graph)
    data_radii = (own_radii if isinstance(own_radii, DataRadii) else DataRadii()).of(
        graph, getattr(method, "scale", None)
    )
    fit, state = _supervised(data, method, seed) if supervised else _unsupervised(graph, seed)
    result = Embedding(
        nodes=node_keys(data),
        classes=list(data.class_names),
        notes=notes,
        metrics={},
        method=repr(method if supervised else GAE()),
        degree=graph.degree,
        embeddings=fit.logits if fit.embeddings is None else fit.embeddings,
        ddr=data_radii.radii,
        edges=graph.edges,
        edge_uncertainty=data_radii.edge_uncertainty,
        weights={name: array(value) for name, value in state.items()},
    )
    if not supervised:
        notes.append(
            "With fewer than two classes, the embeddings are a GAE's, and there are no predictions"
            " or model radii."
        )
        return result, fit.curves

    model = (own_radii if isinstance(own_radii, ModelRadii) else ModelRadii()).of(
        graph, data.labels()
    )
    if not np.isfinite(model.correction).all():
        notes.append("The graph is too small to calibrate intervals, so they are infinite.")
    if graph.features is None:
        notes.append(
            "Without features the student cannot tell nodes apart, so the model radii say little."
        )
    assert data.split is not None
    right = fit.logits.argmax(axis=1) == data.classes
    parts = {"accuracy": data.split.test, "validation_accuracy": data.split.validation}
    metrics = {name: float(right[part].mean()) for name, part in parts.items() if len(part)}
    if model.coverage is not None:
        metrics["coverage"] = model.coverage
    intervals: dict[str, Any] = {
        "teacher": model.targets,
        "lower": model.lower,
        "upper": model.upper,
    }
    return (
        replace(result, metrics=metrics, logits=fit.logits, mdr=model.radii, **intervals),
        fit.curves,
    )


class Embed(Task):
    defense: Defense
    output: Path
    overwrite: bool = False

    def prepare(self, conditions: Conditions) -> Trial:
        require_free(self.output, self.overwrite)
        data = self.load(conditions, split=self.dataset.draws_split)

        def trial(seed: int) -> Outcome:
            result, curves = embed_data(data, self.defense, seed)
            result.save(self.output, overwrite=self.overwrite)
            conditions.notes[:] = result.notes
            return Outcome(result.metrics, curves=curves, radii=result.ddr)

        return trial
