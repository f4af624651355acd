"""Checks on the published graphs, which run where REGE_BENCH_MIRROR is set."""

import csv
import json

import numpy as np
import pytest

from rege_bench.attacks.poisoning import poison, reference_file
from rege_bench.data.attacked import ProGnnMeta
from rege_bench.data.edge_split import split_edges
from rege_bench.data.published import Citation, Social
from rege_bench.graph import entries_at
from rege_bench.papers.published import protocol
from rege_bench.reporting.catalogue import Catalogue, Cell
from rege_bench.runs.records import read_reference
from rege_bench.storage import REFERENCE
from rege_bench.uncertainty import conformal
from rege_bench.uncertainty.model_radii import ModelRadii
from scripts.pack_reference import flips_of, poisoning_of

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "train", "added", "removed"),
    [
        ("cora", 2485, 5069, 247, 502, 4),
        ("citeseer", 2110, 3668, 210, 365, 1),
        ("cora_ml", 2810, 7981, 280, 750, 48),
        ("polblogs", 1222, 16714, 121, 1385, 286),
        ("pubmed", 19717, 44324, 1971, 4432, 0),
    ],
)
def test_the_benchmark_graphs_have_their_published_sizes(name, nodes, edges, train, added, removed):
    data = Citation(
        graph=name, lcc=True, source="planetoid" if name == "pubmed" else "nettack"
    ).load()
    present = entries_at(data.graph.adjacency, ProGnnMeta().flips(data))
    assert (data.graph.num_nodes, data.graph.num_edges, len(data.split.train)) == (
        nodes,
        edges,
        train,
    )
    assert ((present == 0).sum(), (present == 1).sum()) == (added, removed)


def test_the_autoencoders_graphs():
    data = Citation(graph="citeseer", source="planetoid").load(split=False)
    split, labelled = (
        split_edges(data.graph, 0),
        data.graph.edges[(data.classes[data.graph.edges] >= 0).all(axis=1)],
    )
    assert (split.train.num_edges, len(split.validation.edges), len(split.test.edges)) == (
        3870,
        227,
        455,
    )
    assert (data.classes < 0).sum() == 15 and np.equal(*data.classes[labelled].T).mean() > 0.7
    assert Social(graph="Flickr").load(split=False).graph.x.shape == (7575, 12047)


def test_a_published_attack_refuses_another_split(cli):
    assert "Pro-GNN's split" in cli.refused("dataset=cora attack=prognn_meta dataset.split_seed=1")


def test_the_gcn_matches_its_published_score_and_rege_defends(cli):
    assert "published: 0.704" in cli("dataset=cora attack=prognn_meta defense=gcn").out
    cli("dataset=cora attack=prognn_meta defense=rege_d runs=1")
    gcn, rege = (np.mean(record["metrics"]["accuracy"]) for record in cli.records())
    assert gcn == pytest.approx(0.704, abs=0.02) and rege > 0.78


@pytest.mark.parametrize(
    ("attack", "extra"), [("meta", ""), ("minmax", ""), ("grad", "dataset.lcc=false")]
)
def test_the_committed_flips_give_the_committed_cell(attack, extra, cli):
    cli(f"dataset=cora attack={attack} attack.source=reference defense=gcn {extra}")
    cell = Cell("node_classification", "cora", attack, 0.1, "gcn")
    committed, (record,) = (
        Catalogue([], read_reference()).result(cell, protocol(cell)),
        cli.records(),
    )
    assert record["fingerprints"] == committed.record["fingerprints"]
    assert np.mean(record["metrics"]["accuracy"]) == pytest.approx(
        committed.mean("accuracy"), abs=0.01
    )


def test_every_committed_attack_has_its_flips_and_every_file_is_reached():
    reached = set()
    attacked = {
        r.graph + json.dumps(r.config["attack"]): r
        for r in Catalogue([], read_reference()).reference
        if "source" in r.config.get("attack", {})
    }
    for result in attacked.values():
        if flips_of(result):
            given = poisoning_of(result)
            assert poison(*given).fingerprint == flips_of(result)
            reached.add(reference_file(*given))
    assert reached == set((REFERENCE / "flips").iterdir())


def test_conformal_coverage_over_100_resplits_of_cora():
    data = Citation(graph="cora", lcc=True).load()
    result, rng = ModelRadii().of(data.graph, data.labels()), np.random.default_rng(0)
    scores = conformal.scores(result.low_quantile, result.high_quantile, result.targets)[
        result.held_out
    ]
    halves = [np.split(rng.permutation(scores), 2) for _ in range(100)]
    for per_dimension in (True, False):
        coverage = np.mean(
            [
                fresh <= conformal.correction(calibration, 0.05, per_dimension)
                for calibration, fresh in halves
            ]
        )
        assert 0.945 <= coverage <= 0.96


def test_cora_as_shuffled_csv_with_text_ids_scores_as_the_built_in_one(cli, tmp_path):
    data, rng = Citation(graph="cora", lcc=True).load(), np.random.default_rng(0)
    ids = np.array([f"paper-{k:x}" for k in rng.permutation(2485)])
    parts = {
        "train": data.split.train,
        "validation": data.split.validation,
        "test": data.split.test,
    }
    tables = {
        "edges": ids[data.graph.edges].tolist(),
        "features": [
            [node, *row]
            for node, row in zip(ids, data.graph.x.toarray().astype(int).tolist(), strict=True)
        ],
        "labels": [[node, f"topic {c}"] for node, c in zip(ids, data.classes, strict=True)],
        "split": [[ids[node], part] for part, nodes in parts.items() for node in nodes],
    }
    for kind, rows in tables.items():
        with (tmp_path / f"{kind}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows[k] for k in rng.permutation(len(rows)))
    cli(
        "attack=none defense=gcn dataset=files",
        *(f"dataset.{kind}={tmp_path / kind}.csv" for kind in tables),
    )
    cli("attack=none defense=gcn dataset=cora")
    mine, built_in = cli.records()
    assert mine["graph"] == built_in["graph"]
    assert np.mean(mine["metrics"]["accuracy"]) == pytest.approx(
        np.mean(built_in["metrics"]["accuracy"]), abs=0.01
    )
