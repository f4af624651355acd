import csv
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from plain import ROOT
from second_device import second_device
from test_uncertainty import FIGURE_3B
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import rege_bench as rb
from rege_bench.data.embedded import Synthetic

QUICK = rb.REGE(patience=2, training=rb.Training(epochs=20, select="accuracy"))


pytestmark = pytest.mark.usefixtures("small_student")


def test_the_command_and_the_api_give_the_papers_karate_radii_and_the_same_fit(cli, tmp_path):
    cli(f"task=embed dataset=karate output={tmp_path / 'out'}")
    radii, saved = pd.read_csv(tmp_path / "out" / "radii.csv"), rb.load(tmp_path / "out")
    assert list(radii) == ["node", "degree", "ddr", "mdr", "radius"]
    np.testing.assert_allclose(radii["ddr"], FIGURE_3B, atol=0.025)
    assert saved.metrics["validation_accuracy"] > 0.8
    assert (tmp_path / "out" / "embedding.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_array_equal(
        rb.embed(nx.karate_club_graph(), labels="club").embeddings, saved.embeddings
    )


def test_pyg_networkx_and_scipy_agree_and_a_saved_model_reproduces_its_logits(small, tmp_path):
    a, x, y = small.graph.adjacency, small.graph.x.toarray(), small.classes
    pyg = Data(x=torch.tensor(x), edge_index=torch.tensor(np.stack(a.nonzero())), y=torch.tensor(y))
    results = [
        rb.embed(*given, method=QUICK)
        for given in (
            [pyg],
            [a, x, y],
            [nx.from_scipy_sparse_array(a), pd.DataFrame(x)[::-1], dict(enumerate(y))],
        )
    ]
    assert all(np.array_equal(result.embeddings, results[0].embeddings) for result in results)
    results[0].save(tmp_path)
    loaded, network = rb.load(tmp_path), QUICK.model.build(30, 3).eval()
    network.load_state_dict({name: torch.tensor(value) for name, value in loaded.weights.items()})
    np.testing.assert_allclose(
        network(QUICK.model.inputs(small.graph)).detach(), loaded.logits, atol=1e-5
    )
    assert loaded.radii.equals(results[0].radii) and loaded.predictions == results[0].predictions


def test_a_users_own_network(small):
    result = rb.embed(
        small.graph.adjacency,
        small.graph.x,
        small.classes,
        method=QUICK,
        network=lambda f, c: GraphSAGE(f, 24, 2, c),
    )
    assert result.embeddings.shape == (60, 24)
    assert np.mean(result.predictions == small.classes) > 0.8


@pytest.mark.parametrize(
    ("graph", "labels"),
    [
        (nx.path_graph(3), [0, None, 1]),
        (nx.cycle_graph(12), [0] * 6 + [1] * 6),
        (nx.star_graph(9), [0] + [1] * 9),
        (nx.empty_graph(6), ["a", "b"] * 3),
    ],
)
def test_odd_graphs_keep_every_node_and_fit_their_training_labels(graph, labels, tmp_path):
    result = rb.embed(
        graph,
        np.eye(2)[[int(label in (1, "b")) for label in labels]] * 10,
        labels,
        method=rb.REGE(training=rb.Training(epochs=30)),
    )
    result.save(tmp_path)
    assert np.isfinite(np.c_[result.embeddings, result.ddr, result.mdr]).all()
    assert (
        np.mean(
            [
                p == label
                for p, label in zip(result.predictions, labels, strict=True)
                if label is not None
            ]
        )
        >= 0.9
    )


@pytest.mark.parametrize(
    ("graph", "labels"),
    [(nx.karate_club_graph(), None), (nx.path_graph(4), ["only"] * 4), (nx.empty_graph(1), None)],
)
def test_without_two_classes_there_are_data_radii_and_autoencoder_embeddings(
    graph, labels, tmp_path
):
    (tmp_path / "predictions.csv").write_text("from an earlier run")
    result = rb.embed(graph, labels=labels)
    result.save(tmp_path, overwrite=True)
    assert result.embeddings.shape == (len(graph), 64) and result.predictions is None
    assert (
        pd.read_csv(tmp_path / "radii.csv")["mdr"].isna().all()
        and not (tmp_path / "predictions.csv").exists()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((nx.path_graph(3), [[1], [np.nan], [0]]), "NaN or infinity, first in row 1"),
        ((nx.path_graph(3), np.ones((2, 2))), "2 rows, and the graph has 3"),
        ((nx.path_graph(3), None, [0, 1]), "2 labels for 3 nodes"),
        ((nx.path_graph(3), None, "colour"), "No node has a label"),
        ((np.ones((2, 3)),), "must be square"),
        ((nx.Graph(),), "no nodes"),
        (("edges.csv",), "Cannot read edges.csv"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(rb.RegeError, match=message):
        rb.embed(*arguments)


def test_an_attack_alone_speaks_in_the_users_ids():
    graph = nx.relabel_nodes(nx.karate_club_graph(), "n{}".format)
    flips = rb.attack(graph, labels="club", method=rb.Meta(steps=10))
    assert len(flips) == 7 and {node for pair in flips for node in pair} <= set(graph)


def test_the_api_needs_no_hydra():
    code = (
        "import sys, rege_bench; rege_bench.embed; assert not {'hydra', 'wandb'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("method", [rb.Auto(experts=["smoothed"]), QUICK])
def test_changing_a_result_in_place_changes_no_later_one(method, small):
    given, settings = (
        (small.graph.adjacency, small.graph.x),
        rb.ModelRadii(teacher_epochs=2, width=4),
    )

    def arrays():
        result = rb.embed(small, method=method)
        intervals = rb.model_radii(*given, small.classes, settings=settings)
        parts = [vars(result), vars(result.predict(*given)), vars(intervals), result.weights]
        found = [value for part in parts for value in part.values()] + [rb.data_radii(small)]
        return [value for value in found if isinstance(value, np.ndarray)]

    first = arrays()
    expected = [values.copy() for values in first]
    for values in first:
        values[...] = 0
    for values, before in zip(arrays(), expected, strict=True):
        np.testing.assert_array_equal(values, before)


def test_too_many_classes_for_the_memory_are_refused_before_any_training(monkeypatch):
    data = Synthetic(nodes=2000, classes=1000, features=1000).load()
    monkeypatch.setattr("rege_bench.compute.usable_memory", lambda: 2e8)
    monkeypatch.setattr(rb.Training, "run", lambda *_: pytest.fail("It trained."))
    for work in (rb.embed, rb.model_radii, lambda _: rb.Auto()(data.graph, data.labels())):
        with pytest.raises(rb.RegeError, match="1,000 classes.* needs about"):
            work(data)


def test_data_radii_are_exact_or_absent(small):
    method = QUICK.model_copy(update={"scale": rb.Scale(exact_up_to=20, components=10, anchors=20)})
    result = rb.embed(small, method=method)
    assert result.ddr is None and result.radii["ddr"].isna().all()
    assert any(note.startswith("ddr is empty") for note in result.notes)
    with pytest.raises(rb.RegeError, match=r"scale=Scale\(exact_up_to=5001\)"):
        rb.data_radii(nx.cycle_graph(5001))


@pytest.mark.parametrize("labelled", [True, False])
def test_all_the_answers_come_from_a_second_device_too(labelled, small, tmp_path):
    given = small.graph.adjacency, small.graph.x, small.classes if labelled else None
    method = rb.Auto(folds=2, experts=["features", "hops", "labels", "propagation", "label_forest"])
    expected = rb.embed(*given, method=method)
    with second_device():
        rb.embed(*given, method=method).save(tmp_path)
        again = rb.load(tmp_path).predict(*given)
    np.testing.assert_allclose(abs(again.embeddings), abs(expected.embeddings), atol=0.02)


def test_odd_names_stay_text_in_every_output(tmp_path):
    names = ["=1+1", "a_b%", "<b>", "007", "NA", "-5", "$x^$", 'say "hi", ok']
    result = rb.embed(nx.cycle_graph(names), labels=["=cmd", "$\\frac$"] * 4, method=QUICK)
    result.save(tmp_path)
    for name in ("embeddings", "radii", "predictions"):
        with (tmp_path / f"{name}.csv").open(newline="") as file:
            assert [row["node"] for row in csv.DictReader(file)] == ["'=1+1", *names[1:]]
    for file in tmp_path.glob("*.csv"):
        assert not [
            cell
            for row in csv.reader(file.read_text().splitlines())
            for cell in row
            if cell.startswith("=")
        ]
    assert rb.load(tmp_path).nodes == names
