import importlib.util
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest
from plain import QUICK, ROOT
from test_sweeps import SWEEP, finish, plugin, scores, start  # noqa: F401

from rege_bench.cli import launch, ray_start

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_and_order_change_no_metric(launcher, cli, tmp_path):
    if not importlib.util.find_spec(launcher.partition("_")[0]):
        pytest.skip(f"{launcher} is not installed")
    cli(SWEEP)
    command = f"{SWEEP} defense=rege_d,gcn hydra/launcher={launcher}"
    finish(start(command, tmp_path / "other", REGE_BENCH_CACHE=str(tmp_path / "cold")))
    assert len(scores(cli.results)) == 2 and scores(tmp_path / "other") == scores(cli.results)


def test_workers_end_when_the_command_is_killed(plugin, tmp_path):  # noqa: F811
    command = f"-m {QUICK} runs=2 defense=flaky model.hidden=4,8 --config-dir {plugin}"
    process = start(
        f"{command} hydra/launcher=joblib hydra.launcher.n_jobs=2", tmp_path, FAULT="hang"
    )
    while len(list(tmp_path.glob("runs/*.json"))) < 2 and process.poll() is None:
        time.sleep(0.1)
    workers = [
        child
        for child in psutil.Process(process.pid).children()
        if "LokyProcess" in str(child.cmdline())
    ]
    process.kill()

    def alive():
        return [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]

    for _ in range(300):
        time.sleep(0.1 * bool(alive()))
    survivors = alive()
    for worker in survivors:
        worker.kill()
    assert len(workers) == 2 and not survivors


def test_a_large_sweep_goes_to_slurm_in_arrays_that_it_accepts(cli, monkeypatch):
    submitit = pytest.importorskip("submitit")
    arrays = []

    class Executor:
        def __init__(self, **_):
            self.update_parameters = dict

        def map_array(self, launcher, *columns):
            arrays.append(
                (
                    len(columns[0]),
                    len(submitit.core.utils.cloudpickle.dumps(launcher.task_function)),
                )
            )
            raise KeyboardInterrupt

    monkeypatch.setattr(submitit, "AutoExecutor", Executor)
    monkeypatch.setattr(launch, "MOST_IN_AN_ARRAY", 30)
    cli("-m", QUICK, "model.hidden=range(1,41) hydra/launcher=submitit_slurm", code=130)
    ((jobs, pickled),) = arrays
    assert jobs == 30 and pickled < 1000


@needs_ray
def test_a_local_ray_starts_without_reporting_or_asking_anyone(monkeypatch):
    seen = {}

    def init(**settings):
        seen.update(os.environ)
        seen["config"] = open(os.path.expanduser("~/ray_bootstrap_config.yaml")).read()  # noqa: SIM115

    monkeypatch.setitem(sys.modules, "ray", type("Ray", (), {"init": init, "shutdown": dict}))
    home = os.environ["HOME"]
    with ray_start.connected({"address": "local"}):
        ray_start.restore_home()
        seen["job's home"] = os.environ["HOME"]
    assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["config"] == "{}" and seen["HOME"] != home == seen["job's home"]
    assert os.environ["HOME"] == home


def can_isolate():
    tools = shutil.which("unshare") and shutil.which("ip")
    return tools and subprocess.run(["unshare", "-npf", "--mount-proc", "true"]).returncode == 0


@needs_ray
@pytest.mark.alone
@pytest.mark.skipif(not can_isolate(), reason="no network namespace can be made")
@pytest.mark.parametrize("cluster", [False, True])
def test_ray_changes_no_metric(cluster, cli, tmp_path):
    """Ray runs in namespaces of its own, so it sees only loopback and cannot outlive the test."""
    cli(SWEEP)
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        **os.environ,
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    head = "ray get-auth-token --generate &&"
    head += " ray start --head --include-dashboard=false --object-store-memory=80000000 &&"
    script = (
        f"ip link set lo up && {head * cluster} python {ROOT}/run.py {SWEEP} logger=none"
        f" results_dir={tmp_path}/other hydra/launcher=ray"
    ) + " hydra.launcher.ray.init.address=auto" * cluster
    command = ["unshare", "-npf", "--mount-proc", "--kill-child", "sh", "-c", script]
    # Ray's start-up can stall on a loaded machine. A fault of ours would stall every attempt.
    for attempt in range(3):
        try:
            run = subprocess.run(
                command, env=environment, capture_output=True, text=True, timeout=60
            )
            break
        except subprocess.TimeoutExpired:
            if attempt == 2:
                raise
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(scores(cli.results)) == 2 and scores(tmp_path / "other") == scores(cli.results)
