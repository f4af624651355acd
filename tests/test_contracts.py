"""One battery for every option in conf/. A new YAML file is tested without being named here."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest
import torch
from hydra import initialize_config_dir
from plain import graph_of

from rege_bench.attacks.base import Attack, budget_of
from rege_bench.cli.build import build
from rege_bench.cli.options import Options
from rege_bench.cli.plan import plan
from rege_bench.compute import on_device
from rege_bench.data.base import Dataset
from rege_bench.defenses.tuned import Tuned
from rege_bench.graph import Graph, Labels
from rege_bench.places import CONF
from rege_bench.tasks.base import Facts

OPTIONS = Options()
SHORTER = {
    "training.epochs": 8, "defense.epochs": 8, "defense.patience": 2, "defense.graphs": 2,
    "defense.updates": 3, "defense.stride": 4, "defense.radii.teacher_epochs": 20,
    "defense.radii.width": 16, "defense.radii.max_batches": 20, "attack.steps": 5,
    "defense.max_locator_epochs": 20, "attack.block_size": 500,
}  # fmt: skip
GIVEN = ("none", "file", "prognn_meta")


def task_of(*overrides, shorter=True):
    if "deeprobust" in "".join(overrides) and not importlib.util.find_spec("deeprobust"):
        pytest.skip("DeepRobust is not installed")
    with initialize_config_dir(str(CONF), version_base="1.3"):
        (job,) = plan([*overrides, "logger=none"], OPTIONS, sweep=False)
    for key, value in SHORTER.items() if shorter else ():
        *path, last = key.split(".")
        node = job.nodes
        for part in path:
            node = node.get(part) or {}
        if last in node:
            node[last] = value
    return build(job)[0]


class Fixed(Dataset):
    data: object

    def load(self, *, split=True):
        return self.data


def with_other_test_labels(data):
    classes = data.classes.copy()
    classes[data.split.test] = np.random.default_rng(0).permutation(classes[data.split.test])
    assert (classes != data.classes).any()
    return replace(data, classes=classes)


def copy_of(graph):
    return Graph(graph.adjacency, graph.features)


@pytest.mark.parametrize("name", OPTIONS.names("defense"))
def test_a_defense_is_repeatable_blind_and_leaves_its_inputs_alone(name, small):
    defense, before = task_of(f"defense={name}").defense, copy_of(small.graph).fingerprint
    first = defense(small.graph, small.labels(), 1)
    other_seed = defense(small.graph, small.labels(), 2)
    again = defense(small.graph, with_other_test_labels(small).labels(), 1)
    np.testing.assert_allclose(first.logits, again.logits, atol=1e-5 if "deeprobust" in name else 0)
    assert not np.allclose(first.logits, other_seed.logits, atol=1e-4)
    assert np.isfinite(first.logits).all()
    assert copy_of(small.graph).fingerprint == before


@pytest.mark.parametrize("name", [n for n in OPTIONS.names("defense") if "deeprobust" not in n])
def test_a_defense_takes_components_isolated_nodes_and_no_features(name):
    graph = graph_of([(0, 1), (1, 2), (0, 2), (2, 3), (4, 5), (6, 7), (7, 8)], 11)
    labels = Labels(2, np.array([0, 6, 9]), np.array([0, 1, 1]), np.array([1, 7]), np.array([0, 1]))
    assert task_of(f"defense={name}").defense(graph, labels).logits.shape == (11, 2)


@pytest.mark.parametrize("name", [n for n in OPTIONS.names("attack") if n not in GIVEN])
def test_an_attack_is_repeatable_blind_and_keeps_its_budget(name, small):
    attack, before = (
        task_of(f"attack={name}", "attack.rate=0.04").attack,
        copy_of(small.graph).fingerprint,
    )
    pairs = attack(small.graph, small.labels().for_attacker())
    assert np.array_equal(
        pairs, attack(small.graph, with_other_test_labels(small).labels().for_attacker())
    )
    attacked = small.graph.flip(pairs).adjacency
    assert 0 < (attacked != small.graph.adjacency).nnz / 2 <= budget_of(0.04, small.graph)
    assert (attacked != attacked.T).nnz == 0 and not attacked.diagonal().any()
    assert set(attacked.data) == {1}
    assert copy_of(small.graph).fingerprint == before


def test_test_labels_reach_neither_the_flips_nor_the_fit_through_the_task(
    small, tmp_path, monkeypatch
):
    seen = []
    for k, data in enumerate((small, with_other_test_labels(small))):
        monkeypatch.setenv("REGE_BENCH_CACHE", str(tmp_path / str(k)))
        facts, task = Facts(), task_of("attack=meta", "defense=rege_m")
        outcome = task.model_copy(update={"dataset": Fixed(data=data)}).prepare(facts)(0)
        seen.append((facts.fingerprints["flips"], outcome.curves, outcome.radii.tolist()))
    assert seen[0] == seen[1]


@pytest.mark.parametrize("name", OPTIONS.names("model"))
def test_every_model_trains(name, small):
    task = task_of(f"model={name}", "training.lr=0.01").model_copy(
        update={"dataset": Fixed(data=small)}
    )
    trial = task.prepare(Facts())
    first, again = trial(0), trial(0)
    assert first.metrics == again.metrics
    assert min(first.curves["loss"][1:]) < first.curves["loss"][0]


@pytest.mark.parametrize("group", ["defense", "attack"])
def test_the_python_defaults_are_the_configured_ones(group):
    for name in set(OPTIONS.names(group)) - {*GIVEN, "rege_m", "rege_nct_d", "rege_nct_m"}:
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


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(
    "override",
    [f"defense={n}" for n in OPTIONS.names("defense")]
    + [f"attack={n}" for n in OPTIONS.names("attack") if n not in GIVEN]
    + ["model=gat", "model=vgae", "model=gae_plus", "training=adv_l2", "training=adv_linf"],
)
def test_every_option_runs_on_a_gpu(override, small, cache):
    task = task_of(override).model_copy(update={"dataset": Fixed(data=small)})
    with on_device("cuda"):
        assert all(0 <= value <= 1 for value in task.prepare(Facts())(0).metrics.values())
