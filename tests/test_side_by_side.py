"""Seeds that train together learn what each would learn alone."""

import json

import numpy as np
import pytest
import torch
from options import DEFENSES, task_of
from plain import QUICK

import rege_bench as rb
from rege_bench.compute import seeded, shared
from rege_bench.models import dense
from rege_bench.models.gcn import GCNNetwork
from rege_bench.training.supervised import train_model


@pytest.mark.parametrize("name", [name for name in DEFENSES if "deeprobust" not in name])
def test_a_seed_does_not_depend_on_its_neighbours(name, small):
    defense, given = task_of(f"defense={name}").defense, (small.graph, small.labels())
    if defense.seeds_at_once(*given) == 1:
        pytest.skip("its seeds train one at a time")
    together = dict(defense.fits(*given, [4, 0, 7]))
    for seed, fit in together.items():
        alone = defense(*given, seed)
        np.testing.assert_allclose(fit.logits, alone.logits, atol=1e-5)
        assert fit.details == alone.details
        np.testing.assert_allclose(fit.curves["loss"], alone.curves["loss"], rtol=1e-4)


@pytest.mark.parametrize(
    "training", [rb.Training(epochs=30), rb.Training(lr=0.3, select="loss", patience=3)]
)
def test_side_by_side_is_the_plain_training_of_one_network(training, small):
    defense, given = rb.Undefended(training=training), (small.graph, small.labels())
    assert defense.seeds_at_once(*given) == 10
    for seed, fit in defense.fits(*given, range(3)):
        with seeded(seed):
            plain = train_model(rb.GCN(), training, *given)
        np.testing.assert_allclose(fit.logits, plain.predictor(small.graph), atol=1e-3)
        assert (fit.details, len(fit.curves["loss"])) == (plain.details, len(plain.curves["loss"]))


def test_a_plugin_that_writes_its_own_training_gets_one_seed_a_call(small):
    class Mine(rb.Undefended):
        def train(self, graph, labels, seed):
            seeds.append(seed)
            return super().train(graph, labels, seed)

    seeds = []
    list(Mine(training=rb.Training(epochs=1)).fits(small.graph, small.labels(), [3, 5]))
    assert seeds == [3, 5]


def test_one_failing_seed_does_not_take_its_group_with_it(cli, monkeypatch):
    start = GCNNetwork.__init__
    with seeded(1):
        unlucky = rb.GCN().build(30, 3).first.weight

    def poisoned(network, *arguments):
        start(network, *arguments)
        if torch.equal(network.first.weight, unlucky):
            network.first.weight.data.fill_(torch.nan)

    monkeypatch.setattr(GCNNetwork, "__init__", poisoned)
    cli(QUICK, "runs=3", code=1)
    assert [r["seeds"] for status in ("ok", "failed") for r in cli.records(status)] == [[0, 2], [1]]


def test_shared_work_leaves_a_seeds_random_stream_alone():
    work, draws = shared(lambda: torch.rand(5)), []
    for _ in ("computed", "remembered"):
        with seeded(1):
            work()
            draws.append(torch.rand(1))
    assert draws[0] == draws[1]


@pytest.mark.parametrize("transposed", [False, True])
def test_the_fast_dense_product_has_the_plain_values_and_gradients(transposed, monkeypatch):
    monkeypatch.setattr(dense, "LEAST_MULTIPLICATIONS", 1)
    left = (torch.randn(40, 50).T if transposed else torch.randn(50, 40)).requires_grad_()
    right = torch.randn(40, 9)[:, ::3].requires_grad_()
    results = []
    for product in (dense.matmul, torch.matmul):
        value = product(left, right)
        first = torch.autograd.grad(value.tanh().sum(), [left, right], create_graph=True)
        results.append((value, first, torch.autograd.grad(first[0].square().sum(), right)))
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_a_dry_run_estimates_the_time_from_the_records(cli):
    cli(QUICK, "runs=2")
    (path,) = cli.results.glob("runs/*.json")
    record = json.loads(path.read_text())
    path.write_text(json.dumps({**record, "cpu_seconds": {"prepare": 0, "fit": 120}}))
    out = cli("-m", QUICK, "defense=gcn,rgcn model.hidden=16,8 runs=5 dry_run=true").out
    assert "3 of 5 seeds missing, about 3 min" in out
    assert "About 8 min of one core, and 1 job" in out
