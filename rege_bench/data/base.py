"""What a dataset is, and the cleaning and splitting that all of them share."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import scipy.sparse as sp
from pydantic import Field
from scipy.sparse.csgraph import connected_components

from rege_bench.attacks.knowledge import Aim, Knows, labels_known
from rege_bench.compute import require_memory
from rege_bench.data.cleaning import checked_features, clean_edges
from rege_bench.errors import RegeError, require
from rege_bench.fingerprints import file_digest
from rege_bench.graph import Graph, Labels, Split, TrainingLabels
from rege_bench.settings import Savable, Seed, Settings

UNLABELLED = -1
DEFAULT_SPLIT_SEED = 15
DEFAULT_SHARE = 0.1
MAX_CLASSES = 2000

Portion = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Data:
    """A graph with its answers. Only tasks hold one; methods get the `graph` and `labels()`.

    `classes` numbers each node's class from 0, with −1 for none. `notes` report whatever was
    dropped or merged. `benchmark` names the graph if it is one of Pro-GNN's, with its split.
    `named` says that the `node_ids` are the user's own, and not positions. `metric` is the
    score that the graph is published with. `encoding` turned the user's node table into the
    features, and is None where they are used as given. In a two-sided graph, `side` is 0 for the
    nodes of the source column and 1 for those of the target column. `name` is the option
    that `rege_bench.dataset` loaded.
    """

    graph: Graph
    classes: np.ndarray
    class_names: tuple[Any, ...]
    node_ids: np.ndarray
    notes: tuple[str, ...] = ()
    split: Split | None = None
    anomalies: np.ndarray | None = None
    benchmark: str | None = None
    named: bool = False
    metric: Literal["accuracy", "auc"] = "accuracy"
    encoding: Savable | None = None
    side: np.ndarray | None = None
    name: str | None = None

    def to_pyg(self) -> Any:
        """The graph as a PyG `Data`, with dense features, the classes as `y`, and the masks."""
        import torch_geometric

        return torch_geometric.data.Data(**self.tensors())

    def tensors(self) -> dict[str, Any]:
        import torch

        graph, n = self.graph, self.graph.num_nodes
        require_memory(4 * n * graph.x.shape[1], "PyG's dense features", "Use `graph.x` instead.")
        edges = (graph.adjacency if graph.directed is None else graph.directed).tocoo()
        arrays = {
            "x": graph.x.toarray(),
            "edge_index": np.stack(edges.coords).astype(np.int64),
            "edge_weight": edges.data.copy(),
            "y": self.classes.copy(),
        }
        if self.split is not None:
            parts = {
                "train": self.split.train,
                "val": self.split.validation,
                "test": self.split.test,
            }
            arrays |= {f"{name}_mask": np.isin(np.arange(n), part) for name, part in parts.items()}
        return {name: torch.from_numpy(values) for name, values in arrays.items()}

    @staticmethod
    def numbered(graph: Graph, classes: Any, notes: list[str]) -> "Data":
        """For nodes and classes that are known by number. Negative classes mean no label."""
        classes = np.full(graph.num_nodes, UNLABELLED) if classes is None else np.ravel(classes)
        require(
            len(classes) == graph.num_nodes, f"{len(classes)} labels for {graph.num_nodes} nodes."
        )
        known = classes >= 0
        names, numbers = np.unique(classes[known], return_inverse=True)
        classes = np.full(graph.num_nodes, UNLABELLED)
        classes[known] = numbers
        ids = np.arange(graph.num_nodes).astype(str)
        return Data(graph, classes, tuple(names.tolist()), ids, tuple(notes))

    def labels(self) -> Labels:
        require(self.split is not None, "This task needs class labels, and the graph has none.")
        assert self.split is not None
        require(
            len(self.class_names) <= MAX_CLASSES,
            f"The labels have {len(self.class_names):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Are they ids or measurements, and not classes?",
        )
        train, validation = self.split.train, self.split.validation
        return Labels(
            len(self.class_names), train, self.classes[train], validation, self.classes[validation]
        )

    def labels_known_to(self, knows: Knows, aim: Aim | None) -> TrainingLabels:
        """What an attacker under this threat is handed."""
        num_classes = self.labels().num_classes
        assert self.split is not None
        return labels_known(knows, aim, self.classes, num_classes, self.split)

    def largest_component(self) -> "Data":
        _, component = connected_components(self.graph.adjacency, directed=False)
        keep = np.flatnonzero(component == np.bincount(component).argmax())
        if len(keep) == self.graph.num_nodes:
            return self
        features, directed, split = self.graph.features, self.graph.directed, self.split
        graph = Graph(
            self.graph.adjacency[keep][:, keep],
            None if features is None else features[keep],
            None if directed is None else directed[keep][:, keep],
        )
        if split is not None:
            parts = split.train, split.validation, split.test
            split = Split(*(np.flatnonzero(np.isin(keep, part)) for part in parts))
        note = (
            f"Kept the largest component; dropped {self.graph.num_nodes - len(keep):,} nodes "
            f"and {self.graph.num_edges - graph.num_edges:,} edges."
        )
        return replace(
            self,
            graph=graph,
            classes=self.classes[keep],
            node_ids=self.node_ids[keep],
            notes=(*self.notes, note),
            split=split,
            anomalies=None if self.anomalies is None else self.anomalies[keep],
            side=None if self.side is None else self.side[keep],
        )


def from_matrices(adjacency: Any, features: Any, classes: Any, *, weighted: bool) -> Data:
    entries = sp.coo_array(adjacency)
    n = entries.shape[0]
    require(entries.shape == (n, n), f"The adjacency matrix must be square, not {entries.shape}.")
    weights = entries.data if weighted else entries.data != 0
    clean, notes = undirected(np.stack([entries.row, entries.col], axis=1), n, weights)
    if features is not None:
        features = checked_features(features)
        rows = features.shape[0]
        require(rows == n, f"The features have {rows:,} rows, and the graph has {n:,} nodes.")
    return Data.numbered(Graph(clean, features), classes, notes)


def undirected(
    pairs: np.ndarray, num_nodes: int, weights: np.ndarray | None = None
) -> tuple[sp.csr_array, list[str]]:
    """A clean adjacency matrix from k × 2 pairs, and notes on what the cleaning changed."""
    edges = clean_edges(pairs, num_nodes, weights, directed=False)
    return edges.adjacency, edges.notes


def stratified_split(
    classes: np.ndarray, seed: int, train: float = DEFAULT_SHARE, validation: float = DEFAULT_SHARE
) -> Split:
    """A split of the labelled nodes, class by class. Every class gets a training node."""
    rng = np.random.default_rng(seed)
    parts: list[list[np.ndarray]] = []
    for label in np.unique(classes[classes >= 0]):
        members = rng.permutation(np.flatnonzero(classes == label))
        first = max(1, round(train * len(members)))
        second = max(len(members) > 2, round(validation * len(members)))
        parts.append(np.split(members, [first, first + second]))
    return Split(*(np.sort(np.concatenate(part)) for part in zip(*parts, strict=True)))


def chosen_masks(masks: list[np.ndarray], number: int) -> list[np.ndarray]:
    """The nodes of each part of one split, from masks that hold a split in each column."""
    count = max(mask.shape[1] for mask in masks)
    require(
        number < count,
        f"dataset.split_number={number} does not exist: this graph has {count} "
        f"split{'s' * (count > 1)}, counted from 0.",
    )
    # WikiCS, for one, has many training masks and a single test mask.
    return [np.flatnonzero(mask[:, number if mask.shape[1] > 1 else 0]) for mask in masks]


class Dataset(Settings):
    """Subclass this and write `read`.

    `lcc` keeps only the largest component. A `split_seed` or a share asks for a stratified split,
    by default 10/10/80; without them, a graph keeps the split that comes with it, if there is one.
    """

    lcc: bool = False
    split_seed: Seed | None = None
    train_share: Portion | None = None
    validation_share: Portion | None = None

    @property
    def draws_split(self) -> bool:
        """Whether the settings ask for a random split in place of the graph's own."""
        return (self.split_seed, self.train_share, self.validation_share) != (None, None, None)

    def read(self) -> Data:
        raise NotImplementedError

    def read_encoded(self, encoding: Savable) -> Data:
        """Like `read`, with the node table encoded as an earlier one was."""
        raise RegeError(
            "The model was fitted on a table of features, so it needs a table with the same"
            " columns. Give one with dataset=files and dataset.features=..."
        )

    def with_published_split(self, data: Data) -> Data:
        return data

    def load(self, *, split: bool = True, encoding: Savable | None = None) -> Data:
        """`encoding` is the `Data.encoding` of the graph that a model was fitted on."""
        require(
            not (self.draws_split and getattr(self, "split_number", None)),
            "dataset.split_number picks a published split, and dataset.split_seed or a share"
            " draws a new one. Leave one of them out.",
        )
        if encoding is not None:
            return self._prepared(self.read_encoded(encoding), split)
        files = [value for _, value in self if isinstance(value, Path) and value.is_file()]
        return _loaded(_Key(self, [file_digest(file) for file in files]), split)

    def _prepared(self, data: Data, split: bool) -> Data:
        if self.lcc:
            data = data.largest_component()
        if not split:
            return data
        if not self.draws_split:
            data = self.with_published_split(data)
        if (data.split is None or self.draws_split) and (data.classes >= 0).any():
            data = replace(data, split=self.drawn_split(data.classes))
        return data

    def drawn_split(self, classes: np.ndarray) -> Split:
        train = DEFAULT_SHARE if self.train_share is None else self.train_share
        validation = DEFAULT_SHARE if self.validation_share is None else self.validation_share
        require(
            train + validation < 1,
            f"dataset.train_share={train} and dataset.validation_share={validation} leave no test"
            " nodes. Together they must be below 1.",
        )
        seed = DEFAULT_SPLIT_SEED if self.split_seed is None else self.split_seed
        return stratified_split(classes, seed, train, validation)


class _Key:
    """Compares datasets by their settings and files, which need not be hashable themselves."""

    def __init__(self, dataset: Dataset, files: list[str]) -> None:
        self.dataset, self._text = dataset, repr((dataset, files))

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and other._text == self._text


@lru_cache(maxsize=8)
def _loaded(key: _Key, split: bool) -> Data:
    return key.dataset._prepared(key.dataset.read(), split)
