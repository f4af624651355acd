"""The scorecard, the sets, the radius and the three rankings, on graphs whose truth is known."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import f1_score, roc_auc_score

import rege_bench as rb
from rege_bench.data.anomalies import inject
from rege_bench.data.embedded import Synthetic
from rege_bench.graph import entries_at
from rege_bench.own_graph.links import missing_links
from rege_bench.own_graph.scorecard import row_of
from rege_bench.own_graph.verdict import POOR, verdict
from rege_bench.uncertainty.prediction_sets import PredictionSets, calibration_error, temperature_of
from rege_bench.uncertainty.rewiring import rewired
from scripts import kinds

pytestmark = pytest.mark.usefixtures("small_student")
LIGHT = rb.Auto(experts=["features", "smoothed", "place", "labels", "label_forest"], folds=3)


@pytest.fixture(scope="module")
def damaged():
    """A graph that has lost edges, gained false ones and odd nodes, and hides half its labels."""
    data, rng = Synthetic(nodes=800, signal=0.25, degree=8).read(), np.random.default_rng(0)
    graph, odd = inject(data.graph, 1, 12, 50, seed=0)
    lost = rng.permutation(data.graph.edges)[:300]
    false = np.unique(np.sort(rng.permutation(800)[:300].reshape(-1, 2), axis=1), axis=0)
    false = false[entries_at(graph.adjacency, false) == 0]
    graph = graph.flip(np.r_[lost, false])
    result = rb.embed(graph.adjacency, graph.x, np.where(np.arange(800) < 400, data.classes, -1))
    return result, graph, data, odd, false


def test_the_scorecard_foretells_the_nodes_without_labels(damaged):
    result, _, data, *_ = damaged
    card, truth = result.scorecard.set_index("method"), data.classes[400:]
    assert list(card.index) == [
        "auto",
        "majority class",
        "features alone",
        "label propagation",
        "GCN",
    ]
    right = np.array(result.predictions)[400:] == truth
    assert card.loc["auto", "accuracy"] == pytest.approx(right.mean(), abs=0.04)
    assert card.loc["auto", "accuracy"] > card["accuracy"].iloc[1:].max() - 0.015
    assert calibration_error(result.probabilities[400:], truth) < 0.05
    assert np.mean([y in names for y, names in zip(truth, result.sets[400:], strict=True)]) > 0.87
    lost = card["accuracy"] - card["attacked_accuracy"]
    assert lost["features alone"] == 0 and lost["GCN"] > 0.03
    assert not any(line.startswith(POOR) for line in result.verdict)


def test_false_edges_and_odd_nodes_rank_high(damaged):
    result, graph, _, odd, false = damaged
    is_false = entries_at(graph.without_edges().flip(false).adjacency, result.edges) > 0
    assert roc_auc_score(is_false, result.edge_uncertainty) > 0.8
    assert roc_auc_score(odd, result.oddness) > 0.7


def test_the_radius_covers_fresh_rewirings(damaged):
    result, graph, *_ = damaged
    predictor, rng = result.fitted().predictor, np.random.default_rng(5)
    moved = [predictor.embeddings(rewired(graph, None, rng)) for _ in range(20)]
    inside = np.linalg.norm(moved - result.embeddings, axis=2) <= result.radius
    assert 0.88 < inside.mean() < 0.92


def test_the_embedding_serves_another_model(damaged):
    from sklearn.neighbors import KNeighborsClassifier

    result, _, data, *_ = damaged
    z, y = result.embeddings, data.classes
    assert z.shape == (800, 64) and np.linalg.matrix_rank(z) == 64
    assert KNeighborsClassifier().fit(z[:400], y[:400]).score(z[400:], y[400:]) > 0.85


def test_a_rewiring_moves_edges_and_keeps_weights_direction_and_sides():
    rng, sides = np.random.default_rng(0), (np.arange(300) >= 200).astype(int)
    weighted, directed = kinds.weights(0, n=300).graph, kinds.direction(0, n=300).graph
    moved = rewired(weighted, None, rng)
    np.testing.assert_array_equal(*(np.sort(g.adjacency.data) for g in (moved, weighted)))
    kept = (moved.adjacency * weighted.adjacency).nnz / weighted.adjacency.nnz
    assert kept == pytest.approx(0.95, abs=1e-3)
    moved = rewired(directed, None, rng)
    assert (moved.directed.maximum(moved.directed.T) != moved.adjacency).nnz == 0
    assert (sides[rewired(kinds.two_sides(0, n=300).graph, sides, rng).edges].sum(1) == 1).all()


def test_missing_links_beat_adamic_adar_and_join_the_two_sides():
    rng, whole = np.random.default_rng(0), nx.random_geometric_graph(800, 0.05, seed=0)
    graph = rb.Graph(nx.to_scipy_sparse_array(whole))
    left = graph.flip(rng.permutation(graph.edges)[: graph.num_edges // 10])
    places = torch.tensor([place for _, place in whole.nodes("pos")])
    features = torch.cat([(20 * places).sin(), (20 * places).cos()], dim=1)
    ours = missing_links(left, features, None, 100, rng)[0]
    a = left.adjacency.toarray()
    scores = np.triu(a @ (a / np.log(left.degree.clip(min=2))[:, None]) * (a == 0), k=1)
    theirs = np.c_[np.unravel_index(np.argsort(-scores, axis=None)[:100], a.shape)]
    assert not entries_at(left.adjacency, ours).any() and len(np.unique(ours, axis=0)) == 100
    assert entries_at(graph.adjacency, ours).sum() > entries_at(graph.adjacency, theirs).sum()

    sides = (np.arange(300) >= 200).astype(int)
    links = missing_links(kinds.two_sides(0, n=300).graph, torch.zeros(300, 0), sides, 50, rng)[0]
    assert sides[links].sum(axis=1).tolist() == [1] * 50


@pytest.mark.parametrize("method", [LIGHT, rb.Undefended(training=rb.Training(epochs=50))])
def test_random_labels_score_at_chance_and_are_called_poor(method):
    data = Synthetic(nodes=400).read()
    labels = np.random.default_rng(0).integers(4, size=400)
    result = rb.embed(data.graph.adjacency, data.graph.x, labels, method=method)
    assert result.metrics["accuracy"] < 0.36 and result.probabilities.max(axis=1).mean() < 0.45
    assert f"{POOR}this is no better than guessing the commonest class." in result.verdict


def test_a_users_test_labels_change_the_scorecard_and_nothing_else(small):
    other = small.classes.copy()
    other[small.split.test] = (other[small.split.test] + 1) % 3
    first, second = (
        rb.embed(replace(small, classes=y), method=LIGHT) for y in (small.classes, other)
    )
    for name in ("logits", "in_set", "embeddings", "edge_uncertainty", "mdr"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    right = (first.logits.argmax(1) == small.classes)[small.split.test]
    assert first.metrics["accuracy"] == right.mean() > second.metrics["accuracy"] + 0.3


def test_the_terminal_says_when_a_rare_class_is_missed(cli, tmp_path):
    rng = np.random.default_rng(0)
    np.savetxt(tmp_path / "e.csv", rng.integers(300, size=(900, 2)), "%d", ",")
    (tmp_path / "y.csv").write_text(
        "".join(f"{k},{'fraud' if k < 18 else 'ok'}\n" for k in range(300))
    )
    out = cli(
        f"task=embed dataset=files dataset.edges={tmp_path}/e.csv dataset.labels={tmp_path}/y.csv"
        f" output={tmp_path}/out defense.experts=[hops,labels]"
    ).out
    assert "In its weakest class, 'fraud', it finds 0 of 18." in out
    assert "accuracy is 94.0%" in out and "POOR: it finds only 0 of 18 in 'fraud'" in out


def test_hand_worked_scores():
    p = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.75, 0.25]])
    y = np.array([0, 0, 1, 1])
    row = row_of("m", p, y, p > 0.3)
    assert (row["accuracy"], row["auc"], row["coverage"], row["set_size"]) == (0.75, 1, 0.75, 1.25)
    assert row["macro_f1"] == pytest.approx(f1_score(y, p.argmax(1), average="macro"))
    assert row["ece"] == pytest.approx((0.05 + 0.05 + 0.35 + 0.75) / 4)


def test_a_baseline_that_does_better_is_named():
    y = np.arange(400) % 2
    guesses = {"ours": np.where(np.arange(400) < 300, y, 1 - y), "majority class": 0 * y, "GCN": y}
    rows = [row_of(name, np.eye(2)[g], y, np.eye(2, dtype=bool)[g]) for name, g in guesses.items()]
    assert [line for line in verdict(rows, "ab") if POOR in line] == [f"{POOR}GCN does better."]


@pytest.mark.parametrize(
    ("count", "overconfidence", "prior"),
    [(2000, 3, [0.6, 0.35, 0.05]), (150, 1, [0.6, 0.35, 0.05]), (300, 1, [0.96, 0.02, 0.02])],
)
def test_sets_cover_a_rare_class_too(count, overconfidence, prior):
    """With few labels a rare class shares the common bar, even if guessing is right anyway."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        y = rng.choice(3, 4000, p=prior)
        logits = 1.2 * (1.2 * np.eye(3)[y] + rng.normal(size=(4000, 3))) + np.log(prior)
        p = softmax(overconfidence * logits, axis=1)
        hit = PredictionSets.of(p[:count], y[:count], p)(p)[np.arange(4000), y]
        covered.append([hit[count:][y[count:] == k].mean() for k in range(3)])
    np.testing.assert_allclose(np.mean(covered, axis=0)[1:], 0.9, atol=0.02)
    assert np.mean(covered, axis=0)[0] > 0.88
    assert temperature_of(3 * logits, y) == pytest.approx(3, rel=0.1)
