"""Anomaly detection (Huang et al., section 5.3), beside a score that needs no training."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from rege_bench.compute import array
from rege_bench.data.anomalies import inject, reduced
from rege_bench.errors import require
from rege_bench.fingerprints import digest
from rege_bench.graph import Graph
from rege_bench.models.anomaly import AnomalyNetwork
from rege_bench.models.autoencoder import GAE
from rege_bench.models.edges import TrainingGraph
from rege_bench.settings import Seed
from rege_bench.tasks.autoencoding import AutoencoderTask
from rege_bench.tasks.base import Conditions, Outcome, Trial


def untrained_scores(graph: Graph) -> np.ndarray:
    """The z-scores of the degree and the feature norm, into which injected anomalies leak."""
    norms = graph.x.astype(float).power(2).sum(axis=1) ** 0.5
    return np.asarray(scale(graph.degree.astype(float)) + scale(norms))


class AnomalyDetection(AutoencoderTask):
    """One injection serves all seeds. With `cliques=None`, about 5 % of the nodes join a clique."""

    model: GAE
    normalize_features: bool = False
    components: PositiveInt | None = 100
    clique_size: Annotated[int, Field(ge=2)] = 25
    cliques: PositiveInt | None = None
    candidates: PositiveInt = 50
    injection_seed: Seed = 0

    def build(self, graph: TrainingGraph) -> AnomalyNetwork:
        return AnomalyNetwork(self.model, graph)

    def prepare(self, conditions: Conditions) -> Trial:
        data = self.load(conditions, split=False)
        require(
            data.graph.features is not None,
            "Anomaly detection reconstructs node features, and this graph has none.",
        )
        graph, anomalous = self.prepared(data.graph, conditions), data.anomalies
        if self.components:
            graph = reduced(graph, self.components)
        if anomalous is None:
            cliques = self.cliques or max(1, round(0.05 * graph.num_nodes / self.clique_size))
            graph, anomalous = inject(
                graph, cliques, self.clique_size, self.candidates, self.injection_seed
            )
            conditions.notes.append(f"Injected {anomalous.sum():,} anomalous nodes.")
        conditions.fingerprints["anomalies"] = digest(anomalous)
        untrained = float(roc_auc_score(anomalous, untrained_scores(graph)))

        def trial(seed: int) -> Outcome:
            fit = self.encode(graph, seed)
            assert isinstance(fit.network, AnomalyNetwork)
            auc = float(roc_auc_score(anomalous, array(fit.network.anomaly_scores(fit.z, graph))))
            return Outcome({"auc": auc, "untrained_auc": untrained}, curves=fit.curves)

        return trial
