"""`as_data`, the first step of `rege_bench.embed`."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from plain import ROOT
from test_edge_tables import edges_of, spelled, write
from test_node_tables import labels_of
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import from_networkx

from rege_bench.data.convert import as_data, node_keys
from rege_bench.errors import RegeError

ENDS, WEIGHTS = torch.tensor([[0, 1, 2], [1, 2, 3]]), torch.tensor([2.0, 5.0, 1.0])
EDGES = [(0, 1, 2.0), (1, 2, 5.0), (2, 3, 1.0)]
PATH = nx.Graph([(u, v, {"weight": w}) for u, v, w in EDGES])
FRAME = pd.DataFrame(EDGES, columns=["source", "target", "weight"])


def pyg(**attributes):
    return Data(**{"x": torch.eye(4), "edge_index": ENDS, **attributes})


GRAPHS = {
    "networkx": PATH,
    "a DataFrame": FRAME,
    "a DataFrame without names": pd.DataFrame(EDGES),
    "a DataFrame as a matrix": nx.to_pandas_adjacency(PATH),
    "a list": EDGES,
    "a dense tensor": torch.tensor(nx.to_numpy_array(PATH)),
    "a sparse tensor": torch.tensor(nx.to_numpy_array(PATH)).to_sparse(),
    "a SciPy matrix": sp.lil_matrix(nx.to_numpy_array(PATH)),
    "edge_weight": pyg(edge_weight=WEIGHTS),
    "[E, 1] weights": pyg(edge_weight=WEIGHTS[:, None]),
    "edge_attr": pyg(edge_attr=WEIGHTS[:, None]),
    "[E, 2] edge_index": pyg(edge_index=ENDS.T, edge_weight=WEIGHTS),
    "adj_t": ToSparseTensor()(pyg(edge_weight=WEIGHTS)),
    "from_networkx": from_networkx(PATH),
}


@pytest.mark.parametrize("form", GRAPHS)
def test_every_form_of_a_graph_gives_the_same_one(form):
    data = as_data(GRAPHS[form], labels={3: "q", 0: "p"})
    assert edges_of(data) == spelled("0-1=2 1-2=5 2-3") and data.graph.directed is None
    assert node_keys(data) == [0, 1, 2, 3] and labels_of(data) == ["p", None, None, "q"]


def test_direction_comes_from_a_digraph_or_from_the_setting():
    arcs = np.triu(nx.to_numpy_array(PATH)).tolist()
    digraph = nx.DiGraph([(u, v, {"weight": w}) for u, v, w in EDGES])
    assert as_data(digraph).graph.directed.toarray().tolist() == arcs
    for form in ("a DataFrame", "edge_weight", "adj_t"):
        assert as_data(GRAPHS[form], directed=True).graph.directed.toarray().tolist() == arcs


def test_a_wide_edge_attr_is_used_only_by_a_named_column():
    graph = pyg(edge_attr=torch.stack([-WEIGHTS, WEIGHTS], dim=1))
    assert edges_of(as_data(graph)) == spelled("0-1 1-2 2-3")
    assert "ignored edge_attr" in as_data(graph).notes[0]
    assert edges_of(as_data(graph, weight_column=2)) == spelled("0-1=2 1-2=5 2-3")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0.0, 1.0, -1.0, np.nan]),
        torch.tensor([[0], [1], [-1], [-100]]),
        np.array([[1, 0], [0, 1], [0, 0], [0, 0]]),
        [np.int8(0), torch.tensor(1), None, pd.NA],
        {1: [1], 0: [0]},
        pd.Series([1, 0], index=[1, 0]),
        pd.DataFrame({"node": [1, 0], "y": [1, 0]}),
    ],
)
def test_every_form_of_labels_gives_the_same_ones(labels):
    assert labels_of(as_data(PATH, labels=labels)) == [0, 1, None, None]


def test_an_array_for_nodes_in_another_order_follows_the_graph_and_warns():
    data = as_data(nx.Graph([(2, 0), (0, 1)]), labels=["first", "second", "third"])
    assert node_keys(data) == [2, 0, 1] and labels_of(data) == ["first", "second", "third"]
    assert "starts 2, 0, 1" in data.notes[-1]
    assert "Warning" not in str(as_data(PATH, labels=list("pqpq")).notes)


NODES = pd.DataFrame(
    {"age": [30, 50, 70, 20], "id": [2, 0, 3, 1], "town": list("abab"), "bad": [1, 0, 1, 0]}
)


def test_python_takes_what_the_command_takes(tmp_path):
    edges = write(tmp_path, FRAME.to_csv(index=False), "e.csv")
    nodes = write(tmp_path, NODES.to_csv(index=False), "n.csv")
    attributed = PATH.copy()
    nx.set_node_attributes(attributed, NODES.set_index("id").to_dict("index"))
    results = [
        as_data(edges, nodes, nodes, label_column="bad"),
        as_data(str(edges), str(nodes), "bad"),
        as_data(FRAME, NODES, NODES, label_column="bad", id_column=2),
        as_data(FRAME, NODES, label_column="bad"),
        as_data(PATH, NODES, "bad"),
        as_data(PATH, NODES, NODES["bad"]),
        as_data(PATH, NODES.drop(columns="bad"), NODES["bad"].to_numpy()),
        as_data(PATH, NODES.set_index("id"), NODES.set_index("id")["bad"]),
        as_data(attributed, ["age", "town", "bad"], "bad"),
    ]
    x = results[0].graph.x.toarray()
    assert x[:, 0].argsort().tolist() == [1, 2, 0, 3] and x[:, 1].tolist() == [0, 0, 1, 1]
    for data in results:
        assert data.graph == results[0].graph and data.classes.tolist() == [0, 0, 1, 1]
    again = as_data(FRAME, NODES[["town", "id", "age"]][:2], encoding=results[0].encoding)
    np.testing.assert_array_equal(again.graph.x.toarray()[[0, 2]], x[[0, 2]])


def test_networkx_marks_the_two_sides():
    assert as_data(nx.complete_bipartite_graph(1, 2)).side.tolist() == [0, 1, 1]
    assert as_data(PATH).side is None


def test_a_split_by_node():
    split = as_data(PATH, labels=list("pqpq"), split={0: "train", 1: "train", 3: "test"}).split
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1], [3])


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((None,), {}, "A NoneType is not"),
        ((HeteroData(),), {}, "to_homogeneous"),
        ((Data(x=torch.eye(2)),), {}, "neither edge_index nor adj_t"),
        ((pyg(edge_index=torch.zeros(3, 3)),), {}, r"shape \[2, E\]"),
        ((pyg(edge_weight=WEIGHTS[:2]),), {}, "2 rows, for 3 edges"),
        ((pyg(edge_weight=-WEIGHTS),), {}, "add weight_column='none'"),
        ((nx.Graph([(0, 1, {"weight": "heavy"})]),), {}, "the weight is 'heavy'"),
        ((FRAME[["source"]],), {}, "an edge needs two ids"),
        ((FRAME,), {"source_column": "who", "target_column": 2}, "source_column='who' names none"),
        ((FRAME,), {"colour": 1}, "no setting colour"),
        ((FRAME,), {"directed": "perhaps"}, "directed='perhaps'"),
        ((FRAME.astype(str) + "x", np.eye(4)), {"weight_column": "none"}, "Give each its id"),
        ((PATH, [[1], [1, 2], [1], [1]]), {}, "features is not a table or a matrix"),
        ((PATH, np.ones((4, 2, 2))), {}, "not n × f"),
        ((PATH, "colour"), {}, "no attribute"),
        ((PATH, None, {0: ["p", "q"], 1: ["p"]}), {}, "only one class"),
        ((PATH, None, np.ones((4, 2))), {}, "not one-hot"),
        ((PATH, None, {9: "p", 0: "q"}), {}, "such as '9', are not in the graph"),
        ((PATH, None, 3.5), {}, "labels is not one value for each node"),
        ((PATH, None, [{}, {}, {}, {}]), {}, "unhashable"),
    ],
)
def test_bad_input_raises_only_a_rege_error(arguments, settings, message):
    with pytest.raises(RegeError, match=message):
        as_data(*arguments, **settings)


def test_a_benchmark_graph_loads_without_the_parsers():
    code = (
        "import sys; from rege_bench.data import attacked, embedded, published;"
        " embedded.Karate().load();"
        " assert not {'pandas', 'pyarrow', 'sklearn', 'networkx'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
