"""Graphs from networkx, and the formats that it parses."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rege_bench.data.cleaning import require_nodes
from rege_bench.data.reading.delimited import data_lines, utf8
from rege_bench.data.reading.edge_table import edge_weights
from rege_bench.data.reading.network import Network
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, keys_of, listing, node_key, require_size
from rege_bench.errors import require

GEPHI_DRAWING = {"x", "y", "size", "r", "g", "b"}


def of_networkx(name: str, graph: Any, reading: Reading, how: str) -> Network:
    """The graph with its nodes in its own order, and without their attributes."""
    require_nodes(len(graph))
    require(
        not (reading.source_column or reading.target_column),
        f"{name} is no table of edges. Leave dataset.source_column and dataset.target_column out.",
    )
    number = {node: k for k, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = np.array([(number[u], number[v]) for u, v, _ in edges], dtype=int).reshape(-1, 2)
    defaults = graph.graph.get("edge_default", {})
    table = Table.of_records(name, [{**defaults, **attributes} for *_, attributes in edges])
    weights, weighing = edge_weights(table, [], reading, blank=1.0)
    ids = keys_of(graph)
    said = f"{len(edges):,} edges", how, *weighing
    network = Network(name, ids, pairs, weights, graph.is_directed(), said, fixed=True)
    return replace(network, nodes=list(graph), second_side=_second_side(name, graph, reading))


def _second_side(name: str, graph: Any, reading: Reading) -> pa.Array | None:
    """networkx marks the two sides with 0 and 1 in the attribute `bipartite`."""
    sides = {node: str(side) for node, side in graph.nodes(data="bipartite")}
    marked = set(sides.values()) == {"0", "1"}
    require(
        marked or not reading.bipartite,
        f"{name} can be two-sided only if each node has the attribute bipartite, 0 or 1.",
    )
    if not marked or reading.bipartite is False:
        return None
    return keys_of(node for node, side in sides.items() if side == "1")


def attribute_table(name: str, graph: Any, keys: Iterable[str]) -> Table:
    defaults = graph.graph.get("node_default", {})
    columns = [
        (key, [value for _, value in graph.nodes(data=key, default=defaults.get(key))])
        for key in keys
    ]
    table = Table.of_columns(name, [*columns, ("", keys_of(graph))], "node attributes")
    return replace(table, index=table.width - 1, keyed=True)


def _from_file(
    name: str, graph: Any, reading: Reading, how: str, drawing: Iterable[str] = ()
) -> Network:
    """Attributes become the node table, but for those that only say how to draw a node."""
    network = replace(of_networkx(name, graph, reading, how), fixed=False, nodes=None)
    require(len(network.ids.unique()) == len(graph), f"{name} has two nodes with the same id.")
    keys = dict.fromkeys(
        key
        for attributes in (graph.graph.get("node_default", {}), *graph.nodes.values())
        for key, value in attributes.items()
        if not isinstance(value, dict)
    )
    drawing = {*drawing, *(GEPHI_DRAWING if keys.keys() >= GEPHI_DRAWING else ())}
    if all(label == str(node) for node, label in graph.nodes(data="label")):
        drawing.add("label")
    kept = [key for key in keys if key not in drawing]
    if not kept:
        return network
    return replace(network, features=replace(attribute_table(name, graph, kept), in_memory=False))


def _renamed(graph: Any, attribute: str) -> Any:
    """GML and igraph number the nodes, and keep their ids in an attribute."""
    import networkx as nx

    names = dict(graph.nodes(data=attribute))
    if None in names.values() or len(keys_of(names.values()).unique()) < len(graph):
        return graph
    for attributes in graph.nodes.values():
        del attributes[attribute]
    return nx.relabel_nodes(graph, names)


def read_graphml(name: str, content: bytes, reading: Reading) -> Network:
    import networkx as nx

    graph = nx.read_graphml(io.BytesIO(content))
    if b"Created by igraph" in content[:1000]:
        graph = _renamed(graph, "name")
    return _from_file(name, graph, reading, "GraphML", ["shape_type"])


def read_gexf(name: str, content: bytes, reading: Reading) -> Network:
    import networkx as nx

    return _from_file(name, nx.read_gexf(io.BytesIO(content)), reading, "GEXF")


def read_gml(name: str, content: bytes, reading: Reading) -> Network:
    import networkx as nx

    # networkx refuses a repeated edge, which published files have, unless they declare it.
    text = utf8(name, content).decode()
    if not re.search(r"\bmultigraph\s+1", text):
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    graph = _renamed(
        nx.parse_gml(text, label=None), "name" if text.startswith('Creator "igraph') else "label"
    )
    return _from_file(name, graph, reading, "GML")


def read_pajek(name: str, content: bytes, reading: Reading) -> Network:
    """networkx reads one section of edges after a full list of vertices, so it is given that."""
    import networkx as nx

    sections: dict[str, list[str]] = {}
    count, lines = 0, []
    for line in filter(None, map(str.strip, utf8(name, content).decode().splitlines())):
        if line.startswith("*"):
            keyword, *rest = line.lower().split()
            lines = sections.setdefault(keyword, [])
            count = int(rest[0]) if keyword == "*vertices" else count
        elif not line.startswith("%"):
            lines.append(line)
    require_nodes(count)
    others = [
        key for key in sections if sections[key] and key not in ("*vertices", "*arcs", "*edges")
    ]
    require(
        not others,
        f"{name}: Pajek's {listing(others)} cannot be read. Save it with *Edges or *Arcs.",
    )
    given = {line.split()[0]: line for line in sections["*vertices"]}
    vertices = [given.get(str(k), str(k)) for k in range(1, count + 1)]
    vertices = [line if len(line.split()) > 1 else f"{line} {line}" for line in vertices]
    arcs, edges = sections.get("*arcs", []), sections.get("*edges", [])
    if arcs:
        arcs = [
            *arcs,
            *edges,
            *(re.sub(r"(\S+)\s+(\S+)", r"\2 \1", edge, count=1) for edge in edges),
        ]
    graph = nx.parse_pajek(
        [f"*vertices {count}", *vertices, "*arcs" if arcs else "*edges", *(arcs or edges)]
    )
    require(
        len(graph) == count,
        f"{name} declares {count:,} vertices and has {len(graph):,}. Each needs its own label.",
    )
    return _from_file(
        name, graph, reading, "Pajek", ["id", "x", "y", "shape", "ic", "bc", "x_fact", "y_fact"]
    )


def of_neighbours(name: str, lists: Mapping[Any, Any], reading: Reading, how: str) -> Network:
    """From each node to its neighbours, or to a mapping of them to their edges' attributes."""
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(map(node_key, lists))
    for node, others in lists.items():
        require(
            isinstance(others, list | tuple | set | Mapping),
            f"{name}: {node} has no list of neighbours.",
        )
        for other in others:
            data = others[other] if isinstance(others, Mapping) else {}
            data = data if isinstance(data, Mapping) else {"weight": data}
            graph.add_edges_from([(node_key(node), node_key(other), data)])
    return _undeclared(name, graph, reading, how)


def _undeclared(name: str, graph: Any, reading: Reading, how: str) -> Network:
    """For formats that are written alike for directed and undirected graphs."""
    return replace(_from_file(name, graph, reading, how), directed=None)


def _lines(name: str, content: bytes) -> tuple[list[str], str | None]:
    """The lines that are no comments, and their separator as networkx takes it."""
    lines = [
        # NumPy 2 spells a weight np.float64(0.5), which networkx writes and cannot read.
        re.sub(r"np\.\w+\((.*?)\)", r"\1", line).strip(" \t,;")
        for line in data_lines(utf8(name, content))
        if not line.startswith("#")
    ]
    require_size(name, len(lines), 1)
    ids = "".join(line.partition("{")[0] for line in lines[:200])
    return lines, next((mark for mark in "\t;," if mark in ids), None)


def has_edge_dicts(content: bytes) -> bool:
    """Whether `networkx.write_edgelist` wrote this, with each edge's attributes as a dict."""
    return bool(re.search(r"\S[\s,;]\{('.*)?\}\s*$", next(data_lines(content), "")))


def read_edge_dicts(name: str, content: bytes, reading: Reading) -> Network:
    import networkx as nx

    lines, separator = _lines(name, content)
    graph = nx.parse_edgelist(lines, None, separator, nx.MultiDiGraph)
    return _undeclared(name, graph, reading, "networkx's edge list")


def read_adjlist(name: str, content: bytes, reading: Reading) -> Network:
    import networkx as nx

    lines, separator = _lines(name, content)
    multiline = any(line.endswith("}") for line in lines[:200])
    parse = nx.parse_multiline_adjlist if multiline else nx.parse_adjlist
    graph = parse(iter(lines), "\0", separator, nx.DiGraph)
    return _undeclared(name, graph, reading, "an adjacency list")


def read_sif(name: str, content: bytes, reading: Reading) -> Network:
    """Cytoscape's SIF is an adjacency list whose second cell is the kind of edge."""
    lines = list(data_lines(utf8(name, content)))
    separator = "\t" if b"\t" in content else None
    neighbours: dict[str, list[str]] = {}
    for line in lines:
        node, *rest = filter(None, map(str.strip, line.split(separator)))
        require(len(rest) != 1, f"{name}: {line!r} needs a node, a kind of edge, and another node.")
        neighbours.setdefault(node, []).extend(rest[1:])
    return of_neighbours(name, neighbours, reading, "SIF")


def of_json(name: str, value: dict[str, Any], reading: Reading) -> Network | None:
    """The node-link JSON of networkx and D3, or Cytoscape's. None for any other JSON."""
    import networkx as nx

    parts = value.get("elements", value)
    links = parts.get("links", parts.get("edges"))
    if not (isinstance(links, list) and isinstance(parts.get("nodes"), list)):
        return None
    graph = nx.MultiDiGraph()
    for position, node in enumerate(parts["nodes"]):
        attributes = dict(node.get("data", node) if "elements" in value else node)
        graph.add_nodes_from([(node_key(attributes.pop("id", position)), attributes)])
    for link in links:
        attributes = dict(link.get("data", link) if "elements" in value else link)
        ends = [node_key(attributes.pop(end)) for end in ("source", "target")]
        for end in ends:
            require(end in graph, f"{name}: an edge names {end!r}, which is no node's id.")
        graph.add_edge(*ends)
        graph.edges[*ends, graph.number_of_edges(*ends) - 1].update(attributes)
    network = _from_file(
        name,
        graph,
        reading,
        "node-link JSON",
        ["value", "SUID", "selected"] * ("elements" in value),
    )
    return replace(network, directed=value.get("directed"))


READERS: dict[str, Callable[[str, bytes, Reading], Network]] = {
    "graphml": read_graphml,
    "gexf": read_gexf,
    "gml": read_gml,
    "pajek": read_pajek,
    "adjlist": read_adjlist,
    "sif": read_sif,
}
