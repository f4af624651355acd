"""A trained model with all that it needs to meet another graph, whose nodes it knows by id."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from rege_bench.data.base import Data
from rege_bench.data.convert import node_keys
from rege_bench.data.reading.options import Reading
from rege_bench.defenses.auto.inputs import sample_of
from rege_bench.defenses.auto.method import Blended
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels, entries_at
from rege_bench.models.predictor import Predictor
from rege_bench.settings import Savable
from rege_bench.uncertainty.prediction_sets import PredictionSets

# These say what the columns mean, so a later graph is read with them unless it has its own.
KEPT_SETTINGS = (
    *("source_column", "target_column", "weight_column", "id_column"),
    *("directed", "bipartite", "raw_features"),
)
REMEMBERED_EDGES, FEWEST_TO_JUDGE = 5000, 20


@dataclass(frozen=True, eq=False)
class Calibration(Savable):
    """From logits to probabilities and sets. `auto` has other sets for strangers to its graph."""

    temperature: float
    sets: PredictionSets
    stranger_sets: PredictionSets | None = None

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(logits / np.float32(self.temperature), axis=1))


@dataclass(frozen=True, eq=False)
class Origin(Savable):
    """What is remembered of the fitted graph. `taught` are the nodes whose labels the fit saw."""

    ids: list[str]
    taught: np.ndarray
    some_edges: np.ndarray
    num_features: int
    weighted: bool
    encoding: Savable | None
    settings: dict[str, Any]

    @staticmethod
    def of(data: Data, labels: Labels | None, reading: Reading, uses_weights: bool) -> "Origin":
        graph = data.graph
        settings = {name: getattr(reading, name) for name in KEPT_SETTINGS}
        if graph.directed is not None:
            settings["directed"] = True
        if graph.features is not None and data.encoding is None:
            settings["raw_features"] = True  # A later table must not be rescaled either.
        return Origin(
            [str(node) for node in node_keys(data)],
            np.zeros(0, int) if labels is None else np.r_[labels.train, labels.validation],
            graph.edges[sample_of(graph.num_edges, REMEMBERED_EDGES)],
            0 if graph.features is None else graph.features.shape[1],
            uses_weights and graph.unweighted() is not graph,
            data.encoding,
            {name: value for name, value in settings.items() if value is not None},
        )

    def positions(self, data: Data, same_nodes: bool | None) -> tuple[np.ndarray, list[str]]:
        """Where the model expects each node: a fitted one in its old place, and new ones after.

        Mere numbers name the nodes of any graph, so they count only if the edges agree.
        """
        ids, fitted = [str(node) for node in node_keys(data)], len(self.ids)
        place = {node: k for k, node in enumerate(self.ids)}
        positions, notes = np.array([place.get(node, -1) for node in ids]), []
        if same_nodes is None and self._are_other_nodes(data.graph, positions):
            same_nodes = False
            notes.append(
                "The ids are mere numbers and the edges are not the fitted ones, so this counts as"
                " another graph. If they are the same nodes, set same_nodes=true."
            )
        new = (positions < 0) | (same_nodes is False)
        positions[new] = fitted + np.arange(new.sum())
        known = len(ids) - new.sum()
        counts = f"{known:,} nodes are known to the model and {new.sum():,} are new"
        return positions, [*notes, f"{counts}; {fitted - known:,} of its nodes are absent."]

    def _are_other_nodes(self, graph: Graph, positions: np.ndarray) -> bool:
        if not all(node.isdecimal() for node in self.ids):
            return False
        now = np.full(len(self.ids), -1)
        now[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
        pairs = now[self.some_edges]
        pairs = pairs[(pairs >= 0).all(axis=1)]
        density = graph.adjacency.nnz / graph.num_nodes**2
        kept = (entries_at(graph.adjacency, pairs) != 0).sum()
        return bool(kept < min(0.25 + density, 0.75) * len(pairs))

    def arranged(self, graph: Graph, positions: np.ndarray) -> Graph:
        """The graph in the model's order. An absent node has no edges, and zeros for features."""
        adjacency, directed = self.edges_of(graph, positions)
        features = self._move(positions) @ graph.features if self.num_features else None
        return Graph(adjacency, features, directed)

    def edges_of(self, graph: Graph, positions: np.ndarray) -> tuple[Any, Any]:
        graph, move = graph if self.weighted else graph.unweighted(), self._move(positions)
        directed = None if graph.directed is None else move @ graph.directed @ move.T
        return move @ graph.adjacency @ move.T, directed

    def _move(self, positions: np.ndarray) -> sp.csr_array:
        n, count = len(positions), max(len(self.ids), positions.max() + 1)
        return sp.csr_array((np.ones(n, np.float32), (positions, np.arange(n))), shape=(count, n))

    def check(self, graph: Graph) -> list[str]:
        """Refuse a graph that lacks what the model reads, and note what it has to spare."""
        width = 0 if graph.features is None else graph.features.shape[1]
        weighted = graph.unweighted() is not graph
        require(
            self.num_features in (0, width),
            f"The model was trained on {self.num_features:,} features, and this graph has"
            f" {width:,}.",
        )
        require(
            weighted or not self.weighted or graph.num_edges < FEWEST_TO_JUDGE,
            "The model was trained on edge weights, and this graph has none. Give them, or fit it"
            " again with weight_column=none.",
        )
        spare = {"features": width and not self.num_features, "weights": weighted > self.weighted}
        return [f"The model does not read this graph's {what}." for what, so in spare.items() if so]


@dataclass(frozen=True, eq=False)
class Fitted(Savable):
    """Without labels there is no `calibration`, and the predictor only embeds."""

    predictor: Predictor
    origin: Origin
    calibration: Calibration | None

    def sets(self, graph: Graph, probabilities: np.ndarray) -> np.ndarray:
        assert self.calibration is not None
        in_set, for_strangers = self.calibration.sets(probabilities), self.calibration.stranger_sets
        if isinstance(self.predictor, Blended) and for_strangers is not None:
            strangers = self.predictor.strangers(graph)
            in_set[strangers] = for_strangers(probabilities[strangers])
        return in_set
