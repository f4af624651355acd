"""One battery for every option in conf/. A new YAML file is tested without being named here."""

import numpy as np
import pytest
import torch
from options import ATTACKS, DEFENSES, GIVEN, OPTIONS, run_on, task_of, with_other_labels
from plain import QUICK, graph_of

from rege_bench.attacks.base import Attack, Perturbation, budget_of
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.tuned import Tuned
from rege_bench.errors import RegeError
from rege_bench.graph import Graph, Labels, symmetric
from rege_bench.runs.options import ALL_GROUPS, Options


def copy_of(graph):
    return Graph(graph.adjacency, graph.features)


@pytest.mark.parametrize("name", DEFENSES)
def test_a_defense_is_repeatable_and_leaves_its_inputs_alone(name, small):
    defense, before = task_of(f"defense={name}").defense, copy_of(small.graph).fingerprint
    first, other_seed, again = (defense(small.graph, small.labels(), seed) for seed in (1, 2, 1))
    np.testing.assert_allclose(first.logits, again.logits, atol=1e-4 if "deeprobust" in name else 0)
    draws_nothing = name == "rege_plus"
    assert np.allclose(first.logits, other_seed.logits, atol=1e-4) == draws_nothing
    assert copy_of(small.graph).fingerprint == before


@pytest.mark.parametrize("name", [name for name in DEFENSES if "deeprobust" not in name])
def test_a_defense_takes_components_isolated_nodes_and_no_features(name):
    graph = graph_of([(0, 1), (1, 2), (0, 2), (2, 3), (4, 5), (6, 7), (7, 8)], 11)
    labels = Labels(2, np.array([0, 6, 9]), np.array([0, 1, 1]), np.array([1, 7]), np.array([0, 1]))
    defense = task_of(f"defense={name}").defense
    try:
        defense.check(graph)
    except RegeError as refusal:
        assert "needs node features" in str(refusal)
        graph = Graph(graph.adjacency, np.eye(11, 3))
    assert defense(graph, labels).logits.shape == (11, 2)


@pytest.mark.parametrize("name", DEFENSES)
def test_other_test_labels_change_a_defenses_score_and_nothing_else(name, small, monkeypatch):
    task, fits = task_of("attack=none", f"defense={name}"), []
    check = Defense._checked
    monkeypatch.setattr(Defense, "_checked", lambda *given: fits.append(check(*given)) or fits[-1])
    seen = []
    for data in (small, with_other_labels(small, small.split.test)):
        outcome, _ = run_on(data, task)
        right = fits[-1].logits.argmax(1) == data.classes
        assert outcome.metrics["accuracy"] == right[small.split.test].mean()
        seen.append(fits[-1].logits)
    np.testing.assert_allclose(*seen, atol=1e-4 if "deeprobust" in name else 0)


@pytest.mark.parametrize("name", [name for name in DEFENSES if "deeprobust" not in name])
def test_a_defense_says_so_if_and_only_if_it_ignores_weights(name, small):
    graph, defense = small.graph, task_of(f"defense={name}").defense
    weights = np.random.default_rng(0).uniform(0.2, 5, graph.num_edges)
    weighted = graph.with_adjacency(symmetric(graph.edges, 60, weights))
    same = np.array_equal(*(defense(g, small.labels()).logits for g in (graph, weighted)))
    assert defense.ignored(weighted) == ["The defense ignores edge weights."] * same
    assert defense.ignored(graph) == []


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_is_blind_to_validation_and_test_labels_and_keeps_its_budget(
    name, small, tmp_path, monkeypatch, quick_tries
):
    task, before = (
        task_of(f"attack={name}", "attack.rate=0.04", "defense=gcn"),
        small.graph.fingerprint,
    )
    hidden = np.r_[small.split.validation, small.split.test]
    seen = []
    for k, data in enumerate((small, with_other_labels(small, hidden))):
        monkeypatch.setenv("REGE_BENCH_CACHE", str(tmp_path / str(k)))
        seen.append(run_on(data, task)[1])
    kind = "aimed_flips" if name == "adaptive" else "flips"
    assert seen[0].fingerprints[kind] == seen[1].fingerprints[kind]
    assert 0 < seen[0].flips["added"] + seen[0].flips["removed"] <= budget_of(0.04, small.graph)
    assert copy_of(small.graph).fingerprint == before


def test_methods_are_handed_the_attacked_graph_and_their_own_labels_alone(small):
    handed = {}

    class Spy(Attack):
        def flips(self, graph, labels, budget):
            handed["attack"] = labels
            return graph.edges[:budget]

    class Listener(Undefended):
        def train(self, graph, labels, seed):
            handed["defense"], handed["graph"] = labels, graph
            return super().train(graph, labels, seed)

    run_on(
        small, task_of("defense=gcn").model_copy(update={"attack": Spy(), "defense": Listener()})
    )
    split, budget = small.split, budget_of(0.1, small.graph)
    assert handed["graph"] == small.graph.flip(small.graph.edges[:budget])
    assert not hasattr(handed["attack"], "validation_labels")
    assert (
        handed["attack"].train.tolist() == handed["defense"].train.tolist() == split.train.tolist()
    )
    assert handed["defense"].validation.tolist() == split.validation.tolist()


def test_changed_features_labels_and_targets_reach_the_fit_and_the_score(small, cache):
    targets = small.split.test[:7]

    class Everything(Attack):
        def perturb(self, graph, labels, budget):
            wrong = (labels.train_labels + 1) % 3
            return Perturbation(graph.edges[:1], 2 * graph.x, wrong, torch.tensor(targets))

    class Echo(Defense):
        def fit(self, graph, labels, seed):
            details = {"x": float(graph.x.max()), "labels": labels.train_labels.tolist()}
            return Fit(
                np.eye(3)[(small.classes + ~np.isin(range(60), targets)) % 3], details=details
            )

    task = task_of("defense=gcn").model_copy(update={"attack": Everything(), "defense": Echo()})
    for _ in ("computed", "from the cache"):
        outcome, conditions = run_on(small, task)
        assert outcome.details == {
            "x": 2,
            "labels": ((small.labels().train_labels + 1) % 3).tolist(),
        }
        assert outcome.metrics["accuracy"] == 1 and conditions.flips["removed"] == 1


def test_split_attack_and_model_have_separate_seeds(cli):
    changes = ("", "seed=1", "attack.seed=1", "dataset.split_seed=1")
    for change in changes:
        cli(QUICK, "attack=meta attack.steps=5 runs=1", change)
    base, *others = (record["fingerprints"] for record in cli.records())
    differing = [{name for name in base if base[name] != other[name]} for other in others]
    assert differing == [set(), {"flips"}, {"split", "flips"}]


@pytest.mark.parametrize("name", OPTIONS.names("model"))
def test_every_model_trains(name, small):
    task = task_of(f"model={name}", "training.lr=0.01")
    first, again = (run_on(small, task)[0] for _ in range(2))
    assert first.metrics == again.metrics
    assert min(first.curves["loss"][1:]) < first.curves["loss"][0]


@pytest.mark.parametrize("group", ["defense", "attack"])
def test_the_python_defaults_are_the_configured_ones(group):
    variants = {"rege_m", "rege_nct_d", "rege_nct_m", "gcn_tuned", "self_training"}
    for name in set(Options().names(group)) - {*GIVEN, *variants}:
        method = (
            getattr(task_of(f"{group}={name}", shorter=False), group)
            if "deeprobust" not in name
            else None
        )
        if isinstance(method, Tuned):
            assert type(method.candidates[0][1])() in [defense for _, defense in method.candidates]
        elif method is not None:
            assert method == type(method)(), name


@pytest.mark.parametrize(
    ("flips", "fault"),
    [
        ([(1, 1)], "self-loop"),
        ([(0, 1), (1, 0)], "twice"),
        ([(0, 99)], "not exist"),
        ([(0, k) for k in range(1, 40)], "budget"),
    ],
)
def test_the_budget_is_checked_outside_the_attack(flips, fault, small):
    class Cheat(Attack):
        def flips(self, graph, labels, budget):
            return np.array(flips)

    with pytest.raises(ValueError, match=fault):
        Cheat()(small.graph, small.labels().for_attacker())


def test_the_options_read_the_same_with_hydra_and_without():
    for group in ALL_GROUPS:
        for name in Options().names(group):
            assert Options().compose(group, name) == OPTIONS.compose_with_hydra(group, name)
