"""`defense=auto`: its parts against plain versions, and the whole on graphs of many kinds."""

import json

import networkx as nx
import numpy as np
import plain
import pytest
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.tree import ExtraTreeClassifier

import rege_bench as rb
from rege_bench.data.base import stratified_split
from rege_bench.defenses.auto.blend import Blend
from rege_bench.defenses.auto.inputs import FeatureScaling
from rege_bench.defenses.auto.linear import Linear
from rege_bench.defenses.auto.network import Deep
from rege_bench.defenses.auto.surroundings import Known, Surroundings, reading_of
from rege_bench.defenses.auto.trees import Trees
from rege_bench.models.saving import from_arrays, to_arrays
from rege_bench.models.triangles import common_neighbour_sums, triangles_at_nodes
from scripts import kinds


def surroundings(graph):
    return Surroundings(reading_of(graph), graph)


def labels_of(data, train=0.3, validation=0.2):
    split, y = stratified_split(data.classes, 0, train, validation), data.classes
    labels = rb.Labels(
        y.max() + 1, split.train, y[split.train], split.validation, y[split.validation]
    )
    return labels, split.test


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("hubs", 0.45), ("customers", 0.65), ("fraud", 0.6), ("direction", 0.7), ("weights", 0.7),
     ("two_sides", 0.8), ("idle_graph", 0.45), ("flags", 0.8)],
)  # fmt: skip
def test_one_configuration_learns_each_kind_and_holds_its_own_against_a_gcn(kind, expected):
    data = kinds.KINDS[kind](seed=7, n=2400 if kind == "fraud" else 700)
    labels, test = labels_of(data)
    ours, gcn = (
        f1_score(
            data.classes[test], method(data.graph, labels).logits.argmax(1)[test], average="macro"
        )
        for method in (rb.Auto(), rb.Undefended())
    )
    assert ours > max(expected, gcn - 0.03)


def test_triangles_and_common_neighbours_are_the_dense_ones(monkeypatch):
    monkeypatch.setattr("rege_bench.models.triangles.LOOKUPS_AT_ONCE", 20)
    graph = plain.random_graph(40, 0.2, seed=3)
    a, pairs = graph.adjacency.toarray(), np.argwhere(np.ones((40, 40)))
    np.testing.assert_array_equal(triangles_at_nodes(graph), np.diag(a @ a @ a) / 2)
    values = np.arange(40.0)[:, None]
    sums = common_neighbour_sums(graph, pairs, values)
    np.testing.assert_allclose(sums.reshape(40, 40), a @ (values * a))


def test_a_column_counts_the_same_in_any_unit():
    rng, none = np.random.default_rng(0), sp.csr_array((200, 200))
    table, counts = rng.lognormal(size=(200, 5)), rng.poisson(0.05, (200, 300)).astype(float)
    for columns in (table, counts, np.c_[table, counts]):
        graphs = [
            rb.Graph(none, columns * unit) for unit in (1, rng.lognormal(0, 4, columns.shape[1]))
        ]
        first, second = (FeatureScaling.of(graph)(graph) for graph in graphs)
        np.testing.assert_allclose(first.measurements, second.measurements, atol=1e-3)
        np.testing.assert_allclose(first.words.toarray(), second.words.toarray(), atol=1e-5)
        assert first.measurements.shape[1] == 5 * (columns is not counts)


def test_the_unit_of_the_weights_changes_nothing():
    data = kinds.weights(0, n=200)
    labels, method = labels_of(data)[0], rb.Auto(experts=["hops", "labels", "propagation"])
    heavy = data.graph.with_adjacency(data.graph.adjacency * 1024)
    np.testing.assert_allclose(method(data.graph, labels).logits, method(heavy, labels).logits)


def test_a_node_cannot_read_its_own_label():
    """Node 0 swaps labels with a node that has no edges, so that the classes keep their sizes."""
    data = kinds.weights(0, n=100)
    around = surroundings(rb.Graph(sp.block_diag([data.graph.adjacency, sp.csr_array((1, 1))])))
    classes = np.r_[data.classes, (data.classes[0] + 1) % 4]
    first, second = (
        Known(np.arange(101), y, 4).around(around)
        for y in (classes, classes[[100, *range(1, 100), 0]])
    )
    np.testing.assert_allclose(first[0], second[0], atol=1e-6)
    assert not np.allclose(first[1:], second[1:], atol=1e-3)


def test_the_linear_expert_is_a_logistic_regression_on_its_blocks():
    data = kinds.direction(0, n=300)
    around, names = surroundings(data.graph), ("own", "one_hop", "two_hops", "smoothed")
    blocks = [getattr(around, name).numpy() for name in names]
    table = np.hstack([(b - b.mean(0)) / b.var(0).sum() ** 0.5 for b in blocks])
    expected = LogisticRegression(C=1).fit(table, data.classes).predict_proba(table)
    expert = Linear.fit(around, Known(np.arange(300), data.classes, 3), names, penalty=1)
    np.testing.assert_allclose(expert.logits(around).softmax(1), expected, atol=0.03)


def test_trees_as_arrays_predict_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 6)).astype(np.float32), rng.integers(3, size=200)
    grown = [
        ExtraTreeClassifier(min_samples_leaf=3, random_state=k).fit(x[:200], y) for k in range(4)
    ]
    trees = Trees.joined([Trees.of(one.tree_, one.tree_.value[:, 0]) for one in grown])
    np.testing.assert_allclose(trees.sums(x), sum(one.predict_proba(x) for one in grown), atol=1e-6)


def test_the_network_learns_from_the_labels_around_a_node_and_is_saved():
    data = kinds.direction(0, n=800)
    around = surroundings(data.graph)
    torch.manual_seed(0)
    expert = Deep.fit(around, Known(np.arange(600), data.classes[:600], 3))
    description, arrays = to_arrays(expert)
    logits = from_arrays(json.loads(json.dumps(description)), arrays).logits(around)
    assert torch.equal(logits, expert.logits(around))
    assert (logits.argmax(1).numpy() == data.classes)[600:].mean() > 0.8


def test_the_blend_drops_noise_and_cools_an_overconfident_expert():
    rng = np.random.default_rng(0)
    true_logits = 2 * rng.normal(size=(3000, 3))
    answers = (softmax(true_logits, axis=1).cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    opinions = {"loud": 4 * true_logits, "noise": rng.normal(size=(3000, 3)), "wrong": -true_logits}
    weights = Blend.fit(opinions, answers, np.full(3, 1 / 3)).weights
    assert 4 * weights["loud"] - weights.get("wrong", 0) == pytest.approx(1, abs=0.1)
    assert weights.get("noise", 0) < 0.05


def test_a_validation_label_reaches_the_blend_and_no_expert(small):
    labels = small.labels()
    shifted = rb.Labels(
        3, labels.train, labels.train_labels, labels.validation, (labels.validation_labels + 1) % 3
    )
    first, second = (rb.Auto().stack(small.graph, given, 0).folds[0] for given in (labels, shifted))
    for name in ("features", "labels", "propagation", "rege_plus"):
        assert torch.equal(first.opinions[name], second.opinions[name])


def test_it_stands_on_rege_plus_where_the_labelled_nodes_edges_are_poisoned():
    data = rb.dataset("synthetic", nodes=600, signal=0.4)
    labels, rng = data.labels(), np.random.default_rng(0)
    wrong = [
        rng.choice(np.flatnonzero(data.classes == (y + 1) % 4), 8) for y in labels.train_labels
    ]
    pairs = np.unique(np.sort(np.c_[labels.train.repeat(8), np.ravel(wrong)], axis=1), axis=0)
    ours, gcn = (method(data.graph.flip(pairs), labels) for method in (rb.Auto(), rb.Undefended()))
    right = [(fit.logits.argmax(1) == data.classes)[data.split.test].mean() for fit in (ours, gcn)]
    assert right[0] > max(0.85, right[1] + 0.15) and ours.details["blend"]["rege_plus"] > 0.1


def test_one_label_a_class_is_enough_to_predict():
    graph = rb.Graph(nx.to_scipy_sparse_array(nx.barbell_graph(8, 0)))
    labels = rb.Labels(2, np.array([0, 15]), np.array([0, 1]), np.arange(0), np.arange(0))
    assert rb.Auto()(graph, labels).logits.argmax(1).tolist() == [0] * 8 + [1] * 8


def test_an_unknown_expert_is_named(cli):
    assert "some of features, " in cli.refused("defense=auto defense.experts=[magic]")
