"""The answers for one graph, as the command and the Python API return them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from rege_bench.compute import on_device
from rege_bench.data.base import Data
from rege_bench.data.convert import as_data, node_keys
from rege_bench.errors import RegeError
from rege_bench.own_graph import model_file
from rege_bench.own_graph.fitted import Fitted
from rege_bench.own_graph.folder import MODEL_FILE, recover, replacing
from rege_bench.own_graph.scorecard import Row, table_of
from rege_bench.own_graph.tables import write_table
from rege_bench.own_graph.verdict import verdict


@dataclass(frozen=True, eq=False)
class Embedding:
    """Arrays have one row for each of `nodes`. What could not be computed is None.

    embeddings        n × d
    radius            how far an embedding moves, nine times in ten, if 5 % of the edges do
    ddr, mdr          REGE's data-dependent and model-dependent radii, from 0 to 1
    logits            n × classes, in the order of `classes`; `temperature` calibrates them
    in_set            n × classes: whether the class is in the node's 90 % set
    labels            each node's class as it was given, or None
    teacher           the teacher's log-probabilities, and `lower` and `upper` their intervals
    edges             m × 2 positions, with a score for each in `edge_uncertainty`
    links             pairs of positions that may be missing edges, with their `link_scores`
    blend             the weight of each of `auto`'s experts
    weights           the trained network's state dict
    model             what `predict` runs, or the reason why it cannot
    """

    nodes: list[Any]
    classes: list[Any]
    notes: list[str]
    metrics: dict[str, float]
    method: str
    degree: np.ndarray
    embeddings: np.ndarray
    ddr: np.ndarray | None = None
    edges: np.ndarray | None = None
    edge_uncertainty: np.ndarray | None = None
    mdr: np.ndarray | None = None
    logits: np.ndarray | None = None
    teacher: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    radius: np.ndarray | None = None
    temperature: float = 1.0
    in_set: np.ndarray | None = None
    labels: list[Any] | None = None
    oddness: np.ndarray | None = None
    links: np.ndarray | None = None
    link_scores: np.ndarray | None = None
    scores: list[Row] = field(default_factory=list)
    blend: dict[str, float] = field(default_factory=dict)
    model: Fitted | model_file.Stored | str = (
        "This model was saved by release 0.1.0, which kept its answers and not how to compute them."
        " Fit it again with task=embed."
    )

    @staticmethod
    def of(data: Data, notes: list[str], method: str, **answers: Any) -> "Embedding":
        names = [*data.class_names, None]
        given: dict[str, Any] = {
            "nodes": node_keys(data),
            "classes": list(data.class_names),
            "labels": [names[k] for k in data.classes.tolist()],
            "degree": data.graph.degree,
            "edges": data.graph.edges.copy(),
            "metrics": {},
        }
        return Embedding(notes=notes, method=method, **(given | answers))

    def __repr__(self) -> str:
        shape = f"Embedding({len(self.nodes):,} nodes, {self.embeddings.shape[1]} dimensions)"
        return "\n  ".join([shape, *self.verdict])

    @property
    def predictions(self) -> list[Any] | None:
        """The predicted class of each node."""
        if self.logits is None:
            return None
        return [self.classes[k] for k in self.logits.argmax(axis=1).tolist()]

    @property
    def probabilities(self) -> np.ndarray | None:
        """n × classes, calibrated on held-out labels."""
        if self.logits is None:
            return None
        return np.asarray(softmax(self.logits / np.float32(self.temperature), axis=1))

    @property
    def sets(self) -> list[list[Any]] | None:
        """For each node the classes that hold the true one nine times in ten, likeliest first."""
        if self.logits is None or self.in_set is None:
            return None
        order = np.argsort(np.where(self.in_set, -self.logits, np.inf), axis=1, kind="stable")
        sizes = self.in_set.sum(axis=1)
        rows = zip(order[:, : sizes.max()].tolist(), sizes.tolist(), strict=True)
        return [[self.classes[k] for k in row[:size]] for row, size in rows]

    @property
    def scorecard(self) -> pd.DataFrame | None:
        """The scores on labels that the model had not seen, beside the simple baselines'."""
        return table_of(self.scores, self.classes) if self.scores else None

    @property
    def verdict(self) -> list[str]:
        """The scorecard in words."""
        return [] if self.in_set is None else verdict(self.scores, self.classes)

    @property
    def radii(self) -> pd.DataFrame:
        radii = {"ddr": self.ddr, "mdr": self.mdr, "radius": self.radius}
        columns = {name: np.nan if values is None else values for name, values in radii.items()}
        return pd.DataFrame({"node": self.nodes, "degree": self.degree, **columns})

    def uncertain_edges(self, count: int | None = None) -> pd.DataFrame:
        """The edges, the most doubtful first."""
        return self._pairs(self.edges, self.edge_uncertainty, "uncertainty", count)

    def missing_links(self, count: int | None = None) -> pd.DataFrame:
        """Pairs that are no edges, the likeliest first."""
        return self._pairs(self.links, self.link_scores, "score", count)

    def anomalies(self, count: int | None = None) -> pd.DataFrame:
        """The nodes, the oddest first."""
        top, scores = highest(self.oddness, count)
        return pd.DataFrame({"node": self._ids(top), "score": scores})

    def _pairs(
        self, pairs: np.ndarray | None, scores: np.ndarray | None, name: str, count: int | None
    ) -> pd.DataFrame:
        top, scores = highest(scores, count)
        assert pairs is not None
        source, target = (self._ids(end) for end in pairs[top].T)
        return pd.DataFrame({"source": source, "target": target, name: scores})

    def _ids(self, positions: np.ndarray | slice = slice(None)) -> pd.Series:
        return pd.Series(self.nodes).iloc[positions].reset_index(drop=True)

    def of_nodes(self, positions: np.ndarray) -> "Embedding":
        """The embeddings, radius and predictions of some nodes alone."""
        arrays = {name: getattr(self, name) for name in ("radius", "logits", "in_set")}
        return Embedding(
            [self.nodes[k] for k in positions],
            *(self.classes, self.notes, self.metrics, self.method),
            *(self.degree[positions], self.embeddings[positions]),
            temperature=self.temperature,
            labels=self.labels and [self.labels[k] for k in positions],
            **{name: values[positions] for name, values in arrays.items() if values is not None},
        )

    def prediction_table(self) -> pd.DataFrame:
        """The contents of predictions.csv, with each `set` as a list."""
        if (probabilities := self.probabilities) is None:
            raise RegeError("There are no predictions, since the graph had fewer than two classes.")
        columns = {
            "node": self.nodes,
            "prediction": self.predictions,
            "confidence": probabilities.max(axis=1),
            "set": self.sets,
            "label": pd.Series(self.labels or [None] * len(self.nodes), dtype=object),
        }
        by_class = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in self.classes])
        return pd.concat([pd.DataFrame(columns), by_class], axis=1)

    def _tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        """Each table that there is, to be built when it is written, since they can be large."""

        def embeddings() -> pd.DataFrame:
            columns = pd.DataFrame(self.embeddings).add_prefix("z")
            return pd.concat([self._ids().rename("node"), columns], axis=1)

        def predictions() -> pd.DataFrame:
            table = self.prediction_table()
            as_json = cache(lambda names: json.dumps(names, ensure_ascii=False, default=str))
            return table.assign(set=[names and as_json(tuple(names)) for names in table["set"]])

        def intervals() -> pd.DataFrame:
            node, label = np.divmod(
                np.arange(len(self.nodes) * len(self.classes)), len(self.classes)
            )
            bounds = {name: getattr(self, name).ravel() for name in ("teacher", "lower", "upper")}
            names = pd.Series(self.classes).iloc[label].reset_index(drop=True)
            return pd.DataFrame({"node": self._ids(node), "class": names, **bounds})

        tables = {
            "embeddings.csv": (self.embeddings, embeddings),
            "radii.csv": (self.degree, lambda: self.radii),
            "predictions.csv": (self.logits, predictions),
            "intervals.csv": (self.teacher, intervals),
            "uncertain_edges.csv": (self.edge_uncertainty, self.uncertain_edges),
            "anomalies.csv": (self.oddness, self.anomalies),
            "missing_links.csv": (self.link_scores, self.missing_links),
            "scorecard.csv": (self.scores or None, lambda: table_of(self.scores, self.classes)),
        }
        return {name: table for name, (source, table) in tables.items() if source is not None}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files that `save` writes, by name."""
        return {name: table() for name, table in self._tables().items()}

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables, the report and the model file, from which `load` restores it all."""
        from rege_bench.own_graph.pictures import embedding_picture, png
        from rege_bench.own_graph.report import report_page

        with replacing(Path(folder).expanduser(), overwrite) as staging:
            for name, table in self._tables().items():
                write_table(table(), staging / name)
            picture = embedding_picture(self.embeddings, self.ddr, self.mdr, self.predictions)
            (staging / "embedding.png").write_bytes(png(picture))
            (staging / "report.html").write_text(report_page(self), encoding="utf-8")
            model_file.write(vars(self), staging / MODEL_FILE)

    def fitted(self) -> Fitted:
        """The trained model, or an error that says why there is none."""
        if isinstance(self.model, str):
            raise RegeError(f"This model cannot predict. {self.model}")
        return self.model if isinstance(self.model, Fitted) else self.model.restored

    def predict(
        self,
        graph: Any,
        features: Any = None,
        labels: Any = None,
        *,
        same_nodes: bool | None = None,
        seed: int = 0,
        device: str = "auto",
        **settings: Any,
    ) -> "Embedding":
        """Predictions, embeddings and radii for another graph, with no training.

        The arguments are those of `rege_bench.embed`. Nodes are matched by id, in any order, and
        `labels` are only scored. `same_nodes` says whether equal ids are the same nodes; left out,
        they are, unless they are mere numbers and the edges differ.
        """
        from rege_bench.own_graph.predicting import predict_data

        with on_device(device):
            origin = self.fitted().origin
            settings = origin.settings | settings
            data = as_data(graph, features, labels, encoding=origin.encoding, **settings)
            return predict_data(self, data, same_nodes, seed)


def highest(scores: np.ndarray | None, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the highest scores, in order, and those scores."""
    if scores is None:
        raise RegeError(
            "Only a fit of this release ranks edges, nodes and links. Run task=embed or"
            " rege_bench.embed on this graph."
        )
    among = np.arange(len(scores))
    if count is not None and 0 < count < len(scores):
        among = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    top = among[np.argsort(-scores[among], kind="stable")[:count]]
    return top, scores[top]


def load(folder: str | Path) -> Embedding:
    """Read what `Embedding.save` or `task=embed` wrote, from its folder or its model file."""
    path = Path(folder).expanduser()
    if path.is_dir():
        recover(path)
        path /= MODEL_FILE
    return Embedding(**model_file.read(path))
