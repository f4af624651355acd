"""A network and its node tables, joined by id into one `Data`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from rege_bench.data.base import UNLABELLED, Data
from rege_bench.data.cleaning import checked_features, clean_edges, require_nodes
from rege_bench.data.reading import answers
from rege_bench.data.reading.encoding import Encoding
from rege_bench.data.reading.features import encoded_features, fit_features
from rege_bench.data.reading.network import ByNode, Network
from rege_bench.data.reading.node_table import NodeTable
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.roles import Given, Roles
from rege_bench.data.reading.table import listing
from rege_bench.errors import RegeError, require
from rege_bench.graph import Graph


def assemble(
    network: Network,
    features: Given,
    labels: Given,
    split: Given,
    reading: Reading,
    encoding: Any = None,
) -> Data:
    """`encoding` is that of a fitted model. Without one, a table of features gets its own."""
    require(encoding is None or isinstance(encoding, Encoding), "`encoding` is no Data.encoding.")
    pa.default_memory_pool().release_unused()  # Arrow keeps what it parsed the edges in.
    roles = Roles(network, features, labels, split, reading, predicts=encoding is not None)
    ids, notes = _all_ids(network, roles)
    data = _structure(network, ids, reading, [*roles.notes(), *notes])
    if roles.labels is not None:
        data = answers.with_labels(data, _in_order(roles.labels, ids), reading)
    if roles.features is not None:
        data = _with_features(data, ids, roles, reading, encoding)
    elif encoding is not None:
        raise RegeError(
            "The model was fitted with a table of features, and this graph has none. Give one with"
            f" the columns {listing(feature.name for feature in encoding.features)}."
        )
    if roles.split is not None and (split is not None or (data.classes >= 0).any()):
        data = answers.with_split(data, _in_order(roles.split, ids))
    return data


def _all_ids(network: Network, roles: Roles) -> tuple[pa.Array, list[str]]:
    """The graph's nodes in their final order, with those that only a table has."""
    ids, notes = network.ids, []
    distinct = {
        id(given.ids): given
        for given in (roles.split, roles.labels, roles.features)
        if given is not None
    }
    for given in distinct.values():
        name = given.table.name if isinstance(given, NodeTable) else given.name
        listed: Any = given.ids
        if isinstance(given, ByNode) and given is not roles.features:
            listed = listed.filter(pa.array([v is not None for v in given.values], pa.bool_()))
        strangers = listed.filter(pc.invert(pc.is_in(listed, network.ids)))
        if not len(strangers):
            continue
        first, shared = _sorted(strangers)[0].as_py(), len(listed) - len(strangers)
        found = f"{len(strangers):,} ids of {name}, such as {first!r}, are not in {network.name}"
        has_spare_rows = given is roles.features and shared == len(network.ids)
        if len(network.ids) and (not shared or (network.fixed and not has_spare_rows)):
            example = network.ids[0].as_py()
            raise RegeError(f"{found}, whose ids look like {example!r}. Ids are compared as text.")
        if network.fixed:
            notes.append(f"{found}; their rows are passed over.")
        else:
            notes.append(f"{found}; they are nodes without edges.")
            ids = pa.concat_arrays([ids, strangers]).unique()
    if network.fixed:
        return ids, notes
    require(len(ids), f"{network.name} has no edges, and no other file lists a node.")
    require_nodes(len(ids))
    return _sorted(ids), notes


def _sorted(ids: pa.Array) -> pa.Array:
    """An order that depends on no file's rows, and in which 2 comes before 10."""
    keys = pa.table({"length": pc.utf8_length(ids), "id": ids})
    return ids.take(pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]))


def _structure(network: Network, ids: pa.Array, reading: Reading, notes: list[str]) -> Data:
    pairs, side = network.pairs, None
    if ids is not network.ids:
        pairs = np.asarray(pc.index_in(network.ids, ids))[pairs]
    directed = reading.directed
    if directed is None:
        directed = False if network.sides else network.directed
    edges = clean_edges(pairs, len(ids), network.weights, directed)
    how = [*network.how, "undirected" if edges.directed is None else "directed"]
    if directed is None and edges.one_way:
        how[-1] += " (dataset.directed=true keeps the rows' direction)"
    if network.sides:
        side = np.asarray(pc.starts_with(ids, f"{network.sides[1]}:").cast(pa.int8()))
    elif network.second_side is not None:
        side = np.asarray(pc.is_in(ids, network.second_side).cast(pa.int8()))
    if side is not None:
        how.append(f"two-sided, with {(side == 0).sum():,} and {side.sum():,} nodes")
    notes = [f"{network.name}: {'; '.join(how)}.", *network.notes, *notes, *edges.notes]
    if not network.fixed:
        notes += answers.look_alikes(ids, "nodes")
    graph, unlabelled = Graph(edges.adjacency, None, edges.directed), np.full(len(ids), UNLABELLED)
    nodes = _as_given(ids, network)
    return Data(graph, unlabelled, (), nodes, tuple(notes), named=network.named, side=side)


def _as_given(ids: pa.Array, network: Network) -> np.ndarray:
    """Nodes from Python keep their types, and those from files are text."""
    if not network.named:
        return np.arange(len(ids)).astype(str) if network.nodes is None else np.array(network.nodes)
    if network.nodes is not None:
        return np.fromiter(network.nodes, dtype=object, count=len(ids))
    if (
        network.integer_ids
        and not pc.match_substring_regex(ids, r"^(0|-?[1-9]\d{0,17})$").false_count
    ):
        return np.asarray(ids.cast(pa.int64())).astype(object)
    return np.asarray(ids)


def _rows_of(listed: Any, ids: pa.Array) -> np.ndarray:
    """For each node its row among `listed`, or −1."""
    if listed is ids:
        return np.arange(len(ids))
    return np.asarray(pc.index_in(ids, listed).fill_null(-1))


def _in_order(given: ByNode, ids: pa.Array) -> list[Any]:
    values = [*given.values, None]
    return [values[row] for row in _rows_of(given.ids, ids).tolist()]


def _with_features(
    data: Data, ids: pa.Array, roles: Roles, reading: Reading, encoding: Encoding | None
) -> Data:
    given = roles.features
    notes: list[str] = []
    assert given is not None
    rows = _rows_of(given.ids, ids)
    if isinstance(given, ByNode):
        matrix = checked_features(given.values)
        if encoding is not None:
            encoding.require_fit(given.name, matrix)
    elif encoding is not None:
        matrix, notes = encoded_features(given, roles.answer_columns(given), encoding, reading)
    else:
        classes = np.full(len(given.table), UNLABELLED)
        classes[rows[rows >= 0]] = data.classes[rows >= 0]
        matrix, encoding, notes = fit_features(
            given, roles.answer_columns(given), classes, data.class_names, reading
        )
    if matrix is None:
        return replace(data, notes=(*data.notes, *notes))
    if lacking := int((rows < 0).sum()):
        notes.append(f"{lacking:,} nodes have no row of features, and get zeros.")
        matrix = sp.vstack([matrix, sp.csr_array((1, matrix.shape[1]), dtype=np.float32)], "csr")
    graph = Graph(data.graph.adjacency, matrix[rows], data.graph.directed)
    return replace(data, graph=graph, notes=(*data.notes, *notes), encoding=encoding)
