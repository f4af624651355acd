"""Resuming, launchers and faults. No finished result is lost and none is wrong."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from plain import QUICK, ROOT, TINY

from rege_bench.runs import loggers
from rege_bench.runs.records import pool, read_runs

SWEEP = f"-m {TINY} attack.steps=10 training.epochs=5 defense.patience=2 runs=2 defense=gcn,rege_d"
FLAKY = """
import os, time
from rege_bench.defenses.gcn import Undefended

class Flaky(Undefended):
    def fit(self, graph, labels, seed):
        fit = super().fit(graph, labels, seed)
        fault = os.environ.get("FAULT") if seed == 1 else None
        if fault == "raise":
            raise RuntimeError(f"broke in {__file__}")
        if fault == "nan":
            fit.logits[0] = float("nan")
        if fault == "hang":
            time.sleep(600)
        return fit
"""


def scores(folder):
    return {
        key: {seed: r["metrics"]["accuracy"][k] for seed, (r, k) in result.runs.items()}
        for key, result in pool(read_runs(folder)).items()
    }


def start(arguments, folder, **environment):
    command = [
        sys.executable,
        ROOT / "run.py",
        *arguments.split(),
        "logger=none",
        f"results_dir={folder}",
    ]
    return subprocess.Popen(
        command,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell's background job, as CI may be, inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def finish(process):
    out = process.communicate(timeout=300)[0]
    assert process.returncode == 0, out
    return out


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "mine" / "defense").mkdir(parents=True)
    (tmp_path / "mine" / "flaky.py").write_text(FLAKY)
    (tmp_path / "mine" / "defense" / "flaky.yaml").write_text(
        "_target_: flaky.Flaky\nselects: {model: gcn, training: standard}\n"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "mine"
    sys.modules.pop("flaky", None)


def test_more_runs_compute_only_the_new_seeds_and_folders_merge_by_copying(cli, tmp_path):
    cli(QUICK, "runs=3")
    cli(QUICK, "runs=10")
    assert [record["seeds"] for record in cli.records()] == [[0, 1, 2], [3, 4, 5, 6, 7, 8, 9]]
    cli(QUICK, f"runs=10 results_dir={tmp_path / 'whole'}")
    assert scores(tmp_path / "whole") == scores(cli.results)
    cli(QUICK, f"runs=1 seed=10 results_dir={tmp_path / 'whole'}")
    shutil.copytree(tmp_path / "whole", cli.results, dirs_exist_ok=True)
    assert "0 of 1 jobs have work left" in cli(QUICK, "runs=11 dry_run=true").out
    assert "1 ran" in cli("-m", QUICK, "runs=11 rerun=true").out


def test_editing_a_plugin_reruns_its_cells_and_no_others(plugin, tmp_path):
    def run(extra=""):
        return finish(
            start(
                f"-m {QUICK} runs=1 defense=gcn,flaky --config-dir {plugin} {extra}",
                tmp_path / "results",
            )
        )

    assert "2 ran" in run()
    (plugin / "flaky.py").write_text(FLAKY + "# A comment changes nothing.\n")
    assert "0 ran" in run()
    (plugin / "flaky.py").write_text(FLAKY.replace("600", "601"))
    assert "0 ran" in run("keep_earlier_code=true")
    out = run()
    assert "1 ran" in out and "[1/1] dataset=synthetic attack=none defense=flaky" in out


@pytest.mark.parametrize("fault", ["raise", "nan"])
def test_a_failing_seed_is_recorded_the_sweep_goes_on_and_it_runs_again(
    fault, plugin, cli, monkeypatch, tmp_path
):
    command = f"-m {QUICK} runs=3 defense=flaky,gcn --config-dir {plugin}"
    monkeypatch.setenv("FAULT", fault)
    assert "1 ran, 0 were finished already, 1 failed" in cli(command, code=1).out
    (failed,) = cli.records("failed")
    assert (
        failed["seeds"] == [1]
        and "Traceback" in failed["traceback"]
        and str(tmp_path) not in str(failed)
    )
    cli("tables")
    assert (
        "(2, 1 failed)"
        in (cli.results / "tables" / "custom_node_classification_synthetic.md").read_text()
    )
    monkeypatch.delenv("FAULT")
    cli(command)
    assert cli.records()[-1]["seeds"] == [1]
    flaky, gcn = scores(cli.results).values()
    assert flaky == gcn


def test_ctrl_c_stops_and_keeps_the_finished_seed(plugin, tmp_path):
    process = start(
        f"-m {QUICK} runs=3 defense=flaky --config-dir {plugin}", tmp_path, FAULT="hang"
    )
    while not list(tmp_path.glob("runs/*.json")) and process.poll() is None:
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    out = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "Traceback" not in out
    assert [list(seeds) for seeds in scores(tmp_path).values()] == [[0]]


KILLER = """
import os, random, signal, sys, time
from pathlib import Path
import rege_bench.runs.runner, rege_bench.cli.execute, rege_bench.cli.plan, rege_bench.api
from rege_bench.cli.main import main
from rege_bench.runs.records import pool, read_runs

folder, finished = Path(sys.argv[-1].partition("=")[2]), set()
random.seed(0)
for _ in range(20):
    files = len(list(folder.parent.rglob("*.lock")) + list(folder.glob("logs/*")))
    if (child := os.fork()) == 0:
        os._exit(main(sys.argv[1:]))
    while len(list(folder.parent.rglob("*.lock")) + list(folder.glob("logs/*"))) == files:
        assert os.waitpid(child, os.WNOHANG)[0] == 0, "The sweep ended before it could be killed."
        time.sleep(0.01)
    time.sleep(random.uniform(0, 0.2))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    now = {(key, seed) for key, result in pool(read_runs(folder)).items() for seed in result.runs}
    assert now >= finished
    finished = now
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_twenty_kills_lose_nothing(cli, tmp_path, monkeypatch):
    command = f"{SWEEP} attack.rate=0.1,0.3,0.2 runs=40"
    cli(command)
    monkeypatch.setenv("REGE_BENCH_CACHE", str(tmp_path / "killed" / "cache"))
    folder = tmp_path / "killed" / "results"
    arguments = [*command.split(), "logger=none", f"results_dir={folder}"]
    subprocess.run(
        [sys.executable, "-c", KILLER, *arguments],
        cwd=ROOT,
        check=True,
        timeout=300,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
    )
    cli(command, f"results_dir={folder}")
    assert scores(folder) == scores(cli.results)


def test_overlapping_sweeps_build_each_attack_once(plugin, tmp_path):
    (plugin / "attack").mkdir()
    (plugin / "attack" / "counted.yaml").write_text("_target_: counted.Counted\nrate: 0.1\n")
    (plugin / "counted.py").write_text(
        "import time\nfrom rege_bench.attacks.random import RandomFlips\n"
        "class Counted(RandomFlips):\n    def flips(self, *given):\n"
        "        print('built')\n        time.sleep(1)\n        return super().flips(*given)\n"
    )
    command = f"-m {QUICK} attack=counted attack.rate=0.1,0.2 runs=2 --config-dir {plugin}"
    sweeps = [start(f"{command} defense={names}", tmp_path) for names in ("gcn,mlp", "mlp,gcn")]
    assert "".join(map(finish, sweeps)).count("built") == 2
    assert [list(seeds) for seeds in scores(tmp_path).values()] == [[0, 1]] * 4


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:150], lambda content: content[:200] + b"\xff\xfe" + content[202:]],
)
def test_damaged_records_and_cache_entries_are_reported_and_computed_again(damage, cli, cache):
    command = f"{QUICK} attack=meta attack.steps=10 runs=2"
    cli(command)
    expected = scores(cli.results)
    for path in [*cli.results.glob("runs/*.json"), *cache.rglob("*.npz")]:
        path.write_bytes(damage(path.read_bytes()))
    messages = cli(command).err
    assert "not a whole record" in messages and "is corrupt" in messages
    assert scores(cli.results) == expected


def test_a_results_folder_that_cannot_be_written_is_refused_before_any_work(cli):
    cli.results.write_text("a file")
    assert "Cannot write to" in cli.refused(QUICK)


def test_a_full_results_folder_loses_no_finished_seed(cli, cache, monkeypatch):
    write = Path.write_text

    def full(path, *arguments, **settings):
        if cli.results in path.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *arguments, **settings)

    monkeypatch.setattr(Path, "write_text", full)
    assert "No space left on device. It is kept as" in cli.refused(QUICK)
    assert len(list(cache.glob("unsaved/*.json"))) == 1 and not list(cli.results.glob("runs/*"))


def test_a_logger_that_raises_loses_nothing(cli, monkeypatch):
    monkeypatch.setattr(loggers.Logger, "log", lambda *_: 1 / 0)
    assert "the record is safe" in cli(QUICK, "runs=2").err
    assert cli.records()[0]["seeds"] == [0, 1]
