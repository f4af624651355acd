import csv
import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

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
from rege_bench.own_graph import folder
from rege_bench.own_graph.tables import write_table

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


def test_earlier_output_is_overwritten_only_on_request(cli, tmp_path):
    command, radii = (
        f"task=embed dataset=karate defense=gcn output={tmp_path}",
        tmp_path / "radii.csv",
    )
    radii.write_text("mine")
    assert "overwrite=true" in cli.refused(command)
    assert radii.read_text() == "mine"
    cli(command, "overwrite=true")
    assert radii.read_text().startswith("node,")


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


def test_a_model_of_format_1_opens_whole():
    saved = rb.load(ROOT / "tests" / "stored" / "model.safetensors")
    assert (
        saved.nodes[:2] == [0, 1]
        and saved.predictions[0] == "Mr. Hi"
        and saved.lower.shape == (34, 2)
    )
    assert saved.weights["first.weight"].shape == (34, 16)
    np.testing.assert_allclose(saved.ddr, FIGURE_3B, atol=0.025)
    assert saved.uncertain_edges(3)["uncertainty"].is_monotonic_decreasing
    with pytest.raises(rb.RegeError, match="saved by release 0.1.0"):
        saved.predict(nx.karate_club_graph())


def test_a_model_of_format_1_can_be_saved_again(tmp_path):
    old = rb.load(ROOT / "tests" / "stored" / "model.safetensors")
    old.save(tmp_path)
    again = rb.load(tmp_path)
    assert again.radii.equals(old.radii) and again.predictions == old.predictions


@pytest.fixture(scope="module")
def karate():
    return rb.embed(nx.karate_club_graph(), labels="club")


def test_the_files_have_their_columns_and_their_order(karate, tmp_path):
    karate.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(folder.FILES)
    files = {path.stem: pd.read_csv(path) for path in tmp_path.glob("*.csv")}
    predictions, edges = files["predictions"], files["uncertain_edges"]
    assert list(predictions) == [
        *("node", "prediction", "confidence", "set", "label", "p_Mr. Hi", "p_Officer")
    ]
    assert predictions["label"].tolist() == [c for _, c in nx.karate_club_graph().nodes("club")]
    assert [json.loads(names)[0] for names in predictions["set"]] == karate.predictions
    np.testing.assert_allclose(predictions.filter(like="p_").sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(predictions.filter(like="p_").max(axis=1), predictions["confidence"])
    assert set(zip(edges["source"], edges["target"], strict=True)) == set(
        nx.karate_club_graph().edges
    )
    assert list(files["anomalies"]) == ["node", "score"] and len(files["anomalies"]) == 34
    assert list(files["missing_links"]) == ["source", "target", "score"]
    for name in ("uncertain_edges", "anomalies", "missing_links"):
        assert files[name].iloc[:, -1].is_monotonic_decreasing
    assert list(files["scorecard"])[:3] == ["method", "accuracy", "macro_f1"]
    loaded = rb.load(tmp_path)
    assert all(table.equals(loaded.tables()[name]) for name, table in karate.tables().items())


def test_tables_are_written_as_the_csv_module_reads_them(tmp_path):
    text = ["a,b", 'q"', "two\nlines", "", None, "é", (1, 2), True]
    numbers = [0.1, 1e-9, np.nan, -2, 3, np.inf, 5, 6]
    write_table(pd.DataFrame({"=x,": text, "y": numbers, "n": range(8)}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=x,", "y", "n"]
    assert [row[0] for row in rows] == ["" if cell is None else str(cell) for cell in text]
    np.testing.assert_allclose([float(row[1] or "nan") for row in rows], numbers)


def contents(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.is_file()}


def test_a_failure_or_a_kill_at_any_step_leaves_old_or_new_files_and_never_both(
    tmp_path, monkeypatch
):
    """A kill is a copy of the folder taken at that step, which the next use has to mend."""
    old = dict.fromkeys(folder.FILES[:3], "old") | {"mine.txt": "mine"}
    new = dict.fromkeys(folder.FILES[1:4], "new") | {"mine.txt": "mine"}
    rename, outcomes = Path.replace, []
    for fatal in range(9):
        out, killed, steps = tmp_path / f"out{fatal}", tmp_path / f"killed{fatal}", iter(range(99))
        out.mkdir()
        for name, text in old.items():
            (out / name).write_text(text)

        def failing(source, target, out=out, killed=killed, fails=fatal.__eq__, steps=steps):
            if fails(next(steps)):
                shutil.copytree(out, killed)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return rename(source, target)

        monkeypatch.setattr(Path, "replace", failing)
        try:
            with folder.replacing(out, overwrite=True) as staging:
                for name in folder.FILES[1:4]:
                    (staging / name).write_text("new")
        except rb.RegeError as error:
            assert "No space left" in str(error)
            assert not {"old", "new"} <= set(contents(killed).values())
            folder.recover(killed)
            assert contents(killed) == old
        outcomes.append(contents(out))
        assert len(list(out.iterdir())) == 4
    assert outcomes == [old] * 8 + [new]


def test_a_full_disk_keeps_the_earlier_output(karate, tmp_path, monkeypatch):
    karate.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(rb.RegeError, match="No space left"):
        replace(karate, embeddings=karate.embeddings + 1).save(tmp_path, overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_output_never_replaces_an_input(cli, tmp_path):
    edges = tmp_path / "missing_links.csv"
    edges.write_text("a,b\nb,c\n")
    command = f"task=embed dataset=files dataset.edges={edges} output={tmp_path} overwrite=true"
    assert "which the output would replace" in cli.refused(command)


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
