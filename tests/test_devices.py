"""Every option on a second device: a stand-in everywhere, and a real GPU where there is one."""

import numpy as np
import pytest
import torch
from options import ATTACKS, DEFENSES, run_on, task_of
from plain import QUICK
from second_device import second_device

from rege_bench.compute import current_device, on_device, tensor
from rege_bench.storage import stored

pytestmark = pytest.mark.usefixtures("quick_tries")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
JOBS = [
    *(f"attack=none defense={name}" for name in DEFENSES),
    *(f"attack={name} defense=gcn attack.rate=0.02" for name in ATTACKS if name != "adaptive"),
    "attack=adaptive attack.tries=[predictor,training] defense=gcn attack.rate=0.02",
    *(
        f"attack=prbcd attack.threat=evasion defense={name}"
        for name in ("gcn_svd", "prognn", "rege_plus", "jaccard", "gadc")
    ),
    *(
        f"attack=prbcd attack.threat=evasion defense={name} training.epochs=2"
        for name in ("soft_median", "stable")
    ),
    "attack=nettack attack.min_degree=6 defense=gcn",
    "attack=none model=gat",
    "attack=none model=sage defense=gcn",
    "attack=none defense.scale.exact_up_to=20 defense.scale.anchors=30 defense.scale.components=20",
    "attack=none defense=rege_m defense.recipe=text",
    "model=vgae training=adv_l2",
    "model=gae_plus training=adv_linf",
    "task=clustering model.loss=dense",
    "task=anomaly_detection task.clique_size=4 task.components=10",
]


def test_the_stand_in_refuses_what_a_gpu_refuses():
    here = torch.ones(2)
    with second_device():
        there = tensor([1.0, 2.0])
        assert (2 * there).tolist() == [2, 4] and current_device().type == "meta"
        with pytest.raises(RuntimeError, match="two devices"):
            there + here
        with pytest.raises(TypeError, match="NumPy"):
            np.asarray(there)


@pytest.mark.parametrize("overrides", JOBS)
def test_every_option_runs_on_a_second_device(overrides, small, cache, monkeypatch):
    """The stand-in draws the CPU's random numbers, so even the scores must agree."""
    task = task_of(*overrides.split())
    expected = run_on(small, task)[0].metrics
    with second_device():
        assert run_on(small, task)[0].metrics == pytest.approx(expected, abs=0.05)


@needs_gpu
@pytest.mark.parametrize("overrides", JOBS)
def test_every_option_runs_on_a_gpu_and_repeats(overrides, small, tmp_path, monkeypatch):
    task, runs = task_of(*overrides.split()), []
    for name in ("first", "again"):
        monkeypatch.setenv("REGE_BENCH_CACHE", str(tmp_path / name))
        with on_device("cuda"):
            outcome, conditions = run_on(small, task)
        runs.append((outcome.metrics, outcome.curves, conditions.fingerprints))
    assert runs[0] == runs[1]


def test_cached_work_is_not_shared_between_devices(cache):
    @stored
    def where():
        return {"on_cpu": np.array(current_device().type == "cpu")}

    assert where()["on_cpu"]
    with second_device():
        assert not where()["on_cpu"]


def test_seeds_are_neither_pooled_nor_resumed_across_devices(cli):
    cli(QUICK, "runs=2")
    (path,) = cli.results.glob("runs/*.json")
    path.write_text(path.read_text().replace('"device": "cpu"', '"device": "cuda"'))
    assert "2 of 2 seeds missing" in cli(QUICK, "runs=2 device=cpu dry_run=true").out
    cli(QUICK, "runs=3")
    assert [record["seeds"] for record in cli.records()] == [[0, 1], [0, 1, 2]]


def test_a_small_job_stays_on_the_cpu_even_beside_a_gpu(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    cli(QUICK, "runs=1")
    assert cli.records()[0]["device"] == "cpu"
