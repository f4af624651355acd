"""Graphs from other libraries: PyTorch Geometric, networkx, scipy and numpy."""

import inspect
import pkgutil
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from pydantic import NonNegativeInt

from rege_bench.data.base import (
    Data,
    Dataset,
    checked_graph,
    chosen_masks,
    from_matrices,
    undirected,
)
from rege_bench.errors import RegeError, require
from rege_bench.fingerprints import digest
from rege_bench.graph import Split
from rege_bench.settings import Savable
from rege_bench.storage import cache_folder


def with_labels(data: Data, labels: Iterable[Any]) -> Data:
    """One class for each node. None, NaN and negative integers mean that a node has none."""
    given = [
        None if pd.isna(label) or (isinstance(label, int) and label < 0) else label
        for label in labels
    ]
    require(
        len(given) == data.graph.num_nodes,
        f"{len(given):,} labels for {data.graph.num_nodes:,} nodes.",
    )
    names = sorted(
        {label for label in given if label is not None},
        key=lambda name: (len(str(name)), str(name)),
    )
    number = {name: k for k, name in enumerate(names)}
    data = replace(
        data, classes=np.array([number.get(label, -1) for label in given]), class_names=tuple(names)
    )
    return replace(data, notes=(*data.notes, *look_alikes(names, "classes")))


def look_alikes(names: Iterable[Any], what: str) -> list[str]:
    """A note on the first two names that differ only in case, letter width or a full stop."""
    seen: dict[str, Any] = {}
    for name in names:
        other = seen.setdefault(
            unicodedata.normalize("NFKC", str(name)).casefold().rstrip("."), name
        )
        if other is not name:
            return [f"{other!r} and {name!r} look alike, and count as different {what}."]
    return []


def with_split(data: Data, train: np.ndarray, validation: np.ndarray, test: np.ndarray) -> Data:
    parts = [part[data.classes[part] >= 0] for part in (train, validation, test)]
    together = np.concatenate(parts)
    require(len(parts[0]), "The split has no labelled training node.")
    require(len(np.unique(together)) == len(together), "The parts of the split overlap.")
    dropped = len(train) + len(validation) + len(test) - len(together)
    notes = (
        [f"Left {dropped:,} nodes out of the split, since they have no label."] if dropped else []
    )
    return replace(data, split=Split(*parts), notes=(*data.notes, *notes))


def _plain(values: Any) -> Any:
    if isinstance(values, torch.Tensor):
        return values.to_dense().numpy(force=True)
    return values


def from_pyg(graph: Any, split_number: int | None = None) -> Data:
    weights = _plain(graph.get("edge_weight"))
    pairs = _plain(graph.edge_index).T
    require(
        len(pairs) == 0 or 0 <= pairs.min() <= pairs.max() < graph.num_nodes,
        "edge_index names a node that does not exist.",
    )
    adjacency, notes = undirected(pairs, graph.num_nodes, weights)
    data = Data.numbered(checked_graph(adjacency, _plain(graph.x)), None, notes)
    if graph.y is None:
        return data
    require(graph.y.numel() == graph.num_nodes, "y must hold one class for each node.")
    data = with_labels(data, graph.y.flatten().tolist())
    if "train_mask" not in graph:
        require(not split_number, "This graph comes with no split. Leave split_number out.")
        return data
    # A dataset that ships several splits has one in each column.
    masks = [
        graph.get(f"{part}_mask", torch.zeros(graph.num_nodes)) for part in ("train", "val", "test")
    ]
    masks = [_plain(mask).reshape(graph.num_nodes, -1) for mask in masks]
    if split_number is None and (count := masks[0].shape[1]) > 1:
        note = f"Used the first of the graph's {count} splits; split_number picks another."
        data = replace(data, notes=(*data.notes, note))
    return with_split(data, *chosen_masks(masks, split_number or 0))


def as_data(
    graph: Any, features: Any = None, labels: Any = None, *, encoding: Savable | None = None
) -> Data:
    """See `rege_bench.embed` for what the three may be, and `Dataset.load` for `encoding`."""
    require(encoding is None, "These features are used as they are, and take no encoding.")
    if isinstance(graph, Data):
        data = graph
    elif hasattr(graph, "edge_index"):
        data = from_pyg(graph)
    elif hasattr(graph, "is_multigraph"):
        number = {node: k for k, node in enumerate(graph)}
        edges = [(number[u], number[v], w) for u, v, w in graph.edges(data="weight", default=1.0)]
        table = np.array(edges, dtype=float).reshape(-1, 3)
        adjacency, notes = undirected(table[:, :2], len(number), table[:, 2])
        ids = np.fromiter(number, dtype=object, count=len(number))
        data = replace(
            Data.numbered(checked_graph(adjacency, None), None, notes), node_ids=ids, named=True
        )
        features, labels = (
            dict(graph.nodes(data=given)) if isinstance(given, str) else given
            for given in (features, labels)
        )
    elif sp.issparse(graph) or (isinstance(graph, np.ndarray) and graph.ndim == 2):
        data = from_matrices(graph, None, None, weighted=True)
    else:
        raise RegeError(
            f"A {type(graph).__name__} is not a PyG Data, a networkx graph or a matrix."
        )

    nodes = node_keys(data)
    if isinstance(features, pd.DataFrame):
        features = dict(zip(features.index, features.to_numpy(), strict=True))
    if isinstance(features, Mapping):
        missing = [node for node in nodes if features.get(node) is None]
        require(not missing, f"The node {missing[:1]} has no features.")
        features = np.array([_plain(features[node]) for node in nodes], dtype=float)
    if features is not None:
        features = features if sp.issparse(features) else np.asarray(_plain(features), dtype=float)
        data = replace(data, graph=checked_graph(data.graph.adjacency, features))
    if isinstance(labels, Mapping | pd.Series):
        by_node = dict(labels.items())
        require(
            by_node.keys() <= set(nodes),
            "The labels name a node that the graph lacks:"
            f" {list(by_node.keys() - set(nodes))[:1]}.",
        )
        labels = [by_node.get(node) for node in nodes]
    if labels is None:
        return data
    require(
        not isinstance(labels, str), "Only a networkx graph has attributes that labels can name."
    )
    labels = [label.item() if hasattr(label, "item") else label for label in labels]
    data, split = with_labels(replace(data, split=None), labels), data.split
    require((data.classes >= 0).any(), "No node has a label. Leave `labels` out to go without.")
    return data if split is None else with_split(data, split.train, split.validation, split.test)


def node_keys(data: Data) -> list[Any]:
    """The nodes as their owner knows them: by id, or by position."""
    return list(data.node_ids) if data.named else [int(node) for node in data.node_ids]


class PygDataset(Dataset):
    """The first graph of a class in `torch_geometric.datasets`, or of one with a dotted name."""

    dataset: str
    arguments: dict[str, Any] | None = None
    split_number: NonNegativeInt | None = None

    def read(self) -> Data:
        name = self.dataset if "." in self.dataset else f"torch_geometric.datasets.{self.dataset}"
        arguments = dict(self.arguments or {})
        try:
            factory = pkgutil.resolve_name(name)
            if "root" in inspect.signature(factory).parameters:
                arguments.setdefault("root", str(cache_folder() / "pyg" / digest(name, arguments)))
            graph = factory(**arguments)[0]
        except (ImportError, AttributeError, TypeError, OSError) as error:
            raise RegeError(f"Cannot load {name} with {self.arguments}: {error}") from error
        return from_pyg(graph, self.split_number)
