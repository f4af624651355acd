"""Python's objects as graphs and node data: networkx, pandas, SciPy, NumPy, lists and mappings."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from rege_bench.data.base import Data
from rege_bench.data.reading.answers import PARTS, parts_of
from rege_bench.data.reading.edge_table import edge_network
from rege_bench.data.reading.matrix_formats import of_array
from rege_bench.data.reading.network import ByNode, Network
from rege_bench.data.reading.networkx_formats import attribute_table, of_networkx
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.pyg import of_pyg, plain
from rege_bench.data.reading.sources import read_network
from rege_bench.data.reading.table import Table, keys_of, listing
from rege_bench.data.reading.table_formats import table_by_node
from rege_bench.errors import require
from rege_bench.graph import Graph

NAME = "the graph"


def attributes_of(graph: Any) -> list[Any]:
    """The names of a networkx graph's node attributes. Any other graph has none."""
    if not hasattr(graph, "is_multigraph"):
        return []
    return list(dict.fromkeys(key for own in graph.nodes.values() for key in own))


def network_of(
    graph: Any, reading: Reading, known_ids: Collection[str], split_number: int | None
) -> Network:
    if isinstance(graph, str | os.PathLike):
        return read_network(Path(graph).expanduser(), reading, known_ids)
    if isinstance(graph, Data | Graph):
        return _of_data(graph if isinstance(graph, Data) else Data.numbered(graph, None, []))
    if hasattr(graph, "is_multigraph"):
        return of_networkx(NAME, graph, reading, "networkx")
    if isinstance(graph, pd.DataFrame):
        return edge_network(Table.of_frame(NAME, graph, "a DataFrame"), reading)
    if any(kind.__module__.startswith("torch_geometric.data") for kind in type(graph).__mro__):
        return of_pyg(graph, reading, split_number)
    if isinstance(graph, list) and graph and all(isinstance(row, tuple) for row in graph):
        require(
            {len(row) for row in graph} in ({2}, {3}),
            "Each edge of a list is two nodes, and optionally a weight.",
        )
        columns = zip(("source", "target", "weight"), zip(*graph, strict=True), strict=False)
        return edge_network(Table.of_columns(NAME, columns, "a list"), reading)
    array = np.array(graph) if isinstance(graph, list) else plain(graph)
    require(
        sp.issparse(array) or isinstance(array, np.ndarray),
        f"A {type(graph).__name__} is not a PyG Data, a networkx graph, a DataFrame or list of"
        " edges, a matrix or a path.",
    )
    return of_array(NAME, array, reading, "a matrix")


def _of_data(data: Data) -> Network:
    graph, split = data.graph, data.split
    arcs = sp.coo_array(graph.adjacency if graph.directed is None else graph.directed)
    labels = [data.class_names[k] if k >= 0 else None for k in data.classes]
    members = dict(enumerate((split.train, split.validation, split.test))) if split else {}
    return Network(
        NAME,
        keys_of(data.node_ids),
        np.stack([arcs.row, arcs.col], axis=1),
        arcs.data,
        directed=graph.directed is not None,
        fixed=True,
        named=data.named,
        nodes=list(data.node_ids),
        features=None if graph.features is None else ByNode(NAME, graph.features),
        labels=ByNode(NAME, labels) if data.class_names else None,
        split=ByNode(NAME, parts_of(members, graph.num_nodes)) if members else None,
    )


def features_of(features: Any, graph: Any) -> Table | ByNode:
    """A table is encoded, and a matrix or a mapping of vectors is used as it is."""
    name = "features"
    if isinstance(features, pd.DataFrame | pd.Series):
        return Table.of_frame(name, pd.DataFrame(features), "a DataFrame")
    keys = [features] if isinstance(features, str) else features
    if isinstance(keys, list) and keys and all(isinstance(key, str) for key in keys):
        known = attributes_of(graph)
        for key in keys:
            require(
                key in known,
                f"features: {key!r} is no file and no attribute of a networkx graph's nodes."
                + (f" Those are {listing(known)}." if known else ""),
            )
        if isinstance(features, list) or not any(np.ndim(v) for _, v in graph.nodes(features)):
            return attribute_table(name, graph, keys)
        features = dict(graph.nodes(data=features))
    if not isinstance(features, Mapping):
        matrix = plain(features)
        return ByNode(name, matrix if sp.issparse(matrix) else np.asarray(matrix, dtype=np.float32))
    if any(isinstance(row, dict | str) for row in features.values()):
        return table_by_node(name, features, "a mapping")
    for node, row in features.items():
        require(row is not None, f"The node {node!r} has no features.")
    rows = np.array([plain(row) for row in features.values()], dtype=np.float32)
    ids = keys_of(features)
    require(
        len(ids.unique()) == len(ids), 'features: two nodes are spelled alike, as 1 and "1" are.'
    )
    return ByNode(name, rows, ids)


def answers_of(role: str, given: Any, graph: Any, features: Any, table: Any) -> Table | ByNode:
    """Labels or a split. A Series or an array may go with the rows of the features' DataFrame."""
    if isinstance(given, pd.DataFrame):
        return table if given is features else Table.of_frame(role, given, "a DataFrame")
    follows = table if isinstance(features, pd.DataFrame) else None
    column = None
    ids: pa.Array | None = None
    if isinstance(given, str):
        column, given = given, dict(graph.nodes(data=given))
    if isinstance(given, pd.Series):
        column = None if given.name is None else str(given.name)
        follows = follows if follows is not None and given.index.equals(features.index) else None
    elif isinstance(given, Mapping):
        follows = None
    if isinstance(given, Mapping | pd.Series):
        ids, values = keys_of(given.keys()), [plain(value) for _, value in given.items()]
        require(follows or len(ids.unique()) == len(ids), f"{role}: a node is listed twice.")
    else:
        values = plain(given)
        values = values if hasattr(values, "shape") else [plain(value) for value in values]
    if role == "split":
        for part in set(values):
            known = pd.isna(part) or str(part).lower() in PARTS
            require(known, f"split: {part!r} is none of train, validation and test.")
        values = [PARTS.get(str(part).lower()) for part in values]
    return ByNode(role, values, ids, column, follows)
