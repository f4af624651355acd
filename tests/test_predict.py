"""A saved model on other graphs."""

import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from plain import ROOT
from torch_geometric.nn import GraphSAGE

import rege_bench as rb
from rege_bench.data.embedded import Synthetic
from rege_bench.own_graph.model_file import Stored
from scripts import kinds

pytestmark = pytest.mark.usefixtures("small_student")
STORED = ROOT / "tests" / "stored" / "model_2.safetensors"
GCN = rb.Undefended(training=rb.Training(epochs=20))


def tables(data, nodes, prefix="n"):
    """The part of a graph on some of its nodes, as a table of edges and one of nodes."""
    edges = data.graph.edges[np.isin(data.graph.edges, nodes).all(axis=1)]
    names = np.array([f"{prefix}{k}" for k in range(data.graph.num_nodes)])
    table = pd.DataFrame(data.graph.x[nodes].toarray()).add_prefix("x")
    table.insert(0, "id", names[nodes])
    table["kind"] = np.array([*"abcd"])[data.classes[nodes]]
    return pd.DataFrame(names[edges], columns=["source", "target"]), table


@pytest.fixture(scope="module")
def data():
    return Synthetic(nodes=300, features=40, words=6, signal=0.4).read()


@pytest.fixture(scope="module")
def fitted(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    rb.embed(*tables(data, np.arange(240)), "kind", method=rb.Auto(folds=2)).save(folder)
    return folder


def test_the_fitted_graph_in_any_order_gets_the_fitted_answers(data, fitted, monkeypatch):
    saved, (edges, nodes) = rb.load(fitted), tables(data, np.arange(240))
    monkeypatch.setattr(rb.Training, "run", lambda *_: pytest.fail("It trained."))
    graph = nx.Graph()
    graph.add_nodes_from(nodes["id"][::-1])
    graph.add_edges_from(edges.to_numpy()[::-1])
    again = saved.predict(graph, nodes.drop(columns="kind").iloc[:, ::-1])
    assert again.nodes == saved.nodes[::-1] and again.sets == saved.sets[::-1]
    for name in ("logits", "embeddings"):
        np.testing.assert_allclose(getattr(again, name)[::-1], getattr(saved, name), atol=1e-4)


def test_the_command_predicts_new_nodes_without_some_old_ones(data, fitted, cli, tmp_path):
    edges, nodes = tables(data, np.arange(20, 300))
    edges.to_csv(tmp_path / "e.csv", index=False)
    nodes.to_csv(tmp_path / "n.csv", index=False)
    command = (
        f"task=predict fitted={fitted} dataset=files dataset.edges={tmp_path}/e.csv"
        f" dataset.features={tmp_path}/n.csv"
    )
    out = cli(command, f"output={tmp_path}/a dataset.label_column=kind").out
    assert "220 nodes are known to the model and 60 are new; 20 of its nodes are absent" in out
    assert "On 60 labels that the model had not seen" in out
    scored = pd.read_csv(tmp_path / "a" / "predictions.csv")
    assert scored["node"].tolist() == nodes["id"].tolist()
    right = (scored["prediction"] == nodes["kind"])[-60:].mean()
    assert right == cli.records()[0]["metrics"]["accuracy"][0] > 0.8

    cli(command, f"output={tmp_path}/b")
    blind = pd.read_csv(tmp_path / "b" / "predictions.csv")
    assert blind.drop(columns="label").equals(scored.drop(columns="label"))
    assert "replace the fitted model" in cli.refused(command, f"output={fitted} overwrite=true")
    assert "fitted" in cli.refused("task=predict")


def test_a_wholly_new_graph_is_predicted_and_covered(fitted):
    other = Synthetic(nodes=400, features=40, words=6, signal=0.4, seed=1).read()
    result = rb.load(fitted).predict(*tables(other, np.arange(400), prefix="m"), "kind")
    assert result.metrics["accuracy"] > 0.8 and result.metrics["set_coverage"] > 0.85
    assert result.metrics["ece"] < 0.08


def test_another_graph_with_the_same_numbers_is_not_taken_for_the_fitted_one():
    first, other = kinds.hubs(0, n=300), kinds.hubs(1, n=300)
    model = rb.embed(first, method=rb.Auto(experts=["hops", "place", "propagation"], folds=2))
    result = model.predict(other)
    assert "0 nodes are known" in " ".join(result.notes) and result.metrics["accuracy"] > 0.45
    for given in (model.predict(first), model.predict(other, same_nodes=True)):
        assert "300 nodes are known" in " ".join(given.notes)


def test_the_graph_is_read_as_the_fitted_one_was():
    graph = kinds.direction(0, n=200)
    arcs = pd.DataFrame(np.transpose(graph.graph.directed.nonzero()), columns=["source", "target"])
    labels = dict(enumerate(graph.classes))
    method = rb.Auto(experts=["labels"], folds=2)
    model = rb.embed(
        arcs, labels={k: labels[k] for k in np.unique(arcs)}, directed=True, method=method
    )
    np.testing.assert_allclose(model.predict(arcs).logits, model.logits, atol=1e-5)


def test_a_model_of_a_raw_matrix_does_not_rescale_a_later_table():
    data = kinds.customers(0, n=100)
    model = rb.embed(data, method=rb.Auto(experts=["features"], folds=2))
    table = pd.DataFrame(data.graph.x.toarray()).add_prefix("x")
    np.testing.assert_allclose(
        model.predict(data.graph.adjacency, table).logits, model.logits, atol=1e-4
    )


def test_without_labels_new_nodes_are_embedded_beside_their_like(data):
    edges, nodes = tables(data, np.arange(240))
    model = rb.embed(edges, nodes.drop(columns="kind"))
    edges, nodes = tables(data, np.arange(300))
    z = model.predict(edges, nodes.drop(columns="kind")).embeddings
    nearest = (z[240:] @ z[:240].T).argmax(axis=1)
    assert (data.classes[nearest] == data.classes[240:]).mean() > 0.7


def test_what_cannot_be_predicted_says_why(small, tmp_path):
    class Guess(rb.Defense):
        def fit(self, graph, labels, seed):
            return rb.Fit(np.eye(3)[small.classes])

    a, weighted = small.graph.adjacency, nx.karate_club_graph()
    with pytest.raises(rb.RegeError, match="Guess writes its own `fit`"):
        rb.embed(small, method=Guess()).predict(small)
    own = rb.embed(small, method=GCN, network=lambda f, c: GraphSAGE(f, 8, 2, c))
    assert own.predict(small).predictions == own.predictions
    with pytest.raises(rb.RegeError, match="trained on 30 features, and this graph has 0"):
        own.predict(a)
    own.save(tmp_path)
    with pytest.raises(rb.RegeError, match="only by pickling"):
        rb.load(tmp_path).predict(small)
    by_ids = rb.embed(weighted, labels="club", method=GCN)
    with pytest.raises(rb.RegeError, match="only by their ids"):
        by_ids.predict(nx.relabel_nodes(weighted, "n{}".format))
    with pytest.raises(rb.RegeError, match="trained on edge weights"):
        by_ids.predict(nx.Graph(weighted.edges))
    with pytest.raises(rb.RegeError, match="damaged"):
        replace(own, model=Stored({"array": "x"}, {})).predict(small)


def test_a_plugins_model_opens_without_it_and_predicts_with_its_folder(cli, tmp_path, monkeypatch):
    plugin, graph = f"--config-dir {ROOT}/examples/plugin", "dataset.nodes=60"
    cli(plugin, graph, f"task=embed defense=two_layers training.epochs=5 output={tmp_path}/a")
    monkeypatch.delitem(sys.modules, "two_layers")
    command = f"{graph} task=predict fitted={tmp_path}/a output={tmp_path}/b"
    assert "give its --config-dir" in cli.refused(command)
    cli(plugin, command)
    np.testing.assert_allclose(*(rb.load(tmp_path / name).logits for name in "ab"), atol=1e-5)


def aged_karate():
    nodes = pd.DataFrame({"id": range(34), "age": np.arange(34) + 20, "belt": ["a", "b"] * 17})
    return nx.karate_club_graph(), nodes


def test_a_model_of_format_2_opens_whole_and_predicts_what_it_did():
    """The file is `rb.embed(*aged_karate(), "club", method=rb.Auto(width=8))`, as a release saved
    it. The predictors' class and field names are part of the format."""
    saved = rb.load(STORED)
    again = saved.predict(*aged_karate())
    np.testing.assert_allclose(again.logits, saved.logits, atol=1e-3)
    np.testing.assert_allclose(again.embeddings, saved.embeddings, atol=1e-3)
    assert saved.scorecard["method"][0] == "auto" and len(saved.anomalies()) == 34
