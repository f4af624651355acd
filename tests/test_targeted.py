"""Nettack, Pro-GNN's Nettack graphs, and the attacks on labels and features."""

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from options import run_on, task_of, with_other_labels
from plain import TINY, graph_of

from rege_bench.attacks.base import Perturbation
from rege_bench.attacks.nettack import Nettack, likelihood_ratios, logits_after_flips
from rege_bench.attacks.noise import FeatureNoise, LabelNoise
from rege_bench.attacks.targeted import Target, TargetedAttack
from rege_bench.data.embedded import Synthetic
from rege_bench.data.prognn_nettack import ProGnnNettack
from rege_bench.errors import RegeError
from rege_bench.graph import Graph
from rege_bench.tasks.base import Conditions


def log_likelihood(degrees):
    degrees = degrees[degrees >= 2]
    alpha = 1 + len(degrees) / np.log(degrees / 1.5).sum()
    return (np.log(alpha) + alpha * np.log(2) - (alpha + 1) * np.log(degrees)).sum()


@given(st.builds(plain.random_graph, st.just(20), st.floats(0.1, 0.5), st.integers(0, 99)))
def test_nettacks_scores_are_those_of_each_flipped_graph(graph):
    h, before = np.random.default_rng(0).normal(size=(20, 3)), graph.flip(np.array([[3, 4]]))
    logits, ratios = logits_after_flips(graph, h, 0), likelihood_ratios(before, graph, 0)
    for v in range(1, 20):
        flipped = graph.flip(np.array([[0, v]]))
        a_hat = plain.normalized(plain.dense(flipped.adjacency)).numpy()
        np.testing.assert_allclose(logits[v], (a_hat @ a_hat @ h)[0], atol=1e-5)
        apart = log_likelihood(before.degree) + log_likelihood(flipped.degree)
        pooled = log_likelihood(np.r_[before.degree, flipped.degree])
        assert ratios[v] == pytest.approx(2 * (apart - pooled), abs=1e-8)


def test_nettack_isolates_no_node_repeats_no_pair_and_stops_when_it_must():
    graph, h = graph_of([(0, 1), (0, 2), (2, 3)], 4), np.eye(2)[[0, 0, 0, 1]]
    pairs = Nettack(cutoff=100).flips_at(Target(0, 0, 9), h, graph, graph)
    assert sorted(pairs.tolist()) == [[0, 2], [0, 3]]
    assert len(Nettack(cutoff=100).flips_at(Target(0, 0, 9), h, graph.flip(pairs), graph)) == 0


def test_nettack_ruins_its_targets_and_spends_their_budgets():
    data = Synthetic().load()
    jobs = (
        task_of("attack=nettack", "defense=gcn", "attack.min_degree=8", flips, shorter=False)
        for flips in ("attack.per_target=0", "attack.per_target=null")
    )
    (clean, untouched), (attacked, conditions) = (run_on(data, task) for task in jobs)
    degrees = data.graph.degree[data.split.test]
    assert untouched.flips["added"] == untouched.flips["removed"] == 0
    assert conditions.flips["added"] + conditions.flips["removed"] == degrees[degrees >= 8].sum()
    assert f"It is scored on the attack's {(degrees >= 8).sum()} targets." in conditions.notes
    assert clean.metrics["accuracy"] > 0.9 and attacked.metrics["accuracy"] < 0.3


def test_a_targeted_attack_gets_its_targets_labels_and_no_others(small):
    task = task_of("attack=nettack", "defense=gcn", "attack.min_degree=5", "attack.max_targets=4")
    targets = task.attack.targets(small.graph, small.split.test)
    others = np.setdiff1d(np.r_[small.split.validation, small.split.test], targets)
    first, same, different = (
        task.perturbation(with_other_labels(small, nodes), Conditions())
        for nodes in (others[:0], others, targets)
    )
    assert len(targets) == 4 and np.isin(targets, small.split.test).all()
    assert first.fingerprint == same.fingerprint != different.fingerprint
    assert different.targets.tolist() == targets.tolist()


def test_each_targets_budget_is_checked_outside_the_attack(small):
    class Cheat(TargetedAttack):
        def flips(self, graph, labels, targets):
            return [graph.edges[:3], graph.edges[:0]]

    with pytest.raises(ValueError, match="3 flips for node 7, on a budget of 2"):
        Cheat(per_target=2)(small.graph, small.labels(), np.array([7, 8]), np.array([0, 0]))


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        ("nettack attack.min_degree=50", "No test node has attack.min_degree=50"),
        ("prognn_nettack", "use attack=nettack"),
        ("prognn_nettack attack.per_target=6", "attack.per_target=6"),
    ],
)
def test_a_targeted_attack_that_cannot_run_says_why(attack, message, cli):
    assert message in cli.refused(TINY, f"defense=gcn attack={attack}")


@pytest.mark.parametrize(
    ("name", "count"), [("cora", 83), ("citeseer", 63), ("polblogs", 540), ("pubmed", 186)]
)
def test_the_published_flips_touch_the_published_targets(name, count, mirror):
    usual, attack = task_of(f"dataset={name}").dataset.load(), ProGnnNettack(per_target=2)
    data = attack.with_its_split(usual)
    targets, flips = attack.targets(data), attack.flips(data)
    assert len(targets) == count and np.isin(targets, data.split.test).all()
    assert count < len(flips) <= 2 * count and np.isin(flips, targets).any(axis=1).all()
    assert (data.split == usual.split) == (name != "pubmed")


def test_the_task_takes_the_published_split_and_scores_the_targets(mirror):
    task = task_of("dataset=pubmed", "attack=prognn_nettack", "attack.per_target=0", "defense=gcn")
    conditions, data = Conditions(), task.attack.with_its_split(task.dataset.load())
    right = 186 * task.prepare(conditions)(0).metrics["accuracy"]
    assert right == pytest.approx(round(right)) and conditions.flips["added"] == 0
    assert conditions.fingerprints["split"] == data.split.fingerprint


def test_label_noise_changes_its_share_and_higher_rates_extend_lower_ones():
    data = Synthetic().load()
    labels = data.labels().for_attacker()
    few, many = (LabelNoise(rate=rate)(data.graph, labels) for rate in (0.1, 0.5))
    wrong = few.train_labels != labels.train_labels
    assert len(labels.train) == 60 and wrong.sum() == 6 and len(few.flips) == 0
    assert (many.train_labels != labels.train_labels).sum() == 30
    assert (many.train_labels == few.train_labels)[wrong].all()


def test_feature_noise_gives_its_share_of_the_nodes_another_nodes_features(small):
    graph = Graph(small.graph.adjacency, np.eye(60))
    source = FeatureNoise(rate=0.25)(graph, small.labels()).features.toarray().argmax(axis=1)
    assert (source != np.arange(60)).sum() == 15
    with pytest.raises(RegeError, match="needs node features"):
        FeatureNoise()(graph.structure(), small.labels())


@pytest.mark.parametrize("name", ["label_noise", "feature_noise"])
def test_noise_reaches_the_defense(name):
    data = Synthetic().load()
    clean, noisy = (
        run_on(data, task_of(f"attack={name}", f"attack.rate={rate}", "defense=gcn"))[0]
        for rate in (0, 0.9)
    )
    assert noisy.metrics["accuracy"] < clean.metrics["accuracy"] - 0.2


@pytest.mark.parametrize("kind", [LabelNoise, FeatureNoise])
def test_other_budgets_are_checked_outside_the_attack(kind, small):
    class Greedy(kind):
        def perturb(self, graph, labels, budget):
            return super().perturb(graph, labels, budget + 1)

    class Flipping(kind):
        def perturb(self, graph, labels, budget):
            return Perturbation(graph.edges[:1])

    for cheat in (Greedy, Flipping):
        with pytest.raises(ValueError, match="on a budget of"):
            cheat(rate=0.5)(small.graph, small.labels())
