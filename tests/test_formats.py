"""Any graph and node table, written in each format by its usual library, reads back the same."""

import itertools
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from test_edge_tables import edges_of, spelled, write

from rege_bench.data.files import Files
from rege_bench.errors import RegeError

SEEDS = range(6)


def random_graph(seed, *, spaces):
    """A graph without isolated nodes, with odd ids and a raw table of attributes."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(8, 40))
    odd = ["007", "7", "NA", "Zoë", "from", "1.5", "null"] + ["New York", "a, b"] * spaces
    names = [[*odd, *(f"n{k}" for k in range(n))], list(map(str, range(n)))][seed % 3 == 0][:n]
    graph = nx.DiGraph() if seed % 2 else nx.Graph()
    for name in rng.permutation(names).tolist():
        graph.add_node(
            name,
            amount=round(float(rng.lognormal(5, 3)), 2) + 0.01,
            town=str(rng.choice(["Köln", "Rome", "Oslo"])),
            kind=str(rng.choice(["p", "q"])),
        )
    pairs = [*itertools.pairwise(names), *rng.choice(names, (2 * n, 2)).tolist()]
    pairs += [(names[1], names[0])]
    weights = (rng.integers(1, 400, len(pairs)) / 8).tolist()
    graph.add_weighted_edges_from(
        (u, v, w) for (u, v), w in zip(pairs, weights, strict=True) if u != v
    )
    return graph


def assert_same(data, graph, *, weighted=True):
    order = sorted(graph, key=lambda name: (len(name), name))
    arcs = nx.to_numpy_array(graph, order, weight="weight" if weighted else None)
    assert data.node_ids.tolist() == order
    np.testing.assert_array_equal(data.graph.adjacency.toarray(), np.maximum(arcs, arcs.T))
    if graph.is_directed():
        np.testing.assert_array_equal(data.graph.directed.toarray(), arcs)
    else:
        assert data.graph.directed is None


def assert_same_nodes(data, graph):
    nodes = pd.DataFrame.from_dict(dict(graph.nodes), orient="index").loc[data.node_ids]
    assert [data.class_names[k] for k in data.classes] == nodes["kind"].tolist()
    x = data.graph.features.toarray()
    np.testing.assert_array_equal(x[:, 1:], pd.get_dummies(nodes["town"]))
    np.testing.assert_array_equal(np.argsort(x[:, 0]), np.argsort(nodes["amount"]))


TABLES = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "index.csv": lambda frame, path: frame.to_csv(path),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "de.csv.bz2": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "txt.xz": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
    "csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns.json": lambda frame, path: frame.to_json(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("suffix", TABLES)
def test_tables_read_back(suffix, tmp_path):
    for seed in SEEDS:
        graph = random_graph(seed, spaces=True)
        edges, nodes = tmp_path / f"edges.{suffix}", tmp_path / f"nodes.{suffix}"
        table = pd.DataFrame([{**values, "id": name} for name, values in graph.nodes.items()])
        TABLES[suffix](nx.to_pandas_edgelist(graph), edges)
        TABLES[suffix](table.sample(frac=1, axis=1, random_state=seed), nodes)
        data = Files(edges=edges, features=nodes, labels=nodes, label_column="kind").read()
        assert_same(data, graph)
        assert_same_nodes(data, graph)


GRAPHS = {
    "graphml": nx.write_graphml,
    "graphml.gz": nx.write_graphml,
    "xml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
}


@pytest.mark.parametrize("suffix", GRAPHS)
def test_graphs_read_back_with_their_attributes(suffix, tmp_path):
    for seed in SEEDS:
        graph = random_graph(seed, spaces=True)
        GRAPHS[suffix](graph, tmp_path / f"g.{suffix}")
        data = Files(edges=tmp_path / f"g.{suffix}", label_column="kind").read()
        assert_same(data, graph)
        assert_same_nodes(data, graph)


def test_pajek_reads_back_with_its_attributes(tmp_path):
    for seed in SEEDS:
        graph = random_graph(seed, spaces=True)
        as_text = graph.copy()  # networkx writes only text attributes to Pajek.
        nx.set_node_attributes(as_text, {k: str(v) for k, v in graph.nodes("amount")}, "amount")
        nx.write_pajek(as_text, tmp_path / "g.net")
        data = Files(edges=tmp_path / "g.net", label_column="kind").read()
        assert_same(data, graph)
        assert_same_nodes(data, graph)


LISTS = {
    "edgelist": nx.write_edgelist,
    "comma.edgelist": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "weighted.edgelist": nx.write_weighted_edgelist,
    "bare.edgelist": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "bare.adjlist": nx.write_adjlist,
    "multiline.adjlist": nx.write_multiline_adjlist,
    "matrix.csv": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
    "matrix.xlsx": lambda graph, path: nx.to_pandas_adjacency(graph).to_excel(path),
    "json": lambda graph, path: path.write_text(json.dumps(nx.to_dict_of_dicts(graph))),
}


@pytest.mark.parametrize("suffix", LISTS)
def test_lists_and_named_matrices_read_back(suffix, tmp_path):
    for seed in SEEDS:
        graph = random_graph(seed, spaces=False)
        LISTS[suffix](graph, tmp_path / f"g.{suffix}")
        assert_same(
            Files(edges=tmp_path / f"g.{suffix}").read(), graph, weighted="bare" not in suffix
        )


MATRICES = {
    "mtx": scipy.io.mmwrite,
    "npz": sp.save_npz,
    "npy": lambda path, matrix: np.save(path, matrix.toarray()),
    "mat": lambda path, matrix: scipy.io.savemat(path, {"friends": matrix}),
    "txt": lambda path, matrix: np.savetxt(path, matrix.toarray()),
}


@pytest.mark.parametrize("suffix", MATRICES)
def test_matrices_read_back_with_features_by_position(suffix, tmp_path):
    for seed in SEEDS:
        graph = random_graph(seed, spaces=False)
        arcs = nx.to_scipy_sparse_array(graph)
        x = sp.random_array((len(graph), 5), density=0.6, rng=seed, dtype=np.float32).tocsr()
        kind = "npy" if suffix == "mat" else suffix
        MATRICES[suffix](tmp_path / f"g.{suffix}", arcs)
        MATRICES[kind](tmp_path / f"x.{kind}", x)
        read = Files(edges=tmp_path / f"g.{suffix}", features=tmp_path / f"x.{kind}").read().graph
        assert ((read.directed if graph.is_directed() else read.adjacency) != arcs).nnz == 0
        np.testing.assert_allclose(read.features.toarray(), x.toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "nodes", "edges"),
    [
        ("g.sif", "p pp q r\nq pd r\nalone\n", 4, "p-q p-r q-r"),
        ("g.net", "% by igraph\n*Vertices 4\n*Edges\n1 2\n2 3 2.5\n", 4, "1-2 2-3=2.5"),
        (
            "g.net",
            '*Vertices 3\r\n1 "x"\r\n2 "y"\r\n3 "z"\r\n*Arcs\r\n1 2\r\n*Edges\r\n2 3',
            3,
            "x-y y-z",
        ),
        (
            "g.gml",
            'Creator "M"\ngraph\n[\nnode [ id 1 ] node [ id 2 ]\n'
            "edge [ source 1 target 2 value 3 ] edge [ source 2 target 1 value 3 ] ]",
            2,
            "1-2=3",
        ),
        (
            "g.json",
            '{"nodes": [{"name": "x"}, {"name": "y"}], "links": [{"source": 0, "target": 1}]}',
            2,
            "0-1",
        ),
        (
            "g.cyjs",
            '{"elements": {"nodes": [{"data": {"id": "x"}}, {"data": {"id": "y"}}],'
            ' "edges": [{"data": {"id": "e", "source": "x", "target": "y", "weight": 2}}]}}',
            2,
            "x-y=2",
        ),
    ],
)
def test_what_other_tools_write(name, text, nodes, edges, tmp_path):
    data = Files(edges=write(tmp_path, text, name)).read()
    assert data.graph.num_nodes == nodes and edges_of(data) == spelled(edges)


def test_a_mat_file_without_a_plain_adjacency_matrix_lists_its_variables(tmp_path):
    scipy.io.savemat(tmp_path / "g.mat", {"calls": np.eye(3), "mails": np.eye(3)})
    with pytest.raises(RegeError, match="variables are calls, mails"):
        Files(edges=tmp_path / "g.mat").read()


def test_classes_from_any_file_are_text(tmp_path):
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, dict(enumerate([0, 1, 1, -1])), "class")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    by_node = write(tmp_path, json.dumps(dict(graph.nodes(data="class"))), "y.json")
    for labels in (None, by_node):
        data = Files(edges=tmp_path / "g.graphml", labels=labels).read()
        assert data.class_names == ("0", "1") and data.classes.tolist() == [0, 1, 1, -1]
        assert data.graph.features is None


def test_an_npz_of_named_arrays(tmp_path):
    arrays = {"edges": [[0, 1], [1, 2], [0, 2]], "node_features": np.eye(4), "y": [0, 1, 0, -1]}
    np.savez(tmp_path / "g.npz", **arrays)
    data = Files(edges=tmp_path / "g.npz").read()
    assert edges_of(data) == spelled("0-1 1-2 0-2") and data.classes.tolist() == [0, 1, 0, -1]
    assert data.graph.features.shape == (4, 4)
